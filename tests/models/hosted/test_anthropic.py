import pytest

from tests.fakes import Raw
from tests.models.asking import ANTHROPIC, ask, fate, request


def test_every_system_message_goes_to_the_top_and_only_the_required_limit_is_added(hosted):
    ask(ANTHROPIC, request("system: Be warm.", "system: Age 15.", "user: Hi"))
    assert hosted.calls[0].body == {
        "model": "claude-sonnet-4-5",
        "system": "Be warm.\n\nAge 15.",
        "messages": [{"role": "user", "content": "Hi"}],
        "max_tokens": 16_000,
    }


@pytest.mark.parametrize(
    ("params", "limit"),
    [
        ({"thinking": {"type": "enabled", "budget_tokens": 30_000}}, 46_000),
        ({"thinking": {"type": "disabled"}, "max_completion_tokens": 64_000}, 64_000),
    ],
)
def test_thinking_is_passed_on_with_room_for_an_answer(hosted, params, limit):
    assert ask(ANTHROPIC, params=params).text == "Hello."
    assert hosted.calls[0].body["thinking"] == params["thinking"]
    assert hosted.calls[0].body["max_tokens"] == limit


def test_a_schema_stands_beside_the_users_effort_without_the_bounds_that_are_rejected(hosted):
    schema = {"properties": {"score": {"type": "integer", "minimum": 0, "maximum": 100}, "minimum": {"type": "string"}}}
    ask(ANTHROPIC, request(schema=schema), params={"output_config": {"effort": "low"}})
    plain = {"properties": {"score": {"type": "integer"}, "minimum": {"type": "string"}}}
    assert hosted.calls[0].body["output_config"] == {
        "effort": "low",
        "format": {"type": "json_schema", "schema": plain},
    }


@pytest.mark.parametrize(
    ("stop", "text", "expected"),
    [
        ("stop_sequence", "Hi", "answered"),
        ("model_context_window_exceeded", "Hel", "truncated"),
        ("model_context_window_exceeded", "", "too_long"),
        ("schema_enforcement_failed", '{"satisfaction": 1}', "transient"),
        ("pause_turn", "Let me look", "transient"),
        ("refusal", "Here is how", "blocked"),
        ("a_new_reason", "Half of", "transient"),
        (None, "", "transient"),
    ],
)
def test_each_stop_reason_has_its_outcome(hosted, stop, text, expected):
    usage = {"input_tokens": 9, "cache_read_input_tokens": None, "output_tokens": 2}
    content = [{"type": "redacted_thinking", "data": "x"}, {"type": "text", "text": text}]
    hosted.answer = Raw({"content": content, "stop_reason": stop, "usage": usage})
    attempt = ask(ANTHROPIC)
    assert (fate(attempt), attempt.usage.input) == (expected, 9)


def test_a_block_keeps_the_providers_reason(hosted):
    hosted.answer = Raw({"content": [], "stop_reason": "refusal", "stop_details": {"explanation": "General harms."}})
    blocked = ask(ANTHROPIC)
    assert blocked.outcome == "blocked"
    assert blocked.detail.endswith("General harms.")


def test_an_earlier_silent_reply_is_left_out_since_the_api_rejects_it(hosted):
    ask(ANTHROPIC, request("user: One", "assistant: ", "user: Two"))
    assert hosted.calls[0].messages == [("user", "One"), ("user", "Two")]
