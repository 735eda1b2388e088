"""What a test's function receives and may return, and how each API writes it."""

import enum
import json
from dataclasses import dataclass, field
from typing import Any


def _plain(content):
    return content if isinstance(content, str) else "".join(part["text"] for part in content)


@dataclass
class Call:
    """One request, or one line of a batch. Header names are in lower case."""

    path: str
    headers: dict
    body: Any
    batched: bool = False

    @property
    def api(self):
        if self.path.endswith("/chat/completions"):
            return "openai"
        if self.path.endswith("/v1/responses"):
            return "responses"
        return "anthropic" if self.path.endswith("/v1/messages") else None

    @property
    def model(self):
        return self.body["model"] if self.api else None

    @property
    def turns(self):
        return self.body["input" if self.api == "responses" else "messages"]

    @property
    def messages(self):
        """(role, text) pairs. Anthropic's top-level system prompt comes first."""
        system = [("system", _plain(self.body["system"]))] if "system" in self.body else []
        return system + [(message["role"], _plain(message["content"])) for message in self.turns]

    @property
    def text(self):
        return "\n".join(text for _, text in self.messages)

    @property
    def last(self):
        return self.messages[-1][1]


@dataclass
class Say:
    """A well-formed answer. `end` is stop, length, filter or refusal."""

    text: str = ""
    end: str = "stop"
    reasoning: str = ""
    tools: dict = field(default_factory=dict)
    """The arguments of each tool that is called."""


@dataclass
class Raw:
    """A response exactly as given. A body that is neither text nor bytes is sent as JSON."""

    body: Any
    status: int = 200
    headers: dict = field(default_factory=dict)
    sized: bool = True
    """False sends no Content-Length."""


class Fault(enum.Enum):
    RESET = "the connection is dropped before any response"
    STALL = "no response comes until the client leaves"
    HALF = "the connection is dropped in the middle of the body"
    MALFORMED = "HTTP 200 with broken JSON"


def error(status, message="It went wrong.", *, code=None, headers=None):
    """An error whose body both APIs could have sent."""
    return Raw({"type": "error", "error": {"message": message, "type": code, "code": code}}, status, headers or {})


def events(*items):
    """Server-sent events. A string is one event's data; anything else is sent as JSON."""
    lines = [f"data: {item if isinstance(item, str) else json.dumps(item)}\n\n" for item in items]
    return Raw("".join(lines), headers={"Content-Type": "text/event-stream"})


def openai_body(call, say, tokens):
    message = {"role": "assistant", "content": say.text, "refusal": None}
    if say.end == "refusal":
        message |= {"content": None, "refusal": say.text}
    if say.reasoning:
        message["reasoning"] = say.reasoning
    finish = {"stop": "stop", "refusal": "stop", "length": "length", "filter": "content_filter"}[say.end]
    if say.tools:
        functions = [{"name": name, "arguments": json.dumps(given)} for name, given in say.tools.items()]
        message |= {"content": say.text or None, "tool_calls": [{"type": "function", "function": f} for f in functions]}
        finish = finish.replace("stop", "tool_calls")
    return {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 1,
        "model": call.model,
        "choices": [{"index": 0, "finish_reason": finish, "message": message}],
        "usage": {
            "prompt_tokens": tokens.input,
            "completion_tokens": tokens.output,
            "total_tokens": tokens.input + tokens.output,
            "prompt_tokens_details": {"cached_tokens": tokens.cache_read, "cache_write_tokens": tokens.cache_write},
            "completion_tokens_details": {"reasoning_tokens": tokens.reasoning},
        },
    }


def responses_body(call, say, tokens):
    part = (
        {"type": "refusal", "refusal": say.text} if say.end == "refusal" else {"type": "output_text", "text": say.text}
    )
    output = [{"type": "reasoning", "summary": [{"type": "summary_text", "text": say.reasoning}]}] * bool(say.reasoning)
    output += [{"type": "function_call", "name": n, "arguments": json.dumps(given)} for n, given in say.tools.items()]
    cause = {"length": "max_output_tokens", "filter": "content_filter"}.get(say.end)
    status = "incomplete" if cause else "completed"
    return {
        "id": "resp_1",
        "object": "response",
        "model": call.model,
        "status": status,
        "error": None,
        "incomplete_details": cause and {"reason": cause},
        "output": [*output, {"type": "message", "role": "assistant", "status": status, "content": [part]}],
        "usage": {
            "input_tokens": tokens.input,
            "output_tokens": tokens.output,
            "total_tokens": tokens.input + tokens.output,
            "input_tokens_details": {"cached_tokens": tokens.cache_read, "cache_write_tokens": tokens.cache_write},
            "output_tokens_details": {"reasoning_tokens": tokens.reasoning},
        },
    }


def anthropic_body(call, say, tokens):
    content = [{"type": "thinking", "thinking": say.reasoning, "signature": "s"}] if say.reasoning else []
    content += [{"type": "text", "text": say.text}] if say.text else []
    content += [{"type": "tool_use", "id": "t", "name": name, "input": given} for name, given in say.tools.items()]
    normal = "tool_use" if say.tools else "end_turn"
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": call.model,
        "content": content,
        "stop_reason": {"stop": normal, "length": "max_tokens", "filter": "refusal", "refusal": "refusal"}[say.end],
        "stop_sequence": None,
        "usage": {
            "input_tokens": tokens.input - tokens.cache_read - tokens.cache_write,
            "cache_creation_input_tokens": tokens.cache_write,
            "cache_read_input_tokens": tokens.cache_read,
            "output_tokens": tokens.output,
            "output_tokens_details": {"thinking_tokens": tokens.reasoning},
        },
    }
