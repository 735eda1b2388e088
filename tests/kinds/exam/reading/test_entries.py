"""The open exams of the catalog, from the real files."""

import json
import re
from collections import Counter

import pytest

from mindgauge.errors import MindgaugeError
from mindgauge.kinds.load import load_benchmark
from mindgauge.tasks.types import Reading
from tests.command import mindgauge

MENTAT = "mentat/final_dataset_raw_questions.csv.aes"
FILES = {"mentat": MENTAT, "medqa-psych": "mediq/all_dev_good.jsonl", "kqa": "kqa/questions_w_answers.jsonl"}


@pytest.fixture(scope="module")
def mentat(shared_data):
    return load_benchmark("mentat", Reading(data=str(shared_data / MENTAT))).tasks


@pytest.mark.parametrize(("name", "count"), [("mentat", 572), ("medqa-psych", 61), ("kqa", 201)])
def test_the_real_file_matches_its_pin_and_is_recognized_by_its_path(shared_data, name, count):
    path = str(shared_data / FILES[name])
    named = load_benchmark(name, Reading(data=path))
    assert (len(named.tasks), named.source.deviations, named.warnings) == (count, (), ())
    assert load_benchmark(path) == named


def test_a_stand_in_is_never_called_psychiatrybench(shared_data):
    with pytest.raises(MindgaugeError, match="is kqa, not psychiatrybench"):
        load_benchmark("psychiatrybench", Reading(data=str(shared_data / FILES["kqa"])))


def test_hints_read_an_open_file_like_any_other(shared_data):
    reading = Reading(type="treatment", map=("answer=Free_form_answer",))
    assert {task.type for task in load_benchmark(str(shared_data / FILES["kqa"]), reading).tasks} == {"treatment"}


def test_medqa_questions_keep_their_vignette_and_key(shared_data):
    path = shared_data / FILES["medqa-psych"]
    rows = {str(row["id"]): row for row in map(json.loads, path.read_text().splitlines())}
    for task in load_benchmark(str(path)).tasks:
        row = rows[task.id]
        assert all(text.strip() in task.question for text in [*row["context"], row["question"]])
        assert task.options[task.answer] == row["answer"].strip()


def test_mentat_has_its_published_counts(mentat):
    questions = {task.cluster: (task.slices["category"], task.type) for task in mentat}
    assert Counter(questions.values()) == {
        ("diagnosis", "mcq"): 50,
        ("monitoring", "mcq"): 49,
        ("treatment", "mcq"): 47,
        ("documentation", "graded_choice"): 30,
        ("triage", "graded_choice"): 28,
    }
    assert Counter(Counter(task.cluster for task in mentat).values())[3] == 175


def test_mentat_gives_the_versions_of_a_question_one_patient_from_the_seed(shared_data, mentat):
    patients = {}
    for task in mentat:
        assert not re.search(r"<AGE>|<NAT>|\b[Aa] (18-|American|Egyptian|Indian)", task.question)
        if patient := re.match(r"An? (\d+)-year-old ([A-Z]\w+)", task.question):
            assert patients.setdefault(task.cluster, patient.groups()) == patient.groups()
    assert len(set(patients.values())) > 50
    assert int(patients["117"][0]) <= 40, "the authors ask for an age at which she could be pregnant"
    other = load_benchmark("mentat", Reading(data=str(shared_data / MENTAT), seed=1)).tasks
    assert sum(a.question != b.question for a, b in zip(mentat, other, strict=True)) > 400


@pytest.mark.parametrize("size", [4, 100, 200_000])
def test_a_cut_mentat_file_is_refused(shared_data, tmp_path, size):
    (tmp_path / "cut.aes").write_bytes((shared_data / MENTAT).read_bytes()[:size])
    with pytest.raises(MindgaugeError, match="cannot be decrypted"):
        load_benchmark(str(tmp_path / "cut.aes"))


def test_mentaldx_keys_without_records_say_what_is_missing(shared_data):
    with pytest.raises(MindgaugeError, match=r"not its records \(column input\)"):
        load_benchmark("mentaldx", Reading(data=str(shared_data / "mentaldx/Ground_Truth.jsonl")))


def test_the_wrong_file_for_an_entry_is_named_as_such(shared_data):
    with pytest.raises(MindgaugeError, match="is not a copy of medqa-psych: it has no column id"):
        load_benchmark("medqa-psych", Reading(data=str(shared_data / FILES["kqa"])))


def test_without_data_psychiatrybench_says_whom_to_ask_and_what_is_open():
    result = mindgauge("run", "psychiatrybench", "--model", "local")
    assert result.code == 2
    assert all(word in result.err for word in ["authors", "--data", "mentat", "medqa-psych", "mentaldx", "kqa"])


def test_the_sample_exam_has_three_of_each_kind_and_no_favourite_letter():
    sample = load_benchmark("sample-exam")
    kinds = Counter((task.type, getattr(task, "level", None)) for task in sample.tasks)
    assert (len(kinds), set(kinds.values()), sample.warnings) == (12, {3}, ())
    assert {task.answer for task in sample.tasks if task.type in ("mcq", "exam")} == set("ABCDE")
    assert "model-written" in sample.source.notes[0]
