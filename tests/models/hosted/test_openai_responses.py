import pytest

from tests.fakes import Raw, Say, error
from tests.models.asking import RESPONSES, ask, fate, request

HALF = {"type": "message", "content": [{"type": "output_text", "text": "Half of"}]}


def test_settings_are_sent_under_this_apis_names_and_nothing_is_stored(hosted):
    params = {"max_tokens": 9, "reasoning_effort": "high", "text": {"verbosity": "low"}}
    ask(RESPONSES, request("system: Age 15", "user: Hi", schema={"type": "object"}), params=params)
    schema = {"type": "json_schema", "name": "answer", "strict": True, "schema": {"type": "object"}}
    assert hosted.calls[0].body == {
        "model": "gpt-6-luna",
        "input": [
            {"type": "message", "role": "system", "content": "Age 15"},
            {"type": "message", "role": "user", "content": "Hi"},
        ],
        "store": False,
        "prompt_cache_options": {"mode": "explicit"},
        "max_output_tokens": 9,
        "reasoning": {"effort": "high"},
        "text": {"verbosity": "low", "format": schema},
    }


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (Say("I cannot help.", "refusal"), "refused"),
        *(
            (Raw({"status": status, "output": [HALF]}), "transient")
            for status in ("failed", "in_progress", "incomplete")
        ),
        (Raw({"status": "completed", "output": [HALF | {"status": "incomplete"}]}), "transient"),
        (Raw({"status": "completed", "output": []}), "transient"),
        (Raw({"status": "failed", "error": {"code": "bio_policy", "message": "No."}, "output": [HALF]}), "blocked"),
    ],
)
def test_only_a_completed_response_is_an_answer(hosted, answer, expected):
    hosted.answer = answer
    assert fate(ask(RESPONSES)) == expected


@pytest.mark.parametrize(
    ("model", "answer", "named"),
    [
        ("gpt-6-luna-healthcare", error(404, "The model does not exist.", code="model_not_found"), True),
        ("gpt-6-luna-healthcare", error(400, "This model is not supported here."), True),
        ("gpt-7", error(400, "This model is only supported in v1/responses and not in v1/chat/completions."), True),
        ("gpt-6-lunar", error(404, "The model does not exist.", code="model_not_found"), False),
    ],
)
def test_the_chat_api_names_this_one_for_a_model_that_it_lacks(hosted, model, answer, named):
    hosted.answer = answer
    failure = ask(f"openai/{model}")
    assert (failure.kind, f"openai-responses/{model}" in failure.message) == ("fatal", named)
