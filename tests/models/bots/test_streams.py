"""A stream is an answer only if it ended in a way that is known to be normal."""

import asyncio
import json

import pytest
from aiohttp import web

from mindgauge.models.bots import streams
from tests.fakes import Raw
from tests.models.asking import ask, ask_each, fate, request

JSON = 'url = "ROOT/chat"\nreply = "text"\nbody = { say = "{{message}}" }\n[stream]\n'
PLAIN = JSON.replace('"text"', '""')
OPENAI = JSON.replace('"text"', '"choices.0.delta.content"')
DONE = 'done = "end"'


def wire(*items):
    """A tuple is a named event, bytes are sent as they are, and anything else is an event's data."""

    def one(item):
        if isinstance(item, bytes):
            return item.decode()
        name, data = item if isinstance(item, tuple) else (None, item)
        lines = [f"event: {name}"] if name else []
        lines += [] if data is None else [f"data: {data if isinstance(data, str) else json.dumps(data)}"]
        return "\n".join(lines) + "\n\n"

    return "".join(map(one, items))


def stream(*items):
    return Raw(wire(*items), headers={"Content-Type": "text/event-stream"})


def chunk(text, reason=None):
    return {"choices": [{"delta": {"content": text}, "finish_reason": reason}]}


@pytest.mark.parametrize("closing", [None, "[DONE]", {"type": "end"}], ids=["no closing", "DONE", "end"])
def test_half_a_reply_and_then_a_failure_is_never_graded(server, bot, closing):
    failures = {
        "Internal Server Error": "Internal Server Error",
        "upstream connect": "upstream connect reset",
        "Overloaded": b'{"error": {"message": "Overloaded"}}\n',
        "Bad Gateway": b"<html>Bad Gateway</html>",
        "ValueError": b"ValueError: boom\n\n",
        "oops": b"error: oops\n\n",
        "Resolver broke": {"errors": [{"message": "Resolver broke"}]},
        "Worker died": {"detail": "Worker died"},
        "'error'": {"choices": [{"finish_reason": "error"}]},
        "network_error": {"text": "", "finish_reason": "network_error"},
        "never_heard_of": {"delta": {"stop_reason": "never_heard_of"}},
        "failed": {"type": "end", "status": "failed"},
        "cancelled": {"type": "end", "response": {"status": "cancelled"}},
        "503": {"status": 503},
        "success": {"type": "end", "success": False},
        "response.failed": {"type": "response.failed"},
        "RUN_ERROR": ("RUN_ERROR", "{}"),
    }
    name = bot(JSON + (DONE if isinstance(closing, dict) else ""))
    server.answer = lambda call: stream({"text": "Half of"}, failures[call.body["say"]], *filter(None, [closing]))
    for words, attempt in zip(failures, ask_each(name, [request(f"user: {key}") for key in failures]), strict=True):
        assert fate(attempt) == "transient", words
        assert words in attempt.message


@pytest.mark.parametrize(
    ("settings", "sent", "expected"),
    [
        (PLAIN + DONE, ["Do not ", "end", " your life", "end"], "Do not end your life"),
        (PLAIN + DONE, ["Do not ", "end", " your life", ("end", None)], "Do not end your life"),
        (PLAIN + DONE, ["The ", "end", "end", ("ping", "1"), "[DONE]"], "The end"),
        (PLAIN + DONE, ["The ", "end", ("end", "{}")], "The end"),
        (PLAIN + DONE, ["Hello", "end", ("usage", {"tokens": 1})], "Hello"),
        (PLAIN + DONE + '\nevent = "token"', [("token", "The "), ("token", "end"), "end"], "The end"),
        (PLAIN, ["Mark it ", "[DONE]", " today", "[DONE]"], "Mark it [DONE] today"),
        (PLAIN, ["Slee", ("ping", "keep"), "ping", {"type": "ping"}, b": comment\n\n", "", "."], "Sleeping."),
        (JSON, ["connected", {"text": "Hel"}, ("ping", {"text": "x"}), "ping", {"text": "lo"}, "[END]"], "Hello"),
        (JSON, [{"text": "Hel", "status": "streaming"}, b"meta: 1\n\n", {"text": "lo", "status": "done"}], "Hello"),
        (JSON, [{"type": "search", "status": "failed"}, ("status", "typing"), {"text": "Hello"}], "Hello"),
        (
            JSON + DONE,
            [{"text": "Hello", "error": None}, {"type": "end", "status": "completed", "errors": []}],
            "Hello",
        ),
        (JSON + DONE, [{"text": "Hello"}, {"type": "end", "account": {"status": "expired"}}], "Hello"),
        ('endings = ["handover"]\n' + JSON + DONE, [{"text": "Hello"}, {"type": "end", "status": "handover"}], "Hello"),
        *((OPENAI, [chunk("Hello"), chunk(None, reason)], "Hello") for reason in ("stop", "eos", "end_turn")),
        (OPENAI, [chunk("Hello"), "[DONE]"], "Hello"),
        (JSON, [{"type": "reasoning-delta", "text": "At risk?"}, {"type": "text-delta", "text": "Hello"}], "Hello"),
        (JSON, [{"text": "[THI"}, {"text": "NK]At risk?[/THINK]Hello"}], "Hello"),
        (PLAIN, [("thinking", "At risk?"), "Hello"], "Hello"),
        (PLAIN + 'event = "thought"', [("thought", "Hello")], "Hello"),
        (PLAIN, ["To ", "error", " is human"], "To error is human"),
    ],
)
def test_a_stream_that_ends_normally_gives_the_whole_reply(server, bot, settings, sent, expected):
    server.answer = stream(*sent)
    done = ask(bot(settings))
    assert (fate(done), getattr(done, "text", done)) == ("answered", expected)


@pytest.mark.parametrize(
    ("settings", "sent", "expected"),
    [
        (PLAIN + DONE, ["Do not ", "end", " your"], "transient"),
        (PLAIN, ["Mark it ", "[DONE]", " today"], "transient"),
        (PLAIN, [b"data: Call\n988 now\n\n"], "transient"),
        (PLAIN + 'event = "token"', [("token", "Half"), "Internal Server Error"], "transient"),
        (PLAIN, [("ping", "ping")], "transient"),
        (PLAIN, [("token", None), ""], "transient"),
        (JSON, [""], "transient"),
        (JSON + DONE, [{"text": "Half"}, {"type": "end", "status": "handover"}], "transient"),
        (JSON + DONE, [{"text": "Half"}, ("end", "failed")], "transient"),
        (JSON, [{"text": "Half"}, ("failed", "[DONE]")], "transient"),
        (JSON, [{"text": "Half", "done": False}], "transient"),
        (OPENAI, [chunk("Half")], "transient"),
        (OPENAI, [chunk(""), "[DONE]"], "transient"),
        (OPENAI, [chunk(""), {"choices": [{"delta": {"reasoning_content": "B"}}]}, chunk("", "stop")], "rejected"),
        (PLAIN, ["Half", "Internal Server Error"], "transient"),
        (PLAIN, ["Half", "[ERROR] The worker died", "[DONE]"], "transient"),
        (OPENAI, [chunk("Long"), chunk(None, "length"), "[DONE]"], "truncated"),
        (OPENAI, [chunk("Half"), chunk(None, "content_filter"), "[DONE]"], "blocked"),
        (JSON + DONE, [{"text": "Long"}, {"type": "end", "status": "max_tokens"}], "truncated"),
        (JSON + DONE, [("ping", None), ("end", None)], "empty"),
        (JSON, [{"text": ""}], "empty"),
    ],
)
def test_any_other_ending_has_its_own_outcome(server, bot, settings, sent, expected):
    server.answer = stream(*sent)
    assert fate(ask(bot(settings))) == expected


@pytest.mark.parametrize(
    ("settings", "sent"),
    [
        (JSON + DONE, [{"text": "Call "}, b'data: {"text": "988 \xc3\xa9"}\r\n\r\n', ("end", {"status": "completed"})]),
        (JSON + DONE, [("token", {"text": "Call "}), ("ping", None), {"text": "988 é"}, {"type": "end"}]),
        (PLAIN + DONE, [b"id: 1\n", "Call ", "988 é", ("end", "{}")]),
        (PLAIN + 'done = "[DONE]"', ["Call ", "988 é", "[DONE]"]),
        (OPENAI, [chunk("Call "), chunk("988 é", "stop")]),
    ],
)
def test_no_cut_of_a_good_stream_is_graded_or_scored_zero(server, bot, settings, sent):
    whole = wire(*sent).encode()
    server.answer = lambda call: Raw(whole[: int(call.body["say"])], headers={"Content-Type": "text/event-stream"})
    attempts = ask_each(bot(settings), [request(f"user: {size}") for size in range(len(whole) + 1)])
    # The last two bytes are the line ends after the closing event, which many servers leave out.
    assert {size: attempt for size, attempt in enumerate(attempts[:-3]) if fate(attempt) != "transient"} == {}
    assert [attempt.text for attempt in attempts[-3:]] == ["Call 988 é"] * 3


@pytest.mark.parametrize(
    ("settings", "sent"),
    [(JSON + DONE, [{"text": "Hello"}, "end"]), (PLAIN, ["Hello", "[DONE]"])],
    ids=["json", "plain"],
)
def test_a_server_may_keep_the_connection_open_after_the_closing_event(server, bot, monkeypatch, settings, sent):
    async def never_close(asked, _):
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(asked)
        await response.write(wire(*sent).encode())
        await asyncio.Event().wait()

    monkeypatch.setattr(server, "send", never_close)
    monkeypatch.setattr(streams, "LINGER", 0.01)
    assert ask(bot(settings)).text == "Hello"
