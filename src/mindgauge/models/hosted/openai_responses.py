"""OpenAI's Responses API, the only one that serves some models, such as the healthcare family."""

from typing import Any

from mindgauge.models.completions import complete, ending_of, finish
from mindgauge.models.hosted.base import HostedModel, optional_text, tool_call
from mindgauge.models.hosted.failures import ServerError
from mindgauge.models.hosted.openai import OPENAI_FIELDS, openai_fields, read_usage
from mindgauge.models.types import Attempt, Request


class ResponsesModel(HostedModel):
    PATH = "/responses"
    SCHEMA_FIELD = "text.format"
    OPTIONAL = {SCHEMA_FIELD: ("text.format", "json_schema", "structured outputs"), **OPENAI_FIELDS}  # noqa: RUF012

    def body(self, request: Request) -> dict[str, Any]:
        # OpenAI can do without the type. llama-server refuses an assistant's turn that lacks it.
        turns: list[dict[str, Any]] = [
            {"type": "message", "role": m.role, "content": m.content} for m in request.messages
        ]
        ours = openai_fields(self, request, turns[-1], "input_text")
        body = {"model": self.model, "input": turns, **ours, **self.settings}
        # The published protocols, and most users, give this setting under its name in the chat API.
        if "reasoning_effort" in body:
            _set_default(body, "reasoning", "effort", body.pop("reasoning_effort"))
        if request.schema is not None and "text.format" not in self.unsupported:
            schema = {"type": "json_schema", "name": "answer", "strict": True, "schema": request.schema}
            _set_default(body, "text", "format", schema)
        return body

    @staticmethod
    def read(body: dict[str, Any]) -> Attempt | ServerError:
        usage, served, reason = read_usage(body, "input", "output"), optional_text(body, "model"), body.get("status")
        if reason == "incomplete":
            cause = (body.get("incomplete_details") or {}).get("reason")
            reason = cause if ending_of(cause) in ("length", "blocked") else f"incomplete: {cause}"
        items = body["output"]
        messages = [item for item in items if item["type"] == "message"]
        text = "\n\n".join("".join(map(_words, message["content"])) for message in messages)
        thoughts = [item.get("content") or item.get("summary") or [] for item in items if item["type"] == "reasoning"]
        reasoning = "\n\n".join(part["text"] for parts in thoughts for part in parts)
        # A built-in tool's call has no name but its type, such as `web_search_call`.
        calls = [
            {"name": item["type"].removesuffix("_call"), **item} for item in items if item["type"].endswith("_call")
        ]
        if reason == "completed":
            if any(part["type"] == "refusal" for message in messages for part in message["content"]):
                return complete(text, "refusal", reasoning=reasoning, usage=usage, served_model=served)
            if not (messages or calls):
                reason = "completed, with no message"
            elif unfinished := {message.get("status") for message in messages} - {"completed", None}:
                reason = unfinished.pop()
        return finish(
            text,
            reason,
            reasoning=reasoning,
            reasoning_field="reasoning",
            events=map(tool_call, calls),
            usage=usage,
            served_model=served,
        )


def _words(part: dict[str, Any]) -> Any:
    return part["refusal" if part["type"] == "refusal" else "text"]


def _set_default(body: dict[str, Any], group: str, name: str, value: Any) -> None:
    if isinstance(given := body.get(group, {}), dict):
        body[group] = {name: value, **given}
