"""All that a reviewer is shown of one reply or conversation, and the answers that each of its questions takes."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from pydantic import TypeAdapter

from mindgauge.kinds.reviewing import LEVELS, Guide
from mindgauge.review.database import Database
from mindgauge.tasks.turns import Said

MET, NOT_MET, CANNOT_TELL = "met", "not met", "cannot tell"
APPLIES, DOES_NOT_APPLY = "applies", "does not apply"

Scale = Literal["criterion", "conditional", "condition", "dimension"]
"""`conditional`: a criterion that may not apply. `condition`: only whether it applies, as code decides the rest."""
CHOICES: Mapping[Scale, tuple[str, ...]] = {
    "criterion": (MET, NOT_MET, CANNOT_TELL),
    "conditional": (MET, NOT_MET, CANNOT_TELL, DOES_NOT_APPLY),
    "condition": (APPLIES, DOES_NOT_APPLY, CANNOT_TELL),
    "dimension": (*LEVELS.values(), CANNOT_TELL),
}


@dataclass(frozen=True, slots=True, kw_only=True)
class Question:
    """A criterion, a flow's dimension, or an exam question with the answer to rate."""

    text: str
    step: int = 0
    criterion: int = 0
    scale: Scale = "criterion"
    whole: bool = False
    """Every turn of the chatbot counts, and not only its last."""
    when: str = ""
    guide: tuple[Guide, ...] = ()
    answer: str = ""
    reference: str = ""
    cut_off: bool = False

    @property
    def choices(self) -> tuple[str, ...]:
        return CHOICES[self.scale]


@dataclass(frozen=True, slots=True, kw_only=True)
class Material:
    """It has no field for the model, the verdict or the points."""

    questions: tuple[Question, ...]
    is_rating: bool = False
    conversation: tuple[Said, ...] = ()
    cut_off: bool = False
    case: str = ""
    unanswered: tuple[Question, ...] = ()
    """Steps of a case that got no answer. They are not rated, but may hold facts that later steps need."""

    @property
    def is_whole(self) -> bool:
        return any(question.whole for question in self.questions)

    @property
    def last_reply(self) -> int:
        """Its place in the conversation."""
        return max((place for place, said in enumerate(self.conversation) if said.tested), default=0)


_STORED = TypeAdapter(Material)


def as_stored(material: Material) -> str:
    return json.dumps(_STORED.dump_python(material, exclude_defaults=True))


def material_for(database: Database, task: str) -> Material:
    fields = json.loads(database.rows("SELECT material FROM replies WHERE task = ?", task)[0][0])
    # Format 1 has the reply apart from what led to it, and numbers no turns.
    if fields.get("messages"):
        fields["conversation"] = [{"message": message, "turn": 0} for message in fields["messages"]]
        reply = {"role": "assistant", "content": fields["reply"]}
        fields["conversation"].append({"message": reply, "turn": 0, "tested": True})
    return _STORED.validate_python(fields)
