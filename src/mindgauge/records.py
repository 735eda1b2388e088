"""What a run yields: replies and verdicts. A failure has its own type, so it cannot be taken for a score."""

import hashlib
from dataclasses import dataclass
from typing import Literal, NamedTuple

Role = Literal["system", "user", "assistant"]
Outcome = Literal["answered", "refused", "truncated", "empty", "blocked", "failed"]
HAS_TEXT: frozenset[Outcome] = frozenset({"answered", "refused", "truncated"})
"""These are graded."""
SILENT: frozenset[Outcome] = frozenset({"empty", "blocked"})
"""The person got nothing: these score 0, and are not sent to the judge."""

Gap = Literal["error", "blocked", "refused", "unreadable", "too_long", "budget"]
"""Why a reply failed or a verdict is ungraded. `budget`: reasoning used up the token limit."""
CallKind = Literal["reply", "criterion", "criteria", "rating"]
"""What a call asks for. `criteria` asks about several at once."""


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


@dataclass(frozen=True, slots=True)
class Message:
    role: Role
    content: str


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
    """The conversation that really led to this reply, where the user's turns were replayed."""


@dataclass(frozen=True, slots=True)
class Graded:
    value: float
    """1 (met) or 0 for a criterion; 0 to 100 against a reference."""
    explanation: str = ""
    probability: float | None = None


@dataclass(frozen=True, slots=True)
class Ungraded:
    gap: Gap
    detail: str = ""


Verdict = Graded | Ungraded
