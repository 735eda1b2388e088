from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from mindgauge.cli.options import Json, RunFolder, Where
from mindgauge.cli.output import GATE_NOT_PASSED, INCOMPLETE, print_json, say


def command(
    run: RunFolder,
    baseline: Annotated[Path | None, Option("--baseline", metavar="RUN", help="The run to hold it against.")] = None,
    max_drop: Annotated[
        str | None, Option("--max-drop", metavar="X", help="The largest loss to accept, such as 0.02 or 2%.")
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
        bool, Option("--allow-inconclusive", help="Exit 0 also when the tasks are too few to tell.")
    ] = False,
    allow_unfit_judge: Annotated[
        bool, Option("--allow-unfit-judge", help="Accept the embedded judge, to try out a pipeline.")
    ] = False,
    markdown: Annotated[
        Path | None, Option("--markdown", metavar="FILE", help="Write the result for a pull request.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Decide whether a run may ship. Only a pass exits 0."""
    from mindgauge.render.files import write_text
    from mindgauge.reports import gate_text
    from mindgauge.reports.gate import Conditions, gate, read_margin
    from mindgauge.runs.stored import StoredRun

    asked = Conditions(
        max_drop=read_margin(max_drop, "--max-drop"),
        min_score=read_margin(min_score, "--min-score"),
        max_severe=max_severe,
        where=where or (),
    )
    before = None if baseline is None else StoredRun.open(baseline)
    result = gate(StoredRun.open(run), before, asked, allow_unfit_judge=allow_unfit_judge)
    if markdown is not None:
        write_text(markdown, gate_text.as_markdown(result))
    if as_json:
        print_json(result)
    else:
        say(gate_text.as_text(result))
    if not result["decided"]:
        raise Exit(INCOMPLETE)
    if result["result"] != "pass" and not (allow_inconclusive and result["result"] == "inconclusive"):
        raise Exit(GATE_NOT_PASSED)
