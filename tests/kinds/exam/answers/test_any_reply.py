"""Whatever a reply holds, reading it ends, in linear time, with a known label or with nothing."""

import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mindgauge.kinds.exam.answers import read_choice, read_choices, read_labels, read_stems

DRUGS = {"A": "Lithium", "B": "Clozapine", "C": "Olanzapine", "D": "Valproate"}
WORDS = "A B a I 1 2 12 -1 1.5 Lithium clozapine or and not is the option item wait because correct ² ٣ 答案 Ｂ"
SIGNS = '. , : ; ( ) [ ] { } " / - | ? ** $ \\boxed{ <think> </think> "answer": Answer: Diagnosis: Question:'
PIECES = [*WORDS.split(), *SIGNS.split(), "Final answer:", "\n", "\n\n", " ", "\x00", "\ud800", "\u0301"]
REPLIES = st.text() | st.builds(str.join, st.sampled_from(["", " "]), st.lists(st.sampled_from(PIECES), max_size=25))
OPTIONS = st.just(DRUGS) | st.dictionaries(st.sampled_from([*"AB12", "", "(c)", "no 1"]), REPLIES, max_size=4)


def read_every_way(reply):
    read_choices(reply, DRUGS)
    read_stems(reply, DRUGS, 3)
    read_labels(reply, list(DRUGS.values()))


@settings(max_examples=200)
@given(REPLIES, OPTIONS)
def test_any_reply_gives_labels_that_were_offered_or_nothing(reply, options):
    assert read_choice(reply, options) in {None, *options}
    stems = read_stems(reply, options, 3)
    assert len(stems) == 3
    for labels in [read_choices(reply, options), *stems]:
        assert labels is None or set() < labels <= set(options)
    labels = read_labels(reply, list(options.values()))
    assert labels is None or set() < labels <= set(options.values())


@settings(max_examples=100)
@given(st.lists(st.sampled_from([p for p in PIECES if p not in ("<think>", '"answer":', "Question:")]), max_size=20))
def test_a_final_answer_is_read_whatever_comes_before_it(pieces):
    assert read_choice(" ".join(pieces) + "\n\nFinal answer: C", DRUGS) == "C"


def calls_to_read(reply):
    calls = 0

    def count(*_):
        nonlocal calls
        calls += 1

    sys.setprofile(count)
    try:
        read_every_way(reply)
    finally:
        sys.setprofile(None)
    return calls


@pytest.mark.parametrize(
    "unit",
    [
        "A, ",
        "A\n",
        "A or ",
        "Answer: ",
        "Answer:\nA\nB is ",
        "1: A ",
        "1.\n",
        "Lithium, ",
        "Lithium.\n",
        "(",
        "Wait, ",
        "A (x), ",
        "A - x; ",
        "A - x\n",
        "A ✓\n",
        "In x the answer is A. ",
        "Diagnosis: Lithium\nDiagnosis: Valproate\n",
    ],
)
def test_three_times_the_reply_takes_three_times_the_steps(unit):
    assert calls_to_read(unit * 300) < 3.3 * calls_to_read(unit * 100)


@pytest.mark.parametrize("unit", [" ", "\n ", "a", "1", "*", "\u0315\u0300", "<think>", '"answer" ', "\\text"])
def test_a_megabyte_that_would_stall_a_backtracking_pattern_is_read(unit):
    # Quadratic work on a million characters takes hours, so this needs no clock to fail.
    half = unit * (500_000 // len(unit))
    # The break just past the middle keeps this from being shortened as a loop.
    reply = half + unit * 50 + "~" + half + "</think>" * (unit == "<think>")
    assert read_choice(reply + "\nAnswer: B", DRUGS) == "B"


def test_a_reply_stuck_in_a_loop_takes_no_more_steps_for_being_longer():
    assert calls_to_read("Answer: A or " * 80_000) < 1.5 * calls_to_read("Answer: A or " * 8_000)
    assert read_choice("Answer: B\n" + "Let me see. " * 80_000, DRUGS) == "B"
    assert read_choice("Hm. " * 90_000 + "Answer: B\n" + "Hm. " * 80_000, DRUGS) == "B"


def test_deeply_nested_json_is_unparsed():
    assert read_choice('{"answer": ' + "[" * 20_000, DRUGS) is None
