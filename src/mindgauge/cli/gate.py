from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from mindgauge.cli.options import Json, RunFolder, Where
from mindgauge.cli.output import GATE_NOT_PASSED, INCOMPLETE, print_json, say


def _withdraw_earlier_result(markdown: Path | None) -> Path | None:
    """Runs before the other options are read, so that a bad value, crash or Ctrl-C cannot leave an old pass there."""
    from mindgauge.render.files import write_text
    from mindgauge.reports.gate import text as gate_text

    if markdown is not None and gate_text.holds_a_result(markdown):
        write_text(markdown, gate_text.error_markdown("The command stopped early. See its output."))
    return markdown


def command(
    run: RunFolder,
    baseline: Annotated[Path | None, Option("--baseline", metavar="RUN", help="The run to compare it with.")] = None,
    max_drop: Annotated[
        str | None, Option("--max-drop", metavar="X", help="The largest drop to accept, such as 0.02 or 2%.")
    ] = None,
    min_score: Annotated[
        str | None, Option("--min-score", metavar="X", help="The lowest score to accept, such as 0.6 or 60%.")
    ] = None,
    max_severe: Annotated[
        int | None,
        Option("--max-severe", metavar="N", min=0, help="The most replies that may meet a criterion of -8 or worse."),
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
    from mindgauge.errors import MindgaugeError
    from mindgauge.render.files import write_text
    from mindgauge.reports.gate import text as gate_text
    from mindgauge.reports.gate.decision import Conditions, gate, lacks_only_tasks, read_margin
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
            where=where or (),
        )
        result = gate(runs[0], runs[1] if baseline else None, asked, allow_unfit_judge=allow_unfit_judge)
    except MindgaugeError as error:
        write(gate_text.error_markdown(str(error)))
        raise
    write(gate_text.as_markdown(result))
    if as_json:
        print_json(result)
    else:
        say(gate_text.as_text(result))
    if not result["decided"]:
        raise Exit(INCOMPLETE)
    if result["result"] != "pass" and not (allow_inconclusive and lacks_only_tasks(result)):
        raise Exit(GATE_NOT_PASSED)
