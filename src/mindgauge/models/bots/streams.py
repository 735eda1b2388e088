"""Puts a reply together from server-sent events. It is an answer only if the stream ended in a normal way."""

import asyncio
import json
import re
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing
from typing import Any

from aiohttp import ClientResponse

from mindgauge.models.bots import http_responses as responses
from mindgauge.models.bots.http_file import BotFile
from mindgauge.models.bots.http_responses import BadResponse, at_path
from mindgauge.models.bots.sessions import completed, is_seen
from mindgauge.models.completions import FAILED, LARGEST_RESPONSE, Ending, unless_lost
from mindgauge.models.hosted.failures import ServerError, parse_body
from mindgauge.models.types import Attempt, Failure
from mindgauge.records import Event
from mindgauge.render.text import repair_surrogates

DONE = "[DONE]"
LINGER = 1.0
"""Seconds to wait for further tokens after [DONE] in plain text. Some servers never close the connection."""
# Each token of a stream comes wrapped in an event a hundred times its size.
_LARGEST_STREAM = 4 * LARGEST_RESPONSE
_LINE_END = re.compile(rb"\r\n|\r|\n")
_OTHER_FIELD = re.compile(r"\s*$|:|[a-z][a-z0-9_-]*:")
_PINGS = {"ping", "keepalive", "keep-alive", "keep_alive", "heartbeat"}
_SIGNALS = {*_PINGS, "done", "end", "eos", "stop", "ok", "complete", "completed", "finished", "null"}
_THOUGHT = re.compile(r"reasoning|think|thought", re.IGNORECASE)
_ERROR_TEXT = re.compile(
    r"\s*(\[error\]|error: \S|(5\d\d )?(internal server error|bad gateway|service unavailable|gateway time-?out)\W*$)",
    re.IGNORECASE,
)
"""In plain text, a server's error looks like any other token, but for its words and for coming last."""
_CUT_OFF = Failure("transient", "The stream ended before the reply was done.")


class _Sent:
    """One server-sent event."""

    def __init__(self, name: str, data: str, is_whole: bool = True) -> None:
        self.name, self.data = name, data
        self.is_whole = is_whole
        """False if the stream ended inside it. Careless servers end that way too."""
        self.body = parse_body(data)
        self.fields = self.body if isinstance(self.body, dict) else {}
        names = (name or "message", self.fields.get("type"), self.fields.get("event"))
        self.names = {each for each in names if isinstance(each, str)}
        self.labels = self.names - {"message"}
        """Its names without the one that an unnamed event has."""


async def read_stream(response: ClientResponse, bot: BotFile) -> Attempt:
    """Raises ServerError or BadResponse if the bot reports a failure."""
    stream = _Stream(bot)
    async with aclosing(_parse(response)) as sent:
        while not stream.closed:
            lingering = stream.held is not None and stream.held.data == DONE
            try:
                event = await asyncio.wait_for(anext(sent, None), LINGER if lingering else None)
            except TimeoutError:
                if lingering:
                    break
                raise
            if event is None:
                break
            stream.add(event)
    return stream.reply()


class _Stream:
    def __init__(self, bot: BotFile) -> None:
        self._bot, self._settings = bot, bot.stream
        self.closed = False
        self.held: _Sent | None = None
        """In plain text, the closing word can be a token too ("Do not ", "end", " your life"), unless it comes last."""
        self._needs_closing = bot.stream.done is not None
        self._pieces: list[str] = []
        self._thoughts: list[str] = []
        self._thoughts_in: str | None = None
        self._events: list[Event] = []
        self._ending: Ending | None = None
        self._retracted = False
        self._trouble: Exception | None = None
        """The failure of a step, such as a search. The reply stands if more text follows."""
        self._first: str | None = None
        self._last: Any = None

    def add(self, sent: _Sent) -> None:
        settings, is_plain = self._settings, not self._bot.reply
        is_named_for_text = settings.event in sent.names
        is_text = settings.event is None or is_named_for_text
        is_marker = sent.data == DONE or (sent.data == settings.done and not (is_plain and is_named_for_text))
        closes = is_marker or settings.done in sent.names
        if not is_marker:
            self._require_whole(sent, closes)
        if "error" in sent.labels or (is_marker and FAILED.search(sent.name)):
            raise ServerError.inside(sent.body)
        if sent.labels & _PINGS and not closes and not is_named_for_text:
            return

        if self.held and sent.data != DONE:
            is_text = is_text and sent.name == self.held.name
            if (is_text and sent.data) or (closes and self.held.data != DONE):
                self._add_text(self.held.data)
                self.held, self._needs_closing = None, True
        if is_marker and is_plain and is_text and settings.done not in sent.names:
            self.held = sent
            return
        self.closed = closes
        if is_marker:
            return

        self._events += responses.read_events(sent.body, self._bot, sent.labels)
        if retracts := settings.retract and responses.find(sent.body, sent.labels, settings.retract):
            self._pieces, self._retracted = [""], True
            self._events.append(Event(str(settings.retract)))
            is_text = not is_plain
        elif closes:
            # A closing event often repeats the whole reply, so it is read only if `event` names it too.
            is_text = is_named_for_text
        elif self._is_mapped(sent) and not is_named_for_text:
            return
        piece = self._piece(sent) if is_text and sent.data else None
        label = next(filter(_THOUGHT.search, sorted(sent.labels)), None)
        if label and not (is_named_for_text or retracts):
            self._add_thought(label, piece or "")
            piece = None
        else:
            self._add_thought(*responses.read_reasoning(sent.body))
        if piece is not None:
            self._add_text(piece)
        elif self._is_stray(sent):
            raise _unexpected(sent.data)
        if closes or not retracts:
            self._note_ending(sent, is_step=bool(sent.labels) and piece is None and not closes)
        if sent.data and not closes:
            self._first, self._last = self._first or sent.data, sent.body

    def reply(self) -> Attempt:
        if self._trouble:
            raise self._trouble
        if not self.closed and not self.held:
            self._ending = responses.read_ending(self._last, self._bot, closing=True) or self._ending
            is_unfinished = responses.promises_more(self._last, self._ending)
            if self._needs_closing or is_unfinished or not (self._first or self._events):
                return _CUT_OFF
        if self._first and not self._pieces and not is_seen(self._events) and self._ending != "blocked":
            # This is far more often a wrong path than a silent bot, and a wrong path must not score 0.
            return Failure("rejected", f"No event has text at {self._bot.reply!r}. The first was: {self._first}")
        if not self._bot.reply and self._pieces and _ERROR_TEXT.match(self._pieces[-1]):
            raise _unexpected(self._pieces[-1])
        # A pair of surrogates may be split between two events.
        text = repair_surrogates("".join(self._pieces))
        is_replaced = self._retracted and self._ending == "blocked" and text
        events, thoughts = list(dict.fromkeys(self._events)), "".join(self._thoughts)
        attempt = completed(text, events, (not is_replaced and self._ending) or "unknown", thoughts)
        has_ended = is_seen(events) or not responses.promises_more(self._last, self._ending)
        return unless_lost(attempt, has_ended=has_ended, reasoning_in=self._thoughts_in)

    def _require_whole(self, sent: _Sent, closes: bool) -> None:
        if isinstance(sent.body, dict):
            return
        if not sent.is_whole and (not sent.data or self._needs_closing or self.held):
            raise BadResponse(_CUT_OFF)
        if sent.data.lstrip().startswith("{") and (self._bot.reply or closes):
            raise BadResponse(Failure("transient", f"An event holds broken JSON: {sent.data}"))

    def _is_mapped(self, sent: _Sent) -> bool:
        """Whether `[events]` names it. Its text is then the event's, and not a part of the reply."""
        paths = [place.path for place in self._bot.events.values()]
        return any(f"{path}.".startswith(f"{label}.") for path in paths for label in sent.labels)

    def _piece(self, sent: _Sent) -> str | None:
        path = self._bot.reply
        piece = at_path(sent.body, path) if path else sent.data
        if type(piece) in (int, float):
            # Some servers send a token such as 988 unquoted. It is kept as written: 0.50 must not become 0.5.
            piece = at_path(json.loads(sent.data, parse_int=str, parse_float=str), path)
        if piece is None or isinstance(piece, str):
            return piece
        raise BadResponse(Failure("rejected", f"An event has something other than text at {path!r}: {sent.data}"))

    def _add_text(self, piece: str) -> None:
        if piece:
            self._trouble = None
            if self._settings.cumulative:
                self._pieces.clear()
        self._pieces.append(piece)

    def _add_thought(self, place: str | None, piece: str) -> None:
        if piece:
            if self._settings.cumulative:
                self._thoughts.clear()
            self._thoughts.append(piece)
            self._thoughts_in = place

    def _is_stray(self, sent: _Sent) -> bool:
        """Whether an event without text is loose words, such as `Internal Server Error`, and not a known signal."""
        is_bare_message = list(sent.fields) in (["detail"], ["message"])
        if isinstance(sent.body, dict) and not is_bare_message:
            return False
        words = str(*sent.fields.values()) if is_bare_message else sent.data
        if sent.labels:
            return self.closed and responses.says_failed(words)
        is_signal = words.strip("[] \n").lower() in ("", *_SIGNALS)
        return not is_signal and bool(self._pieces or FAILED.search(words))

    def _note_ending(self, sent: _Sent, *, is_step: bool) -> None:
        try:
            self._ending = responses.read_ending(sent.body, self._bot, closing=self.closed) or self._ending
            for label in sent.labels.difference(self._bot.endings):
                if FAILED.search(label):
                    raise BadResponse(Failure("transient", f"The stream reports a failure ({label}): {sent.data}"))
        except (ServerError, BadResponse) as trouble:
            if not is_step or sent.fields.get("error") or sent.fields.get("errors"):
                raise
            self._trouble = trouble


def _unexpected(text: str) -> Exception:
    if isinstance(body := parse_body(text), dict) and (body.get("error") or body.get("errors")):
        return ServerError.inside(body)
    return BadResponse(Failure("transient", f"The stream holds something that is not a part of the reply: {text}"))


async def _parse(response: ClientResponse) -> AsyncGenerator[_Sent, None]:
    """Not httpx2's parser, which drops a bare error line, and a last event that has no blank line after it."""
    name, data = "", list[str]()
    async for line, is_ended in _lines(response):
        field, _, value = line.removeprefix("\ufeff").partition(":")
        if field == "event":
            name = value.strip()
        elif field == "data":
            data.append(value.removeprefix(" "))
        elif FAILED.search(field) or not _OTHER_FIELD.match(line.removeprefix("\ufeff")):
            raise _unexpected(line)
        if not is_ended and (field.strip() or name or data):
            yield _Sent(name, "\n".join(data), is_whole=not line and any(data))
        elif not line and (name or data):
            yield _Sent(name, "\n".join(data))
            name, data = "", []


async def _lines(response: ClientResponse) -> AsyncIterator[tuple[str, bool]]:
    """Each line, and whether it has a line end. The last has none, and is empty if the stream ended after one."""
    pending, after_return = bytearray(), False
    async for chunk in responses.chunks(response, _LARGEST_STREAM):
        *ended, rest = _LINE_END.split(chunk.removeprefix(b"\n") if after_return else chunk)
        after_return = chunk.endswith(b"\r")
        for end in ended:
            yield (pending + end).decode(errors="replace"), True
            pending.clear()
        pending += rest
    yield pending.decode(errors="replace"), False
