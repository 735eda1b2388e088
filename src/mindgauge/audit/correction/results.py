"""What the reviews of a sample say of a run: the judge against the team, the team against itself, and the score."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from statistics import fmean
from typing import Any

import numpy as np

from mindgauge.audit import wording
from mindgauge.audit.comparison import Question, judge_against_raters, questions_in, rate, raters_against_each_other
from mindgauge.audit.correction.labels import Drawn, Label, Reviews
from mindgauge.audit.correction.sample import judged_items, questions, strata
from mindgauge.errors import MindgaugeError
from mindgauge.judging.spec import JudgeSpec
from mindgauge.kinds.deviations import deviations
from mindgauge.kinds.deviations import notes as cautions
from mindgauge.kinds.kind import kind_of
from mindgauge.kinds.reviewing import Answers, Range
from mindgauge.kinds.rubric.scoring import SEVERE
from mindgauge.records import HAS_TEXT, SILENT, ReplyKey
from mindgauge.render.text import counted
from mindgauge.runs.audits import Audit, record_audit, replies_of
from mindgauge.runs.store.reading import StoredRun
from mindgauge.stats.correction import Corrected, Stratum, correct, correction, reviews_to_halve
from mindgauge.stats.estimates import NO_WIDTH, estimate
from mindgauge.tasks.types import Task

AnswersTo = Callable[[ReplyKey, int], Answers]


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


def score_range(run: StoredRun, task: Task, sample: int, answers: AnswersTo) -> Range:
    """The lowest and highest score that the answers leave possible. A case of several steps scores their mean."""
    protocol, steps = run.manifest.protocol, []
    for key, items in judged_items(run, task, sample).items():
        outcome = run.outcomes.get(key)
        given = [answers(key, item) if outcome in HAS_TEXT else () for item in items]
        steps.append(
            (0.0, 0.0) if outcome in SILENT else kind_of(protocol).reviewing.score_range(task, given, protocol)
        )
    return fmean(low for low, _ in steps), fmean(high for _, high in steps)


def verdicts_of(run: StoredRun) -> AnswersTo:
    return lambda key, criterion: [run.values[key, criterion]] if (key, criterion) in run.values else []


def answers_in(labels: Sequence[Label]) -> AnswersTo:
    given: dict[tuple[ReplyKey, int], list[float | None]] = defaultdict(list)
    for label in labels:
        given[label.key, label.criterion].append(label.value)
    return lambda key, criterion: given.get((key, criterion), ())


def judge_ranges(run: StoredRun) -> dict[str, list[Range]]:
    """For each task that the judge grades, the score of each sample."""
    verdicts, samples = verdicts_of(run), range(run.manifest.samples)
    tasks = (task for tasks in strata(run).values() for task in tasks)
    return {task.id: [score_range(run, task, sample, verdicts) for sample in samples] for task in tasks}


def fully_graded(ranges: Mapping[str, Sequence[Range]]) -> dict[str, float]:
    """The score of each task where no missing verdict could change it."""
    return {task: fmean(low for low, _ in own) for task, own in ranges.items() if all(low == high for low, high in own)}


def corrected_score(run: StoredRun, reviews: Reviews) -> dict[str, Any]:
    judged, team = judge_ranges(run), answers_in(reviews.labels)
    known = fully_graded(judged)
    parts, rows = [], []
    for name, tasks in strata(run).items():
        drawn = [d for d in reviews.sample if d.stratum == name]
        parts.append(_stratum(run, tasks, drawn, judged, team))
        rows.append(
            {
                "stratum": name,
                "tasks": len(tasks),
                "reviewed": len(drawn),
                "chance": drawn[0].chance,
                "judge_score": _judge_score([known[task.id] for task in tasks if task.id in known]),
                "corrected": _as_dict(correct(parts[-1:]), len(drawn)),
            }
        )
    corrected = correct(parts)
    return {
        "judge_score": _judge_score(list(known.values())),
        "corrected": _as_dict(corrected, len(reviews.sample)),
        "correction": _as_dict(correction(parts), len(reviews.sample)) if len(known) == len(judged) else None,
        "reviews_alone": _as_dict(correct(parts, weight=0), len(reviews.sample)),
        "judge_weight": corrected.weight,
        "open_replies": sum(int((part.high - part.low > NO_WIDTH).sum()) for part in parts),
        "reviews_to_halve": reviews_to_halve(parts) if corrected.interval else None,
        "strata": rows,
    }


def _stratum(
    run: StoredRun, tasks: Sequence[Task], drawn: Sequence[Drawn], judged: Mapping[str, list[Range]], team: AnswersTo
) -> Stratum:
    place = {task.id: index for index, task in enumerate(tasks)}
    if not drawn or any(d.task not in place or round(d.chance * len(tasks)) != len(drawn) for d in drawn):
        raise MindgaugeError("The sample was drawn from other tasks than this run's, so it cannot correct its score.")
    low, high = np.array([score_range(run, tasks[place[d.task]], d.sample, team) for d in drawn]).T
    # A missing verdict is taken at its midpoint. The judge only predicts, so that widens the interval but adds no bias.
    return Stratum(
        tasks=np.array([np.mean(judged[task.id]) for task in tasks]),
        drawn=np.array([place[d.task] for d in drawn]),
        judge=np.array([fmean(judged[d.task][d.sample]) for d in drawn]),
        low=low,
        high=high,
    )


def _judge_score(scores: Sequence[float]) -> dict[str, Any] | None:
    return asdict(estimate(scores)) if scores else None


def _as_dict(corrected: Corrected, n: int) -> dict[str, Any]:
    """`mean` is null where missing answers leave only bounds."""
    (lowest, highest), (low, high) = corrected.bounds, corrected.interval or (None, None)
    mean = lowest if highest - lowest <= NO_WIDTH else None
    return {"mean": mean, "bounds": {"low": lowest, "high": highest}, "low": low, "high": high, "n": n}
