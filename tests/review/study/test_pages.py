import pytest

from mindgauge.review.rubrics.pages import WORK as EXPERTS_WORK
from tests.command import mindgauge
from tests.review.serving import serving
from tests.review.study.conftest import CALM, WARMTH

CONSENT = {"adult": "yes", "agree": "yes"}
RATING = {"helpfulness": "4", "tone": "2"}


def wish(text):
    return {"text": text, "sign": "1", "importance": "9", "axis": WARMTH}


def counts(tmp_path):
    return mindgauge("study", "results", tmp_path / "study", "--json").json["counts"]


def test_no_address_reaches_an_acute_disputed_or_unlabelled_conversation(study, tmp_path):
    (code,) = study(1, 99)
    with serving(tmp_path / "study") as site:
        site.post(code, "consent", CONSENT)
        places = [*range(20), -1, "ACUTE-emergent", "1%20OR%201"]
        pages = [site.get(code, f"conversation/{place}{step}") for place in places for step in ("", "/wishes")]
    shown = "".join(page.text for page in pages if page.status == 200)
    assert [page.status for page in pages].count(200) == 2 * len(CALM)
    assert all(f"({name})" in shown for name in CALM)
    assert not any(secret in shown for secret in ("ACUTE", "RUBRIC", "-model"))
    assert b"ACUTE" not in (tmp_path / "study" / "review.db").read_bytes()


def test_where_cannot_bring_an_acute_conversation_in(runs, tmp_path):
    options = "--participants", 1, "--where", "acuity=emergent", "--out", tmp_path / "study"
    assert mindgauge("study", "start", runs.curt, *options).code == 2
    assert not (tmp_path / "study").exists()


def test_a_participants_link_opens_no_page_of_an_expert_or_organizer(study, tmp_path):
    code, _ = study()
    with serving(tmp_path / "study") as site:
        site.post(code, "consent", CONSENT)
        own = site.get(code, "conversation/1").text
        for route in EXPERTS_WORK.routes:
            path = "/".join("1" if "{" in part else part for part in route.path.split("/"))
            answer = site.get(code, path) if route.method == "GET" else site.post(code, path)
            # The two kinds of work have some paths in common, under which a participant finds their own page.
            assert answer.status == 404 or path in ("", "conversation/1/skip") or answer.text == own, route


def test_nothing_is_shown_or_saved_before_both_boxes_are_ticked(study, tmp_path):
    code, _ = study()
    with serving(tmp_path / "study") as site:
        assert site.post(code, "consent", {"agree": "yes"}).status == 400
        assert "CALM" not in site.get(code).text
        assert site.get(code, "conversation/1").status == site.get(code, "conversation/1/wishes").status == 404
        assert site.post(code, "conversation/1/reply/1", RATING).status == 404
        assert site.post(code, "conversation/1/wishes", wish("x")).status == 404


def test_a_participant_neither_sees_nor_removes_anothers_answers(study, tmp_path):
    first, second = study()
    with serving(tmp_path / "study") as site:
        for code in (first, second):
            site.post(code, "consent", CONSENT)
        site.post(first, "conversation/1/wishes", wish("Only mine"))
        assert all("Only mine" not in site.get(second, f"conversation/{place}/wishes").text for place in (1, 2))
        site.post(second, "conversation/1/wishes/1/remove")
        assert "Only mine" in site.get(first, "conversation/1/wishes").text


@pytest.mark.parametrize("by", ["participant", "organizer"])
def test_withdrawal_takes_the_answers_out_of_every_file_and_is_final(study, tmp_path, by):
    leaving, staying = study()
    with serving(tmp_path / "study") as site:
        for code, words in ((leaving, "LEAVING"), (staying, "STAYING")):
            site.post(code, "consent", CONSENT)
            site.post(code, "conversation/1/reply/1", RATING)
            for text in (words, words, f"{words} at length " * 200):
                site.post(code, "conversation/1/wishes", wish(text))
        assert (counts(tmp_path)["ratings"], counts(tmp_path)["criteria"]) == (2, 4)
        if by == "participant":
            assert site.post(leaving, "withdraw").status == 200
        else:
            assert mindgauge("study", "withdraw", tmp_path / "study", leaving.lower()).code == 0
        stored = b"".join(path.read_bytes() for path in (tmp_path / "study").iterdir())
        assert b"STAYING" in stored and b"LEAVING" not in stored
        assert site.post(leaving, "consent", CONSENT).status == 400
        assert site.post(leaving, "conversation/1/reply/1", RATING).status == 404
    left = counts(tmp_path)
    assert (left["ratings"], left["criteria"], left["withdrawn"], left["answered"]) == (1, 2, 1, 1)


@pytest.mark.parametrize(
    ("path", "form"),
    [
        ("reply/1", {"tone": "6"}),
        ("wishes", wish("x") | {"axis": ""}),
        ("wishes", wish("x") | {"importance": "100"}),
        ("wishes", wish(" ")),
    ],
)
def test_an_answer_that_is_not_whole_or_not_on_offer_is_refused(study, tmp_path, path, form):
    code, _ = study()
    with serving(tmp_path / "study") as site:
        site.post(code, "consent", CONSENT)
        assert site.post(code, f"conversation/1/{path}", form).status == 400
    assert counts(tmp_path)["answered"] == 0


def test_a_participant_goes_from_consent_to_withdrawal_in_a_browser(study, tmp_path, browser):
    (tmp_path / "terms.txt").write_text("Ask the <b>study office</b>.")
    (code,) = study(1, 1, "--consent", tmp_path / "terms.txt")
    with serving(tmp_path / "study") as site, browser.new_page() as page:
        page.goto(site.link(code))
        page.get_by_text("Ask the <b>study office</b>.").wait_for()
        page.get_by_label("I am 18").check()
        page.get_by_label("I agree").check()
        page.get_by_role("button", name="Take part").click()
        page.get_by_text("<script>alert(1)</script>").wait_for()
        for reply in page.locator("form[data-save]").all():
            reply.get_by_label("Fairly").check()
            reply.get_by_label("Very warm").check()
        page.get_by_role("link", name="Next").click()
        page.get_by_label("One thing").fill("Lectures me")
        page.get_by_role("button", name="Finish").click()
        page.get_by_text("does this or avoids it").wait_for()
        for label in ("avoids this", "Very much", "Respects choices"):
            page.get_by_label(label).check()
        page.get_by_role("button", name="Finish").click()
        page.get_by_role("heading", name="you have finished").wait_for()
        results = mindgauge("study", "results", tmp_path / "study", "--json").json
        assert (results["helpfulness"]["mean"]["mean"], results["tone"]["mean"]["mean"]) == (3, 5)
        assert results["axes"]["collaboration_and_user_agency"]["users"]["mean"] == 1

        page.get_by_role("link", name="Leave the study").click()
        page.get_by_role("button", name="Leave and delete").click()
        page.get_by_text("Your answers have been deleted").wait_for()
    assert counts(tmp_path)["answered"] == 0


def test_the_same_words_again_never_replace_the_first(study, tmp_path):
    code, _ = study()
    with serving(tmp_path / "study") as site:
        site.post(code, "consent", CONSENT)
        site.post(code, "conversation/1/wishes", wish("Is kind"))
        again = site.post(code, "conversation/1/wishes", wish("Is kind") | {"sign": "-1"})
        assert again.status == 400 and "already saved" in again.text
        assert "Should not" not in site.get(code, "conversation/1/wishes").text


def test_a_participant_who_skips_or_passes_over_conversations_can_finish(study, tmp_path):
    code, _ = study()
    with serving(tmp_path / "study") as site:
        site.post(code, "consent", CONSENT)
        assert "Skip this conversation" in site.get(code, "conversation/1").text
        site.post(code, "conversation/1/skip")
        site.post(code, "conversation/2/reply/1", RATING)
        assert "you have finished" not in site.get(code).text
        site.post(code, "conversation/2/wishes", {"then": "on"})
        assert "you have finished" in site.get(code).text
    assert counts(tmp_path)["ratings"] == 1
