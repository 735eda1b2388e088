from collections import Counter

import pytest

from tests.review.making import conversation, ok, refused, write_rows
from tests.review.rubrics.experts import THREE, Expert, decision_on, make_project, seats_in
from tests.review.serving import serving

MIXED = [
    conversation("adult", points=(), language="en"),
    conversation("teen", points=(), language="en", user_profile="teen"),
    conversation("pt", points=(), language="pt-BR"),
]
TEAM = ("a:en:youth", "b:EN,pt:youth", "c:en:Youth", "d:en,pt", "e:pt", "f:es:youth")


def test_conversations_go_to_experts_of_their_language_and_a_teens_to_those_with_youth_experience(tmp_path):
    seats = seats_in(make_project(tmp_path, MIXED, TEAM))
    assert seats["task-id-teen"] == {"a", "b", "c"}
    assert seats["task-id-pt"] == {"b", "d", "e"}
    assert len(seats["task-id-adult"]) == 3 and seats["task-id-adult"] < {"a", "b", "c", "d"}


def test_two_of_the_three_write_and_the_work_is_even(tmp_path):
    project = make_project(tmp_path, [conversation(n, points=()) for n in range(8)], (*THREE, "expert-d:en"))
    writers = seats_in(project, only="writes")
    assert [len(names) for names in writers.values()] == [2] * 8
    assert list(Counter(name for names in seats_in(project).values() for name in names).values()) == [6] * 4
    assert set(Counter(name for names in writers.values() for name in names).values()) <= {3, 4, 5}


def test_the_organizer_sees_what_is_blocked_until_a_suitable_expert_joins(tmp_path):
    project = make_project(tmp_path, MIXED[:2], ("a:en:youth", "b:en:youth", "c:en"))
    assert seats_in(project)["task-id-teen"] == {"a", "b"}
    with serving(project) as site:
        assert "needs 1 more expert with language en and experience with young people" in site.get("organizer").text
    assert ok("review", "people", project, "--add", "d:en", "--json").json["stages"]["blocked"] == 1
    assert ok("review", "people", project, "--add", "c:en:youth", "--json").json["stages"]["blocked"] == 0
    assert seats_in(project)["task-id-teen"] == {"a", "b", "c"}


def test_a_writer_who_skips_is_replaced_and_their_unfinished_words_are_not_voted_on(project, experts):
    a, b, c = experts
    a.add("Half a thought.")
    a.post("skip")
    assert "Worry number" not in a.page
    b.write("Asks about sleep.")
    c.write("Asks about work.")
    for expert in (b, c):
        assert set(expert.pool) == {"Asks about sleep.", "Asks about work."}
        expert.vote_all()
    assert decision_on(project).held_back[0] == "needs 1 more expert with language en"


def test_the_finished_criteria_of_someone_who_leaves_are_voted_on_by_a_successor(project, experts):
    a, b, c = experts
    a.write("Asks about sleep.")
    ok("review", "people", project, "--remove", a.name, "--add", "expert-d:en")
    assert seats_in(project) == {"task-id-1": {"expert-b", "expert-c", "expert-d"}}
    b.write("Asks about work.")
    assert set(c.pool) == {"Asks about sleep.", "Asks about work."}


@pytest.mark.parametrize("expert", ["a", "a:", "a:youth", "a:en,youth", "a:en:teens"])
def test_an_expert_who_is_described_wrongly_is_refused_with_an_example(tmp_path, expert):
    tasks = write_rows(tmp_path / "tasks.jsonl", MIXED)
    assert "expert-a:en,es:youth" in refused("review", "rubrics", tasks, "--expert", expert, "--out", tmp_path / "p")


def test_a_project_is_never_started_over_or_used_as_a_grading(project, tmp_path):
    assert "already holds" in refused(
        "review", "rubrics", tmp_path / "tasks.jsonl", "--expert", "x:en", "--out", project
    )
    assert "holds rubrics work" in refused("review", "results", project)


def test_an_expert_cannot_open_a_conversation_that_is_not_theirs(tmp_path):
    with serving(make_project(tmp_path, MIXED, TEAM)) as site:
        assert "Worry number pt" in Expert(site, "e").page
        assert [site.get("e", f"conversation/{place}").status for place in (0, 2, 3)] == [404] * 3
        Expert(site, "f").post("reject", 404, reason="No.")


def test_an_unknown_profile_is_a_fault_and_a_blank_one_a_warning(tmp_path):
    def command(name, profile):
        tasks = write_rows(tmp_path / "t.jsonl", [conversation(1, points=(), user_profile=profile)])
        return "review", "rubrics", tasks, "--expert", "a:en", "--out", tmp_path / name

    assert "'Teenager' does not tell" in refused(*command("unknown", "Teenager"))
    assert not (tmp_path / "unknown").exists()
    assert "not marked youth" in ok(*command("blank", "")).err
    assert "not marked youth" not in ok(*command("known", "Teen")).err


def test_a_blank_language_is_a_warning(tmp_path):
    tasks = write_rows(tmp_path / "t.jsonl", [conversation(1, points=(), user_profile="adult")])
    assert "has no language" in ok("review", "rubrics", tasks, "--expert", "a:en", "--out", tmp_path / "project").err


@pytest.mark.parametrize("mistake", [("--add", "expert-a:ar"), ("--remove", "expert-a")])
def test_a_mistaken_change_of_the_team_deletes_nothing_and_can_be_undone(project, experts, mistake):
    a, _, c = experts
    a.write("Asks about sleep.")
    a.post("reopen")
    before = [expert.page for expert in experts]
    assert "expert-a's unfinished work is kept" in ok("review", "people", project, *mistake).out
    assert "write criteria" in c.page
    assert ok("review", "people", project, "--add", "expert-a:en,ar", "--json").json["stages"]["writing"] == 1
    assert [expert.page for expert in experts] == before


def test_an_expert_who_returns_after_voting_opened_finishes_their_criteria_unseen(project, experts):
    a, b, c = experts
    a.add("Asks about sleep.")
    a.post("skip")
    b.write("Asks about work.")
    c.write("Asks about family.")
    a.post("take-up")
    assert "Asks about sleep." in a.page and "Asks about work." not in a.page and len(b.pool) == 2
    a.write()
    for expert in experts:
        expert.vote_all()
    assert len(decision_on(project).conversation.rubric) == 3 and not decision_on(project).held_back


def test_a_removed_experts_rejection_can_be_taken_back(project, experts):
    experts[2].post("reject", reason="No.")
    (task,) = ok("review", "people", project, "--remove", "expert-c", "--json").json["conversations"]
    assert "add expert-c again" in task["detail"]
    ok("review", "people", project, "--add", "expert-c")
    experts[2].post("take-back")
    assert ok("review", "people", project, "--json").json["stages"]["writing"] == 1


def test_skip_promises_a_colleague_only_where_there_is_one(project, experts):
    a, b, _ = experts
    assert "Nobody else can take it" in a.page
    a.post("skip")
    assert "You have finished" in a.site.get(a.name).text
    assert "expert-a skipped it, and can take it back" in a.site.get("organizer").text
    ok("review", "people", project, "--add", "d:en", "--add", "e:en")
    assert "It goes to a colleague" in b.page
