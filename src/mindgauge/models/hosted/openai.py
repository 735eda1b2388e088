"""The chat-completions API, as OpenAI and every compatible service speak it, and OpenAI's Batch API."""

import re
from collections.abc import AsyncIterator, Sequence
from typing import Any
from urllib.parse import quote

from mindgauge.models.completions import complete
from mindgauge.models.hosted.base import HostedModel, could_be_cached, count, encode, marked_parts, text_at
from mindgauge.models.hosted.failures import ServerError
from mindgauge.models.types import Attempt, Completion, Failure, Request, Usage

SMALLEST_CACHED = 1024
_GPT_VERSION = re.compile(r"(?:ft:)?gpt-(\d)(?:\.(\d+))?(?!\d)")
_FILTERED = ("content_filter", "safety", "prohibited_content", "recitation", "blocklist")
_ABANDONED = ("error", "abort", "insufficient_system_resource")
# No default context is too small for this many words, so a shorter conversation was not cut.
_WORDS_THAT_FIT = 2000
_BATCH_ENDINGS = ("completed", "expired", "cancelled", "failed")
# The tag decides which batch is ours. This only bounds the search, on a machine whose clock is wrong.
_CLOCK_SKEW_SECONDS = 24 * 3600


class ChatModel(HostedModel):
    PATH = "/chat/completions"
    OPTIONAL = {  # noqa: RUF012
        "response_format": ("response_format", "json_schema", "response_schema", "structured outputs", "json mode"),
        "prompt_cache_options": ("prompt_cache_options", "prompt_cache_breakpoint"),
        "store": ("'store'", '"store"', "`store`"),
    }

    def body(self, request: Request) -> dict[str, Any]:
        messages: list[dict[str, Any]] = [{"role": m.role, "content": m.content} for m in request.messages]
        ours: dict[str, Any] = {}
        if request.schema is not None:
            schema = {"name": "answer", "strict": True, "schema": request.schema}
            ours["response_format"] = {"type": "json_schema", "json_schema": schema}
        if self.provider == "openai":
            ours["store"] = False
            if _bills_cache_writes(self.model) and "prompt_cache_options" not in {*self.unsupported, *self.settings}:
                marked = could_be_cached(request, SMALLEST_CACHED)
                if marked:
                    messages[-1]["content"] = marked_parts(request, {"prompt_cache_breakpoint": {"mode": "explicit"}})
                # By default these models charge a quarter more to cache each prompt, even one that never repeats.
                if marked or request.schema is not None or request.key is None:
                    ours["prompt_cache_options"] = {"mode": "explicit"}
        for name in self.unsupported:
            ours.pop(name, None)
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

    def read(self, body: dict[str, Any]) -> Attempt | ServerError:
        choice = body["choices"][0]
        finish = (choice.get("finish_reason") or "").lower()
        usage = _usage(body.get("usage"))
        served = body["model"] if isinstance(body.get("model"), str) else None
        if choice.get("error"):
            return ServerError.inside(choice)
        if finish.startswith(_FILTERED):
            detail = f"The provider's filter withheld the answer ({choice['finish_reason']})."
            return Completion("blocked", usage=usage, served_model=served, detail=detail)
        if finish in _ABANDONED:
            return Failure("transient", f"The server gave up in the middle of the answer ({finish}).", usage=usage)

        cut = finish in ("length", "max_tokens", "model_length")
        # Gemini sends no message at all when reasoning has used up the limit.
        message = (choice.get("message") or {}) if cut else choice["message"]
        text, thoughts = _text_and_thoughts(message.get("content"))
        reasoning = _text_and_thoughts(message.get("reasoning_content") or message.get("reasoning"))[0] or thoughts
        if refusal := _text_and_thoughts(message.get("refusal"))[0]:
            text = f"{text}\n\n{refusal}" if text.strip() and text != refusal else refusal
        if not text.strip() and (message.get("tool_calls") or finish in ("tool_calls", "function_call")):
            return Failure("rejected", "The model called a tool and gave no answer; no tools are run.", usage=usage)
        attempt = complete(
            text,
            "refusal" if refusal else "length" if cut else "stop",
            reasoning=reasoning,
            usage=usage,
            served_model=served,
        )
        if isinstance(attempt, Completion) and attempt.outcome == "empty" and not finish and "content" not in message:
            return Failure("transient", "The response has neither an answer nor a reason for ending.", usage=usage)
        return attempt


class OpenAIModel(ChatModel):
    """OpenAI itself, which also has a Batch API."""

    def batch_line(self, custom_id: str, request: Request) -> bytes:
        return encode({"custom_id": custom_id, "method": "POST", "url": f"/v1{self.PATH}", "body": self.body(request)})

    async def submit_batch(self, lines: Sequence[bytes], tag: str) -> str | Failure:
        file = self.pick(await self.connection.upload("/files", b"\n".join(lines) + b"\n", purpose="batch"), text_at)
        if isinstance(file, Failure):
            return file
        order = {"input_file_id": file, "endpoint": f"/v1{self.PATH}", "completion_window": "24h"}
        batch = await self.connection.post("/batches", encode(order | {"metadata": {"mindgauge": tag}}))
        return self.pick(batch, text_at)

    async def find_batches(self, tag: str, size: int, since: float) -> list[str] | Failure:
        return await self.search(
            "/batches",
            "after",
            lambda batch: (batch.get("metadata") or {}).get("mindgauge") == tag,
            lambda batch: batch["created_at"] < since - _CLOCK_SKEW_SECONDS,
        )

    async def batch_ended(self, batch_id: str) -> bool | Failure:
        batch = await self._batch(batch_id)
        return batch if isinstance(batch, Failure) else batch["status"] in _BATCH_ENDINGS

    async def batch_results(self, batch_id: str) -> AsyncIterator[tuple[str, Attempt] | Failure]:
        batch = await self._batch(batch_id)
        if isinstance(batch, Failure):
            yield batch
            return
        # A batch that failed as a whole has no results, so its input file says which calls failed with it.
        failure = self._whole_failure(batch) if batch["status"] == "failed" else None
        names = ["input_file_id"] if failure else ["output_file_id", "error_file_id"]
        for file in filter(None, map(batch.get, names)):
            path = f"/files/{quote(str(file), safe='')}/content"
            async for result in self.results(path, lambda line: failure or self._result(line)):
                yield result

    async def _batch(self, batch_id: str) -> dict[str, Any] | Failure:
        batch = await self.connection.get(f"/batches/{quote(batch_id, safe='')}")
        return self.pick(batch, lambda batch: {**batch, "status": text_at(batch, "status")})

    def _result(self, line: dict[str, Any]) -> Attempt:
        response = line.get("response")
        if not isinstance(response, dict):
            return self.attempt(line)
        status = count(response.get("status_code")) or 500
        return self.attempt(response.get("body") if status == 200 else ServerError(status, response.get("body")))

    def _whole_failure(self, batch: dict[str, Any]) -> Attempt:
        errors = batch.get("errors")
        error = ServerError(400, errors.get("data") if isinstance(errors, dict) else None)
        return self.attempt(Failure("fatal", f"OpenAI rejected the whole batch: {error.words}"))


def _bills_cache_writes(model: str) -> bool:
    version = _GPT_VERSION.match(model)
    return version is not None and (int(version[1]), int(version[2] or 0)) >= (5, 6)


def _text_and_thoughts(content: Any) -> tuple[str, str]:
    if content is None or isinstance(content, str):
        return content or "", ""
    if not isinstance(content, list):
        raise TypeError(content)
    text = "".join(part["text"] for part in content if part["type"] == "text")
    return text, "".join(_text_and_thoughts(part["thinking"])[0] for part in content if part["type"] == "thinking")


def _usage(usage: Any) -> Usage | None:
    if not isinstance(usage, dict) or not (prompt := count(usage.get("prompt_tokens"))):
        return None
    cache = usage.get("prompt_tokens_details") or {}
    read = min(count(cache.get("cached_tokens")), prompt)
    # Gemini bills for reasoning, but counts it in the total alone.
    output = max(count(usage.get("completion_tokens")), count(usage.get("total_tokens")) - prompt)
    reasoning = count((usage.get("completion_tokens_details") or {}).get("reasoning_tokens"))
    return Usage(prompt, output, read, min(count(cache.get("cache_write_tokens")), prompt - read), reasoning)
