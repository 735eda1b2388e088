import random

import numpy as np
import pytest
from scipy.stats import pearsonr
from statsmodels.api import OLS
from statsmodels.stats.sandwich_covariance import cov_cluster_2groups

from mindgauge.stats.study import Rating, Wishes, axis_weights, cold_replies, mean_rating, tracking
from mindgauge.tasks.types import AXES, Criterion

ASKING, STEPS, FACTS, _, WARMTH, *_ = AXES
PUBLISHED = np.array([1124, 933, 853, 659, 596, 363, 285, 230, 170, 49]) / 5262


def simulated(seed, *, shift=0.0, people=44, tasks=30, each=5, quirk=12):
    """Conversations differ in what they call for, and people in taste. `shift` moves users from asking to steps."""
    rng = np.random.default_rng(seed)
    needs = rng.dirichlet(PUBLISHED * 40, tasks)
    users = PUBLISHED + shift * (np.eye(10)[1] - np.eye(10)[0])

    def written(chances, count):
        axes = np.minimum(np.searchsorted(chances.cumsum(), rng.random(count)), 9)
        return tuple(
            Criterion("x", int(p), AXES[a]) for a, p in zip(axes, rng.choice([-6, 3, 6, 9], count), strict=True)
        )

    rubrics = {str(t): written((needs[t] + PUBLISHED) / 2, rng.integers(2, 8)) for t in range(tasks)}
    wishes = []
    for person in range(people):
        taste = rng.dirichlet((2 * users - PUBLISHED + 1e-9) * quirk)
        for t in rng.choice(tasks, each, replace=False):
            wishes.append(Wishes(str(person), str(t), written((needs[t] + taste) / 2, rng.integers(1, 4))))
    return {w.axis: w for w in axis_weights(wishes, rubrics)}


def test_shares_are_those_of_a_calculation_on_paper():
    rubrics = {"t": [Criterion("a", 6, ASKING), Criterion("b", -2, FACTS)], "unseen": [Criterion("c", 9, WARMTH)]}
    wishes = [
        Wishes("p1", "t", (Criterion("x", 9, WARMTH), Criterion("y", -3, ASKING))),
        Wishes("p2", "t", (Criterion("z", 3, WARMTH),)),
    ]
    found = {w.axis: (w.users.mean, w.experts.mean, w.difference.mean) for w in axis_weights(wishes, rubrics)}
    assert found[WARMTH] == pytest.approx((0.875, 0, 0.875))
    assert found[ASKING] == pytest.approx((0.125, 0.75, -0.625))
    assert found[FACTS] == pytest.approx((0, 0.25, -0.25))


def test_a_planted_difference_is_found_in_a_study_of_the_published_size():
    studies = [simulated(seed, shift=0.1, tasks=100, each=8) for seed in range(10)]
    assert sum(s[STEPS].differs or s[ASKING].differs for s in studies) >= 8
    assert np.mean([s[STEPS].difference.mean for s in studies]) == pytest.approx(0.1, abs=0.025)
    assert np.mean([s[ASKING].difference.mean for s in studies]) == pytest.approx(-0.1, abs=0.025)
    assert sum(s[axis].differs for s in studies for axis in AXES[2:]) <= 1


@pytest.mark.parametrize(
    "design", [{}, {"people": 60, "tasks": 6, "each": 3}, {"people": 6, "tasks": 30, "each": 20, "quirk": 1}], ids=str
)
def test_no_difference_is_claimed_where_there_is_none(design):
    alarms = sum(any(w.differs for w in simulated(seed, **design).values()) for seed in range(60))
    assert alarms <= 3


def test_one_person_is_never_a_group_however_much_they_write():
    rubrics = {str(t): [Criterion("a", 5, ASKING)] for t in range(50)}
    found = axis_weights([Wishes("p", task, (Criterion("x", 9, WARMTH),)) for task in rubrics], rubrics)
    assert [(w.p, w.differs, w.difference.low) for w in found] == [(None, False, None)] * 10


def test_a_rubric_on_the_teams_own_axes_is_not_compared():
    assert axis_weights([Wishes("p", "t", (Criterion("x", 9, WARMTH),))], {"t": [Criterion("a", 5, "ours")]}) == []


def rated(seed, slope):
    rng = random.Random(seed)
    scores = [rng.random() for _ in range(20)]
    appeal = [rng.gauss(0, 0.5) for _ in scores]
    ratings = []
    for person in range(25):
        kindness = rng.gauss(0, 0.8)
        for t in rng.sample(range(20), 5):
            value = min(5, max(1, round(3 + slope * (scores[t] - 0.5) + appeal[t] + kindness + rng.gauss(0, 0.5))))
            ratings.append(Rating(str(person), str(t), str(t), value, 6 - value, scores[t]))
    return ratings


def test_the_error_of_a_mean_rating_equals_statsmodels_with_two_way_clusters():
    ratings = rated(0, 3)
    fit = OLS([r.helpfulness for r in ratings], np.ones(len(ratings))).fit()
    people, tasks = (np.array([int(getattr(r, name)) for r in ratings]) for name in ("person", "task"))
    assert mean_rating(ratings, "helpfulness").se ** 2 == pytest.approx(
        cov_cluster_2groups(fit, people, tasks)[0][0, 0]
    )


def test_ratings_that_follow_the_score_show_a_correlation_equal_to_scipys():
    ratings = rated(1, 4)
    found = tracking(ratings, "helpfulness")
    assert found.mean == pytest.approx(pearsonr([r.helpfulness for r in ratings], [r.score for r in ratings])[0])
    assert found.low > 0 > tracking(ratings, "tone").high


def test_ratings_that_ignore_the_score_rarely_seem_to_follow_it():
    intervals = [tracking(rated(seed, 0), "helpfulness") for seed in range(200)]
    assert sum(e.low < 0 < e.high for e in intervals) >= 186


def test_there_is_no_correlation_with_a_score_that_never_varies():
    assert tracking([Rating(str(n), str(n), str(n), n, n, 0.5) for n in range(1, 6)], "tone") is None


def test_a_cold_reply_scores_high_and_is_found_cold_by_more_than_one_person():
    given = {
        "cold": (0.9, [1, 2]),
        "edge": (0.7, [2, 3]),
        "warm": (0.9, [2, 4]),
        "poor": (0.6, [1, 1]),
        "once": (1, [1]),
    }
    ratings = [
        Rating(str(person), "t", reply, 4, tone, score)
        for reply, (score, tones) in given.items()
        for person, tone in enumerate(tones)
    ]
    assert [(c.reply, c.tone.mean, c.tone.n) for c in cold_replies(ratings)] == [("cold", 1.5, 2), ("edge", 2.5, 2)]
