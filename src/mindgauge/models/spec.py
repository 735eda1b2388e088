"""From a model's options to a ModelSpec that is checked and holds no secret."""

import json
import math
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from mindgauge.errors import MindgaugeError
from mindgauge.models.types import ModelSpec

Name = str | Callable[..., Any]
Params = Mapping[str, Any] | Sequence[str] | None
Price = str | tuple[float, float] | None

_SECRET = re.compile(r"(?i)(.*[-_])?(api[-_]?key|key|secret|password|authorization|token|sig)")
_NOT_SECRET = re.compile(r"(?i).*(cache[-_]key|(eos|bos|pad|stop)[-_]token)")


def model_spec(
    name: Name,
    *,
    base_url: str | None = None,
    api_key_env: str | None = None,
    param: Params = None,
    price: Price = None,
    history: str = "given",
    fold_turns: bool = False,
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
        params=read_params(param, flag),
        price=_price(price, flag),
        history="replay" if history == "replay" else "given",
        fold_turns=bool(fold_turns),
    )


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


def read_params(given: Params, flag: str) -> dict[str, Any]:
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
