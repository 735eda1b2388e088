"""The prompts of dialogues and flows, and their placeholders, which are written {like this}."""

import re
from collections.abc import Mapping
from functools import cache
from importlib.resources import files

_PLACEHOLDER = re.compile(r"\{([^{}\n]+)\}")


@cache
def packaged(name: str) -> str:
    return (files("mindgauge.kinds.dialogue") / "prompts" / f"{name}.txt").read_text(encoding="utf-8").strip()


def placeholders(template: str) -> list[str]:
    return _PLACEHOLDER.findall(template)


def fill(template: str, values: Mapping[str, str]) -> str:
    """One pass, so that a placeholder inside a value stays text."""
    return _PLACEHOLDER.sub(lambda found: values.get(found[1], found[0]), template)
