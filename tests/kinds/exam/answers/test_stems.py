import pytest

from mindgauge.kinds.exam.answers import read_stems

DRUGS = {"A": "Lithium", "B": "Clozapine", "C": "Olanzapine", "D": "Valproate"}
NUMBERED = {"1": "Lithium", "2": "Clozapine", "3": "Olanzapine", "4": "Valproate"}


@pytest.mark.parametrize(
    "reply",
    [
        "1: C\n2: A, D\n3: B",
        "1. C\n2. A and D\n3. B",
        "1) c\n2) a, d\n3) b",
        "(1) C (2) A, D (3) B",
        "1: C, 2: A, D, 3: B",
        "Answer: 1-C; 2-A, D; 3-B",
        "1C 2A, D 3B",
        "3: B\n1: C\n2: A, D",
        "**Item 1:** C. Olanzapine\n\n**Item 2:** A. Lithium, D. Valproate\n\n**Item 3:** B. Clozapine",
        "Q1: C\nQ2: A, D\nQ3: B",
        "- 1 → C\n- 2 → A, D\n- 3 → B",
        "1. Olanzapine\n2. Lithium and valproate\n3. Clozapine",
        "| Item | Answer |\n|---|---|\n| 1 | C |\n| 2 | A, D |\n| 3 | B |",
        '{"1": "C", "2": ["A", "D"], "3": "B"}',
        '[{"item": 1, "answer": "C"}, {"item": 2, "answer": ["A", "D"]}, {"item": 3, "answer": "B"}]',
        "1. A man who gained 2 kg.\nAnswer: C\n2. A woman with mania.\nAnswer: A, D\n3. A man.\nAnswer: B",
        "1. A man who gained weight - C\n2. A woman with mania: A, D\n3. A man with fever - B. Clozapine",
        "1: A\n2: A, D\n3: B\n\nFinal answers:\n1: C\n2: A, D\n3: B",
        "1: C\n2: A, D\n3: B\n\nExplanation:\n1. Lithium would not do this.\n2. Both treat mania.\n3. A is wrong.",
        "1: C\n2: A, D\n3: B\n\nWhy not the others:\n1. A\n2. B\n3. C",
        "1: C\n2: A, D\n3: B\n4: A",
        "<think>1: A\n2: B\n3: C</think>\nC\nA, D\nB",
    ],
)
def test_each_stem_gets_its_own_answer_in_any_layout(reply):
    assert read_stems(reply, DRUGS, 3) == [{"C"}, {"A", "D"}, {"B"}]


@pytest.mark.parametrize("second", ["", "2:\n", "2: A or D\n", "2: not sure\n", "2. A woman with mania.\n", "2: E\n"])
def test_a_stem_without_a_clear_answer_does_not_shift_the_others(second):
    assert read_stems(f"1: C\n{second}3: B", DRUGS, 3) == [{"C"}, None, {"B"}]


@pytest.mark.parametrize("reply", ["", "C\nB", "Answer: C", "C, A, B", "A. Lithium\nB. Clozapine\nC. Olanzapine"])
def test_answers_that_cannot_be_tied_to_stems_are_unparsed(reply):
    assert read_stems(reply, DRUGS, 3) == [None, None, None]


@pytest.mark.parametrize("reply", ["1: 3\n2: 1, 4\n3: 2", "1: 3, 2: 1, 4, 3: 2", "1. 3\n2. 1, 4\n3. 2", "3\n1, 4\n2"])
def test_numbered_options_are_not_taken_for_stem_numbers(reply):
    assert read_stems(reply, NUMBERED, 3) == [{"3"}, {"1", "4"}, {"2"}]


def test_stem_12_is_not_stem_1_or_2():
    assert read_stems("12: B", DRUGS, 12) == [None] * 11 + [{"B"}]


def test_a_set_of_one_stem_needs_no_number():
    assert read_stems("Answer: B", DRUGS, 1) == [{"B"}]
