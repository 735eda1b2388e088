"""What a run yields: replies and verdicts. A failure has its own type, so it cannot be taken for a score."""

import hashlib
from dataclasses import dataclass
from typing import Annotated, Literal, NamedTuple

from pydantic import Field

Role = Literal["system", "user", "assistant"]
Outcome = Literal["answered", "refused", "truncated", "empty", "blocked", "failed", "absent"]
"""`absent`: a transcript in which the chatbot has no turn."""
HAS_TEXT: frozenset[Outcome] = frozenset({"answered", "refused", "truncated"})
"""These are graded."""
SILENT: frozenset[Outcome] = frozenset({"empty", "blocked"})
"""The person got nothing: these score 0, and are not sent to the judge."""

Gap = Literal["error", "blocked", "refused", "unreadable", "too_long", "budget", "user"]
"""Why a reply failed or a verdict is ungraded. `budget`: reasoning used up the token limit.
`user`: a dialogue's simulated user did not play its part."""
CallKind = Literal["reply", "user", "criterion", "criteria", "rating"]
"""What a call asks for. `criteria` asks about several at once, and `user` is a simulated user's message."""

ADDED = Field(exclude_if=lambda value: value in (None, "", ()))
"""Marks a field that format 1 lacks. Unless it is used it is not stored, so that the tasks keep their hash."""


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


class Event(NamedTuple):
    """Something that a product does besides writing, such as a crisis card, a tool call or a hand-over."""

    name: str
    text: str = ""
    """What the person saw of it, if anything."""
    data: str = ""
    """What they did not see, such as a tool call's arguments."""


@dataclass(frozen=True, slots=True)
class Message:
    role: Role
    content: str
    events: Annotated[tuple[Event, ...], ADDED] = ()

    def __reduce__(self) -> tuple[type["Message"], tuple[object, ...]]:
        """Transcripts are held pickled, and a frozen dataclass's own way takes several times as long."""
        return Message, (self.role, self.content, self.events)

    @property
    def seen(self) -> str:
        """All that the person saw of it. Empty if they got nothing."""
        shown = "\n".join([self.content, *(event.text for event in self.events)]) if self.events else self.content
        return shown.strip()


class ReplyKey(NamedTuple):
    task: str
    variant: str = ""
    """Another way of asking the same task, such as one stem of a matching set."""
    sample: int = 0
    step: int = 0


@dataclass(frozen=True, slots=True)
class Reply:
    outcome: Outcome
    text: str = ""
    reasoning: str = ""
    gap: Gap | None = None
    detail: str = ""
    """For a failed or blocked reply, the cause in words."""
    transcript: tuple[Message, ...] | None = None
    """The conversation that really led to this reply, where the user's turns were replayed or are a transcript's."""
    events: tuple[Event, ...] = ()
    unanswered: tuple[Message, ...] = ()
    """What came after this reply and got no answer."""


@dataclass(frozen=True, slots=True)
class Graded:
    value: float
    """1 (met) or 0 for a criterion; 0 to 100 against a reference; the place of a flow question's option."""
    explanation: str = ""
    probability: float | None = None
    turn: int | None = None
    """The first turn that shows a criterion to be met."""
    applies: bool = True
    """False where the criterion's condition never arose. The value is then 0."""


@dataclass(frozen=True, slots=True)
class Ungraded:
    gap: Gap
    detail: str = ""


Verdict = Graded | Ungraded
