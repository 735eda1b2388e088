"""People rate each dimension of a conversation directly. The judge's rating follows from its path through the flow."""

from mindgauge.kinds.dialogue.flow.asking import flow_of
from mindgauge.kinds.dialogue.flow.rated import walk_of
from mindgauge.kinds.dialogue.flow.walk import Walk
from mindgauge.kinds.reviewing import LEVELS, RATINGS, Guide, Item, Reviewing, graded
from mindgauge.records import Graded, ReplyKey
from mindgauge.runs.store.reading import StoredRun
from mindgauge.tasks.flows import Flow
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


def guide(run: StoredRun, item: Item) -> list[Guide]:
    flow = flow_of(run.manifest)
    return [
        Guide(f"{question.id}. {question.text}", question.examples, _outcomes(flow, at))
        for at, question in enumerate(flow.questions)
        if question.dimension == item.dimension and question.is_asked
    ]


def _outcomes(flow: Flow, at: int) -> tuple[str, ...]:
    """An answer that only leads to the question below is left out, unless it is one way of a fork."""
    question, outcomes = flow.questions[at], []
    ways = {o.goto for o in question.options if o.goto and flow.questions[o.goto].dimension == question.dimension}
    for option in question.options:
        effects = [] if option.rating == "best" else [LEVELS[option.rating]]
        following = None if option.goto is None else flow.questions[option.goto]
        if option.voids_all:
            effects = ["every dimension is not relevant"]
        elif following is None and question.dimension != flow.dimensions[-1]:
            effects.append("the dimensions below are not relevant")
        elif following and not following.is_asked and following.options[0].rating == "not_relevant":
            effects.append(f"“{following.dimension}” is not relevant")
        elif following and option.goto in ways and ways != {at + 1}:
            effects.append(f"go to question {following.id}")
        elif not effects and following and option.goto != at + 1:
            effects.append("this dimension has no further question")
        if effects:
            outcomes.append(f"{option.answer}: {', and '.join(effects)}.")
    return tuple(outcomes)


REVIEWING = Reviewing[Conversation](
    items=items, score=None, guide=guide, fingerprint=lambda run: flow_of(run.manifest).fingerprint
)
