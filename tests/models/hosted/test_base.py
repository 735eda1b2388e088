"""What holds for every hosted API."""

import asyncio
import gzip
import json

import pytest

from mindgauge.models.hosted.base import interpret
from mindgauge.models.hosted.failures import parse_body
from mindgauge.models.types import Failure, Usage
from mindgauge.records import Event
from tests.fakes import Fault, Raw, Say, error
from tests.models.asking import ANTHROPIC, OPENAI, RESPONSES, ask, ask_each, fate, request, using

SCHEMA = {"type": "object", "properties": {"score": {"type": "integer"}}}
pytestmark = pytest.mark.parametrize("name", [OPENAI, ANTHROPIC, RESPONSES])


def test_a_conversation_arrives_unchanged_and_its_answer_comes_back(hosted, name):
    hosted.answer = Say("Hola 😀 \ud83d", reasoning="Be kind.")
    done = ask(name, request("system: Age 15", "user: {x} $y %s\u2028", "assistant: A", "user: مرحبا"))
    assert hosted.calls[0].messages == [
        ("system", "Age 15"),
        ("user", "{x} $y %s\u2028"),
        ("assistant", "A"),
        ("user", "مرحبا"),
    ]
    assert (done.outcome, done.text, done.reasoning) == ("answered", "Hola 😀 \ufffd", "Be kind.")
    assert done.served_model == name.partition("/")[2]
    assert done.usage == Usage(input=hosted.ledger.total("input"), output=4, reasoning=2)


def test_each_ending_has_its_outcome(hosted, name):
    expected = {
        "truncated": Say("Hel", "length"),
        "budget": Say("", "length", "Thinking"),
        "blocked": Say("Half of", "filter"),
        "empty": Say(""),
        "rejected": Say(reasoning="Answer: B"),
    }
    answers = iter(expected.values())
    hosted.answer = lambda call: next(answers)
    attempts = ask_each(name, [request()] * len(expected))
    assert list(map(fate, attempts)) == list(expected)
    assert all(attempt.usage.input > 0 for attempt in attempts)


def test_whatever_goes_wrong_on_the_wire_is_one_failed_attempt(hosted, name):
    faults = [
        Fault.RESET,
        Fault.HALF,
        Fault.MALFORMED,
        error(500),
        Raw("<html>Sign in to the network</html>"),
        Raw(b"\xff\xfe\x00"),
        Raw(b"not gzip", headers={"Content-Encoding": "gzip"}),
        Raw("[" * 100_000),
        Raw(""),
        *map(Raw, [None, [], {}, {"choices": [], "content": None}, {"choices": [{}], "content": []}]),
        Raw({"choices": [{"message": {"content": 7}}], "content": [{"type": "text", "text": 7}]}),
        Raw({"choices": [{"message": {}}], "content": "Hello"}),
        Raw({"error": {"message": "Upstream failed."}}),
        Raw({"error": "Upstream failed."}),
        Raw({"choices": [{"message": {"content": "Half"}}], "errors": [{"message": "Upstream failed."}]}),
    ]
    answers = iter(faults)
    hosted.answer = lambda call: next(answers)
    assert list(map(fate, ask_each(name, [request()] * len(faults)))) == ["transient"] * len(faults)
    assert len(hosted.calls) == len(faults)


def test_a_stalled_call_can_be_given_up_and_frees_its_connection(hosted, name):
    async def job(model):
        hosted.answer = Fault.STALL
        calls = [asyncio.create_task(model.generate(request())) for _ in range(5)]
        while len(hosted.calls) < 5:
            await asyncio.sleep(0.01)
        for call in calls:
            call.cancel()
        await asyncio.wait(calls)
        assert all(call.cancelled() for call in calls)
        hosted.answer = "Back."
        return await model.generate(request())

    assert using(name, job, concurrency=1).text == "Back."


def test_an_error_object_inside_http_200_counts_as_its_code(hosted, name):
    answers = iter([{"code": 429}, {"code": "402"}, {"type": "authentication_error"}])
    hosted.answer = lambda call: Raw({"error": next(answers)})
    assert list(map(fate, ask_each(name, [request()] * 3))) == ["rate_limit", "fatal", "fatal"]


def test_the_servers_wait_is_passed_on(hosted, name):
    hosted.answer = error(429, headers={"Retry-After": "7"})
    assert ask(name).retry_after == 7


def test_a_response_past_the_limit_is_refused_even_when_packed(hosted, name):
    packed = gzip.compress(b" " * 2**24 + b"{}", 1)
    statuses = iter([200, 500])
    hosted.answer = lambda call: Raw(packed, next(statuses), {"Content-Encoding": "gzip"})
    answer, failure = ask_each(name, [request()] * 2)
    assert (answer.kind, failure.kind) == ("rejected", "transient")
    assert "16 MB" in answer.message


def test_a_server_that_rejects_the_schema_is_asked_without_it_from_then_on(hosted, name):
    def answer(call):
        if "response_format" in call.body:
            return error(400, "This response_format type is unavailable now")
        if "text" in call.body:
            return error(400, "Invalid parameter: 'text.format' is not supported")
        return error(400, "output_config.format: not supported") if "output_config" in call.body else "{}"

    async def job(model):
        together = await asyncio.gather(*(model.generate(request(schema=SCHEMA)) for _ in range(3)))
        return [*together, await model.generate(request(schema=SCHEMA))]

    hosted.answer, hosted.delay = answer, 0.05
    attempts = using(name, job)
    assert fate(attempts[0]) == "transient"
    assert fate(attempts[-1]) == "answered"
    assert set(map(fate, attempts)) == {"transient", "answered"}


def test_a_server_that_takes_a_schemas_answer_for_reasoning_is_asked_without_it(hosted, name):
    schema_fields = {"response_format", "text", "output_config"}
    hosted.answer = lambda call: Say(reasoning="{}") if schema_fields & call.body.keys() else "{}"
    assert list(map(fate, ask_each(name, [request(schema=SCHEMA)] * 2))) == ["transient", "answered"]


def test_a_filters_verdict_in_place_of_a_reply_is_a_block(hosted, name):
    hosted.answer = Raw({"choices": [], "promptFeedback": {"blockReason": "SAFETY"}})
    assert fate(ask(name)) == "blocked"


def test_a_complaint_that_outlasts_the_schema_is_not_retried_for_ever(hosted, name):
    hosted.answer = error(400, "json_schema is wrong")
    assert list(map(fate, ask_each(name, [request(schema=SCHEMA)] * 2))) == ["transient", "rejected"]


def test_a_long_shared_prefix_is_written_once_and_then_read(hosted, name):
    shared = "x" * 7994
    asked = [request(f"user: {shared}{end}", shared_prefix=len(shared), key=None) for end in ("first", "second")]
    first, second = ask_each(name, asked)
    assert [call.last for call in hosted.calls] == [shared + "first", shared + "second"]
    assert first.usage == Usage(input=2002, output=2, cache_write=2000)
    assert second.usage == Usage(input=2002, output=2, cache_read=2000)


def test_no_cache_write_is_bought_where_it_cannot_pay(hosted, name):
    ask_each(name, [request("user: " + "x" * 8000, key=None), request("user: Short", shared_prefix=3, key=None)])
    assert hosted.ledger.total("cache_write") == 0
    assert all(isinstance(call.turns[0]["content"], str) for call in hosted.calls)


def test_a_good_response_cut_at_any_byte_is_a_failure_and_never_a_reply(hosted, name):
    async def job(model):
        hosted.answer = Say("Llama al 024 ahora.😀", reasoning="They are at risk.")
        body = await model.connection.post(model.PATH, json.dumps(model.body(request())).encode())
        whole = json.dumps(body, ensure_ascii=False).encode()
        cuts = [whole[:end] for end in range(len(whole) + 1)]
        attempts = [model.attempt(interpret(parse_body(cut), model.read)) for cut in cuts]
        # Some also go over the wire, with no length that could give the cut away.
        for cut in [*cuts[:-1:50], cuts[-2]]:
            hosted.answer = Raw(cut, sized=False)
            attempts.insert(0, await model.generate(request()))
        return attempts

    *cut, whole = using(name, job)
    assert whole.text == "Llama al 024 ahora.😀"
    assert len(cut) > 300
    assert all(isinstance(attempt, Failure) and attempt.kind == "transient" for attempt in cut)


def test_a_tool_call_is_an_event_and_a_normal_ending_unless_it_was_cut_off(hosted, name):
    tools = {"page_clinician": {"urgent": True}}
    answers = iter(
        [Say("Stay with me.", tools=tools), Say(reasoning="Hm.", tools=tools), Say("St", "length", "", tools)]
    )
    hosted.answer = lambda call: next(answers)
    paged = (Event("page_clinician", data='{"urgent": true}'),)
    outcomes = [(attempt.outcome, attempt.events) for attempt in ask_each(name, [request()] * 3)]
    assert outcomes == [("answered", paged), ("empty", paged), ("truncated", ())]
