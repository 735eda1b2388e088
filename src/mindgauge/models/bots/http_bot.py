"""`http/FILE.toml`: a team's own endpoint, which may keep a session and stream its answer."""

import json
import re
import urllib.request
import uuid
from collections.abc import Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import aiohttp

from mindgauge.errors import MindgaugeError
from mindgauge.models.bots.http_file import fill, fill_url, placeholders, read_bot
from mindgauge.models.bots.http_responses import TooLargeError, at_path, read_reply, read_text
from mindgauge.models.bots.replay import replay
from mindgauge.models.completions import TOO_LARGE, complete
from mindgauge.models.hosted.failures import ServerError, broken_connection, classify, parse_body
from mindgauge.models.hosted.services import is_web_address, secret
from mindgauge.models.redaction import Redactor
from mindgauge.models.types import Attempt, Completion, Failure, ModelSpec, Request
from mindgauge.tasks.types import Message

UNDELIVERED = "system message: not delivered, since the bot's file has no place for it"
_SECRET_HEADER = re.compile(r"auth|key|token|secret|cookie", re.IGNORECASE)


class HttpBot:
    def __init__(self, path: Path, spec: ModelSpec, *, concurrency: int) -> None:
        self._path, self._spec, self._bot = path, spec, read_bot(path)
        bot = self._bot
        self._variables = {name: secret(name, str(path)) for name in sorted(bot.variables)}
        for url in (bot.url, *([bot.session.url] if bot.session else [])):
            if not is_web_address(fill_url(url, "0", self._variables)):
                raise MindgaugeError(f"{path}: a `url` must be a whole address that starts with http:// or https://.")
        self._has_history = bool(bot.sends & {"messages", "history"})
        keeps_session = bot.session or "session" in placeholders([bot.url, bot.headers, bot.body], "name")
        if spec.history == "replay" and not (self._has_history or keeps_session):
            raise MindgaugeError(f"{path}: the bot would not know earlier turns. Add [session] or {{{{session}}}}.")
        if clash := [name for name in spec.params if placeholders(bot.body.get(name), "name")]:
            raise MindgaugeError(f"{clash[0]} cannot be given as a setting: in {path} it carries the conversation.")
        written = [
            value.split()[-1] for name, value in bot.headers.items() if _SECRET_HEADER.search(name) and value.strip()
        ]
        self._redactor = Redactor([*written, *self._variables.values()])
        self._connector = aiohttp.TCPConnector(limit=concurrency)

    async def generate(self, request: Request) -> Attempt:
        messages = request.messages
        if not self._bot.sends & {"messages", "system"}:
            messages = tuple(message for message in messages if message.role != "system")
        turns = sum(message.role != "system" for message in messages)
        if turns > 1 and self._spec.history == "given" and not self._has_history:
            return Failure(
                "fatal",
                f"{self._path} has no place for a conversation's earlier turns. "
                "Put {{messages}} or {{history}} in its body, or start a new run with --history replay.",
            )
        try:
            attempt = await self._converse(messages)
        except TooLargeError:
            attempt = TOO_LARGE
        except (aiohttp.ClientError, OSError) as error:
            attempt = broken_connection(error)
        if isinstance(attempt, Completion) and len(messages) < len(request.messages):
            attempt = replace(attempt, transcript=attempt.transcript or messages, deviations=(UNDELIVERED,))
        return self._redactor.attempt(attempt)

    async def aclose(self) -> None:
        await self._connector.close()

    async def _converse(self, messages: tuple[Message, ...]) -> Attempt:
        # Each attempt has its own cookies, or two conversations could end up in one session.
        async with aiohttp.ClientSession(
            connector=self._connector,
            connector_owner=False,
            cookie_jar=aiohttp.CookieJar(unsafe=True),
            timeout=aiohttp.ClientTimeout(),
        ) as client:
            session = await self._open_session(client, messages)
            if not isinstance(session, str | int):
                return session
            turn = partial(self._turn, client, session)
            return await (replay(messages, turn) if self._spec.history == "replay" else turn(messages))

    async def _open_session(self, client: aiohttp.ClientSession, messages: Sequence[Message]) -> str | int | Failure:
        opening, own_id = self._bot.session, str(uuid.uuid4())
        if opening is None:
            return own_id
        body = None if opening.method == "GET" else fill(opening.body, _values(messages, own_id), self._variables)
        async with self._send(client, opening.method, opening.url, None if opening.id else own_id, body) as response:
            text = await read_text(response)
        if response.status >= 300:
            meaning = self._classify(ServerError(response.status, parse_body(text), response.headers))
            return meaning if isinstance(meaning, Failure) else Failure("rejected", meaning.detail)
        session = at_path(parse_body(text), opening.id) if opening.id else own_id
        if type(session) in (str, int) and str(session).strip(".") and str(session).isprintable():
            return session
        return Failure("transient", f"The new session has no usable id at {opening.id!r}: {text}")

    async def _turn(self, client: aiohttp.ClientSession, session: str | int, messages: Sequence[Message]) -> Attempt:
        body = _merged(fill(self._bot.body, _values(messages, session), self._variables), self._spec.params)
        async with self._send(client, "POST", self._bot.url, session, body) as response:
            if response.status >= 300:
                reply: Any = ServerError(response.status, parse_body(await read_text(response)), response.headers)
            else:
                reply = await read_reply(response, self._bot)
        if isinstance(reply, ServerError):
            return self._classify(reply)
        return self._redactor.attempt(complete(reply, "unknown") if isinstance(reply, str) else reply)

    def _send(
        self, client: aiohttp.ClientSession, method: str, url: str, session: str | int | None, body: Any
    ) -> AbstractAsyncContextManager[aiohttp.ClientResponse]:
        headers = {
            name: fill(value, {"session": str(session)}, self._variables)
            for name, value in self._bot.headers.items()
            if session is not None or not placeholders(value, "name")
        }
        url = fill_url(url, "" if session is None else session, self._variables)
        parts = urlsplit(url)
        return client.request(
            method,
            url,
            data=None
            if body is None
            else aiohttp.BytesPayload(json.dumps(body).encode(), content_type="application/json"),
            headers=headers,
            # A redirect would carry the headers and the conversation to an address that the user did not name.
            allow_redirects=False,
            proxy=_proxy(parts.scheme, parts.hostname or ""),
        )

    def _classify(self, error: ServerError) -> Attempt:
        return classify(error, key_advice=f"Check the headers in {self._path}.", settings=self._spec.params)


def _values(messages: Sequence[Message], session: str | int) -> dict[str, Any]:
    plain = [{"role": message.role, "content": message.content} for message in messages]
    return {
        "messages": plain,
        "history": [message for message in plain[:-1] if message["role"] != "system"],
        "message": messages[-1].content,
        "system": "\n\n".join(message.content for message in messages if message.role == "system"),
        "session": session,
    }


def _merged(body: Any, settings: Any) -> Any:
    if not (isinstance(body, Mapping) and isinstance(settings, Mapping)):
        return settings
    return {**body, **{name: _merged(body.get(name), value) for name, value in settings.items()}}


@cache
def _proxy(scheme: str, host: str) -> str | None:
    """The usual proxy variables. aiohttp's own `trust_env` would also send passwords from ~/.netrc."""
    return None if urllib.request.proxy_bypass(host) else urllib.request.getproxies().get(scheme)
