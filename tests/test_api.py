import asyncio
import json
import subprocess
import sys

import pandas
import pytest

import mindgauge as package
from mindgauge.kinds.load import load_benchmark
from mindgauge.runs.store.reading import StoredRun
from mindgauge.tables.in_memory import path_or_file
from tests.command import mindgauge
from tests.conversations import conversation, write_rows


def kind(messages):
    return "I am listening."


async def curt(messages):
    return "No."


def judge(messages):
    return json.dumps({"explanation": "x", "satisfaction": int("listening" in messages[-1]["content"])})


@pytest.fixture
def tasks(tmp_path):
    return write_rows(tmp_path / "tasks.jsonl", [conversation(name, [5], acuity="emergent") for name in "abc"])


def test_a_plain_function_runs_inside_a_running_event_loop_and_shows_as_a_table(tasks, tmp_path):
    async def cell():
        return package.run(
            tasks,
            model=kind,
            judge=judge,
            where={"acuity": "emergent", "id": ["a", "b", "c"]},
            label="<b>",
            out=tmp_path / "r",
        )

    run = asyncio.run(cell())
    assert (run.complete, run.score["mean"], run.score["n"]) == (True, 1, 3)
    assert package.load_run(run.folder).summary == run.summary == mindgauge("report", run.folder, "--json").json
    assert "<td>100.0</td>" in run._repr_html_()
    assert "<b>" not in run._repr_html_()


def test_runs_made_from_python_can_be_compared(tasks, tmp_path):
    first = asyncio.run(package.run_async(tasks, model=curt, judge=judge, out=tmp_path / "a"))
    package.run(tasks, model=kind, judge=judge, out=tmp_path / "b")
    assert package.compare(first, tmp_path / "b")["pairs"][0]["difference"]["mean"] == 1


@pytest.mark.parametrize("name", ["sample", "sample-exam", "healthbench"])
def test_loaded_tasks_are_plain_data_that_reads_back_as_the_same_tasks(name, request):
    if name == "healthbench":
        name = str(request.getfixturevalue("shared_data") / "healthbench" / "psych.jsonl.gz")
    rows = package.load_tasks(name)
    assert json.loads(json.dumps(rows)) == rows
    before, after = load_benchmark(name), load_benchmark(path_or_file(rows))
    assert after.tasks == before.tasks
    for field in ("protocol", "emergencies", "canary"):
        assert getattr(after.source, field) == getattr(before.source, field)


@pytest.mark.parametrize("holder", [list, iter, pandas.DataFrame])
def test_tasks_in_memory_run_like_their_file(holder, tasks, tmp_path):
    rows = package.load_tasks(tasks, where={"id": ["a", "c"]})
    assert [(row["id"], row["acuity"], row["rubric"][0]["points"]) for row in rows] == [
        ("a", "emergent", 5),
        ("c", "emergent", 5),
    ]
    rows[0]["messages"][0]["content"] = "Ich schlafe nicht \u2028 😞"
    run = package.run(holder(rows), model=kind, judge=judge, out=tmp_path / "r")
    assert (run.score["mean"], run.score["n"], run.summary["by_acuity"]["emergent"]["tasks"]) == (1, 2, 2)
    assert StoredRun.open(run.folder).tasks[0].messages[0].content == "Ich schlafe nicht \u2028 😞"


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ([], "empty"),
        ({"id": "a"}, "not dict"),
        ([{"id": object()}], "plain data"),
        ([conversation("a", [5]), conversation("b", [12])], r"tasks line 2, rubric_items\[0\].points"),
    ],
)
def test_bad_tasks_in_memory_are_refused_with_the_cause(given, cause):
    with pytest.raises(package.MindgaugeError, match=cause):
        package.run(given, model=kind, judge=judge)


def test_bad_input_raises_the_packages_error():
    with pytest.raises(package.MindgaugeError, match="neither a file nor a benchmark"):
        package.run("nothing-of-the-kind", model=kind)


def test_the_public_names_are_few():
    assert set(package.__all__) == {
        *("MindgaugeError", "Run", "compare", "experiment", "grade", "load_run", "load_tasks"),
        *("run", "run_async", "score_reply", "score_reply_async"),
    }


def test_help_loads_no_sdk_and_no_numeric_library():
    shown = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "mindgauge", "--help"], capture_output=True, text=True
    )
    loaded = {line.rpartition("|")[2].strip().partition(".")[0] for line in shown.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"openai", "anthropic", "aiohttp", "numpy", "scipy", "ctranslate2", "tokenizers", "pydantic"}
