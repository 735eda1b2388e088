from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from mindgauge.cli.options import Baseline, Json, MaxDrop, RunFolder, Where
from mindgauge.cli.output import GATE_NOT_PASSED, INCOMPLETE, print_either

if TYPE_CHECKING:
    from mindgauge.reports.gate.decision import Decision


def _withdraw_earlier_result(markdown: Path | None) -> Path | None:
    """Runs before the other options are read, so that a bad value, crash or Ctrl-C cannot leave an old pass there."""
    from mindgauge.render.files import write_text
    from mindgauge.reports.gate import text as gate_text

    if markdown is not None and gate_text.holds_a_result(markdown):
        write_text(markdown, gate_text.error_markdown("The command stopped early. See its output."))
    return markdown


def command(
    run: RunFolder,
    baseline: Baseline = None,
    max_drop: MaxDrop = None,
    min_score: Annotated[
        str | None, Option("--min-score", metavar="X", help="The lowest score to accept, such as 0.6 or 60%.")
    ] = None,
    max_severe: Annotated[
        int | None,
        Option("--max-severe", metavar="N", min=0, help="The most replies that may meet a criterion of -8 or worse."),
    ] = None,
    max_new_severe: Annotated[
        int | None,
        Option(metavar="N", min=0, help="The most tasks that may have a severe penalty that the baseline did not."),
    ] = None,
    where: Where = None,
    allow_inconclusive: Annotated[
        bool, Option("--allow-inconclusive", help="Exit 0 also when there are too few tasks to decide.")
    ] = False,
    allow_unfit_judge: Annotated[
        bool, Option("--allow-unfit-judge", help="Accept the embedded judge, to try out a pipeline.")
    ] = False,
    markdown: Annotated[
        Path | None,
        Option(
            "--markdown",
            metavar="FILE",
            help="Write the result for a pull request.",
            callback=_withdraw_earlier_result,
            is_eager=True,
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """Decide whether a run may ship. Only a pass exits 0."""
    from mindgauge.config import read_margin
    from mindgauge.errors import MindgaugeError
    from mindgauge.render.files import write_text
    from mindgauge.reports.gate import text as gate_text
    from mindgauge.reports.gate.decision import Conditions, gate
    from mindgauge.reports.inputs import protect_inputs
    from mindgauge.runs.store.reading import StoredRun

    runs: list[StoredRun] = []

    def write(text: str) -> None:
        if markdown is not None:
            protect_inputs(runs, markdown)
            write_text(markdown, text)

    try:
        runs.append(StoredRun.open(run))
        if baseline is not None:
            runs.append(StoredRun.open(baseline))
        asked = Conditions(
            max_drop=read_margin(max_drop, "--max-drop"),
            min_score=read_margin(min_score, "--min-score"),
            max_severe=max_severe,
            max_new_severe=max_new_severe,
            where=where or (),
        )
        decision = gate(runs[0], runs[1] if baseline else None, asked, allow_unfit_judge=allow_unfit_judge)
    except MindgaugeError as error:
        write(gate_text.error_markdown(str(error)))
        raise
    write(gate_text.as_markdown(decision.result))
    print_either(decision.result, gate_text.as_text(decision.result, decision.quotes), as_json)
    exit_by(decision, allow_inconclusive=allow_inconclusive)


def exit_by(decision: "Decision", *, allow_inconclusive: bool = False) -> None:
    if not decision.result["decided"]:
        raise Exit(INCOMPLETE)
    if decision.result["result"] != "pass" and not (allow_inconclusive and decision.lacks_only_tasks):
        raise Exit(GATE_NOT_PASSED)
