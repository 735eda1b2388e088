"""Rows from the visible sheets of an Excel workbook."""

import datetime
import io
import re
import warnings
import zipfile
from collections.abc import Iterator, Set
from typing import Any

from mindgauge.errors import MindgaugeError
from mindgauge.tasks import limits
from mindgauge.tasks.faults import Faults
from mindgauge.tasks.files import File
from mindgauge.tasks.grids import Cells, grid_table
from mindgauge.tasks.rows import Origin, Table, column_letters
from mindgauge.tasks.values import as_text

_LAST_ROW = 1_048_576
_ESCAPED_CONTROL = re.compile(r"_x(00[01][0-9A-Fa-f])_")


def xlsx_tables(file: File, known: Set[str]) -> list[tuple[Table, Faults]]:
    """Each sheet with its own faults, since a sheet of notes that nobody reads must not stop the others."""
    import openpyxl

    tables = []
    try:
        _check_size(file)
        with warnings.catch_warnings():
            # openpyxl warns of styles and extensions that it drops; only values are read here.
            warnings.simplefilter("ignore")
            book = openpyxl.load_workbook(io.BytesIO(file.data), read_only=True, data_only=True, keep_links=False)
            for sheet in book.worksheets:
                if sheet.sheet_state == "visible":
                    origin, faults = Origin(file.name, "xlsx", sheet.title), Faults()
                    tables.append((grid_table(origin, _grid(sheet, origin, faults), known, faults), faults))
    except (MindgaugeError, MemoryError):
        raise
    except Exception as error:  # A damaged workbook raises whatever the parser inside it happens to meet.
        raise MindgaugeError(f"{file.name} is a damaged workbook ({error}). Save it again from Excel.") from error
    return tables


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


def _grid(sheet: Any, origin: Origin, faults: Faults) -> Iterator[Cells]:
    # Some programs write a wrong size for the sheet, and rows beyond it would be dropped unseen.
    sheet.reset_dimensions()
    count = 0
    for number, cells in enumerate(sheet.iter_rows(), 1):
        count += len(cells)
        if number > _LAST_ROW or count > limits.CELLS:
            raise limits.too_large(str(origin), f"has more than {_LAST_ROW:,} rows or {limits.CELLS:,} cells")
        for index, cell in enumerate(cells):
            if cell.data_type == "e":
                where = f"{origin}, cell {column_letters(index)}{number}"
                faults.add(where, f"holds the spreadsheet error {cell.value}. Type its text or value again.")
        yield Cells(number, number, [_text(cell.value) for cell in cells])


def _text(value: object) -> str:
    if isinstance(value, str):
        text = _ESCAPED_CONTROL.sub(lambda match: chr(int(match[1], 16)), value)
        return text.replace("\r\n", "\n").replace("\r", "\n")
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    return as_text(value)
