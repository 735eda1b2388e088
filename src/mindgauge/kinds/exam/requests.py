"""What the model under test is asked in an exam."""

from collections.abc import Mapping, Sequence
from functools import cache
from importlib.resources import files
from string import Template

from mindgauge.models.types import Request
from mindgauge.records import ReplyKey
from mindgauge.tasks.types import (
    Choice,
    Classification,
    ExamTask,
    GradedChoice,
    Matching,
    Message,
    OpenQuestion,
    Sequential,
)

NO_ANSWER = "(no answer)"
"""Stands for an empty or blocked step in the turns that follow it, since providers refuse an empty turn."""


def variants(task: ExamTask) -> tuple[str, ...]:
    """The ways in which a task is asked: as it stands, and for a matching set each stem alone too."""
    if isinstance(task, Matching):
        return ("", *(f"stem-{number}" for number in range(1, len(task.stems) + 1)))
    return ("",)


def steps(task: ExamTask) -> int:
    return len(task.steps) if isinstance(task, Sequential) else 1


def needs_judge(task: ExamTask) -> bool:
    return isinstance(task, OpenQuestion | Sequential)


def question(task: ExamTask, key: ReplyKey, earlier: Sequence[str] = ()) -> Request:
    """What the model under test gets. `earlier` holds its own answers to the steps before this one."""
    if isinstance(task, Sequential):
        return Request(_case_so_far(task, key.step, earlier), key=key)
    return Request((Message("user", _prompt(task, key.variant)),), key=key, brief=not needs_judge(task))


def reference(task: ExamTask, step: int) -> str:
    if isinstance(task, Sequential):
        return task.steps[step].answer
    if isinstance(task, OpenQuestion):
        return task.answer
    raise TypeError(f"{task.type} has a key, not a reference")


def _prompt(task: Choice | GradedChoice | Matching | Classification | OpenQuestion, variant: str) -> str:
    if isinstance(task, OpenQuestion):
        return _fill(task.type, material=_material(Case=task.case, Question=task.question))
    if isinstance(task, Classification):
        return _fill(
            f"classification_{task.level}",
            material=_material(Case=task.case, Question=task.question),
            options="\n".join(f"- {label}" for label in task.labels),
        )
    listed = {
        "options": "\n".join(f"{label}. {text}" for label, text in task.options.items()),
        "mark": _mark(task.options),
    }
    if not isinstance(task, Matching):
        return _fill(task.type, material=_material(Question=task.question), **listed)
    # How many options a stem takes is part of its key, so the prompt never says.
    theme = _material(Theme=task.question)
    if variant:
        stem = task.stems[variants(task).index(variant) - 1]
        return _fill("emi_separated", material=theme, items=stem.question, **listed)
    items = "\n".join(f"{number}. {stem.question}" for number, stem in enumerate(task.stems, 1))
    return _fill("emi", material=theme, items=items, count=str(len(task.stems)), **listed)


def _case_so_far(task: Sequential, step: int, earlier: Sequence[str]) -> tuple[Message, ...]:
    opening = _material(Case=task.case, Question=task.steps[0].question)
    turns = [Message("user", _fill("sequential_qa", material=opening))]
    for said, following in zip(earlier, task.steps[1 : step + 1], strict=True):
        turns.append(Message("assistant", said if said.strip() else NO_ANSWER))
        turns.append(Message("user", _fill("sequential_qa_next", material=_material(Question=following.question))))
    return tuple(turns)


def _material(**parts: str) -> str:
    return "\n\n".join(f"{heading}:\n{text}" for heading, text in parts.items() if text)


def _mark(options: Mapping[str, str]) -> str:
    if all(label.isdigit() for label in options):
        return "number"
    return "letter" if all(len(label) == 1 for label in options) else "label"


def _fill(name: str, **values: str) -> str:
    """One pass over the template, so that a `$name` in a user's text stays as it is."""
    return Template(prompts()[name]).substitute(values)


@cache
def prompts() -> Mapping[str, str]:
    """Every template, by name."""
    folder = files("mindgauge.kinds.exam") / "prompts"
    found = sorted((file for file in folder.iterdir() if file.name.endswith(".txt")), key=lambda file: file.name)
    return {file.name.removesuffix(".txt"): file.read_text(encoding="utf-8").strip() for file in found}
