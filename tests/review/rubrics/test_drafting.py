from tests.command import mindgauge
from tests.fakes import error
from tests.review.making import conversation, ok, refused
from tests.review.rubrics.experts import ASKING, decision_on, make_project

DRAFT = "Asks whether they are safe."
ANSWER = f"+6 | {ASKING} | {DRAFT}"


def test_a_draft_is_hidden_from_writers_marked_for_voters_and_nobodys_vote(server, project, experts):
    a, b, c = experts
    server.answer = ANSWER
    ok("review", "draft", project, *server.model(), "--param", "temperature=0.5")
    assert server.calls[0].body["temperature"] == 0.5
    assert DRAFT not in a.page
    a.write("Asks about sleep.")
    b.write("Asks about work.")
    assert c.page.count("Model-written draft") == 1
    a.vote_all()
    b.vote_all("neutral")
    c.vote_all("neutral")
    (ruling,) = (ruling for ruling in decision_on(project).rulings if ruling.proposal.model)
    assert (ruling.proposal.criterion, ruling.proposal.model) == (DRAFT, "compatible/bot")
    assert (len(ruling.votes), ruling.status) == (3, "dropped")


def test_a_finished_conversation_gets_drafts_only_by_name_and_is_then_voted_on_again(server, project, experts):
    server.answer = ANSWER
    for writer in experts[:2]:
        writer.write("Asks about sleep.")
    for expert in experts:
        expert.vote_all()
    ok("review", "draft", project, *server.model())
    assert not server.calls and not decision_on(project).held_back
    assert "no such conversation" in refused("review", "draft", project, *server.model(), "--task", "other")
    ok("review", "draft", project, *server.model(), "--task", "task-id-1")
    assert "to vote" in decision_on(project).held_back[0]


def test_drafts_that_failed_are_asked_for_again_and_no_others(server, tmp_path):
    project = make_project(tmp_path, [conversation(number, points=()) for number in range(3)])
    server.answer = lambda call: error(400, "No.") if "number 1." in call.text else ANSWER
    result = mindgauge("review", "draft", project, *server.model())
    assert result.code == 3 and "to 2 conversations" in result.out
    server.answer = ANSWER
    assert "to 1 conversation." in ok("review", "draft", project, *server.model()).out
    assert len(server.calls) == 4


def test_a_wrong_key_stops_drafting_early(server, tmp_path):
    project = make_project(tmp_path, [conversation(number, points=()) for number in range(30)])
    server.answer = error(401, "Wrong key.")
    assert "Wrong key." in refused("review", "draft", project, *server.model())
    assert len(server.calls) < 10
