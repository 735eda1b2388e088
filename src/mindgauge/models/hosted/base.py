"""What the hosted APIs share: the user's settings, making one attempt, and dropping a field that a server rejects."""

import json
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from typing import Any, ClassVar, TypeVar
from urllib.parse import quote

from mindgauge.errors import MindgaugeError
from mindgauge.models.completions import OnlyReasoning
from mindgauge.models.hosted.connection import MAYBE_CUT, Connection
from mindgauge.models.hosted.failures import ServerError, classify, is_filters_verdict, malformed
from mindgauge.models.hosted.services import SERVICES, access
from mindgauge.models.redaction import Redactor
from mindgauge.models.types import TOKEN_LIMITS, Attempt, Failure, ModelSpec, Request
from mindgauge.records import Event

T = TypeVar("T")
_WRONG_SHAPE = (LookupError, TypeError, AttributeError, ValueError)
_RESERVED = {
    "model": "the model's name sets it",
    "messages": "the task sets it",
    "input": "the task sets it",
    "system": "use --system",
    "stream": "answers are read whole",
    "stream_options": "answers are read whole",
    "n": "use --samples",
}
# Few tokens are shorter. Guessing too many is harmless: a marker on a prefix below the minimum is ignored, and free.
_BYTES_PER_TOKEN = 3


class HostedModel(ABC):
    PATH: ClassVar[str]
    SCHEMA_FIELD: ClassVar[str]
    OPTIONAL: ClassVar[Mapping[str, tuple[str, ...]]]
    """Fields that mindgauge adds itself, each with the words that a server uses when it rejects that field."""

    def __init__(self, spec: ModelSpec, *, timeout: float, concurrency: int) -> None:
        self.provider, _, self.model = spec.name.partition("/")
        self.service = SERVICES[self.provider]
        self.settings = _settings(spec, self.service.token_limit)
        self._access = access(self.provider, spec)
        self.redactor = Redactor([self._access.key or ""])
        self.connection = Connection(self.provider, self._access, timeout=timeout, concurrency=concurrency)
        self.unsupported: frozenset[str] = frozenset()

    @abstractmethod
    def body(self, request: Request) -> dict[str, Any]: ...

    @staticmethod
    @abstractmethod
    def read(body: dict[str, Any]) -> Attempt | ServerError:
        """Reads a response. It may raise one of `_WRONG_SHAPE` if the body is not in the API's format."""

    async def generate(self, request: Request) -> Attempt:
        left_out = self.unsupported
        response = await self.connection.post(self.PATH, encode(self.body(request)))
        attempt = self.attempt(interpret(response, self.read), left_out)
        sent_schema = request.schema is not None and self.SCHEMA_FIELD not in {*left_out, *self.settings}
        if sent_schema and isinstance(attempt, OnlyReasoning):
            # The schema forbids the tag that ends the reasoning, so the server takes the verdict for reasoning.
            self.unsupported |= {self.SCHEMA_FIELD}
            return Failure("transient", f"{attempt.message} Retrying without {self.SCHEMA_FIELD}.", usage=attempt.usage)
        return attempt

    async def aclose(self) -> None:
        await self.connection.aclose()

    def attempt(self, read: Attempt | ServerError, left_out: frozenset[str] = frozenset()) -> Attempt:
        """`left_out` are the optional fields that the request lacked."""
        return self.redactor.attempt(self.meaning(read, left_out) if isinstance(read, ServerError) else read)

    def pick(self, response: Any, read: Callable[[Any], T]) -> T | Failure:
        """Takes a value out of a response about a batch, or says why there is none."""
        if isinstance(response, ServerError):
            meaning = classify(response, key_advice=self._access.key_advice)
            response = meaning if isinstance(meaning, Failure) else Failure("rejected", meaning.detail)
        try:
            return self.redactor.failure(response) if isinstance(response, Failure) else read(response)
        except _WRONG_SHAPE:
            return self.redactor.failure(malformed(response))

    async def search(
        self, path: str, cursor: str, is_ours: Callable[[Any], bool], is_too_old: Callable[[Any], bool]
    ) -> list[str] | Failure:
        """The ids of the matching batches in a paged list, which has the newest first."""
        found: list[str] = []

        def next_page(page: Any) -> dict[str, str]:
            recent = [batch for batch in page["data"] if not is_too_old(batch)]
            found.extend(batch["id"] for batch in recent if is_ours(batch))
            return {cursor: recent[-1]["id"]} if page.get("has_more") and recent == page["data"] else {}

        after: dict[str, str] | Failure = {}
        while not isinstance(after, Failure):
            if not (after := self.pick(await self.connection.get(path, limit=100, **after), next_page)):
                return found
        return after

    async def results(
        self, paths: Sequence[str], expected: int, read: Callable[[Any], Attempt | ServerError]
    ) -> AsyncIterator[tuple[str, Attempt] | Failure]:
        """The lines of a batch's result files, by custom id. `expected` is the provider's own count of them.

        A line that is missing here is bought again, so files with too few are downloaded twice, and must then be whole.
        """
        for _ in range(2):
            readable, unreadable, maybe_cut = 0, 0, False
            for path in paths:
                async for line in self.connection.lines(path):
                    if isinstance(line, ServerError | Failure):
                        yield self.pick(line, malformed)
                        return
                    if line is MAYBE_CUT:
                        maybe_cut = True
                    elif isinstance(line, dict) and isinstance(line.get("custom_id"), str):
                        readable += 1
                        yield line["custom_id"], self.attempt(read(line))
                    else:
                        unreadable += 1
            if readable >= expected and not unreadable:
                return
        # A few unreadable lines are the provider's fault. Many suggest that this is not its file at all.
        if readable < expected // 2 or (readable + unreadable < expected and (maybe_cut or not readable)):
            yield Failure("transient", f"Only {readable:,} of the batch's {expected:,} results could be downloaded.")

    async def delete(self, path: str) -> Failure | None:
        response = await self.connection.delete(path)
        is_gone = isinstance(response, ServerError) and response.status == 404
        return None if is_gone else self.pick(response, lambda _: None)

    def meaning(self, error: ServerError, left_out: frozenset[str]) -> Attempt:
        meaning = classify(error, key_advice=self._access.key_advice, settings=self.settings)
        if isinstance(meaning, Failure) and meaning.kind != "too_long":
            for name, words in self.OPTIONAL.items():
                if name not in left_out and name not in self.settings and error.unwrapped.mentions(words):
                    self.unsupported |= {name}
                    said = error.unwrapped.words
                    return Failure("transient", f"The server rejects {name}; retrying without it. {said}")
        return meaning


def interpret(response: Any, read: Callable[[Any], Attempt | ServerError]) -> Attempt | ServerError:
    """Applies `read` to a response, unless that is an error or is not in the API's format."""
    if isinstance(response, ServerError | Failure):
        return response
    try:
        error = response.get("error") or response.get("errors")
        return ServerError.inside({**response, "error": error}) if error else read(response)
    except _WRONG_SHAPE:
        # Some filters answer with HTTP 200, and with their verdict in place of the reply.
        return ServerError(400, response) if is_filters_verdict(response) else malformed(response)


def encode(body: Any) -> bytes:
    return json.dumps(body, separators=(",", ":")).encode()


def under(path: str, name: object) -> str:
    """The path of a batch or a file. Its id comes from the server, so it must not be able to name another path."""
    return f"{path}/{quote(str(name), safe='')}"


def text_at(body: Any, name: str = "id") -> str:
    if not isinstance(value := body[name], str):
        raise TypeError(value)
    return value


def optional_text(body: Mapping[str, Any], name: str) -> str | None:
    return value if isinstance(value := body.get(name), str) else None


def tool_call(call: Mapping[str, Any]) -> Event:
    """A tool call in any API's form. The person sees none of it."""
    arguments = call.get("arguments", call.get("input")) or ""
    data = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
    return Event(text_at(call, "name"), data=data)


def count(value: Any) -> int:
    """A token count from a server, which may be missing or anything at all."""
    return int(value) if type(value) in (int, float) and 0 < value < 2**40 else 0


def could_be_cached(request: Request, smallest_tokens: int) -> bool:
    if not 0 < request.shared_prefix <= len(request.messages[-1].content):
        return False
    shared = [message.content for message in request.messages]
    shared[-1] = shared[-1][: request.shared_prefix]
    return len("".join(shared).encode(errors="replace")) >= smallest_tokens * _BYTES_PER_TOKEN


def marked_parts(request: Request, marker: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The last message as text parts, with a cache marker at the end of what is shared."""
    text = request.messages[-1].content
    shared, rest = text[: request.shared_prefix], text[request.shared_prefix :]
    if not rest.strip():
        return [{"type": "text", "text": text, **marker}]
    return [{"type": "text", "text": shared, **marker}, {"type": "text", "text": rest}]


def _settings(spec: ModelSpec, token_limit: str | None) -> dict[str, Any]:
    for name, reason in _RESERVED.items():
        if name in spec.params:
            raise MindgaugeError(f"{name} cannot be given as a setting of {spec.name}: {reason}.")
    if len(limits := [name for name in TOKEN_LIMITS if name in spec.params]) > 1:
        raise MindgaugeError(f"Give {spec.name} one of {limits[0]} and {limits[1]}, not both.")
    return {token_limit if token_limit and name in TOKEN_LIMITS else name: v for name, v in spec.params.items()}
