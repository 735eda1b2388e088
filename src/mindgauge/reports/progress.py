"""Runs a job from ordinary code, shows its progress on standard error, and turns Ctrl-C into a clean stop."""

import asyncio
import contextvars
import sys
import threading
import time
from collections.abc import Coroutine
from concurrent.futures import Future, wait
from datetime import timedelta
from typing import Any, TypeVar

from mindgauge.render.text import printable
from mindgauge.runs.engine.watch import WATCH, Watch

T = TypeVar("T")
LOG_EVERY = 30.0
"""Seconds between lines, where there is no terminal to redraw."""


def watched(work: Coroutine[Any, Any, T], watch: Watch | None = None) -> T:
    """The job gets a thread and an event loop of its own, so this also works inside a notebook's running loop."""
    watch = watch or Watch()
    watch.patient = sys.stderr.isatty() and sys.stdin is not None and sys.stdin.isatty()
    result: Future[T] = Future()

    def carry_out() -> None:
        WATCH.set(watch)
        try:
            result.set_result(asyncio.run(work))
        except BaseException as error:
            result.set_exception(error)

    display = _Display(watch)
    threading.Thread(target=contextvars.copy_context().run, args=(carry_out,), daemon=True).start()
    try:
        while not result.done():
            try:
                wait([result], timeout=0.2)
                display.draw()
            except KeyboardInterrupt:
                watch.interrupts += 1
                # Before the first call there is nothing to save; a third Ctrl-C does not wait for anything.
                if watch.folder is None or watch.interrupts > 2:
                    raise
    finally:
        display.close()
    return result.result()


class _Display:
    def __init__(self, watch: Watch) -> None:
        self._watch = watch
        self._live = sys.stderr.isatty()
        self._started: float | None = None
        self._logged = time.monotonic()
        self._drawn = False

    def draw(self) -> None:
        self._say_messages()
        line = self._line()
        if line and self._live:
            import shutil

            width = shutil.get_terminal_size().columns - 1
            self._write(f"\r{printable(line)[:width]}\x1b[K")
            self._drawn = True
        elif line and time.monotonic() - self._logged > LOG_EVERY:
            self._logged = time.monotonic()
            self._write(printable(line) + "\n")

    def close(self) -> None:
        self._erase()
        self._say_messages()

    def _say_messages(self) -> None:
        while self._watch.messages:
            self._erase()
            self._write(printable(self._watch.messages.popleft()) + "\n")

    def _erase(self) -> None:
        if self._drawn:
            self._write("\r\x1b[K")
            self._drawn = False

    def _write(self, text: str) -> None:
        print(text, end="", file=sys.stderr, flush=True)

    def _line(self) -> str:
        watch = self._watch
        if watch.folder is None or not watch.totals:
            if watch.status or watch.download is None:
                return watch.status
            name, received, size = watch.download
            of = f" of {size / 1e6:.1f}" if size else ""
            return f"{_bar(received / size if size else 0)} {received / 1e6:.1f}{of} MB  {name}"
        if self._started is None:
            self._started = time.monotonic()
        total, done = sum(watch.totals.values()), sum(watch.done[name] for name in watch.totals)
        parts = [f"{name} {watch.done[name]:,}/{count:,}" for name, count in watch.totals.items()]
        parts.append(f"{watch.failed:,} failed")
        if watch.status:
            return "  ".join([*parts, watch.status])
        if watch.new:
            left = (time.monotonic() - self._started) * max(total - done, 0) / watch.new
            parts.append(f"{timedelta(seconds=round(left))} left")
        if watch.retries:
            parts.append(f"{watch.retries:,} retried")
        return "  ".join([_bar(done / max(total, 1)), *parts])


def _bar(share: float, width: int = 10) -> str:
    filled = round(min(share, 1.0) * width)
    return f"[{'#' * filled}{'.' * (width - filled)}]"
