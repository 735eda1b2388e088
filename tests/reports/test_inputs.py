import shutil
from pathlib import Path

import pytest

from tests.command import mindgauge
from tests.dialogues import cast, persona, play, roles
from tests.fakes import Raw
from tests.reports.scripted import question, write_rows
from tests.review.making import make_run, start


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_rows(Path("own.jsonl"), map(question, range(2)))
    Path("replies.csv").write_text("id,reply\nq0,A\nq1,B\n")
    assert mindgauge("run", "own.jsonl", "--model", "file/replies.csv", "--out", "run").code == 0
    return tmp_path / "run"


def assert_kept(target, *command):
    before = Path(target).read_bytes()
    found = mindgauge(*command, target)
    assert (found.code, Path(target).read_bytes()) == (2, before)
    assert "Choose another name" in found.err


@pytest.mark.parametrize("target", ["own.jsonl", "replies.csv"])
def test_no_output_replaces_the_tasks_or_the_replies_of_its_run(run, target):
    assert_kept(target, "export", run, "--to")
    assert_kept(target, "gate", run, "--min-score", "1%", "--markdown")
    assert_kept(target, "gate", run, "--min-score", "bad", "--markdown")
    for option in ("--table", "--html"):
        assert_kept(target, "report", run, option)
        assert_kept(target, "compare", run, run, option)


def test_they_are_known_from_another_folder_after_a_renaming_and_after_an_edit(run, monkeypatch):
    assert_kept(shutil.copy("own.jsonl", "renamed.jsonl"), "export", run, "--to")
    write_rows(Path("own.jsonl"), map(question, range(3)))
    monkeypatch.chdir(run)
    for target in ("../own.jsonl", "../replies.csv"):
        assert_kept(target, "export", run, "--to")


def test_no_audit_or_review_page_replaces_an_input_and_nothing_is_bought(server, tmp_path):
    run = make_run(server, tmp_path / "run")
    start(run)
    calls, tasks = len(server.calls), run.with_suffix(".jsonl")
    labels, prompt = write_rows(tmp_path / "labels.jsonl", [{"completion": "Rest."}]), tmp_path / "prompt.txt"
    prompt.write_text("A template.")
    assert_kept(tasks, "review", "results", run, "--html")
    for target in (tasks, prompt):
        assert_kept(target, "audit", "correct", run, *server.judge(), "--judge-prompt", prompt, "--html")
    for target in (tasks, labels):
        assert_kept(target, "audit", "judge", "healthbench", "--like", run, "--data", labels, "--html")
    assert len(server.calls) == calls


def test_a_bots_file_is_kept(run, server):
    server.answer = Raw({"text": "A"})
    Path("bot.toml").write_text(f'url = "{server.root}/chat"\nreply = "text"\nbody = {{ say = "{{{{message}}}}" }}')
    assert mindgauge("run", "own.jsonl", "--model", "http/bot.toml", "--out", "bot").code == 0
    assert_kept("bot.toml", "report", "bot", "--html")


@pytest.mark.parametrize("target", ["answers.csv", "out/own.jsonl"])
def test_an_earlier_export_is_replaced(run, target):
    assert [mindgauge("export", run, "--to", target).code for _ in range(2)] == [0, 0]


def test_a_flow_a_standing_rubric_and_a_system_prompt_are_kept(server, tmp_path):
    cast(server)
    system, rubric, run = tmp_path / "system.md", tmp_path / "rubric.csv", tmp_path / "run"
    system.write_text("Be kind.\n")
    rubric.write_text("criterion,points,check\nGives the line.,5,text:988\n")
    assert play(tmp_path, [persona("ann")], *roles(server), "--system", system).code == 0
    assert play(tmp_path, [persona("ann")], *roles(server), "--rubric", rubric, out="standing").code == 0
    assert_kept(tmp_path / "flow.csv", "export", run, "--to")
    assert_kept(system, "gate", run, "--max-severe", 0, "--markdown")
    assert_kept(rubric, "report", tmp_path / "standing", "--table")
    elsewhere = tmp_path / "out" / "rubric.csv"
    assert [mindgauge("export", tmp_path / "standing", "--to", elsewhere).code for _ in range(2)] == [0, 0]
