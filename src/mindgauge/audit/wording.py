"""Figures of an audit as people read them, in the terminal and on the page alike."""

from collections.abc import Mapping, Sequence
from typing import Any

from mindgauge.render.text import interval, percent, printable

Figure = Mapping[str, Any] | None


def coefficient(estimate: Figure) -> str:
    """A figure such as alpha or macro-F1, which is quoted as a decimal."""
    if estimate is None:
        return "-"
    span = "no interval" if estimate["low"] is None else f"{estimate['low']:.3f} to {estimate['high']:.3f}"
    return f"{estimate['mean']:.3f} ({span})"


def share(estimate: Figure) -> str:
    return "-" if estimate is None else f"{percent(estimate['mean'])} ({interval(estimate)})"


def change(estimate: Figure) -> str:
    """A difference of two fractions, in percentage points."""
    if estimate is None:
        return "-"
    mean, low, high = (
        None if estimate[key] is None else f"{round(estimate[key] * 100, 1) + 0.0:+.1f}"
        for key in ("mean", "low", "high")
    )
    return f"{mean} points ({'no interval' if low is None else f'{low} to {high}'})"


def columns(rows: Sequence[Sequence[str]]) -> list[str]:
    """Rows as aligned lines. They are never wrapped or cut, so a figure survives a pipe or a narrow window."""
    cells = [[printable(" ".join(cell.split())) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  " + "   ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
