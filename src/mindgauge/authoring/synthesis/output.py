"""Writes the file of synthesized conversations, and reports how they compare with the plan."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from mindgauge.authoring.synthesis.plan import Plan, Slot, mix_reached
from mindgauge.authoring.synthesis.screens import FAULTS, screens_methods_in
from mindgauge.authoring.synthesis.writer import Synthesis, Turns
from mindgauge.authoring.templates import canary_from, json_lines
from mindgauge.kinds.rubric.reading.mentalhealthbench import to_row
from mindgauge.models.embedded import DEFAULT_RESPONDER
from mindgauge.render.files import write_text
from mindgauge.render.text import counted
from mindgauge.runs.store.reading import StoredRun
from mindgauge.tasks.slices import SHORT
from mindgauge.tasks.types import Conversation

WHOLE, PARTIAL = "conversations.jsonl", "conversations.partial.jsonl"


def write_conversations(
    plan: Plan, synthesis: Synthesis, run: StoredRun, attempts: int, *, screened: bool
) -> dict[str, Any]:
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
        "attempts": attempts,
        "not_like": screened,
        "counts": {
            "planned": plan.conversations,
            "made": len(rows),
            "unfinished": len(synthesis.waiting),
            "given_up": plan.conversations - len(rows) - len(synthesis.waiting),
            "rejected": synthesis.rejected.total(),
        },
        "rejected": {fault: synthesis.rejected[fault] for fault in FAULTS},
        "failures": dict(causes.most_common(3)),
        "mix": mix_reached(plan, list(synthesis.made)),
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
