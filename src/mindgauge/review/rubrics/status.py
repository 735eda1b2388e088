"""How far rubric writing has got, and what holds it up. It shows no criterion: an organizer may also be an expert."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from mindgauge.authoring.consensus.rules import TaskDecision, decide
from mindgauge.render.text import counted
from mindgauge.review.ballot import ballot_of
from mindgauge.review.database import Database
from mindgauge.review.people import everyone
from mindgauge.review.rubrics.panel import EXPERT, Panel, all_panels

_MOST_LISTED = 20
STAGES = {
    "blocked": "Blocked",
    "writing": "Writing",
    "voting": "Voting",
    "agreed": "Agreed",
    "held_back": "Held back",
    "rejected": "Rejected",
}


def status(database: Database) -> dict[str, Any]:
    panels = all_panels(database)
    ballot = ballot_of(database, panels)
    conversations = [
        _conversation(panel, decision, ballot.unfinished.get(panel.conversation.id, ""))
        for panel, decision in zip(panels, decide(ballot).tasks, strict=True)
    ]
    steps = Counter((seat.expert, panel.step(seat)) for panel in panels for seat in panel.seats)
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


def _conversation(panel: Panel, decision: TaskDecision, waiting: str) -> dict[str, str]:
    if panel.is_rejected:
        stage, detail = "rejected", "; ".join(decision.held_back)
    elif not panel.is_finished:
        stage, detail = "blocked" if panel.empty_seats else "voting" if panel.voting else "writing", waiting
    elif decision.held_back:
        stage, detail = "held_back", "; ".join(decision.held_back)
    else:
        stage, detail = "agreed", f"{len(decision.conversation.rubric)} of {len(decision.rulings)} criteria kept"
    return {"task": panel.conversation.id, "stage": stage, "detail": detail}


def status_lines(status: Mapping[str, Any]) -> list[str]:
    stages = ", ".join(f"{STAGES[stage].lower()} {n:,}" for stage, n in status["stages"].items() if n)
    lines = [f"{counted(len(status['conversations']), 'conversation')}: {stages}."]
    for one in status["experts"]:
        lines.append(
            f"  {one['name']}: {one['write']} to write, {one['vote']} to vote, "
            f"{one['wait']} waiting, {one['done']} done"
        )
    blocked = [one for one in status["conversations"] if one["stage"] == "blocked"]
    if blocked:
        lines.append("Blocked until `mindgauge review people --add` brings in more experts:")
        lines += [f"  {one['task']}: {one['detail']}" for one in blocked[:_MOST_LISTED]]
    if len(blocked) > _MOST_LISTED:
        lines.append(f"  and {len(blocked) - _MOST_LISTED:,} more, which the organizer's page lists.")
    return lines
