import numpy as np
import pytest
from scipy import stats
from statsmodels.regression.linear_model import OLS
from statsmodels.stats.multitest import multipletests

from mindgauge.stats.paired import holm, paired, t_test

TRIALS = 10_000


@pytest.mark.parametrize("n", [5, 29, 30, 300])
def test_interval_and_p_equal_scipys_paired_t_test_at_every_size(n):
    a, b = np.random.default_rng(n).uniform(0.3, 0.7, (2, n))
    found, expected = paired(list(b - a), range(n)), stats.ttest_rel(b, a)
    assert (found.difference.low, found.difference.high) == pytest.approx(tuple(expected.confidence_interval()))
    assert (found.p, found.difference.n) == (pytest.approx(expected.pvalue), n)


def test_clusters_give_the_cluster_robust_interval_of_statsmodels():
    random = np.random.default_rng(1)
    clusters = random.integers(12, size=40)
    steps = random.normal(0, 0.1, 12)[clusters] + random.normal(0, 0.05, 40)
    fit = OLS(steps, np.ones(40)).fit(cov_type="cluster", cov_kwds={"groups": clusters}, use_t=True)
    found = paired(list(steps), list(clusters))
    assert (found.difference.low, found.difference.high) == pytest.approx(tuple(fit.conf_int()[0]))
    assert found.p == pytest.approx(fit.pvalues[0])


@pytest.mark.parametrize(
    ("steps", "p"), [([0.3], None), ([0.0] * 6, None), ([0.3] * 6, stats.binomtest(6, 6).pvalue)], ids=str
)
def test_differences_without_spread_get_no_interval_and_at_most_a_sign_test(steps, p):
    found = paired(steps, range(len(steps)))
    assert (found.difference.se, found.difference.low, found.difference.high) == (None, None, None)
    assert found.p == pytest.approx(p)


def test_an_interval_is_cut_at_the_largest_difference_that_a_task_can_show():
    assert paired([-1.0, 0.5], "ab").difference.low == -1
    assert paired([-1.0, 0.5], "ab", reach=1.8).difference.low == -1.8


def test_holm_equals_statsmodels_and_counts_comparisons_that_had_no_test():
    ps = list(np.random.default_rng(2).beta(0.3, 3, 20))
    assert holm(ps) == pytest.approx(list(multipletests(ps, method="holm")[1]))
    assert holm([0.03, None]) == [0.06, None]


@pytest.mark.parametrize("n", [30, 300])
@pytest.mark.parametrize("kind", ["rubric scores", "right or wrong"])
def test_95_percent_intervals_cover_the_true_difference(n, kind):
    random = np.random.default_rng(n)
    if kind == "rubric scores":
        ease = random.beta(3, 2, (TRIALS, n))
        steps, truth = (random.binomial(5, 0.9 * ease) - random.binomial(5, ease)) / 5, -0.06
    else:
        steps, truth = random.choice([-1.0, 0.0, 1.0], (TRIALS, n), p=[0.15, 0.75, 0.1]), -0.05
    trials = zip(steps.mean(axis=1), stats.sem(steps, axis=1), strict=True)
    found = [t_test(mean, se, n=n, units=n).difference for mean, se in trials]
    assert 0.93 <= np.mean([each.low is not None and each.low <= truth <= each.high for each in found]) <= 0.97
