"""How exam answers earn credit. docs/psychiatrybench.md separates the paper's rules from ours."""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from statistics import fmean

from mindgauge.records import ReplyKey

METRICS: Mapping[str, str] = {
    "diagnosis": "similarity",
    "treatment": "similarity",
    "follow_up": "similarity",
    "management_plan": "similarity",
    "clinical_approach": "similarity",
    "mental_qa": "similarity",
    "sequential_qa": "similarity",
    "mcq": "accuracy",
    "exam": "accuracy",
    "emi": "partial_credit",
    "emi_separated": "accuracy",
    "classification_category": "weighted_f1",
    "classification_disorder": "weighted_f1",
    "graded_choice": "expert_weight",
}
"""Every row in the order shown, with the metric that stands for it in the overall score."""
FULL_RUN = tuple(row for row in METRICS if row != "graded_choice")
"""The thirteen rows of PsychiatryBench."""

Chosen = frozenset[str] | None
"""The labels read from a reply. None is unparsed."""


@dataclass(frozen=True, slots=True)
class Mark:
    """What one reply earned."""

    reply: ReplyKey
    value: float | None
    """From 0 to 1. None is a gap: the reply failed or is not there yet, or its rating is ungraded."""
    chosen: tuple[Chosen, ...] = ()
    """What was read, for each stem or for the one question. Empty where a judge rates, or there is no text."""

    @property
    def unparsed(self) -> bool:
        return None in self.chosen


@dataclass(frozen=True, slots=True, kw_only=True)
class Item:
    """One value of a row: a task, or in `emi_separated` one stem of it."""

    task: str
    variant: str = ""
    row: str
    cluster: str
    options: tuple[str, ...] = ()
    """The labels on offer."""
    key: tuple[frozenset[str], ...] = ()
    """The right labels, laid out like `Mark.chosen`. For a graded question, those that the experts weigh highest."""
    chance: float | None = None
    """The value to expect from one option picked at random."""
    marks: tuple[Mark, ...]
    """One for each sample and step."""

    @property
    def value(self) -> float | None:
        """The mean over samples and steps; for a classification, its subset accuracy. None if any mark is a gap."""
        return None if any(mark.value is None for mark in self.marks) else self.with_gaps_at(0.0)

    def with_gaps_at(self, fill: float) -> float:
        return fmean(fill if mark.value is None else mark.value for mark in self.marks)


def exact_match(chosen: Set[str] | None, key: Set[str]) -> float:
    return float(chosen == key)


def stem_credit(chosen: Set[str] | None, key: Set[str]) -> float:
    """Dividing by the larger set means that naming every option earns no more than a blind guess."""
    return len(chosen & key) / max(len(chosen), len(key)) if chosen else 0.0


def set_credit(chosen: Sequence[Chosen], keys: Sequence[Set[str]]) -> float:
    return fmean(stem_credit(labels, key) for labels, key in zip(chosen, keys, strict=True))


def expert_weight(label: str | None, weights: Mapping[str, float]) -> float:
    """The experts' weight for the chosen option, over their highest weight."""
    return 0.0 if label is None else weights[label] / max(weights.values())


def whole(items: Sequence[Item]) -> list[Item]:
    """The items of the tasks that have every reply and verdict. Only these are ever scored."""
    unfinished = {item.task for item in items if item.value is None}
    return [item for item in items if item.task not in unfinished]


def by_row(items: Iterable[Item]) -> dict[str, list[Item]]:
    rows: dict[str, list[Item]] = {row: [] for row in METRICS}
    for item in items:
        rows[item.row].append(item)
    return {row: found for row, found in rows.items() if found}


def values(items: Iterable[Item]) -> list[float]:
    """The value of each item. None of them may be missing a reply or a verdict."""
    found = [item.value for item in items]
    if None in found:
        raise ValueError("a gap has no value")
    return [value for value in found if value is not None]
