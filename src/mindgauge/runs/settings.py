"""The user's options, checked once."""

import json
import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any, Literal
from urllib.parse import parse_qsl, urlsplit

from mindgauge.errors import MindgaugeError
from mindgauge.judging import rubric
from mindgauge.kinds.exam import requests as exams
from mindgauge.models.names import is_embedded, provider_of
from mindgauge.models.types import ModelSpec
from mindgauge.runs.store.manifest import Judge
from mindgauge.tables.files import read_text
from mindgauge.tasks.protocols import PROTOCOLS
from mindgauge.tasks.types import ProtocolName

Name = str | Callable[..., Any]
Params = Mapping[str, Any] | Sequence[str] | None
Price = str | tuple[float, float] | None

_SECRET = re.compile(r"(?i)(.*[-_])?(api[-_]?key|key|secret|password|authorization|token|sig)")
_NOT_SECRET = re.compile(r"(?i).*(cache[-_]key|(eos|bos|pad|stop)[-_]token)")


@dataclass(frozen=True, kw_only=True)
class Pace:
    concurrency: int = 32
    max_retries: int = 6
    timeout: float = 600.0
    max_cost: float | None = None
    batch: bool = False

    def __post_init__(self) -> None:
        if not 1 <= self.concurrency <= 10_000:
            raise MindgaugeError(f"--concurrency must be from 1 to 10,000, not {self.concurrency}.")
        if self.max_retries < 0:
            raise MindgaugeError(f"--max-retries must be 0 or more, not {self.max_retries}.")
        if not 0 < self.timeout < math.inf:
            raise MindgaugeError(f"--timeout must be a number of seconds above 0, not {self.timeout:g}.")
        if self.max_cost is not None and not 0 <= self.max_cost < math.inf:
            raise MindgaugeError(f"--max-cost must be an amount in USD, 0 or more, not {self.max_cost:g}.")

    def spending_options(self) -> str:
        """The options without which a resumed run would spend more than the user meant."""
        return " --batch" * self.batch + ("" if self.max_cost is None else f" --max-cost {self.max_cost:.10g}")


@dataclass(frozen=True, kw_only=True)
class JudgeOptions:
    name: Name | None = None
    base_url: str | None = None
    api_key_env: str | None = None
    param: Params = None
    price: Price = None
    prompt: str | Path | None = None
    mode: str = "each"


def model_spec(
    name: Name,
    *,
    base_url: str | None = None,
    api_key_env: str | None = None,
    param: Params = None,
    price: Price = None,
    history: str = "given",
    flag: str = "--",
) -> ModelSpec:
    """`flag` starts the options' names in messages: `--` or `--judge-`."""
    if history not in ("given", "replay"):
        raise MindgaugeError(f"--history is given or replay, not {history!r}.")
    if api_key_env is not None and not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", api_key_env):
        raise MindgaugeError(f"{flag}api-key-env takes the name of an environment variable, not the key itself.")
    if not isinstance(name, str) and not callable(name):
        raise MindgaugeError(f"A model is a name or a function, not {type(name).__name__}.")
    return ModelSpec(
        name=name if isinstance(name, str) else _function_name(name),
        function=None if isinstance(name, str) else name,
        base_url=base_url and _address(base_url, flag),
        api_key_env=api_key_env,
        params=_params(param, flag),
        price=_price(price, flag),
        history="replay" if history == "replay" else "given",
    )


def make_judge(options: JudgeOptions, protocol_name: ProtocolName) -> Judge:
    protocol, name, params = PROTOCOLS[protocol_name], options.name, _params(options.param, "--judge-")
    if name is None:
        published = "--judge published, the benchmark's own, or " if protocol.judge else ""
        raise MindgaugeError(
            f"These tasks need a judge. Give {published}a model, such as --judge openai/gpt-6-luna. "
            "--judge local needs no key, but is not fit for conclusions."
        )
    if name == "published":
        name, params = _published(protocol_name), {**protocol.judge_params, **params}
    spec = model_spec(
        name,
        base_url=options.base_url,
        api_key_env=options.api_key_env,
        param=params,
        price=options.price,
        flag="--judge-",
    )
    if options.mode not in ("each", "together"):
        raise MindgaugeError(f"--judge-mode is each or together, not {options.mode!r}.")
    mode: Literal["each", "together"] = "each" if options.mode == "each" else "together"
    if provider_of(spec.name) == "file":
        raise MindgaugeError("A file of replies cannot be a judge.")
    if is_embedded(spec.name):
        if options.prompt or mode == "together" or spec.base_url or spec.api_key_env:
            raise MindgaugeError("The embedded judge takes no prompt, mode, address or key. Name another with --judge.")
        return Judge(spec=spec)
    if protocol_name == "psychiatrybench":
        if options.prompt or mode == "together":
            raise MindgaugeError("--judge-prompt and --judge-mode are for criteria, and exam tasks have none.")
        return Judge(spec=spec, prompts={"rating": exams.prompts()["rating"]})
    if options.prompt is None:
        return Judge(spec=spec, mode=mode, prompts={m: rubric.own_template(protocol, m) for m in ("each", mode)})
    if mode == "together":
        raise MindgaugeError("--judge-prompt asks about one criterion, so it cannot go with --judge-mode together.")
    template = read_text(Path(options.prompt))
    rubric.check_template(template, str(options.prompt))
    return Judge(spec=spec, prompts={"each": template}, prompt_file=Path(options.prompt).name)


def _published(protocol_name: ProtocolName) -> str:
    protocol = PROTOCOLS[protocol_name]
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


def _function_name(function: Callable[..., Any]) -> str:
    named = function if hasattr(function, "__qualname__") else getattr(function, "func", type(function))
    return f"python/{named.__module__}:{getattr(named, '__qualname__', 'function')}"


def _is_secret(name: str) -> bool:
    return bool(_SECRET.fullmatch(name)) and not _NOT_SECRET.fullmatch(name)


def _address(url: str, flag: str) -> str:
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        usable = False
    if not usable:
        raise MindgaugeError(f"{flag}base-url must be an address such as http://localhost:8000/v1.")
    if parts.username or parts.password or any(_is_secret(name) for name, _ in parse_qsl(parts.query)):
        raise MindgaugeError(f"{flag}base-url is stored with the run, so it must hold no key. Use {flag}api-key-env.")
    return url


def _params(given: Params, flag: str) -> dict[str, Any]:
    """A value is JSON where it reads as JSON, and else text. A dotted key reaches into a nested setting."""
    if isinstance(given, Mapping):
        pairs = list(given.items())
    else:
        pairs = [_pair(text, flag) for text in ([given] if isinstance(given, str) else given or ())]
    params: dict[str, Any] = {}
    for key, value in pairs:
        try:
            value = json.loads(json.dumps(value, allow_nan=False))
        except (TypeError, ValueError) as error:
            raise MindgaugeError(f"{flag}param {key}: the value must be text, a finite number or JSON.") from error
        *parents, last = key.split(".")
        inner = params
        for parent in parents:
            inner = inner.setdefault(parent, {})
            if not isinstance(inner, dict):
                raise MindgaugeError(f"{flag}param {key}: {parent} already has a value of its own.")
        inner[last] = value
    if secret := next((name for name in _names(params) if _is_secret(name)), None):
        raise MindgaugeError(
            f"{flag}param {secret}: settings are stored with the run. Use {flag}api-key-env for a key."
        )
    return params


def _names(params: Mapping[str, Any]) -> list[str]:
    return [*params, *(name for value in params.values() if isinstance(value, dict) for name in _names(value))]


def _pair(text: str, flag: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    if not equals or not all(key.strip().split(".")):
        raise MindgaugeError(f"{flag}param {text}: write KEY=VALUE, such as temperature=0.7.")
    try:
        return key.strip(), json.loads(value.lower() if value in ("True", "False") else value)
    except (ValueError, RecursionError):
        if value.lstrip().startswith(("{", "[")):
            raise MindgaugeError(f"{flag}param {key}: the value is not valid JSON. Check its quotes.") from None
        return key.strip(), value


def _price(given: Price, flag: str) -> tuple[float, float] | None:
    if given is None:
        return None
    try:
        price_in, price_out = map(float, given.split(",") if isinstance(given, str) else given)
    except (TypeError, ValueError):
        price_in = price_out = math.nan
    if not (0 <= price_in < math.inf and 0 <= price_out < math.inf):
        raise MindgaugeError(f"{flag}price {given}: write IN,OUT in USD for a million tokens, such as 0.15,0.60.")
    return price_in, price_out
