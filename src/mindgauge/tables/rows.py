"""Rows that remember where they came from, so that a fault can name the place."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from mindgauge.tables.faults import Faults, Place, quoted
from mindgauge.tables.values import as_text, column_key


def find_name(written: Collection[str], *names: str) -> str | None:
    """The first of `names` that is among the written ones, whatever its case, spaces and punctuation."""
    for name in names:
        if name in written:
            return name
        key = column_key(name)
        for each in written:
            if column_key(each) == key:
                return each
    return None


def value_of(values: Mapping[str, Any], *names: str) -> Any:
    name = find_name(values, *names)
    return None if name is None else values[name]


def column_letters(index: int) -> str:
    """0 is A and 26 is AA."""
    return (column_letters(index // 26 - 1) if index >= 26 else "") + chr(ord("A") + index % 26)


@dataclass(frozen=True, slots=True)
class Origin:
    file: str
    kind: Literal["json", "csv", "xlsx", "parquet", "inspect"]
    sheet: str | None = None
    """A workbook's sheet, or the key under which a JSON object holds its list of rows."""
    letters: Mapping[str, str] = field(default_factory=dict)

    def __str__(self) -> str:
        if self.sheet is None:
            return self.file
        return f'{self.file} sheet "{self.sheet}"' if self.kind == "xlsx" else f'{self.file} "{self.sheet}"'


@dataclass(frozen=True, slots=True)
class Row:
    values: Mapping[str, Any]
    """By column name as written. From CSV and xlsx every value is text, and an empty cell is ""."""
    origin: Origin
    line: int
    number: int
    """The spreadsheet's row, or the position among the JSON items, from 1."""
    shares_line: bool = False

    def column(self, *names: str) -> str | None:
        return find_name(self.values, *names)

    def get(self, *names: str) -> Any:
        return value_of(self.values, *names)

    def text(self, *names: str) -> str:
        """The value as trimmed text; empty where it is missing."""
        return as_text(self.get(*names)).strip()

    def one_text(self, faults: Faults, *names: str) -> str:
        """For text that a model will read. A list or an object is a fault, or it would be sent with its brackets."""
        if isinstance(value := self.get(*names), dict | list) and value:
            faults.add(self.where(*names), f"must be one text, not {quoted(value)}.")
        return self.text(*names) if value not in ([], {}) else ""

    def where(self, *names: str) -> Place:
        """`a.jsonl line 4, points`, `a.csv line 4, cell C4 (points)` or `a.xlsx sheet "S", cell C4 (points)`."""
        origin = self.origin
        column = self.column(*names) or (names[0] if names else None)
        letters = origin.letters.get(column or "")
        cell = f"cell {letters}{self.number} ({column})" if letters else None
        if origin.kind not in ("json", "csv"):
            row = "" if cell else f", row {self.number}"
        else:
            row = f" line {self.line}" + (f", item {self.number}" if self.shares_line else "")
        return Place(f"{origin}{row}" + (f", {cell or column}" if column else ""), str(origin), self.line)


@dataclass(frozen=True, slots=True)
class Table:
    origin: Origin
    columns: tuple[str, ...]
    """As written, in order of first appearance."""
    rows: Sequence[Row]

    def column(self, *names: str) -> str | None:
        return find_name(self.columns, *names)
