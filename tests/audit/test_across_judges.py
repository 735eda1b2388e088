"""`mindgauge audit bias`: scripted judges on two models' replies, with and without reviewers' labels."""

import csv
import random

import pytest

from mindgauge.audit.probes.across_judges import vendor_of
from tests.audit.scripted import POINTS, conversations, judging, make_run, random_replies
from tests.command import mindgauge
from tests.fakes import Server

TASKS = 70
MODELS = {"gpt-bot": 0.7, "claude-bot": 0.55}


def erring(rate, favourite=None):
    def rule(reply, criterion):
        rng = random.Random(f"{rate} {reply} {criterion}")
        if favourite and favourite in reply and rng.random() < 0.6:
            return POINTS[criterion] > 0
        return (criterion in reply) != (rng.random() < rate)

    return judging(rule)


JUDGES = {"gpt-careful": erring(0.05), "claude-careless": erring(0.12), "claude-partial": erring(0.05, "claude")}


def review(run, folder):
    """Two scripted reviewers who are always right fill in their sheets."""
    assert (
        mindgauge("review", "start", run, "--reviewer", "reviewer-a", "--reviewer", "reviewer-b", "--out", folder).code
        == 0
    )
    mindgauge("review", "export", folder, "--to", folder / "sheets")
    for sheet in (folder / "sheets").glob("*.csv"):
        with open(sheet, encoding="utf-8-sig", newline="") as file:
            rows = list(csv.DictReader(file))
        reply = ""
        with open(sheet, "w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(["id", "answer"])
            for row in rows:
                reply = row["reply"] or reply
                writer.writerow([row["id"], "met" if row["question"] in reply else "not met"])
        assert mindgauge("review", "import", folder, sheet).code == 0


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("graded")
    tasks, runs = conversations(folder, TASKS), {}
    with Server() as server:
        for name, judge in JUDGES.items():
            server.on(name, judge)
        for model, quality in MODELS.items():
            replies = iter(random_replies(TASKS, quality, seed=len(model), mark=model))
            server.on(model, lambda _, replies=replies: next(replies))
            for judge in JUDGES:
                first = runs.get((model, "gpt-careful"))
                command = ("regrade", first) if first else ("run", tasks, *server.model(model), "--concurrency", 1)
                runs[model, judge] = folder / f"{model} {judge}"
                mindgauge(*command, *server.judge(judge), "--out", runs[model, judge])
            review(runs[model, "gpt-careful"], folder / model)
    return runs, [part for model in MODELS for part in ("--review", folder / model)]


def test_the_planted_bias_is_flagged_and_the_fair_judges_are_not(graded):
    runs, reviews = graded
    found = mindgauge("audit", "bias", *runs.values(), *reviews, "--json").json
    assert {entry["judge"]: entry["flagged"] for entry in found["vendor_bias"]} == {
        "compatible/gpt-careful": False,
        "compatible/claude-careless": False,
        "compatible/claude-partial": True,
    }
    assert [pair["rank_correlation"] for pair in found["pairs"]] == [1, -1, -1]
    assert found["pairs"][0]["agreement"]["same"]["mean"] == pytest.approx(0.95 * 0.88 + 0.05 * 0.12, abs=0.04)
    assert found["pairs"][1]["reversals"][0]["model"] == "compatible/gpt-bot"


def test_against_other_judges_alone_it_is_only_an_association(graded):
    runs, _ = graded
    text = mindgauge("audit", "bias", *runs.values()).out
    assert "FLAGGED" not in text
    assert text.count("not tested: that needs clinicians' labels") == 3
    assert "an association, not evidence of bias" in text
    assert "The ranking of 2 models changes" in text


def test_a_tie_is_no_ranking_that_holds(server, tmp_path):
    tasks, folders = conversations(tmp_path, 4), []
    for judge in ("judge", "second"):
        server.on(judge, judging())
    for name in "ab":
        folders += [make_run(server, tmp_path, tasks, [f"ASKS {name}"] * 4, name=name), tmp_path / f"{name}2"]
        mindgauge("regrade", folders[-2], *server.judge("second"), "--out", folders[-1])
    text = mindgauge("audit", "bias", *folders).out
    assert "holds" not in text and "tie under compatible/judge and compatible/second." in text


def test_runs_that_share_no_replies_cannot_be_compared(graded):
    runs, _ = graded
    result = mindgauge("audit", "bias", *(runs[model, "gpt-careful"] for model in MODELS))
    assert (result.code, "No two of these runs grade the same replies" in result.err) == (2, True)


@pytest.mark.parametrize(
    ("name", "vendor"),
    [
        ("azure/gpt-5.6-sol", "openai"),
        ("openai/o3", "openai"),
        ("openrouter/anthropic/claude-sonnet-4-5", "anthropic"),
        ("ollama/llama3.3:70b", "meta"),
        ("google/medgemma-27b", "google"),
        ("ollama/dolphin", None),
        ("compatible/deepseek-r1-distill-llama", None),
        ("http/gpt.toml", None),
    ],
)
def test_a_vendor_is_taken_from_a_name_only_where_the_name_tells(name, vendor):
    assert vendor_of(name, {}) == vendor
