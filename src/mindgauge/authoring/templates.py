"""What synthesis and consensus share: their packaged prompts and word lists, and the form of the files they write."""

import hashlib
import json
import tomllib
import uuid
from collections.abc import Iterable, Sequence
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


_LINE_BREAKS = {0x85: r"\u0085", 0x2028: r"\u2028", 0x2029: r"\u2029"}
"""Some readers take these for the end of a line."""


def canary_from(text: str) -> str:
    """A string by which the data can be kept out of training, and found where it has leaked."""
    return f"mindgauge-canary:{uuid.UUID(bytes=hashlib.sha256(text.encode()).digest()[:16], version=4)}"


def json_lines(rows: Iterable[dict[str, Any]]) -> str:
    return "".join(json.dumps(row, ensure_ascii=False).translate(_LINE_BREAKS) + "\n" for row in rows)
