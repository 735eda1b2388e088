"""What experts said about a set of conversations, whether it came from the review app or from a table."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from mindgauge.tasks.types import Conversation

Stance = Literal["agree", "neutral", "oppose"]


@dataclass(frozen=True, slots=True)
class Vote:
    """One person's vote. A model never has one."""

    task_id: str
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

    task_id: str
    criterion: str
    model: str | None = None
    """The model that drafted it. None where a person wrote it."""
    merged: tuple[str, ...] = ()
    """The texts of the criteria that were merged into it."""


@dataclass(frozen=True, slots=True)
class AcuityView:
    """The acuity that one expert gave a conversation, whether it confirms the label or corrects it."""

    task_id: str
    expert: str
    acuity: str


@dataclass(frozen=True, slots=True)
class Rejection:
    """An expert found the conversation unrealistic."""

    task_id: str
    expert: str
    reason: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class Ballot:
    """All that consensus needs. Order matters: criteria come out as first seen, and the first axis wins a tie."""

    conversations: tuple[Conversation, ...]
    votes: tuple[Vote, ...]
    proposals: tuple[Proposal, ...] = ()
    acuities: tuple[AcuityView, ...] = ()
    rejections: tuple[Rejection, ...] = ()
    unfinished: Mapping[str, str] = field(default_factory=dict)
    """By task id, why work on it is not over, where the votes cannot show that."""
    canary: str | None = None
