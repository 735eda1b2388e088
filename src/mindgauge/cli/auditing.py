"""Runs an audit, and prints what it found."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import typer

from mindgauge.audit.clinicians import results as clinicians
from mindgauge.audit.correction import report, stronger_judge
from mindgauge.audit.correction.labels import Label
from mindgauge.audit.physicians import results as physicians
from mindgauge.audit.probes import perturbations as probes
from mindgauge.cli.output import INCOMPLETE, print_either, tell
from mindgauge.cli.running import show_forecast
from mindgauge.errors import MindgaugeError
from mindgauge.kinds.plans import forecast_plan, plan_resume, run_plan
from mindgauge.render.files import write_text
from mindgauge.render.text import counted
from mindgauge.reports.progress import watched
from mindgauge.reports.run.wording import spend_line
from mindgauge.review.grading.labels import load_reviews
from mindgauge.runs.engine.pace import Pace
from mindgauge.runs.plan import Plan
from mindgauge.runs.store.reading import StoredRun, resume_command


def run_audit(
    plan: Plan, out: Path | None, pace: Pace, as_json: bool, html: Path | None = None, audited: StoredRun | None = None
) -> None:
    if pace.dry_run:
        show_forecast(watched(forecast_plan(plan, out, pace)), as_json)
    else:
        show(watched(run_plan(plan, out, pace)), as_json, html, audited)


def resume(run: StoredRun, pace: Pace, *, as_json: bool) -> None:
    if not run.outcomes:
        raise MindgaugeError(f"{run.folder} was stopped before its replies were stored. Repeat the audit's command.")
    run_audit(plan_resume(run), run.folder, pace, as_json)


def show(audit: StoredRun, as_json: bool, html: Path | None = None, audited: StoredRun | None = None) -> None:
    """`audited` is the run that a stronger judge corrects, if it is open already. Exits 3 if verdicts are missing."""
    page = None
    match audit.manifest.extra["audit"]:
        case "judge" if audit.manifest.extra["label set"] == clinicians.NAME:
            asked = clinicians.rated_questions(audit)
            result = clinicians.rated_results(audit, asked)
            text, page = clinicians.rated_text(result, asked), partial(clinicians.rated_page, audit, asked)
        case "judge":
            asked = physicians.labelled_questions(audit)
            result = physicians.public_results(audit, asked)
            text, page = physicians.public_text(result, audit, asked), partial(physicians.public_page, audit, asked)
        case "correct":
            run = audited or stronger_judge.audited_run(audit)
            reviews, result = stronger_judge.correction_results(run, audit)
            text, page = report.results_text(result), partial(report.results_page, run, reviews)
        case "probe":
            text = probes.probes_text(result := probes.probe_results(audit))
        case _:
            text = probes.modes_text(result := probes.modes_results(audit))
    if html and page:
        write_text(html, page(result))
        tell(f"Wrote {html}")
    spent = spend_line({**audit.usage, "model": None, "calls_in_batches": len(audit.in_batches)})
    print_either(result, f"{text}\n{spent}\n\nAudit folder: {audit.folder}", as_json)
    if not result["complete"]:
        detail = next((detail for _, detail in audit.verdict_gaps.values() if detail), "")
        example = f" For example: {' '.join(detail.split())[:300]}" if detail else ""
        tell(f"This audit is incomplete: {counted(result['ungraded'], 'verdict')} ungraded.{example}")
        tell(f"To retry what failed: {resume_command(Path(result['folder']))}")
        raise typer.Exit(INCOMPLETE)


def labels_by_origin(runs: Sequence[StoredRun], places: Sequence[Path]) -> dict[str, list[Label]]:
    """The labels in the runs' own folders and in `places`, pooled for each set of replies."""
    found = [(run.origin, reviews.labels) for run in runs if (reviews := load_reviews(run, run.folder))]
    pooled: dict[str, dict[object, Label]] = {}
    for origin, labels in [*found, *(_review_of_one(runs, place) for place in places)]:
        # One reviewer counts once, also where a review is named twice or was copied with its run.
        pooled.setdefault(origin, {}).update({(label.rater, label.key, label.criterion): label for label in labels})
    return {origin: list(labels.values()) for origin, labels in pooled.items()}


def _review_of_one(runs: Sequence[StoredRun], place: Path) -> tuple[str, Sequence[Label]]:
    cause = "It holds no review."
    for run in runs:
        try:
            if reviews := load_reviews(run, place):
                return run.origin, reviews.labels
        except MindgaugeError as error:
            cause = str(error)
    raise MindgaugeError(f"--review {place} fits none of these runs. {cause}")
