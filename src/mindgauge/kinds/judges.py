"""Checks the judge's options, and builds the judge that they describe."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Literal

from mindgauge.errors import MindgaugeError
from mindgauge.judging.criteria import is_healthbench_template
from mindgauge.judging.spec import JudgeSpec
from mindgauge.kinds.kind import kind_of
from mindgauge.models.names import is_embedded, provider_of
from mindgauge.models.spec import Name, Params, Price, model_spec, read_params
from mindgauge.tasks.downloads import fetch
from mindgauge.tasks.protocols import Protocol
from mindgauge.tasks.types import Task


@dataclass(frozen=True, kw_only=True)
class JudgeOptions:
    judge: Name | None = None
    judge_base_url: str | None = None
    judge_api_key_env: str | None = None
    judge_param: Params = None
    judge_price: Price = None
    judge_prompt: str | Path | None = None
    judge_mode: str = "each"


def make_judge(options: JudgeOptions, protocol: Protocol, tasks: Sequence[Task]) -> JudgeSpec:
    name, params = options.judge, read_params(options.judge_param, "--judge-")
    if name is None:
        published = "--judge published, the benchmark's own, or " if protocol.judge else ""
        local = " --judge local needs no key, but is not fit for conclusions."
        raise MindgaugeError(
            f"These tasks need a judge. Give {published}a model, such as --judge openai/gpt-6-luna."
            + local * (not kind_of(protocol).refuses_embedded_judge)
        )
    if name == "published":
        name, params = _published(protocol), {**protocol.judge_params, **params}
    spec = model_spec(
        name,
        base_url=options.judge_base_url,
        api_key_env=options.judge_api_key_env,
        param=params,
        price=options.judge_price,
        flag="--judge-",
    )
    if options.judge_mode not in ("each", "together"):
        raise MindgaugeError(f"--judge-mode is each or together, not {options.judge_mode!r}.")
    mode: Literal["each", "together"] = "each" if options.judge_mode == "each" else "together"
    file = None if options.judge_prompt is None else Path(options.judge_prompt)
    if provider_of(spec.name) == "file":
        raise MindgaugeError("A file of replies cannot be a judge.")
    if is_embedded(spec.name):
        if refusal := kind_of(protocol).refuses_embedded_judge:
            raise MindgaugeError(refusal)
        if file or mode == "together" or spec.base_url or spec.api_key_env:
            raise MindgaugeError("The embedded judge takes no prompt, mode, address or key. Name another with --judge.")
        return JudgeSpec(spec=spec)
    title = file.name if file else None
    if file == Path("published") and not file.is_file():
        title, file = _published_prompt(protocol)
    prompts = dict(kind_of(protocol).judge_prompts(protocol, tasks, mode, file))
    if protocol.judge_system and is_healthbench_template(prompts["each"]):
        prompts["system"] = protocol.judge_system
    return JudgeSpec(spec=spec, mode=mode, prompts=prompts, prompt_file=title)


def _published_prompt(protocol: Protocol) -> tuple[str, Path]:
    """The address of the published template, and the downloaded file."""
    if protocol.judge_prompt is None:
        raise MindgaugeError(
            f"--judge-prompt published is MentalHealthBench's template, and these tasks follow {protocol.title}. "
            "Give a template as a file, or leave the option out."
        )
    download = protocol.judge_prompt.download
    return download.url, fetch(download, way_out="Fetch the file another way and give it with --judge-prompt FILE.")


def _published(protocol: Protocol) -> str:
    if not protocol.judge_title:
        raise MindgaugeError(
            "There is no published judge for these tasks. Name one, such as --judge openai/gpt-6-luna."
        )
    if protocol.judge is None:
        raise MindgaugeError(
            f"{protocol.title}'s judge is {protocol.judge_title}, which has many hosts. Pick one, such as "
            "--judge openrouter/meta-llama/llama-3.3-70b-instruct, --judge ollama/llama3.3:70b, or "
            "--judge compatible/NAME with --judge-base-url."
        )
    if protocol.judge_ends and date.today() >= protocol.judge_ends:
        raise MindgaugeError(
            f"{protocol.title}'s judge, {protocol.judge_title}, is gone: its provider set {protocol.judge_ends} for "
            "its shutdown. Name another with --judge."
        )
    return protocol.judge
