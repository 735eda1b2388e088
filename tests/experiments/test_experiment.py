import csv
import re
import time
from collections import Counter
from pathlib import Path

import pytest

import mindgauge as package
from tests.command import mindgauge
from tests.conversations import conversation, judging, write_rows
from tests.fakes.wire import Raw
from tests.processes import Process

MODELS, JUDGES, TASKS = ("m0", "m1", "m2"), ("kind", "stern"), 6
WRONG_KEY = Raw({"error": {"message": "Incorrect API key", "code": "invalid_api_key"}}, 401)


def is_met(judge, model, task, index):
    return (int(task[1:]) + index + int(model[1:])) % (2 if judge == "kind" else 3) == 0


def expected(judge, model, benchmark):
    points = [[p * is_met(judge, model, f"{benchmark}{n}", i) for i, p in enumerate((6, 4, -3))] for n in range(TASKS)]
    return pytest.approx(sum(max(sum(each), 0) / 10 for each in points) / TASKS)


@pytest.fixture
def write(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "ab":
        write_rows(tmp_path / f"{name}.jsonl", [conversation(f"{name}{n}", [6, 4, -3]) for n in range(TASKS)])
    server.answer = lambda call: f"Reply by {call.model}."
    for judge in JUDGES:
        server.on(judge, judging(lambda *at: is_met(at[2].model, re.search(r"by (m\d)", at[2].last)[1], *at[:2])))

    def write(models=MODELS, judges=JUDGES, benchmarks="ab", top=""):
        text = f'out = "study"\nbenchmarks = {[f"{name}.jsonl" for name in benchmarks]}\n{top}\n'
        for name in models:
            text += f'[[models]]\nmodel = "compatible/{name}"\nbase_url = "{server.url}"\nprice = [1000, 1000]\n'
        for name in judges:
            text += f'[[judges]]\njudge = "compatible/{name}"\njudge_base_url = "{server.url}"\njudge_price = "1,1"\n'
        Path("study.toml").write_text(text)
        return "study.toml"

    return write


def scores(document):
    return {
        (run["judge"].split("/")[1], run["model"].split("/")[1], run["benchmark"][0]): run["score"]["mean"]
        for run in document["runs"]
        if run["score"]
    }


def bought(server):
    return Counter(call.model for call in server.calls)


def test_a_killed_experiment_buys_each_reply_once_and_gives_the_figures_of_the_single_commands(write, server):
    file, server.delay, kills = write(), 0.002, (15, 100, 170)
    for calls in kills:
        process, deadline = Process("experiment", file, "--concurrency", 2), time.monotonic() + 100
        while len(server.calls) < calls and process.running and time.monotonic() < deadline:
            time.sleep(0.002)
        process.kill()
        assert process.wait().code == -9
    result = mindgauge("experiment", file, "--json")
    assert result.code == 0
    assert scores(result.json) == {(j, m, b): expected(j, m, b) for j in JUDGES for m in MODELS for b in "ab"}
    # Only what was in flight at a kill is asked again.
    assert 0 <= sum(bought(server)[model] for model in MODELS) - 36 <= 2 * len(kills)
    assert 0 <= sum(bought(server)[judge] for judge in JUDGES) - 216 <= 2 * len(kills)

    single = mindgauge("run", "b.jsonl", *server.model("m2"), *server.judge("stern"), "--json").json
    ours = package.load_run(result.json["runs"][-1]["folder"]).summary
    for key in ("score", "metrics", "axes", "slices", "counts", "deviations"):
        assert ours[key] == single[key]


def test_a_new_model_or_judge_buys_only_what_is_new(write, server):
    assert package.experiment(write(MODELS[:1], JUDGES[:1]))["complete"]
    assert bought(server) == {"m0": 12, "kind": 36}
    server.calls.clear()
    file = write(["m1", "m0"], ["stern", "kind"])
    assert package.experiment(file, dry_run=True)["calls"] == 12 + 36 + 72
    assert not server.calls
    result = package.experiment(file)
    assert bought(server) == {"m1": 12, "kind": 36, "stern": 72}
    assert {package.load_run(run["folder"]).summary["usage"]["model"]["calls"] for run in result["runs"]} == {TASKS}
    server.calls.clear()
    assert package.experiment(file) == result
    assert not server.calls


def test_replies_outlast_the_judge_that_they_were_bought_under(write, server):
    server.answer = lambda call: Raw({"error": {"message": "No."}}, 400) if "a0" in call.last else "Reply by m0."
    assert not package.experiment(write(["m0"], ["kind"], "a"))["complete"]
    server.answer = "Reply by m0."
    assert package.experiment(write(["m0"], ["stern"], "a"))["complete"]
    result = package.experiment(write(["m0"], JUDGES, "a"))
    assert scores(result) == {(judge, "m0", "a"): expected(judge, "m0", "a") for judge in JUDGES}
    assert bought(server)["m0"] == TASKS + 1
    assert {package.load_run(run["folder"]).summary["usage"]["model"]["calls"] for run in result["runs"]} == {7}


@pytest.mark.parametrize("broken", ["m0", "kind"])
def test_one_wrong_key_loses_no_other_work(broken, write, server):
    working = server._by_model.get(broken, server.answer)
    server.on(broken, WRONG_KEY)
    result = mindgauge("experiment", write(benchmarks="a"), "--json")
    assert (result.code, result.err.count("Incorrect API key")) == (2, 1)
    good = [(j, m) for j in JUDGES for m in MODELS if broken not in (j, m)]
    assert scores(result.json) == {(j, m, "a"): expected(j, m, "a") for j, m in good}
    if broken == "m0":
        compared = mindgauge("compare", "study", "--json")
        assert (compared.code, len(compared.json["left_out"])) == (3, 2)
    server.on(broken, working)
    assert mindgauge("experiment", "study.toml").code == 0
    assert bought(server)["m1"] <= 2 * TASKS if broken == "kind" else bought(server)["m1"] == TASKS


def test_one_cap_holds_for_all_runs_and_across_commands(write, server):
    file = write(top="param = { max_tokens = 10 }")

    def spent(document):
        summaries = [package.load_run(run["folder"]).summary["usage"] for run in document["runs"] if run["folder"]]
        paid = [use[role] for use in summaries for role in ("model", "judge") if not use[role]["inherited_calls"]]
        return sum(role["cost"] for role in paid)

    for _ in range(2):
        result = mindgauge("experiment", file, "--max-cost", 0.3, "--json")
        assert (result.code, "cap of $0.30" in result.err) == (3, True)
        assert 0.2 < spent(result.json) <= 0.3
    assert spent(package.experiment(file)) > 0.3
    assert sum(bought(server)[model] for model in MODELS) == 36


def test_it_ends_with_one_table_and_compare_and_export_take_its_folder(write):
    shown = mindgauge("experiment", write(MODELS[:2])).out
    rows = re.findall(r"compatible/(m\d) +([\d.]+)%, n=6 +([\d.]+)%, n=6 *\n judged by compatible/(\w+)", shown)
    assert [(judge, model) for model, _, _, judge in rows] == [(j, m) for j in JUDGES for m in MODELS[:2]]
    for model, a, b, judge in rows:
        assert [float(a), float(b)] == [round(100 * expected(judge, model, name).expected, 1) for name in "ab"]
    assert "holds an experiment" in mindgauge("resume", "study").err
    compared = mindgauge("compare", "study", "--json", "--table", "t.md")
    assert (compared.code, len(list(Path().glob("t-*.md")))) == (0, 4)
    for comparison in compared.json["comparisons"]:
        judge, name = comparison["runs"][0]["judge"].split("/")[1], comparison["benchmark"][0]
        assert [run["score"]["mean"] for run in comparison["runs"]] == [expected(judge, m, name) for m in MODELS[:2]]
    assert package.compare("study") == compared.json
    mindgauge("compare", "study", "--shareable", "--table", "s.md")
    assert sorted(path.name for path in Path().glob("s-*")) == [f"s-{number}.md" for number in range(1, 5)]
    assert package.compare(next(Path("study").glob("b*/*stern*"))) == compared.json["comparisons"][-1]
    exported = mindgauge("export", "study", "--to", "rows.csv")
    assert (exported.code, exported.err.count("Judge: compatible/kind")) == (0, 1)
    with open("rows.csv", encoding="utf-8-sig") as file:
        rows = Counter((row["model"], row["judge"]) for row in csv.DictReader(file))
    assert list(rows.values()) == [36] * 4


def test_a_dry_run_gives_the_assumptions_of_every_run(tmp_path):
    file = tmp_path / "e.toml"
    file.write_text('benchmarks = ["sample-dialogues", "sample"]\nlimit = 1\nmodels = ["local"]\n')
    assumptions = package.experiment(file, dry_run=True)["assumptions"]
    assert [text.startswith("Each dialogue takes") for text in assumptions] == [False] * 4 + [True]


def test_entries_of_one_name_are_told_apart(write, server):
    file = Path(write(["m0"], ["kind", "kind"], "a"))
    text = file.read_text().replace("['a.jsonl']", '["a.jsonl", { benchmark = "a.jsonl", limit = 2 }]')
    file.write_text(text + 'judge_mode = "together"\n')
    shown = " ".join(mindgauge("experiment", file, "--dry-run").out.split())
    assert (shown.count("a.jsonl limit=2"), shown.count("judge_mode=together")) == (2, 2)
    folders = [Path(run["folder"]).parent for run in package.experiment(file, max_retries=0)["runs"]]
    assert [(folder.parent.name[:-7], folder.name[:-7]) for folder in folders] == [
        (tasks, judge)
        for tasks in ("a.jsonl", "a.jsonl-limit-2")
        for judge in ("compatible-kind", "compatible-kind-together")
    ]


def test_a_benchmarks_pace_or_price_may_change_and_the_commands_options_win(write, server):
    file = Path(write(["m0"], ["kind"], "a"))
    assert package.experiment(file)["complete"]
    server.calls.clear()
    entry = '{ benchmark = "a.jsonl", concurrency = 0, price = [1, 1] }'
    file.write_text(file.read_text().replace("'a.jsonl'", entry).replace("[[models]]", "[models]"))
    assert (mindgauge("experiment", file, "--concurrency", 32).code, server.calls) == (0, [])


def test_an_exam_that_needs_no_judge_runs_once(write, server):
    file = write(["m0"], benchmarks="q")
    write_rows(Path("q.jsonl"), [{"type": "mcq", "question": "Which?", "options": ["x", "y"], "answer": "A"}])
    server.answer = "A"
    assert [(run["judge"], run["score"]["mean"]) for run in package.experiment(file)["runs"]] == [(None, 1)]


def test_other_tasks_are_refused_and_nothing_is_lost(write, server):
    package.experiment(write(["m0"], JUDGES[:1], "a"))
    server.calls.clear()
    result = mindgauge("experiment", write(["m1", "m0"], JUDGES, "a", top="limit = 2"))
    assert (result.code, "tasks" in result.err, server.calls) == (2, True, [])
    assert package.experiment(write(["m0"], JUDGES[:1], "a"))["complete"]
    assert not server.calls


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("benchmarks", "benchmark", "benchmark: is not a known key. Did you mean .benchmarks"),
        ("[[models]]", "[[modles]]", "modles: is not a known key. Did you mean .models"),
        ("\nbase_url", "\nbase-url", r"models\[0\].base-url: is not a known key. Did you mean .base_url"),
        ("\nprice", "\njudge_price", r"Put it under \[\[judges\]\]"),
        ("judge_base_url", "base_url", "base_url: is called .judge_base_url. for a judge"),
        ("price = [1000, 1000]", "temperature = 0", "goes in param"),
        ('out = "study"', 'limit = "many"', "limit: should be a valid integer"),
        ('out = "study"', "until_decided = true", "Use mindgauge run"),
        ("m1", "m0", "the same run twice"),
        ("b.jsonl", "c.jsonl", r"benchmarks\[1\].*c.jsonl is neither a file nor a benchmark"),
    ],
)
def test_a_fault_in_the_file_is_named_before_any_call(old, new, cause, write, server):
    file = Path(write())
    file.write_text(file.read_text().replace(old, new))
    result = mindgauge("experiment", file)
    assert (result.code, server.calls, Path("study").exists()) == (2, [], False)
    assert re.search(cause, result.err), result.err


@pytest.mark.parametrize(
    "example", sorted((Path(__file__).parents[2] / "examples").glob("*.toml")), ids=lambda p: p.stem
)
def test_each_example_has_a_price_for_every_model(example, tmp_path):
    # The real data and the published prompt are downloads, so the package's samples stand in for them.
    stand_in = "sample-exam" if "psychiatry" in example.name else "sample"
    text = re.sub(r"(?m)^benchmarks = .*", f'benchmarks = ["{stand_in}"]\nlimit = 12', example.read_text())
    (tmp_path / "e.toml").write_text(text.replace('judge_prompt = "published"', ""))
    forecast = package.experiment(tmp_path / "e.toml", dry_run=True)
    assert len(forecast["runs"]) >= 5
    assert all(run["cost"] and run["cost"]["likely"] > 0 for run in forecast["runs"])
