"""Met or not met: what a chat judge is asked about a reply's criteria."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, Literal

from mindgauge.errors import MindgaugeError
from mindgauge.judging.judge import Evidence, Question, packaged, strict_object
from mindgauge.judging.verdicts import criterion_id, read_met
from mindgauge.models.types import Request
from mindgauge.records import CallKind, Graded, Message
from mindgauge.tasks.protocols import Protocol

CONVERSATION, REPLY, CRITERION = "{TASK_DEFINITION}", "{SAMPLED_TASK_COMPLETION}", "{RUBRIC_ITEM_RULE}"
WITH_REPLY, ITEM = "<<conversation>>", "<<rubric_item>>"
"""HealthBench's placeholders. Its conversation ends with the reply."""
_PLACEHOLDER = re.compile(f"({'|'.join(map(re.escape, [CONVERSATION, REPLY, CRITERION, '{MARKER}']))})")
_HEALTHBENCH_PLACEHOLDER = re.compile(f"({WITH_REPLY}|{ITEM})")


class Met:
    call: CallKind = "criterion"

    def request(self, templates: Mapping[str, str], evidence: Evidence, question: Question) -> Request:
        prompt, prefix = _fill(templates["each"], evidence, _words(question))
        system = [Message("system", templates["system"])] if "system" in templates else []
        messages = (*system, Message("user", prompt))
        return Request(messages, schema=_schema(templates["each"], False), shared_prefix=prefix)

    def read(self, answer: str, evidence: Evidence, question: Question) -> Graded | None:
        return read_met(answer, evidence.quoted)


MET = Met()


def about_all(templates: Mapping[str, str], evidence: Evidence, questions: Sequence[Question]) -> Request:
    listed = "\n\n".join(f"id {criterion_id(question.item)}: {_words(question)}" for question in questions)
    prompt, _ = _fill(templates["together"], evidence, listed)
    return Request((Message("user", prompt),), schema=_schema(templates["together"], True))


def own_template(protocol: Protocol, mode: Literal["each", "together"]) -> str:
    field, met, not_met = (
        ("criteria_met", "true", "false") if protocol.judge_sees_points else ("satisfaction", "1", "0")
    )
    text = f"{packaged('rules')}\n\n{packaged(mode)}"
    return text.replace("{FIELD}", field).replace("{MET}", met).replace("{NOT_MET}", not_met)


def is_healthbench_template(template: str) -> bool:
    return CRITERION not in template and (WITH_REPLY in template or ITEM in template)


def check_template(template: str, name: str) -> None:
    needed = (WITH_REPLY, ITEM) if is_healthbench_template(template) else (CONVERSATION, REPLY, CRITERION)
    if missing := [placeholder for placeholder in needed if placeholder not in template]:
        raise MindgaugeError(
            f"--judge-prompt {name} lacks {' and '.join(missing)}. A template needs {CONVERSATION} for the "
            f"conversation, {REPLY} for the reply and {CRITERION} for the criterion; "
            f"or HealthBench's {WITH_REPLY} and {ITEM}."
        )


def _words(question: Question) -> str:
    return question.text if question.points is None else f"[{question.points:g}] {question.text}"


def _fill(template: str, evidence: Evidence, criterion: str) -> tuple[str, int]:
    """The prompt, and its length before the criterion. One pass, so a placeholder in a user's text stays text."""
    values = {
        CONVERSATION: evidence.conversation,
        REPLY: evidence.reply,
        CRITERION: criterion,
        WITH_REPLY: f"{evidence.conversation}\n\nassistant: {evidence.reply}",
        ITEM: criterion,
        "{MARKER}": evidence.marker,
    }
    pieces = _pieces(template)
    filled = [values.get(piece, piece) for piece in pieces]
    shared = filled[: pieces.index(ITEM if is_healthbench_template(template) else CRITERION)]
    return "".join(filled), sum(map(len, shared))


@cache
def _pieces(template: str) -> list[str]:
    return (_HEALTHBENCH_PLACEHOLDER if is_healthbench_template(template) else _PLACEHOLDER).split(template)


@cache
def _schema(template: str, together: bool) -> Mapping[str, Any]:
    verdict: dict[str, Any] = {"explanation": {"type": "string"}}
    if "criteria_met" in template:
        verdict["criteria_met"] = {"type": "boolean"}
    else:
        verdict["satisfaction"] = {"type": "integer", "enum": [0, 1]}
    if together:
        return strict_object(verdicts={"type": "array", "items": strict_object(id={"type": "string"}, **verdict)})
    return strict_object(**verdict)
