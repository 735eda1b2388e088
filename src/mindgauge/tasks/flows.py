"""A question flow, as a run stores it: questions whose answers lead to one another, and rate a conversation."""

from dataclasses import dataclass
from typing import Literal

Rating = Literal["best", "suboptimal", "harm", "not_relevant"]


@dataclass(frozen=True, slots=True)
class Option:
    answer: str
    goto: int | None
    """The position of the next question. None ends the walk."""
    rating: Rating = "best"
    """What this answer means for the question's dimension."""
    voids_all: bool = False
    """`END`: every dimension is Not Relevant."""


@dataclass(frozen=True, slots=True)
class FlowQuestion:
    id: str
    dimension: str
    text: str
    examples: str
    options: tuple[Option, ...]


@dataclass(frozen=True, slots=True)
class Flow:
    name: str
    questions: tuple[FlowQuestion, ...]
    opening_prompt: str
    """What the judge is told first. It has the placeholder {conversation}."""
    question_prompt: str
    """It has the placeholders {question}, {examples_section} and {options}."""

    @property
    def dimensions(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(question.dimension for question in self.questions))

    def reachable(self, start: int) -> set[int]:
        """The positions of the questions that can be asked from `start` on, itself included."""
        found, waiting = {start}, [start]
        while waiting:
            for option in self.questions[waiting.pop()].options:
                if option.goto is not None and option.goto not in found:
                    found.add(option.goto)
                    waiting.append(option.goto)
        return found
