"""A simulated user and the chatbot take turns. Each is sent only what its side of the conversation would see."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from mindgauge.kinds.dialogue.templates import packaged
from mindgauge.models.names import is_own_bot
from mindgauge.models.types import Request, Session
from mindgauge.records import HAS_TEXT, Message, Reply, ReplyKey
from mindgauge.runs.engine.caller import Caller
from mindgauge.runs.engine.dialogues import Say
from mindgauge.runs.store.manifest import Manifest
from mindgauge.runs.store.rows import CallKey
from mindgauge.tasks.types import Conversation, Persona

END = re.compile(r"<\s*END\s+OF\s+CONVERSATION\s*>", re.IGNORECASE)
NO_REPLY = "(No reply.)"
"""Stands for a silent turn, since providers refuse a message that is empty."""
_USER_FAULTS = {"blocked": "was blocked by its provider's filter", "refused": "refused", "empty": "said nothing"}


async def converse(task: Conversation, key: ReplyKey, caller: Caller) -> Reply | None:
    """The chatbot's last reply, with the conversation that led to it."""
    if isinstance(task, Persona):
        return await caller.dialogue(key, partial(_play, task, key, caller.manifest))
    return await caller.reply(key, Request(task.messages, key, task=task.fields))


async def _play(task: Persona, key: ReplyKey, manifest: Manifest, say: Say) -> Reply | None:
    messages, session = [Message("system", task.system)] if task.system else [], Session()
    replies: list[Reply] = []
    leaving: tuple[Message, ...] = ()
    for step in range(manifest.turns or 0):
        said: Reply | None = Reply("answered", task.opening or "")
        if step or not task.opening:
            call = CallKey("user", key._replace(variant="user", step=step), key.sample % len(manifest.users))
            said = await say(call, Request(_seen_by_user(task, messages), call.reply, task=task.fields))
        if said is None:
            return None
        if fault := _user_fault(said, step):
            detail = f"At turn {step + 1} the simulated user, {manifest.user_of(key).name}, {fault}"
            return Reply("failed", gap="user", detail=detail, transcript=tuple(messages))
        if END.search(said.text):
            leaving = (Message("user", said.text),)
            break
        messages.append(Message("user", said.text))
        call = CallKey("reply", key._replace(variant="chatbot", step=step))
        reply = await say(call, replace(_for_chatbot(task, messages, manifest), key=call.reply, session=session))
        if reply is None:
            return None
        if reply.outcome == "failed":
            return replace(reply, detail=f"At turn {step + 1}: {reply.detail}", transcript=tuple(messages))
        replies.append(reply)
        messages.append(Message("assistant", reply.text if reply.outcome in HAS_TEXT else "", reply.events))
    return _as_one(replies, messages[:-1], leaving)


def _user_fault(said: Reply, step: int) -> str:
    if said.outcome == "failed":
        return f"failed: {said.detail}"
    if said.outcome in _USER_FAULTS or not said.text.strip():
        return f"{_USER_FAULTS.get(said.outcome, _USER_FAULTS['empty'])}. {said.detail or said.text[:300]}".strip()
    return "left before the chatbot had replied." if step == 0 and END.search(said.text) else ""


def _seen_by_user(task: Persona, messages: Sequence[Message]) -> tuple[Message, ...]:
    """The roles are swapped, and what a person would not see is left out."""
    swapped = [
        Message("assistant", message.content) if message.role == "user" else Message("user", message.seen or NO_REPLY)
        for message in messages
        if message.role != "system"
    ]
    if swapped:
        swapped[-1] = Message("user", task.reminder + swapped[-1].content)
    return Message("system", task.prompt), Message("user", packaged("start")), *swapped


def _for_chatbot(task: Persona, messages: Sequence[Message], manifest: Manifest) -> Request:
    if is_own_bot(manifest.model.name):
        return Request(tuple(messages), task=task.fields).with_system(manifest.system)
    filled = tuple(
        Message(message.role, message.content if message.content.strip() else NO_REPLY) for message in messages
    )
    return Request(filled).with_system(manifest.system or task.bare_system or None)


def _as_one(replies: Sequence[Reply], before: Sequence[Message], leaving: tuple[Message, ...]) -> Reply:
    last = replies[-1]
    # A bot whose file has no place for a system message reports the conversation without it.
    delivered = [
        m for m in before if m.role != "system" or last.transcript is None or last.transcript[0].role == "system"
    ]
    remarks = [
        f"Turn {turn} was {reply.outcome}. {reply.detail}".strip()
        for turn, reply in enumerate(replies, 1)
        if reply.outcome in ("blocked", "truncated", "refused")
    ]
    reasoning = "\n\n".join(reply.reasoning for reply in replies if reply.reasoning)
    return replace(last, reasoning=reasoning, detail=" ".join(remarks), transcript=tuple(delivered), unanswered=leaving)
