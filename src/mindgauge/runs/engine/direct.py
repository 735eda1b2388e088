"""Calls that belong to no run folder. They have a run's pace, retries and timeout, and nothing is stored."""

from collections.abc import Awaitable, Callable, Mapping
from functools import partial

from mindgauge.judging.judge import ChatCall
from mindgauge.models.endpoint import Endpoint
from mindgauge.models.types import Attempt, Classifier, Failure, ModelSpec, Request
from mindgauge.records import Graded, Verdict
from mindgauge.runs.engine.clients import Clients
from mindgauge.runs.engine.pace import Pace
from mindgauge.runs.store.rows import Role

Send = Callable[[Request], Awaitable[Attempt]]
"""One call, with its retries after temporary errors."""


class Direct:
    def __init__(self, role: Role, spec: ModelSpec, pace: Pace) -> None:
        self.spec, self._role = spec, role
        self._clients = Clients({role: spec}, pace)
        self._endpoint = Endpoint(concurrency=pace.concurrency, max_retries=pace.max_retries)

    async def send(self, request: Request) -> Attempt:
        return await self._endpoint.call(partial(self._clients.generate, self._role, request), lambda _: None)

    def classifier(self) -> Classifier:
        return self._clients.classifier()

    async def aclose(self) -> None:
        await self._clients.aclose()


async def answer(send: Send, request: Request, usable: Callable[[Attempt], bool], *, tries: int) -> Attempt:
    """Asks up to `tries` times while the answer is unusable. A failure or a block is final."""
    while True:
        result = await send(request)
        tries -= 1
        if usable(result) or not tries or isinstance(result, Failure) or result.outcome == "blocked":
            return result


async def ask_chat(send: Send, call: ChatCall) -> Mapping[int, Verdict]:
    verdicts: dict[int, Verdict] = {}

    def graded(result: Attempt) -> bool:
        verdicts.update(call.read(result))
        return all(isinstance(verdict, Graded) for verdict in verdicts.values())

    await answer(send, call.request(), graded, tries=call.tries)
    return verdicts
