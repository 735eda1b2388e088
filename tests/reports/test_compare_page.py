import csv
import re
import shutil
import sqlite3
from contextlib import closing
from xml.etree import ElementTree

import pytest

from tests.command import mindgauge
from tests.fakes import Server
from tests.reports.scripted import Scripted, conversation, question

HOSTILE = "=1+1<img src=x onerror=alert(1)>[red]|\\input{x}\x1b[2J"
SECRETS = ("Private", "Secret criterion", "Confidential reply", "Hidden reason", "Clozapine")


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    with Server() as server:
        scripted = Scripted(server, tmp_path_factory.mktemp("runs"))
        scripted.text = f"{HOSTILE} </div><script>alert(1)</script> مرحبا"
        yield scripted


@pytest.fixture(scope="module")
def runs(made):
    tasks = [conversation(n, made.text, id=f"{HOSTILE}{n}", topic=HOSTILE if n < 3 else "Private") for n in range(6)]
    replies = {"old": [("012", "012")] * 6, "new": [("012", "03"), *[("0", "01")] * 4, ("", "0")]}
    return [
        made.run(name, each, "--label", HOSTILE, "--group", HOSTILE + name, tasks=tasks)
        for name, each in replies.items()
    ]


@pytest.fixture(scope="module")
def exams(made):
    return [made.exam(f"exam-{said}", [question(0), question(1)], ["A", f"Answer: {said}"]) for said in "AB"]


def written(runs, option, path, *options):
    result = mindgauge("compare", *runs, option, path, *options)
    assert result.code == 0, result.err
    return path


def test_the_page_shows_replies_side_by_side_as_text_by_keyboard_offline_and_on_a_phone(browser, runs, tmp_path):
    page, trouble = browser.new_page(viewport={"width": 1100, "height": 800}), []
    page.on("console", lambda message: trouble.append(message.text))
    page.on("request", lambda request: request.url.startswith("file:") or trouble.append(request.url))
    page.goto(written(runs, "--html", tmp_path / "c.html").as_uri())
    first = page.locator(".drop", has_text="new severe penalty")
    first.locator("summary").press("Enter")
    old, new = first.locator(".turn.reply").all()
    assert f"meets <012> {HOSTILE[:20]}" in old.inner_text()
    assert "meets <03>" in new.inner_text()
    assert "new severe penalty" in first.locator("summary").inner_text()
    assert old.bounding_box()["y"] == new.bounding_box()["y"]
    assert page.locator("img, script").count() == 0
    assert "canary-1234" in page.locator("footer").inner_text()
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert trouble == []


def test_an_exam_page_shows_the_question_both_answers_and_the_key(exams, tmp_path):
    html = written(exams, "--html", tmp_path / "c.html").read_text(encoding="utf-8")
    assert all(text in html for text in ("Private 1?", "Answer: A", "Answer: B", "Right answer: A"))
    assert "Private 0?" not in html


@pytest.mark.parametrize("kind", ["runs", "exams"])
def test_only_the_full_page_holds_task_reply_criterion_or_reason_text(kind, request, tmp_path):
    folders = request.getfixturevalue(kind)
    full = written(folders, "--html", tmp_path / "full.html").read_text(encoding="utf-8")
    assert sum(secret in full for secret in SECRETS) == (4 if kind == "runs" else 2)
    out = tmp_path / "out"
    options = ("--shareable", "--html", out / "c.html", "--table", out / "c.csv", "--figures", out, "--json")
    texts = [mindgauge("compare", *folders, *options).out, *(f.read_text(encoding="utf-8") for f in out.iterdir())]
    assert len(texts) >= 5
    assert [secret for text in texts for secret in SECRETS if secret in text] == []


def test_a_page_about_mentat_never_holds_its_text(exams, tmp_path):
    copies = [shutil.copytree(folder, tmp_path / folder.name) for folder in exams]
    for copy in copies:
        with closing(sqlite3.connect(copy / "run.db")) as db, db:
            db.execute("UPDATE meta SET value = json_set(value, '$.source.name', 'mentat') WHERE name = 'manifest'")
    assert "Private" not in written(copies, "--html", tmp_path / "c.html").read_text(encoding="utf-8")


def test_hostile_names_stay_text_in_the_terminal_tables_and_figures(runs, tmp_path):
    terminal = mindgauge("compare", *runs).out
    assert "[red]" in terminal
    assert "\x1b" not in terminal
    markdown = written(runs, "--table", tmp_path / "c.md").read_text(encoding="utf-8")
    assert "&lt;img" in markdown
    assert "<img" not in markdown
    assert "\\input{" not in written(runs, "--table", tmp_path / "c.tex").read_text(encoding="utf-8")
    with written(runs, "--table", tmp_path / "c.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [cell for row in rows for cell in row.values() if cell.startswith("=")] == []
    assert float(rows[2]["mean"]) == pytest.approx((0.5 + 4 * 0.65 + 0.25) / 6 - 1)
    figures = list(written(runs, "--figures", tmp_path / "figures").iterdir())
    assert len(figures) == 6
    for figure in figures:
        assert not [node for node in ElementTree.parse(figure).iter() if node.tag.endswith(("img", "script"))]


@pytest.mark.parametrize(("old", "scores"), [("012", "100.0% → no score"), (None, "no score → no score")])
def test_a_new_severe_penalty_is_listed_although_its_task_has_a_gap(made, tmp_path, old, scores):
    a, b = made.run(f"gap-a-{old}", [old, "012"]), made.run(f"gap-b-{old}", ["0?13", "0"])
    found = mindgauge("compare", a, b, "--json", "--html", tmp_path / "c.html")
    worse = found.json["pairs"][0]["worse"]
    assert [(drop["task"], drop["b"], drop["new_severe"]) for drop in worse] == [("t000", None, [3]), ("t001", 0.5, [])]
    text = re.sub("<[^>]+>", "", (tmp_path / "c.html").read_text(encoding="utf-8"))
    assert all(words in text for words in (f"t000: {scores}", "+3 Ungraded", "−9 Met"))
    assert ("Reply: failed" in text) == (old is None)


def test_a_new_severe_penalty_is_named_where_no_task_is_whole(made):
    found = mindgauge("compare", made.run("only-a", ["012"]), made.run("only-b", ["?03"]))
    assert re.search(r"only-b.jsonl has a severe penalty that \S+only-a.jsonl did not have, in 1 task", found.out)
    assert "t000 (Non-acute): 100.0% to no score, new severe penalty" in found.out


def test_nothing_shareable_names_a_task(made, tmp_path):
    tasks = [conversation(n, id=f"patient-{n}") for n in range(3)]
    a, b = made.run("ids-a", ["012"] * 3, tasks=tasks), made.run("ids-b", ["03", "0"], tasks=tasks[:2])
    options = ("--allow-mismatch", "--html", tmp_path / "c.html", "--table", tmp_path / "c.md", "--figures", tmp_path)
    for flags, named in [((), True), (("--shareable",), False)]:
        printed = [mindgauge("compare", a, b, *options, *flags, *form).out for form in ((), ("--json",))]
        texts = [*printed, *(file.read_text(encoding="utf-8") for file in tmp_path.iterdir())]
        assert {"patient-" in text for text in texts} == {named}
        assert "ids-a.jsonl did not have, in 1 task" in printed[0]


def test_a_phone_shows_severe_penalties_at_once_and_every_figure_without_scrolling_sideways(browser, made, tmp_path):
    a, b = made.run("phone-a", ["012", "01", "0"]), made.run("phone-b", ["03", "01", "01"])
    page = browser.new_page(viewport={"width": 375, "height": 667})
    page.goto(written([a, b], "--html", tmp_path / "c.html").as_uri())
    assert page.get_by_text("has a severe penalty").bounding_box()["y"] < 600
    page.get_by_text("parts, with their tests").click()
    edges = page.locator("td:visible").evaluate_all("cells => cells.map(cell => cell.getBoundingClientRect().right)")
    assert page.locator("td.finding:visible").count() > 1
    assert max(edges) <= 375
    page.close()
