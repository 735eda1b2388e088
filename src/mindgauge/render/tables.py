"""A table of results as Markdown, CSV or LaTeX."""

import csv
import io
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from mindgauge.errors import MindgaugeError
from mindgauge.render.text import cell, printable

Cell = str | int | float | None
_LATEX = {
    **{special: "\\" + special for special in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # After a row's closing \\, a bracket or a star would be read as that command's argument.
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "−": "$-$",
}


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    """Numbers stay numbers, in the unit that the header names. None is an empty cell."""
    notes: Sequence[str] = ()
    """What a reader must know. Every format carries them."""

    @cached_property
    def numeric(self) -> list[bool]:
        """For each column, whether it holds numbers."""
        return [not any(isinstance(row[column], str) for row in self.rows) for column in range(len(self.header))]


def markdown(text: str) -> str:
    """One line of Markdown that shows the text as it is, with no link, mention, formula or HTML."""
    escaped = re.sub(
        r"[\\`*_\[\]|~$#!]|://|(?<=www)\.", lambda match: "\\" + match[0], _one_line(text).replace("&", "&amp;")
    )
    return escaped.replace("<", "&lt;").replace(">", "&gt;").replace("@", "@&#8203;")


def latex(text: str) -> str:
    return "".join(_LATEX.get(character, character) for character in _one_line(text))


def as_markdown(table: Table) -> str:
    rule = ["---:" if numeric else "---" for numeric in table.numeric]
    rows = [[markdown(name) for name in table.header], rule, *_cells(table, markdown)]
    lines = [f"**{markdown(table.title)}**", "", *(f"| {' | '.join(row)} |" for row in rows)]
    return "\n".join(lines) + "\n" + "".join(f"\n{markdown(note)}\n" for note in table.notes)


def as_latex(table: Table) -> str:
    columns = "".join("r" if numeric else "l" for numeric in table.numeric)
    header, *body = (" & ".join(row) + r" \\" for row in [[*map(latex, table.header)], *_cells(table, latex)])
    caption = latex(" ".join([table.title.rstrip(".") + ".", *table.notes]))
    opening = [r"\begin{table}", r"\centering", rf"\caption{{{caption}}}", rf"\begin{{tabular}}{{{columns}}}"]
    return "\n".join([*opening, r"\hline", header, r"\hline", *body, r"\hline", r"\end{tabular}", r"\end{table}", ""])


def as_csv(table: Table) -> str:
    """The notes fill a last column, so that the file stays one rectangle for pandas or R."""
    text = io.StringIO()
    notes = " ".join([table.title.rstrip(".") + ".", *table.notes])
    rows: list[list[Cell]] = [[*table.header, "Notes"], *([*row, notes] for row in table.rows)]
    for row in rows:
        csv.writer(text).writerow(cell(printable(value)) if isinstance(value, str) else value for value in row)
    return text.getvalue()


def table_format(path: Path) -> Callable[[Table], str]:
    formats = {".md": as_markdown, ".csv": as_csv, ".tex": as_latex}
    if path.suffix.lower() not in formats:
        raise MindgaugeError(f"--table {path}: the name must end in .md, .csv or .tex.")
    return formats[path.suffix.lower()]


def _one_line(text: str) -> str:
    return printable(" ".join(text.split()))


def _cells(table: Table, escape: Callable[[str], str]) -> list[list[str]]:
    return [["" if v is None else escape(v) if isinstance(v, str) else str(v) for v in row] for row in table.rows]
