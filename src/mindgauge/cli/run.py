from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from mindgauge.cli import options as o
from mindgauge.cli.running import show


def command(
    benchmark: Annotated[str, Argument(metavar="BENCHMARK|FILE", help="A name from mindgauge list, or a task file.")],
    model: o.Model,
    base_url: o.BaseUrl = None,
    api_key_env: o.ApiKeyEnv = None,
    param: o.Param = None,
    price: o.Price = None,
    system: Annotated[Path | None, Option(metavar="FILE", help="A system prompt, put before a task's own.")] = None,
    samples: Annotated[int | None, Option(metavar="N", help="Replies for each task. Default: the benchmark's.")] = None,
    history: Annotated[
        str, Option(metavar="given|replay", help="Hand the bot the history, or send the user's turns one by one.")
    ] = "given",
    label: Annotated[str | None, Option(metavar="TEXT", help="The version under test, such as a commit.")] = None,
    group: Annotated[str | None, Option(metavar="TEXT", help="A tag by which compare groups runs.")] = None,
    data: o.Data = None,
    type: o.Type = None,
    map: o.Map = None,
    key_base: o.KeyBase = None,
    judge: o.Judge = None,
    judge_base_url: o.JudgeBaseUrl = None,
    judge_api_key_env: o.JudgeApiKeyEnv = None,
    judge_param: o.JudgeParam = None,
    judge_price: o.JudgePrice = None,
    judge_prompt: o.JudgePrompt = None,
    judge_mode: o.JudgeMode = "each",
    where: o.Where = None,
    limit: o.Limit = None,
    seed: o.Seed = 0,
    concurrency: o.Concurrency = o.CONCURRENCY,
    max_retries: o.MaxRetries = o.MAX_RETRIES,
    timeout: o.Timeout = o.TIMEOUT,
    max_cost: o.MaxCost = None,
    batch: o.Batch = False,
    dry_run: o.DryRun = False,
    out: o.Out = None,
    as_json: o.Json = False,
) -> None:
    """Run a benchmark on a model or a chatbot."""
    arguments = locals()
    from mindgauge.api import run_config
    from mindgauge.config import RunConfig, options_of

    show(run_config(options_of(RunConfig, arguments)), as_json)
