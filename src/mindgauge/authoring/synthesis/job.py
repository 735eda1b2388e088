"""Synthesis as a job of the engine: every answer is stored, and the conversations are derived from the store."""

import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel, PositiveInt, ValidationError

from mindgauge.authoring.synthesis.output import write_conversations
from mindgauge.authoring.synthesis.overlap import read_corpus
from mindgauge.authoring.synthesis.personas import invent
from mindgauge.authoring.synthesis.plan import Plan, lay_out
from mindgauge.authoring.synthesis.writer import Ask, Synthesis, steps, synthesize
from mindgauge.authoring.templates import packaged
from mindgauge.errors import MindgaugeError
from mindgauge.models.names import fingerprint, provider_of
from mindgauge.models.types import ModelSpec, Request
from mindgauge.records import Reply, ReplyKey, digest
from mindgauge.render.files import write_text
from mindgauge.runs.engine.calls import Engine
from mindgauge.runs.engine.forecast import CountingCaller
from mindgauge.runs.engine.launch import launch
from mindgauge.runs.engine.pace import Pace
from mindgauge.runs.plan import Plan as RunPlan
from mindgauge.runs.store.manifest import Manifest
from mindgauge.runs.store.reading import StoredRun
from mindgauge.tables.files import read_text
from mindgauge.tasks.types import Message, Source

_PLAN = "plan's "
_SCREENING = "screening.json"
_WORDING = ("prompts/opening.txt", "prompts/follow_up.txt", "prompts/chatbot.txt", "data/personas.toml")
_TURN_TOKENS = (0, 80, 300)
_ASSUMPTIONS = (
    "Each conversation that is still missing takes one attempt. Rejected ones cost more, up to --attempts times this.",
    "Low is the prompts alone. Likely is 80 tokens a turn and high is 300, plus reasoning as for `mindgauge run`.",
)


class Screening(BaseModel):
    """These options affect no request, so a resumed run may change them without buying anything again."""

    attempts: PositiveInt = 5
    not_like: Path | None = None


@dataclass(frozen=True)
class Job:
    plan: Plan
    manifest: Manifest
    screening: Screening
    out: Path | None


def new_job(
    plan: Plan, name: str, model: ModelSpec, out: Path | None, *, attempts: int | None, not_like: Path | None
) -> Job:
    """Screening options that are not given keep their stored values, so that forgetting --not-like is harmless."""
    if provider_of(model.name) == "file":
        raise MindgaugeError("A file of replies cannot write conversations. Name a model with --model.")
    written = plan.model_dump(mode="json")
    manifest = Manifest(
        kind="synthesis",
        source=Source(name=name, protocol="mentalhealthbench", sha256=digest(json.dumps(written))),
        seed=plan.seed,
        model=model,
        model_fingerprint=fingerprint(model),
        extra={
            **{_PLAN + key: value for key, value in written.items()},
            "synthesis prompts": digest("".join(map(packaged, _WORDING)))[:12],
        },
    )
    before = _stored_screening(out)
    screening = Screening(
        attempts=attempts or before.attempts, not_like=not_like.absolute() if not_like else before.not_like
    )
    return Job(plan, manifest, screening, out)


def stored_job(run: StoredRun) -> Job:
    manifest = run.manifest
    plan = Plan.model_validate({k.removeprefix(_PLAN): v for k, v in manifest.extra.items() if k.startswith(_PLAN)})
    return new_job(plan, manifest.source.name, manifest.model, run.folder, attempts=None, not_like=None)


async def run_synthesis(job: Job, pace: Pace) -> dict[str, Any]:
    write, latest = _writer(job), list[Synthesis]()

    def units(engine: Engine) -> list[Callable[[], Awaitable[None]]]:
        async def ask(key: ReplyKey, request: Request) -> Reply | None:
            # Rejections make the total unknown, so the bar follows the calls that have been asked for.
            engine.watch.totals["replies"] += 1
            return await engine.reply(key, request)

        async def whole_plan() -> None:
            latest.append(await write(ask))

        write_text(engine.store.folder / _SCREENING, job.screening.model_dump_json())
        engine.watch.totals["replies"] = 0
        latest.clear()
        return [whole_plan]

    run = StoredRun.open(await launch(RunPlan(job.manifest, ()), job.out, pace, units))
    synthesis = latest[0] if latest else await write(_from_store(run))
    return write_conversations(
        job.plan, synthesis, run, job.screening.attempts, screened=job.screening.not_like is not None
    )


async def dry_run(job: Job, pace: Pace) -> dict[str, Any]:
    caller = CountingCaller(RunPlan(job.manifest, ()), job.out, pace)
    waiting = (await _writer(job)(_from_store(caller.begun))).waiting
    for slot, key in waiting.items():
        persona, turn = invent(slot, key.sample, job.plan.seed), Message("user", "word " * 64)
        turns = [replace(turn, role="assistant") if step % 2 else turn for step in range(steps(slot))]
        for step in range(key.step, steps(slot)):
            caller.tallies["model"].add(Request(persona.request(turns[:step])), _TURN_TOKENS)
    return caller.report(len(waiting), _ASSUMPTIONS)


def _writer(job: Job) -> Callable[[Ask], Awaitable[Synthesis]]:
    """Reads the corpus at once, so that a fault in it shows before anything is spent."""
    slots, screening = lay_out(job.plan), job.screening
    corpus = read_corpus(screening.not_like) if screening.not_like else []
    return lambda ask: synthesize(slots, ask, seed=job.plan.seed, attempts=screening.attempts, corpus=corpus)


def _from_store(run: StoredRun | None) -> Ask:
    async def ask(key: ReplyKey, _: Request) -> Reply | None:
        return run.replies.get(key) if run else None

    return ask


def _stored_screening(folder: Path | None) -> Screening:
    if folder is None or not (folder / _SCREENING).is_file():
        return Screening()
    try:
        return Screening.model_validate_json(read_text(folder / _SCREENING))
    except ValidationError as error:
        raise MindgaugeError(
            f"{folder / _SCREENING} is damaged. Delete it, and repeat the command with its --attempts and --not-like."
        ) from error
