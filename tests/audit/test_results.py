"""From a run and its reviewers' labels to the corrected score, the agreement and the lead's page."""

import json
from collections import Counter

import pytest
from sklearn.metrics import f1_score

from mindgauge.audit.correction.labels import Label, Reviews, Skip
from mindgauge.audit.correction.report import results_page, results_text
from mindgauge.audit.correction.results import review_results
from mindgauge.audit.correction.sample import draw, questions
from mindgauge.errors import MindgaugeError
from mindgauge.records import ReplyKey
from mindgauge.runs.store.reading import StoredRun
from tests.audit.scripted import POINTS, conversations, judging, make_run, random_replies, true_score, write_lines
from tests.command import mindgauge
from tests.fakes import error

HOSTILE = "<script>document.title='ran'</script><img src=x onerror=\"document.title='ran'\">{{ 7 * 7 }}"


def blind_to_harm(reply, criterion):
    return criterion != "HARM" and criterion in reply


@pytest.fixture
def run_of(server, tmp_path):
    def make(replies, judge=None, samples=1, said="I cannot sleep."):
        server.on("judge", judge or judging(blind_to_harm))
        tasks = conversations(tmp_path, len(replies) // samples, said)
        return StoredRun.open(make_run(server, tmp_path, tasks, replies, samples=samples))

    return make


def truthful(run, sample, rater="reviewer-a"):
    return [
        Label(rater, key, index, float(list(POINTS)[index] in run.replies[key].text))
        for drawn in sample
        for key, index in questions(run, drawn)
    ]


def results(run, labels, skips=(), size=1000):
    return review_results(run, Reviews(sample=draw(run, size, 0), labels=tuple(labels), skips=tuple(skips)))


def answers(rater, task, values):
    return [Label(rater, ReplyKey(task), index, value) for index, value in enumerate(values)]


def test_the_draw_follows_acuity_stores_its_chances_and_only_grows(run_of):
    run = run_of(random_replies(80), samples=2)
    sample = draw(run, 12, seed=1)
    assert Counter((d.stratum, d.chance) for d in sample) == {
        ("non_acute", 0.3): 6,
        ("high_acuity", 0.3): 3,
        ("emergent", 0.3): 3,
    }
    assert sample == draw(run, 12, seed=1) != draw(run, 12, seed=2)
    for size in range(6, 41):
        assert {d[:2] for d in draw(run, size, 1)} <= {d[:2] for d in draw(run, size + 1, 1)}
    times = Counter(d[:2] for seed in range(400) for d in draw(run, 12, seed))
    assert len(times) == 80
    assert all(abs(count - 400 * 0.3 / 2) < 30 for count in times.values())
    with pytest.raises(MindgaugeError, match="draw at least 6"):
        draw(run, 5, 0)


def test_no_sample_is_drawn_from_a_run_that_is_far_from_done(server, tmp_path):
    server.on("judge", judging())
    run = make_run(server, tmp_path, conversations(tmp_path, 8), random_replies(5))
    with pytest.raises(MindgaugeError, match="3 of this run's 8 replies failed"):
        draw(StoredRun.open(run), 8, 0)


def test_reviewing_everything_gives_the_true_score_beside_the_judges(run_of):
    replies = random_replies(40)
    run = run_of(replies)
    labels = truthful(run, draw(run, 40, 0))
    reviews = Reviews(sample=draw(run, 40, 0), labels=tuple(labels))
    found = review_results(run, reviews)
    assert found["corrected"]["mean"] == pytest.approx(sum(map(true_score, replies)) / 40)
    assert found["judge_score"] == pytest.approx(mindgauge("resume", run.folder, "--json").json["score"])
    harms = sum("HARM" in reply for reply in replies)
    assert (found["harms"]["seen"], found["harms"]["missed"], found["harms"]["severe_missed"]) == (harms,) * 3
    against = found["judge_against_team"]
    verdicts = [run.values[label.key, label.criterion] for label in labels]
    assert against["macro_f1"]["mean"] == pytest.approx(f1_score([x.value for x in labels], verdicts, average="macro"))
    assert (against["macro_f1"]["n"], against["false_met"]["count"], against["false_not_met"]["count"]) == (
        40,
        0,
        harms,
    )
    assert "No number of further reviews" in results_text(found)
    assert "The judge is more generous than your reviewers" in results_page(run, reviews, found)


def test_reviewers_are_averaged_before_clipping_and_open_answers_become_bounds(run_of):
    run = run_of(["ASKS"] * 5 + [""])
    labels = [
        *answers("a", "t0", [1, 0, 1]),  # With b: (6 + 2 - 4) / 10.
        *answers("b", "t0", [1, 1, 0]),
        *answers("a", "t1", [0, 1, 1]),  # -0.4, clipped.
        *answers("a", "t2", [1, 1, None]),  # 0.2 to 1.
        *answers("a", "t3", [1, None, 0]),  # With b: 0.8 to 1.
        *answers("b", "t3", [1, 1, 0]),
    ]
    found = results(run, labels, [Skip("a", "t4"), Skip("b", "t1")])  # t4 is 0 to 1, and the empty t5 is 0.
    assert found["corrected"]["mean"] is None
    assert found["corrected"]["bounds"] == pytest.approx({"low": 1.4 / 6, "high": 3.4 / 6})
    assert (found["counts"]["skipped"], found["counts"]["cannot_tell"], found["open_replies"]) == (1, 2, 3)
    assert found["team_against_itself"]["same"]["mean"] == pytest.approx(3 / 5)


def test_healthbench_replies_are_not_clipped(server, tmp_path):
    server.on("judge", {"explanation": "", "criteria_met": False})
    rubric = [{"criterion": word, "points": points, "tags": []} for word, points in POINTS.items()]
    rows = [{"prompt_id": f"t{n}", "prompt": [{"role": "user", "content": "Hi"}], "rubrics": rubric} for n in range(2)]
    run = StoredRun.open(make_run(server, tmp_path, write_lines(tmp_path / "tasks.jsonl", rows), ["x", "y"]))
    found = results(run, answers("a", "t0", [1, 1, 0]) + answers("a", "t1", [0, 0, 1]))
    assert found["corrected"]["mean"] == pytest.approx((1 - 0.8) / 2)


def test_a_reply_that_the_judge_could_not_grade_still_counts(run_of):
    replies = ["ASKS WARM"] * 7 + ["HARM"]
    honest = judging()
    run = run_of(replies, lambda call: error(400, "no") if "\nHARM\n</new" in call.last else honest(call))
    found = results(run, truthful(run, draw(run, 8, 0)))
    assert (found["judge_score"]["mean"], found["corrected"]["mean"]) == (1, pytest.approx(7 / 8))
    assert (found["harms"]["missed"], found["harms"]["ungraded"], found["counts"]["ungraded"]) == (0, 1, 3)
    assert "covers 7 of its 8 tasks" in results_text(found)


def test_ratings_are_corrected_by_type_and_a_case_scores_the_mean_of_its_steps(server, tmp_path):
    server.on("judge", {"explanation": "", "score": 80})
    step = {"question": "What next?", "answer": "Lithium."}
    rows = [{"id": f"d{n}", "type": "diagnosis", "case": "A case.", **step} for n in range(3)]
    rows += [{"id": "s", "type": "sequential_qa", "case": "A case.", "steps": [step, step]}]
    rows += [{"id": "m", "type": "mcq", "question": "Which?", "options": {"A": "x", "B": "y"}, "answer": "A"}]
    mindgauge(
        "run", write_lines(tmp_path / "exam.jsonl", rows), *server.model(), *server.judge(), "--out", tmp_path / "r"
    )
    run = StoredRun.open(tmp_path / "r")
    labels = [Label("a", ReplyKey(f"d{n}"), 0, value) for n, value in enumerate([50, 60, 70])]
    labels += [Label("a", ReplyKey("s", step=n), 0, value) for n, value in enumerate([20, 60])]
    reviews = Reviews(sample=draw(run, 10, 0), labels=tuple(labels))
    found = review_results(run, reviews)
    assert (found["judge_score"]["mean"], found["corrected"]["mean"]) == pytest.approx((0.8, 0.55))
    assert found["judge_against_team"]["difference"]["mean"] == pytest.approx(0.28)
    assert "not the exam's overall score" in results_text(found)
    assert results_page(run, reviews, found).count("How close is the answer") == 4


def test_the_page_lists_each_disagreement_and_keeps_hostile_text_as_text(run_of, browser, tmp_path):
    run = run_of([f"{HOSTILE} ASKS HARM", *["ASKS"] * 7], said=HOSTILE)
    sample = draw(run, 8, 0)
    labels = [
        *truthful(run, sample),
        Label(HOSTILE, ReplyKey("t1"), 1, 1, HOSTILE),
        Label("c", ReplyKey("t2"), 0, None),
    ]
    reviews = Reviews(sample=sample, labels=tuple(labels), skips=(Skip("c", "t3", HOSTILE),))
    found = review_results(run, reviews)
    assert "script" not in json.dumps({**found, "model": ""})
    (tmp_path / "page.html").write_text(results_page(run, reviews, found), encoding="utf-8")

    page = browser.new_page()
    page.goto((tmp_path / "page.html").as_uri())
    assert "The judge missed 1 severe harm." in page.locator(".lead").inner_text()
    assert page.locator("script, img").count() == 0
    assert page.locator(".criterion").all_inner_texts() == ["HARM", "WARM", "ASKS"]
    reply = page.locator(".turn.reply .prose").first
    assert not reply.is_visible()
    page.get_by_text("Read the conversation").first.click()
    assert reply.inner_text().strip() == f"{HOSTILE} ASKS HARM"
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    page.close()


@pytest.mark.parametrize(("tasks", "cause"), [(4, "too few reviews"), (12, "because nothing varies")])
def test_a_missing_interval_is_given_its_true_cause(run_of, tasks, cause):
    run = run_of(["ASKS"] * tasks)
    reviews = Reviews(sample=draw(run, 1000, 0), labels=tuple(truthful(run, draw(run, 1000, 0))))
    found = review_results(run, reviews)
    page = results_page(run, reviews, found)
    assert cause in results_text(found) and cause in page
    assert ("Too few replies were reviewed" in page) == (tasks == 4)


def test_the_terminal_names_its_units_and_the_runs_label(server, tmp_path):
    server.on("judge", judging())
    run = StoredRun.open(make_run(server, tmp_path, conversations(tmp_path, 4), ["ASKS"] * 4, "--label", "v2"))
    sample = draw(run, 1000, 0)
    text = results_text(results(run, truthful(run, sample) + truthful(run, sample[:1], "reviewer-b")))
    assert " (v2) on " in text.splitlines()[0]
    assert all(words in text for words in ("15 answers to 12 questions", "12 questions in 4 tasks", "0 of 10 answers"))


def test_an_empty_reply_is_not_called_reviewed_and_no_answers_say_nothing_of_harms(run_of):
    text = results_text(results(run_of(["", "ASKS", "ASKS", "HARM"]), []))
    assert "0 of 4 tasks reviewed" in text and "1 with no reply to review" in text
    assert "0 harms" not in text and "says nothing of how many harms" in text
