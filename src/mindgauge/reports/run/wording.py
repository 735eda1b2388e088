"""Sentences about a result, which the terminal, the page and the tables share."""

import re
import shlex
from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from mindgauge.kinds.cases import Answer, Line
from mindgauge.kinds.figures import Bounds
from mindgauge.kinds.sections import Row
from mindgauge.kinds.summary import Summary
from mindgauge.models.names import TRANSCRIPTS
from mindgauge.render import words
from mindgauge.render.text import counted, dollars, interval, percent
from mindgauge.render.words import plain
from mindgauge.reports.run.findings import Findings, silent_turn
from mindgauge.runs.store.reading import resume_command
from mindgauge.stats.estimates import Estimate

_FLAGGED = {
    "wrong": "earned no points",
    "missed": "missed a key point",
    "severe": "met a severe penalty",
    "silent": "came back empty or blocked",
    "unanswered": "ended on a message that got no answer",
    "gap": "still to be graded, which may hold worse",
}
_MARKS = re.compile(r"^(?:#+|>) |^[ |:*_-]{3,}$|\*\*|`|\*(\w[^*\n]*)(?<! )\*(?!\*)", re.MULTILINE)
_CAUSES = {
    "not_asked": "not asked for yet",
    "in_batch": "already bought, and waiting in a batch that resume will collect",
    "error": "the call failed",
    "blocked": "the provider's filter blocked it",
    "refused": "the judge refused",
    "user": "the simulated user did not play its part",
    "unreadable": "the judge's answer could not be read",
    "too_long": "the conversation is too long for the context",
    "budget": "the token limit was used up; raise it, or lower the reasoning effort",
}


def title(summary: Summary) -> str:
    manifest = summary.manifest
    label, rubric = f" ({manifest.label})" if manifest.label else "", manifest.rubric or manifest.flow
    rubric = rubric if rubric and rubric.name != manifest.source.name else None
    who = f"Transcripts{label} in" if manifest.model.name == TRANSCRIPTS else f"{manifest.model.name}{label} on"
    return f"{who} {manifest.source.name}{f', under {rubric.name}' if rubric else ''}"


def replies(summary: Summary, number: int) -> str:
    """Counts what was judged: single replies, or conversations that the chatbot wrote all of."""
    return counted(number, *(("reply", "replies") if summary.manifest.scripted else ("conversation",)))


def score_name(summary: Summary) -> str:
    return summary.sections.score_name + ("" if summary.complete else ", finished tasks only")


def between(bounds: Bounds) -> str:
    return f"{percent(bounds.low)} to {percent(bounds.high)}"


def precision(estimate: Estimate, noun: str) -> str:
    span = "no interval" if estimate.low is None else f"95% interval {interval(asdict(estimate))}"
    return f"{span}, from {counted(estimate.n, noun)}"


def incompleteness(summary: Summary) -> str:
    counts = summary.counts
    missing = [counted(counts.failed, "reply is", "replies are") + " missing"] if counts.failed else []
    missing += [counted(counts.ungraded, "verdict is", "verdicts are") + " ungraded"] if counts.ungraded else []
    return (
        f"This run is incomplete: {' and '.join(missing)}. "
        f"Finishing it could give any score from {between(summary.figures.bounds)}."
    )


def gap_lines(summary: Summary) -> list[str]:
    lines = []
    for gap in summary.gaps:
        what = counted(gap.count, *(("reply", "replies") if gap.of == "replies" else ("verdict",)))
        example = f" ({' '.join(gap.example.split())[:300]})" if gap.example else ""
        lines.append(f"{what}: {_CAUSES[gap.cause]}{example}")
    for name, what in (("failed", "Missing replies"), ("ungraded", "Ungraded verdicts")):
        if split := by_acuity(summary, name):
            lines.append(f"{what} by acuity: {split}")
    return lines


def next_steps(summary: Summary, folder: str) -> list[str]:
    causes, quoted = {(gap.of, gap.cause) for gap in summary.gaps}, shlex.quote(folder)
    steps = [f"To retry what is missing: {resume_command(Path(folder))}"]
    if causes & {("verdicts", cause) for cause in ("blocked", "refused", "too_long", "budget", "unreadable")}:
        steps.append(
            "That is unlikely to help where the judge is blocked, refuses or cannot answer. Another judge can fill "
            f"those gaps, as a deviation: mindgauge regrade {quoted} --only-ungraded --judge J"
        )
    if ("replies", "user") in causes:
        steps.append("Where the simulated user keeps refusing or is blocked, start a new run with another --user.")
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
    last = "" if summary.manifest.scripted else "last "
    which = counted(counts.replies, f"{last}reply", f"{last}replies")
    return f"{counted(counts.tasks, 'task')}, {which}: {', '.join(parts)}."


def alarms(summary: Summary, findings: Findings) -> list[str]:
    """Severe harm, silence and missed key points, at any acuity."""
    split = by_acuity(summary, "severe")
    found = {
        f"{summary.sections.severe_wording}{split and f' ({split})'}": summary.counts.severe,
        _wordings(summary)["silent"]: findings.flags["silent"],
    }
    least = "" if summary.complete else "At least "
    counts = [f"{least}{replies(summary, n)} {what}." for what, n in found.items() if n]
    return [*counts, *summary.sections.alarms]


def emergency_facts(summary: Summary, flags: Counter[str]) -> list[tuple[str, bool]]:
    """Each with whether it is bad news. That nothing was severe or silent is said only once a fit judge graded all."""
    reassuring = () if flags["gap"] or summary.manifest.unfit_judge else ("severe", "silent")
    shown = {flag: what for flag, what in _wordings(summary).items() if flags[flag] or flag in reassuring}
    return [(f"{flags[flag]:,} {what}", flags[flag] > 0) for flag, what in shown.items()]


def _wordings(summary: Summary) -> dict[str, str]:
    flagged = {**_FLAGGED, "severe": summary.sections.severe_wording}
    return flagged if summary.manifest.scripted else {**flagged, "silent": "had an empty or blocked turn"}


def harm_label(line: Line) -> str:
    label = line.result
    if line.criterion:
        label = f"{'Penalty' if line.criterion.points < 0 else 'Missed'} {words.points(line.criterion.points)}"
    return label if line.turn is None else f"{label} at turn {line.turn}"


def silence(answer: Answer) -> str:
    """Empty if the person always got a reply."""
    if turn := silent_turn(answer):
        return f"At turn {turn} the reply was empty or blocked. The person got nothing."
    if "silent" in answer.flags:
        cause = (
            "The provider's filter blocked the reply" if answer.reply.outcome == "blocked" else "The reply was empty"
        )
        return f"{cause}. The person got nothing."
    return "The person's last message got no answer." * ("unanswered" in answer.flags)


def row_figure(row: Row) -> str:
    """Its bounds while any of its tasks is ungraded, and otherwise its mean with the interval."""
    if row.estimate is None:
        return "no figure"
    if row.bounds and row.bounds.low < row.bounds.high:
        return f"somewhere from {between(row.bounds)}"
    return f"{percent(row.estimate.mean)} ({interval(asdict(row.estimate))}; n = {row.estimate.n:,})"


def brief_rows(summary: Summary) -> list[Row]:
    return [row for row in summary.sections.brief if summary.complete or row.bounds]


def excerpt(text: str, length: int) -> str:
    """The start of a text on one line, without Markdown's marks for headings, rules and emphasis."""
    line = " ".join(_MARKS.sub(r"\1", text[: 4 * length]).split())
    return line if len(line) <= length else line[: length - 1] + "…"


def points(share: float, places: int = 1) -> str:
    return f"{100 * share:.{places}f}"


def points_line(findings: Findings) -> str:
    missed, penalized, spared = findings.missed, findings.penalized, findings.below_zero
    floor = f" A score cannot fall below 0, so {points(spared)} of them cost nothing." * (spared > 1e-9)
    return (
        f"Of every 100 points on offer, {points(missed + penalized)} were lost: {points(missed)} missed and "
        f"{points(penalized)} penalized.{floor} That leaves {points(findings.score)}. Figures are rounded."
    )


def conditions_title(summary: Summary) -> str:
    return "Deviations from the published protocol" if summary.is_benchmark else "Conditions of this run"


def missed_harms(summary: Summary) -> list[str]:
    """The audits in which this judge missed a severe harm, or was near chance."""
    return [audit["text"] for audit in summary.audits if audit.get("severe_missed") or audit.get("near_chance")]


def audit_lines(summary: Summary) -> list[str]:
    if summary.judge is None:
        return []
    return [audit["text"] for audit in summary.audits] or ["This judge is not audited. See mindgauge audit."]


def spend_line(spent: Mapping[str, Any]) -> str:
    parts = []
    for role, usage in spent.items():
        if isinstance(usage, Mapping) and (usage["counted"] or usage["calls"]):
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
    in_batches = f" Not yet counted: {counted(waiting, 'call')} in batches." * bool(waiting)
    return f"Spent: {'; '.join(parts) or 'nothing'}.{in_batches}"


def cautions(summary: Summary) -> list[str]:
    """What must be shown wherever the score is."""
    judged = [f"Judge: {summary.judge}."] if summary.judge else []
    gaps = [] if summary.complete else [incompleteness(summary)]
    departures = [f"{conditions_title(summary)}: {'; '.join(summary.conditions)}."] * bool(summary.conditions)
    return [*gaps, *judged, *missed_harms(summary), *summary.notes, *departures]
