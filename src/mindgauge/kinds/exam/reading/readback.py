"""Shows exam tasks as they were read, with each key spelled out, so that a misread key is seen."""

from collections import Counter
from dataclasses import asdict
from typing import cast

from mindgauge.kinds.task_files import Description
from mindgauge.render.text import counted
from mindgauge.tasks.types import Benchmark, Choice, Classification, ExamTask, GradedChoice, Matching, Sequential

_FIRST = 3
_WIDTH = 100


def describe(benchmark: Benchmark, show_text: bool) -> Description:
    """The examples are the first few tasks, and the first of each further type."""
    first: list[ExamTask] = []
    for task in benchmark.tasks if show_text else ():
        if len(first) < _FIRST or all(task.type != shown.type for shown in first):
            first.append(cast(ExamTask, task))
    examples = ["", "The first tasks, as read. Check that each key is the right answer."] if first else []
    for task in first:
        examples += ["", f"{task.id} ({task.type})", *(f"  {name}: {_clipped(text)}" for name, text in read_back(task))]
    facts = {"format": "exam", "first": [asdict(task) for task in first]}
    types = Counter(task.type for task in benchmark.tasks)
    return Description(facts, counted(len(benchmark.tasks), "exam task"), {"type": dict(types.most_common())}, examples)


def read_back(task: ExamTask) -> list[tuple[str, str]]:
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


def _clipped(text: str) -> str:
    """Both ends, since a question often comes at the end of its vignette."""
    line = " ".join(text.split())
    return line if len(line) <= _WIDTH + 5 else f"{line[: _WIDTH // 2]} ... {line[-_WIDTH // 2 :]}"
