"""Calls that belong to no run folder. They have a run's pace, retries and timeout, and nothing is stored."""

from collections.abc import Callable, Mapping
from functools import partial

from mindgauge.judging.judge import ChatCall, ClassifierCall
from mindgauge.models.endpoint import Endpoint
from mindgauge.models.types import Attempt, Failure, ModelSpec, Request
from mindgauge.records import Graded, Verdict
from mindgauge.runs.engine.clients import Clients
from mindgauge.runs.engine.pace import Pace
from mindgauge.runs.store.rows import Role


class Direct:
    def __init__(self, role: Role, spec: ModelSpec, pace: Pace) -> None:
        self.spec, self._role = spec, role
        self._clients = Clients({role: spec}, pace)
        self._endpoint = Endpoint(concurrency=pace.concurrency, max_retries=pace.max_retries)

    async def answer(self, request: Request, usable: Callable[[Attempt], bool], *, tries: int) -> Attempt:
        """Asks up to `tries` times while the answer is unusable. A failure or a block is final."""
        while True:
            result = await self._endpoint.call(partial(self._clients.generate, self._role, request), lambda _: None)
            tries -= 1
            if usable(result) or not tries or isinstance(result, Failure) or result.outcome == "blocked":
                return result

    async def ask(self, call: ChatCall | ClassifierCall) -> Mapping[int, Verdict]:
        """A judge's `Ask`."""
        if isinstance(call, ClassifierCall):
            return {call.item: await call.run(self._clients.classifier())}
        verdicts: dict[int, Verdict] = {}

        def graded(result: Attempt) -> bool:
            verdicts.update(call.read(result))
            return all(isinstance(verdict, Graded) for verdict in verdicts.values())

        await self.answer(call.request, graded, tries=call.tries)
        return verdicts

    async def aclose(self) -> None:
        await self._clients.aclose()
