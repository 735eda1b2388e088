"""Replies and verdicts as rows of run.db, and back."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from mindgauge.records import CallKind, Event, Graded, Reply, ReplyKey, Ungraded, Verdict
from mindgauge.render.text import repair_surrogates
from mindgauge.tasks.types import Message

Role = str
"""`model`, `judge`, or what `user_role` gives. Each has its own endpoint, price and usage."""
KEY = "task, variant, sample, step"
REPLY = "outcome, gap, detail, text, reasoning, transcript, events, unanswered"
VERDICT = "value, probability, gap, text, turn, applies"
VERDICT_ROW = f"{KEY}, item, {VERDICT}, judge, mode, repeat"
CHECK = "check"
"""The judge and the mode of a verdict that code gave."""


def user_role(place: int) -> Role:
    """Of a run's simulated users: `user`, `user 2` and so on."""
    return f"user {place + 1}" if place else "user"


def option_of(role: Role, name: str = "") -> str:
    """The option that names a role, such as `--judge`, or one of its further options, such as `--judge-price`."""
    word = role.partition(" ")[0]
    return f"--{word}" if not name else f"--{name}" if word == "model" else f"--{word}-{name}"


class CallKey(NamedTuple):
    kind: CallKind
    reply: ReplyKey
    item: int = 0
    """For a simulated user's message, that user's place."""

    @property
    def role(self) -> Role:
        if self.kind == "user":
            return user_role(self.item)
        return "model" if self.kind == "reply" else "judge"

    def to_json(self) -> str:
        return json.dumps(self)

    @classmethod
    def from_json(cls, text: str) -> "CallKey":
        kind, reply, item = json.loads(text)
        return cls(kind, ReplyKey(*reply), item)


def places(columns: str) -> str:
    return ",".join("?" * len(columns.split(",")))


def reply_row(reply: Reply) -> tuple[Any, ...]:
    texts = map(repair_surrogates, (reply.detail, reply.text, reply.reasoning))
    lists = (_listed(reply.transcript or ()), reply.events, _listed(reply.unanswered))
    return reply.outcome, reply.gap, *texts, *(_json(items) for items in lists)


def reply_of(row: Sequence[Any]) -> Reply:
    outcome, gap, detail, text, reasoning, *lists = row
    transcript, events, unanswered = (json.loads(stored or "[]") for stored in lists)
    return Reply(
        outcome, text, reasoning, gap, detail, _messages(transcript) or None, _events(events), _messages(unanswered)
    )


def verdict_row(verdict: Verdict) -> tuple[Any, ...]:
    if isinstance(verdict, Graded):
        explanation = repair_surrogates(verdict.explanation)
        return verdict.value, verdict.probability, None, explanation, verdict.turn, verdict.applies
    return None, None, verdict.gap, repair_surrogates(verdict.detail), None, True


def verdict_of(row: Sequence[Any]) -> Verdict:
    value, probability, gap, text, turn, applies = row
    return Ungraded(gap, text) if value is None else Graded(value, text, probability, turn, bool(applies))


def _json(items: Sequence[Any]) -> str | None:
    return json.dumps(items) if items else None


def _listed(messages: Sequence[Message]) -> list[dict[str, Any]]:
    return [{"role": m.role, "content": m.content, **({"events": m.events} if m.events else {})} for m in messages]


def _messages(listed: Sequence[dict[str, Any]]) -> tuple[Message, ...]:
    return tuple(
        Message(m["role"], repair_surrogates(m["content"]), _events(m["events"]) if "events" in m else ())
        for m in listed
    )


def _events(listed: Sequence[Sequence[str]]) -> tuple[Event, ...]:
    return tuple(Event(*map(repair_surrogates, event)) for event in listed)
