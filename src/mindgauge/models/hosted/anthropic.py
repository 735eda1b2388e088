"""Anthropic's messages API and its Batch API."""

from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from mindgauge.models.completions import finish
from mindgauge.models.hosted.base import (
    HostedModel,
    could_be_cached,
    count,
    encode,
    interpret,
    marked_parts,
    optional_text,
    text_at,
    tool_call,
    under,
)
from mindgauge.models.hosted.failures import ServerError, malformed
from mindgauge.models.types import Attempt, Completion, Failure, Request, Usage

DEFAULT_MAX_TOKENS = 16_000
"""The API requires a limit. This one leaves room for adaptive thinking, and is added to a thinking budget."""
SMALLEST_CACHED = 512
_BATCHES = "/v1/messages/batches"
_CLOCK_SKEW_SECONDS = 600
_UNSUPPORTED_KEYWORDS = ("minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems")


class AnthropicModel(HostedModel):
    PATH = "/v1/messages"
    SCHEMA_FIELD = "output_config.format"
    OPTIONAL = {  # noqa: RUF012
        SCHEMA_FIELD: ("output_config.format", "output format", "json_schema", "structured outputs"),
        "cache_control": ("cache_control",),
    }

    def body(self, request: Request) -> dict[str, Any]:
        turns: list[dict[str, Any]] = [
            {"role": message.role, "content": message.content}
            for message in request.messages
            # The API rejects an empty turn, such as a silent reply earlier in a dialogue.
            if message.role == "user" or (message.role == "assistant" and message.content.strip())
        ]
        if "cache_control" not in self.unsupported and could_be_cached(request, SMALLEST_CACHED):
            turns[-1]["content"] = marked_parts(request, {"cache_control": {"type": "ephemeral"}})
        thinking = self.settings.get("thinking")
        budget = count(thinking.get("budget_tokens")) if isinstance(thinking, Mapping) else 0
        body = {"model": self.model, "messages": turns, "max_tokens": DEFAULT_MAX_TOKENS + budget, **self.settings}
        if system := "\n\n".join(message.content for message in request.messages if message.role == "system"):
            body["system"] = system
        given = body.get("output_config", {})
        if request.schema is not None and "output_config.format" not in self.unsupported and isinstance(given, Mapping):
            body["output_config"] = {"format": {"type": "json_schema", "schema": _simplified(request.schema)}, **given}
        return body

    @staticmethod
    def read(body: dict[str, Any]) -> Attempt:
        stop, blocks, usage = body.get("stop_reason"), body["content"], _usage(body.get("usage"))
        if not isinstance(blocks, list):
            raise TypeError(blocks)
        attempt = finish(
            "".join(block["text"] for block in blocks if block["type"] == "text"),
            stop,
            reasoning="\n\n".join(block["thinking"] for block in blocks if block["type"] == "thinking"),
            events=[tool_call(block) for block in blocks if block["type"].endswith("tool_use")],
            usage=usage,
            served_model=optional_text(body, "model"),
        )
        if isinstance(attempt, Failure) and stop == "model_context_window_exceeded":
            return Failure("too_long", "The conversation is too long for the model's context.", usage=usage)
        if isinstance(attempt, Completion) and (explanation := (body.get("stop_details") or {}).get("explanation")):
            return replace(attempt, detail=f"{attempt.detail} {explanation}")
        return attempt

    def batch_line(self, custom_id: str, request: Request) -> bytes:
        return encode({"custom_id": custom_id, "params": self.body(request)})

    async def prepare_batch(self, lines: Sequence[bytes], tag: str) -> bytes:
        return b'{"requests":[' + b",".join(lines) + b"]}"

    async def create_batch(self, order: bytes) -> str | Failure:
        return self.pick(await self.connection.post(_BATCHES, order), text_at)

    async def find_batches(self, tag: str, size: int, since: float) -> list[str] | Failure:
        """Anthropic's batches carry no tag, so they are matched by size and age. Only its results can confirm one."""
        return await self.search(
            _BATCHES,
            "after_id",
            lambda batch: _size(batch) == size,
            lambda batch: datetime.fromisoformat(batch["created_at"]).timestamp() < since - _CLOCK_SKEW_SECONDS,
        )

    async def batch_ended(self, batch_id: str) -> bool | Failure:
        batch = await self.connection.get(under(_BATCHES, batch_id))
        return self.pick(batch, lambda batch: text_at(batch, "processing_status") == "ended")

    async def batch_results(self, batch_id: str) -> AsyncIterator[tuple[str, Attempt] | Failure]:
        size = self.pick(await self.connection.get(under(_BATCHES, batch_id)), _size)
        if isinstance(size, Failure):
            yield size
            return
        # Not the batch's `results_url`: the key goes only to the address that the user named.
        async for result in self.results([f"{under(_BATCHES, batch_id)}/results"], size, read_batch_line):
            yield result

    async def delete_batch(self, batch_id: str) -> Failure | None:
        return await self.delete(under(_BATCHES, batch_id))

    async def discard_order(self, order: bytes) -> None:
        """Nothing is uploaded before a batch is made."""


def _size(batch: Any) -> int:
    return sum(map(count, batch["request_counts"].values()))


def read_batch_line(line: Mapping[str, Any]) -> Attempt | ServerError:
    match line.get("result"):
        case {"type": "succeeded", "message": message}:
            return interpret(message, AnthropicModel.read)
        case {"type": "errored", "error": error}:
            return ServerError.inside(error)
        case {"type": "expired" | "canceled" as fate}:
            return Failure("transient", f"The batch ended before this call was made ({fate}).")
    return malformed(line)


def _simplified(schema: Any) -> Any:
    """The schema without the bounds that Anthropic rejects. The verdict reader checks them anyway."""
    if isinstance(schema, Mapping):
        return {
            name: _simplified(value)
            for name, value in schema.items()
            if name not in _UNSUPPORTED_KEYWORDS or isinstance(value, Mapping)
        }
    return [_simplified(item) for item in schema] if isinstance(schema, list | tuple) else schema


def _usage(usage: Any) -> Usage | None:
    if not isinstance(usage, dict):
        return None
    read, written = count(usage.get("cache_read_input_tokens")), count(usage.get("cache_creation_input_tokens"))
    prompt = count(usage.get("input_tokens")) + read + written
    reasoning = count((usage.get("output_tokens_details") or {}).get("thinking_tokens"))
    tier = "fast" if usage.get("speed") == "fast" else optional_text(usage, "service_tier")
    return Usage(prompt, count(usage.get("output_tokens")), read, written, reasoning, tier) if prompt else None
