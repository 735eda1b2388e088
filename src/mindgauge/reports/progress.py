"""Runs a job from ordinary code, shows its progress on standard error, and turns Ctrl-C into a clean stop."""

import asyncio
import sys
import time
from collections.abc import Callable, Coroutine, Iterator
from concurrent.futures import wait
from contextlib import closing, contextmanager
from datetime import timedelta
from typing import Any, TypeVar

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from mindgauge.models.threads import in_thread
from mindgauge.render.text import printable
from mindgauge.runs.engine.watch import WATCH, Watch

T = TypeVar("T")
LOG_EVERY = 30.0
"""Seconds between progress lines when standard error is a log and not a terminal."""


def watched(work: Coroutine[Any, Any, T], watch: Watch | None = None) -> T:
    """The job gets a thread and an event loop of its own, so this also works inside a notebook's running loop."""
    watch = watch or Watch()
    watch.patient = sys.stderr.isatty() and sys.stdin is not None and sys.stdin.isatty()

    def run() -> T:
        WATCH.set(watch)
        return asyncio.run(work)

    with closing(_Display(watch)) as display:
        result = in_thread(run)
        while not result.done():
            try:
                wait([result], timeout=0.2)
                display.update()
            except KeyboardInterrupt:
                watch.interrupts += 1
                # Before the first call there is nothing to save; a third Ctrl-C does not wait for anything.
                if watch.folder is None or watch.interrupts > 2:
                    raise
    return result.result()


@contextmanager
def download_progress() -> Iterator[Callable[[str, int, int | None], None]]:
    """The same display, for a download outside a job. It shows nothing until a download starts."""
    watch = Watch()
    with closing(_Display(watch)) as display:

        def show(name: str, received: int, size: int | None) -> None:
            watch.downloading(name, received, size)
            display.update()

        yield show


class _Display:
    def __init__(self, watch: Watch) -> None:
        self._watch = watch
        self._started: float | None = None
        self._logged = time.monotonic()
        self._printed: set[str] = set()
        console = Console(stderr=True, force_terminal=sys.stderr.isatty(), force_jupyter=False)
        columns = BarColumn(10), TextColumn("{task.description}", markup=False)
        self._bar = Progress(*columns, console=console, transient=True, redirect_stdout=False, redirect_stderr=False)
        self._task = self._bar.add_task("")

    def update(self) -> None:
        self._print_messages()
        line, share = self._state()
        if line and self._bar.console.is_interactive:
            self._bar.update(self._task, description=printable(line), completed=100 * share)
            self._bar.start()
        elif line and time.monotonic() - self._logged > LOG_EVERY:
            self._logged = time.monotonic()
            print(printable(line), file=sys.stderr, flush=True)

    def close(self) -> None:
        self._bar.live.stop()
        self._print_messages()

    def _print_messages(self) -> None:
        while self._watch.messages:
            # The runs of an experiment would each repeat a warning.
            if (message := self._watch.messages.popleft()) not in self._printed:
                self._printed.add(message)
                self._bar.console.out(printable(message), highlight=False)

    def _state(self) -> tuple[str, float]:
        """What is going on, in words, and the share of it that is done."""
        watch = self._watch
        if watch.folder is None or not watch.totals:
            if watch.status or watch.download is None:
                return watch.status, 0
            name, received, size = watch.download
            of = f" of {size / 1e6:.1f}" if size else ""
            return f"{received / 1e6:.1f}{of} MB  {name}", received / size if size else 0
        self._started = self._started or time.monotonic()
        total, done = sum(watch.totals.values()), sum(watch.done[name] for name in watch.totals)
        parts = [watch.part] if watch.part else []
        parts += [f"{name} {watch.done[name]:,}/{count:,}" for name, count in watch.totals.items()]
        parts.append(f"{watch.failed:,} failed")
        if watch.status:
            parts.append(watch.status)
        elif watch.new:
            # Not rich's estimate, which would count the stored work of a resumed run as speed.
            left = (time.monotonic() - self._started) * max(total - done, 0) / watch.new
            parts.append(f"{timedelta(seconds=round(left))} left")
        if watch.retries:
            parts.append(f"{watch.retries:,} retried")
        return "  ".join(parts), done / max(total, 1)
