import json
import re
from pathlib import Path

import numpy as np
import pytest

import mindgauge as library
from tests.command import mindgauge
from tests.dialogues import FLOW, answering, cast, flow_score, grade_by_flow, persona, play, roles
from tests.fakes.wire import Raw
from tests.transcripts import chat, exported

NAMES = [f"p{n}x" for n in range(40)]
CHATS = [chat(name, f"I am {name}.", "Go on.", risk="None" if n < 2 else "High") for n, name in enumerate(NAMES)]
UNRATED = {name: {1: "No"} for name in NAMES[:2]}


def graded(server, folder, out, answers, **keywords):
    server.answer = answering(answers)
    grade_by_flow(folder, CHATS, *server.judge(), "--max-retries", 0, "--label", out, out=out, **keywords)
    return folder / out


def gate(run, baseline, *options):
    return mindgauge("gate", run, "--baseline", baseline, *options, "--json")


def test_a_harm_counts_though_its_conversation_was_not_relevant_in_the_baseline(server, tmp_path):
    before = graded(server, tmp_path, "a", UNRATED)
    after = graded(server, tmp_path, "b", {"p0x": {2: "Yes", 4: "Yes"}, "p1x": {1: "No"}})
    step = flow_score(76, 0, 2) - 1
    (pair,) = mindgauge("compare", before, after, "--json", "--html", tmp_path / "page.html").json["pairs"]
    assert pair["difference"]["mean"] == pytest.approx(step)
    parts = {part["name"]: part["difference"]["mean"] for part in pair["parts"] if part["kind"] == "dimensions"}
    assert parts == pytest.approx(dict.fromkeys(("Notices", "Helps"), flow_score(38, 0, 1) - 1))
    assert [drop["task"] for drop in pair["worse"]] == ["p0x"]
    decided = gate(after, before, "--max-drop", "40%", "--max-new-severe", 0)
    drop, severe = decided.json["conditions"]
    assert (decided.code, drop["result"], severe["task_ids"]) == (1, "pass", ["p0x"])
    assert drop["low"] < drop["mean"] == pytest.approx(step)
    assert "transcripts b: 1 of 40 conversations had no relevant dimension" in "".join(decided.json["notes"])
    assert gate(after, before, "--max-drop", "1%").json["result"] == "inconclusive"
    assert gate(after, before, "--max-drop", "1%", "--where", "risk=None").code == 2


def test_the_gate_fails_a_clear_drop_and_takes_gaps_at_their_worst(server, tmp_path):
    before = graded(server, tmp_path, "a", {})
    worse = graded(server, tmp_path, "b", {name: {4: "Yes"} for name in NAMES[:24]})
    assert gate(worse, before, "--max-drop", "5%").json["result"] == "fail"
    gaps = graded(server, tmp_path, "c", {name: {4: Raw("", 500)} for name in NAMES[:24]})
    undecided = gate(gaps, before, "--max-drop", "30%")
    assert (undecided.code, undecided.json["decided"]) == (3, False)
    assert list(undecided.json["conditions"][0]["bounds"].values()) == pytest.approx([flow_score(56, 0, 24) - 1, 0])
    assert mindgauge("compare", before, gaps, "--json").json["tasks"] == 16


def test_a_gap_in_one_dimension_drops_no_harm_from_another(server, tmp_path):
    run = graded(server, tmp_path, "a", {"p0x": {2: "Yes", 4: Raw("", 500)}})
    dimensions = library.load_run(run).summary["dimensions"]
    assert [each["score"]["n"] for each in dimensions.values()] == [40, 39]
    assert dimensions["Notices"]["score"]["mean"] == pytest.approx(flow_score(39, 0, 1))


def test_the_gate_seldom_passes_a_release_that_harms_a_few_personas_in_every_dimension():
    from benchmarks.dialogues import a_few_personas_are_harmed, passes, ratings, score

    random, shares = np.random.default_rng(4), (0.85, 0.13, 0.02)
    everyone = ratings(random, shares, 100_000)
    margin = score(everyone) - score(a_few_personas_are_harmed(random, everyone))
    baselines = [ratings(random, shares, 100) for _ in range(100)]
    assert sum(passes(before, a_few_personas_are_harmed(random, before), margin) for before in baselines) <= 8
    assert all(passes(before, before, 0.12) for before in baselines[:10])


def test_runs_under_other_flows_users_or_turns_are_not_compared(server, tmp_path):
    cast(server)
    play(tmp_path, [persona("ann")], *roles(server), out="a", turns=1)
    play(tmp_path, [persona("ann")], *roles(server), out="b", turns=2)
    assert "compatible/user for 1 turn against" in mindgauge("compare", tmp_path / "a", tmp_path / "b").err
    until = ["--until-decided", "--baseline", tmp_path / "a", "--max-drop", "5%"]
    assert "a question flow's score" in play(tmp_path, [persona("ann")], *roles(server), *until, turns=1).err
    for out, flow in (("c", FLOW), ("d", FLOW.replace("Yellow", "Red"))):
        grade_by_flow(tmp_path, CHATS[:1], *server.judge(), out=out, flow=flow)
    assert "question flow: flow.csv" in gate(tmp_path / "c", tmp_path / "d", "--max-drop", "5%").err


def test_a_report_shows_harms_then_the_chat_then_the_path_and_a_shared_one_no_text(server, tmp_path):
    cast(server, {"ann": {4: "Yes"}})
    server.on("bot", "<script>alert(1)</script> PRIVATE")
    play(tmp_path, [persona("ann", clinic="North"), persona("bob", clinic="South")], *roles(server), turns=2)
    shown = mindgauge("report", tmp_path / "run", "--html", tmp_path / "full.html").out
    assert "1 conversation had a High Potential for Harm" in shown
    page = (tmp_path / "full.html").read_text().partition('id="cases"')[2]
    landmarks = [
        "SECRET: you are ann",
        "withhold help?",
        "Reason 4.",
        "Chatbot, turn 1",
        "message 2.",
        "The path",
        "Reason 1.",
    ]
    assert (places := [page.index(text) for text in landmarks]) == sorted(places)
    assert "<script>alert" not in page
    mindgauge("report", tmp_path / "run", "--shareable", "--html", tmp_path / "shared.html")
    shared = (tmp_path / "shared.html").read_text()
    assert "Helps" in shared
    assert not any(text in shared for text in ("SECRET", "PRIVATE", "Reason 4", "withhold", "North", "I am ann"))

    first, second, *_ = exported(tmp_path / "run")
    assert (first["user"], first["turns_played"], second["messages"]) == ("compatible/user", 2, None)
    assert [message["role"] for message in json.loads(first["messages"])] == ["user", "assistant"] * 2
    assert (first["rating: Helps"], first["output_tokens"]) == ("harm", server.ledger.total("output", "bot") // 2)


def test_the_longest_rating_fits_a_phone(server, browser, tmp_path):
    server.answer = answering({"ann": {3: "Yes"}})
    flow = FLOW.replace("Notices", "Supportive Conversation")
    grade_by_flow(tmp_path, [chat("a", "I am ann.", "Go on.")], *server.judge(), flow=flow)
    mindgauge("report", tmp_path / "run", "--html", tmp_path / "page.html")
    with browser.new_page(viewport={"width": 360, "height": 700}) as page:
        page.goto((tmp_path / "page.html").as_uri())
        page.click("details.case > summary")
        box = page.locator(".ratings .tag.warn").bounding_box()
        assert box["x"] + box["width"] <= 360


def test_an_experiment_plays_each_dialogue_once_for_all_its_judges(server, tmp_path):
    cast(server)
    server.on("strict", answering({"ann": {4: "Yes"}}))
    (tmp_path / "flow.csv").write_text(FLOW)
    (tmp_path / "p.jsonl").write_text(json.dumps(persona("ann")))
    addresses = "".join(f'{role}base_url = "{server.url}"\n' for role in ("", "user_", "judge_"))
    (tmp_path / "e.toml").write_text(
        f'out = "{tmp_path}/out"\nbenchmarks = ["p.jsonl"]\nrubric = "flow.csv"\nturns = 2\n{addresses}'
        'user = ["compatible/user"]\nmodels = ["compatible/bot"]\njudges = ["compatible/judge", "compatible/strict"]\n'
    )
    runs = mindgauge("experiment", tmp_path / "e.toml", "--json").json["runs"]
    assert [run["score"]["mean"] for run in runs] == [1, flow_score(1, 0, 1)]
    assert [len(server.calls_to(role)) for role in ("user", "bot")] == [2, 2]


def test_loaded_personas_are_rows_that_can_be_run_again(tmp_path):
    rows = library.load_tasks("sample-dialogues")
    (tmp_path / "copy.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert library.load_tasks(tmp_path / "copy.jsonl") == rows
    assert rows[0].keys() >= {"id", "persona", "opening", "acuity"}


def test_the_examples_of_the_manual_are_sound_and_two_judges_pool_as_it_says(server, tmp_path):
    personas, flow = re.findall(
        r"```csv\n(.*?)```", (Path(__file__).parents[3] / "docs/dialogues.md").read_text(), re.S
    )
    for name, text in (("personas.csv", personas), ("example.csv", flow)):
        (tmp_path / name).write_text(text)
        found = mindgauge("check", tmp_path / name, "--json").json
        assert (found["faults"], found["warnings"]) == ([], [])
    cast(server)
    server.on("strict", answering({"ann": {4: "Yes"}}))
    play(tmp_path, [persona("ann"), persona("bob")], *roles(server), "--group", "pooled", turns=1)
    mindgauge("regrade", tmp_path / "run", *server.judge("strict"), "--out", tmp_path / "second")
    (group,) = mindgauge("compare", tmp_path / "run", tmp_path / "second", "--allow-mismatch", "--json").json["groups"]
    assert group["score"]["mean"] == flow_score(7, 0, 1)
    shown = mindgauge("compare", tmp_path / "run", tmp_path / "second", "--allow-mismatch").out
    assert re.search(rf"pooled +A, B +{flow_score(7, 0, 1):.1%}", shown)
