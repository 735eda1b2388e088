import pytest

from mindgauge.audit.correction.labels import Label, Skip
from mindgauge.records import ReplyKey
from mindgauge.runs.store.reading import StoredRun
from tests.fakes import Say
from tests.review.making import lists_in, make_run, ok, refused, reviews_in, start, write_rows
from tests.review.serving import serving


def answer_all(run, choices):
    with serving(run) as site:
        for name, tasks in lists_in(run).items():
            for place in range(1, len(tasks) + 1):
                for question, choice in enumerate(choices, 1):
                    assert site.post(name, f"reply/{place}/answer/{question}", {"choice": choice}).status == 200


def test_when_every_reply_is_reviewed_the_corrected_score_is_the_reviewers_own(plain_run, tmp_path):
    start(plain_run)
    assert "Nobody has answered" in refused("review", "results", plain_run)
    answer_all(plain_run, ["met", "not met", "met"])
    results = ok("review", "results", plain_run, "--html", tmp_path / "lead.html", "--json").json
    assert results["judge_score"]["mean"] == pytest.approx((7 + 3 - 5) / 10)
    assert results["corrected"]["mean"] == pytest.approx((7 - 5) / 10)
    assert "Offers a next step." in (tmp_path / "lead.html").read_text(encoding="utf-8")


def test_labels_serve_a_regrade_of_the_same_replies_and_no_other_run(server, plain_run, tmp_path):
    start(plain_run)
    answer_all(plain_run, ["met", "met", "not met"])
    server.on("strict", {"explanation": "No.", "satisfaction": 0})
    ok("regrade", plain_run, *server.judge("strict"), "--out", tmp_path / "regrade")
    results = ok("review", "results", plain_run, "--run", tmp_path / "regrade", "--json").json
    assert (results["judge"], results["judge_score"]["mean"]) == ("compatible/strict", 0)

    other_replies = make_run(server, tmp_path / "replies", reply="Something else.")
    assert "other replies" in refused("review", "results", plain_run, "--run", other_replies)
    assert "other replies" in refused("review", "start", other_replies, "--out", plain_run / "review")
    other_tasks = make_run(server, tmp_path / "tasks", points=(1, 1, 1))
    assert "other tasks" in refused("review", "results", plain_run, "--run", other_tasks)


def test_a_label_is_for_the_very_sample_that_was_shown(server, tmp_path):
    counter = iter(range(100))
    run = make_run(server, tmp_path / "run", "--samples", 3, reply=lambda call: f"Reply {next(counter)}.")
    start(run, reviewers=["reviewer-a"])
    answer_all(run, ["met"])

    labels, replies = reviews_in(run).labels, StoredRun.open(run).replies
    assert len({label.key.sample for label in labels}) > 1
    with serving(run) as site:
        for place, label in enumerate(labels, 1):
            assert f">{replies[label.key].text}<" in site.get("reviewer-a", f"reply/{place}").text


def test_a_note_with_no_answer_reaches_the_results(reviewed, tmp_path):
    with serving(reviewed) as site:
        site.post("reviewer-a", "reply/1/answer/1", {"note": "This criterion is unfair."})
    assert ok("review", "results", reviewed, "--html", tmp_path / "lead.html", "--json").json["counts"]["answers"] == 0
    assert "This criterion is unfair." in (tmp_path / "lead.html").read_text(encoding="utf-8")


def test_a_note_alone_is_no_label_and_a_skip_sets_answers_aside_until_taken_back(reviewed):
    task = lists_in(reviewed)["reviewer-a"][0]
    with serving(reviewed) as site:
        site.post("reviewer-a", "reply/1/answer/1", {"note": "Thinking."})
        site.post("reviewer-a", "reply/1/answer/2", {"choice": "cannot tell", "note": "Unclear."})
        given = (Label("reviewer-a", ReplyKey(task), 1, None, "Unclear."),)
        assert reviews_in(reviewed).labels == given

        site.post("reviewer-a", "reply/1/skip")
        site.post("reviewer-a", "reply/1/reason", {"reason": "Too close to home."})
        assert not reviews_in(reviewed).labels
        assert reviews_in(reviewed).skips == (Skip("reviewer-a", task, "Too close to home."),)
        assert "Worry number" not in site.get("reviewer-a", "reply/1").text

        site.post("reviewer-a", "reply/1/take-up")
        assert (reviews_in(reviewed).labels, reviews_in(reviewed).skips) == (given, ())


def test_each_answered_step_of_a_case_is_rated_from_0_to_100(server, tmp_path):
    steps = [{"question": f"Step {number}?", "answer": f"Reference {number}."} for number in range(3)]
    tasks = write_rows(tmp_path / "t.jsonl", [{"id": "c", "type": "sequential_qa", "case": "A case.", "steps": steps}])
    run = make_run(
        server, tmp_path / "run", tasks=tasks, reply=lambda call: Say("" if "Step 1?" in call.last else "Yes.")
    )
    start(run, reviewers=["reviewer-a"])
    with serving(run) as site:
        page = site.get("reviewer-a", "reply/1").text
        assert "Step 1?" in page and "Reference 2." in page and "Reference 1." not in page
        assert site.post("reviewer-a", "reply/1/answer/1", {"rating": "0"}).status == 200
        assert site.post("reviewer-a", "reply/1/answer/2", {"rating": "100"}).status == 200
        for form in ({"rating": "101"}, {"rating": "-1"}, {"rating": "0.5"}, {"rating": "nan"}, {"choice": "met"}):
            assert site.post("reviewer-a", "reply/1/answer/2", form).status == 400
    assert [(label.key.step, label.value) for label in reviews_in(run).labels] == [(0, 0), (2, 100)]
    assert ok("review", "results", run, "--json").json["kind"] == "ratings"
