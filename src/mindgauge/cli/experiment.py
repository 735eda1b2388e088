import shlex
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Exit

from mindgauge.cli import options as o
from mindgauge.cli.output import BAD_INPUT, INCOMPLETE, console, print_json, say, tell


@o.with_options(o.pace)
def command(
    context: Context,
    file: Annotated[Path, Argument(metavar="FILE", help="A TOML file that lists models, benchmarks and judges.")],
    as_json: o.Json = False,
    **options: Any,
) -> None:
    """Run every model on every benchmark under every judge. Repeat the command to resume."""
    from mindgauge.experiments import text
    from mindgauge.experiments.running import Results, run_file
    from mindgauge.render.terminal import print_table
    from mindgauge.reports.progress import watched

    sources = {name: context.get_parameter_source(name) for name in options}
    given = {name: options[name] for name, source in sources.items() if source and source.name != "DEFAULT"}
    # A python/ bot may print, and standard output is for the result alone.
    with redirect_stdout(sys.stderr):
        found = watched(run_file(file, given))
    document = found.as_json()
    if as_json:
        print_json(document)
    else:
        print_table(text.results_table(found) if isinstance(found, Results) else text.forecast_table(found), console())
    if not isinstance(found, Results):
        return
    if not as_json:
        say(f"\nFor paired differences: mindgauge compare {shlex.quote(str(found.out))}")
    if not document["complete"]:
        stopped = any(outcome.error for outcome in found.outcomes)
        first = ("fix the error above, and " if stopped else "") + ("raise the cap, and " if found.capped else "")
        tell(f"Some runs are not complete. To resume them, {first}repeat the command.")
        raise Exit(BAD_INPUT if stopped else INCOMPLETE)
