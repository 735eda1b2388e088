"""Reads a bot's response, or one event of its stream: the text, the events, and how it ended."""

import re
from collections.abc import AsyncIterator, Collection, Iterator
from dataclasses import dataclass
from typing import Any

from aiohttp import ClientResponse

from mindgauge.models.bots.http_file import BotFile, texts_in
from mindgauge.models.bots.sessions import as_text, completed, event_of, is_seen
from mindgauge.models.completions import (
    FAILED,
    LARGEST_RESPONSE,
    REASONING_FIELDS,
    TOO_LARGE,
    Ending,
    ending_of,
    graver_reason,
    unless_lost,
)
from mindgauge.models.hosted.failures import ServerError, parse_body
from mindgauge.models.types import Attempt, Failure
from mindgauge.records import Event

FINISH_REASONS = ("finish_reason", "finishReason", "stop_reason", "stopReason", "done_reason")
_WRAPPERS = {"response", "data", "result", "payload", "run", "choices", "candidates", "message", "delta"}
_SUCCEEDED = {"ok", "success", "successful", "succeeded", "done", "ended", "final", "idle", "true", "0", "200"}
_ABSENT = object()
_ARGUMENTS = ("arguments", "input", "args")


@dataclass
class BadResponse(Exception):
    failure: Failure


async def read_whole(response: ClientResponse, bot: BotFile) -> Attempt:
    """Reads a response that is not a stream. Raises ServerError or BadResponse if the bot reports a failure."""
    if not bot.reply and response.content_type != "text/plain":
        return Failure(
            "rejected", f"`reply` is empty, which means plain text, but the bot sent {response.content_type}."
        )
    text = await read_text(response)
    if not bot.reply:
        return completed(text)
    body = parse_body(text)
    ending, reply, events = read_ending(body, bot), at_path(body, bot.reply, _ABSENT), read_events(body, bot)
    if isinstance(reply, str):
        field, reasoning = read_reasoning(body)
        attempt = completed(reply, events, ending or "unknown", reasoning)
        return unless_lost(attempt, has_ended=is_seen(events) or not promises_more(body, ending), reasoning_in=field)
    # A path that leads nowhere is far more often wrong than a sign of a silent bot, and must not score 0.
    if (reply is None and events) or (reply in (None, _ABSENT) and (is_seen(events) or ending == "blocked")):
        return completed("", events, ending or "unknown")
    if isinstance(body, str):
        return Failure("transient", f"The response is not JSON: {body}")
    return Failure("rejected", f"The response has no text at {bot.reply!r}: {text}")


async def read_text(response: ClientResponse) -> str:
    content = b"".join([chunk async for chunk in chunks(response, LARGEST_RESPONSE)])
    try:
        return content.decode(response.charset or "utf-8", errors="replace").removeprefix("\ufeff")
    except LookupError:
        return content.decode(errors="replace")


async def chunks(response: ClientResponse, limit: int) -> AsyncIterator[bytes]:
    async for chunk in response.content.iter_any():
        limit -= len(chunk)
        if limit < 0:
            raise BadResponse(TOO_LARGE)
        yield chunk


def at_path(value: Any, path: str, absent: Any = None) -> Any:
    """The value at a path such as `choices.0.text` or `choices[0].text`."""
    for step in re.findall(r"[^.\[\]]+", path.removeprefix("$")):
        try:
            value = value[int(step)] if isinstance(value, list) else value.get(step, absent)
        except (AttributeError, IndexError, ValueError):
            return absent
    return value


def read_ending(body: Any, bot: BotFile, *, closing: bool = False) -> Ending | None:
    """How the reply ended, if the body says so. Raises ServerError or BadResponse if it did not end normally.

    A finish reason, and the status of a stream's closing event, must be known to be normal. Any other status may be
    a step on the way, such as `typing`, and so fails only if it says that something failed.
    """
    ending = None
    for part in wrapped_parts(body):
        if error := part.get("error") or part.get("errors"):
            raise ServerError.inside({**part, "error": error})
        reason = next(filter(None, map(part.get, FINISH_REASONS)), at_path(part, "incomplete_details.reason"))
        reason = graver_reason(reason, part.get("native_finish_reason"))
        if reason and not (ending := "stop" if reason in bot.endings else ending_of(reason)):
            raise abnormal(reason)
        if part.get("success") is False or part.get("ok") is False:
            raise abnormal(part)
        if ending not in ("length", "blocked"):
            ending = _read_status(part, bot, closing) or ending
    return ending


def promises_more(body: Any, ending: Ending | None) -> bool:
    """Whether it says, with `"finish_reason": null` or `"done": false`, that the reply has not ended."""
    return ending is None and any(
        part.get("done") is False or (part.keys() & FINISH_REASONS and part.get("done") is not True)
        for part in wrapped_parts(body)
    )


def read_reasoning(body: Any) -> tuple[str | None, str]:
    """The field that holds a model's reasoning, and its text."""
    texts = ((field, part.get(field)) for part in wrapped_parts(body) for field in REASONING_FIELDS)
    return next(((field, text) for field, text in texts if isinstance(text, str) and text), (None, ""))


def _read_status(part: dict[str, Any], bot: BotFile, closing: bool) -> Ending | None:
    for key in ("status", "state", "reason"):
        if not isinstance(part.get(key), str | int) or (word := str(part[key])) in ("", *bot.endings):
            continue
        ending = "stop" if word.lower() in _SUCCEEDED else ending_of(word)
        if says_failed(word) or (closing and key == "status" and ending is None):
            raise abnormal(word)
        if closing and ending in ("length", "blocked"):
            return ending
    return None


def says_failed(word: str) -> bool:
    return bool(re.fullmatch(r"[45]\d\d", word) or (len(word.split()) <= 3 and FAILED.search(word)))


def abnormal(said: object) -> BadResponse:
    advice = "If that is a normal ending of your bot, list it under `endings` in its file."
    return BadResponse(Failure("transient", f"The reply did not end normally: the bot says {said!r}. {advice}"))


def wrapped_parts(body: Any, depth: int = 3) -> Iterator[dict[str, Any]]:
    """The body, and the objects in which servers wrap a reply. A status elsewhere is about something else."""
    body = body[0] if isinstance(body, list) and body else body
    if isinstance(body, dict) and depth >= 0:
        yield body
        for key, inner in body.items():
            if key in _WRAPPERS:
                yield from wrapped_parts(inner, depth - 1)


def find(body: Any, labels: Collection[str], path: str) -> Any:
    """The value at a path. In a stream, the path may begin with the name of the streamed event."""
    for label in labels:
        if path == label:
            return body or True
        if path.startswith(f"{label}.") and (found := at_path(body, path.removeprefix(label))):
            return found
    return at_path(body, path)


def read_events(body: Any, bot: BotFile, labels: Collection[str] = ()) -> list[Event]:
    """The events that the bot's file maps. One has occurred if its value is not null, false, 0 or empty."""
    events = []
    for name, place in bot.events.items():
        found = find(body, labels, place.path)
        for value in filter(None, found if isinstance(found, list) else [found]):
            call = value.get("function", value) if isinstance(value, dict) else None
            if isinstance(call, dict) and call.get("name") and (call is not value or call.keys() & _ARGUMENTS):
                arguments = next(filter(None, map(call.get, _ARGUMENTS)), "")
                events += [Event(str(call["name"]), data=as_text(arguments))]
                if name == call["name"]:
                    continue
            if name != "tool_calls":
                events.append(_event(name, value, place.seen))
    return events


def _event(name: str, value: Any, seen: bool | None) -> Event:
    if value is True:
        return Event(name)
    if seen or (seen is None and isinstance(value, str)):
        return Event(name, "\n".join(texts_in(value, depth=8)))
    return event_of(name, value) if seen is None and isinstance(value, dict) else Event(name, data=as_text(value))
