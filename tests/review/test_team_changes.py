"""Random changes of the team, skips and answers: no saved work is lost, and all work that can be done is offered."""

import random

from mindgauge.errors import MindgaugeError
from mindgauge.review.database import Database
from mindgauge.review.grading.answers import assignments_of
from mindgauge.review.people import everyone, find_person, remove_person
from mindgauge.review.rubrics.actions import shown_mark
from mindgauge.review.rubrics.panel import all_panels
from mindgauge.review.web.work import NotFoundError, RefusedError, Visit, work_of
from tests.review.making import conversation, start
from tests.review.rubrics.experts import ASKING, make_project

SEEDS, STEPS = range(8), 70


def each_history(folder):
    """The same starting database for each seed. Nothing is committed, which keeps the disk out of it."""
    with Database.open(folder) as database:
        for seed in SEEDS:
            database.execute("BEGIN")
            yield database, random.Random(seed)
            database.execute("ROLLBACK")


def attempt(database, change):
    """As the server and the command do it: a change that is refused leaves nothing behind."""
    database.execute("SAVEPOINT attempt")
    try:
        change()
        return True
    except (MindgaugeError, RefusedError, NotFoundError):
        database.execute("ROLLBACK TO attempt")
        return False
    finally:
        database.execute("RELEASE attempt")


def post(database, person, path, form=None, **parts):
    (route,) = (route for route in work_of(database).routes if (route.method, route.path) == ("POST", path))
    visit = Visit(database, person, {name: str(value) for name, value in parts.items()}, form or {})
    return attempt(database, lambda: route.handler(visit))


def change_team(database, rng, role, description):
    name = rng.choice("abcde")
    person = find_person(database, name, role)

    def change():
        is_leaving = person and rng.random() < 0.6
        if is_leaving:
            remove_person(database, person)
        work_of(database).team.add(database, [] if is_leaving else [name + description])

    attempt(database, change)


def test_grading(plain_run):
    start(plain_run, "--tasks", 6, "--overlap", 0.5, reviewers="ab")
    seen = set()
    for database, rng in each_history(plain_run):
        answers = {}
        for step in range(STEPS):
            person = rng.choice(everyone(database, "reviewer"))
            place, action = rng.randint(1, 6), rng.choice(["team", "skip", "skip", "take-up", "answer", "answer"])
            if action == "team":
                change_team(database, rng, "reviewer", "")
            elif action != "answer":
                post(database, person, f"reply/{{place}}/{action}", place=place)
            for question in range(1, rng.choice([2, 4]) if action == "answer" else 0):
                form = {"choice": rng.choice(["met", "not met"]), "note": str(step)}
                if post(database, person, "reply/{place}/answer/{question}", form, place=place, question=question):
                    task = assignments_of(database, person.id)[place - 1].task
                    answers[person.id, task, question] = form["choice"], form["note"]

            rows = database.rows("SELECT reviewer, task, question, choice, note FROM answers NATURAL JOIN assignments")
            assert {tuple(row[:3]): tuple(row[3:]) for row in rows} == answers
            present = {person.id for person in everyone(database, "reviewer")}
            given = [one for person in everyone(database) for one in assignments_of(database, person.id)]
            blocked = 0
            for (task,) in database.rows("SELECT task FROM replies"):
                own = [one for one in given if one.task == task]
                is_covered = any(
                    one.state == "done" or (one.is_open and not one.released and one.reviewer in present) for one in own
                )
                assert is_covered or present <= {one.reviewer for one in own if one.state == "skipped"}
                blocked += not is_covered
            assert work_of(database).team.status(database)["blocked"] == blocked
            seen |= {"blocked"} if blocked else {"released" for one in given if one.released}
    assert seen == {"blocked", "released"}


def act(database, rng, expert, panel, words, votes):
    """One thing that the expert's page offers. What is confirmed as saved goes into `words` and `votes`."""
    seat = panel.seat_of(expert.id)

    def do(action, form=None, **parts):
        return post(database, expert, f"conversation/{{place}}/{action}", form, place=seat.place, **parts)

    step = panel.step(seat)
    if rng.random() < 0.15 or step in ("passed", "rejected"):
        do(rng.choice(["skip", "take-up", "take-up", "reopen", "take-back", "take-back", "reject"]), {"reason": "No."})
    elif step == "write":
        do("add")
        number = database.rows(
            "SELECT max(id) FROM criteria WHERE (conversation, author) = (?, ?)", panel.id, expert.id
        )[0][0]
        form = {"text": f"Criterion {number}.", "points": "5", "axis": ASKING}
        if do("criterion/{criterion}", form, criterion=number):
            words[number] = form["text"]
        if rng.random() < 0.6:
            assert do("acuity", {"acuity": "non_acute"}) and do("written")
    elif step == "vote":
        for entry in panel.pool:
            form = {"stance": rng.choice(["agree", "oppose"]), "points": "3", "axis": ASKING}
            assert do("vote/{criterion}", form, criterion=entry.id)
            votes[entry.id, expert.id] = form["stance"]
        if rng.random() < 0.7:
            assert do("acuity", {"acuity": "non_acute"}) and do("voted", {"shown": shown_mark(panel)})


def test_rubric_writing(tmp_path):
    rows = [conversation(language, points=(), language=language) for language in ("en", "es")]
    seen = set()
    for database, rng in each_history(make_project(tmp_path, rows, ["a:en,es", "b:en,es", "c:en,es", "d:en"])):
        words, votes = {}, {}
        for _ in range(STEPS):
            panel = rng.choice(all_panels(database))
            seated = [one for one in everyone(database, "expert") if one.id in {s.expert for s in panel.seats}]
            if rng.random() < 0.2 or not seated:
                change_team(database, rng, "expert", rng.choice([":en", ":es", ":en,es", ":en,es", ":ar"]))
            else:
                act(database, rng, rng.choice(seated), panel, words, votes)

            assert words.items() <= dict(map(tuple, database.rows("SELECT id, text FROM criteria"))).items()
            assert votes.items() <= {(row[0], row[1]): row[2] for row in database.rows("SELECT * FROM votes")}.items()
            for panel in (panel for panel in all_panels(database) if not panel.is_rejected):
                language = panel.conversation.slices["language"]
                able = {one.id for one in everyone(database, "expert") if language in one.traits["languages"]}
                able -= {seat.expert for seat in panel.seats if seat.passed and not seat.released}
                steps = {seat.expert: panel.step(seat) for seat in panel.sitting}
                assert all(expert in able or step == "done" for expert, step in steps.items())
                assert len(steps) >= 3 or able <= steps.keys()
                assert all(
                    seat.expert in steps for seat in panel.seats if seat.expert in able and panel.has_begun(seat)
                )
                writers = sum(seat.written for seat in panel.seats) + list(steps.values()).count("write")
                assert writers >= 2 or all(seat.written or steps[seat.expert] == "write" for seat in panel.sitting)
                assert panel.voting == (sum(seat.written for seat in panel.seats) >= 2)
                seen |= {"blocked"} if panel.empty_seats else {"finished"} if panel.is_finished else set()
                seen |= {"late writer" for step in steps.values() if step == "write" and panel.voting}
    assert seen == {"blocked", "finished", "late writer"}
