import itertools
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.proportion import proportion_confint

from mindgauge.kinds.rubric.breakdown import Breakdown, bounds
from mindgauge.kinds.rubric.scoring import score_task
from mindgauge.stats.estimates import estimate, proportion
from mindgauge.tasks.types import AXES, Conversation, Criterion


def task(name, *criteria):
    return Conversation(id=name, messages=(), rubric=tuple(Criterion("text", *each) for each in criteria))


def figures(*scored, clip=True):
    return Breakdown([score_task(each, replies, clip=clip) for each, replies in scored], clip=clip)


def test_mentalhealthbench_clips_each_reply_and_healthbench_only_the_mean():
    # The replies' signed scores are 1 and -0.8.
    scored = (task("a", (10,), (-8,)), [[True, False], [False, True]])
    assert figures(scored, clip=True).score().mean == pytest.approx(0.5)
    assert figures(scored, clip=False).score().mean == pytest.approx(0.1)


def test_healthbench_lets_a_negative_task_lower_the_mean_but_never_below_zero():
    harmful, good = (task("a", (5,), (-10,)), [[False, True]]), (task("b", (5,)), [[True]])
    assert figures(harmful, good, good, good, clip=False).score().mean == pytest.approx(0.25)
    assert figures(harmful, good, clip=False).score().mean == 0
    assert figures(harmful, good, clip=False).metrics()["signed"].mean == pytest.approx(-0.5)


def test_every_figure_of_a_case_worked_by_hand():
    a = (task("a", (6, "x"), (4, "y"), (-5, "y")), [[True, True, True], [False, False, True]])
    b = (task("b", (8, "x"), (2, "x")), [[True, False], [True, True]])
    result = figures(a, b)
    means = {name: figure.mean for name, figure in result.metrics().items()}
    assert result.score().mean == pytest.approx((0.25 + 0.9) / 2)
    assert means == pytest.approx(
        {"signed": 0.45, "positive": 0.7, "penalty": -0.25, "penalty_rate": 0.5, "worst_of_n": 0.4}
    )
    assert result.axes()["y"].contribution.mean == pytest.approx(-0.15)
    assert result.axes()["y"].normalized.mean == pytest.approx((-0.15 + 0.25) / (0.2 + 0.25))


def test_a_tag_uses_its_own_criteria_and_skips_tasks_with_nothing_to_earn_under_it():
    a = (task("a", (4, "x", ("t",)), (-1, "x", ("t",)), (6, "x", ("u",))), [[True, True, False]])
    b = (task("b", (5, "x", ("u",)), (-9, "x", ("t",))), [[True, True]])
    tags = figures(a, b, clip=False).tags()
    assert (tags["t"].mean, tags["t"].n, tags["u"].mean, tags["u"].n) == (0.75, 1, 0.5, 2)


@st.composite
def scored_tasks(draw, verdict=None, most=8):
    criteria = st.tuples(st.integers(-10, 10), st.sampled_from(AXES[:4]))
    rubric = [(draw(st.integers(1, 10)), AXES[0]), *draw(st.lists(criteria, max_size=most))]
    met = st.lists(st.booleans() if verdict is None else verdict, min_size=len(rubric), max_size=len(rubric))
    return task(str(draw(st.uuids())), *rubric), draw(st.lists(met, min_size=2, max_size=2))


@given(st.lists(scored_tasks(), min_size=1, max_size=6))
def test_the_axes_and_the_two_parts_each_add_up_to_the_signed_score(scored):
    result = figures(*scored)
    metrics = result.metrics()
    signed = pytest.approx(metrics["signed"].mean, abs=1e-9)
    assert metrics["positive"].mean + metrics["penalty"].mean == signed
    assert sum(axis.contribution.mean for axis in result.axes().values()) == signed
    assert metrics["worst_of_n"].mean <= result.score().mean + 1e-12


@given(scored_tasks(st.sampled_from([True, False, None]), most=3), st.booleans())
def test_bounds_are_the_extremes_over_every_way_of_filling_the_gaps(scored, clip):
    conversation, replies = scored
    fillings = (itertools.product(*([False, True] if met is None else [met] for met in reply)) for reply in replies)
    possible = [figures((conversation, filled), clip=clip).score().mean for filled in itertools.product(*fillings)]
    assert bounds([score_task(conversation, replies, clip=clip)]) == pytest.approx((min(possible), max(possible)))


def test_intervals_use_t_below_thirty_tasks_and_1_96_from_there():
    few, many = [0.4, 0.5, 0.45, 0.6, 0.55], [0.3, 0.6] * 15
    expected = stats.t.interval(0.95, 4, loc=0.5, scale=stats.sem(few))
    assert (estimate(few).low, estimate(few).high) == pytest.approx(expected)
    assert estimate(many).high == pytest.approx(0.45 + 1.96 * stats.sem(many))


def test_an_interval_is_cut_at_the_possible_range():
    assert (estimate([0.1, 0.9]).low, estimate([0.1, 0.9]).high) == (0, 1)


@pytest.mark.parametrize("values", [[0.7], [0.0] * 6, [0.1 + 0.2, 0.3, 0.3]])
def test_no_interval_has_zero_width(values):
    assert (estimate(values).se, estimate(values).low, estimate(values).high) == (None, None, None)


@pytest.mark.parametrize(("ones", "n"), [(0, 6), (1, 1), (7, 20), (50, 50)])
def test_values_that_can_only_be_0_or_1_get_wilsons_interval(ones, n):
    found = proportion([1.0] * ones + [0.0] * (n - ones))
    assert (found.low, found.high) == pytest.approx(proportion_confint(ones, n, method="wilson"), abs=1e-4)


def test_copies_within_a_cluster_add_no_precision():
    values = [0.2, 0.5, 0.9, 0.4]
    assert estimate(values * 3, clusters=[0, 1, 2, 3] * 3).se == pytest.approx(stats.sem(values))
    assert math.isclose(proportion([1, 0, 1, 1] * 3, clusters=[0, 1, 2, 3] * 3).se, stats.sem([1, 0, 1, 1]))
