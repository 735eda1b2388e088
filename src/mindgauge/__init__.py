"""Measure how well language models and chatbots handle mental health.

The names in `__all__` are public. Every module of the package is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from mindgauge.errors import MindgaugeError

if TYPE_CHECKING:
    from mindgauge.api import (
        Run,
        compare,
        experiment,
        grade,
        load_run,
        load_tasks,
        run,
        run_async,
        score_reply,
        score_reply_async,
    )

__all__ = [
    "MindgaugeError",
    "Run",
    "compare",
    "experiment",
    "grade",
    "load_run",
    "load_tasks",
    "run",
    "run_async",
    "score_reply",
    "score_reply_async",
]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that the command line starts without them.
    if name in __all__:
        return getattr(import_module("mindgauge.api"), name)
    raise AttributeError(f"module 'mindgauge' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
