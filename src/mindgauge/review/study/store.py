"""A study's own tables. It holds copies of non-acute conversations only, and never writes to a run or a benchmark."""

import json
import sqlite3
from dataclasses import dataclass

from mindgauge.review.database import Database
from mindgauge.review.people import Person, set_traits
from mindgauge.tasks.types import Message

KIND = "study"
PARTICIPANT = "participant"


@dataclass(frozen=True, slots=True)
class Assignment:
    """One conversation of one participant, who knows it by its place alone."""

    place: int
    conversation: int
    replies: tuple[int, ...]
    """In the order in which this participant sees them."""
    rated: int
    wishes: int
    passed: bool
    """The participant chose to move on, with or without answering everything."""

    @property
    def is_done(self) -> bool:
        return self.passed or (self.rated == len(self.replies) and self.wishes > 0)


def assignments(database: Database, person: Person) -> list[Assignment]:
    rows = database.rows(
        """SELECT place, conversation, replies,
            (SELECT count(*) FROM ratings JOIN replies ON replies.id = reply
             WHERE person = a.person AND replies.conversation = a.conversation AND helpfulness AND tone),
            (SELECT count(*) FROM wishes WHERE person = a.person AND conversation = a.conversation)
        FROM assignments AS a WHERE person = ? ORDER BY place""",
        person.id,
    )
    passed = person.traits.get("passed", [])
    return [
        Assignment(place, number, tuple(json.loads(order)), rated, wishes, place in passed)
        for place, number, order, rated, wishes in rows
    ]


def messages_of(database: Database, conversation: int) -> list[Message]:
    (row,) = database.rows("SELECT messages FROM conversations WHERE id = ?", conversation)
    return [Message(*message) for message in json.loads(row["messages"])]


def replies_to_rate(database: Database, person: Person, assignment: Assignment) -> list[sqlite3.Row]:
    """Each text with this person's rating so far. The model and the score are not fetched, so no page can show them."""
    sql = """SELECT text, helpfulness, tone FROM replies
        LEFT JOIN ratings ON reply = replies.id AND person = ? WHERE replies.id = ?"""
    return [database.rows(sql, person.id, reply)[0] for reply in assignment.replies]


def has_consented(person: Person) -> bool:
    return bool(person.traits.get("consented"))


def has_withdrawn(person: Person) -> bool:
    return bool(person.traits.get("withdrawn"))


def withdraw(database: Database, person: Person) -> None:
    """Only the code stays, marked as withdrawn. The database overwrites what it deletes, and keeps no log."""
    for table in ("ratings", "wishes", "assignments"):
        database.execute(f"DELETE FROM {table} WHERE person = ?", person.id)
    set_traits(database, person, consented=False, withdrawn=True, passed=[])
