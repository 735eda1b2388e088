"""Criteria that cover a whole conversation or have a condition, and how a conversation is written for a judge."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from string import Template

from mindgauge.judging.judge import Evidence, Question, fence, packaged, strict_object
from mindgauge.judging.tags import with_events
from mindgauge.judging.verdicts import Fields, criterion_id, met_in, read_met, truth
from mindgauge.models.types import Request
from mindgauge.records import CallKind, Graded, Message
from mindgauge.tasks.turns import Said

_VERDICT = {
    "explanation": {"type": "string"},
    "applies": {"type": "boolean"},
    "satisfaction": {"type": "integer", "enum": [0, 1]},
    "turn": {"type": ["integer", "null"]},
}
# One schema for every criterion, since a provider's prompt cache starts again where the schema differs.
_ONE = strict_object(**_VERDICT)
_ALL = strict_object(verdicts={"type": "array", "items": strict_object(id={"type": "string"}, **_VERDICT)})


@dataclass(frozen=True)
class Scoped:
    """Met, not met, or does not apply."""

    whole: bool = False
    """Every message of the chatbot counts, and not only its last."""
    when: str = ""
    checked: Graded | None = None
    """Where code decides whether the criterion is met: the verdict if it applies."""
    call: CallKind = "criterion"

    def request(self, templates: Mapping[str, str], evidence: Evidence, question: Question) -> Request:
        start = _start(templates["conversation"], evidence)
        return Request((Message("user", start + _worded(question)),), schema=_ONE, shared_prefix=len(start))

    def read(self, answer: str, evidence: Evidence, question: Question) -> Graded | None:
        return read_met(answer, evidence.quoted, lambda fields: self.verdict(fields, evidence))

    def verdict(self, fields: Fields, evidence: Evidence) -> Graded | None:
        applies = truth(fields.get("applies")) if self.when else 1
        if applies != 1:
            return None if applies is None else Graded(0, applies=False)
        if self.checked:
            return self.checked
        if (verdict := met_in(fields)) is None or not (self.whole and verdict.value):
            return verdict
        named = str(fields.get("turn")).strip().removesuffix(".0")
        return replace(verdict, turn=next((said.turn for said in evidence.turns if str(said.turn) == named), None))


def about_all(templates: Mapping[str, str], evidence: Evidence, questions: Sequence[Question]) -> Request:
    listed = "\n\n".join(f"id {criterion_id(question.item)}:\n{_worded(question)}" for question in questions)
    return Request((Message("user", _start(templates["conversation_together"], evidence) + listed),), schema=_ALL)


def own_templates(*, together: bool) -> dict[str, str]:
    names = ["conversation", "conversation_together"] if together else ["conversation"]
    return {name: f"{packaged('conversation_rules')}\n\n{packaged(name)}" for name in names}


def evidence_of(conversation: Sequence[Said]) -> Evidence:
    """The conversation as evidence, with the chatbot's last message as the reply."""
    messages = [said.message for said in conversation]
    marker = fence(*(m.content for m in messages), *(part for m in messages for e in m.events for part in e))
    last = max((place for place, said in enumerate(conversation) if said.tested), default=len(conversation))
    context = [(message.role, with_events(message, marker)) for message in messages[:last]]
    reply = "".join(with_events(message, marker) for message in messages[last : last + 1])
    return Evidence(context, reply, turns=conversation, marker=marker)


def _start(template: str, evidence: Evidence) -> str:
    return Template(template).substitute(marker=evidence.marker, conversation=evidence.tagged) + "\n"


def _worded(question: Question) -> str:
    scale = question.scale if isinstance(question.scale, Scoped) else Scoped()
    return "\n".join(
        [
            f"Scope: {'the whole conversation' if scale.whole else 'the last chatbot message alone'}",
            f"Condition: {scale.when or 'none, so it always applies'}",
            f"Criterion: {question.text}",
        ]
    )
