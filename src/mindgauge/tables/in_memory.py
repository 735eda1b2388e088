"""Rows that a program holds. They are read as a JSON Lines file, so they get the same checks."""

import json
import os
from collections.abc import Iterable, Mapping
from typing import Any

from mindgauge.errors import MindgaugeError
from mindgauge.tables.files import File

Rows = Iterable[Mapping[str, Any]]
"""Or a pandas DataFrame."""


def path_or_file(given: str | os.PathLike[str] | Rows) -> str | File:
    if isinstance(given, str | os.PathLike):
        return os.fspath(given)
    if isinstance(given, Mapping) or not isinstance(given, Iterable):
        raise MindgaugeError(f"Tasks are a name, a path, a list of dicts or a DataFrame, not {type(given).__name__}.")
    if hasattr(given, "iloc") and hasattr(given, "to_json"):
        given = json.loads(given.to_json(orient="records", date_format="iso", double_precision=15))
    rows = list(given)
    if others := [type(row).__name__ for row in rows if not isinstance(row, Mapping)]:
        raise MindgaugeError(f"Each task is a dict with the fields of a task file, not {others[0]}.")
    try:
        lines = [json.dumps(dict(row), default=_plain) for row in rows]
    except (TypeError, ValueError) as error:
        raise MindgaugeError(f"Tasks in memory must be plain data, as in a JSON file: {error}.") from error
    if not lines:
        raise MindgaugeError("The list of tasks is empty.")
    return File("tasks", "\n".join([*lines, ""]).encode())


def _plain(value: Any) -> Any:
    if not hasattr(value, "tolist"):
        raise TypeError(f"a value is a {type(value).__name__}")
    return value.tolist()
