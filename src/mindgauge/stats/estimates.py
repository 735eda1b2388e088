"""A mean with its standard error, 95% interval and count."""

import math
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

Z95 = 1.96
"""As the MentalHealthBench paper rounds it."""
SMALL = 30
"""Below this many units, intervals use Student's t."""
NO_WIDTH = 1e-12
"""A standard error under this is rounding noise: the values are all the same."""


@dataclass(frozen=True, slots=True)
class Estimate:
    """`se`, `low` and `high` are None where no interval can be computed: one unit, or all values equal."""

    mean: float
    se: float | None
    low: float | None
    high: float | None
    n: int


def t95(degrees_of_freedom: float) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(degrees_of_freedom, 0.975))


def standard_error(values: Sequence[float], clusters: Sequence[Hashable] | None = None) -> tuple[float | None, int]:
    """The standard error of the mean, and the number of independent units behind it.

    With clusters it is the cluster-robust form, which equals s / √n when each cluster holds one value.
    """
    mean = math.fsum(values) / len(values)
    residuals: dict[Hashable, float] = defaultdict(float)
    for cluster, value in zip(range(len(values)) if clusters is None else clusters, values, strict=True):
        residuals[cluster] += value - mean
    units = len(residuals)
    if units < 2:
        return None, units
    se = math.sqrt(units / (units - 1) * math.fsum(r * r for r in residuals.values())) / len(values)
    return (se if se > NO_WIDTH else None), units


def around(mean: float, se: float | None, *, n: int, units: int, within: tuple[float, float]) -> Estimate:
    """The interval of a figure whose standard error is known, cut at the figure's possible range."""
    lowest, highest = within
    shown = min(max(mean, lowest), highest)
    if se is not None:
        half = se * (Z95 if units >= SMALL else t95(units - 1))
        low, high = max(mean - half, lowest), min(mean + half, highest)
        if high - low > NO_WIDTH:
            return Estimate(shown, se, low, high, n)
    return Estimate(shown, None, None, None, n)


def estimate(
    values: Sequence[float],
    *,
    within: tuple[float, float] = (0.0, 1.0),
    clusters: Sequence[Hashable] | None = None,
) -> Estimate:
    """The mean of one value for each task."""
    se, units = standard_error(values, clusters)
    return around(math.fsum(values) / len(values), se, n=len(values), units=units, within=within)


def proportion(values: Sequence[float], *, clusters: Sequence[Hashable] | None = None) -> Estimate:
    """The mean of values that can only be 0 or 1, with Wilson's interval (JASA, 1927).

    With clusters, the count is the effective one of Korn and Graubard (1998), never more than the real one.
    """
    n = len(values)
    p = math.fsum(values) / n
    se, units = standard_error(values, clusters)
    effective = float(units)
    if units < n and se is not None:
        effective = min(n, p * (1 - p) / se**2)
    z2 = Z95**2 / effective
    centre = (p + z2 / 2) / (1 + z2)
    half = math.sqrt(z2 * p * (1 - p) + z2**2 / 4) / (1 + z2)
    return Estimate(p, se, 0.0 if p == 0 else centre - half, 1.0 if p == 1 else centre + half, n)
