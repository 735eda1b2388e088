"""The overall score of an exam, and a seeded bootstrap for the figures that are not plain means.

Clusters are resampled among those that feed the same rows, so that no draw loses a row. Each stratum of n gives
n - 1 draws, weighted n / (n - 1), after Rao and Wu (JASA, 1988): a plain bootstrap understates the variance of three
tasks by a third.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean

import numpy as np

from mindgauge.kinds.exam.multilabel import Array, weighted_f1
from mindgauge.kinds.exam.scoring import METRICS, Item, by_row, values, whole
from mindgauge.stats.estimates import NO_WIDTH, Estimate, around
from mindgauge.stats.paired import Paired, t_test

DRAWS = 2000
SEED = 0


def overall(items: Sequence[Item]) -> Estimate:
    """The unweighted mean of the rows. For one classification row, its weighted F1. No item may have a gap."""
    resampled = _Resampled(items)
    mean, se, freedom = resampled.mean_of(resampled.rows(items))
    return around(mean, se, n=len({item.task for item in items}), units=freedom + 1, within=(0.0, 1.0))


def difference(a: Sequence[Item], b: Sequence[Item]) -> Paired | None:
    """The overall score of `b` minus that of `a`, on the tasks that both finished; None if there is none.

    Both sides get the same draws, which is what pairs them. Pass the items of one row to compare that row.
    """
    shared = {item.task for item in whole(a)} & {item.task for item in whole(b)}
    if not shared:
        return None
    a, b = ([item for item in side if item.task in shared] for side in (a, b))
    resampled = _Resampled([*a, *b])
    rows_a, rows_b = resampled.rows(a), resampled.rows(b)
    mean, se, freedom = resampled.mean_of(rows_b, minus=rows_a)
    # No spread within the rows does not mean that all tasks moved alike, so there is no sign test to fall back on.
    return t_test(mean, se or 0.0, n=len(shared), units=freedom + 1 if se else 1)


def bounds(items: Sequence[Item]) -> tuple[float, float]:
    """The lowest and the highest overall score that filling every gap could give."""
    lows, highs = [], []
    for row, found in by_row(items).items():
        if METRICS[row] == "weighted_f1":
            once = np.ones((1, len(found)))
            lows.append(float(weighted_f1(found, once, "worst")[0]))
            highs.append(float(weighted_f1(found, once, "best")[0]))
        else:
            lows.append(fmean(item.with_gaps_at(0.0) for item in found))
            highs.append(fmean(item.with_gaps_at(1.0) for item in found))
    return fmean(lows), fmean(highs)


class _Resampled:
    """A weight for each cluster in each draw. Draw 0 is the sample itself."""

    def __init__(self, items: Sequence[Item]) -> None:
        rows: dict[str, set[str]] = defaultdict(set)
        for item in items:
            rows[item.cluster].add(item.row)
        # Sorted, so that the order of the tasks cannot move an interval.
        self.column = {cluster: index for index, cluster in enumerate(sorted(rows))}
        strata: dict[frozenset[str], list[int]] = defaultdict(list)
        for cluster, index in self.column.items():
            strata[frozenset(rows[cluster])].append(index)
        random = np.random.default_rng(SEED)
        self.weights = np.ones((DRAWS + 1, len(rows)), dtype=np.float32)
        for members in strata.values():
            self.weights[1:, members] = _draw(len(members), random)
        self.families = _families({key: len(members) - 1 for key, members in strata.items()})
        self.lone = {row for row, found in by_row(items).items() if len({item.cluster for item in found}) == 1}

    def rows(self, items: Sequence[Item]) -> dict[str, Array]:
        """Each row's score in each draw."""
        return {row: self._row(row, found) for row, found in by_row(items).items()}

    def mean_of(
        self, rows: Mapping[str, Array], minus: Mapping[str, Array] | None = None
    ) -> tuple[float, float | None, int]:
        """The mean of the rows, its standard error, and Satterthwaite's degrees of freedom.

        These are few where a row of three tasks carries most of the error, however large the other rows are.
        """
        mean, variances = 0.0, []
        for family, freedom in self.families.items():
            share = _share(rows, family) - _share(minus or {}, family)
            mean += float(share[0])
            variances.append((float(np.var(share[1:], ddof=1)), float(max(freedom, 1))))
            # A row of one cluster shows no spread, so it counts with the widest that its range allows.
            widest = (0.5 if minus is None else 1.0) * len(family & self.lone) / len(rows)
            variances.append((widest**2, math.inf))
        total, clusters = math.fsum(variance for variance, _ in variances), len(self.column)
        if clusters == 1 or math.sqrt(total) <= NO_WIDTH:
            return mean, None, clusters - 1
        inverse = math.fsum((variance / total) ** 2 / freedom for variance, freedom in variances)
        return mean, math.sqrt(total), math.floor(round(1 / max(inverse, 1 / (clusters - 1)), 6))

    def _row(self, row: str, items: Sequence[Item]) -> Array:
        weights = self.weights[:, [self.column[item.cluster] for item in items]].astype(np.float64)
        if METRICS[row] == "weighted_f1":
            return weighted_f1(items, weights)
        return np.asarray(weights @ np.array(values(items)) / weights.sum(axis=1))


def _families(strata: Mapping[frozenset[str], int]) -> dict[frozenset[str], int]:
    """Joins the strata that share a row, adding up their degrees of freedom. What is left is independent."""
    families: dict[frozenset[str], int] = {}
    for rows, freedom in strata.items():
        related = [family for family in families if family & rows]
        families[rows.union(*related)] = freedom + sum(families.pop(family) for family in related)
    return families


def _share(rows: Mapping[str, Array], family: frozenset[str]) -> Array:
    """What the rows of one family add to the mean of all rows."""
    return sum((scores / len(rows) for row, scores in rows.items() if row in family), np.zeros(DRAWS + 1))


def _draw(n: int, random: np.random.Generator) -> Array:
    if n == 1:
        # Nothing to resample among. These weights have the mean and variance of a draw's, and are never 0.
        return random.exponential(size=(DRAWS, 1))
    picks = random.integers(n, size=(DRAWS, n - 1)) + n * np.arange(DRAWS)[:, None]
    counts = np.bincount(picks.ravel(), minlength=DRAWS * n).reshape(DRAWS, n)
    return np.asarray(counts * (n / (n - 1)), dtype=np.float64)
