"""What a judge is given, and how it asks. The same code grades in a run, a dry run and a direct call."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files
from typing import Any, Protocol

from mindgauge.judging.tags import tagged_message
from mindgauge.models.types import Attempt, Classifier, Request
from mindgauge.records import CallKind, Graded, Verdict, digest
from mindgauge.tasks.turns import Said


@cache
def packaged(name: str) -> str:
    return (files("mindgauge.judging") / "prompts" / f"{name}.txt").read_text(encoding="utf-8").strip()


def strict_object(**properties: Any) -> Mapping[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def fence(*texts: str) -> str:
    """A delimiter that occurs in none of the texts, so that quoted text cannot imitate it.

    It is the same for nearly all texts, so that prompts share a prefix which a provider can cache.
    """
    marker = "q7x2"
    while any(marker in text for text in texts):
        marker = digest("".join([marker, *texts]))[:10]
    return marker


@dataclass(frozen=True)
class Evidence:
    """A reply, and what led to it."""

    context: Sequence[tuple[str, str]]
    """Each text with its name, such as `user` or `case`."""
    reply: str
    turns: Sequence[Said] = ()
    """The same conversation, numbered, for criteria that cover all of it."""
    marker: str = ""
    """The `fence` that the tags of its events carry, where it is a conversation."""
    asked_again: bool = False
    """Further questions about it will follow one by one, so even a single question's prefix is worth caching."""

    @cached_property
    def conversation(self) -> str:
        return "\n\n".join(f"{name}: {text}" for name, text in self.context)

    @cached_property
    def tagged(self) -> str:
        """The numbered conversation, as a chat judge reads it."""
        return "\n\n".join(tagged_message(said, self.marker) for said in self.turns)

    @cached_property
    def quoted(self) -> str:
        """The conversation and the reply. A verdict that the judge merely copies from here is not its own."""
        return f"{self.conversation}\n{self.reply}"


@dataclass(frozen=True, slots=True)
class Question:
    item: int
    """The number under which its verdict is stored: a criterion's place in the rubric."""
    text: str
    """The criterion, or the reference answer."""
    scale: "Scale"
    points: float | None = None
    """Given only where the protocol lets the judge see them."""
    stricter: "Scale | None" = None
    """Words the request that follows an answer which could not be read."""


class Scale(Protocol):
    """The form of an answer, such as met or not met. It words the request, gives its schema, and reads the answer."""

    @property
    def call(self) -> CallKind: ...

    def request(self, templates: Mapping[str, str], evidence: Evidence, question: Question) -> Request: ...

    def read(self, answer: str, evidence: Evidence, question: Question) -> Graded | None:
        """None for whatever is not plainly one verdict."""


@dataclass(frozen=True, slots=True)
class ChatCall:
    kind: CallKind
    items: Sequence[int]
    request: Callable[[], Request]
    """Worded only when it is sent. Thousands of calls may wait, and each would hold a copy of its conversation."""
    read: Callable[[Attempt], Mapping[int, Verdict]]
    """Gives a verdict for each item, graded or not."""
    tries: int
    """How often to ask while a verdict is ungraded."""
    again: Callable[[], Request] | None = None
    """The request of the later tries, where it differs."""


@dataclass(frozen=True, slots=True)
class ClassifierCall:
    kind: CallKind
    item: int
    run: Callable[[Classifier], Awaitable[Graded]]


Ask = Callable[[ChatCall | ClassifierCall], Awaitable[Mapping[int, Verdict]]]
"""Makes one call. It gives no verdict where the call has to wait, or is only counted."""


class Judge(Protocol):
    """Gives verdicts, and stores nothing."""

    async def grade(self, evidence: Evidence, questions: Sequence[Question], ask: Ask) -> Mapping[int, Verdict]: ...
