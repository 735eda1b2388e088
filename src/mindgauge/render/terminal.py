"""A table of results in the terminal."""

from collections.abc import Sequence

from rich import box, table
from rich.console import Console
from rich.text import Text

from mindgauge.render.tables import Table
from mindgauge.render.text import printable


def columns(header: Sequence[str], rows: Sequence[Sequence[object]] = ()) -> table.Table:
    """Names on the left, and figures to the right of them."""
    shown = table.Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for place, name in enumerate(header):
        shown.add_column(Text(printable(name)), justify="right" if place else "left", overflow="fold")
    for row in rows:
        shown.add_row(*(Text(printable(str(value))) for value in row))
    return shown


def print_table(results: Table, console: Console) -> None:
    console.print(Text(printable(results.title), "bold"), columns(results.header, results.rows))
    for note in results.notes:
        console.print(Text(printable(note)), soft_wrap=True)
