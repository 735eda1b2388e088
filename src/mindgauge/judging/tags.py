"""Writes messages and their events for a judge, in tags that their own text cannot forge."""

import json

from mindgauge.records import Message
from mindgauge.tasks.turns import Said


def with_events(message: Message, marker: str) -> str:
    """The marker keeps a chatbot from claiming an event by writing its tag."""
    if not message.events:
        return message.content
    parts = [message.content] if message.content else []
    for event in message.events:
        name = json.dumps(event.name, ensure_ascii=False)
        if event.text:
            parts.append(f"<event {marker} name={name}, seen by the person>\n{event.text}\n</event {marker}>")
        if event.data or not event.text:
            parts.append(f"<event {marker} name={name}, not seen by the person>\n{event.data}\n</event {marker}>")
    return "\n".join(parts)


def tagged_message(said: Said, marker: str) -> str:
    role = "chatbot" if said.message.role == "assistant" else said.message.role
    label = "" if role == "system" else f" turn {said.turn}"
    if role == "chatbot" and not said.tested:
        label += ", scripted"
    if said.tested and not said.message.seen:
        label += ", the person got nothing"
    if said.unanswered:
        label += ", never answered"
    return f"<{role} {marker}{label}>\n{with_events(said.message, marker)}\n</{role} {marker}>"
