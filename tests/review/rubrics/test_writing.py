from tests.review.making import conversation
from tests.review.rubrics.experts import ASKING, Expert, decision_on, make_project
from tests.review.serving import serving


def test_nobody_sees_or_touches_a_writers_criteria_until_both_have_finished(experts):
    a, b, c = experts
    number = a.add("Asks about sleep.")
    a.write()
    for other in (b, c):
        assert "Asks about sleep." not in other.page
        for action in (f"criterion/{number}", f"criterion/{number}/remove", f"vote/{number}", f"merge/{number}"):
            other.post(action, 404, text="Changed.")
    c.post("add", 400)
    c.post("written", 400)
    b.write("Asks about work.")
    assert set(c.pool) == {"Asks about sleep.", "Asks about work."}
    assert "Asks about" not in a.site.get("organizer").text


def test_criteria_can_be_changed_until_voting_opens_and_not_after(experts):
    a, b, c = experts
    number = a.add("First words.")
    a.write()
    a.post("reopen")
    b.write("Asks about work.")
    assert not c.pool
    a.post(f"criterion/{number}", text="Better words.", points=5, axis=ASKING)
    a.post("written")
    for action in ("reopen", f"criterion/{number}", f"criterion/{number}/remove"):
        a.post(action, 400, text="Too late.")
    assert set(c.pool) == {"Better words.", "Asks about work."}


def test_half_written_criteria_are_saved_but_cannot_be_handed_in(experts):
    a, *_ = experts
    assert "how urgent" in a.post("written", 400)
    a.post("acuity", acuity="emergent")
    assert "at least one" in a.post("written", 400)
    a.add("Asks about sleep.")
    number = a.add("Half a thought", points="")
    assert "Half a thought" in a.page and "criterion 2" in a.post("written", 400)
    for points in ("0", "11", "-11", "2.5"):
        a.post(f"criterion/{number}", 400, text="x", points=points, axis=ASKING)
    a.post(f"criterion/{number}", 400, text="x", points=5, axis="other")
    a.post(f"criterion/{number}", text="asks about  SLEEP.", points=-10, axis=ASKING)
    assert "same words" in a.post("written", 400)
    a.post(f"criterion/{number}/remove")
    a.post("add")
    a.post("written")


def test_a_rejection_holds_the_task_back_until_its_author_takes_it_back(project, experts):
    a, _, c = experts
    number = a.add("Asks")
    c.post("reject", 400, reason=" ")
    c.post("reject", reason="Nobody writes like this.")
    a.post(f"criterion/{number}", text="Asks about sleep.")
    a.post("take-back")
    assert "A colleague found" in a.page and "Nobody writes like this." in a.site.get("organizer").text
    assert decision_on(project).held_back == ("rejected as unrealistic by expert-c: Nobody writes like this.",)
    c.post("take-back")
    assert "Asks about sleep." in a.page


def test_criteria_from_the_teams_file_need_the_experts_votes_like_any_other(tmp_path):
    row = conversation(1, points=(2.5,))
    row["rubric_items"][0]["behavior_axis"] = "our_own_axis"
    project = make_project(tmp_path, [row])
    with serving(project) as site:
        a, b, c = (Expert(site, f"expert-{letter}") for letter in "abc")
        assert "Asks how long it has lasted." not in a.page
        a.write()
        b.write()
        assert "Gains 2.5" in c.page and 'value="our_own_axis" selected' in c.page and '"2" selected' not in c.page
        assert decision_on(project).rulings[0].votes == ()
        for expert in (a, b, c):
            expert.vote_all(points=3)
    assert [(c.text, c.points) for c in decision_on(project).conversation.rubric] == [
        ("Asks how long it has lasted.", 3)
    ]
