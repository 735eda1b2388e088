"""Collects what is wrong with a file, so that its owner can fix everything in one go."""

from typing import Self

from mindgauge.errors import MindgaugeError
from mindgauge.render.text import counted

_MOST = 1_000


class Place(str):
    """A place in a table as a message names it. It keeps its table and line, so that faults can be sorted."""

    table: str
    line: int

    def __new__(cls, text: str, table: str = "", line: int = 0) -> Self:
        place = super().__new__(cls, text)
        place.table, place.line = table or text, line
        return place

    def __add__(self, field: str) -> "Place":
        return Place(f"{self}{field}", self.table, self.line)


def line_of(file: str, line: int) -> Place:
    return Place(f"{file} line {line}", file, line)


class FileFaults(MindgaugeError):
    def __init__(self, faults: list[str]) -> None:
        self.faults = tuple(faults)
        super().__init__(faults[0] if len(faults) == 1 else "\n  ".join([f"{counted(len(faults), 'fault')}:", *faults]))


class Faults:
    def __init__(self) -> None:
        self.found: list[tuple[Place, str]] = []
        self.warnings: list[str] = []

    def __len__(self) -> int:
        return len(self.found)

    def add(self, where: str, what: str) -> None:
        self.found.append((where if isinstance(where, Place) else Place(where), what))
        if len(self.found) >= _MOST:
            self.raise_any("Reading stopped here; there may be more.")

    def add_once(self, where: str, what: str) -> None:
        """Reports a fault only where it first occurs, when one change would fix it everywhere."""
        if all(what != said for _, said in self.found):
            self.add(where, what)

    def warn(self, where: str, what: str) -> None:
        """An oddity that does not stop the reading. A repeat is dropped."""
        if len(self.warnings) < _MOST and (warning := f"{where}: {what}") not in self.warnings:
            self.warnings.append(warning)

    def raise_any(self, *closing: str) -> None:
        """Checks run in several passes, but a file is fixed from top to bottom, so the faults are sorted."""
        if self.found:
            tables = list(dict.fromkeys(place.table for place, _ in self.found))
            ordered = sorted(dict.fromkeys(self.found), key=lambda fault: (tables.index(fault[0].table), fault[0].line))
            raise FileFaults([*(f"{place}: {what}" for place, what in ordered), *closing])


def quoted(value: object) -> str:
    """A user's value, short enough for a message."""
    text = repr(value[:80] if isinstance(value, str) else value)
    return text if len(text) <= 60 else text[:57] + "..."
