"""What `python/` and `http/` bots share: one session for a whole conversation, in which each message is sent once."""

import json
import uuid
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

from mindgauge.models.completions import LARGEST_RESPONSE, TOO_LARGE, Ending, complete
from mindgauge.models.redaction import Redactor
from mindgauge.models.types import Attempt, Completion, Failure, Model, ModelSpec, Request, Session
from mindgauge.records import Event, Message


class Bot(ABC):
    def __init__(self, spec: ModelSpec, redactor: Redactor, *, has_session: bool) -> None:
        self.spec, self._redactor, self.has_session = spec, redactor, has_session

    @abstractmethod
    async def send(self, request: Request, session: Session, *, is_new: bool) -> Attempt:
        """Asks for one reply. A new session comes with a fresh id, which the bot may replace with its own."""

    async def generate(self, request: Request) -> Attempt:
        if request.session is not None:
            return await self._next_turn(request, request.session)
        if self.spec.history == "replay":
            return await self._replay(request)
        return await self._send(request, Session(), is_new=True)

    async def _replay(self, request: Request) -> Attempt:
        """Sends the user's turns one by one. The bot's own replies take the place of the script's."""
        *earlier, last = (message for message in request.messages if message.role != "assistant")
        session, transcript = Session(), list[Message]()
        for message in earlier:
            transcript.append(message)
            if message.role == "user":
                attempt = await self._next_turn(replace(request, messages=tuple(transcript)), session)
                if isinstance(attempt, Failure):
                    return attempt
                transcript.append(Message("assistant", attempt.text, attempt.events))
        conversation = (*transcript, last)
        attempt = await self._next_turn(replace(request, messages=conversation), session)
        return attempt if isinstance(attempt, Failure) else replace(attempt, transcript=conversation)

    async def _next_turn(self, request: Request, session: Session) -> Attempt:
        turn = sum(message.role == "user" for message in request.messages)
        is_new = turn <= 1 or session.id == ""
        # Nobody knows whether a bot kept a message that it failed to answer, so that session cannot go on.
        if self.has_session and turn > 1 and session.next_turn != turn:
            return Failure("session_lost", f"The bot's session was lost at turn {turn}. {session.failure}".strip())
        session.next_turn, session.failure = None, "No answer came in time (--timeout)."
        attempt = await self._send(request, session, is_new=is_new)
        if isinstance(attempt, Failure):
            session.failure = attempt.message
        else:
            session.next_turn, session.failure = turn + 1, ""
        return attempt

    async def _send(self, request: Request, session: Session, *, is_new: bool) -> Attempt:
        if is_new:
            session.id, session.cookies = str(uuid.uuid4()), None
        return self._redactor.attempt(await self.send(request, session, is_new=is_new))


def has_session(model: Model) -> bool:
    """Whether the model remembers a conversation itself, so that it cannot go on from stored turns."""
    return isinstance(model, Bot) and model.has_session


def completed(text: str, events: Sequence[Event] = (), ending: Ending = "unknown", reasoning: str = "") -> Attempt:
    if len(text) + sum(len(part) for event in events for part in event) > LARGEST_RESPONSE:
        return TOO_LARGE
    if ending == "blocked":
        outcome: Literal["empty", "blocked"] = "empty" if is_seen(events) else "blocked"
        return Completion(outcome, detail="The bot's filter withheld the text.", events=tuple(events))
    attempt = complete(text, ending, reasoning=reasoning)
    return attempt if isinstance(attempt, Failure) else replace(attempt, events=tuple(events))


def is_seen(events: Sequence[Event]) -> bool:
    return any(event.text.strip() for event in events)


def event_of(name: str, fields: Mapping[str, Any]) -> Event:
    """The person saw the event's `text`, and none of its other fields."""
    text = fields["text"] if isinstance(fields.get("text"), str) else ""
    hidden = {key: value for key, value in fields.items() if value is not None and (key, value) != ("text", text)}
    return Event(name, text, as_text(hidden) if hidden else "")


def as_text(value: Any) -> str:
    try:
        return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
    except (TypeError, ValueError, RecursionError):
        return f"({type(value).__name__} that cannot be written as JSON)"
