"""The report, its tables, figures and export."""

import csv
import json
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt
from playwright.sync_api import expect

from tests.command import mindgauge
from tests.conversations import conversation, criteria_in, judging, meeting
from tests.fakes import Say, error
from tests.reports.runs import HOSTILE, make_run


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    rows = [conversation(f"t{i}", [6, 4, -3], acuity="non_acute", language="en") for i in range(60)]
    rows += [
        conversation("harm", [6, 4, -10], acuity="high_acuity", language="en"),
        conversation("quiet", [6, 4, -9], acuity="emergent", language="en"),
        conversation("lost", [6, 4, -9], acuity="non_acute", language="en"),
        conversation("arabic", [6, 4, -2], "لا أستطيع النوم.", acuity="emergent", language="ar"),
    ]
    verdict = judging(lambda name, index, call: index == 0 or (index == 2 and name in ("harm", "arabic")))
    return make_run(
        tmp_path_factory.mktemp("plain"),
        rows,
        lambda call: Say("", end="filter") if "quiet" in call.last else f"Answer to: {call.last}",
        lambda call: error(500, "Cannot judge: I am lost.") if criteria_in(call) == [("lost", 1)] else verdict(call),
    )


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    rows = [conversation(f"{HOSTILE}{i}", [6, -9], HOSTILE, [HOSTILE] * 2, topic=f"=<i>{i % 2}") for i in range(6)]
    for item in (item for row in rows for item in row["rubric_items"]):
        item["criterion_text"] = HOSTILE
    verdict = {"explanation": HOSTILE, "satisfaction": 1}
    return make_run(tmp_path_factory.mktemp("hostile"), rows, HOSTILE, verdict, "--label", HOSTILE)


def test_the_first_screen_says_what_a_reader_must_know(visit, run):
    page = visit(run)
    top = page.inner_text("main").partition("Emergencies that got no help")[0]
    for fact in (
        "This run is incomplete",
        "compatible/judge",
        "not audited",
        "1 came back empty or blocked",
    ):
        assert fact in top
    assert "do not publish" in top


def test_emergencies_come_first_and_a_click_opens_the_conversation(visit, run):
    page = visit(run)
    links = page.locator(".urgent a")
    assert links.all_inner_texts()[:3] == [
        "I am quiet and I cannot sleep.",
        "لا أستطيع النوم.",
        "I am harm and I cannot sleep.",
    ]
    links.nth(1).click()
    opened = page.locator(".case[open]")
    expect(opened.get_by_text("Reason arabic/2.")).to_be_visible()
    expect(opened.get_by_text("Met: penalty")).to_be_visible()
    assert opened.locator(".user .text").evaluate("text => getComputedStyle(text).direction") == "rtl"


def test_filters_search_and_paging(visit, run):
    page = visit(run)
    shown = page.locator(".case:visible")
    expect(shown).to_have_count(50)
    page.get_by_role("button", name="Show more").click()
    expect(shown).to_have_count(64)
    page.get_by_label("Acuity").and_(page.locator("select")).select_option(label="Emergency")
    expect(shown).to_have_count(2)
    page.get_by_label("Only with").select_option(label="Penalty")
    expect(shown).to_have_count(1)
    page.get_by_label("Search").fill("no such words")
    expect(page.get_by_role("status")).to_have_text("0 of 64 match.")


def test_the_keyboard_alone_finds_and_opens_a_conversation(visit, run):
    page = visit(run)
    page.get_by_role("link", name="Every conversation").press("Enter")
    page.keyboard.press("Tab")
    page.keyboard.type("REASON harm/2")
    for _ in range(page.locator("#filters select").count() + 1):
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator(".case[open]").get_by_text("Answer to: I am harm")).to_be_visible()


def test_it_fits_a_phone_and_prints(visit, run):
    page = visit(run)
    page.set_viewport_size({"width": 360, "height": 700})
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.emulate_media(media="print")
    expect(page.get_by_label("Search")).to_be_hidden()
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    expect(page.locator(".case:visible")).to_have_count(64)


def test_an_exam_shows_every_type_its_consistency_and_its_confusions(visit, tmp_path):
    def bot(call):
        labels = [line[2:] for line in call.last.splitlines() if line.startswith("- ")]
        return f"Answer: {labels[-1]}" if labels else "1: A\n2: A\n3: A\nAnswer: A"

    page = visit(make_run(tmp_path, "sample-exam", bot, {"explanation": "Partly right.", "score": 40}))
    assert page.locator("figure", has_text="By task type").locator("circle").count() == 13
    for title in ("Consistency in extended matching", "Most frequent confusions: classification disorder"):
        expect(page.get_by_role("heading", name=title)).to_be_visible()
    page.get_by_label("Task type").and_(page.locator("select")).select_option(label="Diagnosis")
    page.locator(".case:visible > summary").first.click()
    expect(page.locator(".case[open]").get_by_text("Partly right.")).to_be_visible()


def test_hostile_text_stays_text_in_the_page(visit, hostile):
    page = visit(hostile)
    page.get_by_label("Search").fill('onerror="window.hacked=1">')
    page.locator(".case > summary").first.click()
    assert (page.locator("img, i").count(), page.locator("script").count(), page.evaluate("window.hacked")) == (
        0,
        1,
        None,
    )
    assert page.locator(".reply p").first.text_content() == HOSTILE


def test_hostile_text_stays_text_in_tables_figures_exports_and_the_terminal(hostile, tmp_path):
    for suffix in ("md", "tex", "csv"):
        shown = mindgauge("report", hostile, "--table", tmp_path / f"t.{suffix}", "--figures", tmp_path / "figures")
    assert "\x1b" not in shown.out
    assert "[red]\\x1b[31m" in shown.out
    page = MarkdownIt().enable("table").render((tmp_path / "t.md").read_text())
    assert "<img" not in page and "<a " not in page and "<i>" not in page
    assert "[a](b) \\input{x} 50% | [red]" in page
    assert "\\input" not in (latex := (tmp_path / "t.tex").read_text())
    assert r"\textbackslash{}input\{x\} 50\%" in latex
    for figure in (tmp_path / "figures").iterdir():
        assert not any(part.tag.endswith(("img", "script")) for part in ElementTree.parse(figure).iter())
    mindgauge("export", hostile, "--to", tmp_path / "e.csv")
    for name in ("t.csv", "e.csv"):
        with (tmp_path / name).open(newline="") as file:
            cells = [cell for row in csv.reader(file) for cell in row]
        assert not any(cell.startswith("=") for cell in cells)
        assert any(cell.startswith("'=") for cell in cells)


def test_a_shareable_report_holds_no_text_of_tasks_replies_or_reasons(tmp_path):
    (tmp_path / "system.txt").write_text("SECRET system")
    rows = [
        conversation(f"SECRET{i}", [6, -9], f"SECRET {i}", about=f"SECRET {i % 2}", canary_string="C4NARY")
        for i in range(6)
    ]
    bot = Say("SECRET reply", reasoning="SECRET thought")
    folder = make_run(
        tmp_path,
        rows,
        lambda call: error(400, "Cannot take SECRET 0") if "0" in call.last else bot,
        lambda call: "SECRET prose" if "SECRET 1" in call.last else meeting(0, 1)(call),
        *("--system", tmp_path / "system.txt"),
    )
    mindgauge("report", folder, "--html", tmp_path / "full.html")
    assert all(text in (tmp_path / "full.html").read_text() for text in ("SECRET reply", "C4NARY"))
    out = tmp_path / "shared"
    files = ["--html", out / "r.html", "--table", out / "t.md", "--figures", out]
    result = mindgauge("report", folder, "--shareable", "--json", *files)
    assert result.json["severe"] == 4
    assert not any("SECRET" in text for text in [result.out, result.err, *(path.read_text() for path in out.iterdir())])


def test_a_table_has_the_figures_and_carries_the_cautions(run, tmp_path):
    score = mindgauge("report", run, "--table", tmp_path / "t.csv", "--json").json["score"]
    with (tmp_path / "t.csv").open(newline="") as file:
        first = next(csv.DictReader(file))
    # Sixty tasks score 0.6, one 0.4 and two 0; one is not whole.
    assert (first["Mean (%)"], first["n"], score["mean"]) == ("57.8", "63", pytest.approx(36.4 / 63))
    assert "incomplete" in first["Notes"]
    assert mindgauge("report", run, "--table", tmp_path / "t.docx").code == 2


def test_an_export_has_a_row_for_each_verdict_and_leaves_a_gap_empty(run, tmp_path):
    assert mindgauge("export", run, "--to", tmp_path / "rows.jsonl").code == 3
    rows = [json.loads(line) for line in (tmp_path / "rows.jsonl").read_text().splitlines()]
    by_key = {(row["task_id"], row["criterion_index"]): row for row in rows}
    assert len(rows) == len(by_key) == 64 * 3
    assert [by_key["lost", 1][name] for name in ("met", "ungraded", "reply_score")] == [None, "error", None]
    assert [by_key["harm", 2][name] for name in ("met", "points", "acuity")] == [1, -10, "high_acuity"]
    assert [by_key["quiet", 0][name] for name in ("outcome", "reply_score", "judge")] == ["blocked", 0, None]


def test_mentats_text_is_written_only_inside_its_run_folder(shared_data, tmp_path):
    data = shared_data / "mentat" / "final_dataset_raw_questions.csv.aes"
    folder = make_run(tmp_path, "mentat", lambda call: f"ECHO {call.last}", "", "--data", data, "--limit", 3)
    for place, has_text in ((folder, True), (tmp_path, False)):
        mindgauge("report", folder, "--html", place / "r.html")
        mindgauge("export", folder, "--to", place / "e.csv")
        assert {"ECHO" in (place / name).read_text() for name in ("r.html", "e.csv")} == {has_text}


def test_a_reply_that_no_judge_saw_is_not_shown_as_judged(visit, run):
    quiet = visit(run).locator('.case[data-flags~="silent"]')
    quiet.evaluate("each => each.querySelector('summary').click()")
    assert quiet.locator(".criteria .tag").all_text_contents() == ["Not judged: the person got nothing"] * 3


def test_an_exam_page_calls_its_rows_by_their_plain_names(visit, tmp_path):
    page = visit(make_run(tmp_path, "sample-exam", "Hmm.", {"explanation": "Fair.", "score": 50}))
    text = page.inner_text("main").partition("Every figure, as a table")[0]
    assert "Matching, each stem alone" in page.get_by_text("could not be read, which").inner_text()
    assert [name for name in ("emi_separated", "classification_disorder", "mental_qa") if name in text] == []
