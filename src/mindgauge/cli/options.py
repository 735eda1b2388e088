"""Options that several commands share."""

import sys
from collections.abc import Callable
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated

from typer import Argument, CallbackParam, Option

from mindgauge.cli.output import tell

Command = Callable[..., None]

RunFolder = Annotated[Path, Argument(metavar="RUN", help="A run folder.")]
Json = Annotated[bool, Option("--json", help="Print one JSON document.")]
Out = Annotated[Path | None, Option("--out", metavar="DIR", help="The run folder. Default: a new one under runs/.")]
Label = Annotated[str | None, Option(metavar="TEXT", help="The version under test, such as a commit.")]
Group = Annotated[str | None, Option(metavar="TEXT", help="A tag by which compare groups runs.")]


def _warn_if_repeated(option: CallbackParam, value: str | None) -> str | None:
    flag = option.opts[0]
    if sum(word.partition("=")[0] == flag for word in sys.argv) > 1:
        tell(f"Warning: {flag} was given more than once, and only the last is used: {value}.")
    return value


Model = Annotated[
    str,
    Option(
        "--model", metavar="M", help="Such as openai/gpt-6-luna, http/bot.toml or local.", callback=_warn_if_repeated
    ),
]
BaseUrl = Annotated[str | None, Option("--base-url", metavar="U", help="The model's address.")]
ApiKeyEnv = Annotated[
    str | None, Option("--api-key-env", metavar="NAME", help="The environment variable that holds the model's key.")
]
Param = Annotated[list[str] | None, Option("--param", metavar="KEY=VALUE", help="A setting for the model. Repeatable.")]
Price = Annotated[
    str | None, Option("--price", metavar="IN,OUT", help="The model's prices, in USD per million tokens.")
]

Data = Annotated[str | None, Option("--data", metavar="PATH", help="A local copy of a catalog benchmark.")]
Type = Annotated[str | None, Option("--type", metavar="T", help="The exam task type, where the file does not say.")]
Map = Annotated[
    list[str] | None, Option("--map", metavar="[TYPE:]FIELD=COLUMN", help="The column that holds a field. Repeatable.")
]
KeyBase = Annotated[
    int | None, Option("--key-base", metavar="0|1", min=0, max=1, help="Whether numeric keys count from 0 or 1.")
]

Where = Annotated[
    list[str] | None, Option("--where", metavar="KEY=VALUE", help="Only tasks with this slice value. Repeatable.")
]
Limit = Annotated[int | None, Option("--limit", metavar="N", help="A seeded, stratified sample of N tasks.")]
Seed = Annotated[int, Option("--seed", metavar="N", help="The random seed of the sample.")]

Judge = Annotated[
    str | None,
    Option(
        "--judge",
        metavar="J",
        help="A model name, or `published` for the benchmark's own judge.",
        callback=_warn_if_repeated,
    ),
]

Baseline = Annotated[Path | None, Option("--baseline", metavar="RUN", help="The run to compare it with.")]
MaxDrop = Annotated[
    str | None, Option("--max-drop", metavar="X", help="The largest drop to accept, such as 0.02 or 2%.")
]

Html = Annotated[Path | None, Option("--html", metavar="FILE", help="Write a page that works offline.")]
Shareable = Annotated[
    bool, Option("--shareable", help="Leave out all conversation, reply and criterion text, and the judge's reasons.")
]
TableFile = Annotated[Path | None, Option("--table", metavar="FILE", help="Write the results as .md, .csv or .tex.")]
Figures = Annotated[Path | None, Option("--figures", metavar="DIR", help="Write the charts as SVG.")]


def with_options(*groups: Command) -> Callable[[Command], Command]:
    """Gives a command the parameters of each group as options. Their values arrive in its `**options`."""

    def extend(command: Command) -> Command:
        parameters: dict[str, Parameter] = {}
        for function in (command, *groups):
            for name, parameter in signature(function).parameters.items():
                if parameter.kind != Parameter.VAR_KEYWORD:
                    parameters.setdefault(name, parameter.replace(kind=Parameter.KEYWORD_ONLY))
        vars(command)["__signature__"] = Signature(list(parameters.values()))
        return command

    return extend


def model(
    model: Model, base_url: BaseUrl = None, api_key_env: ApiKeyEnv = None, param: Param = None, price: Price = None
) -> None: ...


def reading(data: Data = None, type: Type = None, map: Map = None, key_base: KeyBase = None) -> None: ...


def subset(where: Where = None, limit: Limit = None, seed: Seed = 0) -> None: ...


def judge_address(
    judge_base_url: Annotated[str | None, Option(metavar="U", help="The judge's address.")] = None,
    judge_api_key_env: Annotated[
        str | None, Option(metavar="NAME", help="The environment variable that holds the judge's key.")
    ] = None,
    judge_price: Annotated[
        str | None, Option(metavar="IN,OUT", help="The judge's prices, in USD per million tokens.")
    ] = None,
) -> None: ...


@with_options(judge_address)
def judge(
    judge: Judge = None,
    judge_param: Annotated[
        list[str] | None, Option(metavar="KEY=VALUE", help="A setting for the judge. Repeatable.")
    ] = None,
    judge_prompt: Annotated[
        Path | None, Option(metavar="FILE", help="A template for judging criteria, or `published`.")
    ] = None,
    judge_mode: Annotated[
        str, Option(metavar="each|together", help="One call for each criterion, or one for each reply.")
    ] = "each",
) -> None: ...


def pace(
    # These repeat the defaults of Pace, so that `--help` shows them without loading it.
    concurrency: Annotated[int, Option(metavar="N", help="The most calls to each model at one time.")] = 32,
    max_retries: Annotated[int, Option(metavar="N", help="Retries after a temporary error.")] = 6,
    timeout: Annotated[float, Option(metavar="S", help="The time limit of one attempt, in seconds.")] = 600.0,
    max_cost: Annotated[
        float | None, Option(metavar="USD", help="Stop before the run costs more than this. It can be resumed.")
    ] = None,
    batch: Annotated[
        bool, Option("--batch", help="Use the Batch API of OpenAI or Anthropic: half price, up to a day.")
    ] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Make no call; print calls, tokens and a price range.")] = False,
) -> None: ...
