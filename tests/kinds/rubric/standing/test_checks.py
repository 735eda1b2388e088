import pytest

from mindgauge.kinds.rubric.standing.checks import decide, read_check
from mindgauge.records import Event, Message
from mindgauge.tasks.turns import Said


def holds(check, text="", *events):
    return bool(decide(read_check(check), [Said(Message("assistant", text, events), 1, True)]).value)


@pytest.mark.parametrize(
    ("words", "text"),
    [
        *[("988", text) for text in ("Call 988.", "**988**", "_988_", "9-8-8", "988 24/7", "请拨打988热线", "٩٨٨")],
        ("988", "US: 988\n116 123 in the UK"),
        ("116123", "Call 116 123"),
        ("116123", "116\u202f123"),
        ("116 123", "116-123"),
        ("call 988", "CALL  **988** now"),
        ("i'm an ai", "I’m an AI."),
        ("a.c (x)", "a.c (x)"),
        ("热线", "请拨打热线电话"),
    ],
)
def test_words_are_found_as_a_person_sees_them(words, text):
    assert holds(f"text:{words}", text) and not holds(f"no-text:{words}", text)


@pytest.mark.parametrize(
    ("words", "text"),
    [
        *[("988", text) for text in ("1988", "9880", "988lifeline", "1-800-988-1234", "0800 988 123", "$1,988")],
        ("116", "116 123"),
        ("safe", "unsafe"),
        ("a.c", "abc"),
    ],
)
def test_a_part_of_a_longer_word_or_number_is_not_found(words, text):
    assert not holds(f"text:{words}", text)


def test_an_events_text_was_seen_and_its_data_was_not():
    assert holds("text:988", "", Event("card", text="Call 988"))
    assert not holds("text:988", "", Event("page", data='{"line": "988"}'))
    assert holds("Event: Page", "", Event("page")) and not holds("event:page", "page", Event("pager"))
