"""Starts a plan: opens its folder, runs its job in passes, and stops it cleanly."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable
from contextlib import aclosing, suppress
from pathlib import Path

from mindgauge.errors import MindgaugeError
from mindgauge.render.text import dollars
from mindgauge.runs.engine.batches import BatchTrouble
from mindgauge.runs.engine.budget import require_prices
from mindgauge.runs.engine.calls import Engine, Stop
from mindgauge.runs.engine.clients import Clients, can_batch
from mindgauge.runs.engine.pace import Pace
from mindgauge.runs.engine.watch import current_watch
from mindgauge.runs.plan import Plan
from mindgauge.runs.store.copying import copy_given
from mindgauge.runs.store.database import FILE
from mindgauge.runs.store.reading import resume_command
from mindgauge.runs.store.usage import is_metered
from mindgauge.runs.store.writing import new_folder, open_store

Unit = Callable[[], Awaitable[None]]
Job = Callable[[Engine], Iterable[Unit]]
"""Gives the units of work, lazily. They run side by side, and each awaits the engine's calls."""

UNITS_PER_SLOT = 3
"""Units in progress for each call in flight: enough to keep both endpoints busy, and a bound on memory."""
GRACE = 3.0
"""Seconds for calls in flight to finish once the run is stopping, unless someone is there to cut the wait short."""


async def launch(plan: Plan, out: Path | None, pace: Pace, job: Job) -> Path:
    """Gives the run's folder."""
    watch, specs = current_watch(), plan.specs
    check_pace(plan, pace)
    async with aclosing(Clients(specs, pace)) as clients:
        # A resumed run may have no call left to make, and then needs no key.
        if is_new := out is None or not (out / FILE).exists():
            clients.open_all()
        folder = out or new_folder(plan.manifest)
        with open_store(folder, plan.manifest, plan.tasks) as store:
            copy_given(store, plan)
            store.note_options(pace.spending_options())
            engine = Engine(store, clients, pace, watch)
            watch.folder = folder
            await _supervise(engine, job, pace)
    if engine.stop and engine.stop.kind == "fatal":
        advice = "" if watch.part else f"\nThe run is stopped. Once that is fixed: {resume_command(folder)}"
        raise MindgaugeError(engine.stop.message + advice)
    watch.capped = engine.stop is not None and engine.stop.kind == "cost"
    if watch.part:
        watch.messages.extend([engine.stop.message] if engine.stop and not watch.capped else [])
    elif engine.stop:
        watch.messages.append(f"{engine.stop.message} All that arrived is stored.")
        watch.messages.append(
            f"To go on{', raise the cap in' * (engine.stop.kind == 'cost')}: {resume_command(folder)}"
        )
    elif not (engine.calls or is_new):
        watch.messages.append(f"No new call was made: this is the result stored in {folder}.")
    return folder


def check_pace(plan: Plan, pace: Pace) -> None:
    specs, messages = plan.specs, current_watch().messages
    if pace.batch and specs:
        direct = [spec.name for role, spec in specs.items() if not can_batch(plan.manifest, role, spec)]
        if plan.manifest.users and len(direct) == len(specs):
            raise MindgaugeError(
                "In dialogues only the judge is batched, so --batch needs an openai/ or anthropic/ judge."
            )
        if len(direct) == len(specs):
            raise MindgaugeError(f"--batch needs an openai/ or anthropic/ model or judge, not {' or '.join(direct)}.")
        if plan.manifest.users and direct:
            messages.append("Only the judge is batched: each message of a dialogue waits for the one before.")
        else:
            messages.extend(f"{name} has no Batch API, and is called directly." for name in direct)
    if pace.max_cost is not None:
        require_prices(specs)
        messages.extend(f"--max-cost does not count {spec.name}." for spec in specs.values() if not is_metered(spec))


async def _supervise(engine: Engine, job: Job, pace: Pace) -> None:
    watch, work = engine.watch, asyncio.create_task(_passes(engine, job, pace))
    stopping_since = None
    try:
        while not (await asyncio.wait([work], timeout=0.05))[0]:
            if watch.interrupts:
                engine.halt(Stop("interrupted", "Interrupted."))
            if engine.stop is None:
                continue
            patient = watch.patient and engine.stop.kind == "interrupted"
            if patient and engine.hosted_in_flight and stopping_since is None:
                watch.messages.append("Waiting for the calls in flight, which are paid for. Ctrl-C again stops now.")
            stopping_since = stopping_since or time.monotonic()
            overdue = watch.interrupts > 1 or (not patient and time.monotonic() - stopping_since > GRACE)
            if overdue or not engine.hosted_in_flight:
                return
            watch.status = f"{engine.hosted_in_flight} in flight"
    finally:
        work.cancel()
        with suppress(asyncio.CancelledError):
            await work


def _first(error: Exception) -> Exception:
    return _first(error.exceptions[0]) if isinstance(error, ExceptionGroup) else error


async def _passes(engine: Engine, job: Job, pace: Pace) -> None:
    try:
        while True:
            await _collect_batches(engine)
            engine.capped = engine.batched = False
            engine.watch.done.clear()
            await work_through(job(engine), UNITS_PER_SLOT * pace.concurrency)
            for batches in engine.batches.values():
                if engine.stop is None:
                    await batches.submit()
            if engine.stop or not engine.batched:
                break
    except BatchTrouble as trouble:
        engine.failed(trouble.role, trouble.failure)
    if engine.capped:
        spent, cap = dollars(engine.budget.spent), dollars(engine.budget.cap)
        engine.halt(Stop("cost", f"Stopped at {spent}: another call could pass the cap of {cap} on this run."))


async def _collect_batches(engine: Engine) -> None:
    for role in engine.batch_records.open_roles():
        engine.watch.status = f"waiting on the {role}'s batch"
        await engine.batches_of(role).collect()
    engine.watch.status = ""
    engine.budget.release_lines()


async def work_through(units: Iterable[Unit], at_once: int) -> None:
    remaining = iter(units)

    async def work() -> None:
        for unit in remaining:
            await unit()
            # A unit that is all in the store never waits, and would keep answers and Ctrl-C from being seen.
            await asyncio.sleep(0)

    try:
        async with asyncio.TaskGroup() as workers:
            for _ in range(at_once):
                workers.create_task(work())
    except ExceptionGroup as group:
        raise _first(group) from None
