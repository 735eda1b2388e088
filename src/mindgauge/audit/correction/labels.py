"""A sample of a run's replies and what its reviewers said of them, as plain values."""

from dataclasses import dataclass
from typing import NamedTuple

from mindgauge.records import ReplyKey


class Drawn(NamedTuple):
    """One task of a sample, and the one of its replies that is reviewed."""

    task: str
    sample: int
    stratum: str
    chance: float
    """The task's chance of being drawn: the share of its stratum that was taken."""


class Label(NamedTuple):
    """One reviewer's answer to one question about a reply."""

    rater: str
    key: ReplyKey
    criterion: int
    """The criterion's place in the rubric, or the dimension's in the flow, from 0. It is 0 for a rating."""
    value: float | None
    """1 (met) or 0 for a criterion, 0 to 100 against a reference, one of `RATINGS`, or None for "cannot tell"."""
    note: str = ""
    applies: bool = True
    """False for "does not apply" and Not Relevant. The value is then 0."""


class Skip(NamedTuple):
    rater: str
    task: str
    note: str = ""


@dataclass(frozen=True, kw_only=True)
class Reviews:
    """A question that is skipped or not answered yet has no label."""

    sample: tuple[Drawn, ...]
    """Every task drawn, whether or not anyone has answered."""
    labels: tuple[Label, ...]
    skips: tuple[Skip, ...] = ()
    notes: tuple[Label, ...] = ()
    """Notes on questions that their writer has not answered. They are shown, and count in no figure."""
    model: str | None = None
    """The stronger judge that took the clinicians' place. None means that people gave the labels."""
