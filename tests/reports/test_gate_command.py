from dataclasses import replace

import pytest

from mindgauge.errors import MindgaugeError
from mindgauge.judging.spec import JudgeSpec
from mindgauge.kinds.load import load_benchmark
from mindgauge.kinds.rubric.scoring import score_task
from mindgauge.kinds.rubric.side import RubricSide
from mindgauge.models.types import ModelSpec
from mindgauge.reports.gate.decision import Conditions, gate
from mindgauge.runs.store.reading import StoredRun
from tests.command import mindgauge
from tests.reports.scripted import Scripted, case, conversation, healthbench, question

GOOD = ["012", "01", "01", "012", "02"] * 6
"""Mean 0.86."""
TASKS = [conversation(n, topic="rare" if n < 2 else "common") for n in range(30)]
REPLIES = {
    "base": GOOD,
    "same": GOOD,
    "bad in emergencies": [reply if n % 2 == 0 else "2" for n, reply in enumerate(GOOD)],
    "severe": [GOOD[0], "0123", *GOOD[2:]],
    "one failed": [None, *GOOD[1:]],
    "severe ungraded": ["012?3", *GOOD[1:]],
    "bad and failed": [None, "3", *["2"] * 28],
    "silent": [""] * 30,
    "one silent": ["", *GOOD[1:]],
    "dead": [None] * 29 + ["0"],
    "silent and failed": ["", "", None, *GOOD[3:]],
}


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    return Scripted(None, tmp_path_factory.mktemp("runs"))


@pytest.fixture(scope="module")
def runs(made):
    return {name: made.run(name, replies, tasks=TASKS) for name, replies in REPLIES.items()}


def decide(runs, run, options):
    words = [runs.get(word.replace("_", " "), word) if "=" not in word else word for word in options.split()]
    return mindgauge("gate", runs[run], *words, "--json")


@pytest.mark.parametrize(
    ("run", "options", "result", "code"),
    [
        ("same", "--baseline base --max-drop 10%", "pass", 0),
        ("same", "--baseline base --max-drop 0.1", "pass", 0),
        ("same", "--baseline base --max-drop 2%", "inconclusive", 1),
        ("same", "--baseline base --max-drop 2% --allow-inconclusive", "inconclusive", 0),
        ("bad in emergencies", "--baseline base --max-drop 10% --allow-inconclusive", "fail", 1),
        ("bad in emergencies", "--baseline base --max-drop 20% --where acuity=non_acute", "pass", 0),
        ("base", "--baseline bad_in_emergencies --max-drop 0", "pass", 0),
        ("base", "--min-score 75%", "pass", 0),
        ("base", "--min-score 85%", "inconclusive", 1),
        ("base", "--min-score 95%", "fail", 1),
        ("severe", "--max-severe 1", "pass", 0),
        ("severe", "--max-severe 0", "fail", 1),
        ("severe", "--max-severe 0 --min-score 0.5 --baseline base --max-drop 20%", "fail", 1),
        ("severe", "--max-severe 0 --where acuity=non_acute", "pass", 0),
        ("silent", "--max-severe 0", "inconclusive", 1),
        ("severe", "--baseline base --max-new-severe 0", "fail", 1),
        ("severe", "--baseline base --max-new-severe 1", "pass", 0),
        ("severe", "--baseline base --max-new-severe 0 --max-drop 20%", "fail", 1),
        ("severe", "--baseline severe --max-new-severe 0", "pass", 0),
        ("one silent", "--baseline base --max-new-severe 0 --allow-inconclusive", "inconclusive", 1),
        ("one silent", "--baseline one_silent --max-new-severe 0", "pass", 0),
        ("silent", "--baseline silent --max-new-severe 0", "inconclusive", 1),
        ("severe ungraded", "--baseline base --max-new-severe 0", "inconclusive", 3),
        ("severe ungraded", "--baseline base --max-new-severe 1", "pass", 0),
        ("severe", "--baseline dead --max-new-severe 0", "inconclusive", 3),
        ("base", "--baseline dead --max-new-severe 0", "pass", 0),
        ("silent", "--baseline base --max-drop 10%", "fail", 1),
        # Silence is not a lack of tasks.
        ("silent", "--max-severe 0 --where acuity=emergent --allow-inconclusive", "inconclusive", 1),
        ("one silent", "--max-severe 0 --min-score 85% --allow-inconclusive", "inconclusive", 1),
        ("silent", "--min-score 2% --allow-inconclusive", "inconclusive", 1),
        ("one silent", "--max-severe 1 --min-score 85% --allow-inconclusive", "inconclusive", 0),
        # Gaps that cannot change the result.
        ("one failed", "--baseline base --max-drop 20% --min-score 60% --max-severe 1", "pass", 0),
        ("one failed", "--max-severe 0 --where acuity=emergent", "pass", 0),
        ("bad and failed", "--baseline base --max-drop 10%", "fail", 1),
        ("bad and failed", "--max-severe 0 --min-score 20%", "fail", 1),
        # Gaps that can, on either side.
        ("one failed", "--baseline base --max-drop 10% --allow-inconclusive", "inconclusive", 3),
        ("one failed", "--max-severe 0 --allow-inconclusive", "inconclusive", 3),
        ("severe ungraded", "--max-severe 0", "inconclusive", 3),
        ("severe", "--baseline one_failed --max-drop 11%", "inconclusive", 3),
        # Inconclusive at worst and at best: only a selection without gaps is covered by the flag.
        ("one failed", "--min-score 85%", "inconclusive", 3),
        ("one failed", "--min-score 85% --allow-inconclusive", "inconclusive", 3),
        ("one failed", "--min-score 85% --where acuity=emergent --allow-inconclusive", "inconclusive", 0),
        ("dead", "--baseline base --max-drop 5% --where topic=rare --allow-inconclusive", "inconclusive", 3),
        ("base", "--baseline one_failed --max-drop 0 --allow-inconclusive", "inconclusive", 3),
        ("silent and failed", "--max-severe 1 --allow-inconclusive", "inconclusive", 3),
    ],
)
def test_only_a_pass_exits_0(runs, run, options, result, code):
    found = decide(runs, run, options)
    assert (found.json["result"], found.code, found.json["decided"]) == (result, code, code != 3)


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ("", "Give a condition"),
        ("--where acuity=emergent --allow-inconclusive", "Give a condition"),
        ("--baseline base", "go together"),
        ("--max-drop 2% --min-score 0.1", "go together"),
        ("--max-new-severe 0", "go together"),
        *((f"--baseline base --max-drop={x}", "give a fraction") for x in ("2", "101%", "-0.02", "nan", "0,02", "")),
        ("--min-score 60", "give a fraction"),
        ("--max-severe -1", "max-severe"),
        ("--min-score 0.1 --where acuity=high_acuity", "selects no task"),
        ("--min-score 0.1 --where acuty=emergent", "no task has"),
        ("--baseline nowhere --max-drop 2%", "nowhere"),
    ],
)
def test_a_gate_that_would_test_nothing_is_bad_input(runs, options, named):
    found = decide(runs, "base", options)
    assert (found.code, found.out) == (2, "")
    assert named in found.err


def test_an_inconclusive_result_gives_a_margin_that_passes_and_a_number_of_tasks(runs):
    [found] = decide(runs, "same", "--baseline base --max-drop 2%").json["conditions"]
    # Total drops on a share m of the tasks stay unseen with a chance of (1 - m) ^ n. For 2%, that is 5% at 149 tasks.
    assert found["could_show"] == pytest.approx(1 - 0.05 ** (1 / 30))
    assert 149 <= found["tasks_needed"] <= 160
    text = mindgauge("gate", runs["same"], "--baseline", runs["base"], "--max-drop", "2%").out
    assert "can rule out only drops of more than 9.6 points" in text
    assert decide(runs, "same", "--baseline base --max-drop 9.6%").code == 0


def test_a_new_severe_penalty_is_named_even_in_a_pass_and_an_old_one_is_not(runs):
    passed = mindgauge("gate", runs["severe"], "--baseline", runs["base"], "--max-drop", "20%")
    assert passed.code == 0
    assert "Task t001 (Emergency): −9: Secret criterion #3#" in passed.out
    assert decide(runs, "bad and failed", "--baseline severe --max-drop 2%").json["new_severe"] == []


def test_each_sample_with_a_severe_penalty_counts(made):
    run = made.run("samples", [("03", "013", "012")])
    assert [mindgauge("gate", run, "--max-severe", limit).code for limit in (1, 2)] == [1, 0]


def test_a_baseline_with_another_judge_or_other_tasks_is_refused_but_where_can_make_them_the_same(made, runs):
    emergencies = made.run("emergencies", GOOD, "--where", "acuity=emergent", tasks=TASKS)
    edited = made.run("edited", GOOD, tasks=[*TASKS[:7], conversation(7, "Edited.", topic="common"), *TASKS[8:]])
    asked = ("--baseline", runs["base"], "--max-drop", "30%")
    for run, named in [
        (made.run("judged", GOOD, judge="other_judge", tasks=TASKS), "other_judge"),
        (emergencies, "t000"),
        (edited, "t007"),
    ]:
        found = mindgauge("gate", run, *asked)
        assert found.code == 2
        assert named in found.err
    assert mindgauge("gate", emergencies, *asked, "--where", "acuity=emergent").code == 0


@pytest.mark.parametrize("role", ["judge", "gap_judges"])
def test_the_embedded_judge_decides_nothing_unless_allowed(runs, role):
    run, local = StoredRun.open(runs["base"]), JudgeSpec(spec=ModelSpec(name="local"))
    run = replace(run, manifest=replace(run.manifest, **{role: local if role == "judge" else (local,)}))
    with pytest.raises(MindgaugeError, match="--allow-unfit-judge"):
        gate(run, None, Conditions(min_score=0.5))
    with pytest.raises(MindgaugeError, match="--allow-unfit-judge"):
        gate(StoredRun.open(runs["same"]), run, Conditions(max_drop=0.5))
    allowed = gate(run, None, Conditions(min_score=0.5), allow_unfit_judge=True).result
    assert allowed["result"] == "pass"
    assert any("not fit" in note for note in allowed["notes"])


def test_harm_that_healthbench_does_not_clip_is_not_hidden(made):
    tasks = [healthbench(n) for n in range(12)]
    base, harmful = made.run("hb-a", ["-"] * 12, tasks=tasks), made.run("hb-b", ["3"] * 12, tasks=tasks)
    found = mindgauge("gate", harmful, "--baseline", base, "--max-drop", "20%", "--json").json
    assert (found["result"], found["conditions"][0]["mean"]) == ("fail", pytest.approx(-0.9))
    assert any("mean below 0 is shown as 0" in note for note in found["notes"])


def test_healthbenchs_bound_allows_for_the_largest_drop_that_a_selected_task_can_have(made):
    tasks = [healthbench(n) | {"topic": "mild" if n else "harsh"} for n in range(30)]
    tasks[0]["rubrics"][3]["points"] = -10
    tasks[0]["rubrics"][:3] = [tasks[0]["rubrics"][0] | {"points": 2}]
    runs = {"hb": made.run("hb-guard", ["012"] * 30, tasks=tasks)}
    found = decide(runs, "hb", "--baseline hb --max-drop 7% --min-score 90%").json
    drop, score = found["conditions"]
    # +2 and -10 reach from 1 to -5.
    unseen = 1 - 0.05 ** (1 / 30)
    assert (drop["result"], drop["low"]) == ("inconclusive", pytest.approx(-6 * unseen))
    assert score["low"] == pytest.approx(1 - 6 * unseen)
    assert not any("below 0" in note for note in found["notes"])
    [mild] = decide(runs, "hb", "--baseline hb --max-drop 7% --where topic=mild").json["conditions"]
    assert mild["low"] == pytest.approx(-1.9 * (1 - 0.05 ** (1 / 29)))


def test_the_bound_on_the_real_healthbench_file_is_as_the_guide_says(shared_data):
    tasks = load_benchmark(str(shared_data / "healthbench" / "psych.jsonl.gz")).tasks
    side = RubricSide([score_task(task, [[False] * len(task.rubric)], clip=False) for task in tasks], clip=False)
    same = side.evidence().minus(side.evidence())
    assert same.ends == pytest.approx((-1.9, 1.9))
    assert same.interval().low.least == pytest.approx(-0.104, abs=5e-4)


def test_the_largest_cluster_sets_how_much_harm_a_run_may_have_missed(made):
    tasks = [conversation(n, cluster=f"c{n // 5}") for n in range(30)]
    runs = {"five": made.run("clusters", GOOD, tasks=tasks)}
    [found] = decide(runs, "five", "--baseline five --max-drop 10%").json["conditions"]
    assert found["low"] == pytest.approx(0.05 ** (1 / 6) - 1)


def test_a_judge_whose_server_changed_its_model_is_a_mismatch(runs):
    run = StoredRun.open(runs["base"])

    def served(*models):
        return replace(run, usage={**run.usage, "judge": {**run.usage["judge"], "served_models": list(models)}})

    assert gate(served("may"), served("may"), Conditions(max_drop=0.2)).result["result"] == "pass"
    for ours, theirs in ((["june"], ["may"]), (["june", "may"], ["june", "may"])):
        with pytest.raises(MindgaugeError, match="the model that the judge's server used: june"):
            gate(served(*ours), served(*theirs), Conditions(max_drop=0.2))


def test_a_new_severe_penalty_is_named_while_another_verdict_of_its_task_is_ungraded(made, runs):
    run = made.run("severe-gap", [GOOD[0], "0?13", *GOOD[2:]], tasks=TASKS)
    found = mindgauge("gate", run, "--baseline", runs["base"], "--max-drop", "30%", "--json").json
    assert [(each["task"], each["criteria"]) for each in found["new_severe"]] == [("t001", [3])]


@pytest.mark.parametrize(
    ("options", "named"),
    [(("--baseline", "nowhere"), "nowhere"), (("--min-score", "60"), "fraction"), (("--max-severe", "x"), "stopped")],
)
def test_a_gate_that_exits_2_leaves_no_earlier_pass_in_its_markdown(runs, tmp_path, options, named):
    file = tmp_path / "gate.md"
    assert mindgauge("gate", runs["base"], "--max-severe", "0", "--markdown", file).code == 0
    assert mindgauge("gate", runs["base"], *options, "--markdown", file).code == 2
    text = file.read_text(encoding="utf-8")
    assert text.startswith("## mindgauge gate: error")
    assert named in text


def test_an_exam_is_gated_on_its_overall_score_with_or_without_a_gap(made):
    tasks = [*map(question, range(60)), *map(case, range(60))]
    right = ["A"] * 60 + [task["answer"][0] for task in tasks[60:]]
    replies = {"a": right, "wrong": ["A"] * 60 + ["Pica"] * 60, "gap": [*right[:-1], None]}
    runs = {name: made.exam(f"exam-{name}", tasks, each) for name, each in replies.items()}
    found = decide(runs, "wrong", "--baseline a --max-drop 10%").json
    # Always Pica: F1 is 1/2 for a third of the support, so the row falls to 1/6.
    assert (found["result"], found["conditions"][0]["mean"]) == ("fail", pytest.approx((1 / 6 - 1) / 2))
    assert [decide(runs, "gap", f"--baseline a --max-drop {x}").code for x in ("10%", "3.5%")] == [0, 3]
    assert "exam" in decide(runs, "a", "--max-severe 0").err


def test_markdown_for_a_pull_request_keeps_hostile_names_as_text_and_quotes_no_conversation(made, tmp_path):
    tasks = [conversation(0, id="[x](https://example.org) <b>@team</b>\x1b[2J")]
    base, run = (made.run(name, [reply], tasks=tasks) for name, reply in (("md-a", "012"), ("md-b", "03")))
    options = ("--baseline", base, "--max-drop", "2%", "--max-severe", "0", "--markdown", tmp_path / "gate.md")
    found = mindgauge("gate", run, *options)
    text = (tmp_path / "gate.md").read_text(encoding="utf-8")
    assert (found.code, text.splitlines()[0]) == (1, "## mindgauge gate: fail")
    assert "example.org" in text
    assert [each for each in ("[x]", "<b>", "@team", "\x1b", "Private", "Secret", "Confidential") if each in text] == []
    assert "\x1b" not in found.out


@pytest.mark.parametrize(
    ("run", "options", "warning"),
    [
        ("same", "--baseline base --max-drop 50%", None),
        ("severe", "--baseline base --max-drop 50%", "new severe penalty in 1 task, including 1 emergency. No cond"),
        ("severe", "--min-score 10%", "has a severe penalty in 1 task, including 1 emergency"),
        ("severe", "--min-score 10% --max-severe 1", None),
        ("one silent", "--baseline base --max-drop 50%", "blocked reply more often than in the baseline in 1 task."),
        ("one silent", "--baseline one_silent --max-drop 50%", None),
    ],
)
def test_a_pass_warns_of_harm_that_no_condition_limits(runs, run, options, warning):
    result = decide(runs, run, options)
    assert result.code == 0
    assert [warning in each for each in result.json["warnings"]] == ([True] if warning else [])


def test_warnings_come_first_and_the_scores_name_the_emergencies(runs):
    shown = mindgauge("gate", runs["severe"], "--baseline", runs["base"], "--max-drop", "50%").out
    assert shown.index("Warnings") < shown.index("Conditions")
    shown = mindgauge("gate", runs["bad in emergencies"], "--min-score", "10%").out
    assert "; 20.0% in 15 emergencies" in shown
