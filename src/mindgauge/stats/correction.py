"""The score that reviewers would have given, from a judge's score for every task and theirs for a sample.

This is prediction-powered inference (Angelopoulos et al., Science, 2023) with power tuning (Angelopoulos, Duchi and
Zrnic, "PPI++", 2023), by strata (Fisch et al., 2024). In each stratum the estimate is

    weight × the judge's mean over all tasks + the sample's mean of (reviewers' score - weight × judge's score).

The sample is part of the run, so the variance is that of two-phase sampling (Cochran, Sampling Techniques, ch. 12).
Like the judge's own interval, it treats the run's tasks as a sample of the tasks that could have been asked.

Where some tasks have no score, the mean over the others is a ratio, which is linearised first (Cochran, ch. 6).
"""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from mindgauge.stats.agreement import Floats
from mindgauge.stats.estimates import NO_WIDTH, SMALL, Z95, standard_error, t95

BORROWED = 2
"""Degrees of freedom that a stratum borrows from the others, so that a few reviews that agree do not look exact."""
FEWEST = 3
"""The degrees of freedom below which there is no interval."""


@dataclass(frozen=True, kw_only=True)
class Stratum:
    """Scores of whole replies, as fractions. All but `tasks` have one value for each reviewed task."""

    tasks: Floats
    """The judge's score for every task, as the mean of its replies. NaN where it found that nothing applies."""
    drawn: NDArray[np.intp]
    """Where the reviewed tasks are in `tasks`."""
    judge: Floats
    """The judge's score for the reply that was reviewed."""
    low: Floats
    high: Floats
    """The lowest and highest score that the reviewers' answers leave possible."""
    scored: Floats | float = 1.0
    """The share of a reply's reviewers who found that anything applies to it."""
    clusters: Sequence[Hashable] = ()
    """One for each of `tasks`, where they are not independent."""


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
    largest_error: float

    def margin(self, reviews: Floats) -> float:
        shares, unreviewed = self.sizes / self.sizes.sum(), 1 - reviews / self.sizes
        seen = float((shares**2 * unreviewed * self.residual_variances / reviews).sum()) * self.tuning
        # A small sample can miss every rare, large error. So the variance is never less than it would be had the
        # judge been wrong by the whole scale on one reviewed reply.
        unseen = float(((self.largest_error * shares / reviews) ** 2 * unreviewed).max())
        sampling = max(seen, unseen)
        variance = sampling + self.task_variance
        freedom = self.freedom_per_review * reviews.sum()
        if seen > NO_WIDTH:
            freedom = max(freedom, min(freedom * (variance / seen) ** 2, reviews.sum() - 1))
        return t95(freedom) * math.sqrt(variance)


def correct(strata: Sequence[Stratum], *, weight: float | None = None) -> Corrected:
    """Every stratum needs a review, and some review a score. `weight=0` gives the estimate from the reviews alone."""
    weight, low, high = _fit(strata, weight)
    return _result(strata, weight, low, high, 0.0)


def correction(strata: Sequence[Stratum]) -> Corrected:
    """The corrected score minus the judge's. Both rest on the same tasks, so most of the tasks' variance cancels."""
    strata = _linearised(strata)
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


def share_scored(strata: Sequence[Stratum]) -> float:
    """The estimated share of the run's tasks that the reviewers would give a score."""
    return _run_mean(strata, [s.scored for s in strata])


def has_interval(strata: Sequence[Stratum]) -> bool:
    """Whether there are enough reviews with a score, and more than one cluster."""
    scored = [int(np.count_nonzero(np.broadcast_to(s.scored, s.low.shape))) for s in strata]
    return sum(n - 1 for n in scored if n) >= FEWEST and len({c for s in strata for c in s.clusters}) != 1


def narrowing(strata: Sequence[Stratum]) -> float | None:
    """By what share the judge's scores narrow the interval from the reviews alone. None if every task is reviewed."""
    reviews = _reviews(strata)
    if reviews.sum() == sum(len(s.tasks) for s in strata):
        return None
    helped, alone = (sum(bound.margin(reviews) for bound in _fit(strata, weight)[1:]) for weight in (None, 0))
    return 1 - helped / alone


def correlation(strata: Sequence[Stratum]) -> float | None:
    """Pearson's r of the judge's and the reviewers' scores, within strata. None where either never varies."""
    strata = _linearised(strata)
    judge = np.concatenate([s.judge - s.judge.mean() for s in strata])
    team = np.concatenate([s.low + s.high - (s.low + s.high).mean() for s in strata])
    scale = math.sqrt(float(judge @ judge) * float(team @ team))
    return float(judge @ team) / scale if scale > NO_WIDTH else None


def _linearised(strata: Sequence[Stratum]) -> Sequence[Stratum]:
    """Gives every task a value, such that their plain mean is the mean over the tasks that have a score.

    A task with no score gets that mean. The others lie further from it, the fewer they are.
    """
    share, tasks = share_scored(strata), np.concatenate([s.tasks for s in strata])
    known = tasks[~np.isnan(tasks)]
    if share == 1 and len(known) == len(tasks):
        return strata
    low = _run_mean(strata, [s.scored * s.low for s in strata]) / share
    high = _run_mean(strata, [s.scored * s.high for s in strata]) / share
    centre, stretch = (known.mean(), len(tasks) / len(known)) if len(known) else (0.0, 0.0)
    return [
        replace(
            s,
            tasks=centre + np.nan_to_num(s.tasks - centre) * stretch,
            judge=centre + np.nan_to_num(s.judge - centre) * stretch,
            low=low + s.scored * (s.low - low) / share,
            high=high + s.scored * (s.high - high) / share,
        )
        for s in strata
    ]


def _run_mean(strata: Sequence[Stratum], reviewed: Sequence[Floats | float]) -> float:
    return float(np.average([np.mean(values) for values in reviewed], weights=[len(s.tasks) for s in strata]))


def _result(
    strata: Sequence[Stratum], weight: float, low: _Bound, high: _Bound, least: float, most: float = 1.0
) -> Corrected:
    def cut(ends: tuple[float, float]) -> tuple[float, float]:
        return min(max(ends[0], least), most), min(max(ends[1], least), most)

    reviews, interval = _reviews(strata), None
    if has_interval(strata):
        ends = cut((low.mean - low.margin(reviews), high.mean + high.margin(reviews)))
        interval = ends if ends[1] - ends[0] > NO_WIDTH else None
    return Corrected(cut((low.mean, high.mean)), interval, weight)


def _fit(strata: Sequence[Stratum], weight: float | None) -> tuple[float, _Bound, _Bound]:
    strata, tuned = _linearised(strata), weight is None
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
    task_variance = float(shares @ (within + (means - mean) ** 2)) / sizes.sum() * _design_effect(strata, scores)

    # As for a regression estimator (Cochran, ch. 7): the fit takes a degree of freedom, and its slope is itself noisy.
    tuning = freedom / max(freedom - 2, 1) if tuned else 1.0
    influences = np.concatenate([r * share / n for r, share, n in zip(centred, shares, reviews, strict=True)])
    freedom_per_review = _freedom(influences, freedom) / reviews.sum()
    return _Bound(mean, sizes, variances, task_variance, tuning, freedom_per_review, 1 / share_scored(strata))


def _design_effect(strata: Sequence[Stratum], scores: Sequence[Floats]) -> float:
    """By what factor clusters add to the variance of the run's mean (Kish, 1965).

    Tasks of one cluster are taken to be as alike as either the judge or the reviewers find them.
    """
    clusters = [cluster for s in strata for cluster in s.clusters]
    if (units := len(set(clusters))) in (1, len(clusters)):
        return 1.0
    judged = _likeness(np.concatenate([s.tasks for s in strata]), clusters)
    reviewed = _likeness(np.concatenate(scores), [s.clusters[place] for s in strata for place in s.drawn])
    few = (t95(units - 1) / Z95) ** 2 if units < SMALL else 1.0
    return (1 + _cut(max(judged, reviewed)) * _others(clusters)) * few


def _likeness(values: Floats, clusters: Sequence[Hashable]) -> float:
    """The correlation within clusters that their standard error implies, or 0 where they cannot show it."""
    (clustered, _), (plain, _) = standard_error(values.tolist(), clusters), standard_error(values.tolist())
    return ((clustered / plain) ** 2 - 1) / _others(clusters) if clustered and plain and _others(clusters) else 0.0


def _others(clusters: Sequence[Hashable]) -> float:
    """How many other tasks share a task's cluster, on average."""
    return sum(size**2 for size in Counter(clusters).values()) / len(clusters) - 1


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
