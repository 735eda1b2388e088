from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from mindgauge.cli import options as o
from mindgauge.cli.output import INCOMPLETE, tell


def command(
    folder: o.RunFolder, to: Annotated[Path, Option("--to", metavar="FILE", help="A .csv or .jsonl file.")]
) -> None:
    """Write one row for each verdict or answer."""
    from mindgauge.kinds.summary import Summary
    from mindgauge.render.text import counted
    from mindgauge.reports import privacy
    from mindgauge.reports.export import export
    from mindgauge.reports.inputs import protect_inputs
    from mindgauge.reports.run import wording
    from mindgauge.runs.store.reading import StoredRun

    run = StoredRun.open(folder)
    protect_inputs([run], to)
    summary, sealed = Summary.of(run), privacy.is_sealed(run, to)
    tell(f"Wrote {counted(export(run, to, with_text=not sealed), 'row')} to {to}")
    for caution in [*[privacy.SEALED] * sealed, *wording.cautions(summary)]:
        tell(caution)
    if not summary.complete:
        raise Exit(INCOMPLETE)
