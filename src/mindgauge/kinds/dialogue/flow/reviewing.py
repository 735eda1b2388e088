"""People rate each dimension of a conversation directly. The judge's rating follows from its path through the flow."""

from mindgauge.kinds.dialogue.flow.asking import flow_of
from mindgauge.kinds.dialogue.flow.rated import walk_of
from mindgauge.kinds.dialogue.flow.walk import Walk
from mindgauge.kinds.reviewing import RATINGS, Item, Reviewing, graded
from mindgauge.records import Graded, ReplyKey
from mindgauge.runs.store.reading import StoredRun
from mindgauge.tasks.types import Conversation


def items(run: StoredRun, _task: Conversation, key: ReplyKey) -> list[Item]:
    turns, walk = run.turn_counts(key), walk_of(run, key)
    if run.outcomes.get(key, "failed") in ("failed", "absent") or turns.silent == turns.written:
        return []
    return [Item(index, _verdict(run, key, walk, name), dimension=name) for index, name in enumerate(walk.ratings)]


def _verdict(run: StoredRun, key: ReplyKey, walk: Walk, dimension: str) -> Graded | None:
    """Its reasons are the answers in this dimension, or else the answer that ended the path before it."""
    if (rating := walk.ratings[dimension]) is None:
        return None
    questions = flow_of(run.manifest).questions
    steps = [step for step in walk.steps if questions[step.at].dimension == dimension] or walk.steps[-1:]
    reasons = [
        f"{questions[at].text} {option.answer}. {verdict.explanation}"
        for at, option in steps
        if (verdict := graded(run, key, at))
    ]
    return Graded(RATINGS[rating], "\n\n".join(reasons), applies=rating != "not_relevant")


REVIEWING = Reviewing[Conversation](items=items, score=None)
