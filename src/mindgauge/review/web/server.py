"""The web server. Every request passes the same checks here before its page's handler sees it."""

import asyncio
import signal
import sqlite3
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, nullcontext, suppress
from dataclasses import asdict, replace
from functools import partial

from aiohttp import web
from aiohttp.typedefs import Handler
from markupsafe import Markup

from mindgauge.database import StorageError
from mindgauge.errors import MindgaugeError
from mindgauge.render.pages import asset, environment, policy_hash
from mindgauge.review.database import FORMAT, Database
from mindgauge.review.people import holder_of
from mindgauge.review.web.address import Address, is_our_host, is_same_site
from mindgauge.review.web.work import (
    LONGEST_TEXT,
    Go,
    NotFoundError,
    Page,
    RefusedError,
    Route,
    StaleError,
    Visit,
    work_of,
)

_HEADERS = {
    "Cache-Control": "no-store",
    # Not `no-referrer`, under which browsers send `Origin: null` with our own forms.
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "X-Robots-Tag": "noindex, nofollow",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Server": "mindgauge",
}
_LARGEST_POST = 256 * 1024
_NO_PAGE = "There is no page at this address. Please open the whole link that you were sent, or ask for a new one."
_NOT_STORED = "The server cannot use its storage just now. Please tell the organizer."
_UNREADABLE = "The server could not read that request."


class _Site:
    def __init__(self, database: Database, address: Address, warn: Callable[[str], None]) -> None:
        self.database, self.address, self.warn = database, address, warn
        self.quiet_until = 0.0
        self.work = work_of(database)
        # Style and script are inside each page, and the browser may load nothing else.
        sheets = "web/app.css", f"{database.kind}/{database.kind}.css"
        self.style = Markup("\n").join(asset(f"review/{path}") for path in sheets)
        self.script = Markup("\n").join(asset(f"review/web/{name}.js") for name in ("merging", "saving", "controls"))
        self.policy = (
            f"default-src 'none'; style-src '{policy_hash(self.style)}'; script-src '{policy_hash(self.script)}'; "
            "connect-src 'self'; img-src data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
        )

    def application(self) -> web.Application:
        @web.middleware
        async def guarded(request: web.Request, handler: Handler) -> web.StreamResponse:
            response = await self._guard(request, handler)
            response.headers.update({**_HEADERS, "Content-Security-Policy": self.policy})
            return response

        application = web.Application(middlewares=[guarded], client_max_size=_LARGEST_POST)
        by_place: dict[tuple[str, str], dict[str, Route]] = {}
        for route in self.work.routes:
            by_place.setdefault((route.method, route.path), {})[route.role] = route
        for (method, path), by_role in by_place.items():
            # A mail program may drop the closing slash of a link.
            for ending in [f"/{path}"] if path else ["/", ""]:
                application.router.add_route(method, "/r/{token}" + ending, partial(self._visit, by_role))
        return application

    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        if not is_our_host(request.headers, self.address):
            return self._problem(request, 403, "This server does not answer to that name. Please tell the organizer.")
        if request.method != "GET" and not is_same_site(request.headers, self.address):
            return self._problem(request, 403, "Answers can only be sent from this site's own pages.")
        try:
            with FORMAT.explained(self.database.path, (sqlite3.Error,)):
                return await handler(request)
        except (NotFoundError, web.HTTPNotFound, web.HTTPMethodNotAllowed):
            return self._problem(request, 404, _NO_PAGE)
        except web.HTTPRequestEntityTooLarge:
            return self._problem(request, 413, "That is too much text to save.")
        except RefusedError as error:
            return self._problem(request, 400, str(error))
        except StaleError as error:
            return web.json_response({"problem": str(error), "stored": error.stored}, status=409)
        except StorageError as error:
            # Browsers try again every few seconds.
            if time.monotonic() >= self.quiet_until:
                self.quiet_until = time.monotonic() + 60
                self.warn(f"Error: {error}")
            return self._problem(request, 503, _NOT_STORED)

    async def _visit(self, by_role: dict[str, Route], request: web.Request) -> web.Response:
        form = await _form(request)
        # Nothing is awaited from here on, so no other request can come between the check and the change.
        person = holder_of(self.database, request.match_info["token"])
        if person is None or person.role not in by_role:
            raise NotFoundError
        handler, visit = by_role[person.role].handler, Visit(self.database, person, request.match_info, form)
        with self.database.transaction() if request.method == "POST" else nullcontext():
            result = handler(visit)
        if isinstance(result, Go):
            target = f"{person.base}/{result.path}"
            if _is_script(request):
                return web.json_response({"next": target, "live": dict(result.live)})
            return web.Response(status=303, headers={"Location": target})
        return self._page(result, 200, title=self.work.title, base=person.base, name=person.name)

    def _page(self, page: Page, status: int, **common: str) -> web.Response:
        template = environment().get_template(f"review/{page.template}")
        html = template.render(page.context, **common, style=self.style, script=self.script, longest_text=LONGEST_TEXT)
        return web.Response(
            status=status, body=html.encode(errors="replace"), content_type="text/html", charset="utf-8"
        )

    def _problem(self, request: web.Request, status: int, message: str) -> web.Response:
        if _is_script(request):
            return web.json_response({"problem": message}, status=status)
        page = Page("web/problem.html", {"message": message, "posted": request.method == "POST"})
        return self._page(page, status, title="mindgauge", base="", name="")


def _is_script(request: web.Request) -> bool:
    return request.headers.get("Accept") == "application/json"


async def _form(request: web.Request) -> dict[str, str]:
    if request.method != "POST" or not request.body_exists:
        return {}
    # Anything else would be read as an empty form, which clears an answer.
    if request.content_type != "application/x-www-form-urlencoded":
        raise RefusedError(_UNREADABLE)
    try:
        return {name: str(value) for name, value in (await request.post()).items()}
    except (ValueError, LookupError, ConnectionError) as error:
        raise RefusedError(_UNREADABLE) from error


@asynccontextmanager
async def listening(database: Database, address: Address, warn: Callable[[str], None]) -> AsyncIterator[Address]:
    """Serves until the block ends. Yields the actual address, since port 0 means any free port."""
    site = _Site(database, address, warn)
    # No access log, because each address holds someone's link.
    runner = web.AppRunner(site.application(), access_log=None, shutdown_timeout=2)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, address.host, address.port).start()
        except OSError as error:
            raise MindgaugeError(
                f"Cannot listen on {address.host} port {address.port}: {error.strerror or error}. "
                "If this review is not being served already, give another --port."
            ) from error
        site.address = replace(address, port=runner.addresses[0][1])
        # Being a write, this also finds a read-only or full disk before a clinician does.
        database.set("address", asdict(site.address))
        if site.work.team:
            # A database of format 1 may hold skipped work that was given to nobody.
            with database.transaction():
                site.work.team.add(database, [])
        yield site.address
    finally:
        await runner.cleanup()


def serve(database: Database, address: Address, ready: Callable[[Address], None], warn: Callable[[str], None]) -> None:
    """Serves until Ctrl-C or SIGTERM."""

    async def until_stopped() -> None:
        stop = asyncio.Event()
        # Windows and threads other than the main one have no signal handlers.
        with suppress(NotImplementedError, RuntimeError):
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stop.set)
        async with listening(database, address, warn) as bound:
            ready(bound)
            await stop.wait()

    with suppress(KeyboardInterrupt):
        asyncio.run(until_stopped())
