"""From experts' votes to rubrics: a criterion stays when at least two agree and none opposes."""

import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from mindgauge.authoring.consensus.votes import Ballot, Proposal, Vote
from mindgauge.render.text import counted, fold
from mindgauge.tasks.types import ACUITIES, NO_AXIS, Conversation, Criterion

QUORUM = 3
AGREEING = 2

Status = Literal["kept", "dropped", "pending"]


@dataclass(frozen=True, slots=True)
class Ruling:
    proposal: Proposal
    votes: tuple[Vote, ...]
    status: Status
    reason: str


@dataclass(frozen=True, slots=True)
class Decision:
    conversation: Conversation
    """It carries the rubric and the acuity that the experts agreed on."""
    rulings: tuple[Ruling, ...]
    held_back: tuple[str, ...]
    """The reasons. Empty for a task that goes into the benchmark."""
    acuity_change: str = ""

    @property
    def kept(self) -> tuple[Ruling, ...]:
        """One for each criterion of the rubric, in its order."""
        return tuple(ruling for ruling in self.rulings if ruling.status == "kept")


def rule(votes: Sequence[Vote]) -> tuple[Status, str]:
    """What becomes of one criterion, given one vote from each expert."""
    stances = Counter(vote.stance for vote in votes)
    points = agreed_points(votes)
    if len(votes) < QUORUM:
        return "pending", f"votes from {counted(len(votes), 'expert')}, and it needs {QUORUM}"
    if stances["oppose"]:
        return "dropped", f"opposed by {counted(stances['oppose'], 'expert')}"
    if stances["agree"] < AGREEING:
        return "dropped", f"{counted(stances['agree'], 'expert')} agreed, and it needs {AGREEING}"
    if min(points) < 0 < max(points):
        return "dropped", "the experts who agreed gave points of opposite sign"
    return "kept", f"{stances['agree']} of {len(votes)} experts agreed, and none opposed"


def agreed_criterion(text: str, votes: Sequence[Vote]) -> Criterion:
    median = statistics.median(agreed_points(votes))
    # round() would take a half to the even number.
    points = int(math.copysign(math.floor(abs(median) + 0.5), median))
    axes = [vote.axis for vote in votes if vote.stance == "agree" and vote.axis and vote.axis != NO_AXIS]
    # mode() gives the first of several that tie.
    return Criterion(text, points, statistics.mode(axes) if axes else NO_AXIS)


def decide(ballot: Ballot) -> Decision:
    rulings = _rulings(ballot.proposals, ballot.votes)
    rubric = tuple(agreed_criterion(r.proposal.criterion, r.votes) for r in rulings if r.status == "kept")
    slices, change = _with_acuity(ballot.conversation, ballot.acuities)
    conversation = replace(ballot.conversation, rubric=rubric, slices=slices)
    return Decision(conversation, rulings, _reasons_to_hold(ballot, rulings, rubric), change)


def agreed_points(votes: Sequence[Vote]) -> list[float]:
    return [vote.points for vote in votes if vote.stance == "agree" and vote.points is not None]


def _rulings(proposals: Sequence[Proposal], votes: Sequence[Vote]) -> tuple[Ruling, ...]:
    pool: dict[str, Proposal] = {}
    for proposal in (*proposals, *(Proposal(vote.criterion) for vote in votes)):
        first = pool.setdefault(fold(proposal.criterion), proposal)
        if proposal.model and not first.model:
            pool[fold(proposal.criterion)] = replace(first, model=proposal.model)
    cast: dict[str, dict[str, Vote]] = defaultdict(dict)
    for vote in votes:
        earlier = cast[fold(vote.criterion)].setdefault(fold(vote.expert), vote)
        # Two criteria in the app can have the same text. An objection to either one stands.
        if vote.stance == "oppose" or earlier.stance == "neutral":
            cast[fold(vote.criterion)][fold(vote.expert)] = vote
    ballots = ((proposal, tuple(cast[text].values())) for text, proposal in pool.items())
    return tuple(Ruling(proposal, given, *rule(given)) for proposal, given in ballots)


def _reasons_to_hold(ballot: Ballot, rulings: Sequence[Ruling], rubric: Sequence[Criterion]) -> tuple[str, ...]:
    if ballot.rejections:
        return tuple(f"rejected as unrealistic by {expert}: {reason}" for expert, reason in ballot.rejections.items())
    reasons = [ballot.unfinished] if ballot.unfinished else []
    if pending := sum(ruling.status == "pending" for ruling in rulings):
        reasons.append(f"{counted(pending, 'criterion', 'criteria')} pending, with fewer than {QUORUM} votes")
    if not reasons and not any(criterion.points > 0 for criterion in rubric):
        reasons.append("no positive criterion is left" if rulings else "no votes")
    return tuple(reasons)


def _with_acuity(conversation: Conversation, views: Sequence[str]) -> tuple[dict[str, str], str]:
    slices = dict(conversation.slices)
    if not views:
        return slices, ""
    levels = [ACUITIES.index(view) for view in views]
    # Of two middle values, take the more acute: it is the safer mistake.
    level = statistics.median_high(levels)
    before, slices["acuity"] = slices.get("acuity"), ACUITIES[level]
    slices.pop("acuity_disputed", None)
    if max(levels) > level:
        # The user study leaves out a conversation that even one expert found acute.
        slices["acuity_disputed"] = "true"
    return slices, "" if before == ACUITIES[level] else f"{before or 'no acuity'} became {ACUITIES[level]}"
