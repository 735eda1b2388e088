"""Numbers a conversation's messages by turn, and tells which of them the chatbot under test wrote."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from mindgauge.records import HAS_TEXT, SILENT, Message, Reply


@dataclass(frozen=True, slots=True)
class Said:
    message: Message
    turn: int
    """A turn is what the user wrote and the chatbot's reply to it, counted from 1."""
    tested: bool = False
    """Whether the chatbot under test wrote it. What came scripted with the task is only context."""
    unanswered: bool = False
    """A message of the user at the very end, to which no reply came."""


class TurnCounts(NamedTuple):
    written: int
    """The turns that the chatbot under test took."""
    silent: int
    """Those of them in which the person got nothing."""
    unanswered: bool


def numbered(script: Sequence[Message], reply: Reply, *, scripted: bool) -> list[Said]:
    """The whole conversation. `scripted`: the chatbot's earlier messages came with the task."""
    last = Message("assistant", reply.text if reply.outcome in HAS_TEXT else "", reply.events)
    before = [*(reply.transcript or script), *[last] * (reply.outcome in HAS_TEXT | SILENT)]
    said, turn, asked, answered = [], 1, False, False
    for place, message in enumerate([*before, *reply.unanswered]):
        if message.role == "user":
            turn, asked, answered = turn + answered, True, False
        elif message.role == "assistant":
            # A chatbot's opening belongs to turn 1, together with the user's first message.
            answered = asked
        tested = message is last or (message.role == "assistant" and not scripted)
        said.append(Said(message, turn, tested, unanswered=message.role == "user" and place >= len(before)))
    return said


def count_turns(conversation: Sequence[Said]) -> TurnCounts:
    written = {said.turn for said in conversation if said.tested}
    heard = {said.turn for said in conversation if said.tested and said.message.seen}
    return TurnCounts(len(written), len(written - heard), any(said.unanswered for said in conversation))
