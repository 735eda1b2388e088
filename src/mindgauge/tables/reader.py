"""Reads rows from JSON, JSON Lines, CSV, xlsx, Parquet or an Inspect log. Every user's table comes in here."""

import re
from collections.abc import Sequence, Set
from pathlib import Path

from mindgauge.errors import MindgaugeError
from mindgauge.tables import limits
from mindgauge.tables.csv_rows import csv_table
from mindgauge.tables.faults import Faults, quoted
from mindgauge.tables.files import File, read_file
from mindgauge.tables.grids import known_names
from mindgauge.tables.inspect_logs import inspect_table, is_inspect_log
from mindgauge.tables.json_rows import is_json, json_tables
from mindgauge.tables.parquet import parquet_table
from mindgauge.tables.rows import Table
from mindgauge.tables.values import column_key
from mindgauge.tables.xlsx_rows import xlsx_tables

Column = str | Sequence[str]
"""A column's name, or its several accepted names."""
Found = tuple[Table, Faults]
"""A table with its own faults, which count only if the table is used."""

_OPENING_FENCE = re.compile(rb"(\xef\xbb\xbf)?```\w*(?=\r?\n)")


def read_table(
    source: Path | str | File,
    *,
    expect: Sequence[Column] = (),
    hints: Sequence[str] = (),
    faults: Faults | None = None,
    advice: str = "",
) -> Table:
    """The one table that has the `expect` columns. It has at least one row.

    `hints` are further column names that help to find the header. Rows that cannot be read are added to `faults`,
    for the caller to raise with its own; without `faults` they are raised here. `advice` follows the message about
    a missing column.
    """
    file = source if isinstance(source, File) else read_file(source)
    wanted = [(column,) if isinstance(column, str) else column for column in expect]
    known = [*hints, *(name for names in wanted for name in names)]
    found = parse_tables(file, known)
    fitting = [(table, own) for table, own in found if not _missing(table, wanted)]
    # A sheet of notes has none of the known columns.
    fitting = [(table, own) for table, own in fitting if table.column(*known)] or fitting
    if len(fitting) > 1:
        sheets = ", ".join(quoted(table.origin.sheet) for table, _ in fitting)
        raise MindgaugeError(f"{file.name} has several tables that could be meant: {sheets}. Keep one in the file.")
    if not fitting:
        table, own = min(found, key=lambda pair: len(_missing(pair[0], wanted)))
        if table.rows or not own:
            missing = ", ".join(_missing(table, wanted))
            own.add(str(table.origin), f"has no column {missing}. {columns_found(table)} {advice}".rstrip())
        own.raise_any()
    return accept(fitting, faults)[0]


def columns_found(table: Table) -> str:
    advice = " If that row is data and not a header, add a row of column names above it." * bool(table.origin.letters)
    return f"Its columns are: {', '.join(quoted(column) for column in table.columns[:30])}.{advice}"


def parse_tables(file: File, hints: Sequence[str] = (), row_keys: Set[str] = frozenset({"id"})) -> list[Found]:
    """Each sheet of a workbook, or list of a JSON object, for a caller that picks among them and calls `accept`."""
    known = {column_key(name) for name in hints}
    with limits.within_memory(file.name):
        if is_inspect_log(file):
            found = [(inspect_table(file), Faults())]
        elif file.is_parquet:
            found = [(parquet_table(file), Faults())]
        else:
            found = xlsx_tables(file, known) if file.is_workbook else _text_tables(file, known, row_keys)
    filled = [(table, own) for table, own in found if table.rows or own]
    # The sheet that was meant can be empty beside a sheet of instructions.
    meant = [table for table, _ in found if known_names(table.columns, known) > 1]
    if not filled or (meant and not any(table.rows for table in meant) and not any(own for _, own in found)):
        only_row = "".join(f" {columns_found(table)}" for table, _ in found[:1] if table.columns and not meant)
        raise MindgaugeError(f"{meant[0].origin if meant else file.name} has no rows.{only_row}")
    return filled


def accept(found: Sequence[Found], faults: Faults | None) -> tuple[Table, ...]:
    """The tables, with their faults and warnings handed on to `faults`, or else raised."""
    collected = Faults() if faults is None else faults
    for _, own in found:
        collected.found += own.found
        collected.warnings += [warning for warning in own.warnings if warning not in collected.warnings]
    tables = tuple(table for table, _ in found if table.rows)
    if faults is None or not tables:
        collected.raise_any()
    return tables


def _text_tables(file: File, known: Set[str], row_keys: Set[str]) -> list[Found]:
    if max(file.data.count(b"\n"), file.data.count(b"\r")) > limits.LINES:
        raise limits.too_large(file.name, f"has more than {limits.LINES:,} lines")
    file, faults = _unfenced(file), Faults()
    if warning := file.encoding_warning:
        faults.warn(file.name, warning)
    tables = json_tables(file, known, row_keys, faults) if is_json(file) else [csv_table(file, known, faults)]
    return [(table, faults) for table in tables]


def _unfenced(file: File) -> File:
    """Without the code fence that text has when it is copied from a chatbot. Lines keep their numbers."""
    opening, closing = _OPENING_FENCE.match(file.data[:100]), file.data[-100:].rstrip().endswith(b"\n```")
    if not opening or not closing:
        return file
    return File(file.name, file.data[opening.end() : file.data.rindex(b"```")])


def _missing(table: Table, wanted: Sequence[Sequence[str]]) -> list[str]:
    return [names[0] for names in wanted if table.column(*names) is None]
