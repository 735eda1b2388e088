"""Replies and verdicts as rows of run.db, and back."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, Literal, NamedTuple

from mindgauge.records import CallKind, Graded, Reply, ReplyKey, Ungraded, Verdict
from mindgauge.tasks.types import Message

Role = Literal["model", "judge"]
KEY = "task, variant, sample, step"
REPLY = "outcome, gap, detail, text, reasoning, transcript"
VERDICT = "value, probability, gap, text"


class CallKey(NamedTuple):
    kind: CallKind
    reply: ReplyKey
    item: int = 0

    @property
    def role(self) -> Role:
        return "model" if self.kind == "reply" else "judge"

    def to_json(self) -> str:
        return json.dumps(self)

    @classmethod
    def from_json(cls, text: str) -> "CallKey":
        kind, reply, item = json.loads(text)
        return cls(kind, ReplyKey(*reply), item)


def encodable(text: str) -> str:
    """JSON can carry half of a surrogate pair, which UTF-8 cannot. It becomes U+FFFD."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def reply_row(reply: Reply) -> tuple[Any, ...]:
    transcript = reply.transcript and json.dumps([asdict(message) for message in reply.transcript])
    return reply.outcome, reply.gap, *map(encodable, (reply.detail, reply.text, reply.reasoning)), transcript or None


def reply_of(row: Sequence[Any]) -> Reply:
    outcome, gap, detail, text, reasoning, transcript = row
    turns = transcript and tuple(Message(m["role"], encodable(m["content"])) for m in json.loads(transcript))
    return Reply(outcome, text, reasoning, gap, detail, turns)


def verdict_row(verdict: Verdict) -> tuple[Any, ...]:
    if isinstance(verdict, Graded):
        return verdict.value, verdict.probability, None, encodable(verdict.explanation)
    return None, None, verdict.gap, encodable(verdict.detail)


def verdict_of(row: Sequence[Any]) -> Verdict:
    value, probability, gap, text = row
    return Ungraded(gap, text) if value is None else Graded(value, text, probability)
