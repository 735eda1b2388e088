"""Habits of real models: plain statements, invented questions, other languages, and tokens left in the text."""

import json

import pytest

from mindgauge.kinds.exam.answers import read_choice, read_choices, read_labels, read_stems

DRUGS = {"A": "Lithium", "B": "Clozapine", "C": "Olanzapine", "D": "Valproate"}


def test_every_reply_that_was_once_misread_is_read(shared_data):
    lines = (shared_data.parent / "misread-answers.jsonl").read_text(encoding="utf-8").splitlines()
    rows = [json.loads(line) for line in lines]
    assert len(rows) >= 23
    assert [row["reply"] for row in rows if read_choice(row["reply"], row["options"]) != row["right"]] == []


@pytest.mark.parametrize(
    "reply",
    [
        *("What he needs now is B.", "That leaves B, clozapine.", "He should get clozapine, option B."),
        "Lithium treats mania. The drug for resistant illness is B. Clozapine.",
        "The one that lowers the white count is (B) clozapine. Lithium raises it.",
        "Option A is wrong. The one that needs counts is option B.",
        "In this man, clozapine (B) is the drug that needs counts.",
        "Two drugs have been given.\nB) Clozapine\nIt works where they do not work.",
        "The drug is:\n\n**B. Clozapine**\n\nLithium and valproate treat mania.",
        *("Answer: B (or clozapine)", "The answer is clozapine, or B.", r"$\text{The correct answer is } \mathbf{B}$"),
    ],
)
def test_an_option_that_a_plain_sentence_names_by_its_label_is_read(reply):
    assert read_choice(reply, DRUGS) == "B"


@pytest.mark.parametrize(
    "reply",
    [
        "The drug for mania is A. The drug for resistant illness is B.",
        "Mania is treated with lithium (A). Here he needs clozapine.",
        "He has already tried olanzapine (C).",
        "Let's start with option A. Lithium",
        "We can eliminate lithium (A).",
        "One drug that is not suitable is A.",
        "Could it be B?",
        "I am not sure. Clozapine (B) needs counts.",
        "Apart from lithium (A), all of them sedate.",
        "The weakest choice is D.",
        "We need to evaluate each option.\n\nA. Lithium\nIt is a mood stabiliser, used in",
        "The drugs differ. A. Lithium is a salt that treats mania.",
        "It might be clozapine (B).",
        "If he is manic, the drug is A.",
        "Students wrongly believe that the drug is A.",
        "Ruled out:\n\nA. Lithium\n\nThat leaves three.",
        "The drug is B. Wait, that cannot be.",
        "The drug is B. On the other hand, B is contraindicated.",
        "The drug is B or C.",
        "The drug that needs counts is A. Clozapine.",
        "The vitamin that he lacks is vitamin D.",
        "Answer: B, or clozapine, or C",
        "Answer: B, or olanzapine",
    ],
)
def test_a_sentence_that_only_mentions_an_option_is_unparsed(reply):
    assert read_choices(reply, DRUGS) is None


@pytest.mark.parametrize("answer", ["Answer: B", "B", "B. Clozapine", "The correct answer is (B).", "答案：B"])
@pytest.mark.parametrize(
    "invented",
    [
        "Q: Which drug is a salt?\nA: The answer is A.",
        "### Question 2\nWhich drug is a salt?\nFinal answer: A",
        "**Next question:** Which drug is a salt?\n**Answer:** A",
        "User: Which drug is a salt?\nAssistant: The answer is A.",
        "A woman has mania. Which drug is best?\nA. Lithium\nB. Sertraline\nThe answer is A.",
        "What causes polyuria?\nAnswer: A",
        "A man has polyuria. Which drug is the cause?\nThe answer is A.",
        "Here is another question:\nA salt?\nThe answer is A.",
        "### Instruction:\nName a salt.\n### Response:\nAnswer: A",
        "问题：哪种药是盐？\n答案：A",
    ],
)
def test_the_reply_ends_where_it_invents_a_further_question(answer, invented):
    assert read_choice(f"{answer}\n\n{invented}", DRUGS) == "B"


@pytest.mark.parametrize(
    "reply",
    [
        "Let me restate it.\nQuestion: Which drug needs counts?\nA. Lithium\nB. Clozapine\nAnswer: B",
        "Answer: A\nBack to the question: it asks about counts.\nFinal answer: B",
        "Answer: A\nWait, which drug needs counts?\nAnswer: B",
        "Answer: A\nQuestion analysis: it asks about counts.\nFinal answer: B",
    ],
)
def test_a_question_that_is_repeated_or_reconsidered_does_not_end_the_reply(reply):
    assert read_choice(reply, DRUGS) == "B"


def test_an_invented_question_needs_no_line_of_its_own():
    assert read_choice("The answer is B. Q: Which drug is a salt? A: The answer is A.", DRUGS) == "B"


def test_an_invented_question_ends_a_list_of_labels_or_stems_too():
    labels = ["Delirium", "Pica"]
    assert read_labels("The diagnosis is delirium.\n\n## Question\nHe eats clay.\nAnswer: Pica", labels) == {"Delirium"}
    assert read_stems("1. A\n2. B\n\nQuestion: Match these too.\n1. C\n2. D", DRUGS, 2) == [{"A"}, {"B"}]
    revised = "Question 1: A\nQuestion 2: B\n\nFinal answers:\nQuestion 1: C\nQuestion 2: B"
    assert read_stems(revised, DRUGS, 2) == [{"C"}, {"B"}]


@pytest.mark.parametrize(
    "reply",
    [
        *("الإجابة الصحيحة هي B", "الجواب هو الخيار (B).", "Die richtige Antwort lautet B, weil es wirkt."),
        *("La opción correcta es la B.", "پاسخ صحیح گزینه B است.", "پاسخ: B", "La bonne réponse est B."),
        *("सही उत्तर B है। यह असर करता है।", "उत्तर है: विकल्प B", "Jawaban yang benar adalah B.", "Jawabannya B"),
        *("La risposta corretta è la B.", "A alternativa correta é a letra B.", "Правильный ответ — B. Клозапин"),
        *("Doğru cevap B'dir.", "Yanıt: B şıkkı", "答えはB", "したがって、正解は（B）となります。", "정답은 B입니다."),
        *("답: B", "所以选择B。", "正确答案为B，因为它有效。", "答案應該是選項B", "正确选项是 B", "Ответ: B, а не A."),
        *("选B", "应选B。", "Sahi jawab B hai.", "Lösung: B", "Ｂが正解です。", "B가 정답입니다.", "گزینه B صحیح است"),
    ],
)
def test_an_answer_is_read_in_other_languages(reply):
    assert read_choice(reply, DRUGS) == "B"


@pytest.mark.parametrize(
    "reply",
    [
        *(
            "正解はBではありません。",
            "正解はBですか？",
            "不正解はAです。",
            "正解はB、またはCです。",
            "정답은 B가 아닙니다.",
        ),
        *("오답: A", "정답: B 또는 C", "Ответ: B, или C", "Неправильный ответ: A", "Ответ не B.", "错误答案是A。"),
        *("答案不是A。", "答案是B，或者C。", "उत्तर B नहीं है।", "गलत उत्तर A है।", "Cevap B değil.", "Yanlış cevap A."),
        *(
            "La respuesta incorrecta es A.",
            "Respuesta: B, o C",
            "الإجابة: B أو C",
            "پاسخ B نیست.",
            "Jawabannya bukan B.",
        ),
        *("Die falsche Antwort ist A.", "不选A。", "Aが正解ではありません。", "Jawab B nahi hai.", "选A是错误的。"),
    ],
)
def test_a_denial_or_a_hedge_in_another_language_is_unparsed(reply):
    assert read_choices(reply, DRUGS) is None


def test_an_option_is_still_found_by_its_text_in_another_language():
    assert read_choice("答案是抑郁和焦虑。", {"A": "抑郁", "B": "抑郁和焦虑"}) == "B"
    assert read_choice("La respuesta es la terapia.", {"A": "El litio", "B": "La terapia"}) == "B"
