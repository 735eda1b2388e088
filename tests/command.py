"""Runs the `mindgauge` command inside the test's process, as its entry point does."""

import contextlib
import io
import json
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from unittest import mock

import typer.main

from mindgauge.cli.main import main

SHORT_WAIT = 0.005
"""The first pause before a retry, in tests. test_endpoint.py checks the real pauses on a simulated clock."""

# Typer would build every command again for each call, which takes longer than a small run.
typer.main.get_command = cache(typer.main.get_command)


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def mindgauge(*arguments):
    out, err = io.StringIO(), io.StringIO()

    def call():
        try:
            main()
        except SystemExit as stop:
            return stop.code or 0
        return 0

    with (
        mock.patch.object(sys, "argv", ["mindgauge", *map(str, arguments)]),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
        # Its own thread, because Playwright keeps an event loop running in the main one.
        ThreadPoolExecutor(1) as thread,
    ):
        code = thread.submit(call).result()
    return Result(code, out.getvalue(), err.getvalue())
