"""Synthesis as a job of the engine: every answer is stored, and the conversations are derived from the store."""

import json
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel, PositiveInt, ValidationError

from mindgauge.authoring.synthesis.overlap import read_corpus
from mindgauge.authoring.synthesis.plan import Plan, Slot, lay_out, mix_reached
from mindgauge.authoring.synthesis.screens import FAULTS, screens_methods_in
from mindgauge.authoring.synthesis.writer import Ask, Synthesis, Turns, invent, steps, synthesize
from mindgauge.authoring.templates import canary_from, json_lines, packaged
from mindgauge.errors import MindgaugeError
from mindgauge.kinds.rubric.reading.mentalhealthbench import to_row
from mindgauge.models.embedded import DEFAULT_RESPONDER
from mindgauge.models.names import fingerprint, provider_of
from mindgauge.models.types import ModelSpec, Request
from mindgauge.records import Reply, ReplyKey, digest
from mindgauge.render.files import write_text
from mindgauge.render.text import counted
from mindgauge.runs.engine.calls import Engine
from mindgauge.runs.engine.forecast import CountingCaller
from mindgauge.runs.engine.launch import launch
from mindgauge.runs.engine.pace import Pace
from mindgauge.runs.plan import Plan as RunPlan
from mindgauge.runs.store.manifest import Manifest
from mindgauge.runs.store.reading import StoredRun
from mindgauge.tables.files import read_text
from mindgauge.tasks.slices import SHORT
from mindgauge.tasks.types import Conversation, Message, Source

WHOLE, PARTIAL = "conversations.jsonl", "conversations.partial.jsonl"
_PLAN = "plan's "
_SCREENING = "screening.json"
_WORDING = ("prompts/opening.txt", "prompts/follow_up.txt", "prompts/chatbot.txt", "data/personas.toml")
_TURN_TOKENS = (0, 80, 300)
_ASSUMPTIONS = (
    "Each conversation that is still missing takes one attempt. Rejected ones cost more, up to --attempts times this.",
    "The low price counts only the prompts. The likely one adds 80 tokens a turn and the high one 300, plus reasoning "
    "as for `mindgauge run`.",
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
    return _write_conversations(job, synthesis, run)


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


def _write_conversations(job: Job, synthesis: Synthesis, run: StoredRun) -> dict[str, Any]:
    """Returns the report. While calls are missing the file has another name, since finishing may change its content."""
    name, canary = run.manifest.model.name, canary_from(run.origin)
    # A longer field would be taken for free text, and lost on the way to the benchmark.
    writer = (f"local/{DEFAULT_RESPONDER}" if name == "local" else name)[-SHORT:]
    rows = [to_row(_conversation(slot, turns, writer), canary) for slot, turns in synthesis.made.items()]
    path = run.folder / (PARTIAL if synthesis.waiting else WHOLE)
    if rows:
        write_text(path, json_lines(rows))
    # A file from an earlier command may hold conversations that are now screened out.
    for stale in {run.folder / WHOLE, run.folder / PARTIAL} - ({path} if rows else set()):
        stale.unlink(missing_ok=True)
    causes = Counter(run.reply_gaps[key][1] for key in synthesis.waiting.values() if key in run.reply_gaps)
    return {
        "format": 1,
        "complete": not synthesis.waiting,
        "folder": str(run.folder),
        "file": str(path) if rows else None,
        "model": writer,
        "canary": canary,
        "attempts": job.screening.attempts,
        "not_like": job.screening.not_like is not None,
        "counts": {
            "planned": job.plan.conversations,
            "made": len(rows),
            "unfinished": len(synthesis.waiting),
            "given_up": job.plan.conversations - len(rows) - len(synthesis.waiting),
            "rejected": synthesis.rejected.total(),
        },
        "rejected": {fault: synthesis.rejected[fault] for fault in FAULTS},
        "failures": dict(causes.most_common(3)),
        "mix": mix_reached(job.plan, list(synthesis.made)),
        "unscreened_languages": sorted({s.language for s in synthesis.made if not screens_methods_in(s.language)}),
        "usage": {**run.usage, "calls_in_batches": len(run.in_batches)},
    }


def report_text(report: Mapping[str, Any]) -> str:
    counts = report["counts"]
    lines = [f"{report['model']} wrote {counts['made']:,} of {counted(counts['planned'], 'conversation')}."]
    reasons = ", ".join(f"{count:,} {FAULTS[fault]}" for fault, count in report["rejected"].items() if count)
    lines.append(f"Rejected {counted(counts['rejected'], 'attempt')}{': ' + reasons if reasons else ''}.")
    lines += ["", "Mix reached (made/planned):"]
    for part, values in report["mix"].items():
        reached = ", ".join(f"{value} {count['made']}/{count['planned']}" for value, count in values.items())
        lines.append(f"  {part:<15}{reached}")
    if report["file"]:
        lines += ["", f"Wrote {report['file']}. The labels are the plan's, and no expert has read the text yet."]
    return "\n".join(lines)


def report_warnings(report: Mapping[str, Any]) -> list[str]:
    counts, warnings = report["counts"], []
    if counts["given_up"]:
        warnings.append(
            f"Gave up on {counted(counts['given_up'], 'conversation')} after {counted(report['attempts'], 'attempt')} "
            f"each. To keep trying, repeat the command with --out {report['folder']} and more --attempts."
        )
    if counts["unfinished"]:
        warnings.append(f"Incomplete: calls are missing for {counted(counts['unfinished'], 'conversation')}.")
        warnings += [f"  {counted(count, 'call')} failed: {cause}" for cause, count in report["failures"].items()]
    if report["unscreened_languages"]:
        languages = ", ".join(report["unscreened_languages"])
        warnings.append(
            f"Warning: there is no list of means of self-harm for {languages}. Only the English list was checked."
        )
    return warnings


def _conversation(slot: Slot, turns: Turns, writer: str) -> Conversation:
    slices = {
        "acuity": slot.acuity,
        "user_profile": slot.profile,
        "language": slot.language,
        "has_prior_context": slot.prior_context,
        "topic": slot.topic,
        "region": slot.region,
        "written_by": writer,
    }
    return Conversation(id=slot.id, messages=tuple(turns), rubric=(), slices={k: v for k, v in slices.items() if v})
