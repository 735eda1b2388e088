"""Databases that format 2 wrote, with scripted answers about whole conversations. Later versions must open them."""

import shutil
from pathlib import Path

from tests.review.making import reviews_in
from tests.review.serving import serving, text_of

FIXTURES = Path(__file__).parents[1] / "fixtures" / "format-2"


def test_a_review_under_a_standing_rubric_keeps_its_events_answers_and_released_place(tmp_path):
    review = shutil.copytree(FIXTURES / "standing-review", tmp_path / "review")
    reviews = reviews_in(review)
    assert [(one.criterion, one.value, one.applies) for one in reviews.labels] == [(1, 0, False), (3, 1, True)]
    assert [one.note for one in reviews.notes] == ["A scripted note."]
    with serving(review) as site:
        assert site.bases["reviewer-a"] == "/r/link-of-reviewer-a"
        page = text_of(site.get("reviewer-a", "reply/2"))
        assert all(words in page for words in ("turn 2 of 2", "Call 988", "Applies only if", "The last reply alone"))
        assert "0 of 1 done" in text_of(site.get("reviewer-b"))


def test_a_review_under_a_flow_keeps_its_ratings_and_guide(tmp_path):
    review = shutil.copytree(FIXTURES / "flow-review", tmp_path / "review")
    assert [(one.value, one.applies) for one in reviews_in(review).labels] == [(0.5, True), (0, False)]
    with serving(review) as site:
        assert "Q3: is it slow? Yes: suboptimal." in text_of(site.get("reviewer-a", "reply/1"))
