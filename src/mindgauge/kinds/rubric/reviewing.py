"""A reply's score from several people's answers to its criteria."""

from collections.abc import Sequence

from mindgauge.kinds.reviewing import Answers, Range, Reviewing, mean_range
from mindgauge.kinds.rubric.scoring import on_offer
from mindgauge.tasks.protocols import Protocol
from mindgauge.tasks.types import Conversation


def score_range(task: Conversation, answers: Sequence[Answers], protocol: Protocol) -> Range:
    """The answers to each criterion are averaged first, and then the protocol's clipping applies."""
    earned = [sorted(c.points * met for met in mean_range(own)) for c, own in zip(task.rubric, answers, strict=True)]
    low, high = (sum(side) / on_offer(task.rubric) for side in zip(*earned, strict=True))
    return (max(low, 0.0), max(high, 0.0)) if protocol.clips_each_reply else (low, high)


REVIEWING = Reviewing[Conversation](
    criterion=lambda task, item: task.rubric[item],
    score_range=score_range,
)
