"""Runs the `mindgauge` command in a process of its own, for tests of kills, signals and resource limits.

Each is forked from one process that has already imported the large libraries, which saves about two seconds a start.
"""

import gc
import multiprocessing
import os
import signal
import sys
import tempfile
from pathlib import Path

from mindgauge.cli.main import main
from mindgauge.models import endpoint
from tests.command import SHORT_WAIT, Result

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    ["openai", "genai_prices", "aiohttp", "scipy.special", "pytest", "mindgauge.api", "mindgauge.cli.main"]
)


class Process:
    """Starts at once, with the test's environment and working directory. The child first calls `prepare`."""

    def __init__(self, *arguments, prepare=None):
        self._folder = tempfile.TemporaryDirectory()
        given = (list(map(str, arguments)), dict(os.environ), Path(self._folder.name), prepare)
        self._child = _FORKS.Process(target=_main, args=given, daemon=True)
        self._child.start()

    @property
    def running(self):
        return self._child.is_alive()

    def kill(self, number=signal.SIGKILL):
        os.kill(self._child.pid, number)

    def wait(self, timeout=120):
        """The code is negative after a signal: -9 for a kill."""
        self._child.join(timeout)
        if self.running:
            self.kill()
            raise TimeoutError(f"The command did not end within {timeout} s.")
        with self._folder as folder:
            return Result(self._child.exitcode, *(Path(folder, name).read_text() for name in ("out", "err")))


def _main(arguments, environment, folder, prepare):
    gc.freeze()
    for descriptor, name in ((1, "out"), (2, "err")):
        os.dup2(os.open(folder / name, os.O_WRONLY | os.O_CREAT), descriptor)
    os.environ.clear()
    os.environ.update(environment)
    # A shell's background job ignores Ctrl-C, and its children would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    endpoint.FIRST_WAIT = SHORT_WAIT
    sys.argv = ["mindgauge", *arguments]
    if prepare:
        prepare()
    main()
