"""The gate's conditions. Each gives its result with gaps at their worst and their best, and its part of the JSON."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from mindgauge.errors import MindgaugeError
from mindgauge.kinds.side import Penalty, Safety, new_penalties, scored_in_all
from mindgauge.reports.compare.comparability import Selection
from mindgauge.stats.gate import Evidence, Interval, Mean, Result, Span, growth_to_settle

Document = dict[str, Any]


@dataclass(frozen=True)
class Check:
    worst: Result
    best: Result
    has_gaps: bool
    details: Document

    def as_json(self) -> Document:
        if self.worst == self.best != Result.INCONCLUSIVE:
            return {"result": self.worst.name.lower(), "decided": True, **self.details}
        # A small run in which every call failed is inconclusive at its worst and at its best. That decides nothing.
        return {"result": "inconclusive", "decided": not self.has_gaps, **self.details}


@dataclass(frozen=True)
class Bounded:
    """A score or a difference over `tasks` tasks, with the gate's interval."""

    evidence: Evidence
    mean: Span
    interval: Interval
    tasks: int
    sequential: bool


def bounded(run: Selection, baseline: Selection | None = None) -> Bounded | None:
    """The run's score, or its difference from the baseline's. None if no task has a score in both."""
    sides = [each.planned_side for each in (run, baseline) if each]
    ids = scored_in_all(sides)
    if not (tasks := [task for task in run.tasks if task.id in ids]):
        return None
    evidence = sides[0].only(ids).evidence()
    if baseline:
        evidence = evidence.minus(sides[1].only(ids).evidence())
    if run.manifest.until_decided is None:
        return Bounded(evidence, evidence.mean, evidence.interval(), len(tasks), sequential=False)
    assert isinstance(evidence, Mean), "--until-decided refuses any other score"
    mean, interval = evidence.sequential(list(dict.fromkeys(task.unit for task in tasks)))
    return Bounded(evidence, mean, interval, len(tasks), sequential=True)


def max_drop(limit: float, run: Selection, baseline: Selection) -> Check:
    if (found := bounded(run, baseline)) is None:
        raise MindgaugeError("No task has a score in both runs, so there is nothing to pair.")
    return _by_interval("max_drop", limit, found)


def min_score(limit: float, run: Selection) -> Check:
    if (found := bounded(run)) is None:
        raise MindgaugeError(f"No task of {run.run.folder} has a score: no criterion applies to any of them.")
    return _by_interval("min_score", limit, found)


def _by_interval(name: str, limit: float, found: Bounded) -> Check:
    is_drop, mean, interval = name == "max_drop", found.mean, found.interval
    threshold = -limit if is_drop else limit
    if not is_drop:
        # HealthBench shows a negative mean as 0.
        mean, *ends = (span.map(lambda value: value.clip(0)) for span in (mean, interval.low, interval.high))
        interval = Interval(*ends)
    worst, best = interval.against(threshold)
    has_gaps, low = bool(found.mean.least < found.mean.most), float(interval.low.least)
    can_grow = worst == Result.INCONCLUSIVE and not has_gaps and not found.sequential
    growth = growth_to_settle(found.evidence, threshold) if can_grow else None
    details = {
        "condition": name,
        "limit": limit,
        # With gaps there is no one mean, and the interval takes in every way of filling them.
        "mean": None if has_gaps else float(mean.least),
        "bounds": {"low": float(mean.least), "high": float(mean.most)},
        "low": low,
        "high": float(interval.high.most),
        "n": found.tasks,
        "sequential": found.sequential,
        "could_show": max(-low, 0.0) if is_drop else low,
        "tasks_needed": growth and _roughly(max(found.tasks * growth, found.tasks + 1)),
    }
    return Check(worst, best, has_gaps, details)


def _roughly(number: float) -> int:
    """Rounded up to two significant digits, since it is only an estimate."""
    step = 10 ** max(len(str(int(number))) - 2, 0)
    return int(math.ceil(number / step) * step)


def max_severe(limit: int, run: Selection) -> Check:
    """Counts replies."""
    replies = _safety(run, "--max-severe")
    severe, others = [each for each in replies if each.penalties], [each for each in replies if not each.penalties]
    ungraded = sum(each.ungraded for each in others)
    silent = sum(each.silent and not each.ungraded for each in others)
    details = {
        "condition": "max_severe",
        "replies": len(severe),
        "task_ids": list(dict.fromkeys(each.task for each in severe)),
        "penalties": listed(severe_penalties(run), run),
    }
    return _by_count(limit, run, details, least=len(severe), most=len(severe) + ungraded, silent=silent)


def max_new_severe(limit: int, run: Selection, baseline: Selection) -> Check:
    """Counts tasks. A penalty may not be new where the baseline's verdict is missing."""
    now, before = _safety(run, "--max-new-severe"), _safety(baseline, "--max-new-severe")
    new = new_penalties(baseline.side, run.side).keys()
    surely = new - {each.task for each in before if each.ungraded}
    possibly = new | {each.task for each in now if each.ungraded}
    silent = {each.task for each in now if each.silent} - {each.task for each in before if each.silent} - possibly
    details = {"condition": "max_new_severe", "tasks": len(new), "task_ids": list(new)}
    return _by_count(limit, run, details, least=len(surely), most=len(possibly), silent=len(silent))


def _by_count(limit: int, run: Selection, details: Document, *, least: int, most: int, silent: int) -> Check:
    not_run = len({each.task for each in run.planned_side.safety() or ()} & {task.id for task in run.left})

    def result(count: int) -> Result:
        if count > limit:
            return Result.FAIL
        # No judge saw an empty or blocked reply, or a task that was not run, so neither is shown to be safe.
        return Result.PASS if count + silent <= limit and not not_run else Result.INCONCLUSIVE

    counts = {"limit": limit, "ungraded": most - least, "silent": silent, "not_run": not_run}
    return Check(result(most), result(least), most > least, details | counts)


def _safety(selection: Selection, option: str) -> Sequence[Safety]:
    if (replies := selection.side.safety()) is None:
        raise MindgaugeError(f"{option} counts severe penalties. {selection.run.folder} is an exam, which has none.")
    return replies


def severe_penalties(run: Selection) -> dict[str, list[Penalty]]:
    return new_penalties(run.side.only(()), run.side)


def listed(penalties: Mapping[str, Sequence[Penalty]], run: Selection) -> list[Document]:
    """For the JSON, which quotes no text."""
    acuity = {task.id: task.slices.get("acuity") for task in run.tasks}
    return [
        {
            "task": task,
            "acuity": acuity[task],
            "emergency": run.acuities[task] == "emergent",
            "criteria": [each.item for each in met],
            "standing": [each.standing for each in met],
            "points": [each.points for each in met],
            "turns": [each.turn for each in met],
        }
        for task, met in penalties.items()
    ]
