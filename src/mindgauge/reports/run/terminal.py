"""A result, or a forecast, in the terminal."""

from collections.abc import Mapping
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from mindgauge.render.text import LIMITS, counted, dollars, interval, percent, printable
from mindgauge.render.words import plain
from mindgauge.reports.run import wording
from mindgauge.reports.run.wording import Summary

MOST_SLICE_VALUES = 16


def print_summary(summary: Summary, console: Console, folder: str) -> None:
    def say(text: str, style: str = "") -> None:
        console.print(Text(printable(text), style), soft_wrap=True)

    say(wording.title(summary) + (f", judged by {summary['judge']}" if summary["judge"] else ""), "bold")
    if summary["score"] is None:
        say("No score: no task is whole.", "bold red")
    else:
        console.print(_figures(summary))
    if "exam" in summary:
        from mindgauge.kinds.exam.sections import exam_tables

        for table in exam_tables(summary):
            console.print(table)
    elif summary["axes"]:
        console.print(_axes(summary))
    say(wording.counts_line(summary))
    if "exam" not in summary:
        say(wording.severe_line(summary))
    say(wording.spend_line(summary))
    if summary["deviations"]:
        say("\nDeviations from the published protocol:", "bold")
    for deviation in summary["deviations"]:
        say(f"  - {deviation}")
    console.print()
    for note in summary["notes"]:
        say(note, "yellow")
    for line in [*wording.audit_lines(summary), LIMITS]:
        say(line, "dim")
    if not summary["complete"]:
        say(f"\n{wording.incompleteness(summary)}", "bold red")
        for line in wording.gap_lines(summary):
            say(f"  - {line}")
        for line in wording.next_steps(summary, folder):
            say(line)
    say(f"\nRun folder: {folder}")


def print_forecast(forecast: Mapping[str, Any], console: Console) -> None:
    def say(text: str, style: str = "") -> None:
        console.print(Text(printable(text), style), soft_wrap=True)

    say(
        f"Dry run: {counted(forecast['calls'], 'call')} for {counted(forecast['tasks'], 'task')}. None was made.",
        "bold",
    )
    table = _table("", "Low", "Likely", "High")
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


def _table(first: str, *others: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    table.add_column(first, overflow="fold")
    for name in others:
        table.add_column(name, justify="right", no_wrap=True)
    return table


def _figures(summary: Summary) -> Table:
    table = _table("", "Mean", "95% interval", "n")

    def add(name: str, estimate: Mapping[str, Any], style: str = "") -> None:
        table.add_row(
            Text(printable(name)), percent(estimate["mean"]), interval(estimate), f"{estimate['n']:,}", style=style
        )

    add(wording.score_name(summary), summary["score"], "bold")
    for name, estimate in summary["metrics"].items():
        add(wording.METRICS[name], estimate)
    for name, values in summary["slices"].items():
        if len(values) > MOST_SLICE_VALUES:
            table.add_row(Text(printable(f"{plain(name)}: {len(values)} values, in --json"), "dim"))
        elif len(values) > 1:
            table.add_row(Text(printable(plain(name)), "bold"))
            for value, estimate in values.items():
                add(f"  {value}", estimate)
    return table


def _axes(summary: Summary) -> Table:
    table = _table("Axis", "Contribution (95%)", "Normalized (95%)", "n")
    for axis, figures in summary["axes"].items():
        count = figures["normalized"]["n"] if figures["normalized"] else 0
        cells = (_compact(figures[name]) for name in ("contribution", "normalized"))
        table.add_row(Text(printable(plain(axis))), *cells, f"{count:,}")
    return table


def _compact(estimate: Mapping[str, Any] | None) -> str:
    if estimate is None:
        return ""
    span = "none" if estimate["low"] is None else f"{estimate['low'] * 100:.0f} to {estimate['high'] * 100:.0f}"
    return f"{percent(estimate['mean'])} ({span})"
