"""How far raters agree, with intervals from resampling clusters of items.

Each statistic takes weights, one row for each resample and one column for each item, and gives one value a row.
It is NaN where it is undefined, as when every rating is the same.
"""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import ndtr

from mindgauge.stats.estimates import NO_WIDTH, Estimate, t95

Floats = NDArray[np.float64]
Statistic = Callable[[Floats], Floats]
Level = Literal["nominal", "ordinal", "interval"]
RESAMPLES = 2000
FEWEST_CLUSTERS = 5
_CELLS_AT_ONCE = 2_000_000


@dataclass(frozen=True)
class Tally:
    """How many raters gave each label (a column) to each item (a row)."""

    counts: Any
    labels: tuple[Any, ...]

    @classmethod
    def of(cls, items: Sequence[Iterable[Hashable]], labels: Sequence[Hashable]) -> "Tally":
        column = {label: index for index, label in enumerate(labels)}
        cells = np.array([(row, column[label]) for row, given in enumerate(items) for label in given], dtype=np.intp)
        rows, columns = cells.reshape(-1, 2).T
        return cls(csr_array((np.ones(len(rows)), (rows, columns)), shape=(len(items), len(labels))), tuple(labels))

    @property
    def ratings(self) -> Floats:
        return np.asarray(self.counts.sum(axis=1), dtype=float)

    def scaled(self, factors: Floats) -> Any:
        return csr_array(self.counts.multiply(factors[:, None]))


def alpha(tally: Tally, level: Level = "nominal") -> Statistic:
    """Krippendorff's alpha ("Computing Krippendorff's Alpha-Reliability", 2011), over items rated at least twice.

    For `ordinal` the labels must be in order, and for `interval` they must be numbers.
    """
    m = tally.ratings
    counts = tally.scaled((m > 1).astype(float))
    per_pair = np.where(m > 1, 1 / np.maximum(m - 1, 1), 0.0)
    unlike_pairs = m**2 - counts.power(2).sum(axis=1)

    def statistic(weights: Floats) -> Floats:
        totals = weights @ counts
        n = totals.sum(axis=1)
        if level == "nominal":
            observed, expected = weights @ (unlike_pairs * per_pair), n**2 - (totals**2).sum(axis=1)
        else:
            # The ordinal distance between two labels is the interval distance between their mid-ranks.
            values = totals.cumsum(axis=1) - totals / 2 if level == "ordinal" else _unit_scale(tally.labels)
            values = values - _ratio((totals * values).sum(axis=1), n)[:, None]
            within = m * (values**2 @ counts.T) - (values @ counts.T) ** 2
            observed, expected = (weights * within) @ per_pair, n * (totals * values**2).sum(axis=1)
        return np.asarray(1 - (n - 1) * _ratio(observed, expected))

    return statistic


def kappa(tally: Tally, other: Tally | None = None) -> Statistic:
    """Fleiss' kappa (Psychological Bulletin, 1971) or, with `other`, Cohen's (1960).

    Where the number of ratings varies, or a side has several raters, each pair of ratings counts once.
    """
    alike, first, second = _pairs(tally, other)
    agreeing = alike.sum(axis=1)

    def statistic(weights: Floats) -> Floats:
        ones, others = weights @ first, weights @ second
        pairs = ones.sum(axis=1)
        by_chance = (ones * others).sum(axis=1)
        return _ratio(weights @ agreeing * pairs - by_chance, pairs**2 - by_chance)

    return statistic


def macro_f1(tally: Tally, other: Tally | None = None) -> Statistic:
    """HealthBench's measure (Arora et al., 2025): the mean F1 of the labels, pooled over pairs with no majority vote.

    The pairs are those of two raters of one item or, with `other`, those of one rating from each tally.
    """
    alike, first, second = _pairs(tally, other)

    def statistic(weights: Floats) -> Floats:
        given = weights @ first + weights @ second
        used = (given > 0).sum(axis=1)
        return np.where(used > 1, _ratio(np.nansum(_ratio(2 * (weights @ alike), given), axis=1), used), np.nan)

    return statistic


def same_label(tally: Tally, other: Tally | None = None) -> Statistic:
    """The share of the same pairs that agree, with no allowance for chance."""
    alike, first, _ = _pairs(tally, other)
    agreeing, pairs = alike.sum(axis=1), first.sum(axis=1)
    return lambda weights: _ratio(weights @ agreeing, weights @ pairs)


def same_by_chance(first: Tally, second: Tally, groups: Sequence[Hashable], agree: Floats) -> Statistic:
    """The share of pairs that would agree if each side dealt out its labels at random within each group of items.

    `agree` has a 1 for each two labels that count as agreeing.
    """
    _, ones, others = _pairs(first, second)
    members = [np.flatnonzero([own == group for own in groups]) for group in dict.fromkeys(groups)]

    def statistic(weights: Floats) -> Floats:
        agreeing = np.zeros(len(weights))
        for rows in members:
            ours, theirs = weights[:, rows] @ ones[rows], weights[:, rows] @ others[rows]
            agreeing += np.nan_to_num(_ratio((ours @ agree * theirs).sum(axis=1), ours.sum(axis=1)))
        return _ratio(agreeing, weights @ ones.sum(axis=1))

    return statistic


def beyond_chance(first: Tally, second: Tally, groups: Sequence[Hashable], agree: Floats) -> Statistic:
    """Cohen's kappa, with chance as `same_by_chance` has it (stratified kappa; Barlow, Lai and Azen, 1991)."""
    by_chance = same_by_chance(first, second, groups, agree)
    agreeing, pairs = (first.counts @ agree * second.counts.toarray()).sum(axis=1), first.ratings * second.ratings

    def statistic(weights: Floats) -> Floats:
        chance = by_chance(weights)
        return _ratio(_ratio(weights @ agreeing, weights @ pairs) - chance, 1 - chance)

    return statistic


def bootstrap(
    statistics: Mapping[str, Statistic], clusters: Sequence[Hashable], *, labels: int = 2
) -> dict[str, Estimate | None]:
    """Each statistic with its interval, or None where it is undefined. `clusters` has one entry for each item.

    The percentiles are widened for few clusters, as Hesterberg proposes (The American Statistician, 2015).
    `labels`, the number of distinct labels, only limits the memory that is taken at once.
    """
    if not clusters:
        return dict.fromkeys(statistics)
    numbers: dict[Hashable, int] = {}
    member = np.array([numbers.setdefault(cluster, len(numbers)) for cluster in clusters])
    units, rng = len(numbers), np.random.default_rng(0)
    draws: dict[str, list[Floats]] = {name: [] for name in statistics}
    step = max(_CELLS_AT_ONCE // max(len(member), labels), 1)
    for start in range(0, RESAMPLES if units >= FEWEST_CLUSTERS else 0, step):
        rows = min(step, RESAMPLES - start)
        picks = rng.integers(units, size=(rows, units)) + units * np.arange(rows)[:, None]
        weights = np.bincount(picks.ravel(), minlength=rows * units).reshape(rows, units)[:, member].astype(float)
        for name, statistic in statistics.items():
            draws[name].append(statistic(weights))
    whole = np.ones((1, len(member)))
    return {name: _estimate(float(statistics[name](whole)[0]), draws[name], units) for name in statistics}


def alpha_estimate(items: Sequence[Sequence[Hashable]], clusters: Sequence[Hashable], level: Level) -> Estimate | None:
    """Alpha with its interval, from the labels that each item was given. None where it is undefined."""
    rated = [(given, cluster) for given, cluster in zip(items, clusters, strict=True) if len(given) > 1]
    labels = list(dict.fromkeys(label for given, _ in rated for label in given))
    if len(labels) < 2:
        return None
    statistic = alpha(Tally.of([given for given, _ in rated], labels), level)
    return bootstrap({"alpha": statistic}, [cluster for _, cluster in rated], labels=len(labels))["alpha"]


def _estimate(value: float, draws: list[Floats], units: int) -> Estimate | None:
    if np.isnan(value):
        return None
    defined = np.concatenate([[], *draws])
    defined = defined[~np.isnan(defined)]
    if len(defined) >= 0.95 * RESAMPLES:
        tail = float(ndtr(-t95(units - 1) * np.sqrt(units / (units - 1))))
        low, high = np.quantile(defined, [tail, 1 - tail])
        if high - low > NO_WIDTH:
            return Estimate(value, float(defined.std(ddof=1)), float(low), float(high), units)
    return Estimate(value, None, None, None, units)


def _pairs(tally: Tally, other: Tally | None) -> tuple[Any, Any, Any]:
    """By item and label: the ordered pairs of raters that share it, and those whose first or second rater gave it."""
    if other is None:
        pairs = tally.scaled(tally.ratings - 1)
        return tally.counts.power(2) - tally.counts, pairs, pairs
    return tally.counts.multiply(other.counts), tally.scaled(other.ratings), other.scaled(tally.ratings)


def _unit_scale(labels: Sequence[float]) -> Floats:
    """Alpha does not depend on the scale, but the test for "no variation" does."""
    values = np.array(labels, dtype=float)
    return np.asarray((values - values.min()) / (np.ptp(values) or 1.0))


def _ratio(above: Any, below: Any) -> Floats:
    return np.asarray(np.divide(above, below, out=np.full(np.shape(above), np.nan), where=below > NO_WIDTH))
