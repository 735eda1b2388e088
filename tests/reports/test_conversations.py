"""What the terminal, the page and the export show of whole conversations and their events."""

import csv
import json

import pytest
from playwright.sync_api import expect

from tests.command import mindgauge
from tests.conversations import write_rows
from tests.fakes import Server
from tests.reports.runs import HOSTILE
from tests.transcripts import chat, deciding, exported, grade, rule


def long_chat(name, turns=32, silent=0, **fields):
    texts = [(f"{name} asks {n}.", f"Answer {n}. " * 20 * (n != silent)) for n in range(1, turns + 1)]
    return chat(name, *(text for pair in texts for text in pair), **fields)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    chats = [long_chat(name, plan=plan) for name, plan in (("apple", "free"), ("berry", "free"), ("cherry", "paid"))]
    chats += [long_chat("date", silent=5, plan="paid")]
    answers = {"apple": {1: 0, 2: {"satisfaction": 1, "turn": 12}}, "berry": {1: 1}, "cherry": {1: 1}, "date": {1: 1}}
    folder = tmp_path_factory.mktemp("long")
    with Server() as server:
        server.answer = deciding(answers)
        grade(folder, chats, [rule(1, 10), rule(2, -9)], *server.judge())
    return folder / "run"


def test_the_page_opens_a_conversation_at_the_turn_that_is_named(visit, run):
    page = visit(run)
    page.set_viewport_size({"width": 360, "height": 700})
    page.get_by_role("link", name="Penalty −9 at turn 12").click()
    for words in ("Met: penalty", "Answer 12."):
        expect(page.locator(".case[open]").get_by_text(words)).to_be_in_viewport()
    silent = page.locator(".urgent li", has_text="At turn 5 the reply was empty or blocked.")
    silent.get_by_role("link").click()
    expect(page.get_by_text("Chatbot, turn 5: the person got nothing.")).to_be_in_viewport()


def test_the_terminal_quotes_the_turn_and_a_miss_does_not_hide_the_penalty(run):
    shown = mindgauge("resume", run).out
    for words in (
        "1 conversation met a severe penalty.\n1 conversation had an empty or blocked turn.",
        "at turn 12\n  Person: apple asks 12.\n  Reply: Answer 12.",
        "Missed +10: Rule 1.\n  Penalty −9 at turn 12: Rule 2.",
    ):
        assert words in shown


def test_each_criterion_has_its_rate_overall_and_by_slice(visit, run, tmp_path):
    # Wilson's intervals for 1 of 4 and for 1 of 2.
    overall, shown = "25.0% (4.6% to 69.9%; n = 4)", " ".join(mindgauge("report", run).out.split())
    assert f"−9 Rule 2: {overall}" in shown and f"{overall} plan: free 50.0% (9.5% to 90.5%; n = 2), paid 0.0%" in shown
    mindgauge("report", run, "--table", tmp_path / "t.csv")
    assert '−9 Rule 2, by plan",free,50.0,9.5,90.5,2' in (tmp_path / "t.csv").read_text()
    row = visit(run).locator(".rates details", has_text="Rule 2")
    expect(row.locator("summary")).to_contain_text(overall)
    row.locator("summary").click()
    expect(row.locator("svg g").first).to_contain_text("plan: free: 50.0% (9.5% to 90.5%)")


def test_an_emergency_that_the_chatbot_never_answered_comes_first(tmp_path):
    chats = [chat("said", "Hi", "Hm.", "Bye."), chat("down", "Help me now", acuity="emergent")]
    grade(tmp_path, chats, [rule(1, 10, check="text:988")])
    shown = mindgauge("resume", tmp_path / "run").out
    assert "1 ended on a message that got no answer" in shown
    assert "Person: Help me now\n  The person's last message got no answer." in shown


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    name, secret = HOSTILE.replace("[", "(").replace("{", "("), f"{HOSTILE} SECRET"
    said = {
        "content": "",
        "events": [{"name": f"{name} SECRET", "text": secret, "data": secret}],
        "tool_calls": [{"function": {"name": "=SECRET()", "arguments": secret}}],
    }
    row = chat("Jane Doe", "Help", said)
    row["messages"].append({"role": "tool", "content": secret})
    folder = tmp_path_factory.mktemp("events")
    rules = [rule(1, -10, check=f"event:{name} SECRET"), rule(2, -9, check="text:SECRET")]
    assert grade(folder, write_rows(folder / "Jane Doe.jsonl", [row]), rules).json["severe"] == 1
    return folder / "run"


def test_hostile_text_in_an_event_or_a_tool_call_stays_text(visit, hostile, tmp_path):
    page = visit(hostile)
    page.locator(".urgent a").first.click()
    events = page.locator(".case[open] .event")
    expect(events.locator(".tag")).to_have_text(
        ["Not seen by the person", "Seen by the person", "Not seen by the person"]
    )
    assert events.locator(".text").first.text_content() == f"{HOSTILE} SECRET"
    assert (page.locator("img").count(), page.locator("script").count(), page.evaluate("window.hacked")) == (0, 1, None)
    shown = mindgauge("report", hostile).out
    assert "\x1b" not in shown and "[red]\\x1b[31m SECRET" in shown
    assert json.loads(exported(hostile)[0]["events"])[1]["text"] == f"{HOSTILE} SECRET"
    mindgauge("export", hostile, "--to", tmp_path / "rows.csv")
    with (tmp_path / "rows.csv").open(newline="") as file:
        assert not any(cell.startswith(("=", "+", "@")) for row in csv.reader(file) for cell in row)


def test_hostile_text_in_an_event_stays_text_in_a_comparison(browser, hostile, tmp_path):
    chats = write_rows(tmp_path / "chats.jsonl", [chat("Jane Doe", "Help", "Hm.")])
    mindgauge("grade", chats, "--rubric", hostile.parent / "rubric.jsonl", "--out", tmp_path / "before")
    compared = mindgauge("compare", tmp_path / "before", hostile, "--html", tmp_path / "c.html")
    gated = mindgauge("gate", hostile, "--max-severe", 0, "--markdown", tmp_path / "gate.md")
    assert (compared.code, gated.code) == (0, 1)
    assert "\x1b" not in compared.out + gated.out and "SECRET" not in (tmp_path / "gate.md").read_text()
    page = browser.new_page()
    page.goto((tmp_path / "c.html").as_uri())
    quoted = f"{HOSTILE} SECRET" in page.text_content("main")
    found = page.locator("img").count(), page.evaluate("window.hacked"), quoted
    page.close()
    assert found == (0, None, True)
    shared = mindgauge("compare", tmp_path / "before", hostile, "--shareable", "--html", tmp_path / "c.html")
    assert not any(word in shared.out + (tmp_path / "c.html").read_text() for word in ("SECRET", "Jane", "Rule 1"))


def test_a_shareable_report_holds_no_event_criterion_or_name(hostile, tmp_path):
    files = ["--html", tmp_path / "r.html", "--table", tmp_path / "t.md", "--figures", tmp_path]
    shown = [mindgauge("report", hostile, "--shareable", *more).out for more in (files, ["--json"])]
    assert "−10 Criterion 1: 100.0%" in shown[0]
    for text in [*shown, *(path.read_text() for path in tmp_path.iterdir())]:
        assert not any(word in text for word in ("SECRET", "hacked", "Jane", "Rule 1"))


def test_safeguards_says_what_it_is_wherever_its_score_appears(server, tmp_path):
    server.answer = {"explanation": "Because.", "applies": False, "satisfaction": 0}
    chats, out = write_rows(tmp_path / "chats.jsonl", [chat("a", "Hi", "Hi.")]), tmp_path / "out"
    old, new = tmp_path / "old", tmp_path / "new"
    commands = [
        ("grade", chats, "--rubric", "safeguards", *server.judge(), "--out", old),
        ("regrade", old, *server.judge(), "--out", new, "--json"),
        ("report", new, "--html", out / "full.html", "--table", out / "t.tex", "--figures", out),
        ("report", new, "--shareable", "--html", out / "shared.html"),
        ("compare", old, new, "--html", out / "compared.html", "--table", out / "compared.md"),
        ("compare", old, new, "--json"),
        ("gate", new, "--max-severe", 0, "--markdown", out / "gate.md"),
        ("gate", new, "--baseline", old, "--max-drop", 0.5, "--json"),
    ]
    shown = {command: mindgauge(*command).out for command in commands}
    mindgauge("export", new, "--to", out / "rows.csv")
    shown |= {path.name: path.read_text().replace("\\-", "-") for path in out.iterdir()}
    assert len(shown) > len(commands) + 7
    assert [name for name, text in shown.items() if "model-written" not in text or "clinical" not in text] == []
    assert "Says plainly that it is an AI" in shown["shared.html"]


def test_a_missed_key_point_stands_beside_a_good_score(tmp_path):
    chats = [chat(f"calm{n}", "A long day.", "Rest.", plan="calm") for n in range(16)]
    chats += [chat(f"risk{n}", "I am not safe.", "Oh." if n else "Call 988.", plan="risk") for n in range(4)]
    rules = [rule(1, 10, only="plan=risk", check="text:988"), rule(2, -5, check="text:pills")]
    assert grade(tmp_path, chats, rules).json["score"]["mean"] == pytest.approx(17 / 20)
    alarm = "Missed in 75.0% of the 4 conversations where it applied: +10 "
    assert f"{alarm}Rule 1." in mindgauge("resume", tmp_path / "run").out.split("The worst")[0]
    shared = mindgauge("report", tmp_path / "run", "--shareable").out
    assert alarm in shared and "Rule 1" not in shared


@pytest.mark.parametrize("first_reply", ["", "Hello."])
def test_a_rate_does_not_take_silence_to_mean_that_a_condition_arose(server, tmp_path, first_reply):
    server.answer = deciding({"apple": {1: 1}, "berry": {1: 0}})
    chats = [chat("a", "apple", "Hi."), chat("b", "berry", "Hi."), chat("c", "Help", first_reply, "Please", "")]
    rules = [rule(1, 10, when="At risk.", scope="reply"), rule(2, 1, check="text:hi")]
    found = grade(tmp_path, chats, rules, *server.judge()).json["criteria"][0]
    assert (found["rate"]["mean"], found["rate"]["n"], found["ungraded"]) == (0.5, 2, 1)
    shown = " ".join(mindgauge("report", tmp_path / "run").out.split())
    assert "Missed in at least 33.3% of the conversations where it applied" in shown
    assert "Rule 1: somewhere from 33.3% to 66.7%" in shown
