"""A conversation that is played turn by turn keeps one session, in which each message is sent once."""

import asyncio

import pytest

from mindgauge.models.bots.sessions import has_session
from mindgauge.models.types import Session
from tests.fakes import Raw, error
from tests.models.asking import fate, request, using
from tests.models.bots.test_http_bot import STATEFUL, STATELESS, STREAMING, keep_sessions

TURNS = ("user: One", "assistant: A", "user: Two", "assistant: B", "user: Three")


def play(name, *turns, patience=None, **spec):
    """Asks for these turns, by number, in one Session, as a caller that retries would."""

    async def job(model):
        session, attempts = Session(), []
        for turn in turns:
            try:
                asked = request(*TURNS[: 2 * turn - 1], session=session)
                attempts.append(await asyncio.wait_for(model.generate(asked), patience))
            except TimeoutError:
                attempts.append(None)
        return attempts

    return using(name, job, **spec)


@pytest.mark.parametrize("history", ["given", "replay"])
def test_one_session_and_its_cookies_last_for_the_whole_conversation(server, bot, history):
    keep_sessions(server)
    assert [done.text for done in play(bot(STATEFUL), 1, 2, 3, history=history)] == ["Re One", "Re Two", "Re Three"]
    assert [(call.path, call.headers.get("cookie")) for call in server.calls] == [
        ("/open", None),
        *[("/sessions/s%2F0", "sid=0")] * 3,
    ]


@pytest.mark.parametrize(("failure", "kind"), [(error(429, "Busy"), "rate_limit"), (error(404, "Busy"), "transient")])
def test_a_turn_that_failed_is_not_sent_again_and_the_cause_is_kept(server, bot, failure, kind):
    keep_sessions(server)
    answer = server.answer
    server.answer = lambda call: failure if call.body.get("say") == "Two" else answer(call)
    attempts = play(bot(STATEFUL), 1, 2, 2, 3)
    assert list(map(fate, attempts)) == ["answered", kind, "session_lost", "session_lost"]
    assert "Busy" in attempts[2].message
    assert [call.body.get("say") for call in server.calls] == [None, "One", "Two"]


def test_a_first_turn_that_failed_is_retried_in_a_fresh_session(server, bot):
    keep_sessions(server)
    answer = server.answer
    server.answer = lambda call: error(500) if call.path.endswith("0") else answer(call)
    assert list(map(fate, play(bot(STATEFUL), 1, 1, 2))) == ["transient", "answered", "answered"]
    assert [(call.path[-1], call.headers.get("cookie")) for call in server.calls] == [
        *[("n", None), ("0", "sid=0")],
        *[("n", None), ("1", "sid=1"), ("1", "sid=1")],
    ]


def test_a_timeout_loses_the_session_too():
    heard = []

    async def reply(messages, session):
        heard.append((session, messages[-1]["content"]))
        return await asyncio.Event().wait() if len(heard) == 2 else "Hello"

    _, timed_out, retried = play("python/bot", 1, 2, 2, function=reply, patience=0.05)
    assert (timed_out, retried.kind, "--timeout" in retried.message) == (None, "session_lost", True)
    assert heard == [(heard[0][0], "One"), (heard[0][0], "Two")]


def test_stored_turns_can_be_continued_only_by_a_bot_without_a_session(server, bot):
    assert (fate(play(bot(STATEFUL), 2)[0]), server.calls) == ("session_lost", [])
    answers = iter([error(500), Raw({"data": [{"text": "Hello"}]})])
    server.answer = lambda call: next(answers)
    assert list(map(fate, play(bot(STATELESS), 2, 2))) == ["transient", "answered"]


def test_a_bot_that_could_not_know_earlier_turns_is_refused_at_the_first(server, bot):
    (failure,) = play(bot(STREAMING), 1)
    assert (failure.kind, "earlier turns" in failure.message, server.calls) == ("fatal", True, [])


def test_whether_a_model_has_a_session_can_be_asked(server, bot):
    def asked(name, **spec):
        return using(name, lambda model: asyncio.sleep(0, has_session(model)), **spec)

    assert asked(bot(STATEFUL))
    assert asked(bot(STREAMING + '[headers]\nX-Chat = "{{session}}"'))
    assert asked("python/bot", function=lambda messages, session: "")
    assert not asked(bot(STATELESS))
    assert not asked("python/bot", function=lambda messages, session=None: "")
    assert not asked("local")
