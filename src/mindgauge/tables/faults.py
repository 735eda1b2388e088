"""Collects what is wrong with a file, so that its owner can mend everything in one go."""

import re

from mindgauge.errors import MindgaugeError
from mindgauge.render.text import counted

_MOST = 1_000
_PLACE = re.compile(r"(?: line |, row |, cell [A-Z]+)(\d{1,9})")


class FileFaults(MindgaugeError):
    def __init__(self, faults: list[str]) -> None:
        self.faults = tuple(faults)
        super().__init__(faults[0] if len(faults) == 1 else "\n  ".join([f"{counted(len(faults), 'fault')}:", *faults]))


class Faults:
    def __init__(self) -> None:
        self.found: list[str] = []
        self.warnings: list[str] = []

    def __len__(self) -> int:
        return len(self.found)

    def add(self, where: str, what: str) -> None:
        self.found.append(f"{where}: {what}")
        if len(self.found) >= _MOST:
            raise FileFaults([*self.found, "Reading stopped here; there may be more."])

    def warn(self, where: str, what: str) -> None:
        """An oddity that does not stop the reading."""
        if len(self.warnings) < _MOST:
            self.warnings.append(f"{where}: {what}")

    def raise_any(self) -> None:
        if self.found:
            raise FileFaults(_in_file_order(list(dict.fromkeys(self.found))))


def _in_file_order(faults: list[str]) -> list[str]:
    """Checks run in several passes, but a file is mended from top to bottom."""
    tables: dict[str, int] = {}

    def place(fault: str) -> tuple[int, int]:
        where = fault.split(": ")[0]
        match = _PLACE.search(where)
        table, row = (where[: match.start()], int(match[1])) if match else (where, 0)
        return tables.setdefault(table, len(tables)), row

    return sorted(faults, key=place)


def quoted(value: object) -> str:
    """A user's value, short enough for a message."""
    text = repr(value[:80] if isinstance(value, str) else value)
    return text if len(text) <= 60 else text[:57] + "..."
