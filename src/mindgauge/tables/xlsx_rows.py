"""Rows from the visible sheets of an Excel workbook."""

import datetime
import io
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator, Set
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from functools import cache
from typing import Any

from mindgauge.errors import MindgaugeError
from mindgauge.tables import limits
from mindgauge.tables.faults import Faults, Place
from mindgauge.tables.files import File
from mindgauge.tables.grids import Cells, grid_table
from mindgauge.tables.rows import Origin, Table, column_letters
from mindgauge.tables.values import as_text

_LAST_ROW = 1_048_576
_FORMULA = re.compile(rb"<(\w{1,9}:)?f[ >/]")
_MERGE = re.compile(rb'mergeCell ref="([A-Z]{1,3})(\d{1,7}):[A-Z]{1,3}(\d{1,7})"')
_ESCAPED_CONTROL = re.compile(r"_x(00[01][0-9A-Fa-f])_")
_PIECE = re.compile(
    r'"(?P<quoted>[^"]*)"|\\(?P<escaped>.)|\[\$(?P<currency>[^\]-]*)[^\]]*\]|\[[^\]]*\]|[_*].'
    r"|(?P<digits>General|[0#?.][0#?,.]*(?:E[+-]0+| ?\?*/[?\d]+)?)|(?P<plain>.)",
    re.IGNORECASE,
)
_LONGEST_FORMAT = 255
_WIDE = Context(prec=1000, rounding=ROUND_HALF_UP)


def xlsx_tables(file: File, known: Set[str]) -> list[tuple[Table, Faults]]:
    """Each sheet with its own faults, since a sheet of notes that nobody reads must not stop the others."""
    tables = []
    try:
        _check_size(file)
        with warnings.catch_warnings():
            # openpyxl warns of styles and extensions that it drops; only values are read here.
            warnings.simplefilter("ignore")
            as_typed = cache(lambda: _open(file, results=False))
            for sheet in _open(file, results=True).worksheets:
                if sheet.sheet_state == "visible":
                    origin, faults = Origin(file.name, "xlsx", sheet.title), Faults()
                    tables.append((grid_table(origin, _grid(sheet, as_typed, origin, faults), known, faults), faults))
    except (MindgaugeError, MemoryError):
        raise
    except Exception as error:  # A damaged workbook raises whatever the parser inside it happens to meet.
        raise MindgaugeError(f"{file.name} is a damaged workbook ({error}). Save it again from Excel.") from error
    return tables


def _open(file: File, *, results: bool) -> Any:
    import openpyxl

    return openpyxl.load_workbook(io.BytesIO(file.data), read_only=True, data_only=results, keep_links=False)


def _check_size(file: File) -> None:
    archive = zipfile.ZipFile(io.BytesIO(file.data))
    if sum(member.file_size for member in archive.infolist()) > limits.WORKBOOK_BYTES:
        raise limits.too_large(file.name, f"unpacks to more than {limits.WORKBOOK_BYTES // limits.MB} MB")
    tags = 0
    for member in archive.infolist():
        with archive.open(member) as stream:
            while chunk := stream.read(limits.MB):
                tags += chunk.count(b"<")
    if tags > limits.WORKBOOK_TAGS:
        raise limits.too_large(file.name, f"has more than {limits.WORKBOOK_TAGS:,} XML tags")


def _rows(sheet: Any, origin: Origin) -> Iterator[tuple[int, Any]]:
    # Some programs write a wrong size for the sheet, and rows beyond it would be dropped unseen.
    sheet.reset_dimensions()
    count = 0
    for number, cells in enumerate(sheet.iter_rows(), 1):
        count += len(cells)
        if number > _LAST_ROW or count > limits.CELLS:
            raise limits.too_large(str(origin), f"has more than {_LAST_ROW:,} rows or {limits.CELLS:,} cells")
        yield number, cells


def _grid(sheet: Any, as_typed: Callable[[], Any], origin: Origin, faults: Faults) -> Iterator[Cells]:
    # openpyxl's streaming reader, the only one with bounded memory, does not tell which cells are merged.
    with sheet._get_source() as source:
        xml = source.read()
    merges = _merges(xml)
    typed = _rows(as_typed()[sheet.title], origin) if _FORMULA.search(xml) else ()
    formulas = {(number, index) for number, cells in typed for index, c in enumerate(cells) if c.data_type == "f"}
    merged: dict[int, tuple[int, str]] = {}
    for number, cells in _rows(sheet, origin):
        for index, cell in enumerate(cells):
            if cell.value is None and cell.data_type == "n" and (number, index) in formulas:
                what = "holds a formula with no stored result. Open the file in Excel and save it, or type the value."
                faults.add(Place(f"{origin}, cell {column_letters(index)}{number}", str(origin), number), what)
        texts = [_text(cell) for cell in cells]
        if any(texts):
            merged = {index: (last, text) for index, (last, text) in merged.items() if last >= number}
            texts += [""] * (max(merged, default=0) + 1 - len(texts))
            texts = [merged[index][1] if index in merged else text for index, text in enumerate(texts)]
            merged |= {index: (last, texts[index]) for index, last in merges.get(number, ()) if index < len(texts)}
            yield Cells(number, number, texts)


def _merges(xml: bytes) -> dict[int, list[tuple[int, int]]]:
    """By first row, the column and the last row of each cell that is merged downwards. It fills each of its rows."""
    from openpyxl.utils import column_index_from_string

    merges: dict[int, list[tuple[int, int]]] = {}
    for letters, first, last in _MERGE.findall(xml):
        merges.setdefault(int(first), []).append((column_index_from_string(letters.decode()) - 1, int(last)))
    return merges


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, int | float) and not isinstance(value, bool):
        return _as_shown(value, cell.number_format or "General")
    if isinstance(value, str):
        return _ESCAPED_CONTROL.sub(lambda match: chr(int(match[1], 16)), value)
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    return as_text(value)


def _as_shown(value: float, number_format: str) -> str:
    """A number as its cell shows it, where the format is part of the meaning: `0.1%`, `5 mg`, `007`.

    A format that only rounds or groups digits leaves the number as stored, so that no rating loses precision.
    """
    if number_format == "General" or len(number_format) > _LONGEST_FORMAT or not Decimal(value).is_finite():
        return as_text(value)
    sections: list[list[re.Match[str]]] = [[]]
    for piece in _PIECE.finditer(number_format):
        if piece["plain"] == ";":
            sections.append([])
        else:
            sections[-1].append(piece)
    own_sign = value < 0 and len(sections) > 1
    pieces = sections[own_sign]
    patterns = [piece["digits"] for piece in pieces if piece["digits"]]
    around = [piece["quoted"] or piece["escaped"] or piece["currency"] or piece["plain"] or "" for piece in pieces]
    if len(patterns) != 1 or not ("".join(around).strip(" +-()@") or re.match(r"00+$|.*/", patterns[0])):
        return as_text(value)
    number = Decimal(repr(abs(value))).scaleb(2 * sum(piece["plain"] == "%" for piece in pieces))
    digits = _digits(number, patterns[0])
    text = "".join(digits if piece["digits"] else beside for piece, beside in zip(pieces, around, strict=True)).strip()
    marked = own_sign and not set("-−(").isdisjoint(text)
    return f"-{text}" if value < 0 and not marked else text


def _digits(number: Decimal, pattern: str) -> str:
    if "/" in pattern:
        return _fraction(Fraction(number), pattern)
    if "e" in pattern.lower():
        return f"{number.normalize():f}"
    number = number.scaleb(-3 * (len(pattern) - len(pattern.rstrip(","))))
    whole, _, places = pattern.rstrip(",").partition(".")
    rounded = number.quantize(Decimal(1).scaleb(-len(places)), context=_WIDE)
    before, _, after = format(rounded, ",f" if "," in whole else "f").partition(".")
    return f"{before.zfill(whole.count('0'))}.{after.rstrip('0').ljust(places.count('0'), '0')}".rstrip(".")


def _fraction(number: Fraction, pattern: str) -> str:
    below = pattern.partition("/")[2]
    fixed = int(below) if below.isdigit() else 0
    denominator = fixed or number.limit_denominator(10 ** len(below) - 1).denominator
    numerator = round(number * denominator)
    whole, rest = divmod(numerator, denominator) if " " in pattern else (0, numerator)
    return f"{whole or ''} {rest}/{denominator}".strip() if rest else str(whole)
