"""Turns a grid of cells into rows: finds the header under any title, and drops empty rows."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence, Set
from dataclasses import replace
from itertools import chain, islice
from typing import NamedTuple

from mindgauge.tables import limits
from mindgauge.tables.faults import Faults, quoted
from mindgauge.tables.rows import Origin, Row, Table, column_letters
from mindgauge.tables.spool import SpooledRows
from mindgauge.tables.values import column_key

HEAD_ROWS = 30
# A workbook stores them in English. A CSV file has them in the language of the program that saved it.
_SPREADSHEET_ERROR = re.compile(
    r"#(N/A|NV|N/B|N/D|N/D!|Н/Д|SAKNAS!|I/T|YOK|GETTING_DATA)|Err:\d{3}|#[¿¡]?("
    r"NAME|DIV/0|VALUE|REF|NUM|NULL|SPILL|CALC|FIELD|BLOCKED|CONNECT|BUSY|UNKNOWN|EXTERNAL|PYTHON|ERROR|"
    r"WERT|BEZUG|ZAHL|NOM|VALEUR|NOMBRE|NUL|VALOR|NULO|NOME|NÚM|VALORE|RIF|NAAM|DEEL/0|WAARDE|VERW|GETAL|"
    r"NAZWA|DZIEL/0|ARG|ADR|LICZBA|NAMN|VÄRDEFEL|NAVN|AD|ИМЯ|ДЕЛ/0|ЗНАЧ|ССЫЛКА|ЧИСЛО)[!?]"
)


class Cells(NamedTuple):
    line: int
    number: int
    texts: list[str]


def _filled(texts: Iterable[str]) -> int:
    return sum(1 for text in texts if text.strip())


def known_names(texts: Sequence[str], known: Set[str]) -> int:
    return len({column_key(text) for text in texts[:1000] if len(text) < 100} & known)


def find_header(head: Sequence[Sequence[str]], known: Set[str]) -> int:
    """The row with the most known column names; failing that, the first that is about as wide as the data."""
    matches = [known_names(texts, known) for texts in head]
    if max(matches) >= min(2, max(1, len(known))):
        return matches.index(max(matches))
    widths = Counter(_filled(texts) for texts in head)
    usual = max(widths, key=lambda width: (widths[width] * (width > 1), width))
    return next(index for index, texts in enumerate(head) if _filled(texts) > usual * 2 / 3 or not usual)


def grid_table(origin: Origin, grid: Iterable[Cells], known: Set[str], faults: Faults) -> Table:
    filled = (cells for cells in grid if "".join(cells.texts).strip())
    head = list(islice(filled, HEAD_ROWS))
    if not head:
        return Table(origin, (), ())
    start = find_header([cells.texts for cells in head], known)
    header = head[start]
    names = [text.strip().lstrip("\ufeff") for text in header.texts]
    columns = _columns(names, Row({}, origin, header.line, header.number).where(), faults)
    origin = replace(origin, letters={name: column_letters(index) for name, index in columns.items()})
    unnamed = {index for index, name in enumerate(names) if not name}
    rows = SpooledRows()
    for line, number, texts in chain(head[start + 1 :], filled):
        if [text.strip().lstrip("\ufeff") for text in texts] == names:
            continue
        texts = [text.replace("\r\n", "\n").replace("\r", "\n") for text in texts]
        row = Row({name: texts[i] if i < len(texts) else "" for name, i in columns.items()}, origin, line, number)
        stray = [i for i, text in enumerate(texts) if (i >= len(names) or i in unnamed) and text.strip()]
        if stray and origin.kind == "csv" and stray[-1] > max(columns.values(), default=0):
            faults.add(
                row.where(),
                f"has more cells than the header has names, ending in {quoted(texts[stray[-1]])}. "
                "Put quotes around text or numbers that contain the separator, or name the column.",
            )
            continue
        for index in stray[:1]:
            faults.warn(str(origin), f"column {column_letters(index)} has no name, and was not read.")
        for name, text in row.values.items():
            if _SPREADSHEET_ERROR.fullmatch(text.strip()):
                faults.add(
                    row.where(name), f"holds the spreadsheet error {text.strip()}. Type its text or value again."
                )
        if _filled(row.values.values()):
            rows.append(row)
        if len(rows) > limits.ROWS or len(rows) * len(names) > limits.CELLS:
            raise limits.too_large(str(origin), f"has more than {limits.ROWS:,} rows or {limits.CELLS:,} cells")
    return Table(origin, tuple(columns), rows)


def _columns(names: Sequence[str], where: str, faults: Faults) -> dict[str, int]:
    first: dict[str, int] = {}
    for index, name in enumerate(names):
        if name and (earlier := first.setdefault(column_key(name) or name, index)) != index:
            letters = f"{column_letters(earlier)} and {column_letters(index)}"
            faults.add(where, f"columns {letters} are both named {quoted(name)}. Rename or remove one.")
    return {names[index]: index for index in first.values()}
