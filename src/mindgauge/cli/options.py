"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

CONCURRENCY, MAX_RETRIES, TIMEOUT = 32, 6, 600.0
"""The defaults of Pace, which `--help` shows without loading it."""

RunFolder = Annotated[Path, Argument(metavar="RUN", help="A run folder.")]
Json = Annotated[bool, Option("--json", help="Print one JSON document.")]
Out = Annotated[Path | None, Option("--out", metavar="DIR", help="The run folder. Default: a new one under runs/.")]

Model = Annotated[str, Option("--model", metavar="M", help="Such as openai/gpt-6-luna, http/bot.toml or local.")]
BaseUrl = Annotated[str | None, Option("--base-url", metavar="U", help="The model's address.")]
ApiKeyEnv = Annotated[
    str | None, Option("--api-key-env", metavar="NAME", help="The environment variable that holds the model's key.")
]
Param = Annotated[list[str] | None, Option("--param", metavar="KEY=VALUE", help="A setting for the model. Repeatable.")]
Price = Annotated[str | None, Option("--price", metavar="IN,OUT", help="The model's USD for a million tokens.")]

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
Seed = Annotated[int, Option("--seed", metavar="N", help="Seeds the sample.")]

Judge = Annotated[
    str | None, Option("--judge", metavar="J", help="A model name, or `published` for the benchmark's own judge.")
]
JudgeBaseUrl = Annotated[str | None, Option("--judge-base-url", metavar="U", help="The judge's address.")]
JudgeApiKeyEnv = Annotated[
    str | None,
    Option("--judge-api-key-env", metavar="NAME", help="The environment variable that holds the judge's key."),
]
JudgeParam = Annotated[
    list[str] | None, Option("--judge-param", metavar="KEY=VALUE", help="A setting for the judge. Repeatable.")
]
JudgePrice = Annotated[
    str | None, Option("--judge-price", metavar="IN,OUT", help="The judge's USD for a million tokens.")
]
JudgePrompt = Annotated[
    Path | None, Option("--judge-prompt", metavar="FILE", help="A prompt template for judging criteria.")
]
JudgeMode = Annotated[
    str, Option("--judge-mode", metavar="each|together", help="One call for each criterion, or one for each reply.")
]

Concurrency = Annotated[
    int, Option("--concurrency", metavar="N", help="The most calls in flight to each of the model and the judge.")
]
MaxRetries = Annotated[int, Option("--max-retries", metavar="N", help="Retries after a temporary error.")]
Timeout = Annotated[float, Option("--timeout", metavar="S", help="Seconds for one attempt.")]
MaxCost = Annotated[
    float | None, Option("--max-cost", metavar="USD", help="Stop, resumably, before the run's spend passes this.")
]
Batch = Annotated[bool, Option("--batch", help="Use the Batch API of OpenAI or Anthropic: half price, up to a day.")]
DryRun = Annotated[bool, Option("--dry-run", help="Make no call; print calls, tokens and a price range.")]

Html = Annotated[Path | None, Option("--html", metavar="FILE", help="Write a page that works offline.")]
Shareable = Annotated[
    bool, Option("--shareable", help="Leave out all conversation, reply and criterion text, and the judge's reasons.")
]
TableFile = Annotated[Path | None, Option("--table", metavar="FILE", help="Write the results as .md, .csv or .tex.")]
Figures = Annotated[Path | None, Option("--figures", metavar="DIR", help="Write the charts as SVG.")]
