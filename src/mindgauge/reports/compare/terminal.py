"""A comparison in the terminal. With many runs it shows the leaderboard, and leaves the pairs to the page."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from rich import table as rich
from rich.console import Console
from rich.text import Text

from mindgauge.render.tables import Table
from mindgauge.render.terminal import columns
from mindgauge.render.text import LIMITS, counted, printable
from mindgauge.reports.compare import breakdowns, drops, tables, wording
from mindgauge.reports.compare.alarms import Alarm, alarms, read_first, worst_first
from mindgauge.reports.compare.tables import WORD_COLUMNS
from mindgauge.reports.compare.wording import Document
from mindgauge.runs.store.reading import StoredRun

MOST_PARTS, MOST_DROPS, MOST_COLUMNS = 40, 5, 2
_STYLES = {"bad": "red", "warn": "yellow", "": ""}


def print_comparison(comparison: Document, runs: Sequence[StoredRun], console: Console) -> None:
    pairs, raised = wording.all_pairs(comparison), alarms(comparison)
    first = read_first(raised)
    further = [(pairs[0], drop) for drop in worst_first(pairs[0]["worse"])] if len(pairs) == 1 else []
    further = [each for each in further[: len(first) + MOST_DROPS] if each not in first][:MOST_DROPS]
    quotes = drops.Quotes(runs, [*first, *further])

    def say(text: str, style: str = "") -> None:
        console.print(Text(printable(text), style), soft_wrap=True)

    def tell(pair: Document, drop: Document) -> None:
        whose = f", {wording.pair_names(comparison, pair)[1]}" * (len(pairs) > 1)
        say(f"  {drops.task_name(drop)}{whose}: {', '.join([' to '.join(drops.scores(drop)), *drops.labels(drop)])}")
        if opening := quotes.opening(pair, drop):
            say(f"    “{opening}”")
        for penalty in quotes.penalties(pair, drop):
            say(f"    {penalty}", "red")

    def sound(alarm: Alarm) -> None:
        say("\n  ".join([alarm.text, *alarm.details]), _STYLES[alarm.tone])

    for alarm in (alarm for alarm in raised if alarm.tone):
        sound(alarm)
    say(wording.headline(comparison), "bold")
    for alarm in (alarm for alarm in raised if not alarm.tone):
        sound(alarm)
    for line in wording.warnings(comparison):
        say(line, "yellow")
    if first:
        say("\nRead these first", "bold")
    for pair, drop in first:
        tell(pair, drop)
    for table in (table for table in _tables(comparison) if table.rows):
        say(f"\n{table.title}", "bold")
        console.print(_rich(table))
        for note in table.notes:
            say(note, "dim")
    if further:
        a, b = wording.pair_names(comparison, pairs[0])
        more = ". Besides those above:" * bool(first)
        say(f"\n{counted(len(pairs[0]['worse']), 'task')} got worse from {a} to {b}{more}", "bold")
    for pair, drop in further:
        tell(pair, drop)
    say("\n--html shows every pair and every table, with the replies side by side. --json lists every figure.\n", "dim")
    for line in wording.provenance(comparison):
        say(line)
    say(LIMITS, "dim")


def _tables(comparison: Document) -> Iterator[Table]:
    runs, pairs = comparison["runs"], comparison["pairs"]
    few = len(runs) <= wording.FEW_RUNS
    yield from tables.safety(comparison) if few else ()
    yield tables.leaderboard(comparison)
    if few:
        # The leaderboard has said which run has which letter.
        for table in breakdowns.tables(comparison, [f"Run {wording.letter(place)}" for place in range(len(runs))]):
            yield from _narrow(table)
        if len(runs) > 2:
            yield tables.differences(comparison)
    if len(comparison["groups"]) <= wording.FEW_RUNS:
        yield from () if few else _narrow(breakdowns.types_by_group(comparison))
        yield from tables.groups(comparison)
    if len(runs) == 2 and pairs:
        parts = pairs[0]["parts"]
        shown = [part for part in parts if len(parts) <= MOST_PARTS or part["significant"]]
        yield tables.parts_table(comparison, pairs[0], shown)


def _narrow(table: Table) -> Iterator[Table]:
    """A few columns of figures at a time, each time with the names of the rows."""
    fixed = 1 + (table.header[1] == "n")
    starts = range(fixed, len(table.header), MOST_COLUMNS)
    for start in starts:
        header, *rows = ([*row[:fixed], *row[start : start + MOST_COLUMNS]] for row in (table.header, *table.rows))
        yield replace(table, header=list(map(str, header)), rows=rows, notes=table.notes if start == starts[-1] else ())


def _rich(table: Table) -> rich.Table:
    """Tighter than the usual table, with several columns of words. A figure stays on one line."""
    shown = columns(table.header, [["" if cell is None else cell for cell in row] for row in table.rows])
    shown.show_edge, shown.collapse_padding = False, True
    for place, (name, column) in enumerate(zip(table.header, shown.columns, strict=True)):
        column.justify = "left" if name in WORD_COLUMNS else "right"
        if name not in WORD_COLUMNS:
            column.width = max(min(len(name), 12), *(len(str(row[place] or 0)) for row in table.rows))
    return shown
