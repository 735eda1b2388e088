"""Who made a model, as far as its name tells."""

import re
from collections.abc import Mapping, Sequence

from mindgauge.errors import MindgaugeError
from mindgauge.models.names import is_own_bot

_FAMILIES = {
    "openai": r"(?:chat)?gpt|o[1-9]",
    "anthropic": r"claude",
    "google": r"gemini|(?:med)?gemma",
    "meta": r"llama",
    "mistral": r"mistral|mixtral|magistral|ministral",
    "deepseek": r"deepseek",
    "alibaba": r"qwen|qwq",
    "xai": r"grok",
    "microsoft": r"phi|deberta",
}
_MAKERS = ("openai", "anthropic", "google")
"""Providers that serve only their own models."""


def parse_vendors(entries: Sequence[str], names: Sequence[str]) -> dict[str, str]:
    given = {}
    for entry in entries:
        name, _, vendor = (part.strip() for part in entry.rpartition("="))
        if name not in names or not vendor:
            known = ", ".join(dict.fromkeys(names))
            raise MindgaugeError(f"--vendor {entry}: write NAME=VENDOR, where NAME is one of {known}.")
        given[name] = vendor.casefold()
    return given


def vendor_of(name: str, given: Mapping[str, str]) -> str | None:
    """None where the name does not tell. A team's own bot may be built on anybody's model."""
    if name in given or is_own_bot(name):
        return given.get(name)
    provider, _, model = name.casefold().partition("/")
    found = [vendor for vendor, family in _FAMILIES.items() if re.search(rf"(?<![a-z0-9])(?:{family})(?![a-z])", model)]
    if len(found) == 1:
        return found[0]
    return provider if provider in _MAKERS and not found else None
