"""Finds the reply in a bot's response: JSON, plain text or server-sent events."""

import json
import re
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing
from typing import Any

from aiohttp import ClientResponse

from mindgauge.models.bots.http_file import BotFile
from mindgauge.models.completions import LARGEST_RESPONSE, TOO_LARGE
from mindgauge.models.hosted.failures import ServerError, parse_body
from mindgauge.models.types import Failure
from mindgauge.render.text import repair_surrogates

_LINE_END = re.compile(rb"\r\n|\r|\n")
# Each token of a stream comes wrapped in an event a hundred times its size.
_LARGEST_STREAM = 4 * LARGEST_RESPONSE


class TooLargeError(Exception):
    pass


async def read_reply(response: ClientResponse, bot: BotFile) -> str | ServerError | Failure:
    if response.content_type == "text/event-stream":
        return await _read_stream(response, bot)
    if not bot.reply and response.content_type != "text/plain":
        return Failure(
            "rejected", f"`reply` is empty, which means plain text, but the bot sent {response.content_type}."
        )
    text = await read_text(response)
    if not bot.reply:
        return text
    body = parse_body(text)
    if isinstance(body, dict) and body.get("error"):
        return ServerError.inside(body)
    if isinstance(reply := at_path(body, bot.reply), str):
        return reply
    if isinstance(body, str):
        return Failure("transient", f"The response is not JSON: {body}")
    return Failure("rejected", f"The response has no text at {bot.reply!r}: {text}")


async def read_text(response: ClientResponse) -> str:
    content = b"".join([chunk async for chunk in _chunks(response, LARGEST_RESPONSE)])
    try:
        return content.decode(response.charset or "utf-8", errors="replace").removeprefix("\ufeff")
    except LookupError:
        return content.decode(errors="replace")


def at_path(value: Any, path: str) -> Any:
    """The value at a path such as `choices.0.text` or `choices[0].text`, or None."""
    for step in re.findall(r"[^.\[\]]+", path.removeprefix("$")):
        try:
            value = value[int(step)] if isinstance(value, list) else value.get(step)
        except (AttributeError, IndexError, ValueError):
            return None
    return value


async def _read_stream(response: ClientResponse, bot: BotFile) -> str | ServerError | Failure:
    pieces: list[str] = []
    first: str | None = None
    async with aclosing(_events(response)) as events:
        async for name, data in events:
            body = parse_body(data)
            labels = [name, body.get("type"), body.get("event")] if isinstance(body, dict) else [name]
            if "error" in labels or (isinstance(body, dict) and body.get("error")):
                return ServerError.inside(body)
            closes = bot.stream.done is not None and bot.stream.done in (*labels, data)
            # A closing event often repeats the whole reply, so it is read only where `event` names it too.
            if data == "[DONE]" or (closes and (bot.stream.event is None or bot.stream.event not in labels)):
                break
            first = first or data
            if bot.stream.event is None or bot.stream.event in labels:
                if bot.reply and isinstance(body, str) and data.lstrip().startswith("{"):
                    return Failure("transient", f"An event holds broken JSON: {data}")
                piece = at_path(body, bot.reply) if bot.reply else data
                if type(piece) in (int, float):
                    # Some servers send a token such as 988 unquoted. It is kept as written: 0.50 must not become 0.5.
                    piece = at_path(json.loads(data, parse_int=str, parse_float=str), bot.reply)
                if piece is not None:
                    if not isinstance(piece, str):
                        return Failure("rejected", f"An event has something other than text at {bot.reply!r}: {data}")
                    if bot.stream.cumulative and piece:
                        pieces.clear()
                    pieces.append(piece)
            if closes:
                break
        else:
            if bot.stream.done is not None or first is None:
                return Failure("transient", "The stream ended before the reply was done.")
    if first is not None and not pieces:
        # This is far more often a wrong path than a silent bot, and a wrong path must not score 0.
        return Failure("rejected", f"No event has text at {bot.reply!r}. The first was: {first}")
    # A pair of surrogates may be split between two events.
    text = repair_surrogates("".join(pieces))
    return TOO_LARGE if len(text) > LARGEST_RESPONSE else text


async def _events(response: ClientResponse) -> AsyncGenerator[tuple[str, str], None]:
    """Each event's name and data.

    httpx2's parser would drop a last event that has no blank line after it, and a first one after a byte-order mark.
    """
    name, data = "", list[str]()
    async for line in _lines(response):
        field, _, value = line.removeprefix("\ufeff").partition(":")
        if field == "event":
            name = value.strip()
        elif field == "data":
            data.append(value.removeprefix(" "))
        elif not line:
            if name or data:
                yield name or "message", "\n".join(data)
            name, data = "", []
    # Many servers leave out the last blank line. A connection that broke has raised by now.
    if name or data:
        yield name or "message", "\n".join(data)


async def _lines(response: ClientResponse) -> AsyncIterator[str]:
    pending, after_return = bytearray(), False
    async for chunk in _chunks(response, _LARGEST_STREAM):
        *ended, rest = _LINE_END.split(chunk.removeprefix(b"\n") if after_return else chunk)
        after_return = chunk.endswith(b"\r")
        for end in ended:
            yield (pending + end).decode(errors="replace")
            pending.clear()
        pending += rest
    if pending:
        yield pending.decode(errors="replace")


async def _chunks(response: ClientResponse, limit: int) -> AsyncIterator[bytes]:
    async for chunk in response.content.iter_any():
        limit -= len(chunk)
        if limit < 0:
            raise TooLargeError
        yield chunk
