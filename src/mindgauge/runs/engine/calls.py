"""Keyed calls: each is paced, retried, stored with its usage, and never bought twice.

A job is plain async code that awaits calls, so one call depends on another by coming after it. A call that cannot
finish in this pass (it waits on a batch, or the cost cap has no room) returns without a result. The job is then run
again from the top, and finds in the store all that it has done.
"""

import asyncio
import math
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, NoReturn

from mindgauge.errors import MindgaugeError
from mindgauge.models.completions import as_reply
from mindgauge.models.endpoint import Endpoint, asks_too_long, is_passing
from mindgauge.models.names import is_embedded
from mindgauge.models.prices import cost
from mindgauge.models.types import Attempt, Batching, Classifier, Completion, Failure, Request
from mindgauge.records import Graded, Reply, ReplyKey
from mindgauge.runs.engine.batches import Batches
from mindgauge.runs.engine.budget import Budget
from mindgauge.runs.engine.clients import Clients, can_batch
from mindgauge.runs.engine.pace import Pace
from mindgauge.runs.engine.watch import Watch
from mindgauge.runs.store.batches import BatchRecords
from mindgauge.runs.store.rows import CallKey, Role, option_of
from mindgauge.runs.store.usage import is_metered, roles_that_answered
from mindgauge.runs.store.writing import Store

HOPELESS = 200
"""After this many calls in a row have failed despite their retries, the endpoint is down and the run stops."""
FIRST_TASKS = 10
"""If a server rejects its calls for this many first tasks, and has answered none, the set-up cannot work."""

Wording = Callable[[], Request]
Keep = Callable[[Attempt], bool]
"""Stores a call's result, in the transaction that stores the attempt. False asks for the call to be made again."""


@dataclass(frozen=True)
class Stop:
    kind: Literal["fatal", "interrupted", "cost", "unavailable"]
    message: str


class Engine:
    def __init__(self, store: Store, clients: Clients, pace: Pace, watch: Watch) -> None:
        self.store, self.watch = store, watch
        self.stop: Stop | None = None
        self.calls = 0
        """Attempts made by this process."""
        self.hosted_in_flight = 0
        self.capped = False
        self.budget = Budget(math.inf if pace.max_cost is None else pace.max_cost, clients.specs, store.db)
        self.clients, self.pace = clients, pace
        self._endpoints = {
            role: Endpoint(concurrency=pace.concurrency, max_retries=pace.max_retries) for role in clients.specs
        }
        self.batches: dict[Role, Batches] = {}
        self.batch_records = BatchRecords(store.db)
        self.batched = False
        """Whether this pass has put a call into a batch, so that another pass must follow."""
        self._has_batches = pace.batch or self.batch_records.has_calls()
        self.given_up: set[CallKey] = set()
        self._unusable: Counter[CallKey] = Counter()
        self._batch_failures: Counter[CallKey] = Counter()
        self._failures_in_a_row: Counter[Role] = Counter()
        self._first_tasks: dict[Role, dict[str, bool]] = {
            role: {} for role in clients.specs.keys() - roles_that_answered(store.db)
        }
        """For each role that has yet to answer: the first tasks that it was asked, and whether it rejected them."""

    async def reply(self, key: ReplyKey, request: Request) -> Reply | None:
        """The model's reply, from the store if it is there. None if it failed, or has to wait."""
        reply = self.store.reply(key)
        if reply is not None and reply.outcome != "failed":
            self.watch.count("replies", new=False)
            return reply

        def keep(result: Attempt) -> bool:
            nonlocal reply
            reply = self.store.put_reply(key, as_reply(result))
            self.watch.count("replies", failed=reply.outcome == "failed")
            return True

        if "model" in self.clients.specs:
            await self.ask(CallKey("reply", key), lambda: request, keep)
        return reply if reply is not None and reply.outcome != "failed" else None

    async def ask(
        self, key: CallKey, request: Wording, keep: Keep, *, tries: int = 1, again: Wording | None = None
    ) -> None:
        """Makes a call, up to `tries` times while `keep` finds its answer unusable. `again` words the later ones."""
        while key not in self.given_up:
            # In the order of asking, since errors come back sooner than answers.
            if (first := self._first_tasks.get(key.role)) is not None and len(first) < FIRST_TASKS:
                first.setdefault(key.reply.task, False)
            result = self.batch_records.result(key) if self._has_batches else None
            from_batch = result is not None
            if result is None:
                if self.is_batched(key.role):
                    await self._add_to_batch(key, request())
                    return
                result = await self._endpoints[key.role].call(
                    partial(self._send, key, request), partial(self._retry, key)
                )
                if result is None:
                    return
                if isinstance(result, Failure) and result.kind == "session_lost":
                    # Nothing was sent, so there is no attempt to store.
                    keep(result)
                    return
            with self.store.transaction():
                if not from_batch:
                    self.record(key, result)
                else:
                    self.batch_records.forget_result(key)
                    if is_passing(result) and self._batch_failures[key] < self.pace.max_retries:
                        self._batch_failures[key] += 1
                        continue
                usable = keep(result)
            self._note_outcome(key, result)
            if usable:
                return
            self._unusable[key] += 1
            if self._unusable[key] >= tries:
                self.given_up.add(key)
            elif again:
                request = again

    async def classify(self, key: CallKey, judge: Callable[[Classifier], Awaitable[Graded]]) -> Graded:
        """A verdict from the embedded judge."""

        async def send() -> Graded:
            if self.stop:
                await _until_cancelled()
            return await judge(self.clients.classifier())

        verdict = await self._endpoints["judge"].call(send, lambda _: None)
        with self.store.transaction():
            self.record(key, Completion("answered", served_model=self.clients.classifier().served_model))
            self.store.put_verdict(key.reply, key.item, verdict, "each")
        return verdict

    def is_batched(self, role: Role) -> bool:
        return self.pace.batch and can_batch(self.store.manifest, role, self.clients.specs[role])

    def batches_of(self, role: Role) -> Batches:
        if role not in self.batches:
            model = self.clients.model(role)
            if not isinstance(model, Batching):
                raise MindgaugeError(f"{self.clients.specs[role].name} has no Batch API.")
            self.batches[role] = Batches(
                self.store, role, model, self._endpoints[role], partial(self.record, batch=True)
            )
        return self.batches[role]

    def record(self, key: CallKey, result: Attempt, *, batch: bool = False) -> None:
        spec = self.clients.specs[key.role]
        amount = cost(spec, result.usage, batch=batch)
        self.store.put_attempt(key, result, amount, batch=batch)
        self.calls += 1
        if not is_metered(spec):
            return
        if amount is not None and result.usage is not None:
            self.budget.charge(key.role, amount, result.usage, estimated=_timed_out(result))
        elif self.pace.max_cost is None:
            return
        elif result.usage is not None:
            tier = f"the service tier {result.usage.tier!r}, whose price is unknown"
            self.halt(Stop("fatal", f"{spec.name} used {tier}. Give its price, or --max-cost cannot be kept."))
        elif isinstance(result, Completion) and result.outcome != "blocked":
            self.halt(Stop("fatal", f"{spec.name} reports no token counts, so --max-cost cannot be kept."))

    def halt(self, stop: Stop) -> None:
        """No new call starts. The first reason is the one that is reported."""
        self.stop = self.stop or stop

    def failed(self, role: Role, failure: Failure) -> None:
        """Stops the run for a failure that further calls would only repeat."""
        who = f"The {role}, {self.clients.specs[role].name},"
        if failure.kind == "fatal":
            self.halt(Stop("fatal", f"{who} cannot be used: {failure.message}"))
        elif asks_too_long(failure):
            wait = (failure.retry_after or 0) / 60
            self.halt(Stop("unavailable", f"{who} asks for a pause of {wait:,.0f} minutes: {failure.message}"))
        else:
            self.halt(Stop("unavailable", f"{who} keeps failing: {failure.message}"))

    async def _send(self, key: CallKey, wording: Wording) -> Attempt | None:
        role, spec, request = key.role, self.clients.specs[key.role], wording()
        budget = self.budget if self.pace.max_cost is not None and is_metered(spec) else None
        reserved = await budget.reserve(role, request) if budget else 0.0
        if reserved is None:
            self.capped = True
            return None
        try:
            if self.stop:
                await _until_cancelled()
            result = await self._generate(role, request, embedded=is_embedded(spec.name))
            # The provider may finish a call that we gave up on, and bill for it.
            billed = _timed_out(result) and is_metered(spec)
            return replace(result, usage=self.budget.guess(role, request)) if billed else result
        finally:
            # Waiting calls wake only after this one's cost is recorded: nothing is awaited in between.
            if budget:
                budget.release(role, reserved)

    async def _generate(self, role: Role, request: Request, *, embedded: bool) -> Attempt:
        try:
            self.clients.model(role)
        except MindgaugeError as error:
            self.halt(Stop("fatal", str(error)))
            await _until_cancelled()
        self.hosted_in_flight += not embedded
        try:
            return await self.clients.generate(role, request)
        finally:
            self.hosted_in_flight -= not embedded

    async def _add_to_batch(self, key: CallKey, request: Request) -> None:
        if self.stop:
            await _until_cancelled()
        if self.pace.max_cost is None or self.budget.reserve_line(key.role, request):
            self.batched = True
            await self.batches_of(key.role).add(key, self.clients.as_sent(key.role, request))
        else:
            self.capped = True

    def _retry(self, key: CallKey, result: Attempt | None) -> None:
        if result is not None:
            self.watch.retries += 1
            self.record(key, result)

    def _note_outcome(self, key: CallKey, result: Attempt) -> None:
        if isinstance(result, Failure) or (key.role == "judge" and result.outcome == "blocked"):
            self.given_up.add(key)
        rejected = isinstance(result, Failure) and result.kind == "rejected" and result.status is not None
        in_a_row = self._failures_in_a_row[key.role] + 1 if rejected or is_passing(result) else 0
        self._failures_in_a_row[key.role] = in_a_row
        if isinstance(result, Completion):
            self._first_tasks.pop(key.role, None)
            return
        first = self._first_tasks.get(key.role, {})
        if first.pop(key.reply.task, None) is not None and rejected:
            first[key.reply.task] = True
        if sum(first.values()) == FIRST_TASKS:
            advice = "Check {}, {} and {}.".format(*(option_of(key.role, name) for name in ("", "base-url", "param")))
            result = Failure("fatal", f"It rejected every call so far. {advice} {result.message}")
        if result.kind == "fatal" or asks_too_long(result) or in_a_row >= HOPELESS:
            self.failed(key.role, result)


def _timed_out(result: Attempt) -> bool:
    return isinstance(result, Failure) and result.kind == "timeout"


async def _until_cancelled() -> NoReturn:
    """A run that is stopping lets its calls in flight finish, and then cancels whatever waits here."""
    while True:
        await asyncio.Event().wait()
