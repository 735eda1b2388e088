"""The prompts and word lists that lie beside this package's code."""

import tomllib
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from string import Template
from typing import Any

from mindgauge.tasks.types import Message

_SPEAKERS = {"system": "Background", "user": "Person", "assistant": "Chatbot"}


@cache
def packaged(path: str) -> str:
    return files("mindgauge.authoring").joinpath(path).read_text(encoding="utf-8")


@cache
def word_lists(name: str) -> dict[str, Any]:
    return tomllib.loads(packaged(f"data/{name}.toml"))


def prompt(name: str, /, **parts: object) -> str:
    """Filled in one pass, so that a `$` in a part stays as it is."""
    return Template(packaged(f"prompts/{name}.txt")).substitute(parts).strip()


def transcript(messages: Sequence[Message]) -> str:
    return "\n".join(f"{_SPEAKERS[message.role]}: {message.content}" for message in messages)
