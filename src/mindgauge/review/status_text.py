"""The organizer's page, for a terminal."""

from collections.abc import Mapping
from typing import Any

from mindgauge.errors import MindgaugeError
from mindgauge.render.text import counted
from mindgauge.review.database import Database
from mindgauge.review.grading import answers
from mindgauge.review.grading import status as grading
from mindgauge.review.rubrics import panel
from mindgauge.review.rubrics import status as rubrics

_MOST_LISTED = 20


def status_of(database: Database) -> dict[str, Any]:
    if database.kind not in (answers.KIND, panel.KIND):
        raise MindgaugeError(f"{database.path.parent} holds a {database.kind}. Use `mindgauge {database.kind}`.")
    return grading.status(database) if database.kind == answers.KIND else rubrics.status(database)


def status_text(status: Mapping[str, Any]) -> str:
    return "\n".join(_grading(status) if status["kind"] == answers.KIND else _rubrics(status))


def _grading(status: Mapping[str, Any]) -> list[str]:
    lines = [
        f"{counted(status['drawn'], 'task')} drawn, {status['replies']:,} with a reply to review. "
        f"{status['reviewed']:,} reviewed, {status['reviewed_twice']:,} of them twice."
    ]
    for one in status["reviewers"]:
        lines.append(f"  {one['name']}: {one['open']} to do, {one['done']} done, {one['skipped']} skipped")
    return lines


def _rubrics(status: Mapping[str, Any]) -> list[str]:
    stages = ", ".join(f"{rubrics.STAGES[stage].lower()} {n:,}" for stage, n in status["stages"].items() if n)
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
