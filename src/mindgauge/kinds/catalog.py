"""The benchmarks that can be named, and the readers of task files, gathered from each kind's folder."""

from collections.abc import Mapping

from mindgauge.kinds.dialogue import catalog as dialogue
from mindgauge.kinds.exam import catalog as exam
from mindgauge.kinds.rubric import catalog as rubric
from mindgauge.kinds.task_files import CatalogEntry, TaskFiles
from mindgauge.tasks.types import Source

TASK_FILES = (rubric.FILES, dialogue.FILES, exam.FILES)
"""A file is offered to each kind in turn. Exams come last, since their reader takes any table."""
_CATALOG = {entry.name: entry for files in TASK_FILES for entry in files.benchmarks}


def catalog() -> Mapping[str, CatalogEntry]:
    return _CATALOG


def is_encrypted(name: str) -> bool:
    return name in _CATALOG and _CATALOG[name].encrypted


def task_files(source: Source) -> TaskFiles:
    return next(files for files in TASK_FILES if any(entry.protocol == source.protocol for entry in files.benchmarks))
