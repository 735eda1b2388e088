import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.weightstats import DescrStatsW

from mindgauge.stats.gate import (
    CONVERSATION_GUARD,
    EXAM_GUARD,
    Evidence,
    Interval,
    Result,
    against,
    decided,
    growth_to_settle,
    guarded_interval,
)
from mindgauge.stats.paired import Design, Span

TRIALS = 10_000


def evidence(least, most=None, *, guard=CONVERSATION_GUARD, ends=(-1, 1)):
    values = Span.of(least, most)
    design = Design(range(values.least.shape[-1]))
    return Evidence(design.mean(values), design.standard_error(values), design.units, guard, ends, ends)


def pass_rate(steps, margin, **options):
    return np.mean(against(guarded_interval(evidence(steps, **options)), -margin).least == Result.PASS)


@pytest.mark.parametrize("ends", [(-1, 1), (0, 1)])
def test_the_guard_is_two_pseudo_values_of_weight_one_half(ends):
    values = np.random.default_rng(0).uniform(0.1, 0.4, 30)
    weighted = DescrStatsW([*values, *ends], weights=[1] * 30 + [0.5, 0.5])
    half = stats.t.ppf(0.975, 29) * weighted.std_mean
    found = guarded_interval(evidence(values, ends=ends))
    assert (found.low.least, found.high.most) == pytest.approx((weighted.mean - half, weighted.mean + half))


@pytest.mark.parametrize(
    ("low", "high", "result"),
    [(-0.02, 0.1, Result.PASS), (-0.021, -0.02, Result.INCONCLUSIVE), (-0.1, -0.021, Result.FAIL)],
)
def test_a_low_end_on_the_margin_passes_and_a_high_end_on_it_does_not_fail(low, high, result):
    assert decided(against(Interval(Span.of(low), Span.of(high)), -0.02)) is result


def test_one_task_settles_nothing():
    assert decided(against(guarded_interval(evidence([0.9])), -0.5)) is Result.INCONCLUSIVE


@pytest.mark.parametrize("n", [30, 300])
@pytest.mark.parametrize("margin", [0.02, 0.05, 0.1])
@pytest.mark.parametrize(("rare", "noise"), [(False, 0.15), (True, 0.0), (True, 0.05)])
def test_a_candidate_worse_by_exactly_the_margin_rarely_passes_and_is_covered(n, margin, rare, noise):
    random = np.random.default_rng(n)
    loss = 0.6 * (random.random((TRIALS, n)) < margin / 0.6) if rare else margin
    interval = guarded_interval(evidence(random.normal(0, noise, (TRIALS, n)) - loss))
    assert np.mean(against(interval, -margin).least == Result.PASS) <= 0.05
    assert np.mean((interval.low.least <= -margin) & (-margin <= interval.high.most)) >= 0.93


def test_without_the_guard_rare_drops_would_pass_one_time_in_three():
    steps = -0.6 * (np.random.default_rng(0).random((TRIALS, 30)) < 0.02 / 0.6)
    assert pass_rate(steps, 0.02, guard=0) > 0.33
    assert pass_rate(steps, 0.02) == 0


@pytest.mark.parametrize("n", [30, 300])
@pytest.mark.parametrize(("drop", "guard"), [(0.6, CONVERSATION_GUARD), (1.0, EXAM_GUARD)])
def test_no_margin_lets_rare_drops_pass_more_than_5_percent_of_the_time(n, drop, guard):
    # Exact, not simulated: for each number of drops, the margin at which that number just passes.
    counts = np.arange(n // 4)
    margins = -guarded_interval(evidence(-drop * (np.arange(n) < counts[:, None]), guard=guard)).low.least
    assert stats.binom.cdf(counts, n, margins / drop).max() <= 0.05


def test_an_equal_candidate_passes_once_the_run_is_large_enough():
    assert pass_rate(np.random.default_rng(0).normal(0, 0.15, (1000, 300)), 0.04) > 0.95


def test_the_bounds_of_a_run_with_gaps_hold_for_every_way_of_filling_them():
    random = np.random.default_rng(3)
    clusters, rows = random.integers(12, size=25), list(random.choice(["x", "y"], 25))
    design = Design(list(clusters), rows)

    def interval(values):
        mean, se = design.mean(values), design.standard_error(values)
        return guarded_interval(Evidence(mean, se, design.units, CONVERSATION_GUARD, (-1, 1), (-1, 1)))

    for _ in range(30):
        least = random.uniform(-0.5, 0.3, 25)
        width = random.uniform(0, 0.7, 25) * (random.random(25) < 0.15)
        bounds = interval(Span.of(least, least + width))
        filled = interval(Span.of(least + width * random.choice([0, 0.3, 0.7, 1], (200, 25))))
        for end, within in ((filled.low, bounds.low), (filled.high, bounds.high)):
            assert within.least - 1e-12 <= end.least.min() <= end.most.max() <= within.most + 1e-12


def test_a_run_of_the_size_that_it_asks_for_settles_and_a_much_smaller_one_does_not():
    steps = np.tile([-0.2, 0.0, 0.2], 10)
    copies = growth_to_settle(evidence(steps), -0.02)
    assert pass_rate(np.tile(steps, int(copies) + 1), 0.02) == 1
    assert pass_rate(np.tile(steps, int(0.8 * copies)), 0.02) == 0
    assert growth_to_settle(evidence(steps - 0.02), -0.02) is None
