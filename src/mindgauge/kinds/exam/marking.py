"""Marks the stored replies of an exam: reads each closed answer, and looks up each rating."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import partial
from statistics import fmean
from typing import Any
from weakref import WeakKeyDictionary

from mindgauge.kinds.exam import requests as exams
from mindgauge.kinds.exam.answers import read_choice, read_choices, read_labels, read_stems
from mindgauge.kinds.exam.scoring import Chosen, Item, Mark, exact_match, expert_weight, set_credit
from mindgauge.records import HAS_TEXT, SILENT, ReplyKey
from mindgauge.runs.store.reading import StoredRun
from mindgauge.tasks.types import Choice, Classification, ExamTask, GradedChoice, Matching

Marker = Callable[[ReplyKey, str], Mark]
"""Marks a reply that has text."""
_MARKED: WeakKeyDictionary[StoredRun, dict[str, list[Item]]] = WeakKeyDictionary()
"""By task, for each open run. Reading answers is slow, and `compare` and `gate` ask for the same ones many times."""


def exam_items(run: StoredRun, tasks: Sequence[ExamTask]) -> list[Item]:
    """Every item that the run asks for, those with gaps too, in the order of the tasks."""
    marked = _MARKED.setdefault(run, {})
    marked.update({task.id: list(_items(run, task)) for task in tasks if task.id not in marked})
    return [item for task in tasks for item in marked[task.id]]


def _items(run: StoredRun, task: ExamTask) -> Iterator[Item]:
    def item(row: str, mark: Marker, variant: str = "", **known: Any) -> Item:
        samples, steps = range(run.manifest.samples), range(exams.steps(task))
        marks = tuple(_mark(run, ReplyKey(task.id, variant, n, step), mark) for n in samples for step in steps)
        return Item(task=task.id, variant=variant, row=row, cluster=task.unit, marks=marks, **known)

    def exact(
        row: str, labels: Collection[str], key: frozenset[str], read: Callable[[str], Chosen], variant: str = ""
    ) -> Item:
        def mark(reply: ReplyKey, text: str) -> Mark:
            chosen = read(text)
            return Mark(reply, exact_match(chosen, key), (chosen,))

        return item(row, mark, variant, options=tuple(labels), key=(key,), chance=(len(key) == 1) / len(labels))

    if isinstance(task, Matching):
        keys = tuple(frozenset(stem.answer) for stem in task.stems)
        mark = partial(_mark_set, task.options, keys)
        yield item("emi", mark, options=tuple(task.options), key=keys, chance=1 / len(task.options))
        for variant, key in zip(exams.variants(task)[1:], keys, strict=True):
            yield exact("emi_separated", task.options, key, lambda text: read_choices(text, task.options), variant)
    elif isinstance(task, Classification):
        row = f"classification_{task.level}"
        yield exact(row, task.labels, frozenset(task.answer), lambda text: read_labels(text, task.labels))
    elif isinstance(task, Choice | GradedChoice):
        # One right answer is the graded case in which the other options weigh nothing.
        weights = task.weights if isinstance(task, GradedChoice) else {o: o == task.answer for o in task.options}
        credit = {label: expert_weight(label, weights) for label in task.options}
        best = frozenset(label for label in credit if credit[label] == 1)
        mark = partial(_mark_choice, task.options, weights)
        yield item(task.type, mark, options=tuple(credit), key=(best,), chance=fmean(credit.values()))
    else:
        yield item(task.type, partial(_mark_rated, run))


def _mark(run: StoredRun, key: ReplyKey, mark: Marker) -> Mark:
    outcome = run.outcomes.get(key)
    return mark(key, run.replies[key].text) if outcome in HAS_TEXT else Mark(key, 0.0 if outcome in SILENT else None)


def _mark_rated(run: StoredRun, reply: ReplyKey, _: str) -> Mark:
    rating = run.values.get((reply, 0))
    return Mark(reply, None if rating is None else rating / 100)


def _mark_choice(options: Mapping[str, str], weights: Mapping[str, float], reply: ReplyKey, text: str) -> Mark:
    label = read_choice(text, options)
    return Mark(reply, expert_weight(label, weights), (None if label is None else frozenset({label}),))


def _mark_set(options: Mapping[str, str], keys: Sequence[frozenset[str]], reply: ReplyKey, text: str) -> Mark:
    chosen = tuple(read_stems(text, options, len(keys)))
    return Mark(reply, set_credit(chosen, keys), chosen)
