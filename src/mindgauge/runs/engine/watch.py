"""How a job in progress is seen and stopped from outside, also from another thread."""

from collections import Counter, deque
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class Watch:
    folder: Path | None = None
    """Set once calls may begin."""
    download: tuple[str, int, int | None] | None = None
    """The name, bytes so far and size of a download."""
    totals: dict[str, int] = field(default_factory=dict)
    done: Counter[str] = field(default_factory=Counter)
    """Both by what is counted, such as replies and verdicts."""
    new: int = 0
    """How much of `done` is this process's own work."""
    failed: int = 0
    retries: int = 0
    status: str = ""
    part: str = ""
    """In an experiment, which of its runs this is. The experiment then says how to resume."""
    capped: bool = False
    messages: deque[str] = field(default_factory=deque)
    interrupts: int = 0
    """The first stops new calls and waits for those in flight; the second stops at once."""
    patient: bool = False
    """Whether someone is there to interrupt a second time."""

    def downloading(self, name: str, received: int, size: int | None) -> None:
        if self.download is None or self.download[0] != name:
            self.messages.append(f"Downloading {name}" + (f" ({size / 1e6:.1f} MB)" if size else ""))
        self.download = (name, received, size)

    def count(self, what: str, number: int = 1, *, new: bool = True, failed: bool = False) -> None:
        self.done[what] += number
        self.new += number * new
        self.failed += number * failed


WATCH: ContextVar[Watch] = ContextVar("watch")


def current_watch() -> Watch:
    return WATCH.get(None) or Watch()
