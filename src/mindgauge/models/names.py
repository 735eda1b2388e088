"""From a model's name to its provider. Each kind of provider is imported only when it is used."""

import difflib
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from mindgauge.errors import MindgaugeError
from mindgauge.models.hosted.services import SERVICES
from mindgauge.models.types import Model, ModelSpec

if TYPE_CHECKING:
    from mindgauge.models.bots.reply_file import ReplyFile

TRANSCRIPTS = "transcripts"
"""Stands for the model in a run of `mindgauge grade`, which calls none."""
_OWN_BOTS = ("python", "http", "file")
_PROVIDERS = (*SERVICES, "local", *_OWN_BOTS)
_ALSO_CALLED = {"gemini": "google", "claude": "anthropic", "vllm": "compatible", "hf": "local"}


def provider_of(name: str) -> str:
    return name.partition("/")[0]


def is_embedded(name: str) -> bool:
    return provider_of(name) == "local"


def is_own_bot(name: str) -> bool:
    return provider_of(name) in (*_OWN_BOTS, TRANSCRIPTS)


def open_model(spec: ModelSpec, *, timeout: float, concurrency: int) -> Model:
    """Makes no request, but must be called inside a running event loop."""
    provider = _checked_provider(spec)
    if provider == "local":
        from mindgauge.models.embedded import Responder

        return Responder(spec)
    if provider == "python":
        from mindgauge.models.bots.function import FunctionModel

        return FunctionModel(spec)
    if provider == "http":
        from mindgauge.models.bots.http_bot import HttpBot

        return HttpBot(_file(spec), spec, concurrency=concurrency)
    if file := reply_file(spec):
        return file
    from mindgauge.models.hosted.anthropic import AnthropicModel
    from mindgauge.models.hosted.openai import ChatModel, OpenAIModel
    from mindgauge.models.hosted.openai_responses import ResponsesModel

    hosted: dict[str, Callable[..., Model]]
    hosted = {"anthropic": AnthropicModel, "openai": OpenAIModel, "openai-responses": ResponsesModel}
    return hosted.get(provider, ChatModel)(spec, timeout=timeout, concurrency=concurrency)


def fingerprint(spec: ModelSpec) -> str | None:
    """A hash of what defines the replies of a `file/` or `http/` model. No address or secret goes into it."""
    provider = _checked_provider(spec)
    if file := reply_file(spec):
        return file.fingerprint
    if provider == "http":
        from mindgauge.models.bots.http_file import read_bot

        return read_bot(_file(spec)).fingerprint
    return None


def require_task_fields(spec: ModelSpec, tasks: Iterable[Mapping[str, str]]) -> None:
    """Refuses tasks that lack a field which an `http/` bot's file uses."""
    if provider_of(spec.name) == "http":
        from mindgauge.models.bots.http_file import read_bot

        read_bot(_file(spec)).require_fields(_file(spec), list(tasks))


def samples_in(spec: ModelSpec) -> int | None:
    """The number of samples in a file of replies. None for any other model."""
    file = reply_file(spec)
    return file.samples if file else None


def reply_file(spec: ModelSpec) -> "ReplyFile | None":
    if provider_of(spec.name) != "file":
        return None
    from mindgauge.models.bots.reply_file import ReplyFile

    return ReplyFile(_file(spec), spec.map)


def _file(spec: ModelSpec) -> Path:
    return Path(spec.name.partition("/")[2]).expanduser()


def _checked_provider(spec: ModelSpec) -> str:
    provider, _, rest = spec.name.partition("/")
    if provider in ("http:", "https:"):
        raise MindgaugeError(
            "An address is not a model's name. Use compatible/MODEL with --base-url, or http/FILE.toml."
        )
    if provider not in _PROVIDERS:
        near = _ALSO_CALLED.get(provider.lower()) or "".join(difflib.get_close_matches(provider.lower(), _PROVIDERS, 1))
        hint = f" Did you mean {near}/{rest}?" if near and rest else ""
        known = ", ".join(f"{name}/" for name in _PROVIDERS)
        raise MindgaugeError(f"Unknown model {spec.name!r}.{hint} A name starts with its provider: {known}.")
    if not rest.strip() and spec.name != "local":
        raise MindgaugeError(f"{spec.name!r} names no model. Put the model's name after {provider}/.")
    # An option that did nothing would still be recorded, as if it had shaped the result.
    if spec.history == "replay" and provider not in ("python", "http"):
        raise MindgaugeError(f"--history replay is for python/ and http/ bots, not for {spec.name}.")
    if provider not in SERVICES and (spec.base_url or spec.api_key_env):
        raise MindgaugeError(f"{spec.name} takes no address or key, so leave out --base-url and --api-key-env.")
    if provider == "file" and (spec.params or spec.fold_turns):
        raise MindgaugeError(f"{spec.name} takes no settings: its replies are already made.")
    return provider
