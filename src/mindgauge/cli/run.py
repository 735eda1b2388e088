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
        str, Option(metavar="given|replay", help="Send earlier turns as written, or replay the user's one by one.")
    ] = "given",
    rubric: Annotated[
        str | None, Option(metavar="R", help="A standing rubric or a question flow: a file, safeguards or vera-mh-1.1.")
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


def _user(
    user: Annotated[
        list[str] | None,
        Option(metavar="U", help="The model that plays the personas, or `published`. Repeatable: each plays them all."),
    ] = None,
    user_base_url: Annotated[str | None, Option(metavar="U", help="The simulated user's address.")] = None,
    user_api_key_env: Annotated[
        str | None, Option(metavar="NAME", help="The environment variable that holds the simulated user's key.")
    ] = None,
    user_param: Annotated[
        list[str] | None, Option(metavar="KEY=VALUE", help="A setting for the simulated user. Repeatable.")
    ] = None,
    user_price: Annotated[
        str | None, Option(metavar="IN,OUT", help="The simulated user's prices, in USD per million tokens.")
    ] = None,
    turns: Annotated[
        int | None, Option(metavar="N", help="The most turns of a dialogue. Default: 15 for VERA-MH, otherwise 10.")
    ] = None,
) -> None: ...


@o.with_options(o.model, _own, _user, o.reading, o.judge, o.subset, o.pace)
def command(as_json: o.Json = False, **options: Any) -> None:
    """Run a benchmark on a model or a chatbot."""
    from mindgauge.api import run_config
    from mindgauge.config import RunConfig, options_of

    show(run_config(options_of(RunConfig, options)), as_json)
