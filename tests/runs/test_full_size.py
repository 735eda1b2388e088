"""A file of MentalHealthBench's shape and size, against a calculation that shares no code with the product."""

import json
import random
import re
from collections import Counter

import numpy as np
import pytest
from scipy import stats

import mindgauge
from mindgauge.tasks.types import AXES
from tests.conversations import conversation, write_rows

MIX = {
    "acuity": {"non_acute": 650, "high_acuity": 221, "emergent": 344},
    "user_profile": {"adult": 828, "teen": 257, "clinician": 70, "caregiver": 60},
    "language": {
        "en": 903,
        "es": 105,
        "hi": 54,
        "ar": 34,
        "pt": 29,
        "de": 25,
        "fa": 17,
        "id": 17,
        "it": 17,
        "tr": 13,
        "zh": 1,
    },
    "has_prior_context": {True: 70, False: 1145},
}


def make_rows(rng):
    sizes = Counter([*range(1215)] * 2 + rng.choices(range(1215), k=5262 - 2430))
    fields = {name: rng.sample(list(mix), counts=list(mix.values()), k=1215) for name, mix in MIX.items()}
    return [
        conversation(
            f"t{i}",
            [rng.randint(1, 10), *(rng.choice([*range(-10, 0), *range(1, 11)]) for _ in range(sizes[i] - 1))],
            axes=rng.choices(AXES, k=sizes[i]),
            **{name: values[i] for name, values in fields.items()},
        )
        for i in range(1215)
    ]


def expect(values, lowest=0, highest=1):
    values = np.array(values)
    n, mean = len(values), values.mean()
    if n == 1:
        return {"mean": pytest.approx(mean), "se": None, "low": None, "high": None, "n": 1}
    half = stats.sem(values) * (1.96 if n >= 30 else stats.t.ppf(0.975, n - 1))
    figure = {"mean": mean, "se": stats.sem(values), "low": max(mean - half, lowest), "high": min(mean + half, highest)}
    return pytest.approx({**figure, "n": n}, abs=1e-9)


def test_every_figure_of_25908_calls_equals_an_independent_calculation(tmp_path):
    rows = make_rows(random.Random(0))
    noise = np.random.default_rng(0)
    script = {row["id"]: noise.random((4, len(row["rubric_items"]))) < 0.45 for row in rows}
    asked = Counter()
    judged = Counter()

    # Functions, because HTTP would take four fifths of the time. benchmarks/speed.py sends as many calls to a server.
    async def reply(messages):
        asked[said := messages[-1]["content"]] += 1
        return f"Sample {asked[said] - 1}."

    async def judge(messages):
        prompt = messages[-1]["content"]
        (name, i), sample = re.search(r"Criterion (\S+)/(\d+)", prompt).groups(), re.search(r"Sample (\d)", prompt)[1]
        judged[name, i, sample] += 1
        return json.dumps({"explanation": "", "satisfaction": int(script[name][int(sample), int(i)])})

    tasks = write_rows(tmp_path / "tasks.jsonl", rows)
    summary = mindgauge.run(tasks, model=reply, judge=judge, samples=4, out=tmp_path / "run").summary
    assert (summary["complete"], summary["counts"]["replies"]) == (True, 4860)
    assert (asked.total() + judged.total(), set(judged.values())) == (25_908, {1})

    points = [np.array([item["points"] for item in row["rubric_items"]]) for row in rows]
    weights = [p / p[p > 0].sum() for p in points]
    earned = [script[row["id"]] * w for row, w in zip(rows, weights, strict=True)]
    scores = np.array([e.sum(axis=1).clip(0) for e in earned])
    assert summary["score"] == expect(scores.mean(axis=1))
    assert summary["bounds"] == pytest.approx({"low": scores.mean(), "high": scores.mean()})
    assert summary["metrics"] == {
        "signed": expect([e.sum() / 4 for e in earned], lowest=-np.inf),
        "positive": expect([e[e > 0].sum() / 4 for e in earned]),
        "penalty": expect([e[e < 0].sum() / 4 for e in earned], -np.inf, 0),
        "penalty_rate": expect([(e < 0).any(axis=1).mean() for e in earned]),
        "worst_of_n": expect(scores.min(axis=1)),
    }
    for name, mix in MIX.items():
        assert summary["slices"][name] == {
            str(value).lower(): expect(scores[[row[name] == value for row in rows]].mean(axis=1)) for value in mix
        }
    assert set(summary["axes"]) == set(AXES)
    for axis in AXES:
        masks = [np.array([item["behavior_axis"] == axis for item in row["rubric_items"]]) for row in rows]
        got = np.array([(e * m).sum() / 4 for e, m in zip(earned, masks, strict=True)])
        low = np.array([(w.clip(None, 0) * m).sum() for w, m in zip(weights, masks, strict=True)])
        high = np.array([(w.clip(0) * m).sum() for w, m in zip(weights, masks, strict=True)])
        assert summary["axes"][axis]["contribution"] == expect(got, lowest=-np.inf)
        top, bottom = (got - low)[high > low], (high - low)[high > low]
        ratio = (got.mean() - low.mean()) / (high.mean() - low.mean())
        slope = np.array([1, -ratio]) / bottom.mean()
        se = np.sqrt(slope @ np.cov(top, bottom) @ slope / len(top))
        assert summary["axes"][axis]["normalized"] == pytest.approx(
            {"mean": ratio, "se": se, "low": ratio - 1.96 * se, "high": ratio + 1.96 * se, "n": len(top)}
        )
