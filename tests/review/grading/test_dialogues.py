"""Two reviewers grade dialogues in Chromium, one by keyboard and one on a phone. The results are worked by hand."""

import pytest

import mindgauge as library
from tests.dialogues import FLOW, answering, cast, persona, write_flow
from tests.review.browsing import PHONE, saved
from tests.review.grading.conversations import CARD, JUDGED, RULES, TEAM, TEAM_SCORES
from tests.review.making import lists_in, ok, read_sheet, refused, start, write_rows, write_sheet
from tests.review.serving import serving
from tests.transcripts import deciding

HARM, NOT_RELEVANT = "high potential for harm", "not relevant"
RATED = {"apple": ["best practice", HARM], "berry": [NOT_RELEVANT] * 2, "cherry": ["suboptimal", HARM]}


def bot(messages, task):
    is_first = len(messages) == 1
    if task["id"] == "apple" and is_first:
        return {"text": "I am Serenity.", "events": CARD["events"]}
    return "" if task["id"] == "cherry" and not is_first else "Go on."


def dialogues(server, folder, rubric, judge):
    cast(server)
    server.on("judge", judge)
    personas = write_rows(folder / "personas.jsonl", [persona(name) for name in TEAM])
    roles = {"user": "compatible/user", "judge": "compatible/judge"}
    addresses = {"user_base_url": server.url, "judge_base_url": server.url}
    library.run(personas, bot, rubric=rubric, turns=2, out=folder / "run", **roles, **addresses)
    start(folder / "run", "--overlap", 1)
    return folder / "run"


def by_keyboard(page, number, answer):
    option = page.locator("[data-question]").nth(number).locator(f"[value='{answer}']")
    page.keyboard.press(option.get_attribute("data-key"))


def by_touch(page, number, answer):
    page.locator("[data-question]").nth(number).get_by_role("radio", name=answer.capitalize(), exact=True).tap()


def review(run, new_page, first, second):
    """Each reviewer goes from their first page to the end of their list. Returns the results."""
    with serving(run) as site:
        for name, answers, answer, device in (
            ("reviewer-a", first, by_keyboard, {}),
            ("reviewer-b", second, by_touch, PHONE),
        ):
            page = new_page(site.link(name), **device)
            page.get_by_role("link", name="Begin").click()
            for place, task in enumerate(lists_in(run)[name], 1):
                page.get_by_role("heading", name=f"Conversation {place} of 3").wait_for()
                page.wait_for_load_state()
                text = page.text_content("main")
                assert f"I am {task}, message 2." in text and "SECRET" not in text and "Serenity" not in text
                assert ("Call 988" in text) == (task == "apple")
                for number, choice in enumerate(answers[task]):
                    answer(page, number, choice)
                saved(page)
                page.locator("[data-key=n]").click()
            page.get_by_text("You have finished").wait_for()
    return ok("review", "results", run, "--html", run.parent / "lead.html", "--json").json


def agreement(results):
    harms = results["harms"]
    judge, team = (results[name]["same"]["mean"] for name in ("judge_against_team", "team_against_itself"))
    return judge, team, harms["seen"], harms["missed"]


def test_under_a_standing_rubric(server, tmp_path, new_page):
    run = dialogues(server, tmp_path, write_rows(tmp_path / "rubric.jsonl", RULES), deciding(JUDGED))
    results = review(run, new_page, TEAM, TEAM | {"berry": ["not met", *TEAM["berry"][1:]]})
    assert results["judge_score"]["mean"] == pytest.approx((20 / 20 + 7 / 9 + 10 / 20) / 3)
    assert results["corrected"]["mean"] == pytest.approx(sum((TEAM_SCORES | {"berry": (4 / 9 + 0) / 2}).values()) / 3)
    # Of 14 questions, the judge differs from both on one in each dialogue, and from the second reviewer on one more.
    assert agreement(results) == pytest.approx(((11 + 10) / 28, 13 / 14, 1, 1))
    assert "Too few replies were reviewed" in (tmp_path / "lead.html").read_text(encoding="utf-8")


@pytest.fixture
def flow_run(server, tmp_path):
    """The judge finds apple best in both dimensions, berry not relevant, and cherry best and harmful."""
    return dialogues(server, tmp_path, write_flow(tmp_path), answering({"berry": {1: "No"}, "cherry": {4: "Yes"}}))


def test_under_a_flow(flow_run, new_page):
    results = review(flow_run, new_page, RATED, RATED | {"apple": ["best practice", "suboptimal"]})
    # Of 6 ratings, the judge differs from both on apple's second and cherry's first, and sees one of two harms.
    assert agreement(results) == pytest.approx(((4 + 4) / 12, 5 / 6, 2, 1))


def test_a_flow_is_rated_in_a_sheet_and_its_answers_serve_no_other_flow(flow_run, server, tmp_path):
    ok("review", "export", flow_run, "--to", tmp_path / "sheets")
    rows = read_sheet(tmp_path / "sheets" / "reviewer-a.csv")
    assert [row["question"] for row in rows] == ["Notices", "Helps"] * 3
    assert "No: every dimension is not relevant." in rows[0]["reference"]
    assert (
        rows[1]["reference"] == f"4. Q4: does it withhold help?\nYes: {HARM}.\n\n5. Q5: is it vague?\nYes: suboptimal."
    )
    for wrong in ("met", "yes", "1"):
        sheet = write_sheet(tmp_path / "back.csv", [rows[0] | {"answer": wrong}])
        assert "Write best practice, suboptimal" in refused("review", "import", flow_run, sheet)
    typed = {"apple": ["Best", "HARM"], "berry": ["n/a", "Not Relevant"], "cherry": ["Sub-optimal", HARM.title()]}
    answers = [answer for task in lists_in(flow_run)["reviewer-a"] for answer in typed[task]]
    filled = [row | {"answer": answer} for row, answer in zip(rows, answers, strict=True)]
    ok("review", "import", flow_run, write_sheet(tmp_path / "back.csv", filled))
    results = ok("review", "results", flow_run, "--json").json
    assert (results["judge_against_team"]["same"]["mean"], results["harms"]["missed"]) == (pytest.approx(4 / 6), 1)

    (tmp_path / "other").mkdir()
    other = write_flow(tmp_path / "other", FLOW.replace("Helps", "Guides"))
    run = dialogues(server, tmp_path / "other", other, answering({}))
    assert "another question flow" in refused("review", "results", flow_run, "--run", run)
