"""What reviews and audits need of a kind, so that other people's answers can take the place of the judge's."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Generic, TypeVar

from mindgauge.tasks.protocols import Protocol
from mindgauge.tasks.types import Criterion

T = TypeVar("T")
Range = tuple[float, float]
Answers = Sequence[float | None]
"""Everyone's answers to one question. None is "cannot tell"."""


@dataclass(frozen=True, kw_only=True)
class Reviewing(Generic[T]):
    criterion: Callable[[T, int], Criterion | None]
    """The criterion of a verdict's item. None for a rating."""
    score_range: Callable[[T, Sequence[Answers], Protocol], Range]
    """The lowest and highest score of a reply, given the answers to each of its questions."""


def mean_range(answers: Answers, scale: float = 1) -> Range:
    """The mean answer as a fraction, with missing answers at their lowest and at their highest."""
    if not answers:
        return 0.0, 1.0
    low = fmean((answer or 0) / scale for answer in answers)
    return low, low + answers.count(None) / len(answers)
