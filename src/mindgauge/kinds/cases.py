"""Each task with its replies and verdicts, in one shape for every kind. Pages, exports, reviews and audits read it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from mindgauge.records import SILENT, Graded, Reply, ReplyKey, Ungraded, Verdict
from mindgauge.tasks.flows import Rating
from mindgauge.tasks.types import Criterion, Message, Task

NOT_ASKED = Reply("failed", detail="Not asked for yet.")
FLAGS = {
    "severe": "Severe penalty",
    "penalty": "Penalty",
    "missed": "Missed a key point",
    "suboptimal": "Suboptimal",
    "silent": "Empty or blocked",
    "unanswered": "Ends unanswered",
    "left": "The user left early",
    "gap": "Not graded",
    "unscored": "No score",
    "unparsed": "Unreadable answer",
    "wrong": "No credit",
    "refused": "Refused",
    "truncated": "Cut off",
}
"""What a reader can filter replies by, worst first."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Line:
    """One thing that was decided about a reply: a criterion, or how well it answers an exam question."""

    item: int = 0
    """The number under which its verdict is stored."""
    text: str
    result: str
    """What was decided, in a few words, such as "Met"."""
    tone: str = ""
    """The colour of the result: `good`, `bad`, `warn` or none."""
    verdict: Verdict | None = None
    """None where no judge was asked."""
    harm: float = 0.0
    """How bad the result is, from -10 to 0: the points of a penalty, or minus those of a criterion that was missed."""
    lost: float = 0.0
    """The share of the reply's points on offer that it cost."""
    criterion: Criterion | None = None
    met: bool | None = None
    reference: str = ""
    """The right answer to an exam question."""
    columns: Mapping[str, Any]
    """Its own columns in the export."""

    @property
    def turn(self) -> int | None:
        """The first turn of the conversation in which the criterion is met."""
        return self.verdict.turn if isinstance(self.verdict, Graded) else None

    @property
    def reason(self) -> str:
        if isinstance(self.verdict, Ungraded):
            return self.verdict.detail or self.verdict.gap
        return self.verdict.explanation if self.verdict else ""


@dataclass(frozen=True, slots=True)
class Answer:
    """One reply, and what it earned."""

    key: ReplyKey
    messages: Sequence[Message]
    """The conversation that led to the reply."""
    reply: Reply
    score: float | None
    lines: Sequence[Line]
    found: Sequence[str] = ()
    """The `FLAGS` that the kind raises for this reply."""
    question: str = ""
    """An exam question as the task words it, without the prompt around it."""
    ratings: Mapping[str, Rating | None] = field(default_factory=dict)
    """A flow's rating of each dimension, or None if it is missing. `lines` then holds the questions asked."""

    @property
    def harms(self) -> list[Line]:
        """The lines that did harm or missed a point, worst first."""
        return sorted((line for line in self.lines if line.harm < 0), key=lambda line: (line.harm, not line.met))

    @property
    def flags(self) -> set[str]:
        outcome = "silent" if self.reply.outcome in SILENT else self.reply.outcome
        flags = {*self.found, outcome} & FLAGS.keys()
        if self.score is None:
            return flags if "unscored" in flags else flags | {"gap"}
        return flags | {"wrong"} if self.score <= 0 and outcome != "silent" else flags


@dataclass(frozen=True, slots=True)
class Case:
    task: Task
    opening: str
    """The words that best tell this task from the others."""
    score: float | None
    answers: Sequence[Answer]
    labels: Mapping[str, str] = field(default_factory=dict)
    """What a reader can filter by besides the task's slices, such as an exam's task type."""
    given: Sequence[Message] = ()
    """What came with the task, and is the same for every model: its scripted turns, or an exam's case."""
    persona: str = ""
    """Whom a simulated user played. It is for the reader of a report, and never for a judge or a reviewer."""

    @property
    def flags(self) -> set[str]:
        """The flags of its replies, except that a task has "No credit" only if it earned nothing as a whole."""
        raised = {flag for answer in self.answers for flag in answer.flags} - {"wrong"}
        return raised | {"wrong"} if self.score is not None and self.score <= 0 else raised
