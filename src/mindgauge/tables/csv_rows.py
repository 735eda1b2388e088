"""Rows from CSV, with commas, semicolons, tabs or bars between the cells.

`csv.Sniffer` is misled by title rows and by prose in the cells, so the separator is chosen here by the header.
"""

import csv
import re
from collections.abc import Iterator, Set
from contextlib import suppress
from itertools import islice

from mindgauge.render.text import cell
from mindgauge.tables import limits
from mindgauge.tables.faults import Faults, line_of
from mindgauge.tables.files import File
from mindgauge.tables.grids import HEAD_ROWS, Cells, find_header, grid_table, known_names
from mindgauge.tables.rows import Origin, Table

_SEPARATORS = ",;\t|"
_SEPARATOR_HINT = re.compile(r'"?sep=(.)"?\s*$', re.IGNORECASE)
_MOST_COLUMNS = 16_384


def _unguarded(text: str) -> str:
    """Undoes `render.text.cell`."""
    return text[1:] if text.startswith("'") and cell(text[1:]) == text else text


def csv_table(file: File, known: Set[str], faults: Faults) -> Table:
    # The module's own limit, 131,072 characters a cell, is below a long reply. It can only be set for the process.
    csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_CHARACTERS))
    separator = max(_SEPARATORS, key=lambda each: _fit(file, each, known))
    head = _head(file, separator)
    header = head[find_header(head, known)] if head else []
    padded = len(header) > 1 and all(name.startswith(" ") for name in header[1:] if name)
    return grid_table(Origin(file.name, "csv"), _grid(file, separator, padded, faults), known, faults)


def _lines(file: File) -> Iterator[str]:
    for number, line in file.lines(newline=""):
        yield "\n" if line == "\x1a" or (number == 1 and _SEPARATOR_HINT.match(line)) else line


def _head(file: File, separator: str) -> list[list[str]]:
    head: list[list[str]] = []
    with suppress(csv.Error):
        records = islice(csv.reader(_lines(file), delimiter=separator), 10_000)
        head.extend(texts[:_MOST_COLUMNS] for texts in islice((r for r in records if "".join(r).strip()), HEAD_ROWS))
    return head


def _fit(file: File, separator: str, known: Set[str]) -> tuple[int, float, int]:
    """How well a separator explains the top of the file: known names first, then rows as wide as the header."""
    head = _head(file, separator)
    if not head:
        return 0, 0, 0
    header, *body = head[find_header(head, known) :]
    even = sum(len(texts) == len(header) for texts in [header, *body]) / len(head)
    return known_names(header, known), even * (len(header) > 1), len(header)


def _grid(file: File, separator: str, padded: bool, faults: Faults) -> Iterator[Cells]:
    reader = csv.reader(_lines(file), delimiter=separator, skipinitialspace=padded, strict=True)
    number = cells = 0
    while True:
        line, number = reader.line_num + 1, number + 1
        try:
            texts = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            if "field limit" in str(error):
                what = f"one cell is longer than {limits.LINE_CHARACTERS:,} characters"
                raise limits.too_large(line_of(file.name, line), what) from None
            advice = 'A cell that starts with a quote must end with one, and a quote inside it is doubled ("").'
            faults.add(line_of(file.name, line), f"not valid CSV ({error}). {advice}")
            continue
        cells += len(texts)
        if len(texts) > _MOST_COLUMNS or cells > limits.CELLS:
            what = f"has more than {_MOST_COLUMNS:,} columns or {limits.CELLS:,} cells"
            raise limits.too_large(line_of(file.name, line), what)
        if texts:
            yield Cells(line, number, [_unguarded(text) for text in texts])
