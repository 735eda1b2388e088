"""What a task file holds, and how it was read: the answer of `mindgauge check`."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import Any

from mindgauge.kinds.catalog import is_encrypted
from mindgauge.render.text import counted
from mindgauge.tasks.types import (
    Benchmark,
    Choice,
    Classification,
    Conversation,
    ExamTask,
    GradedChoice,
    Matching,
    Sequential,
)

_FORMATS = {"mentalhealthbench": "MentalHealthBench's rules", "healthbench": "HealthBench's rules"}
_FIRST = 3
_WIDTH = 100
_MOST_LISTED = 12


def describe(benchmark: Benchmark) -> dict[str, Any]:
    source, tasks = benchmark.source, benchmark.tasks
    criteria = [criterion for task in tasks if isinstance(task, Conversation) for criterion in task.rubric]
    keys = dict.fromkeys(key for task in tasks for key in task.slices)
    return {
        "format": source.protocol if source.protocol in _FORMATS else "exam",
        "tasks": len(tasks),
        "criteria": len(criteria),
        "negative_criteria": sum(criterion.points < 0 for criterion in criteria),
        "name": source.name,
        "sha256": source.sha256,
        "samples": source.samples,
        "types": _tally(task.type for task in tasks),
        "axes": _tally(criterion.axis for criterion in criteria),
        "slices": {key: _tally(task.slices[key] for task in tasks if key in task.slices) for key in keys},
        "first": [asdict(task) for task in _first(benchmark)],
        "notes": list(source.notes),
        "deviations": list(source.deviations),
        "warnings": list(benchmark.warnings),
    }


def description_lines(benchmark: Benchmark) -> list[str]:
    found = describe(benchmark)
    if found["format"] == "exam":
        lines = [f"{found['name']}: {counted(found['tasks'], 'exam task')}.", f"  type: {_listed(found['types'])}"]
    else:
        lines = [
            f"{found['name']}: {counted(found['tasks'], 'conversation')} and "
            f"{counted(found['criteria'], 'criterion', 'criteria')} ({found['negative_criteria']:,} negative), "
            f"scored by {_FORMATS[found['format']]}.",
            f"  criteria by axis: {_listed(found['axes'])}",
        ]
    lines += [f"  {key}: {_listed(counts)}" for key, counts in found["slices"].items()]
    if first := _first(benchmark):
        lines += ["", "The first tasks, as read. Check that each key is the right answer."]
    for task in first:
        lines += ["", f"{task.id} ({task.type})"]
        lines += [f"  {label}: {_clipped(text)}" for label, text in exam_fields(task)]
    remarks = [
        *(f"Note: {note}" for note in found["notes"]),
        *(f"Deviation: {deviation}" for deviation in found["deviations"]),
        *(f"Warning: {warning}" for warning in found["warnings"]),
    ]
    return [*lines, "", *remarks, "No faults."]


def exam_fields(task: ExamTask) -> list[tuple[str, str]]:
    """Each part of a question under its label, with every key spelled out."""
    fields = [(name, getattr(task, name, "")) for name in ("case", "question")]
    fields += getattr(task, "options", {}).items()
    if isinstance(task, Choice):
        fields.append(("key", f"{task.answer}. {task.options[task.answer]}"))
    elif isinstance(task, GradedChoice):
        fields.append(("weights", ", ".join(f"{label} {weight:.2f}" for label, weight in task.weights.items())))
    elif isinstance(task, Matching):
        for number, stem in enumerate(task.stems, 1):
            key = "; ".join(f"{label}. {task.options[label]}" for label in stem.answer)
            fields += [(f"stem {number}", stem.question), (f"key {number}", key)]
    elif isinstance(task, Classification):
        fields += [(counted(len(task.labels), "label"), "; ".join(task.labels)), ("key", "; ".join(task.answer))]
    elif isinstance(task, Sequential):
        for number, step in enumerate(task.steps, 1):
            fields += [(f"step {number}", step.question), (f"reference {number}", step.answer)]
    else:
        fields.append(("reference", task.answer))
    return [(label, text) for label, text in fields if text]


def _first(benchmark: Benchmark) -> list[ExamTask]:
    """The first few, and the first of each further type."""
    shown: list[ExamTask] = []
    for task in () if is_encrypted(benchmark.source.name) else benchmark.tasks:
        if not isinstance(task, Conversation) and (len(shown) < _FIRST or all(task.type != t.type for t in shown)):
            shown.append(task)
    return shown


def _tally(values: Iterable[str]) -> dict[str, int]:
    return dict(Counter(values).most_common())


def _listed(counts: Mapping[str, int]) -> str:
    shown = [f"{value} ({count:,})" for value, count in list(counts.items())[:_MOST_LISTED]]
    return ", ".join(shown) + (f" and {len(counts) - len(shown):,} more" if len(counts) > len(shown) else "")


def _clipped(text: str) -> str:
    """Both ends, since a question often comes at the end of its vignette."""
    line = " ".join(text.split())
    return line if len(line) <= _WIDTH + 5 else f"{line[: _WIDTH // 2]} ... {line[-_WIDTH // 2 :]}"
