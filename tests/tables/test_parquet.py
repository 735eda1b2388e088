import io
import json
import sys

import pyarrow
import pyarrow.parquet
import pytest

from mindgauge.errors import MindgaugeError
from mindgauge.kinds.catalog import catalog
from mindgauge.kinds.load import load_benchmark
from mindgauge.tables import limits
from mindgauge.tables.files import File
from mindgauge.tables.reader import read_table
from tests.command import mindgauge
from tests.tasks.builders import health_task, save, task


def parquet(rows):
    held = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.Table.from_struct_array(pyarrow.array(rows)), held)
    return held.getvalue()


SAMPLE = [json.loads(line) for line in catalog()["sample"].packaged.read_text(encoding="utf-8").splitlines()]
EXAM = [
    {"type": "mcq", "question": "Which?", "options": {"A": "x", "B": "y"}, "answer": "B"},
    {"type": "mcq", "question": "And?", "options": {"A": "x", "B": "y", "C": "z"}, "answer": "C"},
]


@pytest.mark.parametrize("rows", [SAMPLE, [health_task()], EXAM], ids=["sample", "healthbench", "exam"])
def test_tasks_read_as_they_do_from_json_lines(rows, tmp_path):
    assert load_benchmark(save(tmp_path / "a", parquet(rows))).tasks == load_benchmark(save(tmp_path / "b", rows)).tasks


def test_a_folder_is_read_without_the_parquet_copy_of_a_file(tmp_path):
    save(tmp_path / "test.jsonl", [task("a")])
    save(tmp_path / "test.parquet", parquet([task("a")]))
    save(tmp_path / "more.parquet", parquet([task("b")]))
    assert sorted(each.id for each in load_benchmark(str(tmp_path)).tasks) == ["a", "b"]


def test_nan_is_missing_and_a_fault_names_its_row(tmp_path):
    with pytest.raises(MindgaugeError, match=r"t, row 2, rubric_items\[0\].points: is empty"):
        load_benchmark(save(tmp_path / "t", parquet([task("a"), task("b", points=(float("nan"), 1))])))


def test_a_file_that_is_cut_short_is_refused():
    with pytest.raises(MindgaugeError, match="damaged or cut short"):
        read_table(File("t", parquet(EXAM)[:-20]))


def test_a_small_file_of_repeated_values_is_held_to_the_size_limit(monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", limits.MB)
    with pytest.raises(MindgaugeError, match="unpacks to more than 1 MB"):
        read_table(File("t", parquet([{"text": "x" * 20_000}] * 100)))


@pytest.fixture
def run(tmp_path, server):
    server.on("judge", {"explanation": "Fine.", "satisfaction": 1})
    mindgauge("run", "sample", "--limit", 2, *server.model(), *server.judge(), "--out", tmp_path / "run")
    return tmp_path / "run"


def test_an_export_holds_the_same_rows_as_json_lines(run, tmp_path):
    assert [mindgauge("export", run, "--to", tmp_path / name).code for name in ("e.jsonl", "e.parquet")] == [0, 0]
    expected = [json.loads(line) for line in (tmp_path / "e.jsonl").read_text(encoding="utf-8").splitlines()]
    assert pyarrow.parquet.read_table(tmp_path / "e.parquet").to_pylist() == expected != []


def test_without_the_extra_the_message_says_how_to_install_it(run, tmp_path, monkeypatch):
    tasks = save(tmp_path / "t.parquet", parquet([task()]))
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    for result in (mindgauge("check", tasks), mindgauge("export", run, "--to", tmp_path / "e.parquet")):
        assert (result.code, "mindgauge[parquet]" in result.err) == (2, True)
    assert not (tmp_path / "e.parquet").exists()
