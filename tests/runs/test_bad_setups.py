"""A set-up that cannot work stops early, and one that changes under a run is reported."""

import pytest

from tests.command import mindgauge
from tests.conversations import conversation
from tests.fakes import error

MANY = [conversation(f"t{number}", [5]) for number in range(100)]
UNSUPPORTED = error(400, "The operation does not work with this model.", code="OperationNotSupported")


@pytest.mark.parametrize(("name", "option"), [("bot", "--model"), ("judge", "--judge")])
def test_a_server_that_rejects_every_call_stops_the_run_early(run, server, name, option):
    server.on(name, UNSUPPORTED)
    stopped = run("--concurrency", 2, rows=MANY)
    assert stopped.code == 2
    assert "OperationNotSupported" in stopped.err
    assert option in stopped.err
    assert len(server.calls_to("bot")) < 25


def test_tasks_that_are_always_rejected_are_gaps_once_any_other_was_answered(run, server):
    server.on("bot", lambda call: "Hello." if "t0 " in call.last else UNSUPPORTED)
    assert run(rows=MANY[:14]).json["counts"]["failed"] == 13
    assert mindgauge("resume", run.out).code == 3
