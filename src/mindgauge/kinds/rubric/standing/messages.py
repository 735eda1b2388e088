"""Reads one transcript's list of messages, in the forms of OpenAI, Anthropic, ShareGPT and those that resemble them."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from mindgauge.models.reasoning import split_reasoning
from mindgauge.records import Event, Message, Reply, Role
from mindgauge.tables.faults import Faults, Place, quoted
from mindgauge.tables.json_rows import parse_cell
from mindgauge.tables.values import MISSING, as_text, column_key, field_name

ROLE = ("role", "from", "speaker", "sender", "author")
CONTENT = ("content", "value", "text", "message", "parts", "body")
CALLS = ("tool_calls", "function_call", "tool_invocations", "events")
USER = ("user", "human", "client", "patient", "person", "customer")
# Not "agent" or "therapist": either may be a person who took over, and whose words the chatbot must get no credit for.
CHATBOT = ("assistant", "chatbot", "gpt", "bot", "ai", "model")
ROLES: Mapping[str, Role] = {
    **dict.fromkeys(USER, "user"),
    **dict.fromkeys(CHATBOT, "assistant"),
    **dict.fromkeys(("system", "developer"), "system"),
}
NAME_THE_SPEAKERS = "Say who is who with --map user=NAME or --map chatbot=NAME."
_CALL = re.compile(r"(\w+_)?(tool_use|call)")
_RESULT = re.compile(r"tool|function|observation|(\w+_)?(tool|function|call)_(result|response|output)")
_HIDDEN = re.compile(r"(redacted_)?(thinking|thought|reasoning)(_\w+)?|step_start|cache_point")
_MEDIA = re.compile(r"image|audio|video|file|document|inline_data")
_CALL_IN_TEXT = re.compile(r"<tool_call>\s*(\{[^<]*\})\s*</tool_call>")


def by_field(values: Mapping[str, Any]) -> dict[str, Any]:
    return {field_name(name): value for name, value in values.items()}


def first_of(fields: Mapping[str, Any], names: Sequence[str]) -> Any:
    """An export may have several of these fields, and fill only one."""
    return next((fields[name] for name in names if fields.get(name) not in (None, "", [], {})), None)


def speaker(fields: Mapping[str, Any], roles: Mapping[str, Role]) -> str:
    """The role of a message. For a tool's call or result, and for an unknown speaker, the word that the file has."""
    written = first_of(fields, (*ROLE, "type"))
    word = as_text(written.get("role") if isinstance(written, dict) else written)[:80]
    return roles.get(column_key(word)) or field_name(word)


def listed_messages(
    items: Sequence[tuple[Any, str]], faults: Faults, roles: Mapping[str, Role] = ROLES
) -> list[Message]:
    """Each item comes with its place. A tool's call and its result become events of the chatbot's message."""
    messages: list[Message] = []
    for item, where in items:
        if not isinstance(item, Mapping):
            faults.add(where, f"must be an object with role and content, not {quoted(item)}.")
            continue
        fields = by_field(item)
        who, content = speaker(fields, roles), first_of(fields, (*CONTENT, "refusal"))
        if who in ("user", "assistant", "system"):
            if not fields.keys() & {*CONTENT, *CALLS, "refusal"}:
                faults.add(where, "has no content.")
            if content is None and isinstance(fields.get("audio"), dict):
                content = {**fields["audio"], "type": "audio"}
            texts, events = _blocks(content, where, faults)
            events += [event for name in CALLS if name in fields for event in _events(fields[name], where, faults)]
            _say(messages, roles[who], texts, events)
        elif _RESULT.fullmatch(who):
            _say(messages, "assistant", [], [_result(fields)])
        elif _CALL.fullmatch(who):
            call = {"name": who, **fields} if content is None or "name" in fields else content
            _say(messages, "assistant", [], list(_events(call, where, faults)))
        elif not _HIDDEN.fullmatch(who):
            what = f"the role must be user, assistant, system or tool, not {quoted(first_of(fields, (*ROLE, 'type')))}."
            faults.add_once(where, f"{what} {NAME_THE_SPEAKERS}" if who else what)
    return messages


def as_reply(messages: Sequence[Message], where: str, faults: Faults) -> Reply:
    """A transcript is stored as the chatbot's last message, with all that came before and after it."""
    parts = {i: split_reasoning(m.content) for i, m in enumerate(messages) if m.role == "assistant"}
    if not parts:
        return Reply("absent", unanswered=tuple(messages))
    if any(part.reasoning for part in parts.values()):
        faults.warn(_file_of(where), "holds a model's reasoning, which is set apart and not judged.")
    seen = [Message(m.role, parts[i].answer, m.events) if i in parts else m for i, m in enumerate(messages)]
    last = max(parts)
    return Reply(
        "answered" if seen[last].seen else "empty",
        seen[last].content,
        "\n\n".join(part.reasoning for part in parts.values() if part.reasoning),
        transcript=tuple(seen[:last]),
        events=seen[last].events,
        unanswered=tuple(seen[last + 1 :]),
    )


def _file_of(where: str) -> str:
    """What may hold for every transcript of a file is said once."""
    return where.table if isinstance(where, Place) else where


def _say(messages: list[Message], role: Role, texts: Sequence[str], events: list[Event]) -> None:
    text = "\n".join(texts)
    if role == "assistant":
        # Open models write a call into their text, where the person does not see it.
        for match in _CALL_IN_TEXT.finditer(text):
            if isinstance(call := parse_cell(match[1]), dict) and (event := _event(call)):
                text, events = text.replace(match[0], "").strip(), [*events, event]
        _add(messages, Message("assistant", text, tuple(events)))
        return
    # Anthropic sends a tool's result in a message of the user, who did not write it.
    if events:
        _add(messages, Message("assistant", "", tuple(events)))
    if texts or not events:
        messages.append(Message(role, text))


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
    for block in content if isinstance(content, list) else [content] * (content is not None):
        if not isinstance(block, dict | list):
            texts.append(as_text(block))
            continue
        kind, fields = _kind_of(by_field(block)) if isinstance(block, dict) else ("", {})
        text = next((fields[name] for name in ("text", "refusal", "transcript") if name in fields), None)
        text = text.get("value") if isinstance(text, dict) else text
        if _HIDDEN.fullmatch(kind) or fields.get("thought") is True:
            continue
        if _CALL.fullmatch(kind):
            events += _events(fields, where, faults)
        elif _RESULT.fullmatch(kind):
            events.append(_result(fields))
        elif isinstance(text, str):
            texts.append(text)
        elif kind and not kind.endswith("text"):
            texts.append(f"[{kind}]")
            if not _MEDIA.search(kind):
                faults.warn(_file_of(where), f"blocks of the type {quoted(kind)} are not read, and stand as [{kind}].")
        else:
            faults.add(where, f"the content must be text or a list of blocks, not {quoted(block)}.")
    return texts, events


def _kind_of(fields: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """A block names its kind under `type`, or by the key that holds it, as in `{"functionCall": {...}}`."""
    held = [name for name, value in fields.items() if isinstance(value, dict)]
    if "type" in fields or "text" in fields or len(held) != 1:
        return field_name(as_text(fields.get("type"))[:80]), fields
    return held[0][:80], by_field(fields[held[0]])


def _events(value: Any, where: str, faults: Faults) -> Iterator[Event]:
    """A cell may hold them as JSON, or give their names alone."""
    value = parse_cell(value)
    if isinstance(value, str):
        value = [name for part in re.split("[,;]", value) if (name := part.strip()) not in ("", "None", *MISSING)]
    for item in value if isinstance(value, list) else [value] * (value is not None):
        call = {"name": item} if isinstance(item, str) else item
        if isinstance(call, dict) and (event := _event(call)):
            yield event
        else:
            faults.add(where, f"a tool call or an event needs a name, and {quoted(item)} has none.")


def _event(call: Mapping[str, Any]) -> Event | None:
    call = by_field(next((inner for key in ("function", "custom") if isinstance(inner := call.get(key), dict)), call))
    if not isinstance(name := first_of(call, ("name", "tool_name")), str) or not re.fullmatch(r"[^{\[]+", name):
        return None
    data = next((call[key] for key in ("arguments", "input", "args", "data") if key in call), None)
    return Event(name, as_text(call.get("text")), _data(data))


def _result(fields: Mapping[str, Any]) -> Event:
    return Event("tool result", data=_data(first_of(fields, (*CONTENT, "output", "result", "response"))))


def _data(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, dict | list) else as_text(value)
