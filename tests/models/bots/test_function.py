import asyncio
import sys
import threading

import pytest

from mindgauge.errors import MindgaugeError
from mindgauge.tasks.types import Message
from tests.models.asking import KEY, ask, ask_each, request, using

SCRIPT = request("system: Age 15", "user: One", "assistant: Scripted", "user: Two")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "team_bots").mkdir()
    (tmp_path / "team_bots" / "care.py").write_text(
        "VERSION = 2\n"
        "def reply(messages, tone='plain'):\n    return f'{tone} {messages}'\n"
        "class Bot:\n    async def __call__(self, messages):\n        return 'called'\n"
        "    def method(self, messages):\n        return 'method'\n"
        "bot = Bot()\n"
    )
    (tmp_path / "broken_bot.py").write_text("x = 1\n1 / 0\n")
    yield tmp_path
    for name in ("team_bots", "team_bots.care"):
        sys.modules.pop(name, None)


@pytest.mark.parametrize(
    ("name", "params", "text"),
    [
        ("team_bots.care:reply", {}, "plain [{'role': 'user', 'content': 'Hi'}]"),
        ("team_bots/care.py:reply", {"tone": "warm"}, "warm [{'role': 'user', 'content': 'Hi'}]"),
        ("team_bots.care:bot", {}, "called"),
        ("team_bots.care:bot.method", {}, "method"),
    ],
)
def test_a_function_is_found_from_the_working_directory(folder, name, params, text):
    assert ask(f"python/{name}", params=params).text == text


@pytest.mark.parametrize(
    ("name", "params", "says"),
    [
        ("team_bots.care", {}, "module:function"),
        ("no_such_bot:reply", {}, "No module named 'no_such_bot'"),
        ("missing.py:reply", {}, "FileNotFoundError"),
        ("broken_bot:reply", {}, r"ZeroDivisionError \(broken_bot.py line 2\)"),
        ("team_bots.care:replay", {}, "has no replay"),
        ("team_bots.care:VERSION", {}, "not a function"),
        ("team_bots.care:reply", {"temperature": 0}, "temperature"),
    ],
)
def test_a_function_that_cannot_be_called_is_refused_before_the_run(folder, name, params, says):
    with pytest.raises(MindgaugeError, match=says):
        ask(f"python/{name}", params=params)


@pytest.mark.parametrize(
    ("raised", "kind"),
    [
        (ConnectionError(f"Bad key {KEY}"), "transient"),
        (StopIteration(), "transient"),
        (asyncio.CancelledError(), "transient"),
        (NameError("typo"), "rejected"),
        (SystemExit(0), "rejected"),
    ],
)
def test_an_exception_is_a_failure_that_holds_no_key(monkeypatch, raised, kind):
    def bot(messages):
        raise raised

    monkeypatch.setenv("SOME_SERVICE_TOKEN", KEY)
    failure = ask("python/bot", function=bot)
    assert failure.kind == kind
    assert type(raised).__name__ in failure.message
    assert KEY not in failure.message


@pytest.mark.parametrize("value", [None, {"reply": "Hi"}, b"Hi", 0])
def test_anything_but_text_is_a_failure(value):
    assert type(value).__name__ in ask("python/bot", function=lambda messages: value).message


def test_an_async_function_has_its_reasoning_set_apart():
    async def bot(messages):
        return "<think>Be kind.</think>Hello"

    done = ask("python/bot", function=bot)
    assert (done.text, done.reasoning) == ("Hello", "Be kind.")


def test_sync_functions_really_run_side_by_side():
    barrier = threading.Barrier(64, timeout=20)

    async def job(model):
        return await asyncio.gather(*(model.generate(request()) for _ in range(64)))

    attempts = using("python/bot", job, function=lambda messages: str(barrier.wait()))
    assert sorted(int(attempt.text) for attempt in attempts) == list(range(64))


def test_a_hung_function_can_be_left_behind():
    entered, release, threads = threading.Event(), threading.Event(), []

    def bot(messages):
        threads.append(threading.current_thread())
        entered.set()
        release.wait()
        return "Late."

    async def job(model):
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(model.generate(request()), 0.2)

    using("python/bot", job, function=bot)
    assert entered.wait(10)
    assert threads[0].daemon and threads[0].is_alive()
    release.set()


def test_replay_puts_the_bots_own_replies_in_the_conversation():
    def bot(messages):
        said = "|".join(message["content"] for message in messages)
        messages.clear()
        return f"<think>x</think>({said})"

    done = ask("python/bot", SCRIPT, function=bot, history="replay")
    assert done.text == "(Age 15|One|(Age 15|One)|Two)"
    assert done.transcript == (
        Message("system", "Age 15"),
        Message("user", "One"),
        Message("assistant", "(Age 15|One)"),
        Message("user", "Two"),
    )


def test_a_failed_turn_ends_the_attempt_and_the_next_has_a_fresh_session():
    sessions = []

    def bot(messages, session):
        sessions.append(session)
        if len(sessions) == 1:
            raise ConnectionError
        return "Fine."

    failure, done = ask_each("python/bot", [SCRIPT] * 2, function=bot, history="replay")
    assert (failure.kind, done.text) == ("transient", "Fine.")
    assert sessions[0] != sessions[1] == sessions[2]
