"""Reads a user's TOML file into a pydantic model, and names every fault by its key."""

import tomllib
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from mindgauge.errors import MindgaugeError
from mindgauge.tables.faults import FileFaults
from mindgauge.tables.files import read_text

M = TypeVar("M", bound=BaseModel)
_WORDS = {"missing": "is missing", "extra_forbidden": "is not a known setting", "tuple_type": "should be a list"}


def read_toml(path: Path, model: type[M], **words: str) -> M:
    """`words` rewords pydantic's faults, by their type. A validator of the whole model raises one fault a line."""
    try:
        return model.model_validate(tomllib.loads(read_text(path)))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise MindgaugeError(f"{path} is not valid TOML: {error}.") from None
    except ValidationError as error:
        faults = []
        # No value is repeated, since it may be a key.
        for fault in error.errors():
            key = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in fault["loc"])
            what = (_WORDS | words).get(fault["type"], fault["msg"].removeprefix("Input "))
            faults += [f"{key[1:].removesuffix('.[key]')}: {what}"] if key else str(fault["ctx"]["error"]).splitlines()
        raise FileFaults([f"{path}, {fault}." for fault in faults]) from None
