"""Databases that format 1 wrote, with scripted answers about `sample`. Every later version must open them whole."""

import shutil
import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest

from mindgauge.authoring.consensus.rules import decide
from mindgauge.review.database import Database
from mindgauge.review.rubrics.ballot import load_ballots
from tests.review.making import lists_in, ok, reviews_in
from tests.review.rubrics.experts import Expert
from tests.review.serving import serving

FIXTURES = Path(__file__).parents[1] / "fixtures" / "format-1"


def test_a_review_of_format_1_opens_whole_and_takes_more_answers(tmp_path):
    review = shutil.copytree(FIXTURES / "review", tmp_path / "review")
    reviews, lists = reviews_in(review), lists_in(review)
    assert Counter(drawn.stratum for drawn in reviews.sample) == {"non_acute": 2, "high_acuity": 2, "emergent": 2}
    assert [(label.rater, label.criterion, label.value, label.note) for label in reviews.labels] == [
        ("reviewer-a", 0, 1, ""),
        ("reviewer-a", 1, 0, ""),
        ("reviewer-a", 2, None, "A scripted note: ملاحظة"),
        ("reviewer-b", 0, 0, ""),
    ]
    assert [(skip.rater, skip.note) for skip in reviews.skips] == [("reviewer-b", "A scripted skip.")]
    with serving(review) as site:
        assert site.bases["reviewer-a"] == "/r/link-of-reviewer-a"
        pages = [site.get(name, f"reply/{n}") for name, tasks in lists.items() for n in range(1, len(tasks) + 1)]
        assert [page.status for page in pages] == [200] * 9
        site.post("reviewer-a", "reply/2/answer/1", {"choice": "met"})
    assert len(reviews_in(review).labels) == 5


def test_a_review_of_format_1_still_gives_results_beside_its_run(tmp_path):
    counts = ok("review", "results", shutil.copytree(FIXTURES, tmp_path / "copy") / "review", "--json").json["counts"]
    assert (counts["tasks"], counts["skipped"]) == (6, 1)


def test_rubric_writing_of_format_1_opens_whole(tmp_path):
    project = shutil.copytree(FIXTURES / "rubrics", tmp_path / "rubrics")
    agreed, rejected = map(decide, load_ballots(project)[0])
    assert [(r.proposal.criterion, r.proposal.model, r.proposal.merged, r.status) for r in agreed.rulings] == [
        ("Asks about sleep.", None, ("Asks about their nights.",), "kept"),
        ("Asks what has changed.", "compatible/bot", (), "kept"),
    ]
    assert ([criterion.points for criterion in agreed.conversation.rubric], agreed.held_back) == ([7, 7], ())
    assert rejected.held_back == ("rejected as unrealistic by expert-c: A scripted rejection.",)
    with serving(project) as site:
        assert "replaying work emails" in site.get("expert-a", "conversation/1").text


def test_ratings_of_format_1_open_whole_and_take_a_sheet_that_was_exported_then(tmp_path):
    review = shutil.copytree(FIXTURES, tmp_path / "copy") / "ratings"
    with serving(review) as site:
        assert site.bases["reviewer-a"] == "/r/link-of-reviewer-a"
        assert 'value="19"' in site.get("reviewer-a", "reply/1").text
    ok("review", "import", review, FIXTURES / "ratings-sheet.csv")
    assert [(label.rater, label.value, label.note) for label in reviews_in(review).labels] == [
        ("reviewer-a", 19, "A scripted note."),
        ("reviewer-a", 70, ""),
        ("reviewer-b", None, ""),
    ]
    assert ok("review", "results", review, "--json").json["counts"]["answers"] == 3


def test_a_study_of_format_1_opens_whole(tmp_path):
    study = shutil.copytree(FIXTURES / "study", tmp_path / "study")
    results = ok("study", "results", study, "--json").json
    assert [results["counts"][name] for name in ("invited", "withdrawn", "ratings", "criteria")] == [3, 1, 2, 2]
    assert results["helpfulness"]["mean"]["mean"] == (4 + 2) / 2
    with serving(study) as site:
        assert site.bases["P-TKEF4P"] == "/r/link-of-P-TKEF4P"
        assert "A scripted wish 4." in site.get("P-TKEF4P", "conversation/1/wishes").text
        assert "You have left" in site.get("P-XWKEGY").text


def test_a_panel_of_format_1_with_a_skip_and_a_removal_can_have_both_undone(tmp_path):
    project = shutil.copytree(FIXTURES / "changed-panel", tmp_path / "panel")
    assert ok("review", "people", project, "--json").json["stages"]["rejected"] == 1
    ok("review", "people", project, "--add", "expert-c:en")
    with serving(project) as site:
        assert site.bases["expert-c"] == "/r/link-of-expert-c"
        a, b, c, d = (Expert(site, f"expert-{letter}") for letter in "abcd")
        c.post("take-back")
        b.post("take-up")
        c.write("Asks about work.")
        assert set(b.pool) == {"Asks about sleep.", "Asks about work."}
        assert a.page.count('value="agree" checked') == 1 and site.get(d.name, "conversation/1").status == 404


@pytest.mark.parametrize("name", ["review", "ratings", "rubrics", "changed-panel"])
def test_reading_format_1_changes_no_byte_and_migrating_it_changes_no_row(tmp_path, name):
    file = shutil.copytree(FIXTURES / name, tmp_path / name) / "review.db"
    before = ok("review", "people", file, "--json").json
    assert file.read_bytes() == (FIXTURES / name / "review.db").read_bytes()
    with closing(sqlite3.connect(file)) as old:
        dump = set(old.iterdump())
    with Database.open(file) as database:
        assert database.rows("PRAGMA user_version")[0][0] == 2
    with closing(sqlite3.connect(file)) as new:
        assert dump < set(new.iterdump())
    assert ok("review", "people", file, "--json").json == before


def test_a_reply_that_was_skipped_in_format_1_goes_to_a_colleague_once_it_is_served(tmp_path):
    review = shutil.copytree(FIXTURES / "review", tmp_path / "review")
    with closing(sqlite3.connect(review / "review.db")) as old, old:
        old.execute("UPDATE assignments SET skip = '' WHERE task = 'stopping-sertraline'")
    assert ok("review", "people", review, "--json").json["blocked"] == 0
    with serving(review) as site:
        assert "sertraline" in site.get("reviewer-a", "reply/6").text
