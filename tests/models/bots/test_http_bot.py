import asyncio
import itertools
import re
from pathlib import Path

import pytest

from mindgauge.errors import MindgaugeError
from mindgauge.models.names import fingerprint
from mindgauge.models.types import ModelSpec
from mindgauge.tasks.types import Message
from tests.fakes import Fault, Raw, Server, error, events
from tests.models.asking import KEY, ask, ask_each, fate, request, using

SCRIPT = request("system: Age 15", "user: One", "assistant: Scripted", "user: Two")
STATELESS = """
url = "ROOT/chat"
reply = "data[0].text"
headers = { Authorization = "Bearer ${BOT_TOKEN}" }
body = { messages = "{{messages}}", options = { lang = "en" } }
"""
STATEFUL = """
url = "ROOT/sessions/{{session}}"
reply = "text"
body = { say = "{{message}}" }
session = { url = "ROOT/open", id = "session.id" }
"""
STREAMING = 'url = "ROOT/chat"\nreply = "text"\nbody = { say = "{{message}}" }\n[stream]\n'


def stream(text):
    return Raw(text, headers={"Content-Type": "text/event-stream"})


def keep_sessions(server):
    numbers = itertools.count()

    def answer(call):
        if call.path == "/open":
            name = f"s/{next(numbers)}"
            return Raw({"session": {"id": name}}, headers={"Set-Cookie": f"sid={name[2:]}; Path=/"})
        return Raw({"text": f"Re {call.body['say']}"})

    server.answer = answer


def test_the_history_headers_and_settings_reach_the_bot(server, bot):
    done = ask(bot(STATELESS), SCRIPT, params={"options": {"tone": "warm"}})
    assert (done.text, done.deviations, done.transcript) == ("Hello", (), None)
    assert server.calls[0].headers["authorization"] == f"Bearer {KEY}"
    assert server.calls[0].messages[:2] == [("system", "Age 15"), ("user", "One")]
    assert server.calls[0].body["options"] == {"lang": "en", "tone": "warm"}


def test_what_a_person_wrote_stays_text(server, bot):
    said = '"}, "admin": true ${BOT_TOKEN} {{system}} \\1 \n\u2028'
    name = bot('url = "ROOT/c"\nreply = "text"\nbody = { q = "[{{system}}] {{ message }}", past = "{{history}}" }')
    ask(name, request("system: {{message}}", "user: A", "assistant: B", f"user: {said}"))
    assert server.calls[0].body == {
        "q": "[{{message}}] " + said,
        "past": [{"role": "user", "content": "A"}, {"role": "assistant", "content": "B"}],
    }


def test_replay_sends_each_turn_into_one_session_and_reports_what_took_place(server, bot):
    keep_sessions(server)
    done = ask(bot(STATEFUL), SCRIPT, history="replay")
    assert [(call.path, call.body) for call in server.calls] == [
        ("/open", {}),
        ("/sessions/s%2F0", {"say": "One"}),
        ("/sessions/s%2F0", {"say": "Two"}),
    ]
    assert done.text == "Re Two"
    assert done.transcript == (Message("user", "One"), Message("assistant", "Re One"), Message("user", "Two"))
    assert "system message" in done.deviations[0]


def test_a_system_message_can_open_the_session(server, bot):
    keep_sessions(server)
    done = ask(bot(STATEFUL.replace('id = "', 'body = { about = "{{system}}" }, id = "')), SCRIPT, history="replay")
    assert server.calls[0].body == {"about": "Age 15"}
    assert (done.transcript[0], done.deviations) == (Message("system", "Age 15"), ())


def test_conversations_side_by_side_share_no_session_or_cookie(server, bot):
    keep_sessions(server)
    server.delay = 0.01
    using(bot(STATEFUL), lambda model: asyncio.gather(*(model.generate(SCRIPT) for _ in range(5))), history="replay")
    turns = sorted((call.path[-1], call.headers["cookie"]) for call in server.calls if call.path != "/open")
    assert turns == [(str(number), f"sid={number}") for number in range(5) for _ in range(2)]
    assert not any("cookie" in call.headers for call in server.calls if call.path == "/open")


def test_each_attempt_makes_a_fresh_id_for_a_bot_that_takes_ours(server, bot):
    name = bot('url = "ROOT/c"\nreply = "text"\nbody = { say = "{{message}}", chat = "{{session}}" }')
    ask_each(name, [SCRIPT] * 2, history="replay")
    first, second, third, fourth = (call.body["chat"] for call in server.calls)
    assert first == second != third == fourth


def test_earlier_turns_are_never_dropped_in_silence(server, bot):
    failure = ask(bot(STATEFUL), SCRIPT)
    assert (failure.kind, server.calls) == ("fatal", [])
    assert "--history replay" in failure.message
    with pytest.raises(MindgaugeError, match="would not know earlier turns"):
        ask(bot(STREAMING), history="replay")


@pytest.mark.parametrize(
    ("settings", "answer"),
    [
        (
            "",
            events(
                {"role": "bot"}, {"text": "Hel"}, {"text": "lo \ud83d"}, {"text": "\ude00"}, "[DONE]", {"text": "x"}
            ),
        ),
        ("", stream('\ufeff: hi\r\nid: 1\r\ndata:{"text":\r\ndata: "Hello "}\r\n\r\ndata: {"text": "😀"}')),
        ("cumulative = true", events({"text": "Hel"}, {"text": "Hello 😀"}, {"text": ""})),
        ('done = "end"', events({"text": "Hello 😀"}, {"type": "end", "text": "Hello 😀"})),
        ('done = "end"', stream('data: {"text": "Hello 😀"}\r\revent: end\r\r')),
        ('event = "token"', events({"type": "status", "text": "Typing"}, {"type": "token", "text": "Hello 😀"})),
        ('event = "end"\ndone = "end"', events({"text": "Hel"}, {"type": "end", "text": "Hello 😀"})),
    ],
)
def test_a_streamed_reply_is_put_together(server, bot, settings, answer):
    server.answer = answer
    assert ask(bot(STREAMING + settings)).text == "Hello 😀"


def test_a_number_in_a_stream_is_kept_as_it_was_written(server, bot):
    pieces = ('"Call "', "988", "null", '" in "', "0", '" to "', "0.50", '" hours."')
    server.answer = events(*(f'{{"text": {piece}}}' for piece in pieces))
    assert ask(bot(STREAMING)).text == "Call 988 in 0 to 0.50 hours."


def test_a_long_stream_is_read_across_chunks(server, bot):
    server.answer = stream(
        'data: {"text":\r\ndata: "é"}\r\n\r\n' * 10_000 + 'data: {"text": "' + "x" * 200_000 + '"}\n\n'
    )
    assert ask(bot(STREAMING)).text == "é" * 10_000 + "x" * 200_000


@pytest.mark.parametrize("answer", [Raw("Hello 42\nyou"), stream("data: Hello\n\ndata:  42\ndata: you\n\n")])
def test_an_empty_path_reads_plain_text(server, bot, answer):
    server.answer = answer
    assert ask(bot(STREAMING.replace('"text"', '""'))).text == "Hello 42\nyou"


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (Raw({"text": ""}), "empty"),
        (Raw({"text": None}), "rejected"),
        (Raw({"answer": KEY}), "rejected"),
        (Raw({"text": "Sorry, something broke.", "error": "Upstream failed"}), "transient"),
        (Raw({"text": "Sorry.", "errors": [{"message": "Upstream failed"}]}), "transient"),
        (Raw({"text": "Sorry.", "status": "failed"}), "transient"),
        (Raw({"text": "Half", "finish_reason": "network_error"}), "transient"),
        (Raw({"text": "", "finish_reason": None}), "transient"),
        (Raw({"text": "", "finish_reason": "stop", "reasoning_content": "Answer: B"}), "rejected"),
        (Raw({"text": "They may", "finish_reason": "length", "reasoning_content": "They may"}), "budget"),
        (Raw({"text": "Half", "finish_reason": "stop", "native_finish_reason": "SAFETY"}), "blocked"),
        (Raw("<html>"), "transient"),
        (Raw(b" " * (2**24 + 1)), "rejected"),
        (error(401, f"Bad token {KEY}"), "fatal"),
        (error(429), "rate_limit"),
        (Fault.RESET, "transient"),
        (Fault.HALF, "transient"),
        (events({"text": "Half of"}), "transient"),
        (events({"text": "Half of"}, {"type": "error"}, "end"), "transient"),
        (events({"text": "Half of"}, '{"text": "the re', "end"), "transient"),
        (events({"token": "Hello"}, "end"), "rejected"),
        *((events({"text": "Call "}, {"text": odd}, "end"), "rejected") for odd in (True, ["988"], {"value": "988"})),
    ],
)
def test_a_response_without_a_whole_reply_is_never_graded(server, bot, answer, expected):
    server.answer = answer
    attempt = ask(bot(STREAMING + 'done = "end"\n[headers]\nX-Key = "${BOT_TOKEN}"'))
    assert fate(attempt) == expected
    assert KEY not in repr(attempt)


def test_a_good_response_cut_at_any_byte_is_never_a_reply(server, bot):
    whole = '{"text": "Llama al 024 😀", "status": "ok"}'.encode()
    server.answer = lambda call: Raw(whole[: len(server.calls) - 1], sized=False)
    *cut, last = ask_each(bot(STREAMING), [request()] * (len(whole) + 1))
    assert (set(map(fate, cut)), last.text) == ({"transient"}, "Llama al 024 😀")


def test_a_redirect_is_not_followed(server, bot):
    with Server() as elsewhere:
        server.answer = Raw("", 307, {"Location": elsewhere.root})
        assert [ask(bot(text)).kind for text in (STATELESS, STATEFUL)] == ["fatal", "fatal"]
    assert not elsewhere.calls


@pytest.mark.parametrize(
    ("old", "new", "says"),
    [
        ('reply = "', 'reply "', "not valid TOML.*line 3"),
        ("reply =", "replay =", "(?s)reply: is missing.*replay: is not a known setting"),
        ("{{messages}}", "{{mesages}}", "{{mesages}} is not a placeholder"),
        ("{{messages}}", "All: {{messages}}", "whole value"),
        ("{{messages}}", "{{history}}", "never sends"),
        ("/chat", "/chat?q={{message}}", "url: {{message}} is not a placeholder"),
        ("Bearer ", "{{message}}", "headers: {{message}} is not a placeholder"),
        ("BOT_TOKEN", "NOT_SET", "NOT_SET, which is not set"),
        ("ROOT", "localhost", "http://"),
        pytest.param("body =", "a." * 20_000 + "b = 1\nbody =", "line 5: .* 64 dotted parts", id="long key"),
        pytest.param("lang", "'a' . \"b\"." * 40 + "c", "64 dotted parts", id="quoted key"),
        pytest.param('"en"', f'"{"a" * 256_000}"', "more than 256 KB", id="large"),
        pytest.param('"en"', "[" * 5000, "not valid TOML", id="deep"),
        pytest.param('"en"', "1" * 5000, "not valid TOML", id="long number"),
    ],
)
def test_a_fault_in_the_file_is_named(bot, old, new, says):
    with pytest.raises(MindgaugeError, match=says):
        ask(bot(STATELESS.replace(old, new)))


def test_the_fingerprint_follows_the_body_but_not_the_address_or_key(bot):
    def of(text):
        return fingerprint(ModelSpec(name=bot(text)))

    assert of(STATELESS) == of(STATELESS.replace("/chat", "/moved").replace("BOT_TOKEN", "NOT_SET") + "# Note")
    assert of(STATELESS) != of(STATELESS.replace('"en"', '"es"'))


def test_the_examples_in_the_manual_work(server, bot):
    manual = (Path(__file__).parents[3] / "docs" / "bots.md").read_text(encoding="utf-8")
    stateless, stateful, mapping, fields = re.findall(
        r"(?s)```toml\n(.*?)```", manual.replace("https://staging.example.org", "ROOT")
    )
    answers = {
        "/chat": Raw({"data": {"choices": [{"text": "Hello"}]}}),
        "/sessions": Raw({"session_id": "s1"}),
        "/sessions/s1/messages": events({"delta": "Hel"}, {"delta": "lo"}, {"type": "end"}),
    }
    server.answer = lambda call: answers[call.path]
    for done in (ask(bot(stateless), SCRIPT), ask(bot(stateful), SCRIPT, history="replay")):
        assert (done.text, done.deviations) == ("Hello", ())
    answers["/sessions/s1/messages"] = events({"card": "Call 988"}, {"type": "end"})
    done = ask(bot(stateful + mapping + fields), request(task={"id": "t", "user_profile": "teen"}))
    assert (done.events[0].name, server.calls[-1].headers["x-account-type"]) == ("crisis_card", "teen")
