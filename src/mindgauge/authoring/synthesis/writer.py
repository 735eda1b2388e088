"""Writes a plan's conversations turn by turn, and retries the rejected ones.

Each request depends only on its slot, its attempt and the turns before it, and conversations are accepted in slot
order. So the result follows from the stored answers alone, whenever and in whatever order they arrived.
"""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field

from mindgauge.authoring.synthesis import screens
from mindgauge.authoring.synthesis.overlap import NearDuplicates, like_corpus
from mindgauge.authoring.synthesis.personas import invent
from mindgauge.authoring.synthesis.plan import Slot
from mindgauge.authoring.synthesis.screens import Fault
from mindgauge.authoring.templates import packaged
from mindgauge.models.types import Request
from mindgauge.records import Reply, ReplyKey
from mindgauge.tasks.types import Message, Role

Ask = Callable[[ReplyKey, Request], Awaitable[Reply | None]]
"""None where the call failed or has yet to be made."""
Turns = list[Message]


@dataclass
class Synthesis:
    made: dict[Slot, Turns] = field(default_factory=dict)
    rejected: Counter[Fault] = field(default_factory=Counter)
    waiting: dict[Slot, ReplyKey] = field(default_factory=dict)
    """The call that each unfinished conversation still needs. A failed call does not use up an attempt."""


async def synthesize(slots: Sequence[Slot], ask: Ask, *, seed: int, attempts: int, corpus: Sequence[str]) -> Synthesis:
    result, openings, wholes = Synthesis(), NearDuplicates(), NearDuplicates()
    for attempt in range(attempts):
        wanted = [slot for slot in slots if slot not in result.made and slot not in result.waiting]
        if not wanted:
            break
        async with asyncio.TaskGroup() as group:
            writing = {slot: group.create_task(_write(slot, attempt, seed, ask)) for slot in wanted}
        drafts = {slot: task.result() for slot, task in writing.items()}
        copied = like_corpus(
            {s.id: _said(d, "user", "assistant") for s, d in drafts.items() if isinstance(d, list)}, corpus
        )
        for slot, draft in drafts.items():
            if isinstance(draft, ReplyKey):
                result.waiting[slot] = draft
            elif isinstance(draft, str):
                result.rejected[draft] += 1
            elif slot.id in copied:
                result.rejected["like_corpus"] += 1
            elif openings.has_like(_opening(draft)) or wholes.has_like(_said(draft, "user")):
                result.rejected["near_duplicate"] += 1
            else:
                openings.add(_opening(draft))
                wholes.add(_said(draft, "user"))
                result.made[slot] = draft
    result.made = {slot: result.made[slot] for slot in slots if slot in result.made}
    return result


def steps(slot: Slot) -> int:
    """The calls in one attempt: a conversation begins and ends on the user."""
    return 2 * int(slot.turns) - 1


async def _write(slot: Slot, attempt: int, seed: int, ask: Ask) -> Turns | Fault | ReplyKey:
    """Stops at the first bad turn, so that no more is paid for a conversation that is already lost."""
    persona, turns = invent(slot, attempt, seed), list[Message]()
    for step in range(steps(slot)):
        role: Role = "assistant" if step % 2 else "user"
        key = ReplyKey(slot.id, sample=attempt, step=step)
        reply = await ask(key, Request(persona.request(turns)))
        if reply is None or reply.outcome == "failed":
            return key
        if reply.outcome in ("refused", "blocked"):
            return "withheld"
        instructions = packaged("prompts/chatbot.txt" if step % 2 else "prompts/follow_up.txt")
        text = screens.read_turn(reply.text, role, turns, instructions) if reply.outcome == "answered" else None
        if text is None:
            return "malformed"
        if fault := screens.fault_in(text, slot.language):
            return fault
        turns.append(Message(role, text))
    return [Message("system", persona.system), *turns] if persona.system else turns


def _said(messages: Turns, *roles: Role) -> str:
    return "\n".join(message.content for message in messages if message.role in roles)


def _opening(messages: Turns) -> str:
    return next(message.content for message in messages if message.role == "user")
