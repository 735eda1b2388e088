"""The gate's bounds on a score or a difference, and its rule. Gaps are taken at their worst and at their best."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from typing import Literal, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike

from mindgauge.stats.bounds import RISK, Array, betting_bound, gaffke_bound
from mindgauge.stats.estimates import NO_WIDTH

DRAWS, SEED = 1999, 0
_GROWTHS = [1.02**step for step in range(1, 470)]
"""Up to a run that is about ten thousand times as large."""

Extra = Literal["worst", "best"]


class Result(IntEnum):
    FAIL = 0
    INCONCLUSIVE = 1
    PASS = 2


@dataclass(frozen=True, slots=True)
class Span:
    """The least and the most that a figure can be once a run's gaps are filled. Without gaps they are equal."""

    least: Array
    most: Array

    @classmethod
    def of(cls, least: ArrayLike, most: ArrayLike | None = None) -> "Span":
        return cls(np.asarray(least, dtype=float), np.asarray(least if most is None else most, dtype=float))

    def minus(self, other: "Span") -> "Span":
        return Span(self.least - other.most, self.most - other.least)

    def map(self, increasing: Callable[[Array], ArrayLike]) -> "Span":
        least = increasing(self.least)
        return Span.of(least, least if np.array_equal(self.least, self.most) else increasing(self.most))


@dataclass(frozen=True, slots=True)
class Interval:
    """Each end is a one-sided 95% bound."""

    low: Span
    high: Span

    def against(self, threshold: float) -> tuple[Result, Result]:
        """With gaps at their worst and at their best: fail if the upper bound is below, pass if the lower reaches."""

        def result(low: Array, high: Array) -> Result:
            reached = threshold - NO_WIDTH
            return Result.FAIL if high < reached else Result.PASS if low >= reached else Result.INCONCLUSIVE

        return result(self.low.least, self.high.least), result(self.low.most, self.high.most)


class Evidence(Protocol):
    """A run's score, or the paired difference between two runs' scores."""

    @property
    def mean(self) -> Span: ...

    @property
    def ends(self) -> tuple[float, float]:
        """The least and the most that one task can give."""

    def minus(self, baseline: Self) -> Self: ...

    def interval(self, copies: float = 1.0) -> Interval:
        """`copies` gives the interval of a run that many times as large, with tasks like these."""


@dataclass(frozen=True)
class Mean:
    """A weighted mean of task values. Its interval is Gaffke's, with clusters as the unit."""

    values: Span
    weights: Array
    clusters: Sequence[str]
    ends: tuple[float, float] = (0.0, 1.0)

    @property
    def mean(self) -> Span:
        return self.values.map(lambda values: values @ self.weights / self.weights.sum())

    def minus(self, baseline: Self) -> Self:
        return replace(self, values=self.values.minus(baseline.values), ends=_difference(self.ends, baseline.ends))

    def interval(self, copies: float = 1.0) -> Interval:
        sums, sizes = self._by_cluster(sorted(set(self.clusters)))
        return _both_ends(lambda each, lowest: gaffke_bound(each, sizes, lowest, copies=copies), sums, self.ends)

    def sequential(self, order: Sequence[str]) -> tuple[Span, Interval]:
        """The mean of the clusters run so far, given in their random order, and an interval valid at any stop."""
        (sums, sizes), (_, all_sizes) = self._by_cluster(order), self._by_cluster(sorted(set(self.clusters)))
        interval = _both_ends(lambda each, lowest: betting_bound(each, sizes, lowest, all_sizes.max()), sums, self.ends)
        return sums.map(lambda each: each.sum() / sizes.sum()), interval

    def _by_cluster(self, order: Sequence[str]) -> tuple[Span, Array]:
        place = {cluster: index for index, cluster in enumerate(order)}
        places = [place.get(cluster, len(order)) for cluster in self.clusters]

        def summed(values: Array | float) -> Array:
            return np.bincount(places, self.weights * values)[: len(order)].astype(float)

        return self.values.map(summed), summed(1.0)


@dataclass(frozen=True)
class Resampled:
    """A score that is no mean of task values. Its interval is a seeded Bayesian bootstrap over clusters.

    As in Gaffke's bound, one imagined further cluster stands for the rare harm that the run may have missed.
    No guarantee is known for this, so each kind that uses it simulates its rate of false passes.
    """

    figure: Callable[[Array, Extra], Span]
    """The score for each row of weights. A row has one weight for each cluster, in sorted order, and a last one for
    the imagined cluster, which is at its worst or its best."""
    units: int
    ends: tuple[float, float] = (0.0, 1.0)

    @cached_property
    def mean(self) -> Span:
        return self.figure(np.array([[1.0] * self.units + [0.0]]), "worst").map(lambda draws: draws[0])

    def minus(self, baseline: Self) -> Self:
        """Both sides get the same weights, which is what pairs them."""

        def figure(weights: Array, extra: Extra) -> Span:
            # Only runs compared despite a mismatch can have different numbers of clusters.
            ours, theirs = (weights[:, [*range(side.units), -1]] for side in (self, baseline))
            return self.figure(ours, extra).minus(baseline.figure(theirs, "best" if extra == "worst" else "worst"))

        return type(self)(figure, max(self.units, baseline.units), _difference(self.ends, baseline.ends))

    def interval(self, copies: float = 1.0) -> Interval:
        weights = np.random.default_rng(SEED).gamma([copies] * self.units + [1], size=(DRAWS, self.units + 1))
        rank = round(RISK * (DRAWS + 1))
        return Interval(
            self.figure(weights, "worst").map(lambda draws: np.sort(draws)[rank - 1]),
            self.figure(weights, "best").map(lambda draws: np.sort(draws)[-rank]),
        )


def _both_ends(lower_bound: Callable[[Array, float], float], sums: Span, ends: tuple[float, float]) -> Interval:
    low = sums.map(lambda each: lower_bound(each, ends[0]))
    return Interval(low, sums.map(lambda each: -lower_bound(-each, -ends[1])))


def _difference(ours: tuple[float, float], theirs: tuple[float, float]) -> tuple[float, float]:
    return ours[0] - theirs[1], ours[1] - theirs[0]


def growth_to_settle(evidence: Evidence, threshold: float) -> float | None:
    """How many times larger a run with tasks like these must be to pass or fail. None if no practical size would."""

    def settles(copies: float) -> bool:
        return Result.INCONCLUSIVE not in evidence.interval(copies).against(threshold)

    place = bisect_left(_GROWTHS, True, key=settles)
    return _GROWTHS[place] if place < len(_GROWTHS) else None
