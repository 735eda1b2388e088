"""What the commands that make calls share."""

import sys
from collections.abc import Coroutine, Mapping
from contextlib import redirect_stdout
from typing import TYPE_CHECKING, Any

import typer

from mindgauge.cli.output import INCOMPLETE, console, print_either, print_json, tell

if TYPE_CHECKING:
    from mindgauge.api import Run
    from mindgauge.kinds.judges import JudgeOptions
    from mindgauge.kinds.summary import Summary
    from mindgauge.reports.gate.decision import Decision
    from mindgauge.reports.run.findings import Findings
    from mindgauge.runs.engine.pace import Pace


def pace_of(options: Mapping[str, Any]) -> "Pace":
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
    if run._result is None:
        show_forecast(run.summary, as_json)
    elif run._gate:
        _show_decision(run, run._gate, as_json)
    else:
        show_result(run._result, str(run.folder), as_json)


def _show_decision(run: "Run", decision: "Decision", as_json: bool) -> None:
    from mindgauge.cli.gate import exit_by
    from mindgauge.reports.gate.text import as_text

    print_either(run.summary, f"{as_text(decision.result, decision.quotes)}\n\nRun folder: {run.folder}", as_json)
    exit_by(decision)


def show_result(summary: "Summary", folder: str, as_json: bool, findings: "Findings | None" = None) -> None:
    """Prints a short result at the end of a run, or every figure when `report` passes its `findings`."""
    from mindgauge.reports.run import terminal, wording
    from mindgauge.reports.run.findings import Findings
    from mindgauge.runs.store.reading import StoredRun

    if not as_json:
        found = findings or Findings(StoredRun.open(folder))
        terminal.print_result(summary, found, console(), folder, full=findings is not None)
    else:
        print_json(summary.as_json())
        if not summary.complete:
            steps = wording.next_steps(summary, folder)
            tell("\n".join([wording.incompleteness(summary), *wording.gap_lines(summary), *steps]))
    if not summary.complete:
        raise typer.Exit(INCOMPLETE)


def show_forecast(forecast: Mapping[str, Any], as_json: bool) -> None:
    from mindgauge.reports.run.terminal import print_forecast

    if as_json:
        print_json(forecast)
    else:
        print_forecast(forecast, console())
