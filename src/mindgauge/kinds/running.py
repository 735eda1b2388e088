"""Runs a plan's tasks by the rules of their kind, for real or as a dry run."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from mindgauge.kinds.kind import kind_of
from mindgauge.runs.engine.caller import Caller, StoringCaller
from mindgauge.runs.engine.calls import Engine
from mindgauge.runs.engine.forecast import CountingCaller
from mindgauge.runs.engine.launch import UNITS_PER_SLOT, Unit, launch, work_through
from mindgauge.runs.engine.pace import Pace
from mindgauge.runs.plan import Plan
from mindgauge.runs.store.manifest import Manifest
from mindgauge.runs.store.reading import StoredRun
from mindgauge.tasks.rounds import round_end
from mindgauge.tasks.types import Task


async def run_plan(
    plan: Plan, out: Path | None, pace: Pace, is_decided: Callable[[StoredRun], bool] | None = None
) -> StoredRun:
    """With `is_decided`, further rounds of tasks follow until it says so."""

    def job(engine: Engine) -> Iterable[Unit]:
        if is_decided:
            return [partial(_rounds, plan, engine, pace, is_decided)]
        return _start(plan.manifest, _started(plan, engine.store.manifest), engine, Counter())

    return StoredRun.open(await launch(plan, out, pace, job))


async def forecast_plan(plan: Plan, out: Path | None, pace: Pace) -> dict[str, Any]:
    caller, tasks = CountingCaller(plan, out, pace), plan.tasks if plan.baseline else _started(plan, plan.manifest)
    for unit in _units(plan.manifest, tasks, caller):
        await unit()
    forecast = caller.report(len(tasks))
    if plan.baseline:
        forecast["assumptions"].insert(0, "These figures are for all the tasks. --until-decided usually stops earlier.")
    return forecast


async def _rounds(plan: Plan, engine: Engine, pace: Pace, is_decided: Callable[[StoredRun], bool]) -> None:
    """Each round is finished before the next look, so the order in which calls come back can decide nothing."""
    store, done, totals = engine.store, 0, Counter[str]()
    while until := store.manifest.until_decided:
        units = _start(plan.manifest, plan.tasks[done : until.started], engine, totals)
        await work_through(units, UNITS_PER_SLOT * pace.concurrency)
        if engine.stop or engine.capped or until.started == until.planned or is_decided(StoredRun.open(store.folder)):
            return
        done, started = until.started, round_end([task.unit for task in plan.tasks], until.started)
        store.put_manifest(replace(store.manifest, until_decided=replace(until, started=started)))


def _started(plan: Plan, manifest: Manifest) -> Sequence[Task]:
    return plan.tasks[: manifest.until_decided.started] if manifest.until_decided else plan.tasks


def _start(manifest: Manifest, tasks: Sequence[Task], engine: Engine, totals: Counter[str]) -> Iterator[Unit]:
    """Adds the tasks to the progress bar's totals, and gives their units of work."""
    samples, kind = manifest.samples, kind_of(manifest.protocol)
    further = kind.most_verdicts(manifest)
    for task in tasks:
        needed = kind.needed(task, 0, None)
        totals += Counter(
            replies=len(needed) * (manifest.turns or 1) * samples,
            verdicts=sum(map(len, needed.values()), further) * samples,
        )
    engine.watch.totals = dict(totals)
    return _units(manifest, tasks, StoringCaller(engine))


def _units(manifest: Manifest, tasks: Sequence[Task], caller: Caller) -> Iterator[Unit]:
    play = kind_of(manifest.protocol).play
    return (partial(play, task, sample, caller) for task in tasks for sample in range(manifest.samples))
