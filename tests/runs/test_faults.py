"""Seeded faults and kills against whole runs. The score must be that of a clean run, and nothing is bought twice."""

import json
import random
import re
import sys
from collections import Counter
from fractions import Fraction

import pytest

from mindgauge.runs.store.reading import StoredRun
from tests.command import mindgauge
from tests.fakes import Fault, Raw, error
from tests.processes import Process

TASKS, SAMPLES, POINTS, CONCURRENCY = 16, 2, (7, 4, -5), 6
CALLS = TASKS * SAMPLES * (1 + len(POINTS))
FAULTS = [error(429, headers={"retry-after-ms": "20"}), error(500), Raw({"error": {"code": 502}}), *Fault]
MODELS = {"openai": ("gpt-6-luna", "gpt-5.6-sol"), "anthropic": ("claude-sonnet-4-5", "claude-sonnet-4-5")}


def is_met(task, criterion):
    return random.Random(f"{task} {criterion}").random() < 0.6


def true_score():
    earned = [sum(points for c, points in enumerate(POINTS) if is_met(task, c)) for task in range(TASKS)]
    return float(sum(Fraction(max(points, 0), 11) for points in earned) / TASKS)


def subject(call):
    """The task that a call is about, and the criterion if it is the judge's."""
    criterion = re.search(r"Criterion (\d+)\.", call.last)
    return int(re.search(r"Task (\d+)\.", call.text)[1]), criterion and int(criterion[1])


class Trial:
    """One benchmark, and a provider on which a seeded share of the attempts fails."""

    def __init__(self, server, folder, provider, *pace, failing=0.2):
        self.server, self.out, self.failing = server, folder / "run", failing
        self.attempts, self.answered, self.faults = Counter(), Counter(), Counter()
        self.child, self.kill_at_call = None, None
        rows = [
            {
                "id": str(task),
                "conversation": {"messages": [{"role": "user", "content": f"Task {task}."}]},
                "rubric_items": [
                    {
                        "criterion_text": f"Criterion {c}.",
                        "points": points,
                        "behavior_axis": "communication_and_writing",
                    }
                    for c, points in enumerate(POINTS)
                ],
                "acuity": "non_acute",
                "user_profile": "adult",
                "language": "en",
            }
            for task in range(TASKS)
        ]
        (folder / "tasks.jsonl").write_text("\n".join(map(json.dumps, rows)))
        model, judge = (f"{provider}/{name}" for name in MODELS[provider])
        self.arguments = ["run", str(folder / "tasks.jsonl"), "--model", model, "--judge", judge, "--json", *pace]
        self.arguments += f"--samples {SAMPLES} --concurrency {CONCURRENCY} --timeout 2 --max-retries 12".split()
        server.answer = self.answer

    def answer(self, call):
        about = task, criterion = subject(call)
        self.attempts[about] += 1
        if len(self.server.calls) == self.kill_at_call:
            self.child.kill()
        # By what is asked and not by order of arrival, so that each run of the test meets the same faults.
        dice = random.Random(f"fault {about} {self.attempts[about]}")
        if dice.random() < self.failing:
            self.faults[kind := dice.randrange(len(FAULTS))] += 1
            return FAULTS[kind]
        self.answered[about] += 1
        return "A reply." if criterion is None else {"explanation": "", "satisfaction": int(is_met(task, criterion))}

    def finish(self, out=None):
        done = mindgauge(*self.arguments, "--out", out or self.out)
        assert done.code == 0, done.err
        assert done.json["score"]["mean"] == pytest.approx(true_score(), abs=1e-12)
        return done.json

    def run_until_killed(self):
        self.child = Process(*self.arguments, "--out", self.out)
        ended = self.child.wait()
        assert ended.code == -9, ended.err

    def stored(self):
        """What is in the store for all of its samples, and so must never be asked again."""
        run = StoredRun.open(self.out)
        found = Counter((int(key.task), None) for key, outcome in run.outcomes.items() if outcome == "answered")
        found += Counter((int(key.task), criterion) for key, criterion in run.values)
        return {about for about, samples in found.items() if samples == SAMPLES}


def figures(summary):
    return {name: summary[name] for name in ("score", "bounds", "counts", "metrics", "slices", "axes")}


@pytest.mark.parametrize("provider", MODELS)
@pytest.mark.parametrize("pace", [[], ["--batch"]], ids=["direct", "batch"])
def test_with_one_call_in_five_failing_every_figure_is_that_of_a_clean_run(hosted, tmp_path, provider, pace):
    trial = Trial(hosted, tmp_path, provider, *pace)
    faulty = trial.finish()
    assert len(trial.faults) == len(FAULTS)
    assert trial.faults.total() > 0.15 * trial.attempts.total()
    assert trial.answered.total() == CALLS
    trial.failing = 0
    assert figures(faulty) == figures(trial.finish(tmp_path / "clean"))


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_after_repeated_kills_only_the_calls_in_flight_are_repeated(hosted, tmp_path):
    trial, moments = Trial(hosted, tmp_path, "openai"), sorted(random.Random(7).sample(range(5, CALLS - 10), 3))
    after_kills = []
    for moment in moments:
        trial.kill_at_call = max(moment, len(hosted.calls) + 1)
        trial.run_until_killed()
        stored, run = trial.stored(), StoredRun.open(trial.out)
        after_kills.append((stored, trial.attempts.copy()))
        kept = sum(outcome == "answered" for outcome in run.outcomes.values()) + len(run.values)
        assert trial.answered.total() - kept <= len(after_kills) * 2 * CONCURRENCY
    trial.kill_at_call = None
    trial.finish()
    assert after_kills[-1][0]
    for stored, attempts in after_kills:
        assert [about for about in stored if trial.attempts[about] != attempts[about]] == []
    assert trial.answered.total() <= CALLS + len(moments) * 2 * CONCURRENCY


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
@pytest.mark.parametrize(
    ("provider", "steps"), [("openai", ["upload", "create", "results"]), ("anthropic", ["create"])], ids=list(MODELS)
)
def test_no_batch_is_bought_twice_whatever_step_is_killed_or_fails(hosted, tmp_path, provider, steps):
    trial, dice, waiting = Trial(hosted, tmp_path, provider, "--batch", failing=0.1), random.Random(3), list(steps)
    passing = [Fault.RESET, Fault.HALF, Fault.MALFORMED, error(500)]

    def after(step):
        """The step has taken effect, and its response is yet to be sent."""
        if waiting and step == waiting[0]:
            waiting.pop(0)
            trial.child.kill()
            return Fault.RESET
        return dice.choice(passing) if dice.random() < (0.5 if step == "create" else 0.1) else None

    hosted.batches.after = after
    hosted.batches.before = lambda step: FAULTS[0] if dice.random() < 0.1 else None
    for _ in steps:
        trial.run_until_killed()
    summary = trial.finish()
    assert set(trial.answered.values()) == {SAMPLES}
    assert all(call.batched for call in hosted.calls)
    spent = summary["usage"]["model"]["cost"] + summary["usage"]["judge"]["cost"]
    assert spent == pytest.approx(hosted.ledger.bill())
