"""What the author of a file sees in it reaches the task, or the author is told."""

import csv
import json
import shlex

import openpyxl
import pytest

from mindgauge.errors import MindgaugeError
from mindgauge.kinds.load import load_benchmark
from mindgauge.tasks.subset import select
from mindgauge.tasks.types import Reading

SEDATIVES = "Disorders due to use of sedatives, hypnotics or anxiolytics"


@pytest.fixture
def load(tmp_path):
    def load(name, *rows, **hints):
        with (tmp_path / name).open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(rows)
        return load_benchmark(str(tmp_path / name), Reading(**hints))

    return load


def classified(load, *keys):
    return load("classification_disorder.csv", ["case", "answer"], *([f"Case {n}", k] for n, k in enumerate(keys)))


@pytest.mark.parametrize("join", [", ", " and ", " / ", "/", " & ", " + ", ", and "])
@pytest.mark.parametrize("other", ["Pica", "Pica; Dementia"])
def test_a_key_that_joins_known_labels_is_split(load, join, other):
    tasks = classified(load, f"Delirium{join}Dementia", "Delirium", "Dementia", other).tasks
    assert (tasks[0].answer, tasks[0].labels) == (("Delirium", "Dementia"), ("Delirium", "Dementia", "Pica"))


def test_a_joined_key_is_split_even_where_it_begins_with_another_joined_key(load):
    keys = ["Delirium, Pica, Mania", "Delirium, Pica", "Pica, Mania", f"{SEDATIVES} and Pica", f"Delirium; {SEDATIVES}"]
    tasks = classified(load, *keys, "Pica", "Mania").tasks
    assert (tasks[0].answer, tasks[3].answer) == (("Delirium", "Pica", "Mania"), (SEDATIVES, "Pica"))
    assert len(tasks[0].labels) == 4


@pytest.mark.parametrize("key", ["Delirium and Mania", "Mania, Delirium", "Delirium or Pica", "Delirium with Pica"])
def test_a_key_that_may_be_one_label_or_several_is_refused_until_a_semicolon_settles_it(load, key):
    with pytest.raises(MindgaugeError, match="could be one label or several"):
        classified(load, key, "Delirium", "Pica; Dementia")
    assert classified(load, f"{key};", "Delirium", "Pica; Dementia").tasks[0].answer == (key,)


def test_a_label_with_and_in_it_is_kept_whole_and_named(load):
    benchmark = classified(load, "Mixed depressive and anxiety disorder", "Pica")
    assert benchmark.tasks[0].answer == ("Mixed depressive and anxiety disorder",)
    assert any("one label" in warning and "Mixed depressive" in warning for warning in benchmark.warnings)


@pytest.mark.parametrize("field", ["diagnostic_category", "English_disease_name"])
def test_real_icd_labels_stay_whole(load, shared_data, field):
    lines = (shared_data / "mentaldx" / "Ground_Truth.jsonl").read_text(encoding="utf-8").splitlines()
    labels = sorted({json.loads(line)[field] for line in lines})
    tasks = classified(load, *labels, f"{labels[0]}; {labels[1]}").tasks
    assert [task.answer for task in tasks[:-1]] == [(label,) for label in labels]


def test_examination_and_labs_are_part_of_the_case(load):
    benchmark = load(
        "diagnosis.csv", ["History", "Examination", "Labs", "Answer"], ["Confused.", "Drowsy", "Na 110", "x"]
    )
    assert benchmark.tasks[0].case == "Confused.\n\nExamination: Drowsy\n\nLabs: Na 110"
    assert not benchmark.warnings


def test_a_finding_that_is_mapped_as_the_answer_stays_out_of_the_case(load):
    rows = [["Case", "Investigations"], ["Confused.", "Check sodium"]]
    assert load("clinical_approach.csv", *rows, map=("answer=Investigations",)).tasks[0].case == "Confused."


def test_a_finding_in_a_later_step_is_told_at_that_step(load):
    rows = [["Confused.", "", "First?", "x"], ["", "Na 110", "Next?", "y"], ["", "Na 110", "Then?", "z"]]
    [task] = load("sequential.csv", ["Case", "Labs", "Question", "Answer"], *rows).tasks
    assert task.case == "Confused."
    assert [step.question for step in task.steps] == ["First?", "Labs: Na 110\n\nNext?", "Then?"]


@pytest.mark.parametrize(("count", "fate"), [(3, "is only a slice"), (20, "is not used")])
def test_an_unknown_column_is_named_with_the_map_that_adds_it(load, count, fate):
    rows = [["History", "Labs", "Ward obs", "Topic", "Answer"]]
    rows += [["Confused.", "Na 110", f"Pulse {80 + n}", "Old age", "x"] for n in range(count)]
    [warning] = load("diagnosis.csv", *rows).warnings
    assert fate in warning
    mended = load("diagnosis.csv", *rows, map=tuple(shlex.split(warning.partition("--map ")[2].rstrip("."))))
    assert mended.tasks[0].case == "History: Confused.\n\nLabs: Na 110\n\nWard obs: Pulse 80"
    assert not mended.warnings


def test_slice_values_that_look_the_same_are_one_slice(load):
    topics = ["Dépression", "Dépression", "De\u0301pression", "Ｄépression", "Dépression\u200b", "Depression"]
    tasks = load("diagnosis.csv", ["case", "answer", "topic"], *(["c", "x", topic] for topic in topics)).tasks
    assert [task.slices["topic"] for task in tasks] == ["Dépression"] * 5 + ["Depression"]
    assert len(select(tasks, ["topic=de\u0301pression"])) == 5


@pytest.mark.parametrize(
    ("value", "number_format", "seen"),
    [
        (0.001, "0.0%", "0.1%"),
        (0.25, "0.0%", "25.0%"),
        (0.07, "0%", "7%"),
        (0.125, "0%", "13%"),
        (1, "0%", "100%"),
        (-0.05, "0.00%", "-5.00%"),
        (-0.05, "0%;[Red](0%)", "(5%)"),
        (5, '0"%"', "5%"),
        (12.5, '0.0 "mg"', "12.5 mg"),
        (1200, r"#,##0\ \m\g", "1,200 mg"),
        (2.5, 'General" mg"', "2.5 mg"),
        (7, "000", "007"),
        (1.5, "# ?/?", "1 1/2"),
        (30, "[$£-809]#,##0.00", "£30.00"),
        (2.5, "0", "2.5"),
        (-5, "+0;-0", "-5"),
        (1200, "#,##0", "1200"),
        (3, "@", "3"),
    ],
)
def test_a_number_in_a_workbook_is_read_with_its_percent_sign_or_unit(tmp_path, value, number_format, seen):
    book = openpyxl.Workbook()
    book.active.append(["Question", "A", "B", "Answer"])
    book.active.append(["How much?", value, "None", "A"])
    book.active["B2"].number_format = number_format
    book.save(tmp_path / "mcq.xlsx")
    assert load_benchmark(str(tmp_path / "mcq.xlsx")).tasks[0].options["A"] == seen
