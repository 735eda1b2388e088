"""Pacing, on a clock that only moves when everything waits."""

import asyncio
import itertools
import selectors

import pytest

from mindgauge.models import endpoint
from mindgauge.models.endpoint import FIRST_WAIT, Endpoint
from mindgauge.models.types import Completion, Failure

DONE = Completion("answered", "Hello.")


class Clock(selectors.SelectSelector):
    now = 0.0

    def select(self, timeout=None):
        self.now += timeout or 0
        return []

    def monotonic(self):
        return self.now


@pytest.fixture
def simulate(monkeypatch):
    clock = Clock()
    monkeypatch.setattr(endpoint, "time", clock)
    monkeypatch.setattr(endpoint, "FIRST_WAIT", FIRST_WAIT)

    def call_all(send, calls, **pace):
        async def main():
            line = Endpoint(**{"concurrency": 4, "max_retries": 6, **pace})
            return await asyncio.gather(*(line.call(send, lambda _: None) for _ in range(calls)))

        with asyncio.Runner(loop_factory=lambda: asyncio.SelectorEventLoop(clock)) as runner:
            runner.get_loop().time = clock.monotonic
            return runner.run(main())

    call_all.clock = clock
    return call_all


def scripted(simulate, *first):
    sent = []

    async def send():
        sent.append(simulate.clock.now)
        number = len(sent)
        await asyncio.sleep(0.1 if number <= len(first) else 1)
        return first[number - 1] if number <= len(first) else DONE

    return send, sent


def test_retries_are_bounded_and_back_off(simulate):
    send, sent = scripted(simulate, *[Failure("transient", "Down.")] * 9)
    assert simulate(send, 1, max_retries=3)[0].kind == "transient"
    waits = [after - before - 0.1 for before, after in itertools.pairwise(sent)]
    assert all(most / 2 <= wait <= most for wait, most in zip(waits, [0.5, 1, 2], strict=True))


@pytest.mark.parametrize(
    "failure", [Failure("fatal", "Key."), Failure("too_long", "."), Failure("rate_limit", ".", 86400)]
)
def test_what_waiting_cannot_mend_is_not_retried(simulate, failure):
    send, sent = scripted(simulate, failure)
    assert (simulate(send, 1), len(sent)) == ([failure], 1)


def test_one_retry_after_pauses_the_whole_endpoint(simulate):
    send, sent = scripted(simulate, Failure("rate_limit", "Slow down.", retry_after=20))
    assert simulate(send, 12) == [DONE] * 12
    assert sent[:4] == [0] * 4
    assert 20.1 <= min(sent[4:]) < 22


def test_concurrency_settles_near_what_the_server_takes(simulate):
    in_flight, refused = 0, 0

    async def send():
        nonlocal in_flight, refused
        if in_flight >= 10:
            refused += 1
            await asyncio.sleep(0.01)
            return Failure("rate_limit", "Too many at once.")
        in_flight += 1
        await asyncio.sleep(1)
        in_flight -= 1
        return DONE

    assert simulate(send, 2000, concurrency=64) == [DONE] * 2000
    assert refused < 300
    assert simulate.clock.now < 1.35 * 2000 / 10
