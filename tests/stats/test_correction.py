"""The corrected score, against hand calculations and in seeded simulations."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.correction import paired, read_scores, try_out
from mindgauge.stats.correction import Stratum, correct, correction, reviews_to_halve
from mindgauge.stats.estimates import estimate

SIZES = (650, 221, 344)
POINTS = np.array([8, 5, 4, 3, -7])
ROUNDS = 1000


def stratum(tasks, reviewed, high=None):
    """The first tasks are the reviewed ones."""
    tasks, n = np.array(tasks, dtype=float), len(reviewed)
    low = np.array(reviewed, dtype=float)
    return Stratum(
        tasks=tasks, drawn=np.arange(n), judge=tasks[:n], low=low, high=low if high is None else np.array(high)
    )


def rubric_world(rng, generosity, quality=0.55, clip=True, size=40_000, replies=4):
    """True and judged scores of many tasks' replies. The judge passes `generosity` of what a reply got wrong."""
    chance = rng.beta(3 * quality, 3 * (1 - quality), (size, 1, 1))
    good = rng.random((size, replies, len(POINTS))) < chance
    seen = np.where(good, rng.random(good.shape) > 0.03, rng.random(good.shape) < generosity)
    scores = [(g == (POINTS > 0)) @ POINTS / POINTS[POINTS > 0].sum() for g in (good, seen)]
    return [s.clip(0) if clip else s for s in scores]


def simulate(worlds, reviewed, *, sizes=SIZES, skips=(0, 0, 0), rounds=ROUNDS):
    """Coverage, and the mean width of the corrected interval and of that from the reviews alone."""
    rng = np.random.default_rng(1)
    truth = np.average([true.mean() for true, _ in worlds], weights=sizes)
    task_means = [judged.mean(axis=1) for _, judged in worlds]
    covered, widths, alone = [], [], []
    for turn in range(rounds):
        strata = []
        for (true, judged), means, size, n, skip in zip(worlds, task_means, sizes, reviewed, skips, strict=True):
            tasks = rng.integers(len(true), size=size)
            score = true[tasks[:n], 0]
            # Reviewers skip the worst replies most, so dropping the skips would flatter the model.
            skipped = rng.random(n) < skip * 2 * (1 - score)
            low, high = np.where(skipped, 0.0, score), np.where(skipped, 1.0, score)
            strata.append(
                Stratum(tasks=means[tasks], drawn=np.arange(n), judge=judged[tasks[:n], 0], low=low, high=high)
            )
        low, high = correct(strata).interval
        covered.append(low <= truth <= high)
        widths.append(high - low)
        if turn < 100:
            alone.append(np.ptp(correct(strata, weight=0).interval))
    return np.mean(covered), np.mean(widths), np.mean(alone)


@pytest.fixture(scope="module")
def generous():
    world = rubric_world(np.random.default_rng(0), generosity=0.255)
    assert world[1].mean() - world[0].mean() == pytest.approx(0.10, abs=0.005)
    return [world] * 3


@pytest.fixture(scope="module")
def uneven():
    rng = np.random.default_rng(0)
    return [rubric_world(rng, *setting) for setting in ((0.05, 0.7), (0.25, 0.5), (0.5, 0.35))]


def test_a_judge_ten_points_too_generous_is_corrected_with_100_reviews(generous):
    coverage, width, alone = simulate(generous, (54, 18, 28))
    assert 0.93 <= coverage <= 0.98
    assert width < 0.8 * alone


def test_coverage_holds_with_40_reviews(generous):
    coverage, width, alone = simulate(generous, (22, 7, 11))
    assert coverage >= 0.93
    assert width < alone


@pytest.mark.parametrize("skips", [(0, 0, 0), (0.0, 0.05, 0.2)])
@pytest.mark.parametrize("reviewed", [(8, 8, 24), (20, 30, 50)])
def test_coverage_holds_when_bias_skips_and_share_drawn_differ_by_acuity(uneven, reviewed, skips):
    assert simulate(uneven, reviewed, skips=skips, rounds=500)[0] >= 0.93


@pytest.mark.parametrize("rate", [0.04, 0.12])
def test_coverage_holds_for_a_judge_that_is_exact_but_for_rare_large_errors(rate):
    rng = np.random.default_rng(0)
    judged = rng.uniform(0.7, 1, (40_000, 1))
    true = judged - 0.7 * (rng.random(judged.shape) < rate)
    assert simulate([(true, judged)] * 3, (22, 7, 11), rounds=500)[0] >= 0.93


def test_coverage_holds_when_most_of_a_small_run_is_reviewed(generous):
    assert simulate(generous, (20, 2, 12), sizes=(25, 2, 15), rounds=500)[0] >= 0.93


def test_coverage_holds_for_unclipped_replies():
    world = rubric_world(np.random.default_rng(0), 0.25, clip=False)
    assert simulate([world] * 3, (22, 7, 11), rounds=500)[0] >= 0.93


def test_a_judge_that_guesses_costs_next_to_nothing(generous):
    true, judged = generous[0]
    coverage, width, alone = simulate([(true, judged[::-1])] * 3, (22, 7, 11), rounds=500)
    assert coverage >= 0.93
    assert width < 1.05 * alone


def test_a_constant_bias_is_taken_off_and_strata_count_by_size():
    large = stratum([0.3, 0.5, 0.7] * 30, [0.2, 0.4, 0.6])
    small = stratum([0.6, 0.8] * 5, [0.2, 0.4, 0.2, 0.4])
    result = correct([large, small])
    assert result.weight == pytest.approx(1)
    assert result.bounds == pytest.approx((0.9 * 0.4 + 0.1 * 0.3,) * 2)


def test_a_skip_widens_the_result_by_its_share():
    result = correct([stratum([0.5] * 50, [0.5, 0.5, 0.5, 0.5, 0], high=[0.5, 0.5, 0.5, 0.5, 1])])
    assert result.bounds == pytest.approx((0.4, 0.6))
    assert result.interval[0] < 0.4 < 0.6 < result.interval[1]


def test_reviews_that_all_agree_with_the_judge_do_not_make_it_exact():
    low, high = correct([stratum([0.5] * 1000, [0.5] * 20)]).interval
    assert high - low > 0.2


def test_reviewing_every_task_gives_the_reviewers_own_estimate():
    rng = np.random.default_rng(0)
    true = rng.random(300)
    result = correct([stratum(true + rng.normal(0.1, 0.1, 300), true)])
    own = estimate(list(true))
    assert result.bounds[0] == pytest.approx(own.mean)
    # Student's t against 1.96.
    assert result.interval == pytest.approx((own.low, own.high), abs=3e-4)


def test_three_reviews_give_no_interval():
    assert correct([stratum([0.2, 0.4, 0.9, 0.5], [0.1, 0.4, 0.6])]).interval is None


def test_the_promised_reviews_do_halve_the_interval():
    rng = np.random.default_rng(0)
    true, judged = (scores[:5000, 0] for scores in rubric_world(rng, 0.25, size=5000))
    first = [stratum(judged, true[:150])]
    more = reviews_to_halve(first)
    then = [stratum(judged, true[: 150 + more])]
    assert np.ptp(correct(then).interval) / np.ptp(correct(first).interval) == pytest.approx(0.5, abs=0.05)


def test_no_number_of_reviews_halves_an_interval_that_comes_from_the_tasks():
    rng = np.random.default_rng(0)
    true = rng.random(200)
    assert reviews_to_halve([stratum(true + rng.normal(0, 0.05, 200), true[:100])]) is None


def test_the_correction_is_the_gap_between_the_scores_and_its_interval_covers_the_judges_bias(generous):
    rng, (true, judged) = np.random.default_rng(0), generous[0]
    bias, covered = judged[:, 0].mean() - true[:, 0].mean(), []
    for _ in range(400):
        tasks = rng.integers(len(true), size=120)
        strata = [stratum(judged[tasks, 0], true[tasks[:60], 0])]
        gap = correction(strata)
        covered.append(gap.interval[0] <= -bias <= gap.interval[1])
    assert np.mean(covered) >= 0.93
    assert gap.bounds[0] == pytest.approx(correct(strata).bounds[0] - judged[tasks, 0].mean())
    assert np.ptp(gap.interval) < np.ptp(correct(strata).interval)


def test_where_few_tasks_have_a_score_the_interval_covers_the_mean_of_those():
    """The judge overlooks the condition in a third of the tasks where it arose, and those went worst."""
    rng, covered = np.random.default_rng(2), []
    for _ in range(400):
        applies, overlooked = rng.random(600) < 0.3, rng.random(600) < 1 / 3
        true = (rng.random(600) < np.where(overlooked, 0.2, 0.8)) * applies * 1.0
        judged = np.where(applies & ~overlooked, true, np.nan)
        part = replace(stratum(judged, true[:100]), scored=applies[:100] * 1.0)
        low, high = correct([part]).interval
        covered.append(low <= 0.2 / 3 + 0.8 * 2 / 3 <= high)
    assert 0.93 <= np.mean(covered) <= 0.99


@pytest.mark.parametrize("judge_sees", [1, 0])
def test_the_interval_allows_for_clusters_even_where_the_judge_cannot_see_them(judge_sees):
    rng, clusters, covered = np.random.default_rng(3), np.tile(np.arange(20), 10), []
    for _ in range(300):
        clusters = rng.permutation(clusters)
        true = 0.5 + rng.uniform(-0.3, 0.3, 20)[clusters] + rng.uniform(-0.1, 0.1, 200)
        judged = judge_sees * true + rng.uniform(0, 0.1, 200)
        low, high = correct([replace(stratum(judged, true[:80]), clusters=clusters.tolist())]).interval
        covered.append(low <= 0.5 <= high)
    assert 0.92 <= np.mean(covered) <= 0.99


def test_on_real_ratings_the_correction_removes_a_judges_generosity(shared_data):
    scores = read_scores(shared_data / "mentalalign" / "ratings.csv.gz")
    published = {"gpt4o": 4.76, "gemini": 4.65}
    assert {m: 1 + 4 * np.mean(list(scores["human"][m].values())) for m in published} == pytest.approx(
        published, abs=0.01
    )
    people, judged = paired(scores, "gpt-4o", "qwen_3")
    found = try_out(people, judged, 300)
    assert judged.mean() - people.mean() > 4 * found.margin
    assert found.coverage >= 0.92 and found.margin < 0.035
