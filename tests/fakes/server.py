"""A loopback server that speaks OpenAI's two APIs and Anthropic's, and answers as a test tells it to."""

import asyncio
import inspect
import json
import socket
import threading
from collections import Counter

from aiohttp import web

from tests.fakes.batches import Batches
from tests.fakes.ledger import Ledger
from tests.fakes.wire import Call, Fault, Raw, Say, anthropic_body, openai_body, responses_body


class Server:
    """Set `answer`, or `on(model, answer)` for one model: a value, or a function (sync or async) from a Call to one.

    A value is a text, a dict (sent as JSON text, as a judge would), a Say, a Raw or a Fault. Sync functions run on the
    server's loop, one at a time, so they need no lock and must not block. A path of neither API reaches `answer` too,
    which then returns a Raw or a Fault.
    """

    def __init__(self):
        self.answer = "Hello."
        self.delay = 0.0
        self.calls = []
        self.peak = Counter()
        """The most calls in flight at once, by model."""
        self.ledger = Ledger()
        self.batches = Batches(self)
        self.crashes = []
        """Exceptions of the test's own functions. The fixture raises the first."""
        self._by_model = {}
        self._in_flight = Counter()
        self._socket = socket.create_server(("127.0.0.1", 0), backlog=1024)
        self.root = f"http://127.0.0.1:{self._socket.getsockname()[1]}"
        self.url = f"{self.root}/v1"

    def on(self, model, answer):
        self._by_model[model] = answer

    def calls_to(self, model):
        return [call for call in self.calls if call.model == model]

    def model(self, name="bot"):
        return ["--model", f"compatible/{name}", "--base-url", self.url]

    def judge(self, name="judge"):
        return ["--judge", f"compatible/{name}", "--judge-base-url", self.url]

    def environment(self, key="sk-test-0123456789abcdef"):
        """The variables that send `openai/` and `anthropic/` here."""
        return {
            "OPENAI_API_KEY": key,
            "OPENAI_BASE_URL": self.url,
            "ANTHROPIC_API_KEY": key,
            "ANTHROPIC_BASE_URL": self.root,
        }

    def __enter__(self):
        started = threading.Event()
        self._thread = threading.Thread(target=asyncio.run, args=[self._serve(started)], daemon=True)
        self._thread.start()
        started.wait()
        return self

    def __exit__(self, *_):
        self._loop.call_soon_threadsafe(self._stop.set)
        self._thread.join()

    async def _serve(self, started):
        self._loop, self._stop = asyncio.get_running_loop(), asyncio.Event()
        app = web.Application(client_max_size=2**28)
        app.router.add_route("*", "/{path:.*}", self._handle)
        runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.01)
        await runner.setup()
        await web.SockSite(runner, self._socket, backlog=1024).start()
        started.set()
        await self._stop.wait()
        await runner.cleanup()

    async def _handle(self, request):
        if about_a_batch := await self.batches.handle(request):
            return await self.send(request, about_a_batch)
        body = await request.text()
        if body and request.content_type == "application/json":
            body = json.loads(body)
        call = Call(request.path_qs, {name.lower(): value for name, value in request.headers.items()}, body)
        self._in_flight[call.model] += 1
        self.peak[call.model] = max(self.peak[call.model], self._in_flight[call.model])
        try:
            return await self.send(request, await self.decide(call))
        finally:
            self._in_flight[call.model] -= 1

    async def decide(self, call):
        """Records and bills the call, and gives its Raw or Fault."""
        self.calls.append(call)
        cache = self.ledger.look_up(call) if call.api else None
        answer = self._by_model.get(call.model, self.answer)
        try:
            answer = answer(call) if callable(answer) else answer
            answer = await answer if inspect.isawaitable(answer) else answer
        except Exception as crash:
            self.crashes.append(crash)
            return Raw({"error": {"message": f"The test's function raised {crash!r}"}}, 401)
        if self.delay and not call.batched:
            await asyncio.sleep(self.delay)
        if isinstance(answer, Raw | Fault):
            return answer
        if not call.api:
            return Raw("No such path.", 404)
        say = answer if isinstance(answer, Say) else Say(answer if isinstance(answer, str) else json.dumps(answer))
        write = {"openai": openai_body, "responses": responses_body, "anthropic": anthropic_body}[call.api]
        return Raw(write(call, say, self.ledger.charge(call, say, cache)))

    async def send(self, request, answer):
        if isinstance(answer, Raw):
            given = isinstance(answer.body, str | bytes)
            body = answer.body if given else json.dumps(answer.body)
            headers = {"Content-Type": "text/plain" if given else "application/json", **answer.headers}
            body = body.encode() if isinstance(body, str) else body
            response = web.Response(body=body, status=answer.status, headers=headers)
            if not answer.sized:
                response.enable_chunked_encoding()
            return response
        if answer is Fault.MALFORMED:
            return web.Response(text='{"choices": [{"message": {"content": "Hel', content_type="application/json")
        if answer is Fault.STALL:
            await self._stop.wait()
        response = web.StreamResponse(headers={"Content-Type": "application/json", "Content-Length": "400"})
        if answer is Fault.HALF:
            await response.prepare(request)
            await response.write(b'{"choices": [{"message": {"content": "Hel')
        if request.transport:
            request.transport.abort()
        return response
