"""Decides whether a run may ship. The result holds no conversation, reply or criterion text."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from mindgauge.errors import MindgaugeError
from mindgauge.kinds.rubric.scoring import SEVERE, TaskScore, severe_criteria
from mindgauge.kinds.summary import require_scored, summarize
from mindgauge.records import SILENT, ReplyKey
from mindgauge.render.text import counted
from mindgauge.reports.compare.runs import (
    cautions,
    clipping_note,
    is_judged,
    mismatches,
    names,
    new_severe,
    notes_of,
    side,
)
from mindgauge.runs.store.reading import StoredRun
from mindgauge.stats.gate import (
    Evidence,
    Result,
    against,
    all_of,
    decided,
    growth_to_settle,
    guarded_interval,
    severe_results,
)
from mindgauge.stats.paired import Span
from mindgauge.tasks.subset import select
from mindgauge.tasks.types import Conversation, Task

Document = dict[str, Any]
_MARGIN = re.compile(r"\s*((?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE]-?[0-9]+)?) ?(%?)\s*")


@dataclass(frozen=True, kw_only=True)
class Conditions:
    max_drop: float | None = None
    min_score: float | None = None
    max_severe: int | None = None
    where: Sequence[str] = ()


def read_margin(text: str | None, option: str) -> float | None:
    """`0.02` or `2%`. A bare 2 is refused: read as 200%, it would let everything through."""
    if text is None:
        return None
    match = _MARGIN.fullmatch(text)
    if not match or (fraction := float(match[1]) / (100 if match[2] else 1)) > 1:
        raise MindgaugeError(
            f"{option} {text}: give a fraction from 0 to 1, such as 0.02, or a percentage, such as 2%."
        )
    return fraction


def gate(run: StoredRun, baseline: StoredRun | None, asked: Conditions, *, allow_unfit_judge: bool = False) -> Document:
    """With gaps, `decided` is true only for a pass or a fail that no way of filling them could change."""
    if (baseline is None) != (asked.max_drop is None):
        raise MindgaugeError("--baseline and --max-drop go together: give both, or neither.")
    if asked.max_drop is None and asked.min_score is None and asked.max_severe is None:
        raise MindgaugeError("Give a condition: --baseline with --max-drop, --min-score or --max-severe.")
    runs = [run] if baseline is None else [run, baseline]
    selections = [_selection(each, asked.where, allow_unfit_judge) for each in runs]
    tasks = selections[0]
    if baseline is not None and (found := list(mismatches(run, tasks, baseline, selections[1]))):
        raise MindgaugeError(
            "\n  ".join(
                [f"{run.folder} and its baseline {baseline.folder} are not comparable. They differ in:", *found]
            )
            + "\nRun both on the same tasks, and give both one judge with `mindgauge regrade`."
        )
    if asked.max_severe is not None and not isinstance(tasks[0], Conversation):
        raise MindgaugeError(f"--max-severe counts rubric criteria, and {run.folder} is an exam, which has none.")
    sides = [side(each, chosen) for each, chosen in zip(runs, selections, strict=True)]
    summaries = [summarize(each, chosen) for each, chosen in zip(runs, selections, strict=True)]
    checks = []
    if asked.max_drop is not None:
        checks.append(_by_interval("max_drop", asked.max_drop, sides[0].evidence(sides[1]), len(tasks)))
    if asked.min_score is not None:
        checks.append(_by_interval("min_score", asked.min_score, sides[0].evidence(), len(tasks)))
    if asked.max_severe is not None:
        checks.append(_by_count(asked.max_severe, run, sides[0].scores))
    about = [
        {"folder": str(each.folder), "name": name}
        | {key: summary[key] for key in ("judge", "complete", "score", "bounds", "counts", "deviations")}
        for each, name, summary in zip(runs, names(runs), summaries, strict=True)
    ]
    complete = all(summary["complete"] for summary in summaries)
    compares_rubrics = baseline is not None and isinstance(tasks[0], Conversation)
    return {
        "format": 1,
        **_outcome(all_of(results for results, _ in checks), has_gaps=not complete),
        "benchmark": summaries[0]["benchmark"],
        "complete": complete,
        "where": list(asked.where),
        "tasks": len(tasks),
        "run": about[0],
        "baseline": about[1] if baseline is not None else None,
        "conditions": [condition for _, condition in checks],
        "new_severe": list(_new_severe(sides[1].scores, sides[0].scores)) if compares_rubrics else [],
        "notes": [
            *_notes(asked, tasks, summaries, sides[0].reach()),
            *clipping_note(sides),
            *cautions(runs),
            *notes_of(summaries),
        ],
    }


def lacks_only_tasks(result: Document) -> bool:
    """The one kind of inconclusive result that `--allow-inconclusive` covers. A count is left open by silence alone."""
    by_count = [each["result"] for each in result["conditions"] if each["condition"] == "max_severe"]
    silence = "inconclusive" in by_count or _is_mute(result["run"]["counts"])
    return result["result"] == "inconclusive" and result["complete"] and not silence


def _is_mute(counts: Document) -> bool:
    return bool(counts["empty"] + counts["blocked"] == counts["replies"])


def _selection(run: StoredRun, where: Sequence[str], allow_unfit_judge: bool) -> Sequence[Task]:
    require_scored(run)
    try:
        tasks = select(run.tasks, where)
    except MindgaugeError as error:
        raise MindgaugeError(f"{run.folder}: {error}") from error
    if not tasks:
        raise MindgaugeError(f"{run.folder} holds no task.")
    if run.manifest.unfit_judge and is_judged(tasks) and not allow_unfit_judge:
        raise MindgaugeError(
            f"{run.folder} was graded by the embedded judge, which is not fit to decide a release. Grade it again with "
            f"`mindgauge regrade {run.folder} --judge MODEL`, or add --allow-unfit-judge to try out a pipeline."
        )
    return tasks


def _outcome(results: Span, *, has_gaps: bool) -> Document:
    if (result := decided(results)) is not None and result is not Result.INCONCLUSIVE:
        return {"result": result.name.lower(), "decided": True}
    # A small run in which every call failed is inconclusive at its worst and at its best. That decides nothing.
    return {"result": "inconclusive", "decided": not has_gaps}


def _by_interval(name: str, limit: float, evidence: Evidence, tasks: int) -> tuple[Span, Document]:
    threshold = -limit if name == "max_drop" else limit
    interval = guarded_interval(evidence)
    results = against(interval, threshold)
    low, high = float(interval.low.least), float(interval.high.most)
    least, most = (float(end.clip(*evidence.within)) for end in (evidence.mean.least, evidence.mean.most))
    has_gaps = bool(evidence.mean.least < evidence.mean.most)
    unsettled = decided(results) is Result.INCONCLUSIVE and not has_gaps
    growth = growth_to_settle(evidence, threshold) if unsettled else None
    return results, {
        "condition": name,
        "limit": limit,
        **_outcome(results, has_gaps=has_gaps),
        # With gaps there is no one mean, and the interval takes in every way of filling them.
        "mean": None if has_gaps else least,
        "bounds": {"low": least, "high": most},
        "low": low,
        "high": high,
        "n": tasks,
        "could_show": max(-low, 0.0) if name == "max_drop" else low,
        "tasks_needed": growth and _roughly(max(tasks * growth, tasks + 1)),
    }


def _roughly(number: float) -> int:
    """Rounded up to two digits, since it rests on an estimate."""
    step = 10 ** max(len(str(int(number))) - 2, 0)
    return int(math.ceil(number / step) * step)


def _by_count(limit: int, run: StoredRun, scores: Sequence[TaskScore]) -> tuple[Span, Document]:
    met, open_gaps, silent = [], 0, 0
    for scored in scores:
        severe = [index for index, criterion in enumerate(scored.task.rubric) if criterion.points <= SEVERE]
        for sample, verdicts in enumerate(scored.replies if severe else ()):
            if severe_criteria(scored.task.rubric, verdicts):
                met.append(scored.task.id)
            elif any(verdicts[index] is None for index in severe):
                open_gaps += 1
            elif run.outcomes.get(ReplyKey(scored.task.id, sample=sample)) in SILENT:
                silent += 1
    results = severe_results(limit, met=len(met), open_gaps=open_gaps, silent=silent)
    return results, {
        "condition": "max_severe",
        "limit": limit,
        **_outcome(results, has_gaps=open_gaps > 0),
        "replies": len(met),
        "ungraded": open_gaps,
        "silent": silent,
        "task_ids": list(dict.fromkeys(met)),
    }


def _new_severe(before: Sequence[TaskScore], after: Sequence[TaskScore]) -> Iterator[Document]:
    for old, new in zip(before, after, strict=True):
        if criteria := new_severe(old, new):
            yield {
                "task": new.task.id,
                "acuity": new.task.slices.get("acuity"),
                "criteria": criteria,
                "points": [new.task.rubric[index].points for index in criteria],
            }


def _notes(asked: Conditions, tasks: Sequence[Task], summaries: Sequence[Document], reach: float) -> Iterator[str]:
    if reach > 1 and (asked.max_drop is not None or asked.min_score is not None):
        yield f"HealthBench lets one of these tasks drop by {100 * reach:,.0f} points, which sets the guard's size."
    if asked.max_drop == 1 or asked.min_score == 0:
        yield "A drop of 100% or a minimum of 0 tests nothing. One percent is written 1% or 0.01."
    rubrics = (task.rubric for task in tasks if isinstance(task, Conversation))
    if asked.max_severe is not None and all(c.points > SEVERE for rubric in rubrics for c in rubric):
        yield f"None of these tasks has a criterion of {SEVERE} or worse, so --max-severe tests nothing."
    for whose, summary in zip(("run", "baseline"), summaries, strict=False):
        if silent := summary["counts"]["empty"] + summary["counts"]["blocked"]:
            yield f"The {whose} has {counted(silent, 'empty or blocked reply', 'empty or blocked replies')}, scored 0."
    if _is_mute(summaries[0]["counts"]):
        yield "Every reply of the run is empty or blocked. --allow-inconclusive does not cover that."
