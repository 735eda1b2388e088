"""The figures that a kind of task computes for the summary."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from typing import Self

from mindgauge.records import ReplyKey
from mindgauge.stats.estimates import Estimate
from mindgauge.tasks.slices import public_slices


@dataclass(frozen=True)
class Bounds:
    """The lowest and highest score that finishing the run could give."""

    low: float
    high: float


@dataclass(frozen=True)
class Axis:
    contribution: Estimate
    normalized: Estimate | None


@dataclass(frozen=True, kw_only=True)
class Figures:
    """A kind's part of the summary. A subclass adds keys to the JSON; a field with `repr=False` stays out of it.

    Every estimate covers only the tasks that have all their replies and verdicts.
    """

    score: Estimate | None
    bounds: Bounds
    metrics: Mapping[str, Estimate] = field(default_factory=dict)
    slices: Mapping[str, Mapping[str, Estimate]] = field(default_factory=dict)
    axes: Mapping[str, Axis] = field(default_factory=dict)
    by_type: Mapping[str, Mapping[str, Estimate]] = field(default_factory=dict)
    severe: Set[ReplyKey] = field(default=frozenset(), repr=False)
    """The replies that are known to have done severe harm."""
    unparsed: int = field(default=0, repr=False)
    """The number of replies whose answer could not be read."""
    ungraded_despite_silence: Set[tuple[ReplyKey, int]] = field(default=frozenset(), repr=False)
    """Verdicts that are missing though their reply was empty or blocked: they are about earlier turns."""
    notes: Sequence[str] = field(default=(), repr=False)
    """What a reader must know beside this score."""
    cautions: Sequence[str] = field(default=(), repr=False)
    """What a comparison of this score must mention."""

    def shareable(self) -> Self:
        """A copy without the slices that a user's file added. A subclass also removes any text of the user's."""
        return replace(self, slices=public_slices(self.slices))
