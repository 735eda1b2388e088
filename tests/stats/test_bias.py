"""A planted vendor bias is found, and a fair judge is left alone."""

import numpy as np
import pytest
from scipy.stats import kendalltau

from mindgauge.stats.bias import Case, favouritism, rank_correlation

ROUNDS = 40


def cases(rng, *, error, favour=0.0, lenient=0.0, label_error=0.0, tasks=60):
    """The judge's vendor makes the better model, which is what misleads a comparison of scores."""
    found = []
    for own, quality in ((True, 0.75), (False, 0.4)):
        shape = (tasks, 5)
        harmful = np.broadcast_to(np.arange(5) == 4, shape)
        good = rng.random(shape) < rng.beta(5 * quality, 5 * (1 - quality), (tasks, 1))
        credited = (good ^ (rng.random(shape) < error)) | (rng.random(shape) < favour * own)
        verdict = (credited ^ harmful) | (rng.random(shape) < lenient)
        reviewers = np.where(np.arange(tasks) % 3 == 0, 2, 1)[:, None]
        met = rng.binomial(reviewers, np.where(good ^ harmful, 1 - label_error, label_error))
        found += [
            Case(str(t), own, harmful[t, c], verdict[t, c], met[t, c], reviewers[t, 0] - met[t, c])
            for t, c in np.ndindex(shape)
        ]
    return found


def flagged(**settings):
    rng = np.random.default_rng(0)
    results = [favouritism(cases(rng, **settings)) for _ in range(ROUNDS)]
    return np.mean([r.p < 0.05 and r.excess.mean > 0 for r in results]), np.mean([r.excess.mean for r in results])


def test_a_planted_bias_is_flagged():
    assert flagged(error=0.05, favour=0.35)[0] >= 0.95


@pytest.mark.parametrize(
    "judge", [{"error": 0.05}, {"error": 0.12}, {"error": 0.05, "lenient": 0.3}, {"error": 0.05, "label_error": 0.1}]
)
def test_a_fair_judge_is_not_flagged_more_often_than_chance_allows(judge):
    rate, excess = flagged(**judge)
    assert rate <= 0.075
    assert abs(excess) < 0.02


def test_with_exact_labels_the_figure_is_the_mantel_haenszel_risk_difference():
    sample = cases(np.random.default_rng(0), error=0.1, favour=0.2)
    tables = np.zeros((2, 2, 4))
    for case in sample:
        tables[int(not case.own), int(case.verdict == case.harmful), 2 * case.harmful + (case.met > 0)] += 1
    sides = tables.sum(axis=1)
    weights = sides.prod(axis=0) / sides.sum(axis=0)
    rates = tables[:, 0] / sides
    assert favouritism(sample).excess.mean == pytest.approx(np.average(rates[0] - rates[1], weights=weights))


def test_a_judge_that_never_errs_shows_no_favour():
    result = favouritism(cases(np.random.default_rng(0), error=0))
    assert (result.excess.mean, result.p) == (pytest.approx(0), 1)


def test_a_handful_of_tasks_supports_no_claim():
    assert favouritism(cases(np.random.default_rng(0), error=0, favour=1, tasks=6)) is None


def test_rank_correlation_equals_scipy_with_ties():
    first, second = np.random.default_rng(0).integers(4, size=(2, 9)).astype(float)
    assert rank_correlation(first, second) == pytest.approx(kendalltau(first, second).statistic)
