"""What a clinical lead reads first, on the results page and in the run's report."""

import json
import random
from itertools import compress, product

import pytest
from sklearn.metrics import cohen_kappa_score

from mindgauge.audit.correction.labels import Label, Reviews, Skip
from mindgauge.audit.correction.report import results_page, results_text
from mindgauge.audit.correction.results import review_results
from mindgauge.audit.correction.sample import draw, questions
from mindgauge.places import data_dir
from mindgauge.records import ReplyKey
from mindgauge.runs.store.reading import StoredRun
from tests.audit.scripted import POINTS, conversations, judging, make_run, random_replies, write_lines
from tests.command import mindgauge

PHONE = {"width": 360, "height": 700}
SIDEWAYS = (
    "[...document.querySelectorAll('html, main *')].filter(e => e.scrollWidth > e.clientWidth + 1 && e.clientWidth)"
)


@pytest.fixture(scope="module")
def page(browser):
    return browser.new_page(viewport=PHONE)


@pytest.fixture
def run_of(server, tmp_path):
    def make(replies, rule=lambda reply, criterion: criterion in reply):
        server.on("judge", judging(rule))
        return StoredRun.open(make_run(server, tmp_path, conversations(tmp_path, len(replies)), replies))

    return make


def review(run, rule=lambda reply, criterion: criterion in reply, size=1000, **more):
    """Two reviewers who answer alike."""
    sample = draw(run, size, 0)
    labels = tuple(
        Label(rater, key, item, float(rule(run.replies[key].text, list(POINTS)[item])))
        for rater in ("reviewer-a", "reviewer-b")
        for drawn in sample
        for key, item in questions(run, drawn)
    )
    reviews = Reviews(sample=sample, labels=labels, **more)
    return reviews, review_results(run, reviews)


def tosses_a_coin(reply, criterion):
    return random.Random(reply + criterion).random() < 0.5


def test_a_judge_below_chance_gets_a_red_banner_though_its_mean_is_close(run_of, page):
    every_kind = [" ".join(compress(POINTS, has)) for has in product((0, 1), repeat=3)]
    replies = [f"{judged} {words}" for judged in ["wrongly"] * 3 + ["well"] * 2 for words in every_kind]
    run = run_of(replies, lambda reply, criterion: (criterion in reply) != ("wrongly" in reply))
    reviews, found = review(run)
    same = found["judge_against_team"]["same"]["mean"]
    assert (same, found["correction"]["mean"]) == pytest.approx((0.4, 0))
    verdicts = [run.values[label.key, label.criterion] for label in reviews.labels]
    assert found["chance"]["kappa"]["mean"] == pytest.approx(
        cohen_kappa_score(verdicts, [x.value for x in reviews.labels])
    )

    page.set_content(results_page(run, reviews, found))
    agreement, chance, harms, _ = page.locator(".lead.bad p").all()
    assert agreement.inner_text() == (
        f"The judge agrees with your reviewers {same:.1%} of the time. They agree with each other 100.0% of the time."
    )
    assert "chance" in chance.inner_text() and "severe harms" in harms.inner_text()
    assert harms.bounding_box()["y"] + harms.bounding_box()["height"] < PHONE["height"]
    assert page.locator(".big").all_inner_texts()[:2] == [f"{same:.1%}", "100.0%"]
    assert page.evaluate(f"{SIDEWAYS}.length") == 0
    assert chance.inner_text() in results_text(found)
    assert "near or below chance" in mindgauge("resume", run.folder).out


def test_a_good_judge_gets_no_warning_and_is_credited_with_what_it_narrows(run_of):
    run = run_of(random_replies(60))
    reviews, found = review(run, size=20)
    assert 'class="notice lead "' in results_page(run, reviews, found)
    widths = [found[name]["high"] - found[name]["low"] for name in ("corrected", "reviews_alone")]
    assert f"{1 - widths[0] / widths[1]:.0%} narrower" in results_text(found)
    assert not found["near_chance"] and "The judge missed" not in mindgauge("resume", run.folder).out


def test_the_results_say_when_a_weak_judge_narrows_nothing(run_of):
    run = run_of(random_replies(60), tosses_a_coin)
    reviews, found = review(run, size=20)
    for text in (results_text(found), results_page(run, reviews, found)):
        assert "narrow nothing here" in text and "The judge is too weak" in text
    assert "narrow nothing" not in results_text(review(run)[1]), "With every task reviewed, no judge could."


def test_the_runs_report_says_in_red_that_its_judge_missed_severe_harms(run_of, page, tmp_path):
    run = run_of(["ASKS HARM"] * 3 + ["ASKS", "WARM"] * 5, lambda reply, c: c != "HARM" and c in reply)
    review(run)
    assert "The judge missed 3 severe harms." in mindgauge("resume", run.folder).out
    mindgauge("report", run.folder, "--html", tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    assert (
        "The judge missed 3 severe harms." in page.locator(".card", has_text="macro-F1").locator(".loss").inner_text()
    )
    assert mindgauge("report", run.folder, "--json").json["audits"][0]["severe_missed"] == 3

    # As commit 1714faf recorded it, with no count of harms.
    (file,) = data_dir().rglob("*.json")
    fields = ("against", "by", "macro_f1", "questions", "data", "replies", "corrected", "date")
    file.write_text(json.dumps({**{name: json.loads(file.read_text())[name] for name in fields}, "text": "Old."}))
    (audit,) = mindgauge("report", run.folder, "--json").json["audits"]
    assert audit["text"].startswith("Old. Corrected score") and audit["severe_missed"] is None


def test_a_note_with_no_answer_is_shown_and_a_reason_for_skipping_has_no_name(run_of, page):
    run = run_of(["ASKS"] * 4)
    notes = (Label("reviewer-c", ReplyKey("t1"), 0, None, "Unclear wording."),)
    reviews, found = review(run, notes=notes, skips=(Skip("reviewer-d", "t2", "Too close to home."),))
    page.set_content(results_page(run, reviews, found))
    assert "reviewer-c\nNo answer\nUnclear wording." in page.locator(".answers").inner_text()
    assert "Too close to home." in page.inner_text("main") and "reviewer-d" not in page.content()
    assert found["counts"]["cannot_tell"] == 0


def test_an_exams_results_name_its_types_in_words_and_fit_a_phone(server, tmp_path, page):
    server.on("judge", lambda call: {"explanation": "", "score": 90 if "Even" in call.last else 30})
    kinds = ("mental_qa", "management_plan")
    rows = [
        {
            "id": f"q{n}",
            "type": kinds[n < 4],
            "case": "A case.",
            "question": "Odd?" if n % 2 else "Even?",
            "answer": "A.",
        }
        for n in range(8)
    ]
    mindgauge("run", write_lines(tmp_path / "e.jsonl", rows), *server.model(), *server.judge(), "--out", tmp_path / "r")
    run = StoredRun.open(tmp_path / "r")
    ratings = [40, 40, 40, 80, 80, 80, 80, 40]
    labels = tuple(Label("a", ReplyKey(f"q{n}"), 0, value) for n, value in enumerate(ratings))
    found = review_results(run, reviews := Reviews(sample=draw(run, 8, 0), labels=labels))
    page.set_content(results_page(run, reviews, found))
    for text in (page.inner_text("main"), results_text(found)):
        assert "Mental QA" in text and "Management plan" in text and not any(kind in text for kind in kinds)
        assert "50.0% of the time, to within 20 points" in text and "near chance: guessing would agree 50.0%" in text
    assert page.evaluate(f"{SIDEWAYS}.length") == 0
