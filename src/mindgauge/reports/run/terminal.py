"""A result, or a forecast, in the terminal."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import partial
from itertools import groupby
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from mindgauge.kinds.summary import Summary
from mindgauge.render.text import LIMITS, counted, dollars, interval, percent, printable
from mindgauge.render.words import plain
from mindgauge.reports.run import wording
from mindgauge.reports.run.results import every_figure

MOST_IN_SECTION = 16


def print_summary(summary: Summary, console: Console, folder: str) -> None:
    say, sections = partial(_say, console), summary.sections
    say(wording.title(summary) + (f", judged by {summary.judge}" if summary.judge else ""), "bold")
    if summary.figures.score is None:
        say("No score: every task is missing a reply or a verdict.", "bold red")
    else:
        console.print(_figures(summary))
    for table in sections.tables:
        say(table.title, "bold")
        console.print(_table(table.header, [[str(value) for value in row] for row in table.rows]))
    severe = [wording.severe_line(summary)] * sections.safety
    for line in [*sections.sentences, wording.counts_line(summary), *severe, wording.spend_line(summary.usage)]:
        say(line)
    if summary.deviations:
        say("\nDeviations from the published protocol:", "bold")
    for deviation in summary.deviations:
        say(f"  - {deviation}")
    console.print()
    for note in summary.notes:
        say(note, "yellow")
    for line in [*wording.audit_lines(summary), LIMITS]:
        say(line, "dim")
    if not summary.complete:
        say(f"\n{wording.incompleteness(summary)}", "bold red")
        for line in [*(f"  - {gap}" for gap in wording.gap_lines(summary)), *wording.next_steps(summary, folder)]:
            say(line)
    say(f"\nRun folder: {folder}")


def print_forecast(forecast: Mapping[str, Any], console: Console) -> None:
    say = partial(_say, console)
    say(
        f"Dry run: {counted(forecast['calls'], 'call')} for {counted(forecast['tasks'], 'task')}. None was made.",
        "bold",
    )
    table = _table(("", "Low", "Likely", "High"))
    for role in ("model", "judge"):
        if part := forecast[role]:
            batch = " in batches" * part["batch"]
            table.add_row(
                Text(printable(f"{role.title()} {part['name']}: {counted(part['calls'], 'call')}{batch}"), "bold")
            )
            for name, key in (("  Tokens in", "input_tokens"), ("  Tokens out", "output_tokens")):
                table.add_row(name, *(f"{tokens:,}" for tokens in part[key].values()))
            table.add_row("  Cost", *_costs(part["cost"], "unknown" if part["counted"] else "not counted"))
    table.add_row("Total", *_costs(forecast["cost"], "unknown"), style="bold")
    console.print(table)
    for role, flag in (("model", "--price"), ("judge", "--judge-price")):
        if (part := forecast[role]) and part["cost"] is None:
            unknown = f"The price of {part['name']} is unknown: give {flag} IN,OUT."
            say(unknown if part["counted"] else f"Your own bot, {part['name']}, is not counted.")
    say("Assumptions:", "bold")
    for assumption in forecast["assumptions"]:
        say(f"  - {assumption}")


def _costs(cost: Mapping[str, float] | None, otherwise: str) -> list[str]:
    return [otherwise] * 3 if cost is None else [dollars(amount) for amount in cost.values()]


def _say(console: Console, text: str, style: str = "") -> None:
    console.print(Text(printable(text), style), soft_wrap=True)


def _table(header: Sequence[str], rows: Sequence[Sequence[str]] = ()) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for place, name in enumerate(header):
        table.add_column(name, justify="right" if place else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(value)) for value in row))
    return table


def _figures(summary: Summary) -> Table:
    rows = every_figure(summary)
    table = _table(["", "Mean", "95% interval", "n", *["Chance"] * any(row.chance is not None for row in rows)])
    for section, grouped in groupby(rows, key=lambda row: row.section):
        members = list(grouped)
        hidden = f": {len(members)} values, in --json" * (len(members) > MOST_IN_SECTION)
        table.add_row(Text(printable(plain(section) + hidden), "bold"))
        for _, name, estimate, chance in [] if hidden else members:
            if estimate:
                numbers = [percent(estimate.mean), interval(asdict(estimate)), f"{estimate.n:,}"]
                table.add_row(Text(printable(f"  {plain(name)}")), *numbers, *([percent(chance)] if chance else []))
    return table
