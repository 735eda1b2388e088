"""The benchmarks that can be named, gathered from each kind's folder, and what `mindgauge check` says of one."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from mindgauge.errors import MindgaugeError
from mindgauge.kinds.dialogue import catalog as dialogue
from mindgauge.kinds.exam import catalog as exam
from mindgauge.kinds.rubric import catalog as rubric
from mindgauge.kinds.task_files import CatalogEntry, TaskFiles
from mindgauge.render.text import first_few
from mindgauge.tasks.types import Benchmark, Source

TASK_FILES = (rubric.FILES, dialogue.FILES, exam.FILES)
"""A file is offered to each kind in turn. Exams come last, since their reader takes any table."""
_CATALOG = {entry.name: entry for files in TASK_FILES for entry in files.benchmarks}
_MOST_LISTED = 12


def catalog() -> Mapping[str, CatalogEntry]:
    return _CATALOG


def is_encrypted(name: str) -> bool:
    return name in _CATALOG and _CATALOG[name].encrypted


def _task_files(source: Source) -> TaskFiles:
    return next(files for files in TASK_FILES if any(entry.protocol == source.protocol for entry in files.benchmarks))


def describe(benchmark: Benchmark) -> tuple[dict[str, Any], str]:
    """The description as JSON and as text."""
    source, tasks = benchmark.source, benchmark.tasks
    own = _task_files(source).describe(benchmark, not is_encrypted(source.name))
    keys = dict.fromkeys(key for task in tasks for key in task.slices)
    slices = {key: _tally(task.slices[key] for task in tasks if key in task.slices) for key in keys}
    remarks = {"notes": source.notes, "deviations": source.deviations, "warnings": benchmark.warnings}
    facts: dict[str, Any] = {
        "format": source.protocol,
        "tasks": len(tasks),
        "criteria": 0,
        "negative_criteria": 0,
        "name": source.name,
        "sha256": source.sha256,
        "samples": source.samples,
        "types": _tally(task.type for task in tasks),
        "axes": {},
        "slices": slices,
        "first": [],
    }
    lines = [f"{source.name}: {own.heading}."]
    for key, counts in [*own.counts.items(), *slices.items()]:
        listed = [f"{value} ({count:,})" for value, count in counts.items()]
        lines.append(f"  {key}: {first_few(listed, _MOST_LISTED)}")
    lines += [*own.examples, ""]
    lines += [f"{plural.removesuffix('s').title()}: {text}" for plural, texts in remarks.items() for text in texts]
    return {**facts, **own.facts, **remarks}, "\n".join([*lines, "No faults."])


def readback_page(benchmark: Benchmark) -> str:
    from mindgauge.render.pages import render

    if is_encrypted(benchmark.source.name):
        raise MindgaugeError(f"The authors of {benchmark.source.name} keep its text encrypted, so no page shows it.")
    files = _task_files(benchmark.source)
    return render(files.page, found=describe(benchmark)[0], benchmark=benchmark, read_back=files.read_back)


def _tally(values: Iterable[str]) -> dict[str, int]:
    return dict(Counter(values).most_common())
