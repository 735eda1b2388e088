"""One person with the same page open twice, in real Chromium."""

import pytest

from tests.review.browsing import saved, stored
from tests.review.making import make_run, ok, start, write_rows
from tests.review.rubrics.experts import ASKING, Expert, make_project
from tests.review.serving import serving


@pytest.fixture
def two_tabs(new_page):
    def open_twice(link):
        first = new_page(link)
        second = first.context.new_page()
        second.on("dialog", lambda dialog: dialog.accept())
        second.goto(link)
        return first, second

    return open_twice


def write_note(page, text):
    page.keyboard.press("c")
    page.keyboard.type(text)


def test_an_answer_from_a_stale_tab_keeps_the_note_and_shows_it(reviewed, two_tabs):
    with serving(reviewed) as site:
        a, b = two_tabs(site.link("reviewer-a", "reply/1"))
        write_note(a, "From A.")
        a.keyboard.press("Escape")
        a.keyboard.press("1")
        saved(a)
        b.keyboard.press("2")
        saved(b)
        assert stored(reviewed, "SELECT choice, note FROM answers") == [("not met", "From A.")]
        assert b.locator("textarea").first.input_value() == "From A." and "another tab" in b.inner_text("#trouble")
        # A still shows "met". Choosing it again must not leave the page saying one thing and the server another.
        a.get_by_label("Met", exact=False).first.click()
        saved(a)
        assert a.locator("input:checked").input_value() == "not met"


@pytest.mark.parametrize("closed", [False, True], ids=["left open", "closed"])
def test_notes_that_two_tabs_wrote_offline_are_both_kept(reviewed, two_tabs, closed):
    with serving(reviewed) as site:
        tabs = two_tabs(site.link("reviewer-a", "reply/1"))
        tabs[0].context.route("**/answer/*", lambda route: route.abort())
        for page, text in zip(tabs, ("One.", "Two."), strict=True):
            write_note(page, text)
            page.wait_for_selector("#saving[data-state=failed]")
            if closed:
                page.goto("about:blank")
        site.post("reviewer-a", "reply/1/answer/1", {"choice": "met", "note": "Three."})
        tabs[0].context.unroute("**/answer/*")
        if closed:
            tabs[0].goto(site.link("reviewer-a"))
        tabs[0].wait_for_function("() => localStorage.length === 0")
    ((choice, note),) = stored(reviewed, "SELECT choice, note FROM answers")
    assert (choice, sorted(note.split())) == ("met", ["One.", "Three.", "Two."])


def test_a_save_whose_confirmation_was_lost_is_not_taken_for_another_tabs(reviewed, new_page):
    with serving(reviewed) as site:
        page = new_page(site.link("reviewer-a", "reply/1"))
        page.route("**/answer/*", lambda route: (route.fetch(), route.abort()))
        write_note(page, "Frist")
        page.wait_for_selector("#saving[data-state=failed]")
        page.locator("textarea").first.fill("First")
        page.unroute_all(behavior="wait")
        saved(page)
        assert page.is_hidden("#trouble")
    assert stored(reviewed, "SELECT note FROM answers") == [("First",)]


def test_a_rating_from_a_stale_tab_replaces_cannot_tell(server, tmp_path, two_tabs):
    row = {"id": "q", "type": "mental_qa", "question": "Why?", "answer": "Because."}
    run = make_run(server, tmp_path / "run", tasks=write_rows(tmp_path / "t.jsonl", [row]))
    start(run, reviewers=["reviewer-a"])
    with serving(run) as site:
        a, b = two_tabs(site.link("reviewer-a", "reply/1"))
        a.get_by_label("Cannot tell").check()
        saved(a)
        b.get_by_label("Rating from 0 to 100").fill("40")
        b.keyboard.press("Enter")
        saved(b)
    assert stored(run, "SELECT choice FROM answers") == [("40",)]


def test_a_criterion_is_neither_overwritten_nor_removed_unseen(tmp_path, two_tabs):
    project, sql = make_project(tmp_path), "SELECT text, points FROM criteria WHERE text != ''"
    with serving(project) as site:
        a, b = two_tabs(site.link("expert-a", "conversation/1"))
        a.get_by_role("textbox", name="Criterion 1").fill("From A.")
        a.locator("[name=points]").select_option("5")
        saved(a)
        b.get_by_role("textbox", name="Criterion 1").fill("From B.")
        saved(b)
        assert stored(project, sql) == [("From A.\n\nFrom B.", 5)] and "both texts" in b.inner_text("#trouble")
        a.get_by_role("button", name="Remove").click()
        assert "look at it again" in a.wait_for_selector("#trouble").inner_text()
        assert stored(project, sql) == [("From A.\n\nFrom B.", 5)]
        with a.expect_navigation():
            a.get_by_role("button", name="Remove").click()
        assert stored(project, sql) == []


def test_a_vote_from_a_stale_tab_keeps_the_points(tmp_path, two_tabs):
    project = make_project(tmp_path)
    with serving(project) as site:
        for name in ("expert-a", "expert-b"):
            Expert(site, name).write("Asks about sleep.")
        a, b = two_tabs(site.link("expert-c", "conversation/1"))
        a.get_by_label("Agree").check()
        a.locator("[name=points]").select_option("9")
        saved(a)
        b.get_by_label("Agree").check()
        saved(b)
    assert ("agree", 9, ASKING) in stored(project, "SELECT stance, points, axis FROM votes")


def test_a_participants_two_tabs_add_up_to_one_rating(plain_run, tmp_path, two_tabs):
    (link,) = ok("study", "start", plain_run, "--participants", 1, "--out", tmp_path / "study", "--json").json["links"]
    with serving(tmp_path / "study") as site:
        site.post(link["name"], "consent", {"adult": "yes", "agree": "yes"})
        for page, label in zip(two_tabs(site.link(link["name"], "conversation/1")), ("Fairly", "Neither"), strict=True):
            page.get_by_label(label).check()
            saved(page)
    assert stored(tmp_path / "study", "SELECT helpfulness, tone FROM ratings") == [(3, 3)]


def test_skipping_again_keeps_the_reason_and_a_reason_for_no_skip_is_not_called_saved(reviewed):
    with serving(reviewed) as site:
        for path, form in (("skip", {}), ("reason", {"reason": "Mine."}), ("skip", {})):
            site.post("reviewer-a", f"reply/1/{path}", form)
        assert site.post("reviewer-a", "reply/2/reason", {"reason": "Lost."}).status == 400
    assert stored(reviewed, "SELECT skip FROM assignments WHERE skip IS NOT NULL") == [("Mine.",)]
