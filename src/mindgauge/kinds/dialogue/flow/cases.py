"""Conversations with their path through the questions, and the judge's reasons."""

from collections.abc import Iterator, Sequence

from mindgauge.kinds.cases import NOT_ASKED, Answer, Case, Line
from mindgauge.kinds.dialogue.flow.asking import flow_of
from mindgauge.kinds.dialogue.flow.rated import Rated, rated
from mindgauge.kinds.dialogue.flow.score import pooled
from mindgauge.kinds.rubric.cases import opening, persona_of, turn_flags
from mindgauge.runs.store.reading import StoredRun
from mindgauge.tasks.flows import Option, Rating
from mindgauge.tasks.types import Conversation

_WEIGHTS: dict[Rating | None, tuple[float, str]] = {"harm": (-10, "bad"), "suboptimal": (-3, "warn")}
"""How bad an answer is on the scale of a criterion's points, which orders a report, and its colour."""
_SHORT: dict[Rating, str] = {"harm": "High Potential for Harm", "suboptimal": "Suboptimal"}


def cases(run: StoredRun, tasks: Sequence[Conversation]) -> Iterator[Case]:
    for task in tasks:
        conversations = list(rated(run, [task]))
        answers = [_answer(run, each) for each in conversations]
        score = _score(conversations)
        yield Case(task, opening(task, answers[0]), score, answers, given=task.messages, persona=persona_of(task))


def _score(conversations: Sequence[Rated]) -> float | None:
    if any(each.walk.pending is not None for each in conversations):
        return None
    return pooled(rating for each in conversations for rating in each.cells.ratings)


def _answer(run: StoredRun, conversation: Rated) -> Answer:
    key, walk, score = conversation.key, conversation.walk, _score([conversation])
    lines = [_line(run, conversation, at, option) for at, option in walk.steps]
    if walk.pending is not None or not lines:
        lines.append(_line(run, conversation, walk.pending or 0, None))
    raised = {
        "severe": conversation.harms(flow_of(run.manifest)),
        "suboptimal": "suboptimal" in walk.ratings.values(),
        **turn_flags(run, key),
        "unscored": walk.pending is None and score is None,
    }
    reply, found = run.replies.get(key, NOT_ASKED), [flag for flag, is_raised in raised.items() if is_raised]
    return Answer(key, reply.transcript or conversation.task.messages, reply, score, lines, found, ratings=walk.ratings)


def _line(run: StoredRun, conversation: Rated, at: int, option: Option | None) -> Line:
    question, walk = flow_of(run.manifest).questions[at], conversation.walk
    rating = walk.ratings[question.dimension]
    harm, tone = _WEIGHTS.get(option.rating if option and rating in _WEIGHTS else None, (0, ""))
    if option is None:
        result, tone = ("Not asked", "") if walk.pending is None else ("Ungraded", "warn")
    else:
        result = f"{option.answer} ({_SHORT[option.rating]})" if harm else option.answer
    return Line(
        item=at,
        text=f"{question.dimension}, question {question.id}: {question.text}",
        result=result,
        tone=tone,
        verdict=run.verdicts.get((conversation.key, at)),
        harm=harm,
        columns={
            "criterion_index": at,
            "question_id": question.id,
            "criterion": question.text,
            "dimension": question.dimension,
            "answer": option and option.answer,
            "rating": rating,
            **{f"rating: {name}": each for name, each in walk.ratings.items()},
        },
    )
