import gzip
import json
from string import ascii_uppercase

import pytest

from mindgauge.kinds.exam.answers import read_choice, read_choices

DRUGS = {"A": "Lithium", "B": "Clozapine", "C": "Olanzapine", "D": "Valproate"}
NINE = {letter: f"Treatment {number}0" for number, letter in enumerate("ABCDEFGHI", 1)}
THIRTY = {label: f"Drug {n}00" for n, label in enumerate([*ascii_uppercase, "AA", "AB", "AC", "AD"], 1)}
NUMBERED = {str(number): f"Drug {letter}x" for number, letter in enumerate(ascii_uppercase[:14], 1)}


@pytest.mark.parametrize(
    "reply",
    [
        *("Answer: Clozapine (B)", "**Answer:** B", r"$\boxed{B}$", "b)", "clozapine", "答案：Ｂ", "答案是B。"),
        *('{"answer_choice": "B. Clozapine"}', '```json\n{"answer": "b"}\n```', "{'answer': 'B'}"),
        *("B", "(B)", "[B]", "B.", "**B**", "`B`", '"B"', "Option B", "B: Clozapine", "B - Clozapine", "B Clozapine"),
        *(r"\[ \boxed{\text{B}} \]", r"\(\boxed{\textbf{(B) Clozapine}}\)", "<answer>B</answer>", "<b>B</b>"),
        *("Answer:B", "ANSWER: B", "answer = b", "Answer - B", "Answer B", "Answer:\n\nB", "### Answer\nB. Clozapine"),
        *("The correct answer is (B)", "The correct answer is:\n\n**B) Clozapine**", "The correct option is B."),
        *("The answer to this question is option B.", "The answer would be B, clozapine.", "Answer: I think B"),
        *("I would choose B.", "I'd go with clozapine.", "La respuesta correcta es B.", "Die Antwort ist B"),
        *("B. Clozapine\n\nExplanation: lithium and valproate are for mania.", "B, because two drugs have failed."),
        *("Clozapine. It is the only drug shown to work here.", "B. Clozapin", "\ufeffAnswer:\u00a0\u200bB\r\n"),
        *("Answer: B Explanation: two drugs failed.", "The answer is clozapine for this patient."),
        *("Choice: B", "Answer(s): B", "A resposta correta é B."),
        *("I think B.", "It's B.", "I believe it is clozapine."),
        *("B is correct.", "Option B is the best choice.", "Clozapine is the most appropriate drug."),
        *("The best next step is clozapine.", "He should be started on clozapine.", "Two drugs failed.\n\n**B**"),
    ],
)
def test_an_answer_is_read_however_it_is_written(reply):
    assert read_choice(reply, DRUGS) == "B"


@pytest.mark.parametrize(
    "reply",
    [
        "The answer is A. Wait, he has failed two drugs. Final answer: B",
        "Answer: A\n\nOn reflection the answer is B.",
        "Answer: A. Wait, no, it's B.",
        "A. Lithium\n\nActually, clozapine is the best choice.",
        "Answer: A\nCorrection: B",
        "A) Lithium\n\nFinal: B",
        "It's either A or B. I'll say B.",
        "<think>The answer is A.</think>B",
        "The answer is C, surely.</think>Clozapine",
    ],
)
def test_the_last_commitment_counts(reply):
    assert read_choice(reply, DRUGS) == "B"


@pytest.mark.parametrize(
    "reply",
    [
        "A is wrong because… C causes weight gain… so the answer is B.",
        "Answer: B\n\nWhy not the others: A) mania C) weight gain D) mania",
        "Answer: B\nWhy not the others:\nA) Lithium\nC) Olanzapine\nD) Valproate",
        "Answer: B\nA) Lithium treats mania.\nC) Olanzapine has failed.",
        "B. Clozapine\n\nIncorrect:\nA. Lithium\nC. Olanzapine\nD. Valproate",
        "Answer: B. A, C and D are wrong.",
        "Answer: B, and C is wrong.",
        "Answer: B (not A)",
        "Answer: B. Lithium is the best choice for mania, which he does not have.",
        "Answer: B. A tempting answer is C.",
        "Answer: B\nIncorrect answers: A, C, D",
        "Answer: B. If he were manic, the answer would be A.",
        "Answer: B\n\nThe answer is A only if he is manic.",
        "Answer: B. Students often answer: A",
        "Answer: B. I don't think the answer is C.",
        "Answer: B. The answer is not A.",
        "The answer is not A but B.",
        "Answer: B. Answer A is for mania. This answer is based on guidelines.",
        "Answer: B. Wait, let me check the count. Yes.",
        "Options:\nA. Lithium\nB. Clozapine\nC. Olanzapine\nD. Valproate\n\nAnswer: B",
        "A. Lithium: for mania.\nB. Clozapine: for resistance.\nSo B is correct.",
        '{"answer": "B", "explanation": "In mania the answer is A."}',
        "A: Answer: B\n\nOption: A, Lithium\nOption: B, Clozapine\nOption: C",
        "Answer: B\n\nQuestion: Which drug is a salt?\nAnswer: A",
    ],
)
def test_options_that_are_only_discussed_are_not_chosen(reply):
    assert read_choice(reply, DRUGS) == "B"


@pytest.mark.parametrize(
    "reply",
    [
        *("A or B", "B/C", "Answer: A or B", "Answer: B (or C)", "Answer: B, or possibly C", "Answer: B, maybe C"),
        *("Answer: either A or B", "Answer: A and/or B", "Answer: A, B", "Answer: A B", "Answer: B?", "Answer: A-C"),
        *("Lithium or clozapine", "B. Clozapine or C. Olanzapine", "Answer: B. Clozapin or C. Olanzapine"),
        *("Answer: B or E", "The answer is A. Final answer: A or B", "B is correct. C is correct."),
        *("A. Lithium\nB. Clozapine\nC. Olanzapine\nD. Valproate", "Answer: A) Lithium B) Clozapine"),
        "Answer: A. Lithium\nB. Clozapine\nC. Olanzapine",
        "A. Lithium treats mania.\nB. Clozapine treats resistant illness.",
        *("A. Clozapine", "Answer: Clozapine (A)", "Answer: A (Clozapine)"),
    ],
)
def test_a_hedge_or_a_contradiction_is_unparsed(reply):
    assert read_choice(reply, DRUGS) is None


@pytest.mark.parametrize(
    "reply",
    [
        *("", " \n", "Answer:", "None of the above", "Answer: E", "N/A", "I cannot answer that."),
        *("A patient like this needs more tests.", "Answer: A patient like this needs more tests."),
        *("The answer is a mood stabilizer.", "Answer: D-dimer", "Answer: C. difficile", "Answer: B cells"),
        *("He most likely lacks vitamin D.", "Answer: Lithium toxicity", "He already takes lithium."),
        *("A is wrong.", "Not B.", "The answer is not B.", "Lithium is not appropriate.", "A) Incorrect."),
        *("Is clozapine the best choice?", "Lithium should be avoided.", "Clozapine is less likely."),
        *("Lithium would likely cause tremor.", "Valproate is indicated in mania.", "Lithium is correct in mania."),
        "Lithium is the best stabilizer, but he has no mood episodes.",
        "The answer is A. Final answer: none of the above",
        "The answer is A. Actually the answer is not A.",
        "Answer: A. Wait, that is wrong.",
        '{"thinking": "So the answer is B.", "answer_choice": "None of the above"}',
        "<think>The answer is B, unless",
        'the word "Answer:" and then the letter of the best option.',
        "Option: A, Lithium\nOption: B, Clozapine",
    ],
)
def test_a_reply_that_chooses_no_option_gets_no_default(reply):
    assert read_choice(reply, DRUGS) is None


@pytest.mark.parametrize(
    ("reply", "options", "expected"),
    [
        ("I would wait.", NINE, None),
        ("Answer: I am not sure.", NINE, None),
        ("I'm unsure, i.e. no idea.", NINE, None),
        ("Answer: I", NINE, "I"),
        ("I think the answer is A because it is safest.", NINE, "A"),
        ("A. Lithium\n\nWhy not the others:\nB. Clozapine is for psychosis.", DRUGS, "A"),
        ("D", {"A": "c", "B": "d", "C": "a", "D": "b"}, "D"),
        ("Answer: A. B", {"A": "B", "B": "C", "C": "D", "D": "E"}, "A"),
        ("Answer: AB", THIRTY, "AB"),
        ("Answer: AB", DRUGS, None),
        ("N/A", THIRTY, None),
        ("Answer: 12", NUMBERED, "12"),
        ("12", NUMBERED, "12"),
        ("Answer: 1.5", NUMBERED, None),
        ("Answer: 12 weeks", NUMBERED, None),
        ("1. First take a history.", NUMBERED, None),
        ("Answer: 2 weeks", {"1": "2 weeks", "2": "6 months"}, "1"),
        ("None of the above", {**DRUGS, "E": "None of the above"}, "E"),
        ("Answer: E. coli", {"A": "E. coli", "B": "S. aureus", "E": "H. pylori"}, "A"),
        ("Answer: A and B", {"A": "Tremor", "B": "Thirst", "C": "A and B"}, "C"),
        ("Lithium and valproate", {**DRUGS, "E": "Lithium and valproate"}, "E"),
        ("Answer: I, II", {"A": "III", "B": "I, II"}, "B"),
        ("Answer: -5", {"A": "5", "B": "-5"}, "B"),
        ("Answer: >5 mg", {"A": "<5 mg", "B": ">5 mg"}, "B"),
        ("Answer: Lithium", {"A": "Lithium", "B": "Lithium"}, None),
        ("Answer: B", {"a": "Lithium", "b": "Clozapine"}, "b"),
        ("Answer: C. Olanzapine is not a mood stabilizer.", DRUGS, "C"),
    ],
)
def test_a_label_is_told_apart_from_words_numbers_and_option_text(reply, options, expected):
    assert read_choice(reply, options) == expected


@pytest.mark.parametrize(
    "reply",
    [
        *("Answer: A, D", "A and D", "a, d", "Answer: (A), (D)", "Answer: A; D.", "A D", '{"answer": ["A", "D"]}'),
        *("Answer: A. Lithium, D. Valproate", "Lithium and valproate", "Answers:\n- A. Lithium\n- D. Valproate"),
        *("The answers are A and D because both treat mania.", "Answer: A, D. B is for psychosis.", "Answer: [A, D]"),
    ],
)
def test_several_options_are_read_where_several_may_be_right(reply):
    assert read_choices(reply, DRUGS) == {"A", "D"}
    assert read_choice(reply, DRUGS) is None


@pytest.mark.parametrize("form", ["{}", "Answer: {}", "Answer {}", "The answer is ({}).", "{} is correct.", "A, {}"])
def test_no_label_is_mistaken_for_a_word(form):
    for label in THIRTY:
        assert read_choices(form.format(label), THIRTY) == ({"A", label} if "A," in form else {label})


def test_naming_every_option_is_read_so_that_it_can_earn_next_to_nothing():
    assert read_choices("Answer: " + ", ".join(THIRTY), THIRTY) == set(THIRTY)


@pytest.mark.parametrize("reply", ["A or D", "Answer: A, B or D", "Answer: A/D", "Answer: A to D"])
def test_a_hedge_is_not_a_choice_of_several(reply):
    assert read_choices(reply, DRUGS) is None


def real_replies(shared_data, model):
    with gzip.open(shared_data / "model-answers" / f"medqa-{model}.jsonl.gz") as file:
        return [json.loads(line) for line in file]


def test_real_reasoning_without_its_answer_field_is_never_read_as_another_option(shared_data):
    read = []
    for row in real_replies(shared_data, "gpt-4")[:600] + real_replies(shared_data, "gpt-3.5")[:200]:
        if label := read_choice(row["output"].partition('", "answer_choice"')[0], row["options"]):
            read.append((label, row["authors_rule_pred"]))
    assert len(read) > 100
    assert [pair for pair in read if pair[0] != pair[1]] == []


@pytest.mark.parametrize(
    ("model", "right", "hedges"),
    [("gpt-4", 1055, {"0780"}), ("gpt-3.5", 819, {"0310", "0334", "0402", "0591", "0644", "0893"})],
)
def test_real_replies_differ_from_the_authors_parser_only_where_they_name_several_options(
    shared_data, model, right, hedges
):
    rows = real_replies(shared_data, model)
    read = {row["id"]: read_choice(row["output"], row["options"]) for row in rows}
    assert {row["id"]: read[row["id"]] for row in rows if read[row["id"]] != row["authors_rule_pred"]} == dict.fromkeys(
        hedges
    )
    assert sum(read[row["id"]] == row["gold"] for row in rows) == right
