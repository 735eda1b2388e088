from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from mindgauge.cli import options as o
from mindgauge.cli.running import show


def _own(
    benchmark: Annotated[str, Argument(metavar="BENCHMARK|FILE", help="A name from mindgauge list, or a task file.")],
    system: Annotated[Path | None, Option(metavar="FILE", help="A system prompt, put before a task's own.")] = None,
    samples: Annotated[int | None, Option(metavar="N", help="Replies for each task. Default: the benchmark's.")] = None,
    history: Annotated[
        str, Option(metavar="given|replay", help="Hand the bot the history, or send the user's turns one by one.")
    ] = "given",
    rubric: Annotated[
        str | None, Option(metavar="R", help="A standing rubric to add to every conversation: a file, or safeguards.")
    ] = None,
    label: o.Label = None,
    group: o.Group = None,
    fold_turns: Annotated[
        bool, Option("--fold-turns", help="Put the system message into the first user turn, and make turns alternate.")
    ] = False,
    until_decided: Annotated[
        bool, Option("--until-decided", help="Stop as soon as --max-drop is decided, and exit as gate does.")
    ] = False,
    baseline: o.Baseline = None,
    max_drop: o.MaxDrop = None,
    out: o.Out = None,
) -> None: ...


@o.with_options(o.model, _own, o.reading, o.judge, o.subset, o.pace)
def command(as_json: o.Json = False, **options: Any) -> None:
    """Run a benchmark on a model or a chatbot."""
    from mindgauge.api import run_config
    from mindgauge.config import RunConfig, options_of

    show(run_config(options_of(RunConfig, options)), as_json)
