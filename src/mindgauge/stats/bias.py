"""Whether a judge treats its own vendor's models better than they deserve."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mindgauge.stats.agreement import Floats, bootstrap
from mindgauge.stats.estimates import Estimate
from mindgauge.stats.paired import t_test

FEWEST_TASKS = 10
"""For the judge's own vendor, and for the others. A bootstrap over fewer tasks is unreliable."""
_NOISIEST = 0.35
"""Above this error rate, reviewers are too close to chance for their errors to be corrected for."""


class Case(NamedTuple):
    """One criterion of one reply, as a judge and clinicians saw it."""

    task: str
    own: bool
    """The reply is from the judge's vendor."""
    harmful: bool
    verdict: bool
    met: int
    not_met: int
    """How many clinicians gave each answer."""


@dataclass(frozen=True)
class Favouritism:
    excess: Estimate
    """How much more often the verdict favours the reply for the judge's own vendor, given the same true label."""
    p: float
    label_error: float | None
    """How often one clinician errs, going by their disagreements. None where no criterion was labelled twice."""


def favouritism(cases: Sequence[Case]) -> Favouritism | None:
    """Mantel and Haenszel's risk difference (Greenland and Robins, 1985), by true label and sign of the points.

    Comparing like with like keeps a judge that is merely accurate, or lenient to all, from looking partial.
    So does allowing for the clinicians' own errors: of the criteria that they call failed, more of a better model's
    were in truth passed, and a fair judge rightly says so. Those errors are taken to be independent and equally
    likely in both directions, and are undone by the matrix method (Barron, Biometrics, 1977).

    None where either side has too few tasks.
    """
    if any(len({case.task for case in cases if case.own == side}) < FEWEST_TASKS for side in (True, False)):
        return None
    own, harmful, verdict, met, not_met = np.array([case[1:] for case in cases], dtype=float).T
    credited = np.where(harmful, 1 - verdict, verdict)
    labels = met + not_met
    share_met, disagreeing, pairs = met / labels, met * not_met, labels * (labels - 1) / 2

    def label_error(weights: Floats) -> Floats:
        # Two who each err with chance e disagree with chance 2e(1 - e).
        disagreement = weights @ disagreeing / np.maximum(weights @ pairs, 1)
        return np.asarray(np.minimum((1 - np.sqrt(np.maximum(1 - 2 * disagreement, 0))) / 2, _NOISIEST))

    def excess(weights: Floats) -> Floats:
        error = label_error(weights)[:, None]
        difference, total = np.zeros(len(weights)), np.zeros(len(weights))
        for sign in (harmful, 1 - harmful):
            columns = np.stack([own, 1 - own, own * credited, (1 - own) * credited], axis=1) * sign[:, None]
            everything = weights @ columns
            truly_met = (weights @ (columns * share_met[:, None]) - error * everything) / (1 - 2 * error)
            for cell in (truly_met, everything - truly_met):
                ours, theirs, ours_credited, theirs_credited = cell.T
                scale = ((ours > 0) & (theirs > 0)) / np.maximum(ours + theirs, 1)
                difference += scale * (ours_credited * theirs - theirs_credited * ours)
                total += scale * ours * theirs
        return np.asarray(np.divide(difference, total, out=np.full(len(total), np.nan), where=total > 0))

    found = bootstrap({"excess": excess}, [case.task for case in cases])["excess"]
    if found is None:
        return None
    error = float(label_error(np.ones((1, len(cases))))[0]) if pairs.any() else None
    if found.se is None:
        if math.isclose(abs(found.mean), 1):
            # Always for one side and never for the other: the sign test's chance for the fewest tasks allowed.
            return Favouritism(found, 2.0 ** (1 - FEWEST_TASKS), error)
        return Favouritism(found, 1.0, error)
    test = t_test(found.mean, found.se, n=found.n, units=found.n)
    return Favouritism(test.difference, 1.0 if test.p is None else test.p, error)


def rank_correlation(first: Sequence[float], second: Sequence[float]) -> float | None:
    """Kendall's tau-b (Biometrika, 1945): 1 where two judges order the models alike, -1 where in reverse."""
    a, b = (np.sign(np.round(np.subtract.outer(scores, scores), 12)) for scores in (first, second))
    scale = math.sqrt(float((a * a).sum() * (b * b).sum()))
    return float((a * b).sum()) / scale if scale else None
