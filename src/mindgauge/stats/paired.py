"""Differences between two runs on the same tasks, and Holm's correction for testing many of them."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from statistics import fmean

from mindgauge.stats.estimates import NO_WIDTH, Estimate, standard_error, t95

ALPHA = 0.05


@dataclass(frozen=True, slots=True)
class Paired:
    difference: Estimate
    p: float | None
    """Two-sided. None where the tasks give no test: there is one unit, or nothing differs."""


def paired(differences: Sequence[float], clusters: Sequence[Hashable], *, reach: float = 1.0) -> Paired:
    """The paired t test. `reach` is the largest difference that a task can show."""
    se, units = standard_error(differences, clusters)
    return t_test(fmean(differences), se or 0.0, n=len(differences), units=units, reach=reach)


def t_test(mean: float, se: float, *, n: int, units: int, reach: float = 1.0) -> Paired:
    if units < 2 or se <= NO_WIDTH:
        mean = mean if abs(mean) > NO_WIDTH else 0.0
        # Where every unit moved by the same amount, t is infinite, so the p-value is the sign test's.
        return Paired(Estimate(mean, None, None, None, n), 0.5 ** (units - 1) if mean and units > 1 else None)
    half = t95(units - 1) * se
    from scipy.special import stdtr  # Slow to import, and a run need not wait for it.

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
