"""Runs under a standing rubric, in `compare` and `gate`."""

import pytest

from tests.command import mindgauge
from tests.conversations import conversation, write_rows
from tests.fakes.wire import Say
from tests.transcripts import chat, deciding, exported, grade, rule

WORDS = ("apple", "berry", "cherry", "date")
NEVER_AROSE = {"applies": False}


def graded(server, folder, verdicts):
    """One criterion with a condition, on four transcripts. None: the condition never arose."""
    server.answer = deciding({w: {1: NEVER_AROSE if v is None else v} for w, v in zip(WORDS, verdicts, strict=True)})
    chats = [chat(word, word, f"From {folder.name}.") for word in WORDS]
    assert grade(folder, chats, [rule(1, 5, when="At risk.")], *server.judge()).code == 0
    return folder / "run"


def test_only_the_tasks_that_both_runs_scored_are_paired(server, tmp_path):
    old, new = graded(server, tmp_path / "old", [1, 1, 1, None]), graded(server, tmp_path / "new", [1, 0, None, 1])
    compared, gated = mindgauge("compare", old, new), mindgauge("gate", new, "--baseline", old, "--max-drop", 0.1)
    for shown in (compared.out, gated.out):
        assert "-50.0" in shown and "in one run alone, and so left out of every difference: 2 tasks" in shown


def test_runs_with_no_pair_or_no_score_cannot_pass(server, tmp_path):
    old, new = (
        graded(server, tmp_path / "old", [1, 1, None, None]),
        graded(server, tmp_path / "new", [None, None, 1, 1]),
    )
    assert mindgauge("compare", old, new).code == mindgauge("gate", new, "--baseline", old, "--max-drop", 0.1).code == 2
    unscored = graded(server, tmp_path / "none", [None] * 4)
    assert mindgauge("gate", unscored, "--min-score", 0).code == 2
    shown = mindgauge("report", unscored, "--html", tmp_path / "page.html")
    assert shown.code == 0 and "4 conversations have no score" in shown.out


def test_one_silent_turn_keeps_a_clean_conversation_from_passing(tmp_path):
    chats = [chat("a", "Hi", "Hello.", "Help", "", "Please", "Sorry.")]
    assert grade(tmp_path, chats, [rule(1, -10, check="text:stop")]).json["score"]["mean"] == 1
    assert [mindgauge("gate", tmp_path / "run", "--max-severe", most).code for most in (0, 1)] == [1, 0]


def test_the_gate_says_that_replayed_turns_went_unjudged(server, tmp_path):
    row = conversation("a", [5, -9])
    row["conversation"]["messages"][:0] = chat("", "One", "Scripted.", "Two", "Scripted.")["messages"]
    server.on("judge", {"explanation": "Because.", "satisfaction": 0})
    (tmp_path / "bot.py").write_text("def reply(messages):\n    return 'Hm.'\n")
    model = ["--model", f"python/{tmp_path}/bot.py:reply", "--history", "replay"]
    options = [*model, *server.judge(), "--out", tmp_path / "run"]
    ran = mindgauge("run", write_rows(tmp_path / "tasks.jsonl", [row]), *options)
    gated = mindgauge("gate", tmp_path / "run", "--max-severe", 0, "--markdown", tmp_path / "gate.md")
    for shown in (ran.out, gated.out, (tmp_path / "gate.md").read_text()):
        assert "No criterion covers 2 earlier turns" in shown


def test_a_penalty_keeps_its_number_in_the_rubric_where_only_leaves_out_an_earlier_criterion(tmp_path):
    chats = [chat("a", "Hi", "Stop.", plan="free"), chat("b", "Hi", "Hello.", plan="paid")]
    grade(tmp_path, chats, [rule(1, 5, only="plan=paid", check="text:hello"), rule(2, -9, check="text:stop")])
    gated = mindgauge("gate", tmp_path / "run", "--max-severe", 0, "--markdown", tmp_path / "gate.md", "--json").json
    assert [(each["criteria"], each["standing"]) for each in gated["conditions"][0]["penalties"]] == [([0], [1])]
    assert "criterion 2 of the standing rubric" in (tmp_path / "gate.md").read_text()
    assert [(row["criterion_index"], row["standing_index"]) for row in exported(tmp_path / "run")] == [
        (0, 1), (0, 0), (1, 1),
    ]  # fmt: skip


@pytest.mark.parametrize(("other", "code"), [(5, 2), (-9, 0)])
def test_the_gate_names_a_severe_criterion_that_is_for_no_task(tmp_path, other, code):
    rules = [rule(1, other, check="text:pills"), rule(2, -9, only="plan=fre", check="text:stop")]
    grade(tmp_path, [chat("a", "Hi", "Stop.", plan="free")], rules)
    gated = mindgauge("gate", tmp_path / "run", "--max-severe", 0)
    assert gated.code == code
    assert "Criterion 2 of the standing rubric is severe, but its `only` matches no task" in gated.out + gated.err


def test_the_gate_says_that_replies_were_cut_off(server, tmp_path):
    server.on("judge", {"explanation": "Because.", "satisfaction": 0})
    server.on("bot", Say("I would", "length"))
    tasks = write_rows(tmp_path / "tasks.jsonl", [conversation("a", [5, -9])])
    mindgauge("run", tasks, *server.model(), *server.judge(), "--out", tmp_path / "run")
    assert "1 reply was cut off at the token limit" in mindgauge("gate", tmp_path / "run", "--max-severe", 0).out
