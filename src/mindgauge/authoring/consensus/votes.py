"""What experts said about a set of conversations, whether it came from the review app or from a table."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, cast, get_args

from mindgauge.kinds.rubric.reading.conversations import read_criterion
from mindgauge.render.text import fold
from mindgauge.tables.faults import Faults, quoted
from mindgauge.tables.reader import read_table
from mindgauge.tables.rows import Row
from mindgauge.tables.values import column_key
from mindgauge.tasks.types import AXES, NO_AXIS, Conversation

_TASK, _CRITERION, _AXIS = ("task_id", "task"), ("criterion", "criterion_text"), ("axis", "behavior_axis")
Stance = Literal["agree", "neutral", "oppose"]


@dataclass(frozen=True, slots=True)
class Vote:
    """One person's vote. A model never has one."""

    expert: str
    criterion: str
    """Its text, which identifies it within the task."""
    stance: Stance
    points: float | None = None
    """Required with `agree`, and not read otherwise."""
    axis: str | None = None


@dataclass(frozen=True, slots=True)
class Proposal:
    """A criterion that was put to the vote. One that nobody has voted on yet is pending."""

    criterion: str
    model: str | None = None
    """The model that drafted it. None where a person wrote it."""
    merged: tuple[str, ...] = ()
    """The texts of the criteria that were merged into it."""


@dataclass(frozen=True, slots=True)
class Ballot:
    """All that was said of one conversation. Criteria come out as first seen, and the first axis wins a tie."""

    conversation: Conversation
    votes: Sequence[Vote]
    proposals: Sequence[Proposal] = ()
    acuities: Sequence[str] = ()
    """The acuity that each expert gave, whether it confirms the label or corrects it."""
    rejections: Mapping[str, str] = field(default_factory=dict)
    """By expert, why they found the conversation unrealistic."""
    unfinished: str = ""
    """Why work on it is not over, where the votes cannot show that."""


def read_votes(path: Path, conversations: Sequence[Conversation], faults: Faults) -> list[Ballot]:
    """A repeated row counts once. Raises with every fault, conflicting rows among them."""
    table = read_table(path, expect=[_TASK, "expert", _CRITERION, "vote", "points"], hints=_AXIS, faults=faults)
    if table.column(*_AXIS) is None:
        faults.warn(str(table.origin), "has no column axis, so no criterion gets one.")
    first: dict[str, dict[tuple[str, str], tuple[Vote, Row]]] = {task.id: {} for task in conversations}
    own_axes: dict[str, str] = {}
    for row in table.rows:
        task, vote = row.text(*_TASK), _vote(row, first, own_axes, faults)
        if vote is None:
            continue
        earlier, its_row = first[task].setdefault((fold(vote.expert), fold(vote.criterion)), (vote, row))
        if _said(earlier) != _said(vote):
            faults.add(
                row.where(),
                f"expert {quoted(vote.expert)} gave conflicting votes on {quoted(vote.criterion)} in task "
                f"{quoted(task)}: {_said(vote)} here, and {_said(earlier)} at {its_row.where()}. Keep one.",
            )
    faults.raise_any()
    return [Ballot(task, [vote for vote, _ in first[task.id].values()]) for task in conversations]


def _vote(row: Row, task_ids: Collection[str], own_axes: dict[str, str], faults: Faults) -> Vote | None:
    before = len(faults)
    task, stance = row.text(*_TASK), column_key(row.text("vote"))
    for names in (_TASK, ("expert",), _CRITERION):
        if not row.one_text(faults, *names):
            faults.add(row.where(*names), "is empty.")
    if task and task not in task_ids:
        faults.add(row.where(*_TASK), f"no conversation has the id {quoted(task)}.")
    if not stance:
        faults.add(row.where("vote"), "is empty. Write agree, neutral or oppose, or take the row out.")
    elif stance not in get_args(Stance):
        faults.add(row.where("vote"), f"{quoted(row.text('vote'))} is not agree, neutral or oppose.")
    if len(faults) > before:
        return None
    vote = Vote(row.text("expert"), row.text(*_CRITERION), cast(Stance, stance))
    return _with_points(vote, row, own_axes, faults) if stance == "agree" else vote


def _with_points(vote: Vote, row: Row, own_axes: dict[str, str], faults: Faults) -> Vote | None:
    places = [row.where(*_CRITERION), row.where("points"), row.where(*_AXIS)]
    if not row.text("points"):
        faults.add(places[1], "is empty. An expert who agrees gives points from -10 to 10.")
        return None
    given = read_criterion(vote.criterion, row.get("points"), row.get(*_AXIS), places, faults)
    if given is None:
        return None
    axis = given.axis
    if axis not in (*AXES, NO_AXIS):
        if column_key(axis) not in own_axes:
            faults.warn(places[2], f"{quoted(axis)} is not one of the ten axes, and is kept as your own.")
        # Spellings of one axis are one axis, or they would split its votes.
        axis = own_axes.setdefault(column_key(axis), axis)
    return replace(vote, points=given.points, axis=None if axis == NO_AXIS else axis)


def _said(vote: Vote) -> str:
    return vote.stance if vote.points is None else f"{vote.stance} ({vote.points:+g}, {vote.axis or 'no axis'})"
