"""Marks the stored replies of an exam: reads each closed answer, and looks up each rating."""

from collections.abc import Callable, Mapping, Sequence
from statistics import fmean

from mindgauge.kinds.exam import requests as exams
from mindgauge.kinds.exam.answers import read_choice, read_choices, read_labels, read_stems
from mindgauge.kinds.exam.scoring import Chosen, Item, Mark, exact_match, expert_weight, set_credit
from mindgauge.records import HAS_TEXT, SILENT, Graded, ReplyKey
from mindgauge.runs.store.reading import StoredRun
from mindgauge.tasks.types import (
    Choice,
    Classification,
    Conversation,
    ExamTask,
    GradedChoice,
    Matching,
    OpenQuestion,
    Sequential,
    Task,
)

Marker = Callable[[ReplyKey, str], Mark]
"""Marks a reply that has text."""


def exam_items(run: StoredRun, tasks: Sequence[Task] | None = None) -> list[Item]:
    """Every item that the run asks for, those with gaps too, in the order of the tasks."""
    chosen = run.tasks if tasks is None else tasks
    return [item for task in chosen if not isinstance(task, Conversation) for item in _items(run, task)]


def _items(run: StoredRun, task: ExamTask) -> list[Item]:
    if isinstance(task, Matching):
        return [_matching_set(run, task), *(_stem_alone(run, task, index) for index in range(len(task.stems)))]
    if isinstance(task, Classification):
        return [_classification(run, task)]
    if isinstance(task, Choice | GradedChoice):
        return [_choice(run, task)]
    return [_rated(run, task)]


def _rated(run: StoredRun, task: OpenQuestion | Sequential) -> Item:
    def mark(reply: ReplyKey, _: str) -> Mark:
        verdict = run.verdicts.get((reply, 0))
        return Mark(reply, verdict.value / 100 if isinstance(verdict, Graded) else None)

    return Item(task=task.id, row=task.type, cluster=task.unit, marks=_marks(run, task, "", mark))


def _choice(run: StoredRun, task: Choice | GradedChoice) -> Item:
    # One right answer is the graded case in which the other options weigh nothing.
    weights: Mapping[str, float] = (
        task.weights if isinstance(task, GradedChoice) else {label: label == task.answer for label in task.options}
    )

    def mark(reply: ReplyKey, text: str) -> Mark:
        label = read_choice(text, task.options)
        return Mark(reply, expert_weight(label, weights), (None if label is None else frozenset({label}),))

    return Item(
        task=task.id,
        row=task.type,
        cluster=task.unit,
        options=tuple(task.options),
        key=(frozenset(label for label in task.options if expert_weight(label, weights) == 1),),
        chance=fmean(expert_weight(label, weights) for label in task.options),
        marks=_marks(run, task, "", mark),
    )


def _matching_set(run: StoredRun, task: Matching) -> Item:
    keys = tuple(frozenset(stem.answer) for stem in task.stems)

    def mark(reply: ReplyKey, text: str) -> Mark:
        chosen = tuple(read_stems(text, task.options, len(keys)))
        return Mark(reply, set_credit(chosen, keys), chosen)

    return Item(
        task=task.id,
        row="emi",
        cluster=task.unit,
        options=tuple(task.options),
        key=keys,
        chance=1 / len(task.options),
        marks=_marks(run, task, "", mark),
    )


def _stem_alone(run: StoredRun, task: Matching, index: int) -> Item:
    variant, key = exams.variants(task)[index + 1], frozenset(task.stems[index].answer)
    return Item(
        task=task.id,
        variant=variant,
        row="emi_separated",
        cluster=task.unit,
        options=tuple(task.options),
        key=(key,),
        chance=(len(key) == 1) / len(task.options),
        marks=_marks(run, task, variant, _exactly(key, lambda text: read_choices(text, task.options))),
    )


def _classification(run: StoredRun, task: Classification) -> Item:
    key = frozenset(task.answer)
    return Item(
        task=task.id,
        row=f"classification_{task.level}",
        cluster=task.unit,
        options=task.labels,
        key=(key,),
        chance=(len(key) == 1) / len(task.labels),
        marks=_marks(run, task, "", _exactly(key, lambda text: read_labels(text, task.labels))),
    )


def _exactly(key: frozenset[str], read: Callable[[str], Chosen]) -> Marker:
    def mark(reply: ReplyKey, text: str) -> Mark:
        chosen = read(text)
        return Mark(reply, exact_match(chosen, key), (chosen,))

    return mark


def _marks(run: StoredRun, task: ExamTask, variant: str, mark: Marker) -> tuple[Mark, ...]:
    marks = []
    for sample in range(run.manifest.samples):
        for step in range(exams.steps(task)):
            key = ReplyKey(task.id, variant, sample, step)
            reply = run.replies.get(key)
            if reply is not None and reply.outcome in HAS_TEXT:
                marks.append(mark(key, reply.text))
            else:
                marks.append(Mark(key, 0.0 if reply is not None and reply.outcome in SILENT else None))
    return tuple(marks)
