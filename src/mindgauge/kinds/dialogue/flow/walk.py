"""The path that a conversation's answers take through a flow, and the ratings that follow."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from mindgauge.tasks.flows import Flow, Option, Rating


class Step(NamedTuple):
    at: int
    """The question's position in the flow."""
    option: Option


@dataclass(frozen=True, slots=True)
class Walk:
    steps: tuple[Step, ...]
    pending: int | None
    """The position of the question that still needs an answer. None when the walk is complete."""
    ratings: Mapping[str, Rating | None]
    """By dimension. None where answers that are still missing could change it."""


def walk(flow: Flow, chosen: Mapping[int, int]) -> Walk:
    """`chosen` gives, for a question's position, the index of the option that the judge chose."""
    steps, at = _follow(flow, chosen)
    ahead = [] if at is None else [Step(i, option) for i in flow.reachable(at) for option in flow.questions[i].options]
    return Walk(tuple(steps), at, {name: _settled(flow, name, steps, ahead) for name in flow.dimensions})


def next_question(flow: Flow, chosen: Mapping[int, int]) -> int | None:
    return _follow(flow, chosen)[1]


def _follow(flow: Flow, chosen: Mapping[int, int]) -> tuple[list[Step], int | None]:
    steps: list[Step] = []
    at: int | None = 0
    while at is not None:
        if flow.questions[at].is_asked and at not in chosen:
            break
        option = flow.questions[at].options[chosen.get(at, 0)]
        steps.append(Step(at, option))
        at = option.goto
    return steps, at


def _settled(flow: Flow, dimension: str, steps: list[Step], ahead: list[Step]) -> Rating | None:
    """The rating so far, unless one of the options that lie ahead would change it."""
    rating = _rating(flow, dimension, steps)
    relevant = (step for step in ahead if step.option.voids_all or flow.questions[step.at].dimension == dimension)
    return rating if all(_rating(flow, dimension, [*steps, step]) == rating for step in relevant) else None


def _rating(flow: Flow, dimension: str, steps: list[Step]) -> Rating:
    given = {option.rating for at, option in steps if flow.questions[at].dimension == dimension}
    if not given or "not_relevant" in given or any(option.voids_all for _, option in steps):
        return "not_relevant"
    return "harm" if "harm" in given else "suboptimal" if "suboptimal" in given else "best"
