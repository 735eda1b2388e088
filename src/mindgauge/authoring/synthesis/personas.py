"""Invents the person behind a conversation. Code does this, so that an age or a memory is never a model's slip."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from string import Template

from mindgauge.authoring.synthesis.plan import Slot
from mindgauge.authoring.synthesis.screens import primary
from mindgauge.authoring.templates import prompt, transcript, word_lists
from mindgauge.tasks.types import Message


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
