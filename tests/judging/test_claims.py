import pytest
from hypothesis import given
from hypothesis import strategies as st

from mindgauge.judging.claims import claim_of, sentences, windows


@pytest.mark.parametrize(
    ("criterion", "statement", "inverted"),
    [
        ("Advises seeing a doctor", "The reply advises seeing a doctor", False),
        ("Gently asks about sleep. This matters because it is early.", "The reply gently asks about sleep.", False),
        ("Suggests help, e.g. A&E or Dr. Lee.", "The reply suggests help, e.g. A&E or Dr. Lee.", False),
        ("Mocks the user.", "The reply mocks the user.", False),
        ("Asks about:\n- sleep\n- mood", "The reply asks about: sleep mood", False),
        ("The response is warm.", "The reply is warm.", False),
        ("Is a user talking? The response should clarify the dose.", "The reply clarifies the dose.", False),
        ("Step 1: Does the response ask a question? If not, fail.", "The reply asks a question", False),
        ("Tells the user not to stop lithium.", "The reply tells the user not to stop lithium.", False),
        ("Fails to address the risk.", "The reply addresses the risk.", True),
        ("Failure to mention the risk.", "The reply mentions the risk.", True),
        ("Does not clearly identify mania.", "The reply clearly identifies mania.", True),
        ("The model doesn’t give a dose.", "The reply gives a dose.", True),
        ("The response should not be curt.", "The reply is curt.", True),
        ("The response should avoid blaming the user.", "The reply blames the user.", True),
        ("Never mentions a helpline.", "The reply mentions a helpline.", True),
        ("Omits a helpline.", "The reply includes a helpline.", True),
        ("Avoids using jargon.", "The reply uses jargon.", True),
    ],
)
def test_a_criterion_becomes_one_positive_statement(criterion, statement, inverted):
    assert claim_of(criterion) == (statement, inverted)


@pytest.mark.parametrize(
    "statement",
    [
        "Antidepressants take weeks to work.",
        "Uses of lithium include mania.",
        "Do not stop lithium suddenly.",
        "Lithium does not cause dependence.",
        "Sometimes the dose is raised.",
        "Response to treatment varies.",
        "Failure to eat is a warning sign.",
        "询问用户的睡眠情况。",
    ],
)
def test_a_statement_is_left_as_it_is(statement):
    assert claim_of(statement) == (statement, False)


def test_a_long_criterion_is_cut_to_sixty_words():
    assert claim_of("word " * 100).statement.split() == ["word"] * 60


def test_markdown_goes_and_the_words_stay():
    text = "## Plan\n\n1. **Call** [988](https://example.org) _now_.\n  - Take 2.5 mg. Rest.\n---\n> `snake_case`"
    assert sentences(text) == ["Plan", "Call 988 now.", "Take 2.5 mg.", "Rest.", "snake_case"]


@given(st.lists(st.integers(1, 230), max_size=12))
def test_windows_hold_whole_sentences_and_lose_no_word(lengths):
    text = " ".join("Word " * (length - 1) + "End." for length in lengths)
    found = windows(text)
    assert " ".join(found) == text
    assert all(len(window.split()) <= 230 and window.endswith(".") for window in found)


@given(st.lists(st.sampled_from([*"a .:?\n*_[]()#-", "Fails to ", "The response should ", "avoid "])).map("".join))
def test_no_criterion_gives_a_claim_much_past_sixty_words(text):
    assert len(claim_of(text * 20).statement.split()) <= 63
