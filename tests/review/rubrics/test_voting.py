import pytest

from tests.review.making import ok
from tests.review.rubrics.experts import ASKING, WARMTH, Expert, decision_on
from tests.review.serving import serving

SLEEP, NIGHTS = "Asks about sleep.", "Asks about their nights."


@pytest.fixture
def voters(experts):
    experts[0].write(SLEEP, points=8)
    experts[1].write(NIGHTS, points=4)
    return experts


def rubric(project):
    return {criterion.text: criterion.points for criterion in decision_on(project).conversation.rubric}


def test_a_voter_sees_nobody_elses_votes_or_name(voters):
    a, b, c = voters
    before = c.page
    a.vote_all("oppose")
    b.vote_all("neutral")
    assert c.page == before and "expert-a" not in before and "expert-b" not in before


def test_a_task_is_held_back_until_all_three_have_finished_voting(project, voters):
    a, b, c = voters
    a.vote_all(points=8)
    b.vote_all(points=4)
    assert "how urgent" in c.finish_voting(400)
    c.post("acuity", acuity="non_acute")
    c.post(f"vote/{c.pool[SLEEP]}", stance="agree", axis=WARMTH)
    c.post(f"vote/{c.pool[NIGHTS]}", stance="oppose")
    assert "give points" in c.finish_voting(400)
    c.post(f"vote/{c.pool[SLEEP]}", stance="agree", points=7, axis=WARMTH)
    assert decision_on(project).held_back == ("waiting for expert-c to vote",)
    c.finish_voting()
    assert (decision_on(project).held_back, rubric(project)) == ((), {SLEEP: 7})


def test_the_same_words_from_both_writers_are_one_criterion_with_both_their_votes(project, experts):
    a, b, c = experts
    a.write(SLEEP, points=8)
    b.write(SLEEP.upper(), points=3)
    c.vote_all("neutral")
    for writer in (a, b):
        writer.finish_voting()
    assert rubric(project) == {SLEEP: 6}


def test_a_merge_keeps_one_wording_and_moves_no_vote_to_words_that_were_not_voted_on(project, voters):
    a, b, c = voters
    pool = c.pool
    c.post(f"merge/{pool[NIGHTS]}", into=pool[SLEEP])
    assert list(b.pool) == [SLEEP] and NIGHTS in b.page
    (ruling,) = decision_on(project).rulings
    assert (ruling.proposal.merged, [vote.expert for vote in ruling.votes]) == ((NIGHTS,), [a.name])


def test_two_merges_at_once_cannot_swallow_both_criteria(voters):
    a, b, c = voters
    pool = c.pool
    a.post(f"merge/{pool[SLEEP]}", 400, into=pool[SLEEP])
    a.post(f"merge/{pool[NIGHTS]}", into=pool[SLEEP])
    assert "reload" in b.post(f"merge/{pool[SLEEP]}", 400, into=pool[NIGHTS])
    assert "reload" in b.post("voted", 400, shown="-".join(pool.values()))
    assert list(c.pool) == [SLEEP]


def test_undoing_a_merge_brings_back_its_votes_and_asks_for_the_missing_ones(project, voters):
    a, b, c = voters
    pool = c.pool
    c.post(f"merge/{pool[NIGHTS]}", into=pool[SLEEP])
    for voter in voters:
        voter.vote_all()
    assert ok("review", "people", project, "--json").json["stages"]["agreed"] == 1
    b.post(f"separate/{pool[NIGHTS]}")
    assert decision_on(project).held_back[0] == "waiting for expert-a and expert-c to vote"
    a.post(f"vote/{pool[NIGHTS]}", stance="agree", points=2, axis=ASKING)
    c.post(f"vote/{pool[NIGHTS]}", stance="neutral")
    assert rubric(project) == {SLEEP: 5, NIGHTS: 3}


def test_a_tied_axis_goes_to_the_one_given_first(project, voters):
    a, b, c = voters
    b.post(f"vote/{b.pool[NIGHTS]}", stance="agree", points=4, axis=WARMTH)
    a.vote_all()
    c.vote_all("neutral")
    b.post(f"vote/{b.pool[NIGHTS]}", stance="agree", points=6, axis=WARMTH)
    assert [criterion.axis for criterion in decision_on(project).conversation.rubric] == [WARMTH]


def test_of_two_writers_with_the_same_words_the_first_to_finish_gave_the_first_axis(project, experts):
    a, b, c = experts
    b.add(SLEEP, axis=WARMTH)
    b.write()
    a.write(SLEEP)
    c.vote_all("neutral")
    assert [criterion.axis for criterion in decision_on(project).conversation.rubric] == [WARMTH]


def test_an_expert_who_skips_has_no_veto_until_they_return(project, voters):
    a, b, c = voters
    c.post(f"vote/{c.pool[SLEEP]}", stance="oppose")
    c.post("skip")
    ok("review", "people", project, "--add", "expert-d:en")
    with serving(project) as site:
        for voter in (a, b, Expert(site, "expert-d")):
            voter.vote_all()
    assert rubric(project) == {SLEEP: 5, NIGHTS: 5}
    c.post("take-up")
    assert rubric(project) == {NIGHTS: 5}


def test_the_same_words_with_opposite_signs_arrive_with_no_vote_and_a_warning(experts):
    a, b, _ = experts
    a.write(SLEEP, points=8)
    b.write(SLEEP, points=-3)
    for writer in (a, b):
        assert 'value="agree" checked' not in writer.page and "proposed twice" in writer.page
        assert "Please vote" in writer.finish_voting(400)


def test_one_experts_emergency_is_not_shown_as_agreed(project, voters):
    for voter in voters:
        voter.vote_all()
    voters[2].post("acuity", acuity="emergent")
    stages = ok("review", "people", project, "--json").json["stages"]
    assert (stages["agreed"], stages["disputed"]) == (0, 1)
    for shown in (ok("review", "people", project).out, voters[0].site.get("organizer").text):
        assert "labelled Non-acute, but the experts chose 1 Emergency, 2 Non-acute" in shown
