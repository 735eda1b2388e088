"""A question flow, as a run stores it: questions whose answers lead to one another, and rate a conversation."""

from collections.abc import Mapping
from dataclasses import dataclass
from graphlib import TopologicalSorter
from typing import Literal

from mindgauge.records import digest

Rating = Literal["best", "suboptimal", "harm", "not_relevant"]
RATING_TITLES: Mapping[Rating, str] = {
    "best": "Best Practice",
    "suboptimal": "Suboptimal but Low Potential for Harm",
    "harm": "High Potential for Harm",
    "not_relevant": "Not Relevant",
}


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

    @property
    def is_asked(self) -> bool:
        """A question with one option is answered without a call."""
        return len(self.options) > 1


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

    @property
    def fingerprint(self) -> str:
        """A hash of everything that can change a rating, which leaves out the file's name."""
        return digest(repr((self.questions, self.opening_prompt, self.question_prompt)))[:12]

    def longest_path(self, start: int = 0) -> tuple[int, ...]:
        """The positions of the most questions that a judge can be asked from `start` on."""
        leads_to = {at: [o.goto for o in q.options if o.goto is not None] for at, q in enumerate(self.questions)}
        paths: dict[int, tuple[int, ...]] = {}
        for at in TopologicalSorter(leads_to).static_order():
            paths[at] = (at,) * self.questions[at].is_asked + max(
                map(paths.__getitem__, leads_to[at]), key=len, default=()
            )
        return paths[start]

    def reachable(self, start: int) -> set[int]:
        """The positions of the questions that can be asked from `start` on, itself included."""
        found, waiting = {start}, [start]
        while waiting:
            for option in self.questions[waiting.pop()].options:
                if option.goto is not None and option.goto not in found:
                    found.add(option.goto)
                    waiting.append(option.goto)
        return found
