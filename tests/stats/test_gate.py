import numpy as np
import pytest
from scipy import stats

from benchmarks.gate import LOSSES, draw, noise, passes, passes_sequentially, replies_bought
from mindgauge.stats.gate import Interval, Mean, Resampled, Result, Span, growth_to_settle

TRIALS = 1000
"""`make bench` runs ten times as many, at more sizes and margins."""


def mean_of(least, most=None, *, clusters=None, ends=(-1, 1)):
    names = [f"{n:04}" for n in (range(len(least)) if clusters is None else clusters)]
    return Mean(Span.of(least, most), np.ones(len(least)), names, ends)


def in_order(mean):
    return mean.sequential(list(dict.fromkeys(mean.clusters)))[1]


@pytest.mark.parametrize(("n", "right"), [(1, 1), (2, 1), (30, 0), (59, 59), (100, 93), (1215, 1200), (20_000, 12_000)])
def test_on_all_or_nothing_values_the_bounds_are_clopper_pearsons(n, right):
    found = mean_of(np.arange(n) < right, ends=(0, 1)).interval()
    expected = stats.binomtest(right, n).proportion_ci(0.9, method="exact")
    assert (found.low.least, found.high.most) == pytest.approx(tuple(expected), abs=1e-7)


def test_with_clusters_the_bound_is_the_quantile_that_sampling_gaffkes_weights_gives():
    random = np.random.default_rng(0)
    clusters, values = np.repeat(np.arange(12), random.integers(1, 6, 12)), random.normal(0, 0.3, 60)
    values = values[: len(clusters)]
    sums, sizes = np.bincount(clusters, values), np.bincount(clusters)
    weights = random.dirichlet(np.ones(13), 200_000)
    means = weights @ [*sums, -1.9 * sizes.max()] / (weights @ [*sizes, sizes.max()])
    found = mean_of(values, clusters=clusters, ends=(-1.9, 1.9)).interval()
    assert found.low.least == pytest.approx(np.quantile(means, 0.05), abs=0.005)


def test_resampling_a_plain_mean_gives_gaffkes_bounds():
    before, after = np.random.default_rng(1).uniform(0, 1, (2, 40))

    def resampled(values):
        return Resampled(lambda w, extra: Span.of(w @ [*values, extra == "best"] / w.sum(axis=1)), len(values))

    difference, exact = resampled(after).minus(resampled(before)), mean_of(after - before).interval()
    found = difference.interval()
    assert difference.mean.least == pytest.approx(np.mean(after - before))
    assert (found.low.least, found.high.most) == pytest.approx((+exact.low.least, +exact.high.most), abs=0.01)


@pytest.mark.parametrize(
    ("low", "high", "result"),
    [(-0.02, 0.1, Result.PASS), (-0.021, -0.02, Result.INCONCLUSIVE), (-0.1, -0.021, Result.FAIL)],
)
def test_a_lower_bound_on_the_margin_passes_and_an_upper_bound_on_it_does_not_fail(low, high, result):
    assert Interval(Span.of(low), Span.of(high)).against(-0.02) == (result, result)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(("tasks", "margin"), [(30, 0.1), (300, 0.05)])
def test_a_release_worse_by_exactly_the_margin_passes_at_most_5_percent_of_the_time(loss, tasks, margin):
    sums, sizes = draw(loss, tasks, margin, TRIALS)
    assert sums.sum() / sizes.sum() == pytest.approx(-margin, rel=0.1)
    limit = stats.binom.ppf(0.995, TRIALS, 0.05) / TRIALS
    assert passes(sums, sizes, margin).mean() <= limit
    assert passes_sequentially(sums, sizes, margin, bad_ones_late=True).mean() <= limit


def test_the_simulation_decides_as_the_gate_does():
    steps = noise(np.random.default_rng(2), (20, 100), 0)
    ones = np.ones_like(steps)
    for simulated, interval in ((passes, Mean.interval), (passes_sequentially, in_order)):
        found = [interval(mean_of(trial)).low.least >= -0.05 for trial in steps]
        assert list(simulated(steps, ones, 0.05)) == found
        assert 0 < sum(found) < 20


@pytest.mark.parametrize("drop", [0.6, 1.0])
def test_no_margin_lets_rare_drops_pass_more_than_5_percent_of_the_time(drop):
    # Exact, not simulated: for each number of drops in 100 tasks, the margin at which that number just passes.
    counts = np.arange(25)
    margins = np.array([-mean_of(-drop * (np.arange(100) < count)).interval().low.least for count in counts])
    assert stats.binom.cdf(counts, 100, margins / drop).max() <= 0.05 + 1e-6


def test_an_equal_release_passes_at_300_tasks_and_sequentially_on_a_twentieth_of_the_published_replies():
    steps = noise(np.random.default_rng(0), (300, 600), 0)
    assert passes(steps[:, :300], np.ones((300, 300)), 0.05).mean() > 0.93
    bought, passed, _ = replies_bought(steps, 0.05)
    assert np.median(bought) <= 4860 / 20
    assert passed.mean() > 0.95


def test_the_sequential_bound_is_where_the_gamblers_capital_reaches_20():
    # After 100 equal tasks, a stake s against a drop of m has grown to (1 + s m / (1 - m)) ^ 100.
    margin = -in_order(mean_of(np.zeros(100))).low.least
    assert np.mean([(1 + s * margin / (1 - margin)) ** 100 for s in np.linspace(0.1, 0.95, 8)]) == pytest.approx(20)


@pytest.mark.parametrize("interval", [Mean.interval, in_order])
def test_the_bounds_of_a_run_with_gaps_hold_for_every_way_of_filling_them(interval):
    random = np.random.default_rng(3)
    clusters, least = np.sort(random.integers(40, size=80)), random.uniform(-0.5, 0.3, 80)
    width = random.uniform(0, 0.7, 80) * (random.random(80) < 0.15)
    bounds = interval(mean_of(least, least + width, clusters=clusters))
    assert bounds.low.least < bounds.low.most
    for _ in range(15):
        filled = interval(mean_of(least + width * random.choice([0, 0.3, 0.7, 1], 80), clusters=clusters))
        for end, within in ((filled.low, bounds.low), (filled.high, bounds.high)):
            assert within.least - 1e-9 <= end.least <= within.most + 1e-9


@pytest.mark.parametrize("interval", [Mean.interval, in_order])
@pytest.mark.parametrize("value", [-1.0, 0.0, 1.0])
@pytest.mark.parametrize("n", [1, 5000])
def test_values_that_are_all_equal_or_at_an_end_still_get_bounds_around_them(interval, value, n):
    found = interval(mean_of(np.full(n, value)))
    assert -1 <= found.low.least <= value <= found.high.most <= 1
    assert 0 < found.high.most - found.low.least <= (2 if n == 1 else 0.005)


def test_a_run_of_the_size_that_it_asks_for_settles_and_a_much_smaller_one_does_not():
    steps = np.tile([-0.2, 0.0, 0.2], 10)
    copies = growth_to_settle(mean_of(steps), -0.02)
    assert mean_of(np.tile(steps, int(copies) + 1)).interval().against(-0.02)[0] == Result.PASS
    assert mean_of(np.tile(steps, int(0.8 * copies))).interval().against(-0.02)[0] == Result.INCONCLUSIVE
    assert growth_to_settle(mean_of(steps - 0.02), -0.02) is None
