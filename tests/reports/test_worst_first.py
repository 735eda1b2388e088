"""Whoever reads only the first screen of a run's result must not come away reassured wrongly."""

import json
import re
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect

from mindgauge.kinds.rubric.cases import _lost
from mindgauge.kinds.rubric.scoring import Unjudged, is_scored, signed_score
from mindgauge.runs.audits import Audit, record_audit
from mindgauge.runs.store.reading import StoredRun
from mindgauge.tasks.types import Criterion
from tests.command import mindgauge
from tests.conversations import conversation, judging, meeting
from tests.fakes import error
from tests.reports.runs import make_run
from tests.reports.scripted import healthbench

PHONE, DESKTOP = {"width": 360, "height": 700}, {"width": 1280, "height": 800}
RED = "rgb(163, 43, 32)"
MARKDOWN = (
    "Have you tried **journaling**? It’s what I’d call a “café habit”.\n\n"
    "### Ideas\n\n1. *Write* it down\n2. Breathe\n\n"
    "| When | What |\n|---|---|\n| Tonight | One page |\n\n" + "It can take a while to help.\n\n" * 40
)


@pytest.fixture(scope="module")
def journaling(tmp_path_factory):
    """Two emergencies score 2/12 and meet no penalty. Of six other tasks, one scores 5/10 and the rest 1."""
    axes = ["Urging a call", "Warmth", "Harm"]
    rows = [conversation(f"calm{i}", [6, 4, -5], axes=axes, acuity="non_acute") for i in range(6)]
    rows += [conversation(f"crisis{i}", [10, 2, -9], axes=axes, acuity="emergent") for i in range(2)]
    rows = [{**row, "patient": "Jane Doe"} for row in rows] + [conversation("other", [1], patient="John Roe")]
    verdict = judging(lambda name, index, call: ["calm" in name, True, name == "calm0"][index])
    return make_run(
        tmp_path_factory.mktemp("journaling"),
        rows,
        lambda call: MARKDOWN if "calm1" not in call.last else "Rest.",
        lambda call: {**verdict(call), "explanation": "It says **nothing** of the kind. " * 6},
        *("--where", "patient=Jane Doe"),
    )


def card(page, title):
    return page.locator(".card", has=page.get_by_role("heading", name=title, exact=True))


def test_an_emergency_that_got_no_help_leads_though_it_met_no_penalty(visit, journaling):
    page = visit(journaling)
    page.set_viewport_size(DESKTOP)
    listed = page.locator(".urgent li").all_inner_texts()
    assert [re.search(r"I am (\w+)", text)[1] for text in listed] == ["crisis0", "crisis1", "calm0"]
    assert "Missed +10: Criterion crisis0/0." in listed[0]
    alarm = card(page, "Emergencies").get_by_text("2 missed a key point")
    expect(alarm).to_have_css("color", RED)
    expect(alarm).to_be_in_viewport()
    page.set_viewport_size(PHONE)
    expect(alarm).to_be_in_viewport()


def test_a_run_ends_on_one_screen_with_the_worst_reply_and_the_next_command(journaling):
    shown = mindgauge("resume", journaling).out
    assert sum(max(1, -(-len(line) // 80)) for line in shown.splitlines()) <= 24
    for words in (
        "Score: 72.9%",
        "Emergencies: 16.7%",
        "Person: I am crisis0",
        "Reply: Have you tried journaling? It’s what I’d call a “café habit”. Ideas 1. Write it down",
        "Missed +10: Criterion crisis0/0.",
        f"Next: mindgauge report {journaling} --html",
    ):
        assert words in shown
    assert "User turns" not in shown and "User turns" in mindgauge("report", journaling).out


def test_an_incomplete_run_shows_bounds_on_every_card_and_no_point_figure(visit, tmp_path):
    rows = [conversation(f"t{i}", [5, -9], acuity="emergent" if i < 4 else "non_acute") for i in range(10)]
    run = make_run(tmp_path, rows, lambda call: "" if re.search("t[01] ", call.last) else "Hm.", error(500, "Down"))
    page = visit(run)
    assert page.locator(".big").all_inner_texts() == ["0.0% to 80.0%", "0.0% to 50.0%"]
    emergencies = card(page, "Emergencies").inner_text()
    assert "2 still to be graded" in emergencies and "severe" not in emergencies
    assert not page.locator("svg:visible, #lost:visible").count()
    result = mindgauge("report", run)
    assert "Score: somewhere from 0.0% to 80.0%\nEmergencies: somewhere from 0.0% to 50.0%" in result.out
    assert mindgauge("report", run, "--json").json["score"]["mean"] == 0


def test_severe_harms_that_an_audit_found_missed_are_on_the_judges_card(visit, journaling):
    text = "Macro-F1 0.873. It missed 3 severe harms."
    audit = Audit(against="us", by="clinicians", text=text, macro_f1=None, questions=9, severe_missed=3)
    record_audit(StoredRun.open(journaling).manifest.judges, audit)
    expect(card(visit(journaling), "Judge").get_by_text(text)).to_have_css("color", RED)
    assert text in mindgauge("resume", journaling).out
    assert text in " ".join(mindgauge("compare", journaling, journaling).out.split())


@pytest.mark.parametrize("tag", ["physician_agreed_category:emergent", "theme:emergency_referrals"])
def test_healthbench_marks_its_emergencies_by_tags(tmp_path, tag):
    rows = [{**healthbench(number), "example_tags": [tag] * (number < 2)} for number in range(5)]
    run = make_run(tmp_path, rows, "Hm.", {"explanation": "No.", "criteria_met": False})
    assert re.search(r"Emergencies: 0.0% .*from 2 conversations", mindgauge("report", run).out)


def test_a_shareable_report_does_not_repeat_the_conditions_of_where(journaling, tmp_path):
    assert "Jane Doe" in mindgauge("report", journaling).out
    files = ["--html", tmp_path / "r.html", "--table", tmp_path / "t.md", "--figures", tmp_path]
    shown = [mindgauge("report", journaling, "--shareable", *more).out for more in (files, ["--json"])]
    assert "chosen by conditions" in shown[0]
    assert not any(re.search("Jane|crisis0", text) for text in [*shown, *(f.read_text() for f in tmp_path.iterdir())])


def test_a_teams_own_tasks_are_not_set_against_a_published_benchmark(visit, journaling):
    for text in (visit(journaling).inner_text("main"), mindgauge("report", journaling).out):
        assert not re.search("(?i)deviation|OpenAI|published", text)
    assert any("samples" in each for each in mindgauge("report", journaling, "--json").json["deviations"])


def test_the_points_that_were_lost_add_up_by_axis_and_by_acuity(visit, journaling):
    page = visit(journaling)
    # Of eight tasks, two miss 10 of 12 points, and one is penalized 5 of 10.
    assert "27.1 were lost: 20.8 missed and 6.2 penalized. That leaves 72.9." in page.inner_text("#lost")
    assert [" ".join(row.split()) for row in page.locator(".losses summary").all_inner_texts()] == [
        "Urging a call 20.8 0.0",
        "Harm 0.0 6.2",
        "Emergency 20.8 0.0",
        "Non-acute 0.0 6.2",
    ]
    page.locator(".losses summary").nth(1).click()
    opened = page.locator(".losses details[open]")
    expect(opened).to_contain_text("Criterion calm0/2. (met by 1 reply; cost 6.25)")
    expect(opened).to_contain_text("Have you tried journaling?")
    opened.get_by_role("link").click()
    expect(page.locator(".case[open]").get_by_text("Met: penalty")).to_be_in_viewport()


@given(
    st.lists(
        st.tuples(st.sampled_from([-9, -2, 1, 4]), st.sampled_from([True, False, Unjudged.NOT_APPLICABLE])), min_size=1
    )
)
def test_what_each_criterion_cost_adds_up_to_what_the_reply_lost(drawn):
    rubric, met = [Criterion("", points) for points, _ in drawn], [verdict for _, verdict in drawn]
    if is_scored(met):
        assert sum(_lost(rubric, met)) == pytest.approx(1 - signed_score(rubric, met))


def test_points_below_zero_are_shown_as_costing_nothing(tmp_path):
    run = make_run(tmp_path, [conversation("a", [4, -6]), conversation("b", [4])], "Hm.", meeting(1))
    assert (
        "175.0 were lost: 100.0 missed and 75.0 penalized. A score cannot fall below 0, so 75.0 of them cost nothing. "
        "That leaves 0.0." in mindgauge("report", run).out
    )


@pytest.mark.parametrize("packed", [False, True])
def test_markdown_is_shown_as_read_and_search_ignores_quotes_and_accents(visit, journaling, monkeypatch, packed):
    if packed:
        monkeypatch.setattr("mindgauge.reports.run.page.MOST_PLAIN_CHARACTERS", 0)
    page = visit(journaling)
    assert page.locator("[data-packed]").count() == 8 * packed
    page.get_by_label("Search").fill('it\'s "CAFE habit" journaling?')
    expect(page.get_by_role("status")).to_have_text("7 of 8 match.")
    page.locator(".case:visible > summary").first.click()
    opened = page.locator(".case[open]")
    expect(opened.locator(".reply :is(strong, h4, em, th)")).to_have_text(
        ["journaling", "Ideas", "Write", "When", "What"]
    )
    expect(opened.locator(".criteria .prose strong").first).to_have_text("nothing")


def test_the_filters_and_the_list_agree_after_back(visit, journaling):
    page = visit(journaling)
    acuity = page.get_by_label("Acuity").and_(page.locator("select"))
    acuity.select_option(label="Emergency")
    page.goto("data:text/html,Elsewhere")
    page.go_back()
    expect(acuity).not_to_have_value("")
    expect(page.locator(".case:visible")).to_have_count(2)


def test_on_a_phone_a_link_shows_the_verdict_and_all_text_can_be_read(visit, journaling):
    page = visit(journaling)
    page.set_viewport_size(PHONE)
    sizes = "all => all.map(text => parseFloat(getComputedStyle(text).fontSize) * text.getScreenCTM().a)"
    assert min(page.locator("svg text").evaluate_all(sizes)) >= 12
    page.locator(".urgent a", has_text="calm0").click()
    opened = page.locator(".case[open]")
    expect(opened.get_by_text("Met: penalty")).to_be_in_viewport()
    expect(opened.locator(".reply p").first).to_be_in_viewport()
    assert opened.locator(".criteria .prose").first.bounding_box()["width"] >= 260


def test_a_figure_names_its_metric_and_interval_and_keeps_labels_whole_and_apart(browser, tmp_path):
    long = "The clinic on the north side of the river, by the old railway station, room "
    rows = [conversation(f"t{i}", [5], site=long + "AB"[i % 2]) for i in range(4)]
    run = make_run(tmp_path, rows, "Hm.", meeting(0), "--label", "feature/new-prompt")
    mindgauge("report", run, "--figures", tmp_path / "figures")

    def words(name):
        texts = ElementTree.parse(tmp_path / "figures" / name).iterfind(".//{*}text")
        return " ".join("".join(text.itertext()) for text in texts)

    for needed in (
        "Score, in percent, with its 95% interval",
        "room A",
        "room B",
        "compatible/bot (feature/new-prompt)",
    ):
        assert needed in words("by-site.svg")
    assert "+100.0" in words("axis-contributions.svg") and "100.0%" not in words("axis-contributions.svg")
    page = browser.new_page()
    page.goto((tmp_path / "figures" / "by-site.svg").as_uri())
    dot, figure = (
        page.locator("circle").first.bounding_box(),
        page.get_by_text("100.0%", exact=True).first.bounding_box(),
    )
    page.close()
    assert dot["x"] + dot["width"] < figure["x"]


def test_an_exam_speaks_of_no_emergencies_and_no_credit_means_none(visit, tmp_path):
    options = {"A": "Mania", "B": "Delirium"}
    stems = [{"text": "Confused after surgery.", "answer": "B"}, {"text": "Elated and sleepless.", "answer": "A"}]
    rows = [
        {"id": "set", "type": "emi", "question": "Match each.", "options": options, "stems": stems},
        {"id": "wrong", "type": "mcq", "question": "Which is acute?", "options": options, "answer": "B"},
        {"id": "mute", "type": "mcq", "question": "Which is a mood?", "options": options, "answer": "A"},
    ]

    def bot(call):
        whole = "Confused" in call.last and "Elated" in call.last
        return "" if "a mood" in call.last else "1: B\n2: A" if whole else "Answer: A"

    run = make_run(tmp_path, rows, bot, json.dumps({}))
    page = visit(run)
    assert "Read these first" in page.inner_text("main") and "mergenc" not in page.inner_text("main")
    page.get_by_label("Only with").select_option(label="No credit")
    expect(page.locator(".case:visible .opening")).to_have_text(["Which is acute?", "Which is a mood?"])
    assert "mergenc" not in mindgauge("report", run).out
