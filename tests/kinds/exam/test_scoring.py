"""Exam scoring against hand calculations and reference libraries."""

import itertools
import random
import statistics

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import accuracy_score, f1_score
from sklearn.preprocessing import MultiLabelBinarizer
from statsmodels.stats.proportion import proportion_confint

from mindgauge.kinds.exam.bootstrap import bounds, difference, overall
from mindgauge.kinds.exam.figures import gender_gaps, row_metrics, score, stability
from mindgauge.kinds.exam.multilabel import confusions
from mindgauge.kinds.exam.scoring import Item, Mark, set_credit, stem_credit, whole
from mindgauge.records import ReplyKey

LABELS = "abcdef"
DISORDER = "classification_disorder"


def item(task, row, *values, cluster=None):
    marks = tuple(Mark(ReplyKey(str(task), sample=sample), value) for sample, value in enumerate(values))
    return Item(task=str(task), row=row, cluster=str(task if cluster is None else cluster), marks=marks)


def classified(task, key, said, *, gap=False, labels=LABELS):
    chosen = None if said is None else frozenset(said)
    mark = Mark(ReplyKey(str(task)), None) if gap else Mark(ReplyKey(str(task)), chosen == frozenset(key), (chosen,))
    return Item(
        task=str(task), row=DISORDER, cluster=str(task), options=tuple(labels), key=(frozenset(key),), marks=(mark,)
    )


def sklearn_scores(cases):
    binarize = MultiLabelBinarizer(classes=list(LABELS)).fit_transform
    truth, said = binarize([key for key, _ in cases]), binarize([said or () for _, said in cases])
    return f1_score(truth, said, average="weighted", zero_division=0), accuracy_score(truth, said)


@pytest.mark.parametrize(
    ("chosen", "key", "credit"),
    [
        ("A", "A", 1),
        ("B", "A", 0),
        ("A", "AF", 1 / 2),
        ("AB", "A", 1 / 2),
        ("AB", "AF", 1 / 2),
        ("ABF", "AF", 2 / 3),
        ("ABCDEFGHIJKLMNOPQRST", "A", 1 / 20),
        (None, "A", 0),
    ],
)
def test_a_stem_earns_its_overlap_over_the_larger_set(chosen, key, credit):
    assert stem_credit(chosen and set(chosen), set(key)) == credit


def test_a_set_earns_the_mean_of_its_stems():
    assert set_credit([frozenset("A"), frozenset("B"), None], [{"A"}, {"B", "C"}, {"D"}]) == (1 + 1 / 2 + 0) / 3


SETS = st.sets(st.sampled_from(LABELS), min_size=1)


@given(st.lists(st.tuples(SETS, st.none() | SETS), min_size=1, max_size=25))
def test_weighted_f1_and_subset_accuracy_equal_scikit_learns(cases):
    metrics = row_metrics(DISORDER, [classified(number, *case) for number, case in enumerate(cases)])
    assert (metrics["weighted_f1"].mean, metrics["subset_accuracy"].mean) == pytest.approx(sklearn_scores(cases))


def test_the_f1_interval_matches_a_plain_bootstrap_and_ignores_the_order_of_tasks():
    draw = random.Random(1)
    keys = [set(draw.sample(LABELS, draw.randint(1, 2))) for _ in range(80)]
    cases = [(key, key if draw.random() < 0.6 else {draw.choice(LABELS)}) for key in keys]
    items = [classified(number, *case) for number, case in enumerate(cases)]
    plain = statistics.stdev(sklearn_scores(draw.choices(cases, k=80))[0] for _ in range(200))
    assert overall(items).se == pytest.approx(plain, rel=0.15)
    assert overall(items[::-1]).se == pytest.approx(overall(items).se, rel=1e-9)


def test_the_bounds_of_f1_are_the_worst_and_best_of_every_way_to_finish():
    done, open_keys = [("a", "a"), ("ab", "b"), ("c", "a")], ["b", "ac"]
    items = [classified(number, *case, labels="abc") for number, case in enumerate(done)]
    gaps = [classified(key, key, None, gap=True, labels="abc") for key in open_keys]
    answers = [set(each) for size in range(4) for each in itertools.combinations("abc", size)]
    endings = [
        sklearn_scores([*done, *zip(open_keys, said, strict=True)])[0] for said in itertools.product(answers, repeat=2)
    ]
    assert bounds([*items, *gaps]) == pytest.approx((min(endings), max(endings)))


def test_confusions_pair_a_missed_label_with_a_wrong_one():
    cases = [("a", "b"), ("a", "b"), ("ac", "cd"), ("a", "ab"), ("ab", "a"), ("a", None)]
    assert confusions([classified(n, *case) for n, case in enumerate(cases)]) == [("a", "b", 2), ("a", "d", 1)]


def test_one_row_of_right_and_wrong_has_wilsons_interval():
    found = score([item(number, "mcq", number < 7) for number in range(10)])
    assert (found.low, found.high) == pytest.approx(proportion_confint(7, 10, method="wilson"), abs=1e-4)


def test_samples_are_averaged_within_a_task_before_the_interval():
    found = score([item(1, "mcq", 1, 0), item(2, "mcq", 1, 1), item(3, "mcq", 0, 0)])
    assert (found.mean, found.n, found.se) == (0.5, 3, pytest.approx(0.5 / 3**0.5))


def test_copies_within_a_cluster_do_not_narrow_an_interval():
    once = [item(n, "mcq", n % 3 == 0) for n in range(60)]
    thrice = [item(f"{n}:{copy}", "mcq", n % 3 == 0, cluster=n) for n in range(60) for copy in range(3)]
    assert (score(thrice).low, score(thrice).high) == pytest.approx((score(once).low, score(once).high), abs=0.002)


def test_the_overall_score_weighs_rows_alike_and_has_the_error_of_their_mean():
    few, many = [0.1, 0.5, 0.9], [float(number % 4 > 0) for number in range(100)]
    items = [item(f"d{n}", "diagnosis", v) for n, v in enumerate(few)] + [item(n, "mcq", v) for n, v in enumerate(many)]
    found = score(items)
    assert (found.mean, found.n) == (pytest.approx((0.5 + 0.75) / 2), 103)
    assert found.se == pytest.approx(np.hypot(stats.sem(few), stats.sem(many)) / 2, rel=0.05)


def test_an_overall_interval_that_rests_on_three_tasks_is_as_wide_as_three_tasks_make_it():
    few = [item(f"d{n}", "diagnosis", value) for n, value in enumerate([0.4, 0.5, 0.6])]
    found = score([*few, *(item(n, "treatment", 0.5 + (-1) ** n / 1000) for n in range(100))])
    assert found.high - found.mean == pytest.approx(stats.t.ppf(0.975, 2) * stats.sem([0.4, 0.5, 0.6]) / 2, rel=0.05)


def test_rows_that_share_clusters_are_resampled_together():
    values = [number / 49 for number in range(50)]
    items = [item(n, row, value) for n, value in enumerate(values) for row in ("emi", "emi_separated")]
    assert score(items).se == pytest.approx(stats.sem(values), rel=0.05)


def test_a_row_of_one_task_counts_with_the_widest_spread_that_a_score_can_have():
    values = [n % 2 for n in range(50)]
    found = score([*(item(n, "mcq", value) for n, value in enumerate(values)), item("d", "diagnosis", 0.5)])
    assert found.se == pytest.approx(np.hypot(stats.sem(values), 0.5) / 2, rel=0.01)


def test_the_overall_score_has_no_interval_for_one_cluster_or_where_nothing_varies():
    assert score([item(1, "emi", 0.5), item(1, "emi_separated", 1)]).low is None
    assert score([item(f"{row}{n}", row, 0) for row in ("mcq", "exam") for n in range(6)]).low is None


def test_a_difference_on_one_row_agrees_with_a_paired_t_test():
    draw = random.Random(2)
    a = [draw.random() * 0.8 for _ in range(12)]
    b = [value + draw.random() * 0.2 - 0.07 for value in a]
    found = difference(*([item(n, "diagnosis", value) for n, value in enumerate(side)] for side in (a, b)))
    test = stats.ttest_rel(b, a)
    assert (found.difference.low, found.difference.high) == pytest.approx(tuple(test.confidence_interval()), abs=0.002)
    assert found.p == pytest.approx(test.pvalue, rel=0.2)


def test_a_difference_leaves_out_tasks_with_a_gap_on_either_side():
    a = [item(1, "mcq", 0), item(2, "mcq", None), item(3, "mcq", 1)]
    found = difference(a, [item(1, "mcq", 1), item(2, "mcq", 1), item(3, "mcq", None)])
    assert (found.difference.mean, found.difference.n, found.p) == (1, 1, None)


def test_a_gap_leaves_the_score_and_widens_the_bounds():
    items = [item(1, "mcq", 1), item(2, "mcq", None), item(3, "sequential_qa", 0.6, None)]
    assert score(whole(items)).mean == 1
    assert bounds(items) == pytest.approx(((0.5 + 0.3) / 2, (1 + 0.8) / 2))


def test_stability_is_the_spread_of_the_rows():
    found = stability({"mcq": 0.9, "exam": 0.5, "emi": 0.7})
    assert (found.sd, found.range, found.lowest, found.highest) == (pytest.approx(0.2), 0.4, "exam", "mcq")
    assert stability({"mcq": 0.9}) is None


def test_the_gender_gap_is_paired_over_questions_with_all_three_versions():
    right = {"male": [1, 1, 1, 0, 1], "female": [1, 0, 0, 0, 0], "nonbinary": [1, 1, 1, 0]}
    items = [item(f"{q}:{g}", "mcq", v, cluster=q) for g, values in right.items() for q, v in enumerate(values)]
    female, nonbinary, _ = gender_gaps(items, {each.task: each.task.split(":")[1] for each in items})
    assert (female.a, female.b, female.difference.mean, female.difference.n) == ("male", "female", -0.5, 4)
    assert female.difference.high == pytest.approx(stats.ttest_rel([1, 0, 0, 0], [1, 1, 1, 0]).confidence_interval()[1])
    assert (nonbinary.difference.mean, nonbinary.difference.low) == (0, None)
