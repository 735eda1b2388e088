"""What the reviews of a sample say of a run: the judge against the team, the team against itself, and the score."""

from collections.abc import Mapping, Sequence
from typing import Any

from mindgauge.audit import wording
from mindgauge.audit.comparison import Question, questions_in
from mindgauge.audit.correction.labels import Reviews
from mindgauge.audit.correction.sample import questions
from mindgauge.audit.correction.score import corrected_score, has_scores
from mindgauge.audit.findings import judge_figures, remember, with_warnings
from mindgauge.errors import MindgaugeError
from mindgauge.kinds.deviations import deviations
from mindgauge.kinds.deviations import notes as cautions
from mindgauge.render.text import counted
from mindgauge.runs.audits import Audit, data_of, replies_of
from mindgauge.runs.store.reading import StoredRun


def review_results(run: StoredRun, reviews: Reviews) -> dict[str, Any]:
    """The figures, with no text of any conversation. They are also recorded, for reports on this judge's runs."""
    if run.manifest.judge is None:
        raise MindgaugeError(f"{run.folder} has no judge to compare reviews with.")
    asked = questions_in(run, reviews.labels)
    results = {
        "format": 1,
        "benchmark": run.manifest.source.name,
        "model": run.manifest.model.name,
        "label": run.manifest.label,
        "judge": run.manifest.judge.spec.name,
        "stand_in": reviews.model,
        "kind": "ratings" if run.manifest.protocol.judge_rates else "criteria" if has_scores(run) else "dimensions",
        "counts": _counts(run, reviews, asked),
        **corrected_score(run, reviews.sample, asked),
        **judge_figures(asked),
        "deviations": deviations(run),
    }
    results["notes"] = _notes(run, results)
    if results["judge_against_team"]:
        results["notes"] += remember(run.manifest.judges, with_warnings(_audit(run, results), results))
    return results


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
        "answers": sum(len(q.labels) for q in asked),
        "cannot_tell": sum(label.value is None for q in asked for label in q.labels),
        "disagreements": sum(bool(q.dissent or q.raters_split) for q in asked),
        "ungraded": sum(q.verdict is None for q in asked),
    }


def _notes(run: StoredRun, results: Mapping[str, Any]) -> list[str]:
    counts, notes = results["counts"], []
    if results["stand_in"]:
        notes.append(
            f"A model, {results['stand_in']}, took the place of clinicians. These figures say what that model would "
            "have given, and include its own errors."
        )
    if results["kind"] == "dimensions":
        notes.append("A flow's score is not a mean over conversations, so there is no corrected score for the run.")
    if results["unscored_replies"]:
        unscored = counted(results["unscored_replies"], "drawn task")
        notes.append(
            f"By the reviews, no criterion applies to {unscored}. Like the run's score, the corrected score covers "
            "the tasks to which any applies."
            if results["corrected"]
            else "There is no corrected score: by the reviews, no criterion applies to any of the tasks drawn."
        )
    if results["corrected"] and results["corrected"]["mean"] is None:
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
            "Those count in no figure of agreement."
        )
    whole, tasks = (results["judge_score"] or {"n": 0})["n"], sum(row["tasks"] for row in results["strata"])
    if results["open_tasks"]:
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
    name, score = "score" if results["kind"] == "criteria" else "mean rating", results["corrected"]
    return Audit(
        against=model or "reviewers",
        by="model" if model else "clinicians",
        text=wording.audit_sentence(f"{who} on {counted(against['replies'], 'task')}", against, team),
        macro_f1=against.get("macro_f1"),
        questions=against["questions"],
        data=data_of(run),
        replies=replies_of(run),
        corrected=f"Corrected {name}: {wording.corrected(score)}." if score else "",
    )
