from collections import defaultdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from mindgauge.cli.output import INCOMPLETE, tell, tell_left_out


def command(
    folders: Annotated[list[Path], Argument(metavar="RUN...", help="Run folders, or an experiment's folder.")],
    to: Annotated[Path, Option("--to", metavar="FILE", help="A .csv, .jsonl or .parquet file.")],
) -> None:
    """Write one row for each verdict or answer, from one run or several."""
    from mindgauge.kinds.summary import Summary
    from mindgauge.render.text import counted
    from mindgauge.reports import privacy
    from mindgauge.reports.export import export
    from mindgauge.reports.inputs import protect_inputs
    from mindgauge.reports.run import wording
    from mindgauge.runs.store.index import groups_in

    groups, left_out = groups_in(folders)
    # A run that is named twice would count twice in every mean.
    runs = list({run.folder.resolve(): run for group in groups.values() for run in group}.values())
    protect_inputs(runs, to)
    results = [(run, Summary.of(run)) for run in runs]
    tell(f"Wrote {counted(export(results, to), 'row')} to {to}")
    about: dict[str, list[Path]] = defaultdict(list)
    for run, summary in results:
        sealed = [privacy.SEALED] if privacy.is_sealed(run, to) else []
        for caution in [*sealed, *wording.cautions(summary)]:
            about[caution].append(run.folder)
    for caution, its_runs in about.items():
        which = ", ".join(map(str, its_runs)) if len(its_runs) <= 2 else f"{len(its_runs):,} of {len(runs):,} runs"
        tell(caution if len(its_runs) == len(runs) else f"{which}: {caution}")
    tell_left_out(left_out)
    if left_out or not all(summary.complete for _, summary in results):
        raise Exit(INCOMPLETE)
