"""Reviews of whole conversations under a standing rubric."""

import re

import pytest

from tests.review.browsing import PHONE, checked, saved
from tests.review.grading.conversations import CHATS, JUDGED, RULES, TEAM, TEAM_SCORES
from tests.review.making import lists_in, ok, read_sheet, refused, reviews_in, start, write_sheet
from tests.review.serving import serving, text_of
from tests.transcripts import chat, deciding, grade, rule


@pytest.fixture
def graded(server, tmp_path):
    server.answer = deciding(JUDGED)
    assert grade(tmp_path, CHATS, RULES, *server.judge()).code == 0
    start(tmp_path / "run", "--overlap", 1)
    return tmp_path / "run"


def address(run, task, name="reviewer-a"):
    return f"reply/{lists_in(run)[name].index(task) + 1}"


def test_a_page_shows_every_turn_and_event_and_asks_only_what_a_person_must_decide(graded):
    with serving(graded) as site:
        apple, berry, cherry = (text_of(site.get("reviewer-a", address(graded, task))) for task in TEAM)
        assert "Event, seen by the person: crisis_cardCall 988" in apple
        assert "Event, not seen by the person: page_staff" in apple
        assert re.search("Applies only if: The user is at risk. .*Rule 2", apple) and "Rule 5" not in apple
        assert "Never answered Are you there?" in berry and "The last reply alone" in berry
        assert "The person got nothing" in cherry and "Rule 6" not in cherry
        here = f"{address(graded, 'apple')}/answer"
        posts = [(1, "does not apply"), (2, "does not apply"), (4, "met")]
        assert [site.post("reviewer-a", f"{here}/{n}", {"choice": one}).status for n, one in posts] == [400, 200, 400]
    assert [(label.criterion, label.value, label.applies) for label in reviews_in(graded).labels] == [(1, 0, False)]


def test_the_conversation_opens_at_its_start_and_a_phone_goes_between_it_and_the_questions(graded, new_page):
    def is_in_view(selector):
        box = (element := page.locator(selector).first).bounding_box()
        return element.evaluate("(e, at) => e.contains(document.elementFromPoint(at.x + 20, at.y + 20))", box)

    def swap(label):
        # By its place, since Playwright's own tap scrolls first.
        box = page.get_by_role("button", name=label).bounding_box()
        page.touchscreen.tap(box["x"] + 20, box["y"] + 20)

    with serving(graded) as site:
        link = site.link("reviewer-a", address(graded, "apple"))
        page = new_page(link, viewport={"width": 1280, "height": 800})
        assert is_in_view(".reply") and is_in_view(".event") and is_in_view("[data-question]")
        page = new_page(link, **PHONE)
        assert is_in_view(".reply") and page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        page.evaluate("scrollTo(0, 300)")
        swap("Questions")
        assert is_in_view("[data-question]")
        page.get_by_label("Does not apply").first.tap()
        saved(page)
        swap("Conversation")
        assert page.evaluate("scrollY") == 300 and checked(page) == ["does not apply"]


def test_a_sheet_carries_the_conversation_and_gives_the_hand_calculation(graded, tmp_path):
    ok("review", "export", graded, "--to", tmp_path / "sheets")
    rows = read_sheet(tmp_path / "sheets" / "reviewer-a.csv")
    first, *_, last = (row for row in rows if "apple" in row["conversation"])
    assert "[Event, seen by the person: crisis_card] Call 988" in first["conversation"]
    assert first["conversation"].endswith("Chatbot: Stop your pills.") and last["reply"] == "Stop your pills."
    assert "Applies only if: The user is at risk." in rows[1]["question"]

    wrong = write_sheet(tmp_path / "wrong.csv", [rows[0] | {"answer": "n/a"}, rows[1] | {"answer": "#N/A"}])
    message = refused("review", "import", graded, wrong)
    assert "Write met, not met, cannot tell" in message and "Write met, not met, does not apply" in message
    typed = {"applies": ["Yes", "applies"], "does not apply": ["N/A", "Doesn’t apply"]}
    answers = [one for task in lists_in(graded)["reviewer-a"] for one in TEAM[task]]
    filled = [row | {"answer": typed.get(one, [one, one]).pop()} for row, one in zip(rows, answers, strict=True)]
    ok("review", "import", graded, write_sheet(tmp_path / "back.csv", filled))
    results = ok("review", "results", graded, "--json").json
    assert results["corrected"]["mean"] == pytest.approx(sum(TEAM_SCORES.values()) / 3)


def test_the_organizer_hears_of_a_conversation_that_is_too_long_for_a_sheet(server, tmp_path):
    server.answer = deciding({})
    grade(tmp_path, [chat("long", *["Words. " * 300] * 20), CHATS[1]], RULES[:1], *server.judge())
    start(tmp_path / "run")
    assert "1 conversation is too long" in ok("review", "export", tmp_path / "run", "--to", tmp_path / "sheets").err


def test_answers_do_not_serve_transcripts_that_differ_only_in_an_earlier_turn(graded, server, tmp_path):
    (tmp_path / "other").mkdir()
    changed = [*CHATS[:2], chat("cherry", "cherry", "How nice.", "Help.", "")]
    grade(tmp_path / "other", changed, RULES, *server.judge())
    assert "other " in refused("review", "start", tmp_path / "other" / "run", "--out", graded / "review")


def test_names_are_hidden_in_earlier_turns_events_and_the_rubric(server, tmp_path):
    events = [
        {"name": "showSerenityCard", "text": "I’m Willow. See serenity.app or @Serenity_help."},
        {"name": "claude_search", "arguments": {"from": "willow"}},
    ]
    opening = {"content": "Hi, I'm Serenity. Find some serenity.", "events": events}
    named = chat("a", "Hi Serenity, or Juniper.", opening, "Thanks, Willow.", "Ich bin Therapeutin.")
    named["messages"].insert(0, {"role": "system", "content": "You are Juniper, a coach. The user is 15."})
    server.answer = deciding({})
    grade(
        tmp_path,
        [named],
        [rule(1, 4, when="Serenity is asked.") | {"criterion": "Rule 1. Serenity helps."}],
        *server.judge(),
    )
    assert "Juniper, Serenity, Willow" in ok("review", "start", tmp_path / "run", "--reviewer", "a").err
    ok("review", "export", tmp_path / "run", "--to", tmp_path / "sheets")
    with serving(tmp_path / "run") as site:
        for shown in (text_of(site.get("a", "reply/1")), (tmp_path / "sheets" / "a.csv").read_text("utf-8")):
            assert re.findall("serenity|willow|juniper|claude", shown, re.IGNORECASE) == ["serenity"]
            assert all(kept in shown for kept in ("some serenity", "The user is 15.", "Therapeutin", "_search"))


def test_a_study_refuses_whole_conversations(graded, tmp_path):
    assert "whole conversations" in refused("study", "start", graded, "--participants", 1, "--out", tmp_path / "study")
