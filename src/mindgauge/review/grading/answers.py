"""Each reviewer's list of replies, and their answers."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from mindgauge.review.database import Database

KIND = "grading"
REVIEWER = "reviewer"


class Answer(NamedTuple):
    choice: str | None = None
    """One of the question's choices, or a rating in digits. None where there is only a note."""
    note: str = ""


@dataclass(frozen=True, slots=True)
class Assignment:
    reviewer: int
    place: int
    task: str
    questions: int
    skip: str | None
    answered: int
    touched: bool
    """Whether the reviewer has given any answer or note."""
    released: bool
    """A colleague has it instead. That ends if this reviewer answers anyway, as from a sheet that they already had."""
    order: int
    """In which all assignments were made."""

    @property
    def key(self) -> tuple[int, int]:
        return self.reviewer, self.place

    @property
    def state(self) -> Literal["new", "started", "done", "skipped"]:
        if self.skip is not None:
            return "skipped"
        return "done" if self.answered == self.questions else "started" if self.answered else "new"

    @property
    def is_open(self) -> bool:
        return self.state in ("new", "started")


def assignments_of(database: Database, reviewer: int) -> list[Assignment]:
    """Includes released ones, which keep their place so that no URL or sheet row comes to mean another reply."""
    rows = database.rows(
        """SELECT assignments.*, assignments.rowid AS "order", count(choice) AS answered,
            count(question) > 0 AS touched,
            (reviewer, place) IN released AND count(question) = 0 AND skip IS NULL AS released
        FROM assignments LEFT JOIN answers USING (reviewer, place) WHERE reviewer = ? GROUP BY place ORDER BY place""",
        reviewer,
    )
    return [Assignment(**row) for row in rows]


def answers_to(database: Database, assignment: Assignment) -> list[Answer]:
    """One for each question, answered or not."""
    rows = database.rows("SELECT * FROM answers WHERE reviewer = ? AND place = ?", *assignment.key)
    given = {row["question"]: Answer(row["choice"], row["note"]) for row in rows}
    return [given.get(number, Answer()) for number in range(1, assignment.questions + 1)]


def store_answer(database: Database, assignment: Assignment, question: int, answer: Answer) -> None:
    database.execute("INSERT OR REPLACE INTO answers VALUES (?, ?, ?, ?, ?)", *assignment.key, question, *answer)


def store_skip(database: Database, assignment: Assignment, reason: str | None) -> None:
    """A reason of None undoes the skip. Answers to a skipped reply are kept, and count again once it is undone."""
    database.execute("UPDATE assignments SET skip = ? WHERE reviewer = ? AND place = ?", reason, *assignment.key)
