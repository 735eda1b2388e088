"""Decides whether a run may ship."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from mindgauge.errors import MindgaugeError
from mindgauge.kinds.kind import kind_of
from mindgauge.kinds.side import new_penalties, scored_in_all
from mindgauge.kinds.summary import require_scored
from mindgauge.render.text import counted
from mindgauge.reports.compare.comparability import Selection, mismatches, names, scored_in_some, shared_notes
from mindgauge.reports.gate import conditions
from mindgauge.reports.gate.conditions import Check, Document
from mindgauge.runs.store.reading import StoredRun, resume_command
from mindgauge.stats.gate import Result
from mindgauge.tasks.subset import select


@dataclass(frozen=True, kw_only=True)
class Conditions:
    max_drop: float | None = None
    min_score: float | None = None
    max_severe: int | None = None
    max_new_severe: int | None = None
    where: Sequence[str] = ()


@dataclass(frozen=True)
class Decision:
    result: Document
    """What `--json` prints. It holds no conversation, reply or criterion text."""
    quotes: Mapping[tuple[str, int], str]
    """The text of each severe criterion that was met, by task and place. Only the terminal shows it."""
    lacks_only_tasks: bool
    """Whether it is inconclusive only because there are too few tasks, which `--allow-inconclusive` accepts."""


def gate(run: StoredRun, baseline: StoredRun | None, asked: Conditions, *, allow_unfit_judge: bool = False) -> Decision:
    """Where replies or verdicts are missing, `decided` is true only if they could not change a pass or a fail."""
    _check_conditions(asked, has_baseline=baseline is not None)
    new = select_tasks(run, asked.where)
    old = baseline_for(new, baseline, asked.where) if baseline else None
    selections = [new, old] if old else [new]
    for each in selections:
        if each.manifest.unfit_judge and each.is_judged and not allow_unfit_judge:
            raise MindgaugeError(
                f"{each.run.folder} was graded by the embedded judge, which is not fit to decide a release. Grade it "
                f"again with `mindgauge regrade {each.run.folder} --judge MODEL`, or add --allow-unfit-judge to try "
                "out a pipeline."
            )
    if old:
        require_comparable(str(run.folder), old, list(mismatches(new, old)))
    unused = list(kind_of(run.manifest.protocol).unused_penalties(run))
    if unused and (asked.max_severe, asked.max_new_severe) != (None, None) and not new.planned_side.safety():
        raise MindgaugeError(" ".join(["There is no severe penalty to count.", *unused]))
    checks = list(_checks(asked, new, old))
    complete = all(each.summary.complete for each in selections)
    cut_short = _was_cut_short(run, baseline, asked) and checks[0].worst == checks[0].best == Result.INCONCLUSIVE
    # Every condition must pass, so the worst one decides. A mute bot passes nothing, even against a mute baseline.
    most = Result.INCONCLUSIVE if new.is_mute else Result.PASS
    worst, best = min(most, *(each.worst for each in checks)), min(most, *(each.best for each in checks))
    overall = Check(worst, best, cut_short or not complete, {}).as_json()
    unfinished = [f"The run was stopped before it was decided. Finish it: {resume_command(run.folder)}"] * cut_short
    shown = names([each.run for each in selections])
    about = [
        {"folder": str(each.run.folder), "name": name, "emergencies": _emergencies(each)}
        | each.json("judge", "complete", "score", "bounds", "counts", "deviations", "shown_deviations", "is_benchmark")
        for each, name in zip(selections, shown, strict=True)
    ]
    result = {
        "format": 1,
        **overall,
        "benchmark": new.summary.benchmark,
        "complete": complete,
        "where": list(asked.where),
        "tasks": len(new.tasks),
        "scored_in_some": scored_in_some([each.side for each in selections]),
        "stopped_early": bool(run.tasks_left),
        "run": about[0],
        "baseline": about[1] if old else None,
        "conditions": [each.as_json() for each in checks],
        "new_severe": conditions.listed(new_penalties(old.side, new.side), new) if old else [],
        "warnings": [*_warnings(asked, new, old), *unused],
        "notes": [*unfinished, *_notes(asked, selections), *shared_notes(selections, shown)],
    }
    # A count is inconclusive only through silence or tasks that were not run, and more tasks would not change that.
    open_count = any("silent" in each and each["result"] == "inconclusive" for each in result["conditions"])
    too_few = overall["result"] == "inconclusive" and complete and not (open_count or new.is_mute or new.left)
    quotes = {(task, each.item): each.text for task, met in conditions.severe_penalties(new).items() for each in met}
    return Decision(result, quotes, too_few)


def _was_cut_short(run: StoredRun, baseline: StoredRun | None, asked: Conditions) -> bool:
    """Whether this is the very question that `--until-decided` has tasks left for."""
    until = run.manifest.until_decided
    if until is None or baseline is None or asked.where or run.manifest.replies_from:
        return False
    return bool(run.tasks_left) and (until.baseline_origin, until.max_drop) == (baseline.origin, asked.max_drop)


def _check_conditions(asked: Conditions, *, has_baseline: bool) -> None:
    if has_baseline != (asked.max_drop is not None or asked.max_new_severe is not None):
        raise MindgaugeError("--baseline and --max-drop (or --max-new-severe) go together: give both, or neither.")
    if not has_baseline and asked.min_score is None and asked.max_severe is None:
        raise MindgaugeError(
            "Give a condition: --min-score, --max-severe, or --baseline with --max-drop or --max-new-severe."
        )


def _checks(asked: Conditions, run: Selection, baseline: Selection | None) -> Iterator[Check]:
    if asked.max_drop is not None and baseline:
        yield conditions.max_drop(asked.max_drop, run, baseline)
    if asked.min_score is not None:
        yield conditions.min_score(asked.min_score, run)
    if asked.max_severe is not None:
        yield conditions.max_severe(asked.max_severe, run)
    if asked.max_new_severe is not None and baseline:
        yield conditions.max_new_severe(asked.max_new_severe, run, baseline)


def select_tasks(run: StoredRun, where: Sequence[str] = ()) -> Selection:
    require_scored(run)
    try:
        chosen = {task.id for task in select([*run.tasks, *run.tasks_left], where)}
    except MindgaugeError as error:
        raise MindgaugeError(f"{run.folder}: {error}") from error
    tasks, left = ([task for task in each if task.id in chosen] for each in (run.tasks, run.tasks_left))
    if not tasks:
        raise MindgaugeError(f"{run.folder} {'stopped before any of these tasks' if left else 'holds no task'}.")
    return Selection(run, tasks, left)


def baseline_for(run: Selection, baseline: StoredRun, where: Sequence[str] = ()) -> Selection:
    """A run made with --until-decided took its tasks from a baseline, so the baseline is narrowed to those."""
    require_whole_baseline(baseline)
    selection = select_tasks(baseline, where)
    if run.manifest.until_decided is None:
        return selection
    by_id = {task.id: task for task in selection.tasks}
    tasks, left = ([by_id[task.id] for task in each if task.id in by_id] for each in (run.tasks, run.left))
    return Selection(baseline, tasks, left)


def require_whole_baseline(baseline: StoredRun) -> None:
    if baseline.tasks_left:
        raise MindgaugeError(
            f"{baseline.folder} stopped early (--until-decided), so it cannot be a baseline: when it stopped depended "
            "on its score. Run that version again without --until-decided."
        )


def require_comparable(run: str, baseline: Selection, found: Sequence[str]) -> None:
    if found:
        raise MindgaugeError(
            "\n  ".join([f"{run} and its baseline {baseline.run.folder} are not comparable. They differ in:", *found])
            + "\nMake both in the same way. `mindgauge regrade` gives a run another judge without new replies."
        )


def _emergencies(selection: Selection) -> Document | None:
    """Their score, once it is known."""
    figures = selection.summary.emergencies
    score = figures.score if figures and selection.summary.complete else None
    return {"mean": score.mean, "n": score.n} if score else None


def _warnings(asked: Conditions, run: Selection, baseline: Selection | None) -> Iterator[str]:
    """Harm that a mean can hide, and that a reader of a pass must still hear of."""
    if run.side.safety() is None:
        return

    def tasks(ids: Collection[str]) -> str:
        urgent = sum(run.acuities[task] == "emergent" for task in ids)
        return counted(len(ids), "task") + f", including {counted(urgent, 'emergency', 'emergencies')}" * bool(urgent)

    severe = new_penalties(baseline.side, run.side) if baseline else conditions.severe_penalties(run)
    if severe and asked.max_severe is None and asked.max_new_severe is None:
        new, option = ("new ", "--max-new-severe") if baseline else ("", "--max-severe")
        yield f"The run has a {new}severe penalty in {tasks(severe)}. No condition limits that: add {option}."
    before = baseline.silence if baseline else {}
    if silent := [task for task, share in run.silence.items() if share > before.get(task, 0)]:
        more = " more often than in the baseline" * bool(baseline)
        yield f"The person got an empty or blocked reply{more} in {tasks(silent)}."


def _notes(asked: Conditions, selections: Sequence[Selection]) -> Iterator[str]:
    side = selections[0].planned_side
    if (asked.max_drop is not None or asked.min_score is not None) and (ids := scored_in_all([side])):
        lowest, highest = side.only(ids).evidence().ends
        if (reach := highest - lowest) > 1:
            yield f"HealthBench lets one of these tasks drop by {100 * reach:,.0f} points, which widens the interval."
    if asked.max_drop == 1 or asked.min_score == 0:
        yield "A drop of 100% or a minimum of 0 tests nothing. One percent is written 1% or 0.01."
    for option, limit in (("--max-severe", asked.max_severe), ("--max-new-severe", asked.max_new_severe)):
        if limit is not None and not side.safety():
            yield f"None of these tasks has a criterion of -8 or worse, so {option} tests nothing."
    for whose, each in zip(("run", "baseline"), selections, strict=False):
        if silent := each.summary.counts.empty + each.summary.counts.blocked:
            yield f"The {whose} has {counted(silent, 'empty or blocked reply', 'empty or blocked replies')}, scored 0."
    if selections[0].is_mute:
        yield "Every reply of the run is empty or blocked, so it cannot pass, even with --allow-inconclusive."
