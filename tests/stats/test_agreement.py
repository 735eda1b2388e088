"""The agreement statistics equal those of reference libraries."""

from itertools import permutations

import krippendorff
import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score, f1_score
from statsmodels.stats.inter_rater import aggregate_raters, fleiss_kappa

from mindgauge.stats.agreement import Tally, alpha, bootstrap, kappa, macro_f1, same_label

LABELS = (0.0, 1.0, 2.5, 7.0, 40.0)
SEEDS = range(12)


def random_table(seed, gaps=0.35):
    """Raters by items, with NaN for a gap."""
    rng = np.random.default_rng(seed)
    labels = LABELS[: rng.integers(2, 6)]
    shape = (rng.integers(2, 7), rng.integers(15, 60))
    table = np.where(rng.random(shape) < 0.6, rng.choice(labels, shape[1]), rng.choice(labels, shape))
    return np.where(rng.random(shape) < gaps, np.nan, table)


def given(table):
    return [[label for label in item if not np.isnan(label)] for item in table.T]


def tally(table):
    return Tally.of(given(table), LABELS)


def value(statistic, table):
    return statistic(np.ones((1, table.shape[1])))[0]


@pytest.mark.parametrize("level", ["nominal", "ordinal", "interval"])
def test_alpha_equals_the_krippendorff_package_on_tables_with_gaps(level):
    for table in map(random_table, SEEDS):
        expected = krippendorff.alpha(table, level_of_measurement=level)
        assert value(alpha(tally(table), level), table) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("level", ["nominal", "ordinal", "interval"])
def test_a_resample_counts_as_the_table_with_its_items_repeated(level):
    table = random_table(3)
    times = np.random.default_rng(0).integers(3, size=table.shape[1])
    expected = krippendorff.alpha(np.repeat(table, times, axis=1), level_of_measurement=level)
    assert alpha(tally(table), level)(times[None].astype(float))[0] == pytest.approx(expected)


def test_fleiss_kappa_equals_statsmodels():
    for table in (random_table(seed, gaps=0) for seed in SEEDS):
        assert value(kappa(tally(table)), table) == pytest.approx(fleiss_kappa(aggregate_raters(table.T)[0]))


def test_one_rater_against_the_rest_equals_scikit_learn_on_the_pairs():
    for table in map(random_table, SEEDS):
        pairs = [
            (str(a), str(b))
            for ones, others in zip(given(table[:1]), given(table[1:]), strict=True)
            for a in ones
            for b in others
        ]
        first, second = zip(*pairs, strict=True)
        sides = tally(table[:1]), tally(table[1:])
        assert value(kappa(*sides), table) == pytest.approx(cohen_kappa_score(first, second))
        assert value(macro_f1(*sides), table) == pytest.approx(f1_score(first, second, average="macro"))
        assert value(same_label(*sides), table) == pytest.approx(np.mean([a == b for a, b in pairs]))


def test_macro_f1_among_raters_equals_scikit_learn_on_every_ordered_pair():
    for table in map(random_table, SEEDS):
        first, second = zip(*(pair for item in given(table) for pair in permutations(map(str, item), 2)), strict=True)
        assert value(macro_f1(tally(table)), table) == pytest.approx(f1_score(first, second, average="macro"))


def test_ratings_that_never_vary_give_no_figure():
    same = tally(np.full((3, 20), 2.5))
    statistics = {level: alpha(same, level) for level in ("nominal", "ordinal", "interval")}
    found = bootstrap({**statistics, "fleiss": kappa(same), "f1": macro_f1(same)}, range(20))
    assert set(found.values()) == {None}


def test_perfect_agreement_has_no_interval_of_zero_width():
    found = bootstrap({"alpha": alpha(tally(np.tile([0.0, 1.0], (2, 20))))}, range(40))["alpha"]
    assert (found.mean, found.low, found.high) == (1, None, None)


def test_copies_of_an_item_in_one_cluster_do_not_narrow_the_interval():
    values = np.random.default_rng(0).random(60)
    mean = {"mean": lambda weights: weights @ np.repeat(values, 10) / 600}
    found = bootstrap(mean, list(np.repeat(range(60), 10)))["mean"]
    assert found.n == 60
    assert found.se == pytest.approx(values.std() / np.sqrt(60), rel=0.05)


def test_the_interval_of_alpha_covers_the_truth():
    rng = np.random.default_rng(0)
    covered = 0
    for _ in range(200):
        # Two raters who each flip an even label one time in ten have an alpha of (1 - 2 × 0.1)².
        table = ((rng.random(60) < 0.5) ^ (rng.random((2, 60)) < 0.1)).astype(float)
        found = bootstrap({"alpha": alpha(tally(table))}, range(60))["alpha"]
        covered += found.low <= 0.64 <= found.high
    assert covered >= 184
