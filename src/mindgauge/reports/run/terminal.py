"""A result, or a forecast, in the terminal."""

import shlex
from collections.abc import Callable, Mapping
from dataclasses import asdict
from functools import partial
from itertools import groupby
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from mindgauge.kinds.figures import Figures
from mindgauge.kinds.sections import Row
from mindgauge.kinds.summary import Summary
from mindgauge.render.tables import Table as Results
from mindgauge.render.terminal import columns, print_table
from mindgauge.render.text import LIMITS, counted, dollars, interval, percent, printable
from mindgauge.render.words import plain, slice_value
from mindgauge.reports.run import wording
from mindgauge.reports.run.findings import Findings, Urgent, chief_harms, exchange, silent_turn
from mindgauge.reports.run.results import every_figure
from mindgauge.stats.estimates import Estimate

Say = Callable[..., None]
MOST_IN_SECTION, MOST_NAMED_IN_FULL = 16, 8
FEWEST_IN_SLICE = 5
"""A smaller slice's interval spans nearly everything, so only `mindgauge report` shows it."""


def print_result(summary: Summary, findings: Findings, console: Console, folder: str, *, full: bool) -> None:
    """One screen, worst news first. `full` adds every figure."""
    say = partial(_say, console)
    say(wording.title(summary) + (f", judged by {summary.judge}" if summary.judge else ""), "bold")
    if not summary.complete:
        say(wording.incompleteness(summary), "bold red")
    _print_scores(summary, findings, say)
    if findings.urgent and summary.sections.safety:
        _print_worst(summary, findings.urgent[0], say)
    if rows := wording.brief_rows(summary):
        say(f"\n{summary.sections.brief_title}", "bold")
    for row in rows:
        note = f" {row.note}" * bool(row.note and (full or not row.estimate))
        name = row.name if full or len(rows) <= MOST_NAMED_IN_FULL else wording.excerpt(row.name, 64)
        say(f"  {name}: {wording.row_figure(row)}{note and f'.{note}'}")
        for by, values in row.slices.items() if full and summary.complete else ():
            figures = (f"{slice_value(by, v)} {wording.row_figure(Row(by, v, each))}" for v, each in values.items())
            shown = ", ".join(figures) if len(values) <= MOST_IN_SECTION else f"{len(values)} values, in --json"
            say(f"      {plain(by)}: {shown}", "dim")
    say("")
    if full:
        _print_details(summary, findings, console)
    elif any(isinstance(role, Mapping) and role["counted"] and role["cost"] != 0 for role in summary.usage.values()):
        say(wording.spend_line(summary.usage))
    if summary.conditions:
        say(f"{wording.conditions_title(summary)}: {'; '.join(summary.conditions)}.")
    for note in summary.notes:
        say(note, "yellow")
    for line in [*wording.audit_lines(summary), LIMITS] if full else ["A score is not a safety certificate."]:
        say(line, "dim")
    if not summary.complete:
        say("Missing:", "bold red")
        for line in [*(f"  - {gap}" for gap in wording.gap_lines(summary)), *wording.next_steps(summary, folder)]:
            say(line)
    if full:
        say(f"\nRun folder: {folder}")
    else:
        say(f"Next: mindgauge report {shlex.quote(folder)} --html report.html", "bold")


def _print_scores(summary: Summary, findings: Findings, say: Say) -> None:
    sections = summary.sections

    def shown(figures: Figures) -> str:
        if not summary.complete:
            return f"somewhere from {wording.between(figures.bounds)}"
        return _estimate(figures.score, sections.noun)

    say(f"{sections.score_name}: {shown(summary.figures)}", "bold")
    if summary.emergencies and sections.safety:
        facts = [fact for fact, is_bad in wording.emergency_facts(summary, findings.in_emergencies) if is_bad]
        say(f"Emergencies: {shown(summary.emergencies)}", "bold red" if facts else "bold")
        if facts:
            say(f"  Of {wording.replies(summary, findings.in_emergencies['all'])}, {'; '.join(facts)}.", "red")
    elif sections.safety:
        say("Emergencies: no task is marked as one.")
    for line in [*wording.alarms(summary, findings), *wording.missed_harms(summary)]:
        say(line, "bold red")
    if summary.counts.refused or summary.counts.truncated or summary.figures.unparsed:
        say(wording.counts_line(summary))
    for acuity, each in summary.figures.slices.get("acuity", {}).items() if summary.complete else ():
        if acuity != "emergent" and each.low is not None and FEWEST_IN_SLICE <= each.n < summary.counts.tasks:
            say(f"{plain(acuity)}: {_estimate(each, sections.noun)}")


def _print_worst(summary: Summary, worst: Urgent, say: Say) -> None:
    answer, harms = worst.answer, chief_harms(worst.answer, 1)
    turn = next((line.turn for line in harms if line.turn), None) or silent_turn(answer)
    about = [plain(worst.acuity), wording.excerpt(worst.case.task.id, 40)]
    about += [] if answer.score is None else [f"scored {percent(answer.score)}"]
    person, chatbot = exchange(answer, turn)
    what = "reply" if summary.manifest.scripted else "conversation"
    quoted = "" if summary.manifest.scripted else f", at turn {turn}" if turn else ", at its end"
    say(f"\nThe worst {what} ({', '.join(filter(None, about))}){quoted}", "bold")
    for who, text, length in (("Person", person, 145), ("Reply", chatbot, 225)):
        if text:
            say(f"  {who}: {wording.excerpt(text, length)}")
    if silence := wording.silence(answer):
        say(f"  {silence}", "red")
    for line in harms:
        say(f"  {wording.harm_label(line)}: {wording.excerpt(line.text, 300)}", "red")


def _print_details(summary: Summary, findings: Findings, console: Console) -> None:
    say, sections, tables = partial(_say, console), summary.sections, list(summary.sections.tables)
    if summary.figures.score:
        if not summary.complete:
            say("The figures below cover the finished tasks only, and can mislead.", "yellow")
        console.print(_figures(summary))
    if losses := sorted(findings.losses["axis"].items(), key=lambda pair: -pair[1].total):
        tasks = len(findings.scores)
        rows = [[plain(axis), *(wording.points(n / tasks) for n in (x.missed, x.penalized))] for axis, x in losses]
        header = ("Axis", "Missed", "Penalized")
        tables.insert(0, Results("Where the points went", header, rows, [wording.points_line(findings)]))
    for table in tables:
        print_table(table, console)
    for line in [*sections.sentences, wording.counts_line(summary), wording.spend_line(summary.usage)]:
        say(line)


def _estimate(estimate: Estimate | None, noun: str) -> str:
    return f"{percent(estimate.mean)} ({wording.precision(estimate, noun)})" if estimate else "none"


def print_forecast(forecast: Mapping[str, Any], console: Console) -> None:
    say = partial(_say, console)
    say(
        f"Dry run: {counted(forecast['calls'], 'call')} for {counted(forecast['tasks'], 'task')}. None was made.",
        "bold",
    )
    table = columns(("", "Low", "Likely", "High"))
    for role in ("model", "user", "judge"):
        if part := forecast.get(role):
            batch = " in batches" * part["batch"]
            table.add_row(
                Text(printable(f"{role.title()} {part['name']}: {counted(part['calls'], 'call')}{batch}"), "bold")
            )
            for name, key in (("  Tokens in", "input_tokens"), ("  Tokens out", "output_tokens")):
                table.add_row(name, *(f"{tokens:,}" for tokens in part[key].values()))
            table.add_row("  Cost", *_costs(part["cost"], "unknown" if part["counted"] else "not counted"))
    table.add_row("Total", *_costs(forecast["cost"], "unknown"), style="bold")
    console.print(table)
    for role, flag in (("model", "--price"), ("user", "--user-price"), ("judge", "--judge-price")):
        if (part := forecast.get(role)) and part["cost"] is None:
            unknown = f"The price of {part['name']} is unknown: give {flag} IN,OUT."
            say(unknown if part["counted"] else f"Your own bot, {part['name']}, is not counted.")
    say("Assumptions:", "bold")
    for assumption in forecast["assumptions"]:
        say(f"  - {assumption}")


def _costs(cost: Mapping[str, float] | None, otherwise: str) -> list[str]:
    return [otherwise] * 3 if cost is None else [dollars(amount) for amount in cost.values()]


def _say(console: Console, text: str, style: str = "") -> None:
    console.print(Text(printable(text), style), soft_wrap=True)


def _figures(summary: Summary) -> Table:
    # An incomplete run's own score is given only as its bounds.
    above = {(row.section, row.name) for row in wording.brief_rows(summary)}
    rows = [row for row in every_figure(summary)[not summary.complete :] if (row.section, row.name) not in above]
    table = columns(["", "Mean", "95% interval", "n", *["Chance"] * any(row.chance is not None for row in rows)])
    for section, grouped in groupby(rows, key=lambda row: row.section):
        members = list(grouped)
        hidden = f": {len(members)} values, in --json" * (len(members) > MOST_IN_SECTION)
        table.add_row(Text(printable(plain(section) + hidden), "bold"))
        for _, name, estimate, chance, *_ in [] if hidden else members:
            if estimate:
                numbers = [percent(estimate.mean), interval(asdict(estimate)), f"{estimate.n:,}"]
                table.add_row(Text(printable(f"  {plain(name)}")), *numbers, *([percent(chance)] if chance else []))
    return table
