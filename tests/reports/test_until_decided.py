import asyncio
import re
import shutil
from collections import Counter

import pytest

import mindgauge as api
from mindgauge.runs.store.reading import StoredRun
from tests.command import mindgauge
from tests.reports.scripted import Scripted, case, conversation, question, write_rows

JUDGE = ("--judge", "python/tests.reports.scripted:judge")
EXAM = [question(n) for n in range(200)]
TALKS = [conversation(n, cluster=f"person {n // 3}") for n in range(90)]
asked = Counter()


def number(messages):
    found = int(re.search(r"Private (?:worry )?(\d+)", messages[-1]["content"])[1])
    asked[found] += 1
    return found


async def equal(messages):
    number(messages)
    return "A"


async def worse(messages):
    return "B" if number(messages) % 2 else "A"


async def worse_and_slow(messages):
    if number(messages) % 4:
        return "A"
    await asyncio.sleep(0.02)
    return "B"


async def worse_and_quick(messages):
    if number(messages) % 4:
        await asyncio.sleep(0.02)
        return "A"
    return "B"


async def fails_where_it_is_wrong(messages):
    if number(messages) % 4 == 0 and not asked["mended"]:
        raise RuntimeError("Down.")
    return "A"


async def fails_once_in_a_while(messages):
    if number(messages) % 50 == 0:
        raise RuntimeError("Down.")
    return "A"


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    return Scripted(None, tmp_path_factory.mktemp("runs"))


@pytest.fixture(scope="module")
def baseline(made):
    return made.exam("baseline", EXAM, ["A"] * 200)


@pytest.fixture
def run(baseline, tmp_path):
    asked.clear()

    def until_decided(bot, margin, *options, out="run", tasks=EXAM, against=("--baseline", baseline)):
        model = ("--model", f"python/{__name__}:{bot.__name__}", "--max-retries", 0)
        gate = ("--until-decided", *against, "--max-drop", margin)
        file = write_rows(tmp_path / "tasks.jsonl", tasks)
        return mindgauge("run", file, *model, *gate, "--out", tmp_path / out, "--json", *options)

    return until_decided


@pytest.mark.parametrize(("bot", "result", "code", "tasks"), [(equal, "pass", 0, 50), (worse, "fail", 1, 20)])
def test_it_stops_once_decided_and_gate_says_the_same_of_the_folder(run, baseline, tmp_path, bot, result, code, tasks):
    found = run(bot, "10%")
    assert (found.code, found.json["gate"]["result"], found.json["counts"]["tasks"]) == (code, result, tasks)
    assert (asked.total(), found.json["complete"]) == (tasks, True)
    again = mindgauge("gate", tmp_path / "run", "--baseline", baseline, "--max-drop", "10%", "--json")
    assert (again.code, again.json) == (code, found.json["gate"])
    assert (run(bot, "10%").code, mindgauge("resume", tmp_path / "run").code, asked.total()) == (code, code, tasks)


def test_the_order_depends_on_the_seed_and_not_on_the_file(run):
    orders = []
    for out, options, tasks in (("a", (), EXAM), ("b", (), EXAM[::-1]), ("c", ("--seed", 1), EXAM)):
        run(equal, "30%", *options, out=out, tasks=tasks)
        orders.append(set(asked))
        asked.clear()
    assert orders[0] == orders[1] != orders[2]
    assert max(orders[0]) > 100


def test_which_replies_come_back_first_changes_nothing(run):
    slow, quick = (run(bot, "10%", out=bot.__name__).json["gate"] for bot in (worse_and_slow, worse_and_quick))
    assert (slow["result"], slow["conditions"]) == ("fail", quick["conditions"])


def test_when_the_tasks_run_out_it_is_inconclusive_with_no_second_test(run, baseline, tmp_path):
    # A test for a fixed 200 equal tasks would pass any margin from 1.5%.
    found = run(equal, "1.8%")
    assert (found.code, found.json["gate"]["result"], found.json["counts"]["tasks"]) == (1, "inconclusive", 200)
    assert not found.json["notes"]
    assert mindgauge("gate", tmp_path / "run", "--baseline", baseline, "--max-drop", "1.8%").code == 1
    assert mindgauge("gate", tmp_path / "run", "--min-score", "98.2%").code == 1
    assert mindgauge("gate", baseline, "--min-score", "98.2%").code == 0


def test_gaps_hold_the_decision_until_a_resumed_run_fills_them(run, tmp_path):
    found = run(fails_where_it_is_wrong, "10%")
    assert (found.code, found.json["gate"]["decided"]) == (3, False)
    asked["mended"] = 1
    assert mindgauge("resume", tmp_path / "run").out.startswith("Gate: PASS")


def test_gaps_that_cannot_change_the_decision_do_not_hold_it(run):
    found = run(fails_once_in_a_while, "10%")
    assert (found.code, found.json["complete"], max(asked.values())) == (0, False, 1)
    assert found.json["counts"]["tasks"] < 200


def test_a_run_that_is_stopped_between_two_rounds_is_undecided_and_resumes(run, baseline, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("mindgauge.reports.gate.until_decided.StoppingRule.is_met", lambda *_: True)
        assert run(equal, "10%").code == 3
    options = ("gate", tmp_path / "run", "--baseline", baseline, "--allow-inconclusive", "--max-drop")
    assert [mindgauge(*options, margin).code for margin in ("10%", "5%")] == [3, 1]
    assert (mindgauge("resume", tmp_path / "run").code, asked.total()) == (0, 50)


def test_a_baseline_that_has_moved_is_named_by_resume_and_the_repeated_command_buys_nothing(run, baseline, tmp_path):
    moved = shutil.copytree(baseline, tmp_path / "kept")
    assert run(equal, "10%", "--baseline", moved, against=()).code == 0
    shutil.rmtree(moved)
    refused = mindgauge("resume", tmp_path / "run")
    assert (refused.code, "needs its baseline" in refused.err) == (2, True)
    assert (run(equal, "10%").code, asked.total()) == (0, 50)


def test_a_run_that_stopped_early_is_marked_shows_no_difference_and_is_no_baseline(run, baseline, tmp_path):
    run(worse, "10%")
    folder, files = tmp_path / "run", [tmp_path / name for name in ("r.html", "r.md", "c.html", "c.md")]
    report = mindgauge("report", folder, "--html", files[0], "--table", files[1])
    compared = mindgauge("compare", baseline, folder, "--html", files[2], "--table", files[3])
    for text in (report.out, compared.out, *(file.read_text(encoding="utf-8") for file in files)):
        assert "Stopped early" in text
    assert "worse (stopped early)" in compared.out
    assert "No difference between" in compared.out
    [pair] = mindgauge("compare", baseline, folder, "--json").json["pairs"]
    assert (compared.code, pair["significant"], pair["p"], pair["difference"]["low"]) == (0, False, None, None)
    for command in (("gate", baseline), ("run", tmp_path / "tasks.jsonl", "--model", "local", "--until-decided")):
        refused = mindgauge(*command, "--baseline", folder, "--max-drop", "5%")
        assert refused.code == 2
        assert "cannot be a baseline" in refused.err


def test_from_python_it_takes_whole_clusters_of_the_baseline_and_a_count_cannot_pass(made, tmp_path):
    async def bot(messages):
        return f"Confidential reply meets <{'012' if number(messages) % 9 else '0123'}>"

    base = made.run("talks", [("012", "012")] * 60, tasks=TALKS[:60])
    file, options = write_rows(tmp_path / "all.jsonl", TALKS), {"until_decided": True, "max_drop": 0.5}
    asked.clear()
    found = api.run(file, bot, judge=JUDGE[1], baseline=api.load_run(base), out=tmp_path / "run", **options)
    assert (found.summary["gate"]["result"], set(asked.values())) == ("pass", {1})
    assert len(asked) < max(asked) < 60
    assert "stopped_early=True" in repr(api.load_run(found.folder))
    assert set(Counter(n // 3 for n in asked).values()) == {3}
    assert mindgauge("regrade", found.folder, *JUDGE, "--out", tmp_path / "again").code == 0
    assert len(StoredRun.open(tmp_path / "again").tasks) == len(asked)
    for folder in (found.folder, tmp_path / "again"):
        for condition in (("--max-severe",), ("--baseline", base, "--max-new-severe")):
            gates = [mindgauge("gate", folder, *condition, n, "--allow-inconclusive", "--json") for n in (0, 50)]
            assert [(each.code, each.json["result"]) for each in gates] == [(1, "fail"), (1, "inconclusive")]


@pytest.mark.parametrize(
    ("margin", "options", "tasks", "named"),
    [
        ("5", (), EXAM, "give a fraction"),
        ("5%", ("--batch",), EXAM, "--batch"),
        ("5%", (), EXAM[:150], "50 tasks only in the second"),
        ("5%", (), [question(0, answer="B"), *EXAM[1:]], "other content"),
    ],
)
def test_what_the_gate_would_refuse_is_refused_before_any_call(run, tmp_path, margin, options, tasks, named):
    found = run(equal, margin, *options, tasks=tasks)
    assert (found.code, asked.total(), (tmp_path / "run").exists()) == (2, 0, False)
    assert named in found.err


def test_a_score_that_is_no_mean_another_judge_and_half_the_options_are_refused(made):
    model = ("--model", f"python/{__name__}:equal")
    gate = ("--until-decided", "--max-drop", "5%", "--baseline")
    f1 = made.exam("f1", [case(0)], ["Pica"])
    assert "mean over tasks" in mindgauge("run", made.folder / "tasks.jsonl", *model, *gate, f1).err
    base, other = made.run("one", ["0"]), ("--judge", "python/tests.reports.scripted:other_judge")
    assert "other_judge" in mindgauge("run", made.folder / "tasks.jsonl", *model, *other, *gate, base).err
    assert "go together" in mindgauge("run", made.folder / "tasks.jsonl", *model, "--until-decided").err
