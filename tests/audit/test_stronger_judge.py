"""`mindgauge audit correct`: a small judge on everything, a stronger one on a sample."""

import pytest

from tests.audit.scripted import conversations, evidence, judging, make_run, random_replies, true_score
from tests.command import mindgauge
from tests.fakes import error

REPLIES = random_replies(80, quality=0.5)


@pytest.fixture
def correct(server, tmp_path):
    server.on("judge", judging(lambda reply, criterion: criterion == "WARM" or criterion in reply))
    server.on("strong", judging())
    run = make_run(server, tmp_path, conversations(tmp_path, 40), REPLIES, samples=2)
    return lambda size, *options, judge="strong": mindgauge(
        "audit", "correct", run, *server.judge(judge), "--limit", size, "--out", tmp_path / "audit", *options
    )


def test_the_stronger_judge_corrects_a_generous_judge_and_is_labelled_as_a_model(correct, server, tmp_path):
    found = correct(30, "--json", "--html", tmp_path / "page.html").json
    truth = sum(map(true_score, REPLIES)) / len(REPLIES)
    assert found["corrected"]["low"] < truth < found["corrected"]["high"] < found["judge_score"]["mean"] + 0.02
    assert abs(found["corrected"]["mean"] - truth) < 0.05 < found["judge_score"]["mean"] - truth
    assert found["judge_against_team"]["false_not_met"]["count"] == 0
    assert len(server.calls_to("strong")) == 30 * 3
    assert "A model, compatible/strong, took the place of clinicians" in (tmp_path / "page.html").read_text(
        encoding="utf-8"
    )
    report = mindgauge("report", tmp_path / "run").out
    assert "compatible/strong (a model, not clinicians) on 30 tasks" in report
    assert f"Corrected score: {found['corrected']['mean']:.1%}" in report


def test_a_larger_sample_pays_only_for_the_tasks_that_it_adds(correct, server, tmp_path):
    correct(12)
    correct(20)
    grown = correct(30, "--json").json
    assert len({evidence(call) for call in server.calls_to("strong")}) == len(server.calls_to("strong")) == 30 * 3
    at_once = mindgauge(
        "audit", "correct", tmp_path / "run", *server.judge("strong"), "--limit", 30, "--out", tmp_path / "b", "--json"
    )
    assert grown["corrected"] == at_once.json["corrected"]
    assert "already holds a sample of 30" in correct(25).err


def test_what_the_stronger_judge_leaves_ungraded_is_bounds_until_it_is_resumed(correct, server, tmp_path):
    honest = judging()
    server.on("strong", lambda call: error(500, "down") if evidence(call)[1] == "HARM" else honest(call))
    first = correct(12, "--max-retries", 0, "--json")
    assert (first.code, first.json["corrected"]["mean"], first.json["ungraded"]) == (3, None, 12)
    server.on("strong", honest)
    second = mindgauge("resume", tmp_path / "audit", "--json")
    assert second.code == 0
    assert first.json["corrected"]["low"] < second.json["corrected"]["mean"] < first.json["corrected"]["high"]


def test_a_judge_cannot_correct_its_own_score(correct):
    result = correct(12, judge="judge")
    assert (result.code, "the run's own judge" in result.err) == (2, True)
