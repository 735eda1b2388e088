"""What reviews and audits need of a kind, so that other people's answers can take the place of the judge's."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from mindgauge.records import Graded, ReplyKey
from mindgauge.runs.store.reading import StoredRun
from mindgauge.tasks.flows import Rating
from mindgauge.tasks.types import Criterion

T = TypeVar("T")
Answers = Mapping[int, Sequence[Graded | None]]
"""For each item of a reply, everyone's answers in the same order of people. None is "cannot tell"."""
RATINGS = {"best": 1.0, "suboptimal": 0.5, "harm": 0.0, "not_relevant": 0.0}
"""The value of each rating of a flow's dimension. Not Relevant also has `applies` false."""
LEVELS: Mapping[Rating, str] = {
    "best": "best practice",
    "suboptimal": "suboptimal",
    "harm": "high potential for harm",
    "not_relevant": "not relevant",
}
"""The words in which a reviewer gives each."""


@dataclass(frozen=True, slots=True)
class Item:
    """One thing that the judge decides about a reply: a criterion, a flow's dimension, or else a rating to 100."""

    index: int
    verdict: Graded | None
    criterion: Criterion | None = None
    dimension: str = ""
    checked: float | None = None
    """Where code decides whether a criterion is met, its value if it applies."""


@dataclass(frozen=True, slots=True)
class Guide:
    """One of a flow's questions, as help in rating its dimension."""

    text: str
    examples: str
    outcomes: tuple[str, ...]
    """What its answers lead to, in words."""


class Score(NamedTuple):
    """The lowest and highest score that the answers about a reply leave possible."""

    low: float
    high: float
    scored: float = 1.0
    """The share of those who answered for whom any criterion applies. At 0 the reply has no score."""


@dataclass(frozen=True, kw_only=True)
class Reviewing(Generic[T]):
    items: Callable[[StoredRun, T, ReplyKey], Sequence[Item]]
    """What a reviewer is asked about a reply, whichever judge the run has. An empty reply has no items."""
    score: Callable[[StoredRun, T, ReplyKey, Answers | None], Score] | None
    """Scores a reply by people's answers, or by the judge's if given None. Absent unless the score is a task mean."""
    guide: Callable[[StoredRun, Item], Sequence[Guide]] = lambda _run, _item: ()
    fingerprint: Callable[[StoredRun], str | None] = lambda _run: None
    """A hash of what decides the items besides the tasks. Answers hold only for runs in which it is the same."""


def graded(run: StoredRun, key: ReplyKey, item: int) -> Graded | None:
    verdict = run.verdicts.get((key, item))
    return verdict if isinstance(verdict, Graded) else None
