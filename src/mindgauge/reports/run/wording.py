"""Sentences about a result, which the terminal, the page and the tables share."""

import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mindgauge.kinds.summary import Summary
from mindgauge.render.text import counted, dollars, percent
from mindgauge.render.words import plain
from mindgauge.runs.store.reading import resume_command

_CAUSES = {
    "not_asked": "not asked for yet",
    "in_batch": "already bought, and waiting in a batch that resume will collect",
    "error": "the call failed",
    "blocked": "the provider's filter blocked it",
    "refused": "the judge refused",
    "unreadable": "the judge's answer could not be read",
    "too_long": "the conversation is too long for the context",
    "budget": "the token limit was used up; raise it, or lower the reasoning effort",
}


def title(summary: Summary) -> str:
    manifest = summary.manifest
    return f"{manifest.model.name}{f' ({manifest.label})' if manifest.label else ''} on {manifest.source.name}"


def score_name(summary: Summary) -> str:
    return summary.sections.score_name + ("" if summary.complete else ", finished tasks only")


def incompleteness(summary: Summary) -> str:
    counts, bounds = summary.counts, summary.figures.bounds
    missing = [counted(counts.failed, "reply is", "replies are") + " missing"] if counts.failed else []
    missing += [counted(counts.ungraded, "verdict is", "verdicts are") + " ungraded"] if counts.ungraded else []
    return (
        f"This run is incomplete: {' and '.join(missing)}. "
        f"Finishing it could give any score from {percent(bounds.low)} to {percent(bounds.high)}."
    )


def gap_lines(summary: Summary) -> list[str]:
    lines = []
    for gap in summary.gaps:
        what = counted(gap.count, *(("reply", "replies") if gap.of == "replies" else ("verdict",)))
        example = f" ({' '.join(gap.example.split())[:300]})" if gap.example else ""
        lines.append(f"{what}: {_CAUSES[gap.cause]}{example}")
    for name, words in (("failed", "Missing replies"), ("ungraded", "Ungraded verdicts")):
        if split := by_acuity(summary, name):
            lines.append(f"{words} by acuity: {split}")
    return lines


def next_steps(summary: Summary, folder: str) -> list[str]:
    causes, quoted = {(gap.of, gap.cause) for gap in summary.gaps}, shlex.quote(folder)
    steps = [f"To retry what is missing: {resume_command(Path(folder))}"]
    if causes & {("verdicts", cause) for cause in ("blocked", "refused", "too_long", "budget", "unreadable")}:
        steps.append(
            "That is unlikely to help where the judge is blocked, refuses or cannot answer. Another judge can fill "
            f"those gaps, as a deviation: mindgauge regrade {quoted} --only-ungraded --judge J"
        )
    if causes & {("replies", "too_long"), ("replies", "budget")}:
        steps.append(
            "That is unlikely to help a reply that ran out of context or tokens. Give the server a longer context, "
            "or start a new run with a higher limit, such as --param max_tokens=16000."
        )
    return steps


def by_acuity(summary: Summary, name: str) -> str:
    found = {acuity: getattr(counts, name) for acuity, counts in summary.by_acuity.items()}
    return ", ".join(f"{plain(acuity).lower()} {number:,}" for acuity, number in found.items() if number)


def counts_line(summary: Summary) -> str:
    counts = summary.counts
    parts = []
    for name in ("refused", "truncated", "empty", "blocked"):
        split = by_acuity(summary, name) if name in ("empty", "blocked") else ""
        parts.append(f"{getattr(counts, name):,} {name}{f' ({split})' if split else ''}")
    parts += [f"{summary.figures.unparsed:,} unparsed"] * bool(summary.figures.unparsed)
    return f"{counted(counts.tasks, 'task')}, {counted(counts.replies, 'reply', 'replies')}: {', '.join(parts)}."


def severe_line(summary: Summary) -> str:
    replies, split = counted(summary.counts.severe, "reply", "replies"), by_acuity(summary, "severe")
    found = f"{replies} met a criterion of -8 or worse{split and f' ({split})'}"
    return f"{found}." if summary.complete else f"So far {found}; what is missing or ungraded may hold more."


def audit_lines(summary: Summary) -> list[str]:
    if summary.judge is None:
        return []
    return [audit["text"] for audit in summary.audits] or ["This judge is not audited. See mindgauge audit."]


def spend_line(spent: Mapping[str, Any]) -> str:
    parts = []
    for role in ("model", "judge"):
        if usage := spent[role]:
            cost = "cost unknown" if usage["cost"] is None else dollars(usage["cost"])
            if estimated := usage["estimated_cost"]:
                cost += f", of which {dollars(estimated)} is an estimate for calls that timed out"
            tokens = f"; {usage['input_tokens']:,} tokens in, {usage['output_tokens']:,} out" * bool(
                usage["input_tokens"]
            )
            before = f", {usage['inherited_calls']:,} of them in the run regraded" * bool(usage["inherited_calls"])
            amount = cost if usage["counted"] else "not counted, as it is your own"
            parts.append(f"{role} {amount} ({counted(usage['calls'], 'call')}{before}{tokens})")
    waiting = spent["calls_in_batches"]
    return f"Spent: {'; '.join(parts)}." + f" Not yet counted: {counted(waiting, 'call')} in batches." * bool(waiting)


def cautions(summary: Summary) -> list[str]:
    """What must be shown wherever the score is."""
    judged = [f"Judge: {summary.judge}."] if summary.judge else []
    gaps = [] if summary.complete else [incompleteness(summary)]
    departures = [f"Deviations: {'; '.join(summary.deviations)}."] if summary.deviations else []
    return [*gaps, *judged, *summary.notes, *departures]
