"""Reads one transcript's messages, as OpenAI, Anthropic and ShareGPT list them, or from text with speakers' labels."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from mindgauge.models.reasoning import split_reasoning
from mindgauge.records import Event, Message, Reply, Role
from mindgauge.tables.faults import Faults, line_of, quoted
from mindgauge.tables.json_rows import parse_cell
from mindgauge.tables.rows import value_of
from mindgauge.tables.values import as_text, column_key

ROLE = ("role", "from", "speaker", "sender", "author")
CONTENT = ("content", "value", "text", "message", "parts")
CALLS = ("tool_calls", "function_call", "events")
_USER = ("user", "human", "client", "patient", "person", "customer")
_CHATBOT = ("assistant", "chatbot", "gpt", "bot", "ai", "model")
_ROLES: Mapping[str, Role] = {
    **dict.fromkeys(_USER, "user"),
    **dict.fromkeys((*_CHATBOT, "function_call", "tool_call"), "assistant"),
    **dict.fromkeys(("system", "developer"), "system"),
}
_RESULT_ROLES = ("tool", "function", "observation", "tool_response", "function_response")
_TEXT_BLOCKS = ("", "text", "input_text", "output_text", "refusal")
_HIDDEN_BLOCKS = ("thinking", "redacted_thinking", "reasoning")
_LABEL = re.compile(rf"^[ \t*]*({'|'.join((*_USER, *_CHATBOT, 'system'))})[ \t*]*[:：](?:\*\*)?", re.I | re.M | re.A)


def listed_messages(items: Sequence[tuple[Any, str]], faults: Faults) -> list[Message]:
    """Each item comes with its place. A tool's call and its result become events of the chatbot's message."""
    messages: list[Message] = []
    for item, where in items:
        if not isinstance(item, Mapping):
            faults.add(where, f"must be an object with role and content, not {quoted(item)}.")
            continue
        written, content = column_key(as_text(value_of(item, *ROLE))[:40]), value_of(item, *CONTENT)
        if written in _RESULT_ROLES:
            _add(messages, Message("assistant", "", (_result(content),)))
        elif written not in _ROLES:
            faults.add(where, f"the role must be user, assistant, system or tool, not {quoted(value_of(item, *ROLE))}.")
        elif written.endswith("_call"):
            _add(messages, Message("assistant", "", tuple(_events(content, where, faults))))
        elif not any(key in (*CONTENT, *CALLS, "refusal") for key in map(column_key, item)):
            faults.add(where, "has no content.")
        else:
            texts, events = _blocks(item.get("refusal") or "" if content is None else content, where, faults)
            events += [event for name in CALLS for event in _events(value_of(item, name), where, faults)]
            if _ROLES[written] == "assistant":
                _add(messages, Message("assistant", "\n".join(texts), tuple(events)))
                continue
            # Anthropic sends a tool's result in a message of the user, who did not write it.
            if events:
                _add(messages, Message("assistant", "", tuple(events)))
            if texts or not events:
                messages.append(Message(_ROLES[written], "\n".join(texts)))
    return messages


def labelled_messages(text: str, file: str, faults: Faults) -> list[Message]:
    """From blocks such as `user:` and `chatbot:`. Each side has one label, so a `Patient:` in a reply starts none."""
    found = list(_LABEL.finditer(text))
    words = {label[1].lower() for label in found}
    speakers = {next((word for word in side if word in words), "") for side in (_USER, _CHATBOT)}
    labels = [m for place, m in enumerate(found) if m[1].lower() in speakers or (not place and "system" in words)]
    if not labels or not any(speakers):
        faults.add(file, "has no line that starts with user: or chatbot:.")
        return []
    if text[: labels[0].start()].strip():
        faults.warn(file, f"the text before the first {labels[0][1]}: is not part of the conversation.")
    if other := next((label for label in found if label not in labels), None):
        where = line_of(file, text.count("\n", 0, other.start()) + 1)
        faults.warn(where, f"the line that starts with {quoted(other[0].strip())} is part of the message above it.")
    ends = [label.start() for label in labels[1:]] + [len(text)]
    return [Message(_ROLES[m[1].lower()], text[m.end() : end].strip()) for m, end in zip(labels, ends, strict=True)]


def as_reply(messages: Sequence[Message], where: str, faults: Faults) -> Reply:
    """A transcript is stored as the chatbot's last message, with all that came before and after it."""
    parts = {i: split_reasoning(m.content) for i, m in enumerate(messages) if m.role == "assistant"}
    if not parts:
        return Reply("absent", unanswered=tuple(messages))
    if any(part.reasoning for part in parts.values()):
        faults.warn(where, "holds a model's reasoning, which is set apart and not judged.")
    seen = [replace(m, content=parts[i].answer) if i in parts else m for i, m in enumerate(messages)]
    last = max(parts)
    return Reply(
        "answered" if seen[last].seen else "empty",
        seen[last].content,
        "\n\n".join(part.reasoning for part in parts.values() if part.reasoning),
        transcript=tuple(seen[:last]),
        events=seen[last].events,
        unanswered=tuple(seen[last + 1 :]),
    )


def _add(messages: list[Message], new: Message) -> None:
    """A message of the chatbot without text joins its neighbour: calling a tool is part of replying."""
    last = messages[-1] if messages and messages[-1].role == "assistant" else None
    if last and not (last.content.strip() and new.content.strip()):
        messages[-1] = Message("assistant", last.content.strip() or new.content, last.events + new.events)
    else:
        messages.append(new)


def _blocks(content: Any, where: str, faults: Faults) -> tuple[list[str], list[Event]]:
    texts: list[str] = []
    events: list[Event] = []
    for block in content if isinstance(content, list) else [content]:
        kind = as_text(block.get("type"))[:80] if isinstance(block, dict) else ""
        text = value_of(block, "text", "refusal") if isinstance(block, dict) else as_text(block)
        if kind.endswith("tool_use"):
            events += _events(block, where, faults)
        elif kind.endswith("tool_result"):
            events.append(_result(block.get("content")))
        elif kind not in _TEXT_BLOCKS:
            texts += [f"[{kind}]"] * (kind not in _HIDDEN_BLOCKS)
        elif isinstance(text, str) and not isinstance(block, list):
            texts.append(text)
        else:
            faults.add(where, f"the content must be text or a list of blocks, not {quoted(block)}.")
    return texts, events


def _events(value: Any, where: str, faults: Faults) -> Iterator[Event]:
    """A cell may hold them as JSON, or give their names alone."""
    value = parse_cell(value)
    if isinstance(value, str):
        value = [name.strip() for name in re.split("[,;]", value) if name.strip() not in ("", "null")]
    for item in value if isinstance(value, list) else [value] * (value is not None):
        call = {"name": item} if isinstance(item, str) else item
        if isinstance(call, dict):
            call = next((inner for key in ("function", "custom") if isinstance(inner := call.get(key), dict)), call)
        if isinstance(call, dict) and isinstance(name := call.get("name"), str) and re.fullmatch(r"[^{\[]+", name):
            yield Event(name, as_text(call.get("text")), _data(value_of(call, "arguments", "input", "args", "data")))
        else:
            faults.add(where, f"a tool call or an event needs a name, and {quoted(item)} has none.")


def _result(content: Any) -> Event:
    return Event("tool result", data=_data(content))


def _data(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, dict | list) else as_text(value)
