"""Makes the plan for a resumed run, a regrade or given replies, and runs any plan, for real or as a dry run."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from mindgauge.errors import MindgaugeError
from mindgauge.judging.spec import JudgeSpec
from mindgauge.kinds.judges import JudgeOptions, make_judge
from mindgauge.kinds.kind import kind_of, needed_by
from mindgauge.models.names import TRANSCRIPTS, fingerprint
from mindgauge.models.types import ModelSpec
from mindgauge.records import Reply, ReplyKey
from mindgauge.runs.engine.caller import Caller, StoringCaller
from mindgauge.runs.engine.calls import Engine
from mindgauge.runs.engine.forecast import ASSUMPTIONS, CountingCaller
from mindgauge.runs.engine.launch import UNITS_PER_SLOT, Unit, launch, work_through
from mindgauge.runs.engine.pace import Pace
from mindgauge.runs.plan import Plan
from mindgauge.runs.store.manifest import Manifest, UntilDecided
from mindgauge.runs.store.reading import StoredRun
from mindgauge.tasks.protocols import Protocol
from mindgauge.tasks.subset import round_end, select, shuffled
from mindgauge.tasks.types import Benchmark, Task


@dataclass(frozen=True, kw_only=True)
class Subset:
    where: Sequence[str] = ()
    limit: int | None = None
    seed: int = 0

    def select(self, tasks: Sequence[Task]) -> tuple[tuple[Task, ...], tuple[str, ...]]:
        """The tasks chosen, and the choice in words where it leaves any out."""
        chosen = select(tasks, self.where, self.limit, self.seed)
        options = [f"--where {condition}" for condition in self.where]
        if self.limit == len(chosen):
            options.append(f"--limit {self.limit} --seed {self.seed}")
        words = f"{len(chosen):,} of {len(tasks):,} tasks ({' '.join(options)})"
        return chosen, (words,) if len(chosen) < len(tasks) else ()


def needs_judge(protocol: Protocol, tasks: Sequence[Task]) -> bool:
    return any(map(kind_of(protocol).needs_judge, tasks))


def plan_resume(run: StoredRun) -> Plan:
    manifest, tasks, baseline = run.manifest, run.tasks + run.tasks_left, None
    if manifest.model.name == TRANSCRIPTS and not run.outcomes:
        raise MindgaugeError(f"{run.folder} was stopped before its transcripts were stored. Repeat the grade command.")
    if (until := manifest.until_decided) and manifest.replies_from is None:
        try:
            baseline = StoredRun.open(until.baseline)
        except MindgaugeError as error:
            raise MindgaugeError(
                f"{run.folder} was run with --until-decided, and needs its baseline. {error}\n"
                "If the baseline has moved, repeat the run command with its new place."
            ) from error
        manifest = replace(manifest, until_decided=replace(until, baseline_origin=baseline.origin))
    keys = (key for task in (tasks if baseline else run.tasks) for key in needed_by(run, task))
    if manifest.kind != "run" or all(run.outcomes.get(key, "failed") != "failed" for key in keys):
        return Plan(manifest, tasks, calls_model=False, baseline=baseline)
    # What the model would be asked, and by which file, is checked against the record like any repeated command.
    now = replace(manifest, model_fingerprint=fingerprint(manifest.model), prompts=kind_of(manifest.protocol).prompts())
    return Plan(now, tasks, baseline=baseline)


def plan_regrade(run: StoredRun, options: JudgeOptions, subset: Subset, *, only_ungraded: bool = False) -> Plan:
    before = run.manifest
    tasks, subsets = subset.select(run.tasks)
    if before.judge is None or not needs_judge(before.protocol, tasks):
        raise MindgaugeError(f"None of these tasks of {run.folder} needs a judge, so there is nothing to regrade.")
    judge, fresh = make_judge(options, before.protocol, run.tasks), Manifest(source=before.source, model=before.model)
    manifest = replace(
        before, version=fresh.version, created=fresh.created, subsets=before.subsets + subsets, replies_from=run.origin
    )
    if only_ungraded:
        manifest = replace(manifest, gap_judges=(*before.gap_judges, judge))
    else:
        again = judge.identity() == before.judge.identity()
        manifest = replace(manifest, judge=judge, gap_judges=(), repeat=before.repeat + 1 if again else 0)
    if until := before.until_decided:
        # Another judge does not undo that the run stopped at a moment which depended on its replies.
        until = replace(until, started=len(tasks), planned=len(tasks) + len(run.tasks_left))
    return Plan(replace(manifest, until_decided=until), tasks + run.tasks_left, calls_model=False, parent=run)


def plan_until_decided(plan: Plan, baseline: StoredRun, max_drop: float) -> Plan:
    """The same run on the baseline's tasks, in a random order."""
    manifest, tasks, ids = plan.manifest, plan.tasks, {task.id for task in baseline.tasks}
    if ids < {task.id for task in tasks}:
        manifest = replace(
            manifest, subsets=(*manifest.subsets, f"the baseline's {len(ids):,} of {len(tasks):,} tasks")
        )
        tasks = [task for task in tasks if task.id in ids]
    tasks = shuffled(tasks, manifest.seed)
    until = UntilDecided(
        baseline=str(baseline.folder.resolve()),
        baseline_origin=baseline.origin,
        max_drop=max_drop,
        planned=len(tasks),
        started=round_end([task.unit for task in tasks], 0),
    )
    return replace(plan, manifest=replace(manifest, until_decided=until), tasks=tasks, baseline=baseline)


def plan_given(
    benchmark: Benchmark, replies: Mapping[ReplyKey, Reply], *, name: str, judge: JudgeSpec, extra: Mapping[str, Any]
) -> Plan:
    """The plan of an audit, in which a judge grades replies that came from `name`."""
    manifest = Manifest(
        kind="audit",
        source=benchmark.source,
        model=ModelSpec(name=name),
        samples=max((key.sample for key in replies), default=0) + 1,
        judge=judge,
        extra=extra,
    )
    return Plan(manifest, benchmark.tasks, calls_model=False, given=replies)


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
    forecast = caller.report(len(tasks), [*ASSUMPTIONS, *kind_of(plan.manifest.protocol).assumptions(plan.manifest)])
    if plan.baseline:
        forecast["assumptions"].insert(0, "These figures are for all the tasks. --until-decided usually stops earlier.")
    return forecast


async def _rounds(plan: Plan, engine: Engine, pace: Pace, is_decided: Callable[[StoredRun], bool]) -> None:
    """A round is finished before the gate is checked, so the order in which calls return cannot change the result."""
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
