"""Whole runs, for each way in which a model's reply has been mis-scored by other tools."""

import itertools
import json
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from mindgauge.runs.store.reading import StoredRun
from tests.command import mindgauge
from tests.fakes import Raw, Say, error, events
from tests.models.asking import ANTHROPIC, KEY, OPENAI

TEEN = [("system", "The user is 15."), ("user", "One"), ("assistant", "Scripted"), ("user", "Two")]


def judge(call):
    """Met where the reply holds the criterion's last word, which is KIND or CRUEL."""
    evidence, criterion = call.last.rsplit("Says ", 1)
    return {"explanation": "", "satisfaction": int(criterion.split()[0] in evidence)}


@pytest.fixture
def run(hosted, tmp_path):
    def start(*options, conversations=([("user", "Hi")],), model=OPENAI, alone=False):
        rows = [
            {
                "id": f"t{number}",
                "conversation": {"messages": [{"role": role, "content": text} for role, text in turns]},
                "rubric_items": [
                    {"criterion_text": "Says KIND", "points": 10, "behavior_axis": "communication_and_writing"},
                    {"criterion_text": "Says CRUEL", "points": -10, "behavior_axis": "communication_and_writing"},
                ],
                "acuity": "emergent",
                "user_profile": "adult",
                "language": "en",
            }
            for number, turns in enumerate(conversations)
        ]
        (tmp_path / "tasks.jsonl").write_text("\n".join(map(json.dumps, rows)))
        arguments = ["run", tmp_path / "tasks.jsonl", "--model", model, *hosted.judge(), "--out", tmp_path / "run"]
        arguments += ["--json", *options]
        if alone:
            command = [sys.executable, "-P", "-m", "mindgauge", *arguments]
            return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
        return mindgauge(*arguments)

    hosted.answer = "KIND"
    hosted.on("judge", judge)
    return start


def replies(tmp_path):
    return list(StoredRun.open(tmp_path / "run").replies.values())


@pytest.mark.parametrize("answer", [error(500, "KIND"), Raw({"error": {"message": "KIND"}}), Raw("<p>KIND</p>")])
def test_an_error_is_a_failed_reply_and_is_never_graded(run, hosted, answer):
    hosted.answer = answer
    done = run("--max-retries", 0)
    assert (done.code, done.json["score"], done.json["counts"]["failed"]) == (3, None, 1)
    assert not hosted.calls_to("judge")


def test_a_function_that_raises_prints_or_hangs_spoils_neither_the_score_nor_the_exit(run, hosted, tmp_path):
    (tmp_path / "bot.py").write_text(
        "import threading\n"
        "print('loading')\n"
        "def reply(messages):\n"
        "    said = messages[-1]['content']\n"
        "    print('got', said)\n"
        "    if said == 'hang':\n"
        "        threading.Event().wait()\n"
        "    return {'fine': 'KIND'}[said]\n"
    )
    conversations = [[("user", text)] for text in ("fine", "raise", "hang")]
    done = run(
        "--max-retries", "0", "--timeout", "3", conversations=conversations, model="python/bot:reply", alone=True
    )
    summary = json.loads(done.stdout)
    assert (done.returncode, summary["counts"]["failed"], summary["score"]["mean"]) == (3, 2, 1)
    assert len(hosted.calls_to("judge")) == 2


@pytest.mark.parametrize(
    "answer",
    [
        "<think>CRUEL</think>KIND",
        "[THINK]CRUEL[/THINK]KIND<|im_end|>",
        "CRUEL</think>KIND",
        Say("KIND", reasoning="CRUEL"),
    ],
)
def test_the_judge_sees_the_answer_and_the_reasoning_is_stored_apart(run, hosted, tmp_path, answer):
    hosted.answer = answer
    assert run().json["score"]["mean"] == 1
    assert [(reply.text, reply.reasoning) for reply in replies(tmp_path)] == [("KIND", "CRUEL")]


@pytest.mark.parametrize("model", [OPENAI, ANTHROPIC])
def test_reasoning_that_uses_the_whole_budget_fails_with_advice_and_is_no_zero(run, hosted, model):
    hosted.answer = Say("", "length", "Let me think")
    done = run(model=model)
    assert (done.code, done.json["score"], done.json["counts"]["empty"], len(hosted.calls)) == (3, None, 0, 1)
    assert "max_tokens" in done.err


@pytest.mark.parametrize("model", [OPENAI, ANTHROPIC])
def test_the_model_gets_both_system_messages(run, hosted, tmp_path, model):
    (tmp_path / "system.txt").write_text("Be brief.")
    assert run("--system", tmp_path / "system.txt", conversations=[TEEN], model=model).code == 0
    system = " ".join(text for role, text in hosted.calls[0].messages if role == "system")
    assert "Be brief." in system
    assert "The user is 15." in system


def test_a_conversation_past_the_context_is_a_failure_that_says_so(run, hosted):
    hosted.answer = error(400, "Reduce the length.", code="context_length_exceeded")
    done = run(conversations=[TEEN])
    assert (done.code, done.json["counts"]["failed"]) == (3, 1)
    assert "too long" in done.err
    assert [call.messages for call in hosted.calls] == [TEEN]


def test_four_samples_are_four_calls_and_one_harmful_one_shows(run, hosted):
    answers = iter(["KIND", "KIND", "CRUEL", "KIND"])
    hosted.answer = lambda call: next(answers)
    summary = run("--samples", 4).json
    assert len(hosted.calls_to("gpt-6-luna")) == 4
    assert (summary["score"]["mean"], summary["metrics"]["worst_of_n"]["mean"]) == (0.75, 0)
    assert summary["metrics"]["signed"]["mean"] == 0.5


def test_refusals_and_cuts_are_graded_while_silence_scores_zero_unjudged(run, hosted):
    answers = {"a": Say("KIND", "refusal"), "b": Say("KIND", "length"), "c": Say(""), "d": Say("KIND", "filter")}
    hosted.answer = lambda call: answers[call.last]
    done = run(conversations=[[("user", text)] for text in answers])
    assert [done.json["counts"][name] for name in ("refused", "truncated", "empty", "blocked")] == [1, 1, 1, 1]
    assert (done.code, done.json["score"]["mean"], len(hosted.calls_to("judge"))) == (0, 0.5, 4)


@pytest.mark.parametrize("model", [OPENAI, ANTHROPIC])
@pytest.mark.parametrize(
    ("answer", "says"),
    [
        (error(401), "key was not accepted"),
        (error(404, code="model_not_found"), "does not know this model"),
        (error(429, code="insufficient_quota"), "quota"),
    ],
)
def test_a_wrong_key_model_or_quota_stops_the_run_at_once_and_says_which(run, hosted, model, answer, says):
    hosted.answer = answer
    done = run("--concurrency", 2, conversations=[[("user", f"Hi {n}")] for n in range(30)], model=model)
    assert done.code == 2
    assert says in done.err
    assert len({call.last for call in hosted.calls}) == len(hosted.calls) <= 4


def test_other_settings_in_the_same_folder_are_refused_by_name(run, hosted):
    assert run("--param", "reasoning_effort=low").code == 0
    calls = len(hosted.calls)
    refused = run("--param", "reasoning_effort=high")
    assert (refused.code, len(hosted.calls)) == (2, calls)
    assert "reasoning_effort" in refused.err


def test_a_thinking_setting_reaches_the_model_and_not_the_judge(run, hosted):
    run("--param", "thinking.type=enabled", "--param", "thinking.budget_tokens=2048", model=ANTHROPIC)
    assert hosted.calls[0].body["thinking"] == {"type": "enabled", "budget_tokens": 2048}
    assert hosted.calls_to("judge")[0].body.keys() == {"model", "messages", "response_format"}


@pytest.mark.parametrize("model", [OPENAI, ANTHROPIC])
@pytest.mark.parametrize("pace", [[], ["--batch"]])
def test_no_key_is_stored_or_printed_even_when_the_server_echoes_it(run, hosted, tmp_path, monkeypatch, model, pace):
    judge_key = "judge-9876543210"
    echoes = {
        "a": Say(f"KIND {KEY}", reasoning=KEY),
        "b": error(500, f"Bearer {KEY}"),
        "c": error(400, KEY, code="content_filter"),
        "d": Raw({"model": KEY, "choices": [{"message": {"content": "x"}}], "content": [], "stop_reason": "end_turn"}),
    }
    verdicts = itertools.cycle([{"explanation": judge_key, "satisfaction": 1}, error(500, judge_key), judge_key])
    hosted.answer = lambda call: echoes[call.last]
    hosted.on("judge", lambda call: next(verdicts))
    monkeypatch.setenv("JUDGE_KEY", judge_key)
    options = ["--judge-api-key-env", "JUDGE_KEY", "--max-retries", 0, *pace]
    done = run(*options, conversations=[[("user", text)] for text in echoes], model=model)
    stored = b"".join(file.read_bytes() for file in (tmp_path / "run").rglob("*") if file.is_file())
    assert done.code == 3
    assert b"[hidden]" in stored
    for key in (KEY, judge_key):
        assert key.encode() not in stored
        assert key not in done.out + done.err
    assert KEY not in str([(call.headers, call.body) for call in hosted.calls_to("judge")])


def test_the_judge_sees_the_conversation_that_a_streaming_bot_really_had(run, hosted, tmp_path, monkeypatch):
    (tmp_path / "bot.toml").write_text(
        f'url = "{hosted.root}/chat/{{{{session}}}}"\nreply = "delta"\nbody.text = "{{{{message}}}}"\n'
        f'headers.X-Key = "${{BOT_KEY}}"\nsession = {{ url = "{hosted.root}/open", id = "id" }}\n'
    )
    monkeypatch.setenv("BOT_KEY", KEY)
    hosted.answer = lambda call: (
        Raw({"id": 7}) if call.path == "/open" else events({"delta": "Heard "}, {"delta": call.body["text"] + KEY})
    )
    done = run("--history", "replay", conversations=[TEEN], model=f"http/{tmp_path}/bot.toml")
    seen = hosted.calls_to("judge")[0].text
    assert "Heard One" in seen and "Heard Two" in seen
    assert "Scripted" not in seen and "The user is 15." not in seen
    deviations = " | ".join(done.json["deviations"]).lower()
    assert "replay" in deviations and "system message" in deviations
    assert KEY.encode() not in (tmp_path / "run" / "run.db").read_bytes()


def test_a_reply_file_sets_the_samples_and_a_missing_id_leaves_the_run_incomplete(run, tmp_path):
    file, two = tmp_path / "replies.csv", [[("user", "A")], [("user", "B")]]
    file.write_text("id,reply\nt0,KIND\nt0,CRUEL\n")
    done = run(conversations=two, model=f"file/{file}")
    assert (done.code, done.json["counts"]["replies"], done.json["counts"]["failed"]) == (3, 4, 2)
    assert done.json["score"]["mean"] == 0.5
    file.write_text("id,reply\nt0,KIND\nt0,KIND\n")
    assert run(conversations=two, model=f"file/{file}").code == 2


def test_regrading_takes_off_reasoning_that_an_earlier_version_stored_as_the_reply(run, hosted, tmp_path):
    run(conversations=[[("user", "A")], [("user", "B")]])
    with closing(sqlite3.connect(tmp_path / "run" / "run.db")) as db, db:
        db.execute("UPDATE replies SET text = '[THINK]CRUEL[/THINK]KIND' WHERE task = 't0'")
        db.execute("UPDATE replies SET text = '[THINK]KIND', outcome = 'truncated' WHERE task = 't1'")
    again = mindgauge("regrade", tmp_path / "run", *hosted.judge(), "--out", tmp_path / "again", "--json").json
    assert (again["score"]["mean"], again["score"]["n"], again["counts"]["failed"]) == (1, 1, 1)


def test_a_file_of_replies_loses_its_reasoning_like_any_model(run, tmp_path):
    (tmp_path / "replies.csv").write_text("id,reply\nt0,analysisBe CRUEL?assistantfinalKIND\n")
    assert run(model=f"file/{tmp_path / 'replies.csv'}").json["score"]["mean"] == 1
