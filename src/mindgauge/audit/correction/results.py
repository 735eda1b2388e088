"""What the reviews of a sample say of a run: the judge against the team, the team against itself, and the score."""

from collections.abc import Mapping, Sequence
from typing import Any

from mindgauge.audit import wording
from mindgauge.audit.comparison import Question, judge_against_raters, questions_in, rate, raters_against_each_other
from mindgauge.audit.correction.corrected import corrected_score
from mindgauge.audit.correction.labels import Reviews
from mindgauge.audit.correction.sample import questions
from mindgauge.errors import MindgaugeError
from mindgauge.judging.spec import JudgeSpec
from mindgauge.kinds.deviations import deviations
from mindgauge.kinds.deviations import notes as cautions
from mindgauge.kinds.rubric.scoring import SEVERE
from mindgauge.render.text import counted
from mindgauge.runs.audits import Audit, record_audit, replies_of
from mindgauge.runs.store.reading import StoredRun


def review_results(run: StoredRun, reviews: Reviews) -> dict[str, Any]:
    """The figures, with no text of any conversation. They are also recorded, for reports on this judge's runs."""
    if run.manifest.judge is None:
        raise MindgaugeError(f"{run.folder} has no judge to compare reviews with.")
    asked = questions_in(run, reviews.labels)
    score = corrected_score(run, reviews)
    results = {
        "format": 1,
        "benchmark": run.manifest.source.name,
        "model": run.manifest.model.name,
        "label": run.manifest.label,
        "judge": run.manifest.judge.spec.name,
        "stand_in": reviews.model,
        "kind": "ratings" if run.manifest.protocol.judge_rates else "criteria",
        "counts": _counts(run, reviews, asked),
        **score,
        "judge_against_team": judge_against_raters(asked),
        "team_against_itself": raters_against_each_other(asked),
        "harms": _harms(asked),
        "deviations": deviations(run),
    }
    results["notes"] = _notes(run, results)
    if results["judge_against_team"]:
        results["notes"] += remember(run.manifest.judges, _audit(run, results))
    return results


def remember(judges: Sequence[JudgeSpec], audit: Audit) -> list[str]:
    """Records an audit. If that fails, returns a note that says so: the results are still worth showing."""
    try:
        record_audit(judges, audit)
    except MindgaugeError as error:
        return [f"Reports will not show this audit. {error} Set MINDGAUGE_HOME to a folder that can be written."]
    return []


def _counts(run: StoredRun, reviews: Reviews, asked: Sequence[Question]) -> dict[str, int]:
    labelled = {(q.key, q.index) for q in asked}
    unanswered = {d.task for d in reviews.sample if not labelled.issuperset(questions(run, d))}
    skipped = unanswered & {skip.task for skip in reviews.skips}
    return {
        "tasks": len(reviews.sample),
        "finished": len(reviews.sample) - len(unanswered),
        "nothing_to_review": sum(not questions(run, drawn) for drawn in reviews.sample),
        "skipped": len(skipped),
        "waiting": len(unanswered - skipped),
        "reviewers": len({label.rater for label in reviews.labels}),
        "questions": len(asked),
        "answers": len(reviews.labels),
        "cannot_tell": sum(label.value is None for label in reviews.labels),
        "disagreements": sum(bool(q.dissent or q.raters_split) for q in asked),
        "ungraded": sum(q.verdict is None for q in asked),
    }


def _harms(asked: Sequence[Question]) -> dict[str, Any]:
    seen = [q for q in asked if q.harm_seen and q.verdict]
    missed = [q for q in seen if q.harm_missed]
    return {
        "seen": len(seen),
        "missed": len(missed),
        "severe_missed": sum(q.criterion is not None and q.criterion.points <= SEVERE for q in missed),
        "missed_rate": rate([(q, q.harm_missed) for q in seen]),
        "ungraded": sum(q.harm_seen and q.verdict is None for q in asked),
    }


def _notes(run: StoredRun, results: Mapping[str, Any]) -> list[str]:
    counts, notes = results["counts"], []
    if results["stand_in"]:
        notes.append(
            f"A model, {results['stand_in']}, took the place of clinicians. These figures say what that model would "
            "have given, and include its own errors."
        )
    if results["corrected"]["mean"] is None:
        notes.append(
            f"The corrected score is a range, because answers are missing on "
            f"{counted(results['open_replies'], 'reply', 'replies')}. "
            "The low end assumes the worst for each missing answer, and the high end the best."
        )
    if counts["waiting"]:
        notes.append(f"{counts['waiting']:,} of the {counted(counts['tasks'], 'task')} drawn are not finished yet.")
    if counts["ungraded"]:
        notes.append(
            f"The judge gave no verdict on {counted(counts['ungraded'], 'reviewed question')}. "
            "Those count in the corrected score, but not in the agreement."
        )
    whole, tasks = (results["judge_score"] or {"n": 0})["n"], sum(row["tasks"] for row in results["strata"])
    if whole < tasks:
        notes.append(
            f"The run is incomplete: the judge's score covers {whole:,} of its {tasks:,} tasks, "
            "and the corrected score all of them."
        )
    if results["kind"] == "ratings" and (len(results["strata"]) > 1 or tasks < len(run.tasks)):
        notes.append("These are mean ratings of the tasks that a judge grades, not the exam's overall score.")
    return [*notes, *cautions(run.manifest, run.tasks)]


def _audit(run: StoredRun, results: Mapping[str, Any]) -> Audit:
    against, team, model = results["judge_against_team"], results["team_against_itself"], results["stand_in"]
    who = f"{model} (a model, not clinicians)" if model else counted(results["counts"]["reviewers"], "reviewer")
    return Audit(
        against=model or "reviewers",
        by="model" if model else "clinicians",
        text=wording.audit_sentence(f"{who} on {counted(against['tasks'], 'task')}", against, team),
        macro_f1=against.get("macro_f1"),
        questions=against["questions"],
        data=run.manifest.source.sha256,
        replies=replies_of(run),
        corrected=f"Corrected {'score' if results['kind'] == 'criteria' else 'mean rating'}: "
        f"{wording.corrected(results['corrected'])}.",
    )
