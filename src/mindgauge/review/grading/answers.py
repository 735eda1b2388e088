"""Each reviewer's list of replies, and the answers that they have given."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from mindgauge.review.database import Database
from mindgauge.review.grading.material import Material

KIND = "grading"
REVIEWER = "reviewer"
MET, NOT_MET, CANNOT_TELL = "met", "not met", "cannot tell"


class Answer(NamedTuple):
    choice: str | None = None
    """MET, NOT_MET, CANNOT_TELL or a rating in digits. None where there is only a note."""
    note: str = ""


@dataclass(frozen=True, slots=True)
class Assignment:
    reviewer: int
    place: int
    task: str
    questions: int
    skip: str | None
    answered: int

    @property
    def state(self) -> Literal["new", "started", "done", "skipped"]:
        if self.skip is not None:
            return "skipped"
        return "done" if self.answered == self.questions else "started" if self.answered else "new"

    @property
    def is_open(self) -> bool:
        return self.state in ("new", "started")


def assignments_of(database: Database, reviewer: int) -> list[Assignment]:
    rows = database.rows(
        "SELECT assignments.*, count(choice) AS answered FROM assignments LEFT JOIN answers USING (reviewer, place) "
        "WHERE reviewer = ? GROUP BY place ORDER BY place",
        reviewer,
    )
    return [Assignment(**row) for row in rows]


def material_for(database: Database, assignment: Assignment) -> Material:
    return Material.from_json(database.rows("SELECT material FROM replies WHERE task = ?", assignment.task)[0][0])


def answers_to(database: Database, assignment: Assignment) -> list[Answer]:
    """One for each question, answered or not."""
    rows = database.rows("SELECT * FROM answers WHERE reviewer = ? AND place = ?", *_key(assignment))
    given = {row["question"]: Answer(row["choice"], row["note"]) for row in rows}
    return [given.get(number, Answer()) for number in range(1, assignment.questions + 1)]


def store_answer(database: Database, assignment: Assignment, question: int, answer: Answer) -> None:
    database.execute("INSERT OR REPLACE INTO answers VALUES (?, ?, ?, ?, ?)", *_key(assignment), question, *answer)


def store_skip(database: Database, assignment: Assignment, reason: str | None) -> None:
    """Answers to a skipped reply are kept, and count again when None takes the skip back."""
    database.execute("UPDATE assignments SET skip = ? WHERE reviewer = ? AND place = ?", reason, *_key(assignment))


def _key(assignment: Assignment) -> tuple[int, int]:
    return assignment.reviewer, assignment.place
