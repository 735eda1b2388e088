"""The votes as the ballots that `consensus` reads, and the organizer's view of progress."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mindgauge.authoring.consensus.rules import decide
from mindgauge.authoring.consensus.votes import Ballot, Proposal, Vote
from mindgauge.render.text import counted
from mindgauge.render.words import plain
from mindgauge.review.database import Database
from mindgauge.review.people import FORMER, Person, everyone
from mindgauge.review.rubrics.panel import EXPERT, KIND, Panel, all_panels
from mindgauge.review.rubrics.seating import requirement
from mindgauge.tasks.types import ACUITIES

_MOST_LISTED = 20
_NEEDS_ATTENTION = {
    "blocked": "Blocked until `mindgauge review people --add` brings in more experts:",
    "disputed": "An expert found these more urgent than their label says. Read them before you use the benchmark:",
}
STAGES = {
    "blocked": "Blocked",
    "writing": "Writing",
    "voting": "Voting",
    "agreed": "Agreed",
    "disputed": "Urgency disputed",
    "held_back": "Held back",
    "rejected": "Rejected",
}


def load_ballots(path: Path) -> tuple[list[Ballot], str | None]:
    """With the canary of the conversations."""
    with Database.open(path, KIND, read_only=True) as database:
        people = {person.id: person for person in everyone(database)}
        return [_ballot(panel, people) for panel in all_panels(database)], database.get("canary")


def _ballot(panel: Panel, people: Mapping[int, Person]) -> Ballot:
    return Ballot(
        panel.conversation,
        _votes(panel, people),
        proposals=[Proposal(one.text, one.model, tuple(e.text for e in panel.merged_into(one))) for one in panel.pool],
        acuities=[seat.acuity for seat in panel.seats if seat.acuity],
        rejections={people[seat.expert].name: seat.rejection for seat in panel.seats if seat.rejection},
        unfinished="" if panel.is_finished else _waiting_for(panel, people),
    )


def _waiting_for(panel: Panel, people: Mapping[int, Person]) -> str:
    reasons = []
    if panel.empty_seats:
        needs = requirement(panel.conversation)
        reasons.append(f"needs {counted(panel.empty_seats, 'more expert')}" + (f" with {needs}" if needs else ""))
    for step in ("write", "vote"):
        if due := [people[seat.expert].name for seat in panel.sitting if panel.step(seat) == step]:
            reasons.append(f"waiting for {' and '.join(due)} to {step}")
    return "; ".join(reasons)


def _votes(panel: Panel, people: Mapping[int, Person]) -> list[Vote]:
    """In the order given. Left out are votes on a wording that was merged away, since each expert votes on the words
    that would be kept, and the votes of an expert who left before finishing, who must not keep a veto.
    """
    texts, sitting = {entry.id: entry.text for entry in panel.pool}, {seat.expert for seat in panel.sitting}
    return [
        Vote(people[vote.expert].name, texts[vote.criterion], vote.stance, vote.points, vote.axis)
        for vote in panel.votes.values()
        if vote.criterion in texts and vote.expert in sitting and vote.stance and vote.is_complete
    ]


def status(database: Database) -> dict[str, Any]:
    """Shows no criterion, because the organizer may also be an expert."""
    panels, people = all_panels(database), {person.id: person for person in everyone(database)}
    conversations = [_conversation(panel, people) for panel in panels]
    steps = Counter((seat.expert, panel.step(seat)) for panel in panels for seat in panel.seats if not seat.released)
    stages = Counter(conversation["stage"] for conversation in conversations)
    return {
        "kind": database.kind,
        "stages": {stage: stages[stage] for stage in STAGES},
        "experts": [
            {"name": expert.name, **expert.traits}
            | {step: steps[expert.id, step] for step in ("write", "vote", "wait", "done", "passed")}
            for expert in everyone(database, EXPERT)
        ],
        "conversations": conversations,
    }


def _conversation(panel: Panel, people: Mapping[int, Person]) -> dict[str, str]:
    ballot = _ballot(panel, people)
    decision = decide(ballot)
    is_disputed = decision.conversation.slices.get("acuity_disputed") == "true"
    if panel.is_rejected:
        stage, details = "rejected", list(decision.held_back)
    elif not panel.is_finished:
        stage = "blocked" if panel.empty_seats else "voting" if panel.voting else "writing"
        details = [ballot.unfinished]
    elif decision.held_back:
        stage, details = "held_back", list(decision.held_back)
    else:
        stage = "disputed" if is_disputed else "agreed"
        details = [f"{len(decision.conversation.rubric)} of {len(decision.rulings)} criteria kept"]
    if panel.is_finished and is_disputed:
        views = Counter(seat.acuity for seat in panel.seats)
        chosen = ", ".join(f"{views[acuity]} {plain(acuity)}" for acuity in reversed(ACUITIES) if views[acuity])
        details.append(f"labelled {plain(decision.conversation.slices['acuity'])}, but the experts chose {chosen}")
    for seat in panel.seats:
        person = people[seat.expert]
        if seat.rejection and person.role == FORMER:
            details.append(f"add {person.name} again to let them take that back")
        elif stage == "blocked" and seat.passed and not seat.released and person.role == EXPERT:
            details.append(f"{person.name} skipped it, and can take it back")
        elif seat.released and not panel.is_finished and panel.has_begun(seat):
            details.append(f"{person.name}'s unfinished work is kept, and comes back if you add them again for it")
    return {"task": panel.conversation.id, "stage": stage, "detail": "; ".join(details)}


def status_lines(status: Mapping[str, Any]) -> list[str]:
    stages = ", ".join(f"{STAGES[stage].lower()} {n:,}" for stage, n in status["stages"].items() if n)
    lines = [f"{counted(len(status['conversations']), 'conversation')}: {stages}."]
    for one in status["experts"]:
        lines.append(
            f"  {one['name']}: {one['write']} to write, {one['vote']} to vote, "
            f"{one['wait']} waiting, {one['done']} done"
        )
    for stage, heading in _NEEDS_ATTENTION.items():
        if found := [one for one in status["conversations"] if one["stage"] == stage]:
            lines += [heading, *(f"  {one['task']}: {one['detail']}" for one in found[:_MOST_LISTED])]
        if len(found) > _MOST_LISTED:
            lines.append(f"  and {len(found) - _MOST_LISTED:,} more, which the organizer's page lists.")
    return lines
