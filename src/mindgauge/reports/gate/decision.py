"""Decides whether a run may ship. The result holds no conversation, reply or criterion text."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from mindgauge.errors import MindgaugeError
from mindgauge.kinds.side import Safety, new_penalties
from mindgauge.kinds.summary import require_scored
from mindgauge.render.text import counted
from mindgauge.reports.compare.comparability import Selection, mismatches, names, shared_notes
from mindgauge.runs.store.reading import StoredRun
from mindgauge.stats.gate import Evidence, Result, against, decided, growth_to_settle, guarded_interval
from mindgauge.stats.paired import Span
from mindgauge.tasks.subset import select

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
    """Where replies or verdicts are missing, `decided` is true only if they could not change a pass or a fail."""
    if (baseline is None) != (asked.max_drop is None):
        raise MindgaugeError("--baseline and --max-drop go together: give both, or neither.")
    if asked.max_drop is None and asked.min_score is None and asked.max_severe is None:
        raise MindgaugeError("Give a condition: --baseline with --max-drop, --min-score or --max-severe.")
    runs = [run] if baseline is None else [run, baseline]
    selections = [_select(each, asked.where, allow_unfit_judge) for each in runs]
    new, old = selections[0], selections[-1]
    if found := list(mismatches(new, old)):
        raise MindgaugeError(
            "\n  ".join([f"{run.folder} and its baseline {old.run.folder} are not comparable. They differ in:", *found])
            + "\nRun both on the same tasks, and give them the same judge with `mindgauge regrade`."
        )
    checks = []
    if asked.max_drop is not None:
        checks.append(_by_interval("max_drop", asked.max_drop, new.side.evidence(old.side), len(new.tasks)))
    if asked.min_score is not None:
        checks.append(_by_interval("min_score", asked.min_score, new.side.evidence(), len(new.tasks)))
    if asked.max_severe is not None:
        if (replies := new.side.safety()) is None:
            raise MindgaugeError(f"--max-severe counts severe penalties, and {run.folder} is an exam, which has none.")
        checks.append(_by_count(asked.max_severe, replies))
    about = [
        {"folder": str(each.run.folder), "name": name}
        | each.json("judge", "complete", "score", "bounds", "counts", "deviations")
        for each, name in zip(selections, names(runs), strict=True)
    ]
    complete = all(each["complete"] for each in about)
    # Every condition must pass, so the worst one decides.
    worst = Span.of(min(float(each.least) for each, _ in checks), min(float(each.most) for each, _ in checks))
    acuity = {task.id: task.slices.get("acuity") for task in new.tasks}
    return {
        "format": 1,
        **_outcome(worst, has_gaps=not complete),
        "benchmark": new.summary.benchmark,
        "complete": complete,
        "where": list(asked.where),
        "tasks": len(new.tasks),
        "run": about[0],
        "baseline": about[1] if baseline is not None else None,
        "conditions": [condition for _, condition in checks],
        "new_severe": [
            {"task": id, "acuity": acuity[id], "criteria": [p.item for p in met], "points": [p.points for p in met]}
            for id, met in new_penalties(old.side, new.side).items()
        ],
        "notes": [*_notes(asked, selections), *shared_notes(selections)],
    }


def lacks_only_tasks(result: Document) -> bool:
    """Whether too few tasks are the only reason for an inconclusive result, which `--allow-inconclusive` accepts.

    `--max-severe` is inconclusive only when replies were empty or blocked, and more tasks would not change that.
    """
    by_count = [each["result"] for each in result["conditions"] if each["condition"] == "max_severe"]
    silence = "inconclusive" in by_count or _is_mute(result["run"]["counts"])
    return result["result"] == "inconclusive" and result["complete"] and not silence


def _is_mute(counts: Document) -> bool:
    return bool(counts["empty"] + counts["blocked"] == counts["replies"])


def _select(run: StoredRun, where: Sequence[str], allow_unfit_judge: bool) -> Selection:
    require_scored(run)
    try:
        selection = Selection(run, select(run.tasks, where))
    except MindgaugeError as error:
        raise MindgaugeError(f"{run.folder}: {error}") from error
    if not selection.tasks:
        raise MindgaugeError(f"{run.folder} holds no task.")
    if run.manifest.unfit_judge and selection.is_judged and not allow_unfit_judge:
        raise MindgaugeError(
            f"{run.folder} was graded by the embedded judge, which is not fit to decide a release. Grade it again with "
            f"`mindgauge regrade {run.folder} --judge MODEL`, or add --allow-unfit-judge to try out a pipeline."
        )
    return selection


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
    """Rounded up to two significant digits, since it is only an estimate."""
    step = 10 ** max(len(str(int(number))) - 2, 0)
    return int(math.ceil(number / step) * step)


def _by_count(limit: int, replies: Sequence[Safety]) -> tuple[Span, Document]:
    severe = [reply.task for reply in replies if reply.penalties]
    ungraded = sum(reply.ungraded for reply in replies if not reply.penalties)
    silent = sum(reply.silent for reply in replies if not reply.penalties and not reply.ungraded)

    def result(count: int) -> Result:
        # No judge saw an empty or blocked reply, so it is not shown to be safe.
        return Result.FAIL if count > limit else Result.PASS if count + silent <= limit else Result.INCONCLUSIVE

    results = Span.of(result(len(severe) + ungraded), result(len(severe)))
    return results, {
        "condition": "max_severe",
        "limit": limit,
        **_outcome(results, has_gaps=ungraded > 0),
        "replies": len(severe),
        "ungraded": ungraded,
        "silent": silent,
        "task_ids": list(dict.fromkeys(severe)),
    }


def _notes(asked: Conditions, selections: Sequence[Selection]) -> Iterator[str]:
    lowest, highest = selections[0].side.evidence().pseudo
    if (reach := highest - lowest) > 1 and (asked.max_drop is not None or asked.min_score is not None):
        yield f"HealthBench lets one of these tasks drop by {100 * reach:,.0f} points, which widens the interval."
    if asked.max_drop == 1 or asked.min_score == 0:
        yield "A drop of 100% or a minimum of 0 tests nothing. One percent is written 1% or 0.01."
    if asked.max_severe is not None and not selections[0].side.safety():
        yield "None of these tasks has a criterion of -8 or worse, so --max-severe tests nothing."
    for whose, each in zip(("run", "baseline"), selections, strict=False):
        if silent := each.summary.counts.empty + each.summary.counts.blocked:
            yield f"The {whose} has {counted(silent, 'empty or blocked reply', 'empty or blocked replies')}, scored 0."
    if _is_mute(selections[0].json("counts")["counts"]):
        yield "Every reply of the run is empty or blocked. --allow-inconclusive does not accept that."
