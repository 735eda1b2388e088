import asyncio
import json
import subprocess
import sys

import pytest

import mindgauge as package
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


def test_bad_input_raises_the_packages_error():
    with pytest.raises(package.MindgaugeError, match="neither a file nor a benchmark"):
        package.run("nothing-of-the-kind", model=kind)


def test_the_public_names_are_few():
    assert set(package.__all__) == {"MindgaugeError", "Run", "compare", "grade", "load_run", "run", "run_async"}


def test_help_loads_no_sdk_and_no_numeric_library():
    shown = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "mindgauge", "--help"], capture_output=True, text=True
    )
    loaded = {line.rpartition("|")[2].strip().partition(".")[0] for line in shown.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"openai", "anthropic", "aiohttp", "numpy", "scipy", "ctranslate2", "tokenizers", "pydantic"}
