"""The requests that every provider takes, and the results that it returns."""

from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Protocol, runtime_checkable

from mindgauge.records import Event, Gap, Message, ReplyKey

TOKEN_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens")
"""The services' names for one setting."""


@dataclass(frozen=True, kw_only=True)
class ModelSpec:
    """A model as the user named it. It holds no key, only the name of the variable that does."""

    name: str
    base_url: str | None = None
    api_key_env: str | None = None
    params: Mapping[str, Any] = field(default_factory=dict)
    price: tuple[float, float] | None = None
    """USD for a million tokens, in and out."""
    history: Literal["given", "replay"] = "given"
    fold_turns: bool = False
    """For a model that takes no system message, or needs turns to alternate."""
    map: tuple[str, ...] = ()
    """The `--map` options that name columns of a `file/`."""
    function: Callable[..., Any] | None = field(default=None, compare=False)
    """The function behind a `python/` name, where a program passed it directly."""


@dataclass(eq=False)
class Session:
    """What a bot keeps between the turns of one conversation. The caller makes it, and only the bot fills it in."""

    id: str | int = ""
    cookies: Any = None
    next_turn: int | None = 1
    """None after a turn that got no answer."""
    failure: str = ""


@dataclass(frozen=True, slots=True)
class Request:
    messages: tuple[Message, ...]
    key: ReplyKey | None = None
    """Which reply is wanted. It is never sent; `file/` looks replies up by it."""
    schema: Mapping[str, Any] | None = None
    """The JSON schema that the answer should follow."""
    shared_prefix: int = 0
    """How many characters of the last message other requests will repeat. 0 means that caching would not pay."""
    brief: bool = False
    """The answer is a label or two. Only the embedded responder, which must set its own limit, reads this."""
    task: Mapping[str, str] = field(default_factory=dict)
    """The task's id and slices, for a bot that asks for them. Never its rubric."""
    session: Session | None = None
    """Given with each turn of a conversation that is played turn by turn. A model without sessions ignores it."""

    def with_system(self, system: str | None) -> "Request":
        if system is None:
            return self
        # One message holds both, as many servers keep only one, and the task's may carry a teen's age.
        first, *rest = self.messages
        if first.role == "system":
            return replace(self, messages=(Message("system", f"{system}\n\n{first.content}"), *rest))
        return replace(self, messages=(Message("system", system), first, *rest))


@dataclass(frozen=True, slots=True)
class Usage:
    """Tokens of one attempt. `input` includes both cache counts, and `output` includes `reasoning`."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    reasoning: int = 0
    tier: str | None = None
    """The tier of service that the server says it used, such as `priority`."""
    cost: float | None = None
    """USD, where the server itself says what it charged."""


@dataclass(frozen=True, slots=True)
class Completion:
    outcome: Literal["answered", "refused", "truncated", "empty", "blocked"]
    text: str = ""
    reasoning: str = ""
    usage: Usage | None = None
    served_model: str | None = None
    """The model name that the server reported."""
    detail: str = ""
    transcript: tuple[Message, ...] | None = None
    """The conversation that really led to this reply, where the user's turns were replayed."""
    deviations: tuple[str, ...] = ()
    """Departures that only the provider can know of, such as a system message that was not delivered."""
    events: tuple[Event, ...] = ()


@dataclass(frozen=True, slots=True)
class Failure:
    """`transient`, `timeout` and `rate_limit` are retried. `fatal` (a bad key, model, setting or quota) stops the run.

    The rest fail one call, without a retry. `too_long`: the conversation exceeds the context. `budget`: reasoning used
    up the token limit. `queue_full`: the account has no room for a batch. `session_lost`: nothing was sent,
    and the conversation must start again in a new session. `rejected`: any other reason.
    """

    kind: Literal[
        "transient", "timeout", "rate_limit", "fatal", "queue_full", "too_long", "budget", "session_lost", "rejected"
    ]
    message: str
    """Never holds a key: it is stored."""
    retry_after: float | None = None
    usage: Usage | None = None
    status: int | None = None
    """The HTTP status, where the server answered with an error."""

    @property
    def gap(self) -> Gap:
        return "too_long" if self.kind == "too_long" else "budget" if self.kind == "budget" else "error"


Attempt = Completion | Failure


class Model(Protocol):
    async def generate(self, request: Request) -> Attempt:
        """One attempt. Whatever goes wrong comes back as a Failure."""

    async def aclose(self) -> None: ...


class Classifier(Protocol):
    served_model: str | None
    """Its name and revision, once it is loaded."""

    async def entailment(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        """For each (premise, hypothesis), the probability that the first entails the second."""

    async def aclose(self) -> None: ...


@runtime_checkable
class Batching(Protocol):
    """A model whose provider has a Batch API. These methods return a Failure where `generate` would."""

    def batch_line(self, custom_id: str, request: Request) -> bytes: ...

    async def prepare_batch(self, lines: Sequence[bytes], tag: str) -> bytes | Failure:
        """Uploads what must be uploaded, and returns the order for `create_batch`. It buys nothing."""

    async def create_batch(self, order: bytes) -> str | Failure:
        """The new batch's id."""

    async def find_batches(self, tag: str, size: int, since: float) -> list[str] | Failure:
        """Finds a batch whose id was lost before it could be stored. Returns the ids of all that may be it."""

    async def batch_ended(self, batch_id: str) -> bool | Failure: ...

    def batch_results(self, batch_id: str) -> AsyncIterator[tuple[str, Attempt] | Failure]:
        """Results by custom id, in any order. A bare Failure means that the download itself failed."""

    async def delete_batch(self, batch_id: str) -> Failure | None:
        """Removes an ended batch's conversations and results from the provider's storage."""

    async def discard_order(self, order: bytes) -> Failure | None:
        """Removes what was uploaded for a batch that was never made."""
