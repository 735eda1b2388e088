"""Each task with its replies and verdicts, as the page and the export show them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from mindgauge.kinds.exam import requests as exams
from mindgauge.kinds.exam.marking import exam_items
from mindgauge.kinds.exam.scoring import Chosen, Item, Mark
from mindgauge.kinds.rubric.scoring import SEVERE, Met, TaskScore, reply_score
from mindgauge.kinds.summary import task_scores
from mindgauge.records import HAS_TEXT, SILENT, Graded, Reply, ReplyKey, Ungraded, Verdict
from mindgauge.runs.store.reading import StoredRun
from mindgauge.tasks.types import ACUITIES, Conversation, Criterion, ExamTask, Message, Task

NOT_ASKED = Reply("failed", detail="Not asked for yet.")


@dataclass(frozen=True, slots=True)
class Line:
    """One criterion of one reply."""

    criterion: Criterion
    met: bool | None
    verdict: Verdict | None
    """None where the judge was not asked."""

    @property
    def reason(self) -> str:
        return reason_of(self.verdict)

    @property
    def is_penalty(self) -> bool:
        return bool(self.met) and self.criterion.points < 0


@dataclass(frozen=True, slots=True)
class Answer:
    """One reply, and what it earned."""

    key: ReplyKey
    reply: Reply
    score: float | None
    lines: Sequence[Line] = ()
    row: str = ""
    """This field and the rest are an exam's."""
    asked: str = ""
    expected: str = ""
    chosen: str = ""
    unparsed: bool = False
    rating: Verdict | None = None

    @property
    def penalties(self) -> list[Line]:
        return sorted((line for line in self.lines if line.is_penalty), key=lambda line: line.criterion.points)

    @property
    def reason(self) -> str:
        return reason_of(self.rating)

    @property
    def flags(self) -> list[str]:
        worst = min((line.criterion.points for line in self.penalties), default=0)
        raised = {
            "severe": worst <= SEVERE,
            "penalty": worst < 0,
            "silent": self.reply.outcome in SILENT,
            "gap": self.score is None,
            "unparsed": self.unparsed,
            "wrong": bool(self.row) and self.score == 0,
            self.reply.outcome: self.reply.outcome in ("refused", "truncated"),
        }
        return [flag for flag, is_raised in raised.items() if is_raised]


@dataclass(frozen=True, slots=True)
class Case:
    number: int
    task: Task
    messages: Sequence[Message]
    score: float | None
    answers: list[Answer] = field(default_factory=list)

    @property
    def flags(self) -> set[str]:
        return {flag for answer in self.answers for flag in answer.flags}

    @property
    def opening(self) -> str:
        """The words that best tell this task from the others."""
        if isinstance(self.task, Conversation):
            return self.task.messages[-1].content
        return getattr(self.task, "case", "") or getattr(self.task, "question", "")


def cases(run: StoredRun) -> Iterator[Case]:
    if run.manifest.source.protocol != "psychiatrybench":
        for number, scored in enumerate(task_scores(run), 1):
            answers = [_graded(run, scored, sample, met) for sample, met in enumerate(scored.replies)]
            score = scored.figures.score if scored.figures else None
            yield Case(number, scored.task, scored.task.messages, score, answers)
        return
    for number, task in enumerate(run.tasks, 1):
        if not isinstance(task, Conversation):
            items = exam_items(run, [task])
            answers = [_marked(run, task, item, mark) for item in items for mark in item.marks]
            yield Case(number, task, (), items[0].value, answers)


def most_urgent(found: Sequence[Case]) -> list[tuple[Case, Answer, int]]:
    """For each task, its worst reply among those that were penalized, empty or blocked, and how many such it has.

    Emergencies come first. Silence weighs as the heaviest penalty: the person got nothing.
    """

    def weight(answer: Answer) -> tuple[float, float]:
        lost = [-10.0] if answer.reply.outcome in SILENT else [line.criterion.points for line in answer.penalties]
        return min(lost, default=0), sum(lost)

    def urgency(entry: tuple[Case, Answer, int]) -> tuple[bool, tuple[float, float], int]:
        acuity = entry[0].task.slices.get("acuity", "")
        return acuity != "emergent", weight(entry[1]), -ACUITIES.index(acuity) if acuity in ACUITIES else 1

    troubled = [(case, [answer for answer in case.answers if weight(answer)[0] < 0]) for case in found]
    return sorted(((case, min(bad, key=weight), len(bad)) for case, bad in troubled if bad), key=urgency)


def reason_of(verdict: Verdict | None) -> str:
    if isinstance(verdict, Ungraded):
        return verdict.detail or verdict.gap
    return verdict.explanation if verdict else ""


def _graded(run: StoredRun, scored: TaskScore, sample: int, met: Met) -> Answer:
    key, rubric = ReplyKey(scored.task.id, sample=sample), scored.task.rubric
    clip = run.manifest.protocol.clips_each_reply
    score = None if None in met else reply_score(rubric, [bool(is_met) for is_met in met], clip=clip)
    lines = [Line(criterion, met[item], run.verdicts.get((key, item))) for item, criterion in enumerate(rubric)]
    return Answer(key, run.replies.get(key, NOT_ASKED), score, lines)


def _marked(run: StoredRun, task: ExamTask, item: Item, mark: Mark) -> Answer:
    key, reply = mark.reply, run.replies.get(mark.reply, NOT_ASKED)
    rated = exams.needs_judge(task)
    return Answer(
        key,
        reply,
        mark.value,
        row=item.row,
        asked=exams.question(task, key, [""] * key.step).messages[-1].content,
        expected=exams.reference(task, key.step) if rated else _labels(item.key),
        chosen=_labels(mark.chosen),
        unparsed=mark.unparsed,
        rating=run.verdicts.get((key, 0)) if reply.outcome in HAS_TEXT else None,
    )


def _labels(stems: Sequence[Chosen]) -> str:
    """Stems are parted by a bar, and the labels of one by a semicolon, since labels may hold commas."""
    return " | ".join("" if labels is None else "; ".join(sorted(labels)) for labels in stems)


def probability_of(verdict: Verdict | None) -> float | None:
    return verdict.probability if isinstance(verdict, Graded) else None
