from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from mindgauge.cli.options import Figures, Html, Json, Shareable, TableFile
from mindgauge.cli.output import INCOMPLETE, console, print_json, tell


def command(
    folders: Annotated[list[Path], Argument(metavar="RUN RUN...", help="Run folders. The first is the reference.")],
    allow_mismatch: Annotated[
        bool, Option("--allow-mismatch", help="Compare runs with different judges or tasks, and say so.")
    ] = False,
    as_json: Json = False,
    html: Html = None,
    shareable: Shareable = False,
    table: TableFile = None,
    figures: Figures = None,
) -> None:
    """Compare runs task by task, and show which differences are real."""
    from mindgauge.render.files import write_text
    from mindgauge.reports import privacy
    from mindgauge.reports.compare import results
    from mindgauge.reports.compare.page import comparison_figures, comparison_page
    from mindgauge.reports.compare.tables import table_file
    from mindgauge.reports.compare.terminal import print_comparison
    from mindgauge.reports.inputs import protect_inputs
    from mindgauge.runs.store.reading import StoredRun

    runs = [StoredRun.open(folder) for folder in folders]
    protect_inputs(runs, table, html)
    comparison = results.compare(runs, allow_mismatch=allow_mismatch, shareable=shareable)
    files = {}
    if table is not None:
        files[table] = table_file(comparison, table)
    if html is not None:
        sealed = not shareable and any(privacy.is_sealed(run, html) for run in runs)
        shown = results.compare(runs, allow_mismatch=allow_mismatch, shareable=True) if sealed else comparison
        files[html] = comparison_page(shown, runs, shareable=shareable or sealed)
        if sealed:
            tell(privacy.SEALED)
    if figures is not None:
        files |= {figures / name: svg for name, svg in comparison_figures(comparison)}
    for path, text in files.items():
        write_text(path, text)
        tell(f"Wrote {path}")
    if as_json:
        print_json(comparison)
    else:
        print_comparison(comparison, runs, console())
    if not comparison["complete"]:
        raise Exit(INCOMPLETE)
