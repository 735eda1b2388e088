from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from mindgauge.cli.options import Figures, Html, Json, Shareable, TableFile
from mindgauge.cli.output import INCOMPLETE, console, print_json, say, tell, tell_left_out

if TYPE_CHECKING:
    from mindgauge.runs.store.reading import StoredRun


def command(
    folders: Annotated[
        list[Path],
        Argument(metavar="RUN RUN...", help="Run folders, the first being the reference; or an experiment's folder."),
    ],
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
    from mindgauge.reports.compare.several import comparable, file_for, joined
    from mindgauge.reports.compare.terminal import print_comparison
    from mindgauge.runs.store.index import groups_in

    groups, left_out = groups_in(folders)
    groups, comparisons = comparable(groups), []
    for number, (name, runs) in enumerate(groups.items(), 1):
        # A folder's name may hold what was given to `where`.
        own = "" if len(groups) == 1 else str(number) if shareable else name
        files = file_for(html, own), file_for(table, own), figures and figures / own
        comparisons.append(_compare(runs, *files, allow_mismatch=allow_mismatch, shareable=shareable))
    document = joined(comparisons, left_out)
    if as_json:
        print_json(document)
    else:
        for name, comparison in zip(groups, comparisons, strict=True):
            if len(groups) > 1:
                say(f"\n===== {comparison['benchmark']}, judge: {comparison['runs'][0]['judge'] or 'none'} =====")
                say("" if shareable else f"In {groups[name][0].folder.parent}\n")
            print_comparison(comparison, groups[name], console())
    tell_left_out(left_out)
    if not document["complete"]:
        raise Exit(INCOMPLETE)


def _compare(
    runs: Sequence["StoredRun"],
    html: Path | None,
    table: Path | None,
    figures: Path | None,
    *,
    allow_mismatch: bool,
    shareable: bool,
) -> dict[str, Any]:
    """Compares one group of runs, and writes the files that were asked for."""
    from mindgauge.render.files import write_text
    from mindgauge.reports import privacy
    from mindgauge.reports.compare import results
    from mindgauge.reports.compare.page import comparison_figures, comparison_page
    from mindgauge.reports.compare.tables import table_file
    from mindgauge.reports.inputs import protect_inputs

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
    return comparison
