from collections import Counter

import pytest

from tests.fakes import Say, error
from tests.review.making import lists_in, make_run, ok, refused, reviews_in, start
from tests.review.serving import serving, text_of

THREE = ("reviewer-a", "reviewer-b", "reviewer-c")


def times_given(place):
    return Counter(task for tasks in lists_in(place).values() for task in tasks)


def test_the_chance_of_being_drawn_is_stored_for_each_acuity(plain_run):
    start(plain_run, "--tasks", 8)
    chances = Counter((drawn.stratum, drawn.chance) for drawn in reviews_in(plain_run).sample)
    assert chances == {("non_acute", 4 / 6): 4, ("high_acuity", 2 / 3): 2, ("emergent", 2 / 3): 2}


def test_work_is_shared_evenly_and_the_overlap_goes_to_two_reviewers(plain_run):
    start(plain_run, reviewers=THREE)
    assert [len(tasks) for tasks in lists_in(plain_run).values()] == [5, 5, 5]
    assert Counter(times_given(plain_run).values()) == {1: 9, 2: 3}


def test_the_seed_fixes_the_sample_and_every_list(plain_run, tmp_path):
    for name, seed in (("one", 1), ("again", 1), ("other", 2)):
        start(plain_run, "--tasks", 8, "--overlap", 1, "--seed", seed, "--out", tmp_path / name)
    one = lists_in(tmp_path / "one")
    assert one == lists_in(tmp_path / "again") != lists_in(tmp_path / "other")
    assert one["reviewer-a"] != one["reviewer-b"] and set(one["reviewer-a"]) == set(one["reviewer-b"])


def test_a_sample_grows_without_disturbing_links_places_or_answers(plain_run):
    links = start(plain_run, "--tasks", 6)["links"]
    with serving(plain_run) as site:
        site.post("reviewer-a", "reply/2/answer/3", {"choice": "not met"})
    lists, labels = lists_in(plain_run), reviews_in(plain_run).labels

    assert start(plain_run, "--tasks", 12, "--port", 8377, reviewers=THREE)["links"][:3] == links
    assert all(lists_in(plain_run)[name][: len(tasks)] == tasks for name, tasks in lists.items())
    assert reviews_in(plain_run).labels == labels
    assert [drawn.chance for drawn in reviews_in(plain_run).sample] == [1] * 12
    assert Counter(times_given(plain_run).values()) == {1: 9, 2: 3}
    assert "can only grow" in refused("review", "start", plain_run, "--tasks", 6)
    assert "--seed 0" in refused("review", "start", plain_run, "--seed", 5)


def test_what_a_leaver_had_not_finished_goes_to_others(plain_run):
    start(plain_run, "--overlap", 0)
    with serving(plain_run) as site:
        for question in (1, 2, 3):
            site.post("reviewer-b", f"reply/1/answer/{question}", {"choice": "met"})
    left = lists_in(plain_run)["reviewer-b"]
    ok("review", "people", plain_run, "--remove", "reviewer-b", "--add", "reviewer-c")
    assert set(lists_in(plain_run)["reviewer-c"]) == set(left[1:])
    assert [label.rater for label in reviews_in(plain_run).labels] == ["reviewer-b"] * 3


def test_a_silent_reply_stays_in_the_sample_and_a_failed_one_is_given_out_once_made(server, tmp_path):
    def reply(call):
        return error(400, "No.") if "number 1." in call.text else Say("") if "number 2." in call.text else "Hello."

    run = make_run(server, tmp_path / "run", reply=reply, code=3)
    result = ok("review", "start", run, "--reviewer", "reviewer-a")
    assert "failed to make 1 drawn reply" in result.err and "12 tasks drawn, 10 with a reply" in result.out
    make_run(server, run)
    start(run, reviewers=())
    assert set(times_given(run)) == {f"task-id-{number}" for number in range(12) if number != 2}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Name each reviewer"),
        (["--reviewer", "Organizer"], "is taken"),
        (["--reviewer", " "], "cannot be a name"),
        (["--reviewer", "a", "--overlap", "25"], "share from 0 to 1"),
        (["--reviewer", "a", "--overlap", "nan"], "share from 0 to 1"),
    ],
)
def test_bad_options_are_explained(plain_run, arguments, message):
    assert message in refused("review", "start", plain_run, *arguments)


def test_a_skipped_reply_goes_to_a_colleague_or_the_organizer_sees_that_nobody_is_left(plain_run):
    start(plain_run, "--overlap", 0)
    task = lists_in(plain_run)["reviewer-a"][0]
    with serving(plain_run) as site:
        site.post("reviewer-a", "reply/1/skip")
        assert lists_in(plain_run)["reviewer-b"][6] == task and "0 of 7 done" in text_of(site.get("reviewer-b"))
        site.post("reviewer-a", "reply/1/take-up")
        assert "0 of 6 done" in text_of(site.get("reviewer-b"))
        site.post("reviewer-a", "reply/1/skip")
        site.post("reviewer-b", "reply/7/skip")
        assert "Every reviewer has skipped 1 reply" in site.get("organizer").text
    assert "--add NAME" in ok("review", "people", plain_run).out
    assert ok("review", "people", plain_run, "--add", "reviewer-c", "--json").json["blocked"] == 0
    assert lists_in(plain_run)["reviewer-c"] == [task]


@pytest.mark.parametrize("undo", [("people", "--add"), ("start", "--reviewer")])
def test_removing_a_reviewer_can_be_undone(plain_run, undo):
    start(plain_run, reviewers=THREE)
    with serving(plain_run) as site:
        site.post("reviewer-b", "reply/1/answer/1", {"choice": "met"})
        before = ok("review", "people", plain_run, "--json").json, site.get("reviewer-a").text
        ok("review", "people", plain_run, "--remove", "reviewer-b")
        assert site.get("reviewer-a").text != before[1]
        after = ok("review", undo[0], plain_run, undo[1], "Reviewer-B", "--json").json, site.get("reviewer-a").text
        assert after == before and 'value="met" checked' in site.get("reviewer-b", "reply/1").text
