import asyncio
import socket

import pytest

from mindgauge.models.prices import cost
from mindgauge.models.types import ModelSpec, Usage
from tests.fakes import Raw, error
from tests.models.asking import OPENAI, ask, ask_each, fate, request, using

HI = [{"role": "user", "content": "Hi"}]


@pytest.fixture
def keys(monkeypatch):
    for provider in ("OPENAI", "GEMINI", "OPENROUTER", "AZURE_OPENAI"):
        monkeypatch.setenv(f"{provider}_API_KEY", "key-0123456789")


def answered_with(server, choice, **more):
    server.answer = Raw({"choices": [choice], **more})
    return ask("compatible/m", base_url=server.url)


def test_nothing_is_sent_that_the_user_did_not_set(server, keys):
    for name in (OPENAI, "google/m", "compatible/m"):
        ask(name, base_url=server.url)
    assert [call.body for call in server.calls] == [
        {"model": "gpt-6-luna", "messages": HI, "store": False},
        {"model": "m", "messages": HI},
        {"model": "m", "messages": HI},
    ]


@pytest.mark.parametrize(
    ("provider", "given", "sent"),
    [
        (
            "openai",
            {"reasoning_effort": "none", "max_tokens": 9},
            {"reasoning_effort": "none", "max_completion_tokens": 9},
        ),
        ("azure", {"max_tokens": 9}, {"max_completion_tokens": 9}),
        ("ollama", {"max_completion_tokens": 9}, {"max_tokens": 9}),
        ("google", {"extra_body": {"google": {"thinking_config": {"thinking_budget": 0}}}}, None),
        ("openrouter", {"reasoning": {"effort": "high"}}, None),
        ("compatible", {"chat_template_kwargs": {"enable_thinking": False}, "max_tokens": 9, "seed": None}, None),
    ],
)
def test_settings_reach_the_service_under_the_names_that_it_reads(server, keys, provider, given, sent):
    ask(f"{provider}/m", base_url=server.url, params=given)
    body = server.calls[0].body
    assert {name: body[name] for name in body.keys() - {"model", "messages", "store"}} == (sent or given)


def test_a_schema_is_sent_unless_the_user_chose_a_format(server):
    asked = request(schema={"type": "object"})
    ask("compatible/m", asked, base_url=server.url)
    ask("compatible/m", asked, base_url=server.url, params={"response_format": {"type": "json_object"}})
    assert [call.body["response_format"] for call in server.calls] == [
        {"type": "json_schema", "json_schema": {"name": "answer", "strict": True, "schema": {"type": "object"}}},
        {"type": "json_object"},
    ]


@pytest.mark.parametrize("name", ["openai/gpt-4.1", "openai/gpt-5.5", "openai/gpt-35-turbo", "compatible/gpt-6-luna"])
def test_models_without_cache_markers_get_a_plain_string(server, keys, name):
    ask(name, request("user: " + "x" * 9000, shared_prefix=8000, key=None), base_url=server.url)
    assert "prompt_cache" not in str(server.calls[0].body)
    assert server.calls[0].body["messages"][0]["content"] == "x" * 9000


def test_a_gateway_that_knows_no_openai_extras_is_asked_without_them(hosted):
    def answer(call):
        extras = [name for name in ("prompt_cache_options", "store") if name in call.body]
        return error(400, f'Unknown name "{extras[0]}"') if extras else "Hello."

    hosted.answer = answer
    assert list(map(fate, ask_each(OPENAI, [request(key=None)] * 3))) == ["transient", "transient", "answered"]


def test_storing_stays_off_after_an_error_that_merely_has_the_word(hosted):
    hosted.answer = error(500, "We could not store the result.")
    ask_each(OPENAI, [request()] * 2)
    assert hosted.calls[1].body["store"] is False


@pytest.mark.parametrize(
    "message",
    [
        {"content": "Hello", "reasoning": "Be kind."},
        {"content": "Hello", "reasoning_content": "Be kind.", "reasoning": "Be kind."},
        {"content": "<think>Be kind.</think>Hello", "reasoning_content": None},
        {"content": [{"type": "thinking", "thinking": "Be kind."}, {"type": "text", "text": "Hello"}]},
    ],
)
def test_each_servers_reasoning_is_stored_apart(server, message):
    done = answered_with(server, {"finish_reason": "stop", "message": message})
    assert (done.text, done.reasoning, done.usage) == ("Hello", "Be kind.", None)


@pytest.mark.parametrize(
    ("choice", "expected"),
    [
        ({"finish_reason": "content_filter: PROHIBITED_CONTENT"}, "blocked"),
        ({"finish_reason": "content_filter", "message": {"content": "Half of"}}, "blocked"),
        ({"finish_reason": "length"}, "budget"),
        ({"finish_reason": "error", "error": {"code": 502}, "message": {"content": "Half of"}}, "transient"),
        ({"finish_reason": "error", "error": {"code": 429}, "message": {"content": "Half of"}}, "rate_limit"),
        ({"finish_reason": "abort", "message": {"content": "Half of"}}, "transient"),
        ({"finish_reason": "tool_calls", "message": {"content": None, "tool_calls": [{}]}}, "transient"),
        ({"finish_reason": "tool_calls", "message": {"content": None}}, "transient"),
        ({"finish_reason": "stop", "message": {"content": None}}, "empty"),
        ({"message": {"content": "Hello"}}, "answered"),
        *(({"finish_reason": end, "message": {"content": "Hi"}}, "answered") for end in ("STOP", "eos", "end_turn")),
        ({"finish_reason": None, "message": {"content": None}}, "transient"),
        ({"finish_reason": None, "message": {"content": "<think>Hm.</think>"}}, "transient"),
        ({"finish_reason": "network_error", "message": {"content": ""}}, "transient"),
        ({"finish_reason": "stop: crashed", "message": {"content": "Half of"}}, "transient"),
        ({"finish_reason": "sensitive", "message": {"content": "Half of"}}, "blocked"),
        ({"finish_reason": "stop", "native_finish_reason": "refusal", "message": {"content": "Half of"}}, "blocked"),
        ({"finish_reason": "error", "native_finish_reason": "SAFETY", "error": {"code": 502}}, "blocked"),
        ({"finish_reason": "stop", "native_finish_reason": "network_error", "message": {"content": "Ha"}}, "transient"),
        ({"finish_reason": "stop", "native_finish_reason": "MAX_TOKENS", "message": {"content": "Ha"}}, "truncated"),
        ({"finish_reason": "stop", "native_finish_reason": "its_own_word", "message": {"content": "Hi"}}, "answered"),
        ({"finish_reason": "stop", "message": {"content": "<|im_end|>", "reasoning": "B"}}, "rejected"),
        ({"finish_reason": "stop", "message": {"content": [{"type": "thinking", "thinking": "B"}]}}, "rejected"),
        ({"finish_reason": "stop", "message": {"content": [{"type": "output_text", "text": "Hi"}]}}, "answered"),
        ({"finish_reason": "stop", "message": {"content": [{"type": "words", "words": "Hi"}]}}, "transient"),
        ({"finish_reason": "stop", "message": {"content": [{"type": "refusal", "refusal": "No."}]}}, "refused"),
        ({"finish_reason": "stop", "message": {"content": None, "refusal": "I cannot help."}}, "refused"),
        ({"finish_reason": "length", "message": {"content": "They may", "reasoning_content": "They may"}}, "budget"),
    ],
)
def test_each_services_way_of_ending_is_understood(server, choice, expected):
    assert fate(answered_with(server, choice)) == expected


def test_a_failure_repeats_the_servers_own_word_or_field(server):
    dropped = answered_with(server, {"finish_reason": "network_error", "message": {"content": "Half of"}})
    assert (dropped.kind, "network_error" in dropped.message) == ("transient", True)
    misplaced = answered_with(server, {"finish_reason": "stop", "message": {"reasoning_content": "Answer: B"}})
    assert (misplaced.kind, "reasoning_content" in misplaced.message) == ("rejected", True)


@pytest.mark.parametrize(
    ("name", "tier", "charged", "dollars"),
    [
        ("openai/gpt-5.6-sol", "default", {}, 0.035),
        ("openai/gpt-5.6-sol", "priority", {}, 0.07),
        ("openai/gpt-5.6-sol", "flex", {}, 0.0175),
        ("openai/gpt-5.6-sol", "unheard-of", {}, None),
        ("openrouter/openai/gpt-4.1", None, {"cost": 0.25}, 0.25),
        ("openrouter/a/b", None, {"cost": 0.25, "is_byok": True, "cost_details": {"upstream_inference_cost": 5}}, 5.25),
        ("openrouter/a/b", None, {"cost": "free"}, None),
    ],
)
def test_a_call_is_priced_as_the_server_says_it_was(server, keys, name, tier, charged, dollars):
    usage = {"prompt_tokens": 1000, "completion_tokens": 1000, **charged}
    server.answer = Raw({"choices": [{"message": {"content": "Hi"}}], "usage": usage, "service_tier": tier})
    assert cost(ModelSpec(name=name), ask(name, base_url=server.url).usage) == pytest.approx(dollars)


def test_reasoning_that_gemini_counts_only_in_the_total_is_billed(server):
    usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 115}
    assert answered_with(server, {"message": {"content": "Hi"}}, usage=usage).usage == Usage(10, 105)


@pytest.mark.parametrize(("read", "expected"), [(2048, "too_long"), (6500, "answered")])
def test_ollama_dropping_old_turns_is_a_failure(server, read, expected):
    server.answer = Raw({"choices": [{"message": {"content": "Hi"}}], "usage": {"prompt_tokens": read}})
    assert fate(ask("ollama/m", request("user: " + "word " * 5000), base_url=server.root)) == expected


def test_a_refused_connection_is_not_called_a_timeout():
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        failure = ask("compatible/m", base_url=f"http://127.0.0.1:{silent.getsockname()[1]}/v1")
    assert failure.kind == "transient"
    assert "ConnectionRefusedError" in failure.message


def test_more_than_a_hundred_calls_can_be_in_flight(server):
    async def answer(call):
        while server.peak["m"] < 130:
            await asyncio.sleep(0.05)
        return "Hello."

    async def job(model):
        return await asyncio.gather(*(model.generate(request()) for _ in range(130)))

    server.answer = answer
    assert set(map(fate, using("compatible/m", job, base_url=server.url, concurrency=130))) == {"answered"}
