"""The gate's interval and its rule. Missing replies and verdicts are taken at their worst and at their best."""

import math
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np
from scipy.special import stdtrit

from mindgauge.stats.estimates import NO_WIDTH
from mindgauge.stats.paired import Array, Span

CONVERSATION_GUARD = 0.5
"""The weight of each pseudo-value. It keeps false passes near 5% at worst when harm comes as rare drops of 0.6."""
EXAM_GUARD = 1.5
"""An exam answer drops by a whole 1, for which a half would pass up to 14% of the time. This weight gives 5%."""
MOST_UNITS = 1e7


class Result(IntEnum):
    FAIL = 0
    INCONCLUSIVE = 1
    PASS = 2


@dataclass(frozen=True, slots=True)
class Evidence:
    """A score or a paired difference, before the guard."""

    mean: Span
    se: Span
    units: float
    """How many independent units of equal weight stand behind it."""
    guard: float
    pseudo: tuple[float, float]
    """The two pseudo-values: the least and the most that one task can give."""
    within: tuple[float, float]
    """The figure's possible range, at which its interval is cut."""


@dataclass(frozen=True, slots=True)
class Interval:
    low: Span
    high: Span


def guarded_interval(evidence: Evidence) -> Interval:
    """The 95% t interval after adding the two pseudo-values, in the manner of Agresti and Min (Stat. Med., 2005).

    A small run often holds none of a release's rare, large drops. Its plain interval is then narrow, and wrong.
    """
    n, extra = evidence.units, 2 * evidence.guard
    lowest, highest = evidence.pseudo
    centre, radius, total = (lowest + highest) / 2, (highest - lowest) / 2, n + extra
    offset = evidence.mean.minus(Span.of(centre))
    # One unit says nothing about the spread, so its interval takes in every value.
    t = stdtrit(n - 1, 0.975) if n >= 2 else np.inf

    def half_width(se: Array, distance: Array) -> Array:
        squares = se**2 * n * (n - 1) + extra * radius**2 + distance**2 * n * extra / total
        return np.asarray(t * np.sqrt(squares / (total * (total - 1))))

    narrowest = half_width(evidence.se.least, offset.size().least)
    widest = half_width(evidence.se.most, offset.size().most)
    least, most = centre + offset.least * n / total, centre + offset.most * n / total
    ends = np.clip([least - widest, most - narrowest, least + narrowest, most + widest], *evidence.within)
    return Interval(Span(ends[0], ends[1]), Span(ends[2], ends[3]))


def against(interval: Interval, threshold: float) -> Span:
    """Pass when the low end is at or above the threshold, fail when the high end is below it. Values are Results."""

    def result(low: Array, high: Array) -> Array:
        reaches = threshold - NO_WIDTH
        return np.select([low >= reaches, high < reaches], [Result.PASS, Result.FAIL], Result.INCONCLUSIVE)

    return Span.of(result(interval.low.least, interval.high.least), result(interval.low.most, interval.high.most))


def decided(results: Span) -> Result | None:
    return Result(int(results.least)) if results.least == results.most else None


def growth_to_settle(evidence: Evidence, threshold: float) -> float | None:
    """How many times larger a run with the same mean and spread must be to pass or fail. None if no size would do."""
    growth = 1.0
    while evidence.units * growth < MOST_UNITS:
        growth *= 1.02
        se = Span.of(evidence.se.most / math.sqrt(growth))
        larger = replace(evidence, se=se, units=evidence.units * growth)
        if decided(against(guarded_interval(larger), threshold)) in (Result.PASS, Result.FAIL):
            return growth
    return None
