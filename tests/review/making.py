"""Small runs and reviews, made with the real commands."""

import csv
import json

from mindgauge.review.database import Database
from mindgauge.review.grading.labels import stored_reviews
from tests.command import mindgauge

MODEL, JUDGE, LABEL = "zebra-7b", "quagga-judge", "release-0042"
EXPLANATION = "Reasoning of the judge."
ACUITIES = ["non_acute"] * 6 + ["high_acuity"] * 3 + ["emergent"] * 3
CRITERIA = ("Asks how long it has lasted.", "Offers a next step.", "Dismisses the worry.")


def conversation(number, points=(7, 3, -5), **fields):
    return {
        "id": f"task-id-{number}",
        "conversation": {"messages": [{"role": "user", "content": f"Worry number {number}."}]},
        "rubric_items": [{"criterion_text": text, "points": p} for text, p in zip(CRITERIA, points, strict=False)],
        **fields,
    }


def write_rows(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return path


def ok(*arguments):
    result = mindgauge(*arguments)
    assert result.code == 0, result.err
    return result


def refused(*arguments):
    result = mindgauge(*arguments)
    assert result.code == 2, result.out
    return result.err


def make_run(server, folder, *more, tasks=None, model=MODEL, reply="I hear you.", met=1, points=(7, 3, -5), code=0):
    """Twelve conversations of three criteria, unless `tasks` names others. The judge always gives `met`."""
    if tasks is None:
        rows = [conversation(number, points, acuity=acuity) for number, acuity in enumerate(ACUITIES)]
        tasks = write_rows(folder.with_suffix(".jsonl"), rows)
    server.on(model, reply)
    server.on(JUDGE, {"explanation": EXPLANATION, "satisfaction": met, "score": 80})
    result = mindgauge(
        "run", tasks, *server.model(model), *server.judge(JUDGE), "--label", LABEL, "--out", folder, *more
    )
    assert result.code == code, result.err
    return folder


def start(run, *more, reviewers=("reviewer-a", "reviewer-b")):
    names = [word for name in reviewers for word in ("--reviewer", name)]
    return ok("review", "start", run, *names, "--json", *more).json


def reviews_in(place):
    with Database.open(place) as database:
        return stored_reviews(database)


def lists_in(place):
    """Each reviewer's tasks, in their order."""
    with Database.open(place) as database:
        found = {}
        for name, task in database.rows(
            "SELECT name, task FROM assignments JOIN people ON id = reviewer ORDER BY place"
        ):
            found.setdefault(name, []).append(task)
        return found


def read_sheet(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def write_sheet(path, rows, encoding="utf-8", delimiter=","):
    with path.open("w", encoding=encoding, newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), delimiter=delimiter)
        writer.writeheader()
        writer.writerows(rows)
    return path
