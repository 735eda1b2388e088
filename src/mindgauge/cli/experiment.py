import shlex
import sys
from contextlib import redirect_stdout
from inspect import signature
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit

from mindgauge.cli import options as o
from mindgauge.cli.output import BAD_INPUT, INCOMPLETE, console, print_json, say, tell


@o.with_options(o.pace)
def command(
    file: Annotated[Path, Argument(metavar="FILE", help="A TOML file that lists models, benchmarks and judges.")],
    as_json: o.Json = False,
    **options: Any,
) -> None:
    """Run every model on every benchmark under every judge. Repeat the command to resume."""
    from mindgauge.experiments import text
    from mindgauge.experiments.running import Results, run_file
    from mindgauge.render.terminal import print_table
    from mindgauge.reports.progress import watched

    defaults = signature(o.pace).parameters
    given = {name: value for name, value in options.items() if value != defaults[name].default}
    # A python/ bot may print, and standard output is for the result alone.
    with redirect_stdout(sys.stderr):
        found = watched(run_file(file, given))
    document = found.as_json()
    if as_json:
        print_json(document)
    else:
        print_table(
            text.results_table(found) if isinstance(found, Results) else text.forecast_table(document), console()
        )
    if not isinstance(found, Results):
        return
    if not as_json:
        say(f"\nFor paired differences: mindgauge compare {shlex.quote(str(found.out))}")
    if not document["complete"]:
        tell("Some runs are not complete. Mend any error above, and repeat the command to resume them.")
        raise Exit(BAD_INPUT if any(outcome.error for outcome in found.outcomes) else INCOMPLETE)
