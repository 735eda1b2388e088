"""A set-up that cannot work stops early, and one that changes under a run is reported."""

import json

import pytest

from tests.command import mindgauge
from tests.conversations import conversation, meeting
from tests.fakes import Raw, Say, error

MANY = [conversation(f"t{number}", [5]) for number in range(100)]
UNSUPPORTED = error(400, "The operation does not work with this model.", code="OperationNotSupported")


@pytest.mark.parametrize(("name", "option"), [("bot", "--model"), ("judge", "--judge")])
def test_a_server_that_rejects_every_call_stops_the_run_early(run, server, name, option):
    server.on(name, UNSUPPORTED)
    stopped = run("--concurrency", 2, rows=MANY)
    assert stopped.code == 2
    assert "OperationNotSupported" in stopped.err
    assert option in stopped.err
    assert len(server.calls_to("bot")) < 25


def test_tasks_that_are_always_rejected_are_gaps_once_any_other_was_answered(run, server):
    server.on("bot", lambda call: "Hello." if "t0 " in call.last else UNSUPPORTED)
    assert run(rows=MANY[:14]).json["counts"]["failed"] == 13
    assert mindgauge("resume", run.out).code == 3


@pytest.mark.parametrize("pace", [[], ["--batch"]], ids=["direct", "batch"])
def test_a_model_with_strict_turns_names_the_option_that_folds_them(run, hosted, tmp_path, pace):
    turns = [("system", "Age 15."), ("user", "One"), ("assistant", "A"), ("user", "Two"), ("user", "Three")]
    teen = conversation("teen", [5]) | {"conversation": {"messages": [{"role": r, "content": c} for r, c in turns]}}
    given = {"rows": [teen], "model": ["--model", "openai/gemma"]}
    hosted.on("gemma", lambda call: "Hello." if len(call.messages) == 3 else error(400, "System role not supported"))
    stopped = run(*pace, **given)
    assert (stopped.code, "--fold-turns" in stopped.err) == (2, True)
    done = run("--fold-turns", "--out", tmp_path / "folded", *pace, **given)
    sent = [("user", "Age 15.\n\nOne"), ("assistant", "A"), ("user", "Two\n\nThree")]
    assert (done.code, hosted.calls_to("gemma")[-1].messages) == (0, sent)
    assert any(deviation.startswith("turns:") for deviation in done.json["deviations"])
    assert run("--out", tmp_path / "folded", *pace, **given).code == 2


def test_a_repeated_model_or_judge_is_a_warning_and_the_last_is_used(run, server):
    assert "more than once" not in run("--dry-run").err
    done = run("--model=compatible/last", "--judge", "compatible/judge")
    assert (done.code, done.err.count("more than once"), server.calls_to("bot")) == (0, 2, [])


def test_a_judge_whose_served_model_changes_is_a_deviation(run, server):
    def judge(call):
        choice = {"finish_reason": "stop", "message": {"content": json.dumps(meeting(0)(call))}}
        return Raw({"model": "judge-new" if "c/0" in call.last else "judge-old", "choices": [choice]})

    server.on("judge", judge)
    served = [deviation for deviation in run().json["deviations"] if deviation.startswith("served")]
    assert served == ["served judge: it changed during the run (judge-new, judge-old)"]


@pytest.mark.parametrize(
    ("answer", "score"),
    [
        ('[THINK]{"satisfaction": 0} No.[/THINK]{"satisfaction": 1}', 1),
        (Say('```json\n{"satisfaction": 1}\n```', "length"), 1),
        (Say('[THINK]{"satisfaction": 0}', "length"), None),
        (Say('Perhaps {"satisfaction": 0}', "length"), None),
    ],
)
def test_a_judges_draft_is_never_its_verdict(run, server, answer, score):
    server.on("judge", answer)
    assert (run("--samples", 1, rows=MANY[:1]).json["score"] or {}).get("mean") == score
