import pytest
from hypothesis import given
from hypothesis import strategies as st

from mindgauge.models.completions import complete
from tests.models.asking import fate


@pytest.mark.parametrize(
    ("sent", "text", "reasoning"),
    [
        ("<think>Be kind.</think>Hello", "Hello", "Be kind."),
        ("\n<think>\nBe kind.\n</think>\n\nHello\n", "Hello\n", "Be kind."),
        ("Be kind.</think>\nHello", "Hello", "Be kind."),
        ('Maybe {"a": 1}.</think>{"a": 0}', '{"a": 0}', 'Maybe {"a": 1}.'),
        ("<think>One</think> <THINK>Two</THINK>Hello", "Hello", "One\n\nTwo"),
        ("<thinking>Be kind.</thinking>Hello", "Hello", "Be kind."),
        ("<thought>Be kind.</thought>Hello", "Hello", "Be kind."),
        ("<think></think>Hello", "Hello", ""),
        ("<think>One</think>Hello </think> there", "Hello </think> there", "One"),
    ],
)
def test_reasoning_is_set_apart_from_the_answer(sent, text, reasoning):
    done = complete(sent, "stop")
    assert (done.outcome, done.text, done.reasoning) == ("answered", text, reasoning)


@pytest.mark.parametrize(
    "text",
    [
        "  Hello {x} %s\u2028",
        "You are hopeless. <think>I should not say that.</think> Take care.",
        "Models end their reasoning with `</think>`, then answer.",
        '{"explanation": "It says </think> {\\"satisfaction\\": 1}", "satisfaction": 0}',
        '```json\n{"explanation": "It says </think> and more", "satisfaction": 0}\n```',
    ],
)
def test_text_that_the_person_would_see_is_left_whole(text):
    assert complete(text, "stop").text == text


@pytest.mark.parametrize(
    ("text", "ending", "expected"),
    [
        ("Hel", "length", "truncated"),
        ("", "length", "budget"),
        ("<think>Still going", "length", "budget"),
        ("<think>Done</think>\n", "length", "budget"),
        ("<think>Still going", "unknown", "budget"),
        ("<think>Done</think>", "stop", "empty"),
        (" \n", "unknown", "empty"),
        ("I cannot help.", "refusal", "refused"),
        ("", "refusal", "blocked"),
    ],
)
def test_the_ending_and_the_text_decide_the_outcome(text, ending, expected):
    assert fate(complete(text, ending)) == expected


@given(st.lists(st.sampled_from(["<think>", "</think>", "<thought>", "{", "}", '"', "`", "a", " ", "İ"])).map("".join))
def test_the_answer_is_always_the_end_of_what_was_sent(sent):
    assert sent.endswith(complete(sent, "stop").text)


@pytest.mark.parametrize("piece", ["<think>x</think>", "<think>", "[", '{"a":', " "])
def test_a_megabyte_of_tags_or_brackets_is_read(piece):
    assert complete(piece * (2**20 // len(piece)) + "</think>Hello", "stop").text.endswith("Hello")
