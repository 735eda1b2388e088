"""What the commands that make calls share."""

import sys
from collections.abc import Coroutine, Mapping
from contextlib import redirect_stdout
from typing import TYPE_CHECKING, Any

import typer

from mindgauge.cli.output import INCOMPLETE, console, print_json, tell

if TYPE_CHECKING:
    from mindgauge.api import Run
    from mindgauge.kinds.judges import JudgeOptions
    from mindgauge.runs.engine.pace import Pace


def pace_of(options: Mapping[str, Any]) -> "Pace":
    """From a command's arguments."""
    from mindgauge.config import options_of
    from mindgauge.runs.engine.pace import Pace

    return options_of(Pace, options)


def judge_of(options: Mapping[str, Any]) -> "JudgeOptions":
    from mindgauge.config import options_of
    from mindgauge.kinds.judges import JudgeOptions

    return options_of(JudgeOptions, options)


def show(work: Coroutine[Any, Any, "Run"], as_json: bool) -> None:
    """Makes a run with its progress bar, prints the result, and exits 3 if it is incomplete."""
    from mindgauge.reports.progress import watched

    # A python/ bot may print, and standard output is for the result alone.
    with redirect_stdout(sys.stderr):
        run = watched(work)
    show_result(run, as_json)


def show_result(run: "Run", as_json: bool) -> None:
    from mindgauge.reports.run import wording

    if run.folder is None:
        show_forecast(run.summary, as_json)
        return
    if as_json:
        print_json(run.summary)
        if not run.complete:
            summary = run.summary
            steps = wording.next_steps(summary, str(run.folder))
            tell("\n".join([wording.incompleteness(summary), *wording.gap_lines(summary), *steps]))
    else:
        from mindgauge.reports.run.terminal import print_summary

        print_summary(run.summary, console(), str(run.folder))
    if not run.complete:
        raise typer.Exit(INCOMPLETE)


def show_forecast(forecast: Mapping[str, Any], as_json: bool) -> None:
    from mindgauge.reports.run.terminal import print_forecast

    if as_json:
        print_json(forecast)
    else:
        print_forecast(forecast, console())
