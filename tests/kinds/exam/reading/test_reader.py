"""Files, folders and workbooks of every type, in the layouts that people use."""

import contextlib
import csv
import json
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mindgauge.errors import MindgaugeError
from mindgauge.kinds.catalog import catalog
from mindgauge.kinds.load import load_benchmark
from mindgauge.tasks.types import Reading, Stem, Step
from tests.command import mindgauge

SAMPLE = [json.loads(line) for line in catalog()["sample-exam"].packaged.read_text().splitlines()]
ROWS = [{name: value for name, value in row.items() if name != "canary_string"} for row in SAMPLE]
OPTIONS = "A. Lithium B. Clozapine C. Valproate"


def grid(rows):
    columns = list(dict.fromkeys(name for row in rows for name in row))
    cells = [[row.get(name, "") for name in columns] for row in rows]
    return [columns, *([cell if isinstance(cell, str) else json.dumps(cell) for cell in line] for line in cells)]


def write(path, rows):
    if path.suffix == ".csv":
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(grid(rows))
    elif path.suffix == ".xlsx":
        book = openpyxl.Workbook()
        for name, sheet_rows in (rows if isinstance(rows, dict) else {"Sheet1": rows}).items():
            sheet = book.create_sheet(name)
            for line in grid(sheet_rows):
                sheet.append(line)
        book.save(path)
    else:
        path.write_text(json.dumps(rows) if path.suffix == ".json" else "\n".join(map(json.dumps, rows)))
    return str(path)


@pytest.fixture
def read(tmp_path):
    return lambda name, rows, **hints: load_benchmark(write(tmp_path / name, rows), Reading(**hints)).tasks


def by_type():
    types = {}
    for row in ROWS:
        types.setdefault(row["type"], []).append({name: value for name, value in row.items() if name != "type"})
    return types


@pytest.mark.parametrize("suffix", ["jsonl", "json", "csv", "xlsx"])
def test_every_type_reads_alike_from_one_file_or_a_folder_in_every_format(read, tmp_path, suffix):
    expected = load_benchmark("sample-exam").tasks
    assert read(f"all.{suffix}", ROWS) == expected
    (tmp_path / "folder").mkdir()
    for type_, rows in by_type().items():
        write(tmp_path / "folder" / f"{type_}.{suffix}", rows)
    found = load_benchmark("psychiatrybench", Reading(data=str(tmp_path / "folder"))).tasks
    assert {task.id: task for task in found} == {task.id: task for task in expected}


@pytest.mark.parametrize("name", ["book.xlsx", "object.json"])
def test_a_sheet_or_a_json_key_names_its_type(read, name):
    assert read(name, by_type()) == load_benchmark("sample-exam").tasks


@pytest.mark.parametrize(
    ("name", "type_"),
    [
        ("03_Treatment Follow-Up.csv", "follow_up"),
        ("PsychiatryBench-Treatment.csv", "treatment"),
        ("ManagementPlan2.csv", "management_plan"),
        ("Mental QA.csv", "mental_qa"),
    ],
)
def test_a_files_name_gives_its_type_unless_type_is_given(read, name, type_):
    rows = [{"Case History": "He is 30.", "Questions": "What next?", "Reference Answer": "Wait."}]
    [task] = read(name, rows)
    assert (task.type, task.case, task.question, task.answer) == (type_, "He is 30.", "What next?", "Wait.")
    assert read(name, rows, type="diagnosis")[0].type == "diagnosis"


@pytest.mark.parametrize("name", ["questions.csv", "diagnosis_and_treatment.csv"])
def test_an_open_question_of_no_type_asks_for_one(read, name):
    with pytest.raises(MindgaugeError, match="give --type"):
        read(name, [{"question": "Why?", "answer": "So."}] * 2)


def test_a_letter_is_never_taken_for_a_reference(read):
    row = {"question": "Which?", "options": OPTIONS, "answer": "B"}
    assert read("treatment.csv", [row])[0].type == "mcq"
    with pytest.raises(MindgaugeError, match="this row has options"):
        read("a.csv", [{**row, "type": "treatment"}])
    [task] = read("a.csv", [{**row, "type": "treatment"}], type="exam")
    assert (task.type, task.answer) == ("exam", "B")


def test_map_applies_to_all_types_or_to_one(tmp_path):
    write(tmp_path / "mcq.csv", [{"Frage": "Which?", "x": "Lithium", "y": "Clozapine", "L": "B", "Text": "No."}])
    write(tmp_path / "notes.csv", [{"Frage": "Why?", "L": "p. 3", "Text": "So."}])
    rules = ("answer=Text", "mcq:answer=L", "question=frage", "mcq:options=x,y")
    choice, open_ = load_benchmark(str(tmp_path), Reading(type="diagnosis", map=rules)).tasks
    assert (choice.type, choice.options, choice.answer) == ("mcq", {"A": "Lithium", "B": "Clozapine"}, "B")
    assert (open_.type, open_.question, open_.answer) == ("diagnosis", "Why?", "So.")


@pytest.mark.parametrize(
    ("hints", "fault"),
    [
        ({"map": ("answer",)}, "write [TYPE:]FIELD=COLUMN"),
        ({"map": ("anser=answer",)}, "'anser' is not a field"),
        ({"map": ("quiz:answer=answer",)}, "'quiz' is not a task type"),
        ({"map": ("answer=Key",)}, "no table has that column"),
        ({"map": ("mcq:answer=answer",)}, "no table of type mcq has that column"),
        ({"map": ("answer=question", "answer=answer")}, "two columns for one field"),
        ({"map": ("case=answer",)}, "no column holds the answer"),
        ({"map": ("question=answer", "answer=answer")}, "would show the answer to the model"),
        ({"type": "essay"}, "--type: 'essay' is not a task type"),
    ],
    ids=str,
)
def test_a_hint_that_cannot_be_followed_is_refused(read, hints, fault):
    with pytest.raises(MindgaugeError) as error:
        read("diagnosis.csv", [{"question": "Why?", "answer": "So."}], **hints)
    assert fault in str(error.value)


def test_files_that_each_count_from_1_keep_their_ids_apart(tmp_path):
    write(tmp_path / "diagnosis.csv", [{"id": "1", "question": "Why?", "answer": "So."}])
    write(tmp_path / "mcq.csv", [{"id": "1", "question": "Which?", "options": OPTIONS, "answer": "B"}])
    write(tmp_path / "treatment.csv", [{"question": "How?", "answer": "Thus."}])
    assert [task.id for task in load_benchmark(str(tmp_path)).tasks] == ["diagnosis:1", "mcq:1", "treatment-1"]


def test_check_names_all_faults_at_once_by_line_and_field(tmp_path):
    rows = [
        {"id": "a", "type": "mcq", "question": "Which?", "options": OPTIONS, "answer": "Z"},
        {"id": "a", "type": "diagnosis", "question": "Why?", "answer": ""},
        {"id": "b", "type": "diagnosos", "question": "Why?", "answer": "So."},
        {"id": "c", "type": "emi", "options": OPTIONS, "stems": [{"question": "One", "answer": "A"}, {"answer": "Q"}]},
    ]
    result = mindgauge("check", write(tmp_path / "t.jsonl", rows))
    assert result.code == 2
    for place in ["1, answer", "2, id", "2, answer", "3, type", "4, stems[1].question", "4, stems[1].answer"]:
        assert f"t.jsonl line {place}:" in result.err


def test_a_missing_column_is_one_fault_however_long_the_file(read):
    with pytest.raises(
        MindgaugeError, match=r"^\S+diagnosis.csv line 2, answer: no column holds the answer\. .*--map answer=COLUMN"
    ):
        read("diagnosis.csv", [{"question": f"Why {number}?", "Lösung": "So."} for number in range(1500)])


def test_a_citation_never_stands_in_for_an_empty_answer(read):
    with pytest.raises(MindgaugeError, match=r"line 2, cell B2 \(answer\): is missing or empty"):
        read("diagnosis.csv", [{"question": "Why?", "answer": "", "reference": "Page 3"}])


@pytest.mark.parametrize(("type_", "field"), [("emi", "stems"), ("sequential_qa", "steps")])
def test_an_empty_list_of_questions_is_named(read, type_, field):
    with pytest.raises(MindgaugeError, match=f"line 1, {field}: is missing or empty"):
        read("t.jsonl", [{"type": type_, "question": "Why?", field: []}])


def test_a_sheet_of_notes_is_left_out_with_a_warning(tmp_path):
    sheets = {"Read me": [{"About": "The tasks follow."}], "Diagnosis": [{"question": "Why?", "answer": "So."}]}
    benchmark = load_benchmark(write(tmp_path / "book.xlsx", sheets))
    assert len(benchmark.tasks) == 1 and '"Read me": was left out' in benchmark.warnings[0]


def test_a_users_own_column_type_is_a_slice(read):
    [task] = read("t.csv", [{"type": "recall", "question": "Which?", "options": OPTIONS, "answer": "B"}])
    assert (task.type, task.slices) == ("mcq", {"question_type": "recall"})


SET = {"theme": "Drugs", "options": OPTIONS}


@pytest.mark.parametrize(
    "rows",
    [
        [{**SET, "items": [{"stem": "One", "key": "b"}, {"text": "Two", "answers": "Lithium and Valproate"}]}],
        [{**SET, "stems": ["One", "Two"], "answers": ["B", ["A", "C"]]}],
        [{**SET, "questions": [{"question": "One", "answer": "B"}, {"question": "Two", "answer": "AC"}]}],
        [{**SET, "Stem 1": "One", "Answer 1": "B", "Stem 2": "Two", "Answer 2": "A; C", "Stem 3": "", "Answer 3": ""}],
        [{"set_id": "s", **SET, "stem": "One", "answer": "B"}, {"set_id": "s", **SET, "stem": "Two", "answer": "A,C"}],
        [{"id": "s", **SET, "question": "One", "answer": "B"}, {"id": "s", "question": "Two", "answer": "A C"}],
        [{"id": "1", **SET, "stem": "One", "answer": "B"}, {"id": "2", **SET, "stem": "Two", "answer": "A & C"}],
        [{**SET, "stem": "One", "answer": "B"}, {"stem": "Two", "answer": "A, C"}],
    ],
    ids=["nested", "two lists", "questions", "numbered", "set column", "repeated id", "same theme", "merged cells"],
)
def test_a_matching_set_is_read_in_any_shape(read, rows):
    [task] = read("emi.csv", rows)
    assert (task.question, list(task.options)) == ("Drugs", ["A", "B", "C"])
    assert task.stems == (Stem("One", ("B",)), Stem("Two", ("A", "C")))
    assert task.slices == {}


def test_rows_with_other_options_are_another_set_or_a_fault(read):
    rows = [{**SET, "stem": "One", "answer": "B"}, {**SET, "options": "A. Yes B. No", "stem": "Two", "answer": "A"}]
    assert [len(task.stems) for task in read("emi.csv", rows)] == [1, 1]
    with pytest.raises(MindgaugeError, match=r"line 3.*options differ"):
        read("emi.csv", [{**row, "set": "s"} for row in rows])


def test_sets_are_not_mixed_up_by_ids_that_number_the_stems_of_each(read):
    rows = [
        {"id": number, "theme": theme, "options": OPTIONS, "stem": f"{theme} {number}", "answer": "A"}
        for theme in ("Mood", "Psychosis")
        for number in ("1", "2")
    ]
    with pytest.raises(MindgaugeError, match="differ"):
        read("emi.csv", rows)
    assert [len(task.stems) for task in read("emi.csv", rows, map=("set=theme", "theme=theme"))] == [2, 2]


def test_a_set_has_more_than_26_options(read):
    row = {"options": [f"Drug {number}" for number in range(30)], "stems": [{"question": "One", "answer": "AB"}]}
    [task] = read("emi.jsonl", [row])
    assert [task.options[label] for label in task.stems[0].answer] == ["Drug 27"]


@pytest.mark.parametrize(
    "rows",
    [
        [{"case": "He is 30.", "Q1": "Why?", "A1": "So.", "Q2": "Later.\n\nNow?", "A2": "Wait."}],
        [
            {
                "case": "He is 30.",
                "steps": [{"q": "Why?", "answer": "So."}, {"case": "Later.", "q": "Now?", "answer": "Wait."}],
            }
        ],
        [{"case": "He is 30.", "question": "Why?", "answer": "So."}, {"question": "Later.\n\nNow?", "answer": "Wait."}],
        [
            {"case_id": "c", "step": "1", "case": "He is 30.", "question": "Why?", "answer": "So."},
            {"case_id": "c", "step": "2", "case": "He is 30. Later.", "question": "Now?", "answer": "Wait."},
        ],
    ],
    ids=["numbered", "nested", "merged cells", "growing case"],
)
def test_a_sequential_case_is_read_in_any_shape_and_later_facts_come_later(read, rows):
    [task] = read("sequential.csv", rows)
    assert (task.case, task.steps) == ("He is 30.", (Step("Why?", "So."), Step("Later.\n\nNow?", "Wait.")))


def test_steps_out_of_order_are_refused(read):
    rows = [{"case_id": "c", "step": step, "case": "He is 30.", "question": "Why?", "answer": "So."} for step in "21"]
    with pytest.raises(MindgaugeError, match="out of order"):
        read("sequential.csv", rows)


SEDATIVES = "Use of sedatives, hypnotics or anxiolytics"


@pytest.mark.parametrize("key", [f"{SEDATIVES}; delirium", f"{SEDATIVES}, Delirium", [SEDATIVES, "Delirium"]])
def test_a_label_that_holds_commas_is_one_label(read, key):
    row = {"level": "disorder", "case": "He is 30.", "labels": f"Delirium; {SEDATIVES}; Pica", "answer": key}
    [task] = read("classification.csv", [row])
    assert (task.labels, task.answer) == (("Delirium", SEDATIVES, "Pica"), (SEDATIVES, "Delirium"))


def test_two_spellings_of_a_label_are_one_label(read):
    rows = [
        {"case": "So.", "labels": [name, "Pica"], "answer": name} for name in ("Panic disorder", "panic\xa0Disorder")
    ]
    assert {task.answer for task in read("classification_disorder.jsonl", rows)} == {("Panic disorder",)}


def test_without_a_list_the_labels_are_all_keys_of_the_level_in_alphabetical_order(read):
    rows = [
        {"id": "1", "history": "One", "Category": "Mood", "Disorder": "Mania; Dysthymia"},
        {"id": "2", "history": "Two", "Category": "Eating", "Disorder": "Pica;dysthymia"},
    ]
    tasks = read("classification.csv", rows)
    assert [(task.id, task.cluster, task.labels, task.answer, task.slices) for task in tasks] == [
        ("1:category", "1", ("Eating", "Mood"), ("Mood",), {}),
        ("1:disorder", "1", ("Dysthymia", "Mania", "Pica"), ("Mania", "Dysthymia"), {}),
        ("2:category", "2", ("Eating", "Mood"), ("Eating",), {}),
        ("2:disorder", "2", ("Dysthymia", "Mania", "Pica"), ("Pica", "Dysthymia"), {}),
    ]


def test_a_labels_column_that_holds_the_key_is_never_offered_as_the_list(read):
    rows = [{"case": "One", "labels": ["Pica", "Mania"]}, {"case": "Two", "labels": ["Delirium"]}]
    with pytest.raises(MindgaugeError, match="no column holds the answer"):
        read("classification_disorder.jsonl", rows)
    tasks = read("classification_disorder.jsonl", rows, map=("answer=labels",))
    assert {task.labels for task in tasks} == {("Delirium", "Mania", "Pica")}


@pytest.mark.parametrize(
    ("name", "keys", "fault"),
    [
        ("classification.csv", ["Pica", "Mania"], "nothing says the level"),
        ("classification_disorder.csv", ["Pica", "Pica"], "labels cannot be taken from these keys"),
        ("classification_disorder.csv", ["1", "2"], "labels cannot be taken from these keys"),
        ("classification_disorder.csv", ["Pica", SEDATIVES], "could be one label or several"),
    ],
)
def test_a_classification_that_would_need_a_guess_is_refused(read, name, keys, fault):
    with pytest.raises(MindgaugeError, match=fault):
        read(name, [{"case": "He is 30.", "answer": key} for key in keys])


WORDS = st.sampled_from(["A", "B", "0", "1", "", OPTIONS, "x; y", "[", "{}", "[[1]]", "disorder", "emi", "²"])
VALUES = st.recursive(
    WORDS | st.text(max_size=12) | st.none() | st.booleans() | st.integers(-1, 5) | st.floats(),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["A", "text", "answer", "question"]), inner)
    ),
    max_leaves=6,
)
FIELDS = st.sampled_from(["id", "type", "question", "case", "options", "answer", "stems", "steps", "labels", "level"])


@given(st.lists(st.tuples(st.sampled_from(ROWS), st.dictionaries(FIELDS, VALUES, max_size=2)), min_size=1, max_size=4))
def test_a_damaged_row_gives_a_fault_or_a_task_whose_key_is_on_offer(tmp_path_factory, damaged):
    path = write(tmp_path_factory.mktemp("damaged") / "t.jsonl", [{**row, **damage} for row, damage in damaged])
    tasks = ()
    with contextlib.suppress(MindgaugeError):
        tasks = load_benchmark(path).tasks
        assert tasks
    for task in tasks:
        offered = getattr(task, "options", None) or getattr(task, "labels", None)
        for part in getattr(task, "stems", None) or getattr(task, "steps", None) or [task]:
            key = {part.answer} if isinstance(part.answer, str) else set(part.answer)
            assert key and all(key) and (offered is None or key <= set(offered))


def test_the_rows_in_the_manual_can_be_read(read):
    manual = (Path(__file__).parents[4] / "docs" / "psychiatrybench.md").read_text(encoding="utf-8")
    rows = [json.loads(line) for line in manual.splitlines() if line.startswith('{"id"')]
    assert [task.type for task in read("t.jsonl", rows)] == [
        "mcq",
        "emi",
        "classification",
        "diagnosis",
        "sequential_qa",
    ]
