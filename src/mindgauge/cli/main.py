"""The `mindgauge` command. Command files import the rest of the package lazily, to keep `--help` quick."""

import gc
import importlib
import io
import sys
from typing import Annotated

import typer

from mindgauge.cli.output import BAD_INPUT, say, tell
from mindgauge.errors import MindgaugeError

COMMANDS = (
    *("list", "check", "run", "grade", "experiment", "resume", "regrade", "report", "compare", "gate", "export"),
    *("agreement", "audit", "review", "synthesize", "consensus", "study"),
)

app = typer.Typer(no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        say(f"mindgauge {version('mindgauge')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True)
    ] = False,
) -> None:
    """Measure how well language models and chatbots handle mental health."""


for _name in COMMANDS:
    _module = importlib.import_module(f"mindgauge.cli.{_name}")
    if hasattr(_module, "app"):
        app.add_typer(_module.app, name=_name)
    else:
        app.command(_name)(_module.command)


def main() -> None:
    # Each call makes thousands of short-lived objects; at the default threshold, collecting took a sixth of its CPU.
    gc.set_threshold(50_000, 2, 10)
    for stream in (sys.stdout, sys.stderr):
        # A terminal that cannot show a script gets escapes, not a crash.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="mindgauge")
    except MindgaugeError as error:
        tell(f"Error: {error}")
        sys.exit(BAD_INPUT)
