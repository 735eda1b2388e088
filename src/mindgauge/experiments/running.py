"""Makes an experiment's runs one after another. Each reply is bought once, and copied to the other judges."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, groupby
from pathlib import Path
from typing import Any

from mindgauge.errors import MindgaugeError
from mindgauge.experiments.file import Cell, read_experiment
from mindgauge.kinds.plans import forecast_plan, run_plan
from mindgauge.kinds.summary import Summary
from mindgauge.render.text import dollars
from mindgauge.runs.engine.clients import can_batch
from mindgauge.runs.engine.forecast import total_cost
from mindgauge.runs.engine.launch import check_pace
from mindgauge.runs.engine.pace import Pace
from mindgauge.runs.engine.watch import current_watch
from mindgauge.runs.plan import Plan
from mindgauge.runs.store.database import FILE, for_reading
from mindgauge.runs.store.index import write_index
from mindgauge.runs.store.reading import StoredRun, read_manifest
from mindgauge.runs.store.usage import replies_held, spending


@dataclass
class Outcome:
    cell: Cell
    summary: Summary | None = None
    """None where the run was not started."""
    error: str | None = None


@dataclass
class Results:
    out: Path
    outcomes: list[Outcome]
    capped: bool

    def as_json(self) -> dict[str, Any]:
        runs = []
        for outcome in self.outcomes:
            manifest, summary = outcome.cell.plan.manifest, outcome.summary.as_json() if outcome.summary else {}
            runs.append(
                {
                    **_names(outcome.cell),
                    "folder": str(outcome.cell.folder.resolve()) if outcome.summary else None,
                    "group": manifest.group,
                    "score": summary.get("score"),
                    "bounds": summary.get("bounds"),
                    "complete": summary.get("complete", False),
                    "error": outcome.error,
                }
            )
        return {"folder": str(self.out.resolve()), "complete": all(run["complete"] for run in runs), "runs": runs}


@dataclass
class Forecast:
    document: dict[str, Any]
    cells: Sequence[Cell]
    """One for each of the document's runs."""

    def as_json(self) -> dict[str, Any]:
        return self.document


async def run_file(file: Path, options: Mapping[str, Any]) -> Results | Forecast:
    """`options` override the file's, except where they are None."""
    cells = read_experiment(file, {name: value for name, value in options.items() if value is not None})
    _check(cells)
    return await _forecast(cells) if cells[0].config.dry_run else await _run(cells)


async def _run(cells: Sequence[Cell]) -> Results:
    out, watch, cap = cells[0].out, current_watch(), cells[0].config.max_cost
    outcomes = {cell.folder: Outcome(cell) for cell in cells}
    write_index(out, outcomes)
    spent = {db.parent: _spend(db.parent) for db in out.glob(f"*/*/*/{FILE}")} if cap is not None else {}
    bought: set[tuple[str, str]] = set()
    for number, cell in enumerate(chain.from_iterable(_groups(cells)), 1):
        outcome = outcomes[cell.folder]
        watch.part = f"run {number} of {len(outcomes)}"
        try:
            if not (watch.interrupts or watch.capped):
                plan = replace(_sharing(cell), calls_model=(cell.benchmark, cell.model) not in bought)
                others = sum(amount for folder, amount in spent.items() if folder != cell.folder)
                pace = replace(_pace(cell, plan), max_cost=None if cap is None else max(cap - others, 0.0))
                outcome.summary = Summary.of(await run_plan(plan, cell.folder, pace))
                bought.add((cell.benchmark, cell.model))
        except MindgaugeError as error:
            # One model's wrong key must not hold up the others. After a judge's, the next judge buys the replies.
            outcome.error = str(error)
            watch.messages.append(f"Error: {error}")
        if (cell.folder / FILE).exists() and outcome.summary is None and outcome.error is None:
            outcome.summary = Summary.of(StoredRun.open(cell.folder))
        if cap is not None and (cell.folder / FILE).exists():
            spent[cell.folder] = _spend(cell.folder)
    if watch.capped and cap is not None:
        total = dollars(sum(spent.values()))
        watch.messages.append(f"Stopped at {total}: another call could pass the experiment's cap of {dollars(cap)}.")
    return Results(out, list(outcomes.values()), watch.capped)


async def _forecast(cells: Sequence[Cell]) -> Forecast:
    runs, ordered, assumptions = [], [], []
    for group in _groups(cells):
        for place, cell in enumerate(group):
            plan = _sharing(cell)
            forecast = await forecast_plan(plan, cell.folder, _pace(cell, plan))
            # The replies count only for the run that buys them.
            parts = {role: part for role, part in forecast.items() if isinstance(part, dict) and "counted" in part}
            parts = {role: part for role, part in parts.items() if not place or role == "judge"}
            calls = sum(part["calls"] for part in parts.values())
            runs.append({**_names(cell), "calls": calls, "cost": total_cost(parts.values()), "roles": parts})
            ordered.append(cell)
            assumptions += forecast["assumptions"]
    every_part = [part for run in runs for part in run["roles"].values()]
    document = {
        "dry_run": True,
        "calls": sum(run["calls"] for run in runs),
        "cost": total_cost(every_part),
        "runs": runs,
        "assumptions": list(dict.fromkeys(assumptions)),
    }
    return Forecast(document, ordered)


def _check(cells: Sequence[Cell]) -> None:
    """Finds a missing price, or tasks that have changed, before anything is spent."""
    if any(cell.config.batch for cell in cells) and not any(_pace(cell, cell.plan).batch for cell in cells):
        check_pace(cells[0].plan, replace(cells[0].config, batch=True))
    for cell in cells:
        check_pace(cell.plan, _pace(cell, cell.plan))
    for cell, *_ in _groups(cells):
        richest = _richest(cell)
        if _held(richest)[0] and _has_other_tasks(StoredRun.open(richest), cell.plan):
            raise MindgaugeError(
                f"{cell.out} holds replies of {cell.titles.model} to other tasks of {cell.titles.benchmark}. "
                "Put limit, where, seed and the data back as they were, or give the experiment another out."
            )


def _names(cell: Cell) -> dict[str, Any]:
    manifest = cell.plan.manifest
    judge = manifest.judge.spec.name if manifest.judge else None
    return {"benchmark": manifest.source.name, "model": manifest.model.name, "label": manifest.label, "judge": judge}


def _pace(cell: Cell, plan: Plan) -> Pace:
    possible = any(can_batch(plan.manifest, role, spec) for role, spec in plan.specs.items())
    return replace(cell.config, batch=cell.config.batch and possible)


def _groups(cells: Sequence[Cell]) -> Iterator[list[Cell]]:
    """The runs that share their replies: one model on one benchmark, under each judge.

    The run that holds the most replies comes first and buys the rest, so that the others only ever hold copies.
    """
    for _, group in groupby(cells, key=lambda cell: (cell.benchmark, cell.model)):
        yield sorted(group, key=lambda cell: _held(cell.folder), reverse=True)


def _sharing(cell: Cell) -> Plan:
    """The cell's plan, starting from the replies that were stored under any other judge, listed or not."""
    own, richest = cell.folder, _richest(cell)
    parent = StoredRun.open(richest) if _held(richest) > _held(own) else None
    source = parent.origin if parent else None
    if (own / FILE).exists():
        with for_reading(own) as db:
            source = read_manifest(db, own)[0].replies_from
    if parent and (changed := _other_replies(parent, cell.plan)):
        raise MindgaugeError(f"{parent.folder} was made with other {changed}. Give the experiment another out.")
    return replace(cell.plan, manifest=replace(cell.plan.manifest, replies_from=source), parent=parent)


def _richest(cell: Cell) -> Path:
    return max((cell.out / cell.benchmark).glob(f"*/{cell.model}"), key=_held, default=cell.folder)


def _has_other_tasks(run: StoredRun, plan: Plan) -> bool:
    return set(map(repr, run.tasks)) != set(map(repr, plan.tasks))


def _other_replies(parent: StoredRun, plan: Plan) -> str:
    """What keeps the parent's replies from being this plan's. Empty if nothing does."""
    before, now = parent.manifest.identity(), plan.manifest.identity()
    ours = {*(plan.manifest.judge.identity() if plan.manifest.judge else ()), "source of the replies"}
    changed = [name for name in now if name not in ours and before.get(name) != now[name]]
    return ", ".join([*["tasks"] * _has_other_tasks(parent, plan), *changed])


def _held(folder: Path) -> tuple[int, int]:
    if not (folder / FILE).exists():
        return 0, 0
    with for_reading(folder) as db:
        return replies_held(db)


def _spend(folder: Path) -> float:
    with for_reading(folder) as db:
        return sum(total for _, total, *_ in spending(db))
