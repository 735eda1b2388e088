"""Runs an audit, and prints what it found."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from mindgauge.cli.output import INCOMPLETE, print_json, say, tell
from mindgauge.cli.running import show_forecast
from mindgauge.errors import MindgaugeError

if TYPE_CHECKING:
    from mindgauge.audit.correction.labels import Reviews
    from mindgauge.runs.engine.pace import Pace
    from mindgauge.runs.plan import Plan
    from mindgauge.runs.store.reading import StoredRun


def run_audit(
    plan: "Plan",
    out: Path | None,
    pace: "Pace",
    as_json: bool,
    html: Path | None = None,
    audited: "StoredRun | None" = None,
) -> None:
    from mindgauge.kinds.running import forecast_plan, run_plan
    from mindgauge.reports.progress import watched

    if pace.dry_run:
        show_forecast(watched(forecast_plan(plan, out, pace)), as_json)
    else:
        show(watched(run_plan(plan, out, pace)), as_json, html, audited)


def show(audit: "StoredRun", as_json: bool, html: Path | None = None, audited: "StoredRun | None" = None) -> None:
    """Exits 3 where verdicts are missing."""
    from mindgauge.audit.findings import findings
    from mindgauge.render.files import write_text
    from mindgauge.reports.run.wording import spend_line

    found = findings(audit, audited)
    if html:
        if found.page is None:
            raise MindgaugeError("This kind of audit has no page. Leave out --html.")
        write_text(html, found.page())
        tell(f"Wrote {html}")
    if as_json:
        print_json(found.result)
    else:
        spent = spend_line({**audit.usage, "model": None, "calls_in_batches": len(audit.in_batches)})
        say(f"{found.text}\n{spent}\n\nAudit folder: {audit.folder}")
    if not found.result["complete"]:
        tell(_incompleteness(audit, found.result))
        raise typer.Exit(INCOMPLETE)


def reviews_by_origin(runs: Sequence["StoredRun"], places: Sequence[Path]) -> dict[str, "Reviews"]:
    """The labels in the runs' own folders and in `places`, pooled for each set of replies."""
    from dataclasses import replace

    from mindgauge.review.grading.labels import load_reviews

    pooled: dict[str, Reviews] = {}
    found = [(run, reviews) for run in runs if (reviews := load_reviews(run, run.folder))]
    for run, reviews in [*found, *(_review_of_one(runs, place) for place in places)]:
        earlier = pooled.get(run.origin, reviews).labels
        # One reviewer counts once, also where a review is named twice or was copied with its run.
        labels = {(label.rater, label.key, label.criterion): label for label in (*earlier, *reviews.labels)}
        pooled[run.origin] = replace(reviews, labels=tuple(labels.values()))
    return pooled


def _review_of_one(runs: Sequence["StoredRun"], place: Path) -> tuple["StoredRun", "Reviews"]:
    from mindgauge.review.grading.labels import load_reviews

    cause = "It holds no review."
    for run in runs:
        try:
            if reviews := load_reviews(run, place):
                return run, reviews
        except MindgaugeError as error:
            cause = str(error)
    raise MindgaugeError(f"--review {place} fits none of these runs. {cause}")


def _incompleteness(audit: "StoredRun", result: Mapping[str, Any]) -> str:
    from mindgauge.render.text import counted
    from mindgauge.runs.store.reading import resume_command

    detail = next((detail for _, detail in audit.verdict_gaps.values() if detail), "")
    example = f" For example: {' '.join(detail.split())[:300]}" if detail else ""
    return (
        f"This audit is incomplete: {counted(result['ungraded'], 'verdict is', 'verdicts are')} ungraded.{example}\n"
        f"To retry what failed: {resume_command(Path(result['folder']))}"
    )
