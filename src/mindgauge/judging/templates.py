"""The judge's own prompts, and the schemas of its answers."""

from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import Any


@cache
def packaged(name: str) -> str:
    return (files("mindgauge.judging") / "prompts" / f"{name}.txt").read_text(encoding="utf-8").strip()


def strict_object(**properties: Any) -> Mapping[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}
