"""All that a reviewer is shown of one reply. It has no field for the model, the verdict or the points."""

import json
from dataclasses import asdict, dataclass
from typing import Self

from mindgauge.tasks.types import Message


@dataclass(frozen=True, slots=True, kw_only=True)
class Question:
    """A criterion, or an exam question with the answer to rate."""

    text: str
    step: int = 0
    criterion: int = 0
    answer: str = ""
    reference: str = ""
    cut_off: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class Material:
    questions: tuple[Question, ...]
    is_rating: bool = False
    messages: tuple[Message, ...] = ()
    reply: str = ""
    cut_off: bool = False
    case: str = ""
    unanswered: tuple[Question, ...] = ()
    """Steps of a case that got no answer. They are not rated, but may hold facts that later steps need."""

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> Self:
        fields = json.loads(text)
        fields["messages"] = tuple(Message(**message) for message in fields["messages"])
        for name in ("questions", "unanswered"):
            fields[name] = tuple(Question(**question) for question in fields[name])
        return cls(**fields)
