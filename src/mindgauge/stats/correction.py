"""The score that reviewers would have given, from a judge's score for every task and theirs for a sample.

This is prediction-powered inference (Angelopoulos et al., Science, 2023) with power tuning (Angelopoulos, Duchi and
Zrnic, "PPI++", 2023), by strata (Fisch et al., 2024). In each stratum the estimate is

    weight × the judge's mean over all tasks + the sample's mean of (reviewers' score - weight × judge's score).

The sample is part of the run, so the variance is that of two-phase sampling (Cochran, Sampling Techniques, ch. 12).
Like the judge's own interval, it treats the run's tasks as a sample of the tasks that could have been asked.
"""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from mindgauge.stats.agreement import Floats
from mindgauge.stats.estimates import NO_WIDTH, t95

BORROWED = 2
"""Degrees of freedom that a stratum borrows from the others, so that a few reviews that agree do not look exact."""
FEWEST = 3
"""The degrees of freedom below which there is no interval."""


@dataclass(frozen=True, kw_only=True)
class Stratum:
    """Scores of whole replies, as fractions. All but `tasks` have one value for each reviewed task."""

    tasks: Floats
    """The judge's score for every task, as the mean of its replies."""
    drawn: NDArray[np.intp]
    """Where the reviewed tasks are in `tasks`."""
    judge: Floats
    """The judge's score for the reply that was reviewed."""
    low: Floats
    high: Floats
    """The lowest and highest score that the reviewers' answers leave possible."""


@dataclass(frozen=True)
class Corrected:
    bounds: tuple[float, float]
    """The estimate with every missing answer counted against the reply, and for it."""
    interval: tuple[float, float] | None
    """The 95% interval around both bounds. None where there are too few reviews."""
    weight: float
    """How much the judge's scores are relied on, from 0 to 1."""


@dataclass(frozen=True)
class _Bound:
    """The lower or the upper bound of the estimate, and what the width of its interval depends on."""

    mean: float
    sizes: Floats
    residual_variances: Floats
    task_variance: float
    """The variance that would remain if every task were reviewed."""
    tuning: float
    """The factor by which fitting the weight to the same reviews adds to the variance."""
    freedom_per_review: float

    def margin(self, reviews: Floats) -> float:
        shares, unreviewed = self.sizes / self.sizes.sum(), 1 - reviews / self.sizes
        seen = float((shares**2 * unreviewed * self.residual_variances / reviews).sum()) * self.tuning
        # A small sample can miss every rare, large error. So the variance is never less than it would be had the
        # judge been wrong by the whole scale on one reviewed reply.
        unseen = float(((shares / reviews) ** 2 * unreviewed).max())
        sampling = max(seen, unseen)
        variance = sampling + self.task_variance
        freedom = self.freedom_per_review * reviews.sum()
        if seen > NO_WIDTH:
            freedom = max(freedom, min(freedom * (variance / seen) ** 2, reviews.sum() - 1))
        return t95(freedom) * math.sqrt(variance)


def correct(strata: Sequence[Stratum], *, weight: float | None = None) -> Corrected:
    """Every stratum needs a review. `weight=0` gives the estimate from the reviews alone."""
    weight, low, high = _fit(strata, weight)
    return _result(strata, weight, low, high, 0.0)


def correction(strata: Sequence[Stratum]) -> Corrected:
    """The corrected score minus the judge's. Both rest on the same tasks, so most of the tasks' variance cancels."""
    weight = _best_weight(strata)
    gaps = [replace(s, low=s.low - s.judge, high=s.high - s.judge) for s in strata]
    low, high = (_bound(gaps, scores, weight - 1, True) for scores in ([s.low for s in gaps], [s.high for s in gaps]))
    return _result(strata, weight, low, high, -math.inf, math.inf)


def reviews_to_halve(strata: Sequence[Stratum]) -> int | None:
    """How many more reviews like these would halve the interval. None if reviewing the whole run would not."""
    _, low, high = _fit(strata, None)
    reviews = _reviews(strata)
    left = low.sizes - reviews

    def width(more: int) -> float:
        then = reviews + left * more / max(left.sum(), 1)
        return _cut(high.mean + high.margin(then)) - _cut(low.mean - low.margin(then))

    target = width(0) / 2
    more = bisect_left(range(int(left.sum()) + 1), True, key=lambda more: width(more) <= target)
    return more if 0 < more <= left.sum() else None


def _result(
    strata: Sequence[Stratum], weight: float, low: _Bound, high: _Bound, least: float, most: float = 1.0
) -> Corrected:
    def cut(ends: tuple[float, float]) -> tuple[float, float]:
        return min(max(ends[0], least), most), min(max(ends[1], least), most)

    reviews, interval = _reviews(strata), None
    if reviews.sum() - len(strata) >= FEWEST:
        ends = cut((low.mean - low.margin(reviews), high.mean + high.margin(reviews)))
        interval = ends if ends[1] - ends[0] > NO_WIDTH else None
    return Corrected(cut((low.mean, high.mean)), interval, weight)


def _fit(strata: Sequence[Stratum], weight: float | None) -> tuple[float, _Bound, _Bound]:
    tuned = weight is None
    if weight is None:
        weight = _best_weight(strata)
    low = _bound(strata, [s.low for s in strata], weight, tuned)
    if all(np.array_equal(s.low, s.high) for s in strata):
        return weight, low, low
    return weight, low, _bound(strata, [s.high for s in strata], weight, tuned)


def _best_weight(strata: Sequence[Stratum]) -> float:
    """The weight that leaves the least variance. The strata share one, as separate weights would overfit."""
    covariance = variance = 0.0
    for s in strata:
        if len(s.judge) > 1:
            influence = len(s.tasks) ** 2 / (len(s.judge) * (len(s.judge) - 1))
            judge = s.judge - s.judge.mean()
            covariance += influence * float(judge @ (s.low + s.high)) / 2
            variance += influence * float(judge @ judge)
    return _cut(covariance / variance) if variance > NO_WIDTH else 0.0


def _bound(strata: Sequence[Stratum], scores: Sequence[Floats], weight: float, tuned: bool) -> _Bound:
    sizes, reviews = np.array([len(s.tasks) for s in strata], dtype=float), _reviews(strata)
    shares = sizes / sizes.sum()
    residuals = [score - weight * s.judge for s, score in zip(strata, scores, strict=True)]
    means = np.array([weight * s.tasks.mean() + r.mean() for s, r in zip(strata, residuals, strict=True)])
    mean = float(shares @ means)

    centred = [r - r.mean() for r in residuals]
    squares = np.array([r @ r for r in centred])
    freedom = max(reviews.sum() - len(strata), 1)
    pooled = squares.sum() / freedom
    variances = np.maximum(
        squares / np.maximum(reviews - 1, 1), (squares + BORROWED * pooled) / (reviews - 1 + BORROWED)
    )

    within = [_task_variance(s, r, v, weight) for s, r, v in zip(strata, centred, variances, strict=True)]
    task_variance = float(shares @ (within + (means - mean) ** 2)) / sizes.sum()

    # As for a regression estimator (Cochran, ch. 7): the fit takes a degree of freedom, and its slope is itself noisy.
    tuning = freedom / max(freedom - 2, 1) if tuned else 1.0
    influences = np.concatenate([r * share / n for r, share, n in zip(centred, shares, reviews, strict=True)])
    return _Bound(mean, sizes, variances, task_variance, tuning, _freedom(influences, freedom) / reviews.sum())


def _task_variance(stratum: Stratum, residuals: Floats, residual_variance: float, weight: float) -> float:
    """The variance of one task's term, weight × its judge's score + its residual."""
    judge_variance = weight**2 * float(stratum.tasks.var(ddof=1)) if len(stratum.tasks) > 1 else 0.0
    judge = stratum.tasks[stratum.drawn] - stratum.tasks[stratum.drawn].mean()
    scale = math.sqrt(float(judge @ judge) * float(residuals @ residuals))
    # Two reviews always correlate perfectly, so the correlation is shrunk towards 0.
    trust = (len(judge) - 1) / (len(judge) - 1 + BORROWED) if len(judge) < len(stratum.tasks) else 1.0
    correlation = trust * float(judge @ residuals) / scale if scale > NO_WIDTH else 0.0
    covariance = correlation * math.sqrt(judge_variance * residual_variance)
    return max(judge_variance + residual_variance + 2 * covariance, 0.0)


def _freedom(influences: Floats, most: float) -> float:
    """Satterthwaite's degrees of freedom (1946), from the fourth moment: few where a few reviews make the variance."""
    squares = influences**2
    spread = float(((squares - squares.mean()) ** 2).sum())
    if spread <= NO_WIDTH**2:
        return most
    return min(2 * float(squares.sum()) ** 2 / spread, most)


def _reviews(strata: Sequence[Stratum]) -> Floats:
    return np.array([len(s.judge) for s in strata], dtype=float)


def _cut(value: float) -> float:
    return min(max(value, 0.0), 1.0)
