import random
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mindgauge.errors import MindgaugeError
from mindgauge.tasks.subset import select
from mindgauge.tasks.types import Choice, Conversation


def conversations(**counts):
    return [
        Conversation(
            id=f"{acuity}{n}", messages=(), rubric=(), slices={"acuity": acuity, "language": "en" if n else "es"}
        )
        for acuity, count in counts.items()
        for n in range(count)
    ]


def question(id, type="mcq", cluster=None):
    return Choice(id=id, type=type, cluster=cluster, question="?", options={"A": "a"}, answer="A")


def ids(tasks):
    return {task.id for task in tasks}


PUBLISHED_MIX = conversations(non_acute=650, high_acuity=221, emergent=344)


def test_a_sample_has_the_mix_of_the_whole():
    # 53.498, 18.189 and 28.313 in a hundred.
    counts = Counter(task.slices["acuity"] for task in select(PUBLISHED_MIX, limit=100))
    assert counts == {"non_acute": 54, "high_acuity": 18, "emergent": 28}


def test_a_rare_type_is_not_left_out():
    tasks = [question(f"m{n}") for n in range(99)] + [question("e", "exam")]
    assert Counter(task.type for task in select(tasks, limit=5)) == {"mcq": 4, "exam": 1}


def test_the_sample_depends_on_the_seed_and_not_on_the_order_of_rows():
    shuffled = random.Random(1).sample(PUBLISHED_MIX, len(PUBLISHED_MIX))
    assert ids(select(shuffled, limit=30, seed=4)) == ids(select(PUBLISHED_MIX, limit=30, seed=4))
    assert len(ids(select(PUBLISHED_MIX, limit=30, seed=4)) & ids(select(PUBLISHED_MIX, limit=30, seed=5))) < 6


def test_each_task_is_about_as_likely_as_the_next():
    tasks = conversations(emergent=10)
    drawn = Counter(task.id for seed in range(500) for task in select(tasks, limit=2, seed=seed))
    # 100 each is expected, with a standard deviation of 9.
    assert len(drawn) == 10
    assert all(70 < count < 130 for count in drawn.values())


@given(st.lists(st.tuples(st.integers(1, 4), st.sampled_from(["mcq", "exam"])), min_size=1), st.integers(1, 40))
def test_the_count_is_exact_and_at_most_one_cluster_is_split(clusters, limit):
    tasks = [question(f"{c}.{n}", type, f"c{c}") for c, (size, type) in enumerate(clusters) for n in range(size)]
    chosen, sizes = select(tasks, limit=limit), Counter(task.unit for task in tasks)
    assert len(ids(chosen)) == len(chosen) == min(limit, len(tasks))
    assert sum(count < sizes[unit] for unit, count in Counter(task.unit for task in chosen).items()) <= 1


def test_no_cluster_is_split_where_whole_ones_fit():
    tasks = [question(f"{c}.{n}", ("mcq", "exam")[c % 2], f"c{c}") for c in range(20) for n in range(3)]
    assert list(Counter(task.unit for task in select(tasks, limit=9)).values()) == [3, 3, 3]


def test_where_applies_before_limit():
    assert [task.slices["acuity"] for task in select(PUBLISHED_MIX, ["Acuity=High-Acuity"], 5)] == ["high_acuity"] * 5


def test_keys_narrow_and_values_of_one_key_widen():
    where = ["acuity=emergent", "language=es", "acuity=non_acute"]
    assert ids(select(PUBLISHED_MIX, where)) == {"emergent0", "non_acute0"}
    assert ids(select([question("a"), question("b", "exam")], ["type=exam"])) == {"b"}


@pytest.mark.parametrize(
    ("where", "limit", "message"),
    [
        (["topic=sleep"], None, "no task has 'topic'. The keys are: acuity, id, language"),
        (["acuity"], None, "write KEY=VALUE"),
        (["acuity=urgent"], None, "values of acuity are: emergent, high_acuity, non_acute"),
        (["id=emergent1", "language=es"], None, "with id=emergent1, the values of language are: en"),
        ([], 0, "1 or more"),
    ],
)
def test_a_selection_that_cannot_be_made_lists_what_exists(where, limit, message):
    with pytest.raises(MindgaugeError, match=message):
        select(PUBLISHED_MIX, where, limit)
