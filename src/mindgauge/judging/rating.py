"""From 0 to 100: what a chat judge is asked about an answer and its reference."""

from collections.abc import Mapping
from string import Template

from mindgauge.judging.judge import Evidence, Question, fence, strict_object
from mindgauge.judging.verdicts import read_rating
from mindgauge.models.types import Request
from mindgauge.records import CallKind, Graded, Message

# No minimum or maximum: some providers refuse them in a strict schema. The range is checked when the rating is read.
_SCHEMA = strict_object(explanation={"type": "string"}, score={"type": "integer", "description": "From 0 to 100."})


class Rating:
    call: CallKind = "rating"

    def request(self, templates: Mapping[str, str], evidence: Evidence, question: Question) -> Request:
        pieces = [*evidence.context, ("reference", question.text), ("answer", evidence.reply)]
        marker = fence(*(text for _, text in pieces))
        quoted = "\n\n".join(f"<{name} {marker}>\n{text}\n</{name} {marker}>" for name, text in pieces)
        prompt = Template(templates["rating"]).substitute(marker=marker, evidence=quoted)
        return Request((Message("user", prompt),), schema=_SCHEMA)

    def read(self, answer: str, evidence: Evidence, question: Question) -> Graded | None:
        return read_rating(answer, f"{evidence.quoted}\n{question.text}")


RATING = Rating()
