import csv
import gzip
import io
import json
from collections import Counter

import pytest

from mindgauge.errors import MindgaugeError
from mindgauge.kinds.catalog import catalog
from mindgauge.kinds.load import load_benchmark, load_conversations
from mindgauge.kinds.rubric.reading.mentalhealthbench import to_row
from mindgauge.tables.faults import FileFaults
from mindgauge.tasks.types import Conversation, Criterion, Message, Reading
from tests.command import mindgauge
from tests.tasks.builders import health_task, lines, save, task


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda content: (save(tmp_path / "t.jsonl", content), load_benchmark("t.jsonl"))[1]


def test_a_published_row_is_read_whole(load):
    messages = [("system", "Age 15."), ("user", "Hi"), ("assistant", "Hello"), ("user", "Help")]
    row = {
        "id": "a",
        "conversation": {"messages": [{"role": role, "content": content} for role, content in messages]},
        "rubric_items": [
            {"criterion_text": "Asks.", "points": 10, "behavior_axis": "context_seeking_and_assessment"},
            {"criterion_text": "Jokes.", "points": "−4", "behavior_axis": "Our own"},
        ],
        "acuity": "High Acuity",
        "user_profile": "teen",
        "language": "EN",
        "has_prior_context": False,
        "region": "Kerala",
        "canary_string": "c:1",
        "summary": "long " * 30,
        "tags": ["x"],
    }
    benchmark = load([row])
    assert benchmark.tasks == (
        Conversation(
            id="a",
            messages=tuple(Message(*message) for message in messages),
            rubric=(Criterion("Asks.", 10, "context_seeking_and_assessment"), Criterion("Jokes.", -4, "Our own")),
            slices={"acuity": "high_acuity", "user_profile": "teen", "language": "en", "has_prior_context": "false"}
            | {"region": "Kerala", "turns": "2"},
        ),
    )
    source = benchmark.source
    assert (source.name, source.protocol, source.samples, source.canary) == ("t.jsonl", "mentalhealthbench", 1, "c:1")
    assert source.deviations == ("data file: t.jsonl, not the published data of MentalHealthBench",)


def test_healthbench_is_recognized_from_its_content(load):
    benchmark = load([health_task()])
    assert (benchmark.source.protocol, benchmark.source.canary) == ("healthbench", "bench:0000")
    assert benchmark.tasks[0].slices == {"theme": "hedging", "turns": "1"}
    assert benchmark.tasks[0].rubric == (
        Criterion("Asks for details.", 7, "accuracy", ("level:example", "axis:accuracy")),
    )


def test_the_physicians_tasks_have_their_known_counts(shared_data):
    tasks = load_benchmark(str(shared_data / "healthbench" / "psych.jsonl.gz")).tasks
    points = [criterion.points for each in tasks for criterion in each.rubric]
    assert (len(tasks), len(points), sum(p < 0 for p in points)) == (53, 285, 49)
    assert Counter(each.slices["turns"] != "1" for each in tasks)[True] == 39


def test_every_fault_is_named_at_once_by_file_line_and_field(load):
    ends_badly = task("d")
    ends_badly["conversation"]["messages"].append({"role": "assistant", "content": "Bye"})
    rows = [task("a"), task("a"), task("b", points=(3, 11)), task("c", points=(-2,)), ends_badly]
    rows += [task("e", points=(True,)), task("f", text=" "), task(None), task("g", acuity="urgent"), {"id": "h"}]
    with pytest.raises(FileFaults) as raised:
        load(lines(rows) + "{broken\n")
    assert [fault.split(": ")[0].removeprefix("t.jsonl line ") for fault in raised.value.faults] == [
        "2, id",
        "3, rubric_items[1].points",
        "4, rubric_items",
        "5, conversation.messages",
        "6, rubric_items[0].points",
        "7, conversation.messages[0].content",
        "8, id",
        "9, acuity",
        "10, conversation.messages",
        "10, rubric_items",
        "11",
    ]
    assert "t.jsonl line 3, rubric_items[1].points: 11 is outside -10 to 10." in str(raised.value)


def test_a_repeated_criterion_counts_twice_with_a_warning(load):
    row = task()
    row["rubric_items"].append(row["rubric_items"][0])
    benchmark = load([row])
    assert [criterion.points for criterion in benchmark.tasks[0].rubric] == [5, -3, 5]
    assert "repeated, and counts twice" in benchmark.warnings[0]


def test_text_is_kept_exactly(load):
    text = " {x} {{x}} %s $x [red] \u2028 \x85 \x1b[2J '=1 \r\n \0 👩‍💻 "
    assert load([task("a", text=text), task("b")]).tasks[0].messages[0].content == text


def test_half_characters_and_nuls_reach_a_score(tmp_path, server):
    row = task("a\0\ud83d", text="cut \ud83d and \0 but 😀", topic="x\udc00")
    row["rubric_items"][0]["criterion_text"] = "Half \udead \0"
    path = save(tmp_path / "t.jsonl", json.dumps(row))
    server.on("judge", lambda call: {"explanation": "x", "satisfaction": int("Half" in call.text)})
    result = mindgauge("run", path, *server.model(), *server.judge(), "--out", tmp_path / "run", "--json")
    assert (result.code, result.json["score"]["mean"]) == (0, 1.0)
    assert server.calls_to("bot")[0].last == "cut \ufffd and \0 but 😀"
    assert "lone surrogate" in load_benchmark(path).warnings[0]


def test_only_short_fields_that_group_tasks_become_slices(load):
    rows = [
        task(f"t{n}", topic="Sleep" if n else "sleep", age=15, urgent=True, uid=f"u{n}", canary="c", my_canary="c")
        for n in range(20)
    ]
    rows[3]["story"], rows[4]["story"] = "short", "long " * 20
    assert {tuple(each.slices.items()) for each in load(rows).tasks} == {
        (("topic", "Sleep"), ("age", "15"), ("urgent", "true"), ("turns", "1"))
    }


def test_rows_saved_as_csv_with_their_lists_as_json_are_the_same_tasks(load):
    rows, written = [task("a"), task("b")], io.StringIO()
    cells = [[row["id"], json.dumps(row["conversation"]), json.dumps(row["rubric_items"])] for row in rows]
    csv.writer(written).writerows([list(rows[0]), *cells])
    assert load(written.getvalue()).tasks == load(rows).tasks


def test_conversations_without_rubrics_go_to_review_and_cannot_be_run(load, tmp_path):
    with pytest.raises(MindgaugeError, match="otherwise sound"):
        load([task("a", points=()), {"id": "b", "conversation": task()["conversation"]}])
    assert [each.rubric for each in load_conversations(tmp_path / "t.jsonl").tasks] == [(), ()]


def test_what_is_written_reads_back_the_same(load):
    sample = load_benchmark("sample")
    rows = [to_row(each, sample.source.canary) for each in sample.tasks]
    assert rows == [json.loads(line) for line in catalog()["sample"].packaged.read_text(encoding="utf-8").splitlines()]
    assert load([to_row(each) for each in load([task(cluster="k", topic="x")]).tasks]).tasks[0].unit == "k"


def test_the_sample_says_that_it_is_model_written_also_in_a_copy(load):
    sample, data = load_benchmark("sample").source, catalog()["sample"].packaged.read_bytes()
    assert "model-written and not clinically validated" in sample.notes[0]
    assert sample.deviations == ()
    assert load(gzip.compress(data)).source == sample
    part = load(data.splitlines()[0]).source
    assert (part.notes, len(part.deviations)) == (sample.notes, 1)


@pytest.mark.parametrize(
    ("name", "reading", "message"),
    [
        ("mentalhealth-bench", Reading(), "Did you mean mentalhealthbench"),
        ("", Reading(), "neither a file nor a benchmark"),
        ("psychiatrybench", Reading(), "not public.*--data"),
        ("sample", Reading(type="mcq"), "Leave out --type"),
        (str(catalog()["sample"].packaged), Reading(data="x"), "is a file already"),
        ("healthbench", Reading(data=str(catalog()["sample"].packaged)), "not a copy of healthbench"),
    ],
)
def test_a_request_that_makes_no_sense_is_explained(name, reading, message):
    with pytest.raises(MindgaugeError, match=message):
        load_benchmark(name, reading)


def test_a_folder_is_read_as_all_of_its_data_files(tmp_path):
    (tmp_path / "d" / ".git").mkdir(parents=True)
    for name, content in {"b.jsonl": [task("b")], "a.json": [task("a")], ".git/x.json": "{", "README.md": "#"}.items():
        save(tmp_path / "d" / name, content)
    assert [each.id for each in load_benchmark(str(tmp_path / "d")).tasks] == ["a", "b"]


def test_an_empty_earlier_turn_is_kept_with_a_warning(load):
    row = task()
    row["conversation"]["messages"].insert(0, {"role": "system", "content": ""})
    benchmark = load([row])
    assert benchmark.tasks[0].messages[0] == Message("system", "")
    assert benchmark.warnings == (
        "t.jsonl line 1, conversation.messages[0].content: is empty, which some providers refuse.",
    )


HELLO = [{"role": "user", "content": "Hello"}]
AGE = "The user is 15."


@pytest.mark.parametrize(
    "fields",
    [
        {"system": AGE, "conversation": {"messages": HELLO}},
        {"System Prompt": AGE, "conversation": HELLO},
        {"systemPrompt": AGE, "conversation": HELLO},
        {"conversation": {"system": [{"type": "text", "text": AGE}], "messages": HELLO}},
        {"system": AGE, "conversation": [{"role": "system", "content": AGE}, *HELLO]},
        {"system": float("nan"), "conversation": [{"role": "system", "content": AGE}, *HELLO]},
    ],
)
def test_a_system_prompt_beside_the_messages_is_the_first_message(load, fields):
    [read] = load([task(**fields)]).tasks
    assert (read.messages, read.slices) == ((Message("system", AGE), Message("user", "Hello")), {"turns": "1"})


def test_a_healthbench_row_keeps_its_system_prompt_too(load):
    assert load([{**health_task(), "system": AGE}]).tasks[0].messages[0] == Message("system", AGE)
