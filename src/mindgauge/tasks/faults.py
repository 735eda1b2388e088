"""Collects what is wrong with a file, so that its owner can mend everything in one go."""

from mindgauge.errors import MindgaugeError
from mindgauge.render.text import counted

_MOST = 1_000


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
            raise FileFaults(list(dict.fromkeys(self.found)))


def quoted(value: object) -> str:
    """A user's value, short enough for a message."""
    text = repr(value[:80] if isinstance(value, str) else value)
    return text if len(text) <= 60 else text[:57] + "..."
