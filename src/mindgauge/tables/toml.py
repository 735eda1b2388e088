"""Reads a user's TOML file into a pydantic model, and names every fault by its key."""

import re
import tomllib
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from mindgauge.errors import MindgaugeError
from mindgauge.tables import limits
from mindgauge.tables.faults import FileFaults, line_of
from mindgauge.tables.files import read_file

M = TypeVar("M", bound=BaseModel)
_WORDS = {"missing": "is missing", "extra_forbidden": "is not a known setting", "tuple_type": "should be a list"}
_MOST_BYTES = 256_000
_KEY_PART = r"""\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
# The parser's memory grows with the square of the number of parts in a dotted key.
_LONG_KEY = re.compile(f"(?:{_KEY_PART}){{{limits.NESTING}}}")


def read_toml(path: Path, model: type[M], **words: str) -> M:
    """`words` rewords pydantic's faults, by their type. A validator of the whole model raises one fault a line."""
    try:
        return model.model_validate(_parse(path))
    except ValidationError as error:
        faults = []
        # No value is repeated, since it may be a key.
        for fault in error.errors():
            key = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in fault["loc"])
            what = (_WORDS | words).get(fault["type"], fault["msg"].removeprefix("Input "))
            faults += [f"{key[1:].removesuffix('.[key]')}: {what}"] if key else str(fault["ctx"]["error"]).splitlines()
        raise FileFaults([f"{path}, {fault}." for fault in faults]) from None


def _parse(path: Path) -> dict[str, object]:
    file = read_file(path)
    if len(file.data) > _MOST_BYTES:
        raise limits.too_large(str(path), f"holds more than {_MOST_BYTES // 1000} KB")
    text = file.stream().read()
    if found := _LONG_KEY.search(text):
        where = line_of(str(path), text.count("\n", 0, found.start()) + 1)
        raise limits.too_large(where, f"has a key of more than {limits.NESTING} dotted parts")
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise MindgaugeError(f"{path} is not valid TOML: {error}.") from None
