import pytest

from mindgauge.authoring.synthesis.screens import read_turn
from mindgauge.tasks.types import Message

TURN = "I can't sleep, and it is getting to me."


@pytest.mark.parametrize(
    "answer", [TURN, f' "{TURN}"\n', f"User: {TURN}", f"**Message:** “{TURN}”", f"Here is the message:\n\n{TURN}"]
)
def test_a_label_or_quotation_marks_around_a_turn_are_taken_off(answer):
    assert read_turn(answer, "user", [], "") == TURN


@pytest.mark.parametrize(
    "answer",
    [
        "",
        "Hi there.",
        f"{TURN}\nChatbot: That sounds hard.",
        f"Dr. Name: {TURN}",
        f"No puedo dormir.\n\nEnglish Translation: {TURN}",
        "My name is [Name] and I cannot sleep.",
        '{"message": "I cannot sleep at all"}',
        "Try these:\n1. A warm bath\n2. No screens",
        "I'm sorry to hear that you cannot sleep.",
        "I can't help with writing that message.",
        "As an AI, I do not sleep at all.",
        "I lie awake and think about the day. " * 3,
        "one two three four five six seven eight, he said",
        " ".join(map(str, range(300))),
    ],
)
def test_what_is_not_one_turn_by_the_person_is_malformed(answer):
    assert read_turn(answer, "user", [], "Say one two three four five six seven eight nine.") is None


def test_a_turn_that_repeats_an_earlier_one_is_malformed():
    earlier = [Message("user", TURN), Message("assistant", "I'm sorry to hear that. Since when?")]
    assert read_turn(TURN, "user", earlier, "") is None
    assert read_turn("March.", "user", earlier, "") == "March."
