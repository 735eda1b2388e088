"""Anthropic's messages API."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from mindgauge.models.completions import Ending, complete
from mindgauge.models.hosted.chat_api import HostedModel, could_be_cached, count, marked_parts
from mindgauge.models.types import Attempt, Completion, Failure, Request, Usage

DEFAULT_MAX_TOKENS = 16_000
"""The API wants a limit. This one leaves room for adaptive thinking, and is added to a thinking budget."""
SMALLEST_CACHED = 512
_ENDINGS: Mapping[str, Ending] = {
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "refusal": "refusal",
}
_UNSUPPORTED_KEYWORDS = ("minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems")


class MessagesModel(HostedModel):
    PATH = "/v1/messages"
    OPTIONAL = {  # noqa: RUF012
        "output_config.format": ("output_config.format", "output format", "json_schema", "structured outputs"),
        "cache_control": ("cache_control",),
    }

    def body(self, request: Request) -> dict[str, Any]:
        turns: list[dict[str, Any]] = [
            {"role": message.role, "content": message.content}
            for message in request.messages
            if message.role != "system"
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

    def read(self, body: dict[str, Any]) -> Attempt:
        stop, blocks, usage = body.get("stop_reason") or "", body["content"], _usage(body.get("usage"))
        if not isinstance(blocks, list) or not (blocks or stop):
            raise TypeError(blocks)
        if stop == "schema_enforcement_failed":
            return Failure("transient", "The answer did not follow its schema.", usage=usage)
        if stop in ("tool_use", "pause_turn"):
            return Failure("rejected", f"The model did not finish its turn ({stop}); no tools are run.", usage=usage)
        attempt = complete(
            "".join(block["text"] for block in blocks if block["type"] == "text"),
            _ENDINGS.get(stop, "stop"),
            reasoning="\n\n".join(block["thinking"] for block in blocks if block["type"] == "thinking"),
            usage=usage,
            served_model=body["model"] if isinstance(body.get("model"), str) else None,
        )
        if isinstance(attempt, Failure) and stop == "model_context_window_exceeded":
            return Failure("too_long", "The conversation is too long for the model's context.", usage=usage)
        if isinstance(attempt, Completion) and (explanation := (body.get("stop_details") or {}).get("explanation")):
            return replace(attempt, detail=f"{attempt.detail} {explanation}")
        return attempt


def _simplified(schema: Any) -> Any:
    """Without the bounds that Anthropic rejects. Whoever reads the answer checks them anyway."""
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
    return Usage(prompt, count(usage.get("output_tokens")), read, written, reasoning) if prompt else None
