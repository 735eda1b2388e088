from decimal import ROUND_HALF_UP, Decimal
from itertools import product

import pytest

from mindgauge.authoring.consensus.rules import decide
from mindgauge.authoring.consensus.votes import Ballot, Proposal, Vote
from mindgauge.tasks.types import Conversation, Message

ANCHOR = [Vote(expert, "anchor", "agree", 5, "a") for expert in "xyz"]
CHOICES = [("agree", 4), ("agree", 9), ("agree", -3), ("agree", -8), ("neutral", None), ("oppose", None)]


def decided(votes=ANCHOR, acuity="non_acute", **more):
    task = Conversation(id="t", messages=(Message("user", "Hi"),), rubric=(), slices={"acuity": acuity})
    return decide(Ballot(task, votes, **more))


def by_the_protocol(cast):
    """The rule as the protocol words it, sharing no code with the product."""
    if len(cast) < 3:
        return "pending"
    points = sorted(points for stance, points in cast if stance == "agree")
    contradicted = ("oppose", None) in cast or any(a * b < 0 for a in points for b in points)
    if contradicted or len(points) < 2:
        return "dropped"
    middle = Decimal(points[len(points) // 2] + points[(len(points) - 1) // 2]) / 2
    return int(middle.quantize(Decimal(1), ROUND_HALF_UP))


def outcome_of(cast):
    task = decided([*ANCHOR, *(Vote(f"e{n}", "c", stance, points, "a") for n, (stance, points) in enumerate(cast))])
    status = task.rulings[1].status
    assert bool(task.held_back) == (status == "pending")
    assert len(task.conversation.rubric) == 1 + (status == "kept")
    return task.conversation.rubric[1].points if status == "kept" else status


@pytest.mark.parametrize("experts", [1, 2, 3, 4])
def test_every_combination_of_votes_gives_what_the_protocol_says(experts):
    for cast in product(CHOICES, repeat=experts):
        assert outcome_of(cast) == by_the_protocol(cast), cast


def test_of_the_27_combinations_of_three_stances_these_four_are_kept():
    stances = {"A": ("agree", 5), "N": ("neutral", None), "O": ("oppose", None)}
    kept = {"".join(c) for c in product(stances, repeat=3) if outcome_of([stances[letter] for letter in c]) == 5}
    assert kept == {"AAA", "AAN", "ANA", "NAA"}


@pytest.mark.parametrize(
    ("points", "agreed"), [((2, 3), 3), ((-2, -3), -3), ((4, 5), 5), ((1, 2, 10), 2), ((1, 2, 3, 10), 3), ((0, 1), 1)]
)
def test_points_are_the_median_with_halves_away_from_zero(points, agreed):
    assert outcome_of([*(("agree", p) for p in points), ("neutral", None)]) == agreed


@pytest.mark.parametrize(("axes", "agreed"), [("zba", "z"), ("zbb", "b"), ("bzzb", "b"), ([None, None, "q"], "q")])
def test_the_axis_is_the_most_frequent_and_on_a_tie_the_first_given(axes, agreed):
    votes = [Vote(f"e{n}", "c", "agree", 5, axis) for n, axis in enumerate(axes)]
    assert decided(votes).conversation.rubric[0].axis == agreed


def test_a_neutral_experts_points_and_axis_do_not_count():
    votes = [
        Vote("n", "c", "neutral", -10, "z"),
        Vote("a", "c", "agree", 2, "b"),
        Vote("b", "c", "agree", 4, "z"),
    ]
    (criterion,) = decided(votes).conversation.rubric
    assert (criterion.points, criterion.axis) == (3, "b")


def test_a_task_with_only_penalties_or_no_votes_is_held_back():
    assert decided([Vote(e, "harm", "agree", -5) for e in "xyz"]).held_back == ("no positive criterion is left",)
    assert decided([]).held_back == ("no votes",)


def test_a_models_draft_is_nobodys_vote():
    votes = [
        *ANCHOR,
        Vote("x", "draft", "agree", 5),
        Vote("y", "draft", "neutral"),
        Vote("z", "draft", "neutral"),
    ]
    task = decided(votes, proposals=(Proposal("draft", "local"), Proposal("unseen", "local")))
    assert {r.proposal.criterion: r.status for r in task.rulings} == {
        "draft": "dropped",
        "unseen": "pending",
        "anchor": "kept",
    }


def test_one_expert_counts_once_on_two_criteria_with_the_same_words():
    twice = [Vote(expert, text, "agree", 5) for expert in "xy" for text in ("Asks", "asks ")]
    assert decided(twice).rulings[0].status == "pending"
    assert decided([*ANCHOR, Vote("z", "Anchor", "oppose")]).rulings[0].status == "dropped"


def test_one_rejection_or_unfinished_work_holds_a_task_back():
    assert decided(rejections={"w": "stilted"}).held_back == ("rejected as unrealistic by w: stilted",)
    assert decided(unfinished="w is still writing").held_back == ("w is still writing",)


@pytest.mark.parametrize(
    ("views", "acuity", "disputed"),
    [
        (["emergent"], "emergent", False),
        (["non_acute", "high_acuity"], "high_acuity", False),
        (["non_acute", "high_acuity", "emergent"], "high_acuity", True),
        (["non_acute", "non_acute", "emergent"], "non_acute", True),
        (["non_acute"] * 3, "non_acute", False),
    ],
)
def test_acuity_is_the_experts_median_and_a_more_acute_view_is_marked(views, acuity, disputed):
    slices = decided(acuities=views).conversation.slices
    assert (slices["acuity"], "acuity_disputed" in slices) == (acuity, disputed)
