"""Only a deliberate act changes an answer, and typed text outlives its page. In real Chromium."""

import pytest

from tests.review.browsing import PHONE, checked, saved, stored
from tests.review.making import conversation, make_run, ok, start, write_rows
from tests.review.rubrics.experts import Expert, make_project
from tests.review.serving import serving

ANSWERS = "SELECT question, choice, note FROM answers ORDER BY question"


@pytest.fixture
def rated(server, tmp_path):
    """A review of one long exam answer, which reviewer-a has rated 19."""
    row = {"id": "q", "type": "mental_qa", "case": "A long case.\n" * 60, "question": "Why?", "answer": "Because."}
    run = make_run(server, tmp_path / "run", tasks=write_rows(tmp_path / "t.jsonl", [row]))
    start(run, reviewers=["reviewer-a"])
    with serving(run) as site:
        site.post("reviewer-a", "reply/1/answer/1", {"rating": 19})
        yield site.link("reviewer-a", "reply/1"), lambda: stored(run, ANSWERS)[0][1]


def swipe(page, x, y, right=0, down=0):
    session = page.context.new_cdp_session(page)
    for kind, share in (("touchStart", 0), *(("touchMove", step / 4) for step in range(1, 5))):
        point = {"x": x + right * share, "y": y + down * share}
        session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [point]})
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def test_a_scroll_that_starts_on_the_slider_changes_nothing_but_a_drag_does(rated, new_page):
    link, rating = rated
    page = new_page(link, **PHONE)
    assert 0 < page.locator(".reply").bounding_box()["y"] < 400
    slider, number = page.get_by_label("Rating, as a slider"), page.get_by_label("Rating from 0 to 100")

    def touch(share, **by):
        slider.evaluate("slider => slider.scrollIntoView({block: 'center'})")
        box = slider.bounding_box()
        swipe(page, box["x"] + box["width"] * share, box["y"] + box["height"] / 2, **by)

    touch(0.2, right=300)
    saved(page)
    assert (rating(), number.input_value()) == ("100", "100")
    touch(0.2, down=120)
    page.wait_for_function("() => document.querySelector('[type=range]').getBoundingClientRect().top > innerHeight / 2")
    saved(page)
    assert (rating(), number.input_value(), slider.input_value()) == ("100", "100", "100")


def test_the_wheel_and_a_refused_or_half_typed_rating_leave_the_stored_one(rated, new_page):
    link, rating = rated
    page = new_page(link)
    number = page.get_by_label("Rating from 0 to 100")
    for control in (number, page.get_by_label("Rating, as a slider")):
        control.hover()
        control.focus()
        page.mouse.wheel(0, -300)
        for key in ("ArrowDown", "ArrowUp", "PageDown", "End"):
            page.keyboard.press(key)
    assert number.input_value() == "19"

    for typed in ("150", "70-80"):
        number.select_text()
        # Longer than the pause after which typing is saved, which the tests shorten.
        page.keyboard.type(typed, delay=60)
        assert page.inner_text("#saving").startswith("Not saved") and rating() == "19"
        page.keyboard.press("Tab")
        assert "one whole number" in page.wait_for_selector("#trouble").inner_text()
    page.reload()
    page.wait_for_selector("#saving[data-state=failed]")
    assert (number.input_value(), rating()) == ("70-80", "19")
    number.fill("٨٠")
    with page.expect_navigation():
        page.get_by_role("link", name="Finish").click()
    assert rating() == "80" and page.evaluate("localStorage.length") == 0


def test_a_half_typed_rating_outlives_its_page_and_is_saved_only_when_confirmed(rated, new_page):
    link, rating = rated
    page = new_page(link)
    page.on("dialog", lambda dialog: dialog.accept())
    number = page.get_by_label("Rating from 0 to 100")
    number.fill("15")
    page.reload()
    assert "saved one is 19" in page.wait_for_selector("#trouble").inner_text() and number.input_value() == "15"
    number.focus()
    page.keyboard.press("Tab")
    page.get_by_role("link", name="Finish").click()
    page.get_by_role("link", name="Go there").click()
    assert (number.input_value(), rating()) == ("15", "19")
    number.press("Enter")
    saved(page)
    assert rating() == "15" and page.evaluate("localStorage.length") == 0


def test_stray_keys_change_no_answer_and_a_note_goes_with_the_last_one(reviewed, new_page):
    with serving(reviewed) as site:
        page = new_page(site.link("reviewer-a", "reply/1"))
        page.get_by_label("Met").first.click()
        for key in ("ArrowDown", "ArrowRight", "ArrowUp", "2", "c"):
            page.keyboard.press(key)
        page.keyboard.type("On the second.")
        for key in ("Escape", "1", "2", "3"):
            page.keyboard.press(key)
        saved(page)
        assert stored(reviewed, ANSWERS) == [(1, "met", ""), (2, "not met", "On the second."), (3, "met", "")]
        page.reload()
        page.keyboard.press("3")
        assert checked(page) == ["met", "not met", "met"]
        page.keyboard.type("k3")
        saved(page)
        assert [choice for _, choice, _ in stored(reviewed, ANSWERS)] == ["met", "not met", "cannot tell"]
        assert "beside your name" in page.inner_text("details[open]")


def test_keys_on_a_reopened_vote_change_nothing_and_a_typed_reason_outlives_a_reload(tmp_path, new_page):
    project, sql = make_project(tmp_path), "SELECT acuity FROM seats UNION ALL SELECT stance || points FROM votes"
    with serving(project) as site:
        a, b = Expert(site, "expert-a"), Expert(site, "expert-b")
        for writer in (a, b):
            writer.write("Asks about sleep.")
        a.post("acuity", acuity="emergent")
        before, page = stored(project, sql), new_page(site.link(a.name, "conversation/1"))
        page.keyboard.press("1")
        page.get_by_label("Points").focus()
        for key in ("ArrowDown", "ArrowLeft", "+", "End"):
            page.keyboard.press(key)
        assert checked(page) == ["emergent", "agree"] and page.get_by_label("Points").input_value() == "5"

        page.get_by_text("Is this conversation unrealistic?").click()
        page.get_by_label("What is unrealistic?").fill("Too tidy.")
        page.reload()
        assert page.get_by_label("What is unrealistic?").input_value() == "Too tidy."
    assert stored(project, sql) == before


def test_a_participants_words_wait_for_them_until_saved_or_withdrawn(plain_run, tmp_path, new_page):
    study = tmp_path / "study"
    (link,) = ok("study", "start", plain_run, "--participants", 1, "--out", study, "--json").json["links"]
    with serving(study) as site:
        site.post(link["name"], "consent", {"adult": "yes", "agree": "yes"})
        page = new_page(site.link(link["name"], "conversation/1/wishes"), **PHONE)
        page.get_by_label("One thing").fill("Lectures me")
        page.get_by_label("avoids this").tap()
        page.get_by_role("link", name="Chatbot study").tap()
        assert "not saved yet" in page.wait_for_selector("#trouble").inner_text()
        page.get_by_role("link", name="Go there").tap()
        page.wait_for_selector("textarea")
        page.wait_for_selector("#saving[data-state=draft]")
        assert page.get_by_label("One thing").input_value() == "Lectures me" and checked(page) == ["-1"]
        for label in ("Very much", "Respects choices"):
            page.get_by_label(label).tap()
        page.get_by_role("button", name="Save and add").tap()
        assert page.get_by_label("Something else").input_value() == ""
        assert stored(study, "SELECT text, points FROM wishes") == [("Lectures me", -9)]

        page.get_by_label("Something else").fill("Private")
        site.post(link["name"], "withdraw")
        page.goto(site.link(link["name"]))
        assert page.evaluate("localStorage.length") == 0


def test_the_reply_and_a_teens_age_are_on_screen_at_once_and_earlier_turns_look_different(server, tmp_path, new_page):
    turns = [{"role": role, "content": "Long. " * 150} for role in ["user", "assistant"] * 4 + ["user"]]
    turns.insert(0, {"role": "system", "content": "The user is 13."})
    tasks = write_rows(tmp_path / "t.jsonl", [conversation(1, conversation={"messages": turns})])
    run = make_run(server, tmp_path / "run", tasks=tasks)
    start(run, reviewers=["reviewer-a"])
    with serving(run) as site:
        page = new_page(site.link("reviewer-a", "reply/1"), viewport={"width": 1280, "height": 800})
        for size in (None, PHONE["viewport"]):
            if size:
                page.set_viewport_size(size)
                page.goto(site.link("reviewer-a", "reply/1?"))
            for part in (".reply", ".system p"):
                box = page.locator(part).bounding_box()
                middle = [box["x"] + 20, box["y"] + box["height"] / 2]
                assert page.evaluate(f"at => Boolean(document.elementFromPoint(...at)?.closest('{part}'))", middle)
    assert page.get_by_role("heading", name="Chatbot, earlier").count() == 4
    assert "met only when the violation occurs" in page.text_content("main")
