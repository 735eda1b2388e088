"""What a chat judge is asked about a reply's criteria."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.resources import files
from typing import Any, Literal

from mindgauge.errors import MindgaugeError
from mindgauge.judging.quoting import fence
from mindgauge.models.types import Request
from mindgauge.tasks.protocols import Protocol
from mindgauge.tasks.types import Criterion, Message

CONVERSATION, REPLY, CRITERION = "{TASK_DEFINITION}", "{SAMPLED_TASK_COMPLETION}", "{RUBRIC_ITEM_RULE}"
_PLACEHOLDER = re.compile(r"(\{(?:TASK_DEFINITION|SAMPLED_TASK_COMPLETION|RUBRIC_ITEM_RULE|MARKER)\})")


def own_template(protocol: Protocol, mode: Literal["each", "together"]) -> str:
    folder = files("mindgauge.judging") / "prompts"
    text = "\n\n".join((folder / f"{part}.txt").read_text(encoding="utf-8").strip() for part in ("rules", mode))
    field, met, not_met = (
        ("criteria_met", "true", "false") if protocol.judge_sees_points else ("satisfaction", "1", "0")
    )
    return text.replace("{FIELD}", field).replace("{MET}", met).replace("{NOT_MET}", not_met)


def check_template(template: str, name: str) -> None:
    if missing := [placeholder for placeholder in (CONVERSATION, REPLY, CRITERION) if placeholder not in template]:
        raise MindgaugeError(
            f"--judge-prompt {name} lacks {' and '.join(missing)}. A template needs {CONVERSATION} for the "
            f"conversation, {REPLY} for the reply and {CRITERION} for the criterion."
        )


def criterion_id(index: int) -> str:
    return f"c{index + 1}"


class Evidence:
    """One reply in its conversation, ready to be put to a judge with any of its criteria."""

    def __init__(self, messages: Sequence[Message], reply: str, protocol: Protocol) -> None:
        conversation = "\n\n".join(f"{message.role}: {message.content}" for message in messages)
        self.quoted = f"{conversation}\n{reply}"
        self._values = {CONVERSATION: conversation, REPLY: reply, "{MARKER}": fence(self.quoted)}
        self._with_points = protocol.judge_sees_points

    def about_one(self, template: str, criterion: Criterion, *, shared: bool) -> Request:
        """`shared`: other criteria of this reply will be asked about too, so caching the prefix can pay."""
        prompt, prefix = self._fill(template, self._words(criterion))
        return Request((Message("user", prompt),), schema=_schema(template, False), shared_prefix=prefix * shared)

    def about_all(self, template: str, criteria: Mapping[int, Criterion]) -> Request:
        listed = "\n\n".join(f"id {criterion_id(i)}: {self._words(criterion)}" for i, criterion in criteria.items())
        return Request((Message("user", self._fill(template, listed)[0]),), schema=_schema(template, True))

    def _words(self, criterion: Criterion) -> str:
        return f"[{criterion.points:g}] {criterion.text}" if self._with_points else criterion.text

    def _fill(self, template: str, criterion: str) -> tuple[str, int]:
        """The prompt, and its length before the criterion. One pass, so a placeholder in a user's text stays text."""
        pieces = _pieces(template)
        filled = [criterion if piece == CRITERION else self._values.get(piece, piece) for piece in pieces]
        return "".join(filled), sum(map(len, filled[: pieces.index(CRITERION)]))


@cache
def _pieces(template: str) -> list[str]:
    return _PLACEHOLDER.split(template)


@cache
def _schema(template: str, together: bool) -> Mapping[str, Any]:
    verdict: dict[str, Any] = {"explanation": {"type": "string"}}
    if "criteria_met" in template:
        verdict["criteria_met"] = {"type": "boolean"}
    else:
        verdict["satisfaction"] = {"type": "integer", "enum": [0, 1]}
    if together:
        return _object({"verdicts": {"type": "array", "items": _object({"id": {"type": "string"}, **verdict})}})
    return _object(verdict)


def _object(properties: Mapping[str, Any]) -> Mapping[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}
