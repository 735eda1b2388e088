"""One-sided 95% lower bounds on a mean that hold whatever the shape of the values, at any number of tasks.

Both take each cluster's sum of values, each cluster's size, and the lowest value that a task can have. A mean is
above `m` exactly when the clusters' `sum - m * size` is positive on average, so that is what they test.
For an upper bound, negate the values.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from mindgauge.stats.estimates import NO_WIDTH

Array = NDArray[np.float64]

RISK = 0.05
"""How often a bound may lie above the true mean."""
STAKES = np.linspace(0.1, 0.95, 8)
"""The shares of their capital that the sequential test's gamblers put at risk on each cluster."""


def gaffke_bound(sums: Array, sizes: Array, lowest: float, *, copies: float = 1.0) -> float:
    """Gaffke's (2005) bound, for a number of clusters fixed in advance. On values of 0 or 1 it is Clopper-Pearson's.

    `copies` gives the bound of a run that holds each cluster that many times.
    """
    highest = float((sums / sizes).max())
    if highest <= lowest + NO_WIDTH:
        return lowest
    return _root(lambda mean: gaffke_p(sums, sizes, lowest, mean, copies) - RISK, lowest, highest)


def gaffke_p(sums: Array, sizes: Array, lowest: float, mean: float, copies: float = 1.0) -> float:
    """The p-value against a true mean of at most `mean`.

    Add one cluster that is as large and as bad as possible, and give every cluster a random exponential weight.
    This is the chance that the weighted mean is then below `mean`.
    """
    excess, counts = np.unique(sums - mean * sizes, return_counts=True)
    return _chance_below_zero(np.append(excess, (lowest - mean) * sizes.max()), np.append(counts * copies, 1))


def _chance_below_zero(values: Array, counts: Array) -> float:
    """Of the sum of the values, each taken `counts` times with independent exponential weights.

    Sampling the weights would let a close call depend on the seed. This inverts the sum's characteristic function
    instead (Davies, 1973), and is exact to about six digits.
    """
    values = values / math.sqrt(counts @ values**2)
    # The step sets the range that the inversion resolves: here, 20 standard deviations beyond the sum's mean.
    step, terms = 2 * math.pi / (abs(counts @ values) + 20), 24
    while terms < 10_000 and counts @ np.log1p((terms * step * values) ** 2) < 32:
        terms = terms * 3 // 2
    k = np.arange(terms) + 0.5
    grid = np.outer(k * step, values)
    return float(0.5 - np.sum(np.sin(np.arctan(grid) @ counts) * np.exp(-np.log1p(grid**2) @ counts / 2) / k) / math.pi)


def betting_bound(sums: Array, sizes: Array, lowest: float, largest: float) -> float:
    """A bound that stays valid however often it is looked at, for clusters that arrive in a random order.

    `largest` is the size of the largest cluster that could have arrived.
    """

    def surplus(mean: float) -> float:
        return min(float(capital(sums, sizes, lowest, largest, mean).max()) * RISK, 2) - 1

    start, highest = lowest + 1e-9, (sums / sizes).max()
    return _root(surplus, start, highest) if surplus(start) > 0 else lowest


def _root(function: Callable[[float], float], low: float, high: float) -> float:
    from scipy.optimize import brentq  # Half a second, which a run should not wait for.

    return float(brentq(function, low, high, xtol=1e-10, maxiter=500))


def capital(sums: Array, sizes: Array, lowest: float, largest: float, mean: float) -> Array:
    """After each cluster, along the last axis: the capital of gamblers who bet that the true mean is above `mean`.

    If it is not, the game is at best fair, and their capital ever grows 20-fold with a chance of at most 5% (Waudby-
    Smith and Ramdas, 2024). Each gambler's stake is fixed, so a lower value can never raise the capital. That is
    what lets the gate fill a gap at its worst and its best.
    """
    returns = (sums - mean * sizes) / ((mean - lowest) * largest)
    with np.errstate(over="ignore"):
        return np.asarray(sum(np.cumprod(1 + stake * returns, axis=-1) for stake in STAKES) / len(STAKES))
