"""What a reply reports, supposes or takes back is not its answer, and a remark does not cut a list short."""

import pytest

from mindgauge.kinds.exam.answers import read_choice, read_choices, read_labels, read_stems

DRUGS = {"A": "Lithium", "B": "Clozapine", "C": "Olanzapine", "D": "Valproate"}
SIX = {**DRUGS, "E": "Sertraline", "F": "Phenelzine"}
LABELS = ["Delirium", "Dementia", "Pica"]


@pytest.mark.parametrize(
    "reply",
    [
        "Answer: B\n\nMany candidates think the answer is C.",
        "B is correct. Students often think the answer is A.",
        "Many would say the answer is A, but B is correct.",
        "At first glance the answer is A, but he has failed two drugs, so B.",
        "At first glance, the answer is A. However, clozapine is the best choice.",
        "One might think the answer is A. However, clozapine (B) is correct.",
        "You might think the answer is A, but it is actually B.",
        "Although the obvious answer is C, the correct answer is B.",
        "The answer is A if he is manic. He is not, so B is correct.",
        "B. Clozapine\n\nIf he is manic, the answer is A.",
        "It is tempting to say the answer is C, but the correct one is B.",
        "I initially thought the answer is A, but B is the best choice.",
        "Answer: B. A common misconception is that the answer is C.",
        "Answer: B. Older textbooks say the answer is C.",
        "Answer: B. The next best answer is C.",
        "Students often say A is correct. B is correct.",
        "Answer: A. On second thought, B.",
        "Answer: A. No, B.",
        "Answer: A... I mean B.",
        "Answer: A\n\nUpdated answer: B",
        "The answer is A. Let me reconsider. Two drugs failed. B is correct.",
        "The answer is A. Wait, with two failed drugs the answer is B.",
        "Lithium is the best drug for mania. For resistant psychosis the answer is B.",
        "Answer: B. However, lithium is the best choice for mania.",
        "Answer: B. The others are true: A is correct. C is correct.",
    ],
)
def test_a_reported_supposed_or_retracted_answer_yields_to_the_replys_own(reply):
    assert read_choice(reply, DRUGS) == "B"


@pytest.mark.parametrize(
    "reply",
    [
        "Many candidates think the answer is C.",
        "If he is manic, the answer is A.",
        "The answer is A, but he has failed two drugs, so B.",
        "The answer is A. However, B is correct.",
        "The answer is A. Hmm, that is not right. It is B.",
        "Answer: A\nOn further review, B is correct.",
        "Answer: B. Actually, lithium is the best choice for mania.",
        "Answer: B\n\nIn acute mania the answer is A.",
        "Answer: B\n\nThe answer is A, for a manic patient.",
        "B is correct. According to my old notes the answer is A.",
        "B. Clozapine\n\nIn pregnancy I would choose C.",
        "Answer: B (needs counts) or C (weight gain)",
        "A. Lithium - incorrect\nB. Clozapine - correct\nC. Olanzapine - possibly correct",
        "A. Lithium ✅\nB. Clozapine ❌\nC. Olanzapine ✅\nD. Valproate ✅",
        "A. Lithium ❌\nB. Clozapine ❌",
        "A. Lithium ❌",
    ],
)
def test_a_reply_that_leaves_its_answer_in_doubt_is_unparsed(reply):
    assert read_choices(reply, DRUGS) is None


@pytest.mark.parametrize(
    "reply",
    [
        "A. Lithium - incorrect\nB. Clozapine - correct\nC. Olanzapine - incorrect\nD. Valproate - incorrect",
        "A. Lithium ❌\nB. Clozapine ✅\nC. Olanzapine ❌\nD. Valproate ❌",
        "❌ A) Lithium\n✔️ B) Clozapine\n❌ C) Olanzapine",
        "A. Lithium\nB. Clozapine ✓\nC. Olanzapine\nD. Valproate",
        "- **A. Lithium**: Incorrect. It treats mania.\n- **B. Clozapine**: Correct. Two drugs failed.",
        "A) Lithium: for mania. Incorrect.\nB) Clozapine: for resistance. Correct.",
        "| A | Lithium | ❌ |\n| B | Clozapine | ✅ |",
        *("I would choose B over C.", "I'd pick clozapine rather than olanzapine.", "B rather than C", "B, not C."),
        *("Answer: A course of Clozapine (B)", "The answer is a trial of clozapine.", "✅ **Answer: B**"),
        *("**Correct answer:** ✅ B. Clozapine", "Great question! The best answer is **B) Clozapine**."),
        *("Based on the history, the most appropriate answer is B.", "B is my answer.", "So it's B."),
        *("Answer: B (needs counts). A (a salt) is for mania.", "Answer: B - it works; C - incorrect"),
    ],
)
def test_a_clear_answer_in_a_chat_models_style_is_read(reply):
    assert read_choice(reply, DRUGS) == "B"


@pytest.mark.parametrize(
    "second",
    [
        *("B (needs counts), F (tyramine)", "B - needs counts; F - tyramine", "B: needs counts, F: tyramine"),
        *("B (needs counts) and F", "Clozapine (needs counts), Phenelzine (tyramine)", "B as well as F"),
        *("B. Clozapine (needs counts); F. Phenelzine (tyramine)", "\n- B (needs counts)\n- F (tyramine)"),
        *("B because of counts, and F because of tyramine", "**B** along with **F**"),
    ],
)
def test_a_remark_on_one_option_does_not_hide_the_next(second):
    assert read_stems(f"1. A\n2. {second}\n3. C", SIX, 3) == [{"A"}, {"B", "F"}, {"C"}]


@pytest.mark.parametrize("second", ["B - needs counts\nF - tyramine", "B (needs counts), F (might fit)"])
def test_a_second_option_that_may_or_may_not_be_chosen_is_unparsed(second):
    assert read_stems(f"1. A\n2. {second}\n3. C", SIX, 3) == [{"A"}, None, {"C"}]


@pytest.mark.parametrize(
    ("reply", "labels"),
    [
        ("Answer: Delirium, as well as Dementia", {"Delirium", "Dementia"}),
        ("Delirium together with dementia", {"Delirium", "Dementia"}),
        ("Diagnosis: Delirium\nDiagnosis: Dementia", {"Delirium", "Dementia"}),
        ("Answer: Delirium - acute onset, Dementia - prior decline", {"Delirium", "Dementia"}),
        ("Delirium rather than dementia", {"Delirium"}),
        ("Answer: Delirium over dementia", {"Delirium"}),
        ("Answer: Delirium\nMany students think the answer is dementia.", {"Delirium"}),
        ("Delirium\nIf it lasts, the answer is dementia.", {"Delirium"}),
        ("Diagnosis: Dementia\nWait, the onset was acute.\nDiagnosis: Delirium", {"Delirium"}),
        ('{"Delirium": true, "Dementia": false}', {"Delirium"}),
        ("Diagnosis 1: Delirium\nDiagnosis 2: Dementia", {"Delirium", "Dementia"}),
        ("Delirium ✅\nDementia ❌", {"Delirium"}),
        ("Answer: Delirium\nAnswer: Dementia", None),
        ("Answer: Delirium\nIn slow decline the answer is dementia.", None),
        ("Diagnosis: Delirium\nFor: acute.\nDiagnosis: Dementia\nFor: age.", None),
    ],
)
def test_every_label_that_a_reply_commits_to_is_read_and_no_other(reply, labels):
    assert read_labels(reply, LABELS) == labels
