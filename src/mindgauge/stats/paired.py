"""Differences between two runs on the same tasks, and Holm's correction for testing many of them."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import stdtr

from mindgauge.stats.estimates import NO_WIDTH, Estimate, t95

ALPHA = 0.05
Array = NDArray[np.float64]


@dataclass(frozen=True, slots=True)
class Paired:
    difference: Estimate
    p: float | None
    """Two-sided. None where the tasks give no test: there is one unit, or nothing differs."""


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

    def size(self) -> "Span":
        """The span of the absolute value."""
        return Span(np.maximum(np.maximum(self.least, -self.most), 0), np.maximum(-self.least, self.most))


class Design:
    """How values make a score: the mean of each row, then the mean of the rows. Conversations form one row.

    Values lie along the last axis, so a simulation can pass all its trials at once.
    """

    def __init__(self, clusters: Sequence[Hashable], rows: Sequence[str] | None = None) -> None:
        self._cluster, self._row = _numbered(clusters), _numbered(rows or [""] * len(clusters))
        sizes = np.bincount(self._row)
        self._shares = np.eye(len(sizes))[self._row] / sizes
        self.weights = 1 / (len(sizes) * sizes[self._row])
        units = np.array([len(set(self._cluster[self._row == row])) for row in range(len(sizes))])
        self._unbiased = np.sqrt(units / np.maximum(units - 1, 1))[self._row]
        self.units = int(self._cluster.max()) + 1
        self.guarded_units = round(1 / float(self._by_cluster(self.weights).max()), 9)
        """A rare drop may fall on the heaviest cluster, so the gate counts as if all were that heavy."""

    def mean(self, values: Span) -> Span:
        return Span(values.least @ self.weights, values.most @ self.weights)

    def standard_error(self, values: Span) -> Span:
        """Cluster-robust, which is s / √n for one row of tasks that stand alone."""
        centres = Span((values.least @ self._shares)[..., self._row], (values.most @ self._shares)[..., self._row])
        residuals, scale = values.minus(centres), self.weights * self._unbiased
        sizes = Span(self._by_cluster(residuals.least * scale), self._by_cluster(residuals.most * scale)).size()
        return Span(np.linalg.norm(sizes.least, axis=-1), np.linalg.norm(sizes.most, axis=-1))

    def _by_cluster(self, values: Array) -> Array:
        order = np.argsort(self._cluster, kind="stable")
        starts = np.flatnonzero(np.diff(self._cluster[order], prepend=-1))
        return np.add.reduceat(values[..., order], starts, axis=-1)


def _numbered(names: Sequence[Hashable]) -> NDArray[np.intp]:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(name, len(numbers)) for name in names])


def paired(differences: Sequence[float], clusters: Sequence[Hashable], *, reach: float = 1.0) -> Paired:
    """The paired t test. `reach` is the largest difference that a task can show."""
    design, values = Design(clusters), Span.of(differences)
    mean, se = float(design.mean(values).least), float(design.standard_error(values).most)
    return t_test(mean, se, n=len(differences), units=design.units, reach=reach)


def t_test(mean: float, se: float, *, n: int, units: int, reach: float = 1.0) -> Paired:
    if units < 2 or se <= NO_WIDTH:
        mean = mean if abs(mean) > NO_WIDTH else 0.0
        # Where every unit moved by the same amount, t is infinite, so the p-value is the sign test's.
        return Paired(Estimate(mean, None, None, None, n), 0.5 ** (units - 1) if mean and units > 1 else None)
    half = t95(units - 1) * se
    p = float(2 * stdtr(units - 1, -abs(mean) / se))
    return Paired(Estimate(mean, se, max(mean - half, -reach), min(mean + half, reach), n), p)


def holm(ps: Sequence[float | None]) -> list[float | None]:
    """Holm's (1979) adjusted p-values. A comparison with no p-value still counts as one that was looked at."""
    adjusted: list[float | None] = [None] * len(ps)
    highest = 0.0
    for rank, (p, index) in enumerate(sorted((p, index) for index, p in enumerate(ps) if p is not None)):
        highest = max(highest, min(p * (len(ps) - rank), 1.0))
        adjusted[index] = highest
    return adjusted
