"""Shows a download's progress on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from mindgauge.cli.output import console, tell


@contextmanager
def download_progress() -> Iterator[Callable[[str, int, int | None], None]]:
    """A bar in a terminal and one line in a log. It shows nothing until a download starts."""
    bars: dict[str, Any] = {}
    with ExitStack() as stack:

        def show(name: str, received: int, total: int | None) -> None:
            if name not in bars:
                stack.close()
                tell(f"Downloading {name}" + (f" ({total / 1e6:.1f} MB)" if total else ""))
                bars[name] = stack.enter_context(_bar()) if sys.stderr.isatty() else None
            if bar := bars[name]:
                bar.update(bar.task_ids[0], completed=received, total=total)

        yield show


def _bar() -> Any:
    from rich.progress import BarColumn, DownloadColumn, Progress, TimeRemainingColumn

    bar = Progress(BarColumn(), DownloadColumn(), TimeRemainingColumn(), console=console(stderr=True), transient=True)
    bar.add_task("", total=None)
    return bar
