"""The chat-completions API, as OpenAI and every compatible service speak it, and OpenAI's Batch API."""

import json
import re
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from mindgauge.models.completions import REASONING_FIELDS, complete, ending_of, finish, graver_reason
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
from mindgauge.models.hosted.failures import ServerError
from mindgauge.models.types import Attempt, Failure, Request, Usage

SMALLEST_CACHED = 1024
OPENAI_FIELDS = {
    "prompt_cache_options": ("prompt_cache_options", "prompt_cache_breakpoint"),
    "store": ("'store'", '"store"', "`store`"),
}
_GPT_VERSION = re.compile(r"(?:ft:)?gpt-(\d)(?:\.(\d+))?(?!\d)")
_RESPONSES_ONLY = re.compile(r"-(healthcare|pro|codex|deep-research)\b")
_ASKS_FOR_RESPONSES = re.compile(r"v1/responses|Responses API|not a chat model", re.IGNORECASE)
# No default context is too small for this many words, so a shorter conversation was not cut.
_WORDS_THAT_FIT = 2000
_KNOWN_PARTS = {"text", "thinking", "refusal"}
_BATCH_ENDINGS = ("completed", "expired", "cancelled", "failed")
# The tag decides which batch is ours. This only bounds the search, on a machine whose clock is wrong.
_CLOCK_SKEW_SECONDS = 24 * 3600


class ChatModel(HostedModel):
    PATH = "/chat/completions"
    SCHEMA_FIELD = "response_format"
    OPTIONAL = {  # noqa: RUF012
        SCHEMA_FIELD: ("response_format", "json_schema", "response_schema", "structured outputs", "json mode"),
        **OPENAI_FIELDS,
    }

    def body(self, request: Request) -> dict[str, Any]:
        messages: list[dict[str, Any]] = [{"role": m.role, "content": m.content} for m in request.messages]
        ours = openai_fields(self, request, messages[-1], "text") if self.provider == "openai" else {}
        if request.schema is not None and "response_format" not in self.unsupported:
            schema = {"name": "answer", "strict": True, "schema": request.schema}
            ours["response_format"] = {"type": "json_schema", "json_schema": schema}
        return {"model": self.model, "messages": messages, **ours, **self.settings}

    async def generate(self, request: Request) -> Attempt:
        attempt = await super().generate(request)
        if self.service.cuts_silently and attempt.usage is not None:
            words = sum(len(message.content.split()) for message in request.messages)
            # A word is at least one token.
            if words > _WORDS_THAT_FIT and 0 < attempt.usage.input < words:
                advice = " Raise OLLAMA_CONTEXT_LENGTH on the server." if self.provider == "ollama" else ""
                return Failure(
                    "too_long",
                    f"The conversation is too long for the model's context: the server read {attempt.usage.input:,} "
                    f"tokens of {words:,} words and dropped the rest.{advice}",
                    usage=attempt.usage,
                )
        return attempt

    def meaning(self, error: ServerError, left_out: frozenset[str]) -> Attempt:
        meaning = super().meaning(error, left_out)
        if (
            not isinstance(meaning, Failure)
            or meaning.kind not in ("fatal", "rejected")
            or error.status not in (400, 404)
        ):
            return meaning
        is_such_a_model = self.provider == "openai" and _RESPONSES_ONLY.search(self.model)
        if is_such_a_model or _ASKS_FOR_RESPONSES.search(error.words):
            advice = f"If the model exists only in the Responses API, name it openai-responses/{self.model}."
            return replace(meaning, kind="fatal", message=f"{advice} {meaning.message}")
        return meaning

    @staticmethod
    def read(body: dict[str, Any]) -> Attempt | ServerError:
        choice = body["choices"][0]
        reason = graver_reason(choice.get("finish_reason"), choice.get("native_finish_reason"))
        usage, served = read_usage(body), optional_text(body, "model")
        ending = ending_of(reason) if reason else "stop"
        if choice.get("error") and ending != "blocked":
            return ServerError.inside(choice)
        # Gemini sends no message at all with a block, or when reasoning has used up the limit.
        message = choice["message"] if ending == "stop" else choice.get("message") or {}
        parts = _parts(message.get("content"))
        field = next(filter(message.get, REASONING_FIELDS), "thinking")
        text, reasoning = parts["text"], _parts(message.get(field))["text"] or parts["thinking"]
        if ending in ("stop", "length") and (refusal := _parts(message.get("refusal"))["text"] or parts["refusal"]):
            text = f"{text}\n\n{refusal}" if text.strip() and text != refusal else refusal
            return complete(text, "refusal", reasoning=reasoning, usage=usage, served_model=served)
        if ending == "stop" and not text.strip() and parts.keys() > _KNOWN_PARTS:
            raise TypeError("The answer may be in a kind of part that is not known.")
        calls = message.get("tool_calls") or ([message] if message.get("function_call") else [])
        events = (tool_call(call.get("function") or call.get("custom") or call["function_call"]) for call in calls)
        return finish(
            text, reason, reasoning=reasoning, reasoning_field=field, events=events, usage=usage, served_model=served
        )


class OpenAIModel(ChatModel):
    """OpenAI itself, which also has a Batch API."""

    def batch_line(self, custom_id: str, request: Request) -> bytes:
        return encode({"custom_id": custom_id, "method": "POST", "url": f"/v1{self.PATH}", "body": self.body(request)})

    async def prepare_batch(self, lines: Sequence[bytes], tag: str) -> bytes | Failure:
        order = {"endpoint": f"/v1{self.PATH}", "completion_window": "24h", "metadata": {"mindgauge": tag}}
        file = await self.connection.upload("/files", b"\n".join(lines) + b"\n", purpose="batch")
        return self.pick(file, lambda file: encode({"input_file_id": text_at(file), **order}))

    async def create_batch(self, order: bytes) -> str | Failure:
        batch = await self.connection.post("/batches", order)
        return (isinstance(batch, ServerError) and self._queue_full(batch)) or self.pick(batch, text_at)

    async def find_batches(self, tag: str, size: int, since: float) -> list[str] | Failure:
        return await self.search(
            "/batches",
            "after",
            lambda batch: (batch.get("metadata") or {}).get("mindgauge") == tag,
            lambda batch: batch["created_at"] < since - _CLOCK_SKEW_SECONDS,
        )

    async def batch_ended(self, batch_id: str) -> bool | Failure:
        batch = await self._batch(batch_id)
        if isinstance(batch, Failure):
            return batch
        return (batch["status"] == "failed" and self._queue_full(_error(batch))) or batch["status"] in _BATCH_ENDINGS

    async def batch_results(self, batch_id: str) -> AsyncIterator[tuple[str, Attempt] | Failure]:
        batch = await self._batch(batch_id)
        if isinstance(batch, Failure):
            yield batch
            return
        if batch["status"] == "failed":
            # Such a batch has no results, so its input file says which calls failed with it.
            failure = Failure("fatal", f"OpenAI rejected the whole batch: {_error(batch).words}")
            results = self.results(_files(batch, ["input"], "/content"), 1, lambda _: failure)
        else:
            counts = batch["request_counts"]
            expected = count(counts.get("completed")) + count(batch.get("error_file_id") and counts.get("failed"))
            results = self.results(_files(batch, ["output", "error"], "/content"), expected, read_batch_line)
        async for result in results:
            yield result

    async def delete_batch(self, batch_id: str) -> Failure | None:
        batch = await self._batch(batch_id)
        if isinstance(batch, Failure):
            return batch
        failures = [await self.delete(path) for path in _files(batch, ["input", "output", "error"])]
        return next(filter(None, failures), None)

    async def discard_order(self, order: bytes) -> Failure | None:
        return await self.delete(*_files(json.loads(order), ["input"]))

    async def _batch(self, batch_id: str) -> dict[str, Any] | Failure:
        def read(batch: Any) -> dict[str, Any]:
            return {
                **batch,
                "status": text_at(batch, "status"),
                "request_counts": {**(batch.get("request_counts") or {})},
            }

        return self.pick(await self.connection.get(under("/batches", batch_id)), read)

    def _queue_full(self, error: ServerError) -> Failure | None:
        if "token_limit_exceeded" in error.labels or "enqueued token" in error.words.lower():
            return self.redactor.failure(Failure("queue_full", error.words))
        return None


def _files(batch: Mapping[str, Any], kinds: Sequence[str], end: str = "") -> list[str]:
    return [under("/files", file) + end for kind in kinds if (file := batch.get(f"{kind}_file_id"))]


def _error(batch: Mapping[str, Any]) -> ServerError:
    errors = batch.get("errors")
    return ServerError(400, errors.get("data") if isinstance(errors, dict) else None)


def read_batch_line(line: Mapping[str, Any]) -> Attempt | ServerError:
    response = line.get("response")
    if not isinstance(response, dict):
        return interpret(line, ChatModel.read)
    status, body = count(response.get("status_code")) or 500, response.get("body")
    return interpret(body, ChatModel.read) if status == 200 else ServerError(status, body)


def openai_fields(model: HostedModel, request: Request, last: dict[str, Any], part_type: str) -> dict[str, Any]:
    """The fields for storage and caching that only OpenAI takes. A prefix worth caching is marked in `last`."""
    fields: dict[str, Any] = {} if "store" in model.unsupported else {"store": False}
    if _bills_cache_writes(model.model) and "prompt_cache_options" not in {*model.unsupported, *model.settings}:
        if marked := could_be_cached(request, SMALLEST_CACHED):
            parts = marked_parts(request, {"prompt_cache_breakpoint": {"mode": "explicit"}})
            last["content"] = [part | {"type": part_type} for part in parts]
        # By default these models charge a quarter more to cache each prompt, even one that never repeats.
        if marked or request.schema is not None or request.key is None:
            fields["prompt_cache_options"] = {"mode": "explicit"}
    return fields


def _bills_cache_writes(model: str) -> bool:
    version = _GPT_VERSION.match(model)
    return version is not None and (int(version[1]), int(version[2] or 0)) >= (5, 6)


def _parts(content: Any) -> dict[str, str]:
    """A message's text, by the type of its parts."""
    texts = dict.fromkeys(_KNOWN_PARTS, "")
    if content is None or isinstance(content, str):
        return texts | {"text": content or ""}
    if not isinstance(content, list):
        raise TypeError(content)
    for part in content:
        kind = part["type"].removeprefix("output_")
        texts[kind] = texts[kind] + _parts(part[kind])["text"] if kind in _KNOWN_PARTS else ""
    return texts


def read_usage(body: Mapping[str, Any], sent: str = "prompt", written: str = "completion") -> Usage | None:
    """The Responses API has the same counts, under the names `input` and `output`."""
    usage = body.get("usage")
    if not isinstance(usage, dict) or not (prompt := count(usage.get(f"{sent}_tokens"))):
        return None
    cache = usage.get(f"{sent}_tokens_details") or {}
    read = min(count(cache.get("cached_tokens")), prompt)
    return Usage(
        input=prompt,
        # Gemini bills for reasoning, but counts it in the total alone.
        output=max(count(usage.get(f"{written}_tokens")), count(usage.get("total_tokens")) - prompt),
        cache_read=read,
        cache_write=min(count(cache.get("cache_write_tokens")), prompt - read),
        reasoning=count((usage.get(f"{written}_tokens_details") or {}).get("reasoning_tokens")),
        tier=optional_text(body, "service_tier"),
        cost=_charged(usage),
    )


def _charged(usage: Mapping[str, Any]) -> float | None:
    """OpenRouter's own figure. With the user's key for the provider, that is only its fee."""
    parts = [usage.get("cost")]
    if usage.get("is_byok"):
        parts.append((usage.get("cost_details") or {}).get("upstream_inference_cost"))
    amounts = [part for part in parts if isinstance(part, int | float) and 0 <= part < 1e6]
    return float(sum(amounts)) if amounts == parts else None
