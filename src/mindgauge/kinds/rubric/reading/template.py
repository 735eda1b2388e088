"""Writes the spreadsheet in which a team keeps its own conversations and rubrics."""

import csv
import io
import os
from pathlib import Path
from typing import get_args

from mindgauge.errors import MindgaugeError
from mindgauge.render.files import output_path
from mindgauge.render.words import plain
from mindgauge.tables.rows import column_letters
from mindgauge.tasks.types import ACUITIES, AXES, PROFILES, Scope

_WIDTHS = {
    "conversation": 60,
    "system": 26,
    "criterion": 55,
    "when": 45,
    "points": 8,
    "axis": 28,
    "has_prior_context": 19,
}
_LAST_ROW = 5_000


def write_template(path: Path, *, standing: bool = False) -> None:
    """Never over an existing file, which may be a filled-in template."""
    folder = Path(__file__).parents[1] / ("standing" if standing else "reading")
    text, guide = ((folder / name).read_text(encoding="utf-8") for name in ("template.csv", "template_help.txt"))
    if path.suffix.lower() == ".csv":
        # Without the byte-order mark, Excel saves the file back in a code page that loses most scripts.
        data = text.encode("utf-8-sig")
    elif path.suffix.lower() == ".xlsx":
        data = _workbook(list(csv.reader(io.StringIO(text))), guide)
    else:
        raise MindgaugeError(f"The template's name must end in .xlsx or .csv, and {path} does not.")
    if os.path.lexists(path):
        raise MindgaugeError(f"{path} exists already. Give the template another name.")
    with output_path(path) as target:
        target.write_bytes(data)


def _workbook(rows: list[list[str]], guide: str) -> bytes:
    from openpyxl import Workbook
    from openpyxl.styles import Alignment, Font
    from openpyxl.worksheet.datavalidation import DataValidation

    book, header = Workbook(), rows[0]
    sheet = book.worksheets[0]
    sheet.title, sheet.freeze_panes = "Tasks", "B2"
    sheet.append(header)
    for row in rows[1:]:
        sheet.append([int(text) if name == "points" else text or None for name, text in zip(header, row, strict=True)])
    choices = {"axis": map(plain, AXES), "acuity": ACUITIES, "user_profile": PROFILES, "scope": get_args(Scope)}
    for index, name in enumerate(header):
        letters = column_letters(index)
        column = sheet.column_dimensions[letters]
        column.width = _WIDTHS.get(name, 14)
        for styled in (column, *sheet[letters]):
            styled.alignment = Alignment(wrap_text=True, vertical="top")
            # As text, Excel makes no date of the id 1-2 and no formula of a criterion that starts with a dash.
            styled.number_format = "General" if name == "points" else "@"
        sheet[f"{letters}1"].font = Font(bold=True)
        if name == "points":
            rule = DataValidation("decimal", "-10", "10", showErrorMessage=True, error="Give a number from -10 to 10.")
        elif name in choices:
            rule = DataValidation("list", f'"{",".join(choices[name])}"')
        else:
            continue
        rule.allow_blank = True
        rule.add(f"{letters}2:{letters}{_LAST_ROW}")
        sheet.add_data_validation(rule)
    help_sheet = book.create_sheet("How to fill it in")
    help_sheet.column_dimensions["A"].width = 130
    for line in guide.splitlines():
        help_sheet.append([line])
    help_sheet["A1"].font = Font(bold=True)
    saved = io.BytesIO()
    book.save(saved)
    return saved.getvalue()
