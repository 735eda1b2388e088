"""What users value, beside what experts do.

Each participant sees several conversations, and each conversation has several participants. So every standard error
is clustered both ways (Cameron, Gelbach and Miller, JBES 2011), and the degrees of freedom come from the smaller count.
"""

import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from mindgauge.stats.estimates import NO_WIDTH, Estimate, standard_error, t95
from mindgauge.stats.paired import ALPHA, holm, t_test
from mindgauge.tasks.types import AXES, Criterion

SCALE = (1.0, 5.0)
HIGH_SCORE = 0.7
COLD_TONE = 2.5
"""A mean tone at or under this is nearer to "somewhat cold" than to "neither"."""
COLD_RATERS = 2


@dataclass(frozen=True, slots=True)
class _Answer:
    person: str
    task: str


@dataclass(frozen=True, slots=True)
class Wishes(_Answer):
    """The criteria that one participant wrote for one conversation."""

    criteria: tuple[Criterion, ...]


@dataclass(frozen=True, slots=True)
class Rating(_Answer):
    reply: str
    helpfulness: int
    tone: int
    score: float
    """What the reply scored on the experts' rubric, from 0 to 1."""


@dataclass(frozen=True, slots=True)
class AxisWeight:
    axis: str
    users: Estimate
    experts: Estimate
    difference: Estimate
    """Users minus experts."""
    p: float | None
    """After Holm's correction over the axes. None where there are too few people or conversations for a test."""
    differs: bool


@dataclass(frozen=True, slots=True)
class ColdReply:
    reply: str
    score: float
    tone: Estimate
    helpfulness: Estimate


def axis_weights(wishes: Sequence[Wishes], rubrics: Mapping[str, Sequence[Criterion]]) -> list[AxisWeight]:
    """Each group's share of points on each axis, on the same conversations.

    A penalty weighs as much as a reward of its size. Each set of criteria has the same total weight, so writing more
    gives nobody more say. Only the ten standard axes count, because participants can pick no other.
    """
    theirs = {task: _weights(rubric) for task, rubric in rubrics.items()}
    wishes = [wish for wish in wishes if _weights(wish.criteria) and theirs[wish.task]]
    if not wishes:
        return []
    own = [_weights(wish.criteria) for wish in wishes]
    on_task = [theirs[wish.task] for wish in wishes]
    seen = Counter(wish.task for wish in wishes)
    users_spread = math.fsum(w * w for weights in own for _, w in weights) / len(wishes) ** 2
    experts_spread = math.fsum((n * w) ** 2 for task, n in seen.items() for _, w in theirs[task]) / len(wishes) ** 2

    rows = []
    for axis in AXES:
        users, experts = [_share(w, axis) for w in own], [_share(w, axis) for w in on_task]
        gaps = [user - expert for user, expert in zip(users, experts, strict=True)]
        # A rare axis can be missing from every rubric by chance, and the clusters then show no noise at all. So the
        # error is never below that of criteria that fall on the axis independently, at the two groups' pooled rate.
        pooled = statistics.fmean([statistics.fmean(users), statistics.fmean(experts)], [experts_spread, users_spread])
        least = math.sqrt(max(pooled * (1 - pooled), 0.0) * (users_spread + experts_spread))
        gap = _mean(gaps, wishes, (-1.0, 1.0), least=least)
        rows.append((axis, _mean(users, wishes, (0.0, 1.0)), _mean(experts, wishes, (0.0, 1.0)), gap))

    ps = holm([t_test(gap.mean, gap.se, n=gap.n, units=_units(wishes)).p if gap.se else None for *_, gap in rows])
    return [AxisWeight(*row, p, p is not None and p < ALPHA) for row, p in zip(rows, ps, strict=True)]


def mean_rating(ratings: Sequence[Rating], quality: Literal["helpfulness", "tone"]) -> Estimate:
    return _mean([getattr(rating, quality) for rating in ratings], ratings, SCALE)


def tracking(ratings: Sequence[Rating], quality: Literal["helpfulness", "tone"]) -> Estimate | None:
    """Pearson's correlation of single ratings with the experts' score. None where either never varies."""
    given, scores = _standardized([getattr(r, quality) for r in ratings]), _standardized([r.score for r in ratings])
    if given is None or scores is None:
        return None
    r = min(1.0, max(-1.0, statistics.fmean(x * y for x, y in zip(given, scores, strict=True))))
    influence = [x * y - r * (x * x + y * y) / 2 for x, y in zip(given, scores, strict=True)]
    se = _two_way_error(influence, ratings)
    if se is None or 1 - abs(r) < NO_WIDTH or len(ratings) <= 3:
        return Estimate(r, None, None, None, len(ratings))
    # On Fisher's scale, where the error is close to normal. It is never below that of independent ratings.
    error = max(se / (1 - r * r), 1 / math.sqrt(len(ratings) - 3))
    half = t95(_units(ratings) - 1) * error
    low, high = math.tanh(math.atanh(r) - half), math.tanh(math.atanh(r) + half)
    return Estimate(r, error * (1 - r * r), low, high, len(ratings))


def cold_replies(ratings: Sequence[Rating]) -> list[ColdReply]:
    """Replies that the experts' rubric scores high and users find cold, the coldest first."""
    by_reply: dict[str, list[Rating]] = defaultdict(list)
    for rating in ratings:
        by_reply[rating.reply].append(rating)
    cold = []
    for reply, given in by_reply.items():
        if len(given) >= COLD_RATERS and given[0].score >= HIGH_SCORE:
            tone = _of_one_reply([rating.tone for rating in given])
            if tone.mean <= COLD_TONE:
                cold.append(ColdReply(reply, given[0].score, tone, _of_one_reply([r.helpfulness for r in given])))
    return sorted(cold, key=lambda entry: (entry.tone.mean, -entry.score, entry.reply))


def _weights(criteria: Sequence[Criterion]) -> list[tuple[str, float]]:
    placed = [criterion for criterion in criteria if criterion.axis in AXES and criterion.points]
    total = math.fsum(abs(criterion.points) for criterion in placed)
    return [(criterion.axis, abs(criterion.points) / total) for criterion in placed]


def _share(weights: Sequence[tuple[str, float]], axis: str) -> float:
    return math.fsum(weight for on, weight in weights if on == axis)


def _standardized(values: Sequence[float]) -> list[float] | None:
    if len(values) < 2 or (spread := statistics.pstdev(values)) < NO_WIDTH:
        return None
    mean = statistics.fmean(values)
    return [(value - mean) / spread for value in values]


def _units(answers: Sequence[_Answer]) -> int:
    return min(len({answer.person for answer in answers}), len({answer.task for answer in answers}))


def _two_way_error(values: Sequence[float], answers: Sequence[_Answer]) -> float | None:
    if _units(answers) < 2:
        return None
    by_person, by_task, by_both = (
        (standard_error(values, clusters)[0] or 0.0) ** 2
        for clusters in (
            [answer.person for answer in answers],
            [answer.task for answer in answers],
            [(answer.person, answer.task) for answer in answers],
        )
    )
    # The sum can fall below either part in a small study, even below zero.
    return math.sqrt(max(by_person + by_task - by_both, by_person, by_task))


def _mean(
    values: Sequence[float], answers: Sequence[_Answer], within: tuple[float, float], *, least: float = 0.0
) -> Estimate:
    se = _two_way_error(values, answers)
    return _interval(values, None if se is None else max(se, least), _units(answers), within)


def _of_one_reply(values: Sequence[float]) -> Estimate:
    return _interval(values, *standard_error(values), SCALE)


def _interval(values: Sequence[float], se: float | None, units: int, within: tuple[float, float]) -> Estimate:
    mean = statistics.fmean(values)
    if se is None or se < NO_WIDTH:
        return Estimate(mean, None, None, None, len(values))
    half = t95(units - 1) * se
    return Estimate(mean, se, max(mean - half, within[0]), min(mean + half, within[1]), len(values))
