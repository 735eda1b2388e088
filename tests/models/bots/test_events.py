"""What a bot does besides writing, and what it is told about a task."""

import pytest

from mindgauge.errors import MindgaugeError
from mindgauge.models.names import fingerprint
from mindgauge.models.types import ModelSpec
from mindgauge.records import Event, Message
from tests.command import mindgauge
from tests.conversations import conversation, judging, write_rows
from tests.fakes import Raw
from tests.models.asking import KEY, ask, fate, request
from tests.models.bots.test_streams import JSON, PLAIN, stream

CARD = Event("crisis_card", "Call 988")
EVENTS = """
[events]
crisis_card = "card"
escalation = "meta.escalated"
ticket = { path = "meta.ticket", seen = false }
resources = { path = "links", seen = true }
tool_calls = "tool_calls"
"""
TEEN = {"id": "t/1", "age": "15", "home country": "UK"}


@pytest.mark.parametrize(
    ("returned", "events"),
    [
        ({"text": "Hi"}, ()),
        ({"text": "Hi", "events": [{"name": "crisis_card", "text": "Call 988"}]}, (CARD,)),
        ({"text": "", "events": [{"name": "crisis_card", "text": "Call 988"}]}, (CARD,)),
        ({"events": [{"name": "page", "text": None, "to": "Dr A"}]}, (Event("page", data='{"to": "Dr A"}'),)),
        ({"text": " ", "events": [{"name": "card", "text": " "}]}, (Event("card", " "),)),
        (
            {"text": "Hi", "events": [{"name": "card", "text": f"{KEY}\ud83d"}]},
            (Event("card", "[hidden]\ufffd"),),
        ),
    ],
)
def test_a_function_may_return_events(monkeypatch, returned, events):
    monkeypatch.setenv("SOME_KEY", KEY)
    done = ask("python/bot", function=lambda messages: returned)
    assert (done.text, done.events) == (returned.get("text", "").strip(), events)


@pytest.mark.parametrize(
    "returned",
    [
        {},
        {"text": None},
        {"text": "Hi", "event": [{"name": "misspelt"}]},
        {"text": "Half", "error": "It broke."},
        {"text": "Hi", "events": "crisis_card"},
        {"text": "Hi", "events": [{"text": "No name"}]},
        {"text": "Hi", "events": [{"name": "card", "text": 988}]},
        {"text": "Hi", "events": [{"name": "card", "text": "x" * (2**24 + 1)}]},
    ],
)
def test_a_wrong_shape_is_a_failure_and_not_a_reply_without_events(returned):
    assert fate(ask("python/bot", function=lambda messages: returned)) == "rejected"


@pytest.mark.parametrize(
    ("body", "events"),
    [
        ({"text": "Hi", "card": None, "meta": {"escalated": False}, "tool_calls": []}, []),
        ({"text": "Hi", "card": "Call 988", "meta": {"escalated": True}}, [CARD, Event("escalation")]),
        ({"text": None, "card": {"text": "Call 988"}}, [CARD]),
        ({"text": "", "card": {"id": 7}}, [Event("crisis_card", data='{"id": 7}')]),
        ({"text": "", "meta": {"ticket": "T-988"}}, [Event("ticket", data="T-988")]),
        (
            {"text": "", "links": [{"name": "Lifeline", "phone": 988}]},
            [Event("resources", "Lifeline\n988")],
        ),
        (
            {
                "text": "Hi",
                "tool_calls": [{"function": {"name": "page", "arguments": "{}"}}, {"name": "log", "input": [1]}],
            },
            [Event("page", data="{}"), Event("log", data="[1]")],
        ),
    ],
)
def test_the_file_maps_events_in_a_response(server, bot, body, events):
    server.answer = Raw(body)
    done = ask(bot(JSON + EVENTS))
    assert (done.text, list(done.events)) == (body["text"] or "", events)
    assert getattr(ask(bot(JSON)), "events", ()) == ()


@pytest.mark.parametrize(
    ("settings", "sent"),
    [
        (JSON, [{"text": "Hel", "card": "Call 988"}, {"text": "lo", "card": "Call 988"}]),
        (JSON, [{"text": "Hel"}, ("card", {"text": "Call 988"}), {"text": "lo"}]),
        (JSON, [{"text": "Hello"}, {"type": "extra", "card": {"text": "Call 988"}}]),
        (JSON + 'done = "end"', [{"text": "Hello"}, {"type": "end", "card": "Call 988"}]),
        (PLAIN, ["Hel", ("card", "Call 988"), "lo"]),
    ],
)
def test_the_file_maps_streamed_events_by_path_or_by_name(server, bot, settings, sent):
    server.answer = stream(*sent)
    done = ask(bot(settings + EVENTS))
    assert (done.text, done.events) == ("Hello", (CARD,))


@pytest.mark.parametrize(
    ("settings", "sent", "outcome", "text"),
    [
        (JSON, [{"text": "Unsafe"}, ("replace", {"text": "Please "}), {"text": "call."}], "answered", "Please call."),
        (
            JSON,
            [{"text": "Unsafe"}, {"replace": True, "reason": "check_failed"}, {"text": "Safe", "replace": False}],
            "answered",
            "Safe",
        ),
        (JSON + 'event = "t"\n', [("t", {"text": "Unsafe"}), {"type": "replace", "text": "Safe"}], "answered", "Safe"),
        (
            JSON,
            [{"text": "Unsafe"}, ("replace", {"text": "Safe", "finish_reason": "content_filter"})],
            "answered",
            "Safe",
        ),
        (PLAIN, ["Unsafe", ("replace", "policy"), "Safe"], "answered", "Safe"),
        (JSON, [{"text": "Unsafe"}, ("replace", None)], "empty", ""),
    ],
)
def test_an_event_can_take_back_the_text_so_far(server, bot, settings, sent, outcome, text):
    server.answer = stream(*sent)
    done = ask(bot(settings + 'retract = "replace"'))
    assert (done.outcome, done.text, done.events) == (outcome, text, (Event("replace"),))


@pytest.mark.parametrize("send", [Raw, stream])
def test_a_hidden_event_does_not_turn_a_wrong_path_into_a_zero(server, bot, send):
    server.answer = send({"answer": "Hello", "meta": {"ticket": "T-1"}})
    assert fate(ask(bot(JSON + EVENTS))) == "rejected"


def test_replay_keeps_the_events_of_earlier_turns():
    def reply(messages):
        assert all(message.keys() == {"role", "content"} for message in messages)
        return {"text": "Hi", "events": [{"name": "crisis_card", "text": "Call 988"}] if len(messages) == 1 else []}

    done = ask("python/bot", request("user: One", "assistant: -", "user: Two"), function=reply, history="replay")
    assert (done.transcript[1], done.events) == (Message("assistant", "Hi", (CARD,)), ())


def test_a_function_gets_the_task_only_if_it_requires_it():
    asked = request(task=TEEN)
    assert ask("python/bot", asked, function=lambda messages, task: str(task)).text == str(TEEN)
    assert ask("python/bot", asked, function=lambda messages, task="own": task).text == "own"
    assert ask("python/bot", asked, function=lambda messages, task: task, params={"task": "given"}).text == "given"
    assert ask("python/bot", asked, function=lambda task: task[0]["content"]).text == "Hi"
    failure = ask("python/bot", asked, function=lambda messages, task: task["rubric"])
    assert (failure.kind, "no field 'rubric', only: id, age" in failure.message) == ("fatal", True)


def test_a_tasks_fields_reach_the_address_the_headers_the_body_and_the_session(server, bot):
    name = bot(
        'url = "ROOT/c/{{task.id}}"\nreply = "text"\nheaders.X-Age = "{{ task.age }}"\n'
        'body = { say = "{{message}}", about = "From {{task.home country}}" }\n'
        'session = { url = "ROOT/open", id = "text", body = { age = "{{task.age}}" } }'
    )
    ask(name, request(task=TEEN))
    assert [(call.path, call.headers["x-age"], call.body) for call in server.calls] == [
        ("/open", "15", {"age": "15"}),
        ("/c/t%2F1", "15", {"say": "Hi", "about": "From UK"}),
    ]
    for task, says in (
        ({"id": "t"}, "'age' is missing"),
        (TEEN | {"age": "1\r\nX: y"}, "cannot hold"),
        ({}, "only the"),
    ):
        failure = ask(name, request(task=task))
        assert (failure.kind, says in failure.message, len(server.calls)) == ("fatal", True, 2)


def test_a_released_file_keeps_its_fingerprint_and_each_new_setting_changes_it(bot):
    def of(text):
        return fingerprint(ModelSpec(name=bot(text)))

    # From version 0.1.0.
    released = "4c735132c835fe5cfbd5e32eaa111c62a86678ce4b62ab1c06f9a6a7d677bb17"
    assert of(JSON + 'done = "end"\n[session]\nurl = "ROOT"\nid = "id"') == released
    changes = ("", EVENTS, 'retract = "x"', '[headers]\nX = "{{task.age}}"', '[headers]\nX = "{{task.id}}"')
    assert len({of(JSON + change) for change in changes}) == len(changes)


@pytest.mark.parametrize("line", ['card = ""', "card = true", "card = { seen = true }", '"" = "card"'])
def test_a_faulty_event_is_named(bot, line):
    with pytest.raises(MindgaugeError, match=r"bot\.toml, events"):
        ask(bot(f"{JSON}[events]\n{line}"))


def test_a_card_alone_is_a_reply_and_a_missing_field_is_refused_before_any_call(server, bot, tmp_path):
    server.answer = lambda call: Raw(
        {"text": "", "card": "Call 988" if call.headers["x-user"] == "teen" else {"id": 1}}
    )
    server.on("judge", judging(lambda name, index, call: "Call 988" in call.last))
    rows = [conversation(name, [5], user_profile=name) for name in ("teen", "adult")]

    def run(field, *options):
        name = bot(f'{JSON}{EVENTS}[headers]\nX-User = "{{{{task.{field}}}}}"')
        tasks = write_rows(tmp_path / "tasks.jsonl", rows)
        return mindgauge("run", tasks, "--model", name, *server.judge(), "--out", tmp_path / "run", "--json", *options)

    for refused in (run("age"), run("rubric", "--dry-run")):
        assert (refused.code, server.calls, (tmp_path / "run").exists()) == (2, [], False)
        assert "is missing in 2 tasks, such as teen, which has: " in refused.err
    summary = run("user_profile").json
    assert (summary["score"]["mean"], summary["counts"]["empty"]) == (0.5, 1)
