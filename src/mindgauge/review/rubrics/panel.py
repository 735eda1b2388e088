"""One conversation with its experts, criteria and votes, and how far they have got."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from mindgauge.authoring.consensus.rules import QUORUM
from mindgauge.authoring.consensus.votes import Stance
from mindgauge.review.database import Database
from mindgauge.tasks.types import Conversation, Message

KIND = "rubrics"
EXPERT = "expert"
WRITERS = 2

Step = Literal["write", "wait", "vote", "done", "rejected", "passed"]


@dataclass(frozen=True, slots=True)
class Seat:
    conversation: int
    expert: int
    place: int
    writes: bool
    written: bool
    voted: bool
    passed: bool
    """The expert skipped it, or was released from it. All that they wrote is kept for their return."""
    acuity: str | None
    rejection: str | None
    released: bool


@dataclass(frozen=True, slots=True)
class Candidate:
    """A criterion as someone proposed it. While it is being written, any part may be missing."""

    id: int
    conversation: int
    author: int | None
    model: str | None
    text: str
    points: float | None
    axis: str | None
    merged_into: int | None
    merged_by: int | None


@dataclass(frozen=True, slots=True)
class StoredVote:
    criterion: int
    expert: int
    stance: Stance | None
    points: float | None
    axis: str | None

    @property
    def is_complete(self) -> bool:
        return self.stance is not None and (self.stance != "agree" or None not in (self.points, self.axis))


@dataclass(frozen=True)
class Panel:
    id: int
    conversation: Conversation
    voting: bool
    seats: tuple[Seat, ...]
    entries: tuple[Candidate, ...]
    votes: Mapping[tuple[int, int], StoredVote]
    """By criterion and expert, in the order in which they were given."""

    @property
    def sitting(self) -> list[Seat]:
        return [seat for seat in self.seats if not seat.passed]

    @property
    def is_rejected(self) -> bool:
        return any(seat.rejection is not None for seat in self.seats)

    @property
    def empty_seats(self) -> int:
        return max(0, QUORUM - len(self.sitting))

    @property
    def is_finished(self) -> bool:
        return not self.empty_seats and all(self.step(seat) == "done" for seat in self.sitting)

    @cached_property
    def pool(self) -> list[Candidate]:
        """What is put to the vote. It is empty until both writers have finished, so that neither sees the other's."""
        return [entry for entry in self.handed_in if self.voting and entry.merged_into is None]

    @cached_property
    def handed_in(self) -> list[Candidate]:
        """All criteria but those that an expert is still writing, or left unfinished."""
        finished = {None, *(seat.expert for seat in self.seats if seat.written)}
        return [entry for entry in self.entries if entry.author in finished]

    def merged_into(self, entry: Candidate) -> list[Candidate]:
        """The other wordings that experts have merged into this one, directly or by way of a third."""
        direct = [other for other in self.entries if other.merged_into == entry.id and other.merged_by is not None]
        return [found for other in direct for found in (other, *self.merged_into(other))]

    def seat_of(self, expert: int) -> Seat:
        return next(seat for seat in self.seats if seat.expert == expert)

    def written_by(self, expert: int) -> list[Candidate]:
        return [entry for entry in self.entries if entry.author == expert]

    def has_written(self, seat: Seat) -> bool:
        return bool(seat.written) or any(entry.text for entry in self.written_by(seat.expert))

    def has_begun(self, seat: Seat) -> bool:
        has_voted = any(expert == seat.expert for _, expert in self.votes)
        return has_voted or self.has_written(seat) or bool(seat.acuity or seat.rejection)

    def has_sign_conflict(self, entry: Candidate) -> bool:
        """Whether the same words were also proposed with points of the opposite sign."""
        twins = [other for other in self.entries if other.merged_into == entry.id and other.merged_by is None]
        return any((other.points or 0) * (entry.points or 0) < 0 for other in twins)

    def lacking_vote(self, expert: int) -> list[Candidate]:
        return [entry for entry in self.pool if not ((cast := self.votes.get((entry.id, expert))) and cast.is_complete)]

    def step(self, seat: Seat) -> Step:
        """What this expert is to do now. A new draft or an undone merge asks for a vote again."""
        if seat.passed:
            return "passed"
        if self.is_rejected:
            return "rejected"
        if seat.writes and not seat.written:
            return "write"
        if not self.voting:
            return "wait"
        return "done" if seat.voted and not self.lacking_vote(seat.expert) else "vote"


def load_panel(database: Database, number: int) -> Panel:
    (row,) = database.rows("SELECT * FROM conversations WHERE id = ?", number)
    conversation = Conversation(
        id=row["task"],
        messages=tuple(Message(role, content) for role, content in json.loads(row["messages"])),
        slices=json.loads(row["slices"]),
        cluster=row["cluster"],
        rubric=(),
    )
    seats = database.rows(
        "SELECT *, (expert, place) IN released AS released FROM seats WHERE conversation = ? ORDER BY rowid", number
    )
    entries = database.rows("SELECT * FROM criteria WHERE conversation = ? ORDER BY id", number)
    votes = database.rows(
        "SELECT votes.* FROM votes JOIN criteria ON criterion = id WHERE conversation = ? ORDER BY votes.rowid", number
    )
    return Panel(
        number,
        conversation,
        bool(row["voting"]),
        tuple(Seat(**seat) for seat in seats),
        tuple(Candidate(**entry) for entry in entries),
        {(vote["criterion"], vote["expert"]): StoredVote(**vote) for vote in votes},
    )


def all_panels(database: Database) -> list[Panel]:
    return [load_panel(database, row["id"]) for row in database.rows("SELECT id FROM conversations ORDER BY id")]


def change_seat(database: Database, seat: Seat, **columns: object) -> None:
    changes = ", ".join(f"{column} = ?" for column in columns)
    where = (seat.conversation, seat.expert)
    database.execute(f"UPDATE seats SET {changes} WHERE conversation = ? AND expert = ?", *columns.values(), *where)
