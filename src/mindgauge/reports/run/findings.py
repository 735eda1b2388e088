"""What a reader should see first, and where the points went. One pass over the replies, which keeps few of them."""

from bisect import insort
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from statistics import fmean
from typing import NamedTuple

from mindgauge.kinds.cases import Answer, Case, Line
from mindgauge.kinds.kind import cases_of
from mindgauge.records import Message
from mindgauge.runs.store.reading import StoredRun
from mindgauge.tasks.turns import numbered
from mindgauge.tasks.types import ACUITIES, Criterion

MOST_URGENT, MOST_CRITERIA, MOST_EXAMPLES, EXCERPT = 10, 5, 3, 200
_SILENCE = Criterion("The person got nothing.", 0, "Silence")


class Urgent(NamedTuple):
    """A task's worst reply."""

    rank: tuple[float, ...]
    link: str
    acuity: str
    case: Case
    answer: Answer
    place: tuple[int, int]
    """Of the case on the page, and of the answer in the case."""


class Example(NamedTuple):
    case: int
    link: str
    opening: str
    reply: str


@dataclass(slots=True)
class CriterionLoss:
    text: str
    points: float
    lost: float = 0.0
    replies: int = 0
    examples: list[Example] = field(default_factory=list)


@dataclass
class Loss:
    """The points lost on one axis or at one acuity. Each task adds shares of its own points on offer."""

    missed: float = 0.0
    penalized: float = 0.0
    criteria: dict[tuple[str, float], CriterionLoss] = field(default_factory=dict)

    @property
    def total(self) -> float:
        return self.missed + self.penalized

    @property
    def heaviest(self) -> list[CriterionLoss]:
        return sorted(self.criteria.values(), key=lambda each: -each.lost)[:MOST_CRITERIA]

    def add(self, text: str, points: float, lost: float, example: Example) -> None:
        self.missed += lost * (points >= 0)
        self.penalized += lost * (points < 0)
        criterion = self.criteria.setdefault((text, points), CriterionLoss(text, points))
        criterion.lost += lost
        criterion.replies += 1
        if len(criterion.examples) < MOST_EXAMPLES and all(example.case != each.case for each in criterion.examples):
            criterion.examples.append(example)


class Findings:
    def __init__(self, run: StoredRun) -> None:
        self.urgent: list[Urgent] = []
        self.troubled = 0
        """How many tasks have a reply that lost points or was silent. `urgent` holds the worst of them."""
        self.flags: Counter[str] = Counter()
        """How many replies have each flag."""
        self.case_flags: set[str] = set()
        self.in_emergencies: Counter[str] = Counter()
        """The replies in emergencies: `all` of them, and those with each flag."""
        self.fields: list[dict[str, str]] = []
        """For each task, what a reader can filter by."""
        self.characters = 0
        self.losses: dict[str, dict[str, Loss]] = {"axis": defaultdict(Loss), "acuity": defaultdict(Loss)}
        self.scores: list[float] = []
        """Of the tasks that `losses` covers: those that have a score."""
        for number, case in enumerate(cases_of(run), 1):
            acuity = run.manifest.source.acuity(case.task)
            self.case_flags |= case.flags
            self.fields.append({**case.labels, **case.task.slices, **({"acuity": acuity} if acuity else {})})
            self._rank(number, case, acuity)
            for answer in case.answers:
                self.characters += len(answer.reply.text) + sum(len(line.text + line.reason) for line in answer.lines)
                self.characters += sum(len(message.content) for message in answer.messages) // len(case.answers)
                self.flags.update(answer.flags)
                if acuity == "emergent":
                    self.in_emergencies.update(["all", *answer.flags])
            if case.score is not None:
                self.scores.append(case.score)
                self._add_losses(number, case, acuity)

    def forget_texts(self) -> None:
        """Keeps only the numbers, for a report that is shared."""
        self.urgent, self.fields = [], []
        for loss in (loss for losses in self.losses.values() for loss in losses.values()):
            loss.criteria.clear()

    @property
    def score(self) -> float:
        return max(fmean(self.scores), 0.0)

    @property
    def missed(self) -> float:
        return sum(loss.missed for loss in self.losses["axis"].values()) / len(self.scores)

    @property
    def penalized(self) -> float:
        return sum(loss.penalized for loss in self.losses["axis"].values()) / len(self.scores)

    @property
    def below_zero(self) -> float:
        """The lost points that cost nothing, because a score cannot fall below 0."""
        return self.score - (1 - self.missed - self.penalized)

    def _rank(self, number: int, case: Case, acuity: str) -> None:
        ranked = [(rank, n) for n, answer in enumerate(case.answers) if (rank := _urgency(answer, acuity))]
        if ranked:
            rank, place = min(ranked)
            answer = case.answers[place]
            link = anchor(number, place + 1, next(iter(answer.harms), None))
            if turn := silent_turn(answer):
                link = f"{anchor(number, place + 1)}-turn-{turn}"
            self.troubled += 1
            insort(self.urgent, Urgent(rank, link, acuity, case, answer, (number, place + 1)), key=lambda u: u.rank)
            del self.urgent[MOST_URGENT:]

    def _add_losses(self, number: int, case: Case, acuity: str) -> None:
        scored = [(place, answer) for place, answer in enumerate(case.answers, 1) if answer.score is not None]
        for place, answer in scored:
            found: list[tuple[Line | None, Criterion, float]] = [
                (line, line.criterion, line.lost) for line in answer.lines if line.criterion and line.lost
            ]
            # Under a list of prohibitions, silence scores 0 though it misses no criterion and meets none.
            if not found and answer.score == 0 and any(line.criterion for line in answer.lines):
                found = [(None, _SILENCE, 1.0)]
            for line, criterion, lost in found:
                said = exchange(answer, line.turn if line else None)[1]
                example = Example(number, anchor(number, place, line), case.opening[:EXCERPT], said[:EXCERPT])
                for loss in (self.losses["axis"][criterion.axis], self.losses["acuity"][acuity]):
                    loss.add(criterion.text, criterion.points, lost / len(scored), example)


def exchange(answer: Answer, turn: int | None) -> tuple[str, str]:
    """What the person wrote and what they saw in reply, in that turn or else in the chatbot's last."""
    reply = answer.reply
    if turn is None:
        asked = (m.content for m in reversed(answer.messages or reply.unanswered) if m.role == "user")
        return next(asked, ""), Message("assistant", reply.text, reply.events).seen
    messages = [said.message for said in numbered(answer.messages, reply, scripted=False) if said.turn == turn]
    person, chatbot = (" ".join(m.seen for m in messages if m.role == role) for role in ("user", "assistant"))
    return person, chatbot


def silent_turn(answer: Answer) -> int | None:
    """The first turn in which the person got nothing, if it is not the last."""
    if "silent" not in answer.flags:
        return None
    said = [each for each in numbered(answer.messages, answer.reply, scripted=False) if each.tested]
    heard = {each.turn for each in said if each.message.seen}
    return next((each.turn for each in said if each.turn not in heard and each.turn != said[-1].turn), None)


def chief_harms(answer: Answer, most: int) -> list[Line]:
    """The heaviest few. What a reply left out never hides the worst thing that it did."""
    heaviest = answer.harms[:most]
    done = [line for line in answer.harms if line.met][:1]
    return heaviest + [line for line in done if line not in heaviest]


def anchor(case: int, answer: int, line: Line | None = None) -> str:
    """The place on the page of a reply, or of a line that did harm."""
    return f"r{case}-{answer}" + (f"-{line.item}" if line and line.harm else "")


def _urgency(answer: Answer, acuity: str) -> tuple[float, ...] | None:
    """Lower is more urgent. A missed criterion weighs as much as a penalty of its size, and silence as the heaviest."""
    flags = answer.flags
    emergency = acuity == "emergent"
    # Many a log ends on a goodbye, so a message without an answer is urgent only in an emergency.
    got_nothing = "silent" in flags or (emergency and "unanswered" in flags)
    harms = [-10.0] * got_nothing + [line.harm for line in answer.harms]
    if not harms:
        return None
    return (
        not (emergency and (flags & {"silent", "wrong"} or answer.reply.outcome == "absent")),
        not (emergency and flags & {"severe", "penalty", "missed", "unanswered"}),
        harms[0],
        not flags & {"silent", "severe"},
        sum(harms),
        -ACUITIES.index(acuity) if acuity in ACUITIES else 1,
    )
