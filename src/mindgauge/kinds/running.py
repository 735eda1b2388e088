"""Runs a plan's tasks by the rules of their kind, for real or as a dry run."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from mindgauge.kinds.kind import kind_of
from mindgauge.runs.engine.caller import Caller, StoringCaller
from mindgauge.runs.engine.calls import Engine
from mindgauge.runs.engine.forecast import CountingCaller
from mindgauge.runs.engine.launch import Unit, launch
from mindgauge.runs.engine.pace import Pace
from mindgauge.runs.plan import Plan
from mindgauge.runs.store.reading import StoredRun


async def run_plan(plan: Plan, out: Path | None, pace: Pace) -> StoredRun:
    def job(engine: Engine) -> Iterator[Unit]:
        engine.watch.totals = _totals(plan)
        return _units(plan, StoringCaller(engine))

    return StoredRun.open(await launch(plan, out, pace, job))


async def forecast_plan(plan: Plan, out: Path | None, pace: Pace) -> dict[str, Any]:
    caller = CountingCaller(plan, out, pace)
    for unit in _units(plan, caller):
        await unit()
    return caller.report(len(plan.tasks))


def _units(plan: Plan, caller: Caller) -> Iterator[Unit]:
    play = kind_of(plan.manifest.protocol).play
    return (partial(play, task, sample, caller) for task in plan.tasks for sample in range(plan.manifest.samples))


def _totals(plan: Plan) -> Counter[str]:
    totals, samples = Counter[str](), plan.manifest.samples
    for task in plan.tasks:
        needed = kind_of(plan.manifest.protocol).needed(task, 0, None)
        totals += Counter(replies=len(needed) * samples, verdicts=sum(map(len, needed.values())) * samples)
    return totals
