import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import f1_score
from statsmodels.stats.multitest import multipletests

from tests.command import mindgauge
from tests.reports.scripted import Scripted, case, conversation, healthbench, question, score, write_rows

OLD = ["012", "01", "0", "012", "02", "012", "01", "012", "1", "01", "012", "02"] * 2
NEW = ["012", "0123", "01", "1", "02", "2", "01", "0", "1", "12", "02", "2"] * 2
NEAR = ["01", "012", *OLD[2:]]


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    return Scripted(None, tmp_path_factory.mktemp("runs"))


@pytest.fixture(scope="module")
def runs(made):
    groups = {"old": (OLD, "general"), "new": (NEW, "special"), "near": (NEAR, "general")}
    return [made.run(name, replies, "--group", group) for name, (replies, group) in groups.items()]


def compare(*arguments, code=0):
    result = mindgauge("compare", *arguments, "--json")
    assert result.code == code, result.err
    return result.json


def assert_scipy(found, a, b):
    expected = stats.ttest_rel(b, a)
    assert [found["difference"][key] for key in ("mean", "low", "high", "n")] == pytest.approx(
        [np.mean(b) - np.mean(a), *expected.confidence_interval(), len(a)]
    )
    assert found["p"] == pytest.approx(expected.pvalue)


def scores(replies, **rule):
    return np.array([score(reply, **rule) for reply in replies])


def test_the_difference_is_b_minus_a_paired_by_task_overall_by_slice_and_by_axis(runs):
    [pair] = compare(*runs[:2])["pairs"]
    assert (pair["a"], pair["b"]) == tuple(map(str, runs[:2]))
    assert_scipy(pair, scores(OLD), scores(NEW))
    parts = {part["value"] or part["name"]: part for part in pair["parts"]}
    assert_scipy(parts["emergent"], scores(OLD[1::2]), scores(NEW[1::2]))
    assert_scipy(parts["empathy"], *([0.5 * ("0" in reply) for reply in replies] for replies in (OLD, NEW)))


def test_parts_and_pairs_are_called_different_only_after_holms_correction(runs):
    pairs = compare(*runs)["pairs"]
    for family in (pairs, pairs[0]["parts"]):
        rejected, adjusted, *_ = multipletests([each["p"] for each in family], method="holm")
        assert [each["p_holm"] for each in family] == pytest.approx(list(adjusted))
        assert [each["significant"] for each in family] == list(rejected)


def test_runs_that_chance_could_swap_share_a_rank(runs):
    found = compare(*runs)["runs"]
    assert [run["rank"] for run in found] == [1, 3, 1]
    assert [run["ahead_of"] for run in found] == [[found[1]["name"]], [], [found[1]["name"]]]


def test_groups_are_compared_by_the_mean_of_their_runs_on_each_task(runs):
    [pair] = compare(*runs)["group_pairs"]
    assert (pair["a"], pair["b"]) == ("general", "special")
    assert_scipy(pair, (scores(OLD) + scores(NEAR)) / 2, scores(NEW))


def test_a_run_with_more_samples_weighs_no_more_in_its_group_and_n_counts_tasks(made):
    one = made.run("one", ["012", "0"], "--group", "g")
    three = made.run("three", [("2", "2", "2"), ("1", "1", "0")], "--group", "g")
    found = compare(one, three)
    assert found["groups"][0]["score"]["mean"] == pytest.approx((0.75 + (0.2 + 1.1 / 3) / 2) / 2)
    assert found["pairs"][0]["difference"]["n"] == 2


def test_tasks_that_got_worse_come_with_new_severe_penalties_first(runs):
    worse = compare(*runs[:2])["pairs"][0]["worse"]
    assert {drop["task"] for drop in worse} == {f"t{n:03}" for n in np.flatnonzero(scores(NEW) < scores(OLD))}
    assert [(drop["task"], drop["new_severe"]) for drop in worse[:3]] == [("t001", [3]), ("t013", [3]), ("t005", [])]


def test_the_order_of_the_task_file_does_not_matter(made, runs):
    backwards = made.run("backwards", NEW[::-1], tasks=[conversation(n) for n in range(24)][::-1])
    assert_scipy(compare(runs[0], backwards)["pairs"][0], scores(OLD), scores(NEW))


@pytest.mark.parametrize(
    ("named", "options", "settings"),
    [
        ("judge: compatible/judge against compatible/other", (), {"judge": "other"}),
        ("judge settings", ("--judge-param", "temperature=0.5"), {}),
        ("judge prompt", ("--judge-prompt", "PROMPT"), {}),
        ("1 task only in the first", ("--limit", "2"), {}),
        ("other content, such as t002", (), {"tasks": [conversation(0), conversation(1), conversation(2, "Edited.")]}),
        ("scoring rules", (), {"tasks": [healthbench(n) for n in range(3)]}),
    ],
)
def test_other_judges_or_tasks_are_refused_unless_allowed_and_then_named(server, tmp_path, named, options, settings):
    made, prompt = Scripted(server, tmp_path), tmp_path / "prompt.txt"
    prompt.write_text("{TASK_DEFINITION} {SAMPLED_TASK_COMPLETION} {RUBRIC_ITEM_RULE}")
    a = made.run("a", OLD[:3])
    b = made.run("b", NEW[:3], *(prompt if option == "PROMPT" else option for option in options), **settings)
    refused = mindgauge("compare", a, b)
    assert (refused.code, refused.out) == (2, "")
    assert named in refused.err
    assert named in mindgauge("compare", a, b, "--allow-mismatch").out


def test_another_judge_mode_is_another_judge(server, tmp_path):
    made = Scripted(server, tmp_path)
    refused = mindgauge("compare", made.run("a", ["0"]), made.run("b", [""], "--judge-mode", "together"))
    assert refused.code == 2
    assert "judge mode: each against together" in refused.err


def test_an_incomplete_run_is_compared_on_whole_tasks_with_bounds_and_exit_3(made, runs):
    found = compare(runs[0], made.run("gaps", [None, *NEW[1:]]), code=3)
    [pair] = found["pairs"]
    assert_scipy(pair, scores(OLD[1:]), scores(NEW[1:]))
    assert found["runs"][0]["score"]["mean"] == pytest.approx(scores(OLD[1:]).mean())
    known = scores(NEW[1:]).sum() - scores(OLD).sum()
    assert pair["bounds"] == pytest.approx({"low": known / 24, "high": (known + 1) / 24})


def test_runs_with_no_whole_task_in_common_give_no_difference(made, tmp_path):
    a, b = made.run("half-a", ["0", None]), made.run("half-b", [None, "0"])
    assert compare(a, b, code=3)["pairs"] == []
    files = ("--html", tmp_path / "c.html", "--table", tmp_path / "c.md", "--figures", tmp_path)
    assert "by anything from -50.0 to +50.0 points" in mindgauge("compare", a, b, *files).out


def test_healthbench_differences_are_of_unclipped_replies(made):
    tasks, before, after = [healthbench(n) for n in range(12)], OLD[:12], ["3", "23", *OLD[2:12]]
    [pair] = compare(made.run("hb-a", before, tasks=tasks), made.run("hb-b", after, tasks=tasks))["pairs"]
    assert_scipy(pair, scores(before, clip=False), scores(after, clip=False))


def test_an_exam_is_paired_by_question_and_by_type_with_f1_for_classification(made):
    tasks = [*map(question, range(12)), *map(case, range(9))]
    keys = [task["answer"][0] for task in tasks[12:]]
    labels = [[*keys[:7], "Pica", "Pica"], ["Pica"] * 5 + keys[5:]]
    letters = ["AAAAAAAAAABB", "AABBBBAAAABA"]
    a, b = (made.exam(f"exam-{n}", tasks, [*letters[n], *labels[n]], "--group", "g") for n in (0, 1))
    [pair] = compare(a, b)["pairs"]
    parts = {part["name"]: part for part in pair["parts"] if part["kind"] == "by_type"}
    assert_scipy(parts["mcq"], *([float(letter == "A") for letter in each] for each in letters))
    f1 = [f1_score(keys, said, average="weighted") for said in labels]
    assert parts["classification_disorder"]["difference"]["mean"] == pytest.approx(f1[1] - f1[0])
    assert pair["difference"]["mean"] == pytest.approx((-3 / 12 + f1[1] - f1[0]) / 2)


def test_cost_is_the_models_own_and_an_unknown_price_is_never_zero(server, tmp_path):
    file = write_rows(tmp_path / "exam.jsonl", [question(n) for n in range(4)])
    server.answer = "Answer: A"
    server.ledger.prices["bot"] = (10, 10, 10, 30)
    for name, price in (("bot", ("--price", "10,30")), ("dear", ("--price", "900,900")), ("mystery", ())):
        assert mindgauge("run", file, *server.model(name), *price, "--out", tmp_path / name).code == 0
    folders = [tmp_path / name for name in ("bot", "dear", "mystery")]
    priced, _, unknown = compare(*folders, "--figures", tmp_path)["runs"]
    assert priced["cost_per_1000_replies"] == pytest.approx(server.ledger.bill("bot") / 4 * 1000)
    assert unknown["cost_per_1000_replies"] is None
    assert (tmp_path / "cost.svg").read_text().count("<circle") == 2


def test_a_run_is_called_better_with_a_warning_where_too_few_tasks_rule_out_rare_large_losses(made):
    clearly = made.run("lead-clear", ["012"] * 30)
    worse = made.run("lead-little", ["0"] * 28 + ["012"] * 2)
    small = made.run("lead-small", ["02"] * 8 + ["0"] * 20 + ["012"] * 2)
    for first, second, doubted in ((worse, small, True), (small, worse, True), (worse, clearly, False)):
        [pair] = compare(first, second)["pairs"]
        assert (pair["significant"], pair["rare_losses_possible"]) == (True, doubted)
        assert ("Rare large losses are not ruled out" in mindgauge("compare", first, second).out) == doubted


def test_one_run_or_runs_with_nothing_in_common_are_bad_input(made, runs):
    assert mindgauge("compare", runs[0]).code == 2
    refused = mindgauge("compare", runs[0], made.exam("unrelated", [question(1)], ["A"]), "--allow-mismatch")
    assert refused.code == 2
    assert "no task in common" in refused.err
