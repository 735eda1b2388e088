"""`http/FILE.toml`: a team's own endpoint, which may keep a session and stream its answer."""

import re
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import aiohttp

from mindgauge.errors import MindgaugeError
from mindgauge.models.bots.http_file import SessionTable, fill, fill_url, placeholders, read_bot
from mindgauge.models.bots.http_responses import BadResponse, at_path, read_text, read_whole
from mindgauge.models.bots.sessions import Bot
from mindgauge.models.bots.streams import read_stream
from mindgauge.models.hosted.failures import ServerError, broken_connection, classify, parse_body
from mindgauge.models.hosted.services import secret
from mindgauge.models.redaction import Redactor
from mindgauge.models.types import Attempt, Completion, Failure, ModelSpec, Request, Session
from mindgauge.network import is_web_address, proxy_for, ssl_context

UNDELIVERED = "system message: not delivered, since the bot's file has no place for it"
_SECRET_HEADER = re.compile(r"auth|key|token|secret|cookie", re.IGNORECASE)


class HttpBot(Bot):
    def __init__(self, path: Path, spec: ModelSpec, *, concurrency: int) -> None:
        self._path = path
        self._bot = bot = read_bot(path)
        self._variables = {name: secret(name, str(path)) for name in sorted(bot.variables)}
        self._proxy_for = cache(proxy_for)
        for template in (bot.url, *([bot.session.url] if bot.session else [])):
            url = fill_url(template, dict.fromkeys(placeholders(template, "name"), "0"), self._variables)
            if not is_web_address(url):
                raise MindgaugeError(f"{path}: a `url` must be a whole address that starts with http:// or https://.")
            proxy_for(url)
        if clash := [name for name in spec.params if placeholders(bot.body.get(name), "name")]:
            raise MindgaugeError(f"{clash[0]} cannot be given as a setting: in {path} it carries the conversation.")
        written = [
            value.split()[-1] for name, value in bot.headers.items() if _SECRET_HEADER.search(name) and value.strip()
        ]
        super().__init__(spec, Redactor([*written, *self._variables.values()]), has_session=bot.has_session)
        if spec.history == "replay":
            bot.require_memory(path)
        self._connector = aiohttp.TCPConnector(limit=concurrency, ssl=ssl_context())

    async def generate(self, request: Request) -> Attempt:
        messages = request.messages
        if not self._bot.sends & {"messages", "system"}:
            messages = tuple(message for message in messages if message.role != "system")
        try:
            self._bot.require_fields(self._path, [request.task])
            if request.session is not None:
                self._bot.require_memory(self._path)
            elif self.spec.history == "given" and sum(message.role != "system" for message in messages) > 1:
                self._bot.require_history(self._path)
        except MindgaugeError as error:
            return Failure("fatal", str(error))
        attempt = await super().generate(replace(request, messages=messages))
        if isinstance(attempt, Completion) and len(messages) < len(request.messages):
            return replace(attempt, transcript=attempt.transcript or messages, deviations=(UNDELIVERED,))
        return attempt

    async def aclose(self) -> None:
        await self._connector.close()

    async def send(self, request: Request, session: Session, *, is_new: bool) -> Attempt:
        opening = self._bot.session if is_new else None
        try:
            if opening:
                await self._open(opening, request, session)
                opening = None
            values = _values(request, session.id)
            body = _merged(fill(self._bot.body, values, self._variables), self.spec.params)
            async with self._request(session, "POST", self._bot.url, values, body) as response:
                read = read_stream if response.content_type == "text/event-stream" else read_whole
                return await read(response, self._bot)
        except ServerError as error:
            if error.status in (404, 410) and self.has_session and not is_new:
                return Failure("transient", f"The bot no longer knows the session. HTTP {error.status}: {error.words}")
            meaning = classify(error, key_advice=f"Check the headers in {self._path}.", settings=self.spec.params)
            return Failure("rejected", meaning.detail) if opening and isinstance(meaning, Completion) else meaning
        except BadResponse as bad:
            return bad.failure
        except (aiohttp.ClientError, OSError) as error:
            return broken_connection(error)

    async def _open(self, opening: SessionTable, request: Request, session: Session) -> None:
        values = _values(request, session.id)
        if opening.id:
            del values["session"]
        body = None if opening.method == "GET" else fill(opening.body, values, self._variables)
        async with self._request(session, opening.method, opening.url, values, body) as response:
            text = await read_text(response)
        given = at_path(parse_body(text), opening.id) if opening.id else session.id
        if type(given) not in (str, int) or not str(given).strip(".") or not str(given).isprintable():
            raise BadResponse(Failure("transient", f"The new session has no usable id at {opening.id!r}: {text}"))
        session.id = given

    @asynccontextmanager
    async def _request(
        self, session: Session, method: str, url: str, values: Mapping[str, Any], body: Any
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        url = fill_url(url, values, self._variables)
        headers = {
            name: str(fill(template, values, self._variables))
            for name, template in self._bot.headers.items()
            # Before the bot has given a session its id, a header that carries it is left out.
            if placeholders(template, "name") <= values.keys()
        }
        # Each session has its own cookies, or two conversations could end up in one.
        if session.cookies is None:
            session.cookies = aiohttp.CookieJar(unsafe=True)
        # aiohttp's own reading of the environment (`trust_env`) would also send passwords from ~/.netrc.
        proxy = self._proxy_for(urlsplit(url)._replace(path="", query="").geturl())
        async with (
            aiohttp.ClientSession(
                connector=self._connector,
                connector_owner=False,
                cookie_jar=session.cookies,
                timeout=aiohttp.ClientTimeout(),
            ) as client,
            # A redirect would carry the headers and the conversation to an address that the user did not name.
            client.request(method, url, json=body, headers=headers, allow_redirects=False, proxy=proxy) as response,
        ):
            if response.status >= 300:
                raise ServerError(response.status, parse_body(await read_text(response)), response.headers)
            yield response


def _values(request: Request, session: str | int) -> dict[str, Any]:
    plain = [{"role": message.role, "content": message.content} for message in request.messages]
    return {
        "messages": plain,
        "history": [message for message in plain[:-1] if message["role"] != "system"],
        "message": plain[-1]["content"],
        "system": "\n\n".join(message["content"] for message in plain if message["role"] == "system"),
        "session": session,
        **{f"task.{field}": value for field, value in request.task.items()},
    }


def _merged(body: Any, settings: Any) -> Any:
    if not (isinstance(body, Mapping) and isinstance(settings, Mapping)):
        return settings
    return {**body, **{name: _merged(body.get(name), value) for name, value in settings.items()}}
