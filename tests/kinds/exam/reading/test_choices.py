"""Options and keys, however a file writes them."""

import json

import pytest

from mindgauge.errors import MindgaugeError
from mindgauge.kinds.load import load_benchmark
from mindgauge.tasks.types import Reading

DRUGS = {"A": "Lithium", "B": "Clozapine", "C": "Olanzapine", "D": "Valproate"}
NAMES = list(DRUGS.values())


@pytest.fixture
def read(tmp_path):
    def read(*rows, **hints):
        path = tmp_path / "tasks.jsonl"
        path.write_text("".join(json.dumps({"type": "mcq", "question": "Which?", **row}) + "\n" for row in rows))
        return load_benchmark(str(path), Reading(**hints))

    return read


@pytest.mark.parametrize(
    "options",
    [
        {"options": DRUGS},
        {"options": dict(reversed(DRUGS.items()))},
        {"options": {f"{label.lower()})": text for label, text in DRUGS.items()}},
        {"options": {f"option_{label}": text for label, text in DRUGS.items()}},
        {"choices": NAMES},
        {"choices": [f"({label}) {text}" for label, text in DRUGS.items()]},
        {"choices": {"text": NAMES, "label": list(DRUGS)}},
        {"options": [{"key": label, "value": text} for label, text in DRUGS.items()]},
        {"options": [{"text": text, "correct": text == "Clozapine"} for text in NAMES]},
        {"options": [{label: text} for label, text in DRUGS.items()]},
        {"options": json.dumps(DRUGS)},
        {"option": DRUGS},
        {"options": "A Lithium\nB Clozapine\nC Olanzapine\nD Valproate"},
        {"options": [f"{label} {text}" for label, text in DRUGS.items()]},
        {"options": "A、Lithium B、Clozapine C、Olanzapine D、Valproate"},
        {"question": "Which?\nA Lithium\nB Clozapine\nC Olanzapine\nD Valproate"},
        {"options": repr(NAMES)},
        {"options": "A. Lithium B. Clozapine C. Olanzapine D. Valproate"},
        {"options": "a) Lithium; b) Clozapine; c) Olanzapine; d) Valproate"},
        {"options": "(A) Lithium, (B) Clozapine, (C) Olanzapine, (D) Valproate"},
        {"options": "A: Lithium\nB: Clozapine\n\nC: Olanzapine\nD: Valproate\n"},
        {"options": "A - Lithium\nB - Clozapine\nC - Olanzapine\nD - Valproate"},
        {"options": "A. Lithium   B. Clozapine\nC. Olanzapine   D. Valproate"},
        {"options": "Lithium | Clozapine | Olanzapine | Valproate"},
        {"options": "Lithium\nClozapine\nOlanzapine\nValproate"},
        {"question": "Which?\nA. Lithium\nB. Clozapine\nC. Olanzapine\nD. Valproate"},
        {"question": "Which? (a) Lithium (b) Clozapine (c) Olanzapine (d) Valproate"},
        {**DRUGS, "E": ""},
        {f"Option {label}": text for label, text in DRUGS.items()},
        {f"op{label.lower()}": text for label, text in DRUGS.items()},
        {f"answer_{label.lower()}": text for label, text in DRUGS.items()},
        {f"choice{number}": text for number, text in enumerate(NAMES, 1)},
    ],
    ids=str,
)
def test_options_are_read_however_they_are_written(read, options):
    [task] = read({**options, "answer": "B"}).tasks
    assert (task.question, task.options, task.answer, task.slices) == ("Which?", DRUGS, "B", {})
    assert list(task.options) == list(DRUGS)


@pytest.mark.parametrize(
    "key", ["b", "Ｂ", " (B) ", "B.", "Option B", "option_b", "Answer: B", "B. Clozapine", "clozapine.", ["B"], "['B']"]
)
def test_a_key_is_read_as_a_letter_or_as_text(read, key):
    assert read({"options": NAMES, "answer": key}).tasks[0].answer == "B"


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["E. coli", "C. difficile", "A. baumannii"], ["E. coli", "C. difficile", "A. baumannii"]),
        ("A. Vitamin B.\nB. Vitamin C.\nC. Vitamin D.", ["Vitamin B.", "Vitamin C.", "Vitamin D."]),
        ("A. One that is\nwrapped\nB. Two\nC. Three", ["One that is\nwrapped", "Two", "Three"]),
        (["None", "N/A", 0], ["None", "N/A", "0"]),
        ("A. Hepatitis C. B. Syphilis C. HIV", ["Hepatitis C.", "Syphilis", "HIV"]),
    ],
)
def test_option_text_that_looks_like_a_label_or_a_blank_is_kept(read, options, expected):
    assert list(read({"options": options, "answer": "B"}).tasks[0].options.values()) == expected


@pytest.mark.parametrize(
    "options", [{"options": NAMES}, {"options": DRUGS}, {f"option_{n}": NAMES[n - 1] for n in (1, 2, 3)}]
)
def test_a_position_that_could_count_from_0_or_1_is_never_guessed(read, options):
    rows = [{**options, "answer": 1}, {**options, "answer": "2"}]
    with pytest.raises(MindgaugeError, match=r"line 1, answer.*--key-base 0 or --key-base 1\.$"):
        read(*rows)
    assert [task.answer for task in read(*rows, key_base=0).tasks] == ["B", "C"]
    assert [task.answer for task in read(*rows, key_base=1).tasks] == ["A", "B"]


@pytest.mark.parametrize(("keys", "expected", "base"), [((0, 2), ["A", "C"], 0), ((4, 2), ["D", "B"], 1)])
def test_a_key_that_fits_only_one_base_settles_it_and_says_so(read, keys, expected, base):
    benchmark = read(*({"options": NAMES, "answer": key} for key in keys))
    assert [task.answer for task in benchmark.tasks] == expected
    assert f"count from {base}" in benchmark.warnings[0]


def test_keys_that_fit_neither_base_are_refused(read):
    rows = [{"options": NAMES, "answer": 0}, {"options": NAMES, "answer": 4}]
    with pytest.raises(MindgaugeError, match="--key-base"):
        read(*rows)
    with pytest.raises(MindgaugeError, match=r"line 1, answer: '0' is none of 4 options counted from 1"):
        read(*rows, key_base=1)


def test_options_that_the_file_numbers_need_no_base(read):
    [task] = read({"options": "1. Lithium 2. Clozapine 3. Olanzapine", "answer": 2}).tasks
    assert task.options[task.answer] == "Clozapine"


def test_numbered_options_are_not_trusted_where_a_key_is_0(read):
    rows = [{"options": "1. Lithium 2. Clozapine 3. Olanzapine", "answer": key} for key in (0, 1)]
    with pytest.raises(MindgaugeError, match="--key-base"):
        read(*rows)
    assert [task.options[task.answer] for task in read(*rows, key_base=0).tasks] == ["Lithium", "Clozapine"]


def test_a_number_that_is_both_an_options_text_and_a_position_follows_the_other_keys(read):
    weeks = {"options": ["2", "4", "1", "6"], "answer": "2"}
    with pytest.raises(MindgaugeError, match="text or its position"):
        read(weeks)
    assert read(weeks, {"options": NAMES, "answer": "Lithium"}).tasks[0].answer == "A"
    assert read(weeks, {"options": NAMES, "answer": 4}).tasks[0].answer == "B"


def test_a_letter_that_is_another_options_text_is_a_label_unless_other_keys_are_text(read):
    cluster = {"options": ["C", "A", "B"], "answer": "B"}
    assert read(cluster).tasks[0].answer == "B"
    with pytest.raises(MindgaugeError, match="could be option B or option C"):
        read(cluster, {"options": NAMES, "answer": "Lithium"})


def test_a_key_counts_empty_columns(read):
    [task] = read({"A": "Lithium", "B": "", "C": "Olanzapine", "D": "Valproate", "answer": 3}, key_base=1).tasks
    assert (list(task.options), task.answer) == (["A", "C", "D"], "C")


def test_two_columns_for_the_key_must_agree(read):
    assert read({"options": NAMES, "answer": "Clozapine", "answer_idx": 1}).tasks[0].answer == "B"
    row = {"options": NAMES, "answer": "A", "correct_answer": "B"}
    with pytest.raises(MindgaugeError, match="--map answer=COLUMN"):
        read(row)
    assert read(row, map=("answer=correct_answer",)).tasks[0].answer == "B"


@pytest.mark.parametrize(
    ("row", "fault"),
    [
        ({"options": DRUGS, "answer": "E"}, "answer: 'E' is none of the options"),
        ({"options": DRUGS, "answer": "A. Clozapine"}, "is none of the options"),
        ({"options": DRUGS, "answer": "A, B"}, "names several options"),
        ({"options": DRUGS, "answer": -1}, "is none of the options"),
        ({"options": DRUGS, "answer": " "}, "answer: is missing or empty"),
        ({"options": ["Yes", "Yes", "No"], "answer": "Yes"}, "could be option A or option B"),
        ({"options": DRUGS, "answer": "[" * 900 + "1" + "]" * 900}, "is none of the options"),
        ({"options": " ".join(f"{n}. x" for n in range(1, 200)), "answer": 1}, "more than 100 options"),
        ({"options": ["Lithium"], "answer": "A"}, "fewer than two options"),
        ({"options": "Lithium, Clozapine", "answer": "A"}, "fewer than two options"),
        ({"options": "['Lithium', 'Cloz", "answer": "A"}, "cannot be read as one"),
        ({"options": "A. Vitamin B. B. Iron C. Zinc", "answer": "A"}, "cannot tell where option B starts"),
        ({"options": "A. Lithium B. Clozapine D. Valproate", "answer": "A"}, "option C is missing"),
        ({"options": "A. Lithium\nB. Clozapine\nB. Valproate", "answer": "A"}, "option"),
        ({"options": "A. Lithium\nB. Clozapine C. Valproate", "answer": "A"}, "last line holds an option C"),
        ({"options": {"Lithium": False, "Clozapine": True}, "answer": "A"}, "not an option's label"),
        ({"question": "Which? A. Lithium B. Clozapine Answer: B", "answer": "B"}, "give the key away"),
        ({"options": ["Lithium", "Clozapine (correct)"], "answer": "B"}, "give the key away"),
        ({"A": "Lithium", "B": "", "C": "Clozapine", "answer": "B"}, "which is empty"),
    ],
    ids=lambda value: str(value)[:70],
)
def test_a_doubtful_row_is_refused_with_its_line(read, row, fault):
    with pytest.raises(MindgaugeError, match=r"tasks\.jsonl line 1, ") as error:
        read(row)
    assert fault in str(error.value)


def test_a_vignette_in_its_own_column_stays_in_the_question(read):
    [task] = read({"vignette": "He is 30.", "stem": "Two drugs failed.", "options": DRUGS, "answer": "B"}).tasks
    assert task.question == "He is 30.\n\nTwo drugs failed.\n\nWhich?"


def test_long_text_in_an_unknown_column_is_pointed_out(read):
    row = {"story": "He is 30. " * 20, "explanation": "Because. " * 20, "options": DRUGS, "answer": "B"}
    story, explanation = read(row).warnings
    assert "'story' is not used" in story
    assert "--map case=story" in story
    assert "'explanation' is not used" in explanation
    assert "--map" not in explanation
    assert read(row, map=("case=story",)).warnings == (explanation,)


@pytest.mark.parametrize("mark", [" ", ".", "．", "、", "："])
@pytest.mark.parametrize("key", ["B", "B 氯氮平"])
def test_chinese_options_lose_their_letters(read, mark, key):
    [task] = read({"option": f"A{mark}碳酸锂\nB{mark}氯氮平", "answer": key}).tasks
    assert (task.options, task.answer) == ({"A": "碳酸锂", "B": "氯氮平"}, "B")


@pytest.mark.parametrize("options", [["A fibres", "B fibres", "C fibres"], ["A、B", "B、C"], ["1：2", "2：1"]])
def test_letters_and_numbers_that_are_the_options_stay(read, options):
    assert list(read({"options": options, "answer": "A"}).tasks[0].options.values()) == options


@pytest.mark.parametrize(
    "options", ["A. MRSA B. Colitis from C. difficile", "A. mrsa B. colitis due to C. difficile", "A. Toxic B. cereus"]
)
def test_an_abbreviation_is_never_taken_for_the_last_option(read, options):
    with pytest.raises(MindgaugeError, match=r"cannot tell whether '(C. difficile|B. cereus)' is an option"):
        read({"options": options, "answer": "A"})


def test_options_in_lower_case_are_no_abbreviations(read):
    assert len(read({"options": "A. lithium B. clozapine C. valproate", "answer": "A"}).tasks[0].options) == 3


@pytest.mark.parametrize(
    ("row", "right"),
    [
        ({"options": ["1", "2", "4", "8"], "answer": "C", "answer_index": 2}, "C"),
        ({"options": ["1", "2", "4", "8"], "answer": "4", "answer_index": 2}, "C"),
        ({"options": {"A": "B", "B": "C", "C": "A"}, "answer": "B", "answer_idx": "A"}, "A"),
    ],
)
def test_two_ambiguous_keys_are_read_as_the_one_option_that_both_can_mean(read, row, right):
    assert read(row).tasks[0].answer == right


def test_a_position_that_fits_the_other_key_from_neither_base_is_refused(read):
    with pytest.raises(MindgaugeError, match="differs from"):
        read({"options": NAMES, "answer": "A", "answer_index": 3})


@pytest.mark.parametrize("key", ["B, C", "BC", "B/C", "B or C", "B、C", ["B", "C"], "Clozapine and Olanzapine"])
def test_two_right_options_are_refused_with_the_cause_and_what_to_do(read, key):
    with pytest.raises(MindgaugeError, match=r"names several options.*one right answer. Keep one"):
        read({"options": DRUGS, "answer": key})


@pytest.mark.parametrize("column", ["answer_rationale", "Explanation of answer", "gold_reasoning", "why_correct"])
@pytest.mark.parametrize("text", ["It needs blood counts, as all the guidelines say.", "It needs blood counts. " * 9])
def test_a_column_that_may_hold_the_answer_is_never_offered_to_the_model(read, column, text):
    warnings = read({"options": DRUGS, "answer": "B", column: text}).warnings
    assert [("may hold the answer" in warning, "--map" in warning) for warning in warnings] == [(True, False)]


@pytest.mark.parametrize("rows", [1, 3])
def test_a_table_with_no_header_is_refused_with_the_cause(tmp_path, rows):
    (tmp_path / "mcq.csv").write_text("".join(f"Which is drug {n}?,Lithium,Clozapine,B\n" for n in range(rows)))
    with pytest.raises(MindgaugeError, match=r"header.*dd a row of column names above it"):
        load_benchmark(str(tmp_path / "mcq.csv"))


def test_a_data_frame_saved_by_columns_is_a_task_for_each_row(tmp_path):
    frame = {"question": {"0": "Why?", "1": "How?"}, "answer": {"0": "Because.", "1": "Slowly."}}
    (tmp_path / "mental_qa.json").write_text(json.dumps(frame))
    tasks = load_benchmark(str(tmp_path / "mental_qa.json")).tasks
    assert [(task.question, task.answer) for task in tasks] == [("Why?", "Because."), ("How?", "Slowly.")]
