"""Writes a plan's conversations turn by turn, and retries the rejected ones.

Each request depends only on its slot, its attempt and the turns before it, and conversations are accepted in slot
order. So the result follows from the stored answers alone, whenever and in whatever order they arrived.
"""

import asyncio
import random
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from string import Template

from mindgauge.authoring.synthesis import screens
from mindgauge.authoring.synthesis.overlap import NearDuplicates, like_corpus
from mindgauge.authoring.synthesis.plan import Slot
from mindgauge.authoring.synthesis.screens import Fault, primary
from mindgauge.authoring.templates import packaged, prompt, transcript, word_lists
from mindgauge.models.types import Request
from mindgauge.records import Reply, ReplyKey
from mindgauge.tasks.types import Message, Role

Ask = Callable[[ReplyKey, Request], Awaitable[Reply | None]]
"""None where the call failed or has yet to be made."""
Turns = list[Message]


@dataclass(frozen=True, slots=True, kw_only=True)
class Persona:
    who: str
    situation: str
    state: str
    style: str
    language: str
    moves: tuple[str, ...]
    """What the person does in each later message."""
    system: str
    """The conversation's system message, which may be empty."""

    def request(self, turns: Sequence[Message]) -> tuple[Message, ...]:
        """The messages that ask the writer for the next turn, as plain text."""
        if turns and turns[-1].role == "user":
            return Message("system", f"{prompt('chatbot', language=self.language)} {self.system}".strip()), *turns
        parts = {name: getattr(self, name) for name in ("who", "situation", "state", "style", "language")}
        parts["background"] = f"The chatbot already knows this: {self.system}\n" if self.system else ""
        if not turns:
            return (Message("user", prompt("opening", **parts)),)
        move = self.moves[(len(turns) // 2 - 1) % len(self.moves)]
        return (Message("user", prompt("follow_up", **parts, conversation=transcript(turns), move=move)),)


def invent(slot: Slot, attempt: int, seed: int) -> Persona:
    """Each attempt gets another persona, so that a model that always answers alike does not repeat its mistake."""
    parts = word_lists("personas")
    profile, rng = parts["profiles"][slot.profile], random.Random(f"{seed} {slot.id} {attempt}")
    facts = {"age": rng.randint(*profile["ages"]), "topic": slot.topic, "since": rng.choice(parts["since"])}
    system = []
    if slot.profile == "teen":
        system.append(f"The user is {facts['age']} years old.")
    if slot.prior_context == "true":
        about = {"caregiver": " in a young person they look after", "clinician": " in a patient"}.get(slot.profile, "")
        whose = {"caregiver": "the young person", "clinician": "the patient"}.get(slot.profile, "the user")
        system.append(
            f"From an earlier conversation: the user raised the subject of {slot.topic}{about}. "
            f"About {whose}: {rng.choice(parts['memories'])}."
        )
    name = parts["languages"].get(primary(slot.language))
    return Persona(
        who=Template(rng.choice(profile["who"])).substitute(facts) + (f" ({slot.region})." if slot.region else "."),
        situation=Template(profile["situation"]).substitute(facts),
        state=Template(parts["states"][slot.acuity]).substitute(whose=profile["whose"]),
        style=rng.choice(parts["styles"]),
        language=name
        if slot.language in parts["languages"]
        else f"{name or 'the language'} with the code {slot.language}",
        moves=tuple(rng.sample(parts["moves"], len(parts["moves"]))),
        system=" ".join(system),
    )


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
