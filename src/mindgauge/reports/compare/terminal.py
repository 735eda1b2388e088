"""A comparison in the terminal."""

from rich import box
from rich import table as rich
from rich.console import Console
from rich.text import Text

from mindgauge.render.tables import Table
from mindgauge.render.text import LIMITS, counted, printable
from mindgauge.reports.compare import tables
from mindgauge.reports.compare.tables import WORD_COLUMNS, Document

MOST_PARTS, MOST_DROPS = 40, 5


def print_comparison(comparison: Document, console: Console) -> None:
    def say(text: str, style: str = "") -> None:
        console.print(Text(printable(text), style), soft_wrap=True)

    def show(table: Table) -> None:
        say(f"\n{table.title}", "bold")
        console.print(_rich(table))
        for note in table.notes:
            say(note, "dim")

    say(tables.headline(comparison), "bold")
    for line in tables.severe_lines(comparison):
        say(line, "red")
    for table in tables.overview(comparison):
        show(table)
    pairs = comparison["pairs"]
    for pair in pairs:
        everything = len(pairs) == 1 and len(pair["parts"]) <= MOST_PARTS
        if parts := [part for part in pair["parts"] if everything or part["significant"]]:
            show(tables.parts_table(pair, parts))
        if pair["runs"][0] == 0 and pair["worse"]:
            say(f"\n{counted(len(pair['worse']), 'task')} got worse from A to {tables.letter(pair['runs'][1])}", "bold")
            for drop in pair["worse"][:MOST_DROPS]:
                severe = ", with a new severe penalty" if drop["new_severe"] else ""
                say(f"  {drop['task'] or 'A task'}: {' to '.join(tables.drop_scores(drop))}{severe}")
    say("\n--json lists every part and every task that got worse; --html shows the replies side by side.\n", "dim")
    for line in tables.provenance(comparison):
        say(line)
    for line in tables.warnings(comparison):
        say(line, "yellow")
    say(LIMITS, "dim")


def _rich(table: Table) -> rich.Table:
    shown = rich.Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for name in table.header:
        whole = name not in WORD_COLUMNS and not name.startswith("Cost")
        shown.add_column(name, justify="left" if name in WORD_COLUMNS else "right", overflow="fold", no_wrap=whole)
    for row in table.rows:
        shown.add_row(*(Text("" if cell is None else printable(str(cell))) for cell in row))
    return shown
