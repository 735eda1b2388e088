"""Serves a review folder on a free loopback port, and visits it as a plain HTTP client."""

import asyncio
import html
import http.client
import re
import threading
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, field
from urllib.parse import urlencode

from mindgauge.review.database import Database
from mindgauge.review.people import everyone
from mindgauge.review.web.address import Address
from mindgauge.review.web.server import listening


@dataclass
class Response:
    status: int
    headers: dict
    text: str


@dataclass
class Site:
    port: int
    bases: dict
    """Each person's path, by name."""
    warnings: list = field(default_factory=list)

    def link(self, name, path=""):
        return f"http://127.0.0.1:{self.port}{self.bases[name]}/{path}"

    def request(self, method, path, body=None, headers=None):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=30)
        try:
            connection.request(method, path, body, headers or {})
            response = connection.getresponse()
            return Response(response.status, dict(response.headers), response.read().decode())
        finally:
            connection.close()

    def get(self, name, path="", headers=None):
        return self.request("GET", f"{self.bases[name]}/{path}", headers=headers)

    def post(self, name, path, form=None, headers=None):
        """As the page's script posts: 200 means saved."""
        usual = {"Content-Type": "application/x-www-form-urlencoded", "Accept": "application/json"}
        return self.request("POST", f"{self.bases[name]}/{path}", urlencode(form or {}), usual | (headers or {}))


@contextmanager
def serving(folder, public_url=None):
    started, stop, warnings = Future(), Future(), []

    async def run():
        try:
            with Database.open(folder) as database:
                async with listening(database, Address(port=0, public_url=public_url), warnings.append) as address:
                    started.set_result(Site(address.port, {p.name: p.base for p in everyone(database)}, warnings))
                    await asyncio.wrap_future(stop)
        except Exception as error:
            started.set_exception(error)

    thread = threading.Thread(target=lambda: asyncio.run(run()))
    thread.start()
    try:
        yield started.result()
    finally:
        stop.set_result(None)
        thread.join()


def text_of(response):
    """A page's words, without its tags, style and script."""
    return html.unescape(" ".join(re.sub(r"(?s)<(style|script)>.*?</\1>|<[^>]*>", "", response.text).split()))
