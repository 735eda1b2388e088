"""Charts as SVG, which stand alone in a file or inline in a page."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from markupsafe import Markup

from mindgauge.render.pages import environment
from mindgauge.render.text import interval, percent, printable

WIDTH, LEFT, RIGHT, ROW = 500, 178, 388, 30
LONGEST_LABEL = 28
_NOT_XML = re.compile("[\ufffe\uffff]")


@dataclass(frozen=True)
class Bar:
    label: str
    estimate: Mapping[str, Any]
    tone: str = "accent"
    """`accent`, `good`, `bad` or `muted`."""
    mark: float | None = None
    """A reference value, such as chance, drawn as a diamond."""


@dataclass(frozen=True)
class Chart:
    """One row for each estimate: a dot at the mean on the line of its 95% interval."""

    name: str
    """Safe as a file name."""
    title: str
    bars: Sequence[Bar]
    caption: str = ""
    span: tuple[float, float] = (0.0, 1.0)
    """The axis covers at least this."""

    def svg(self, notes: Sequence[str] | None = None) -> Markup:
        """With `notes`, even none, the chart is a figure on its own, and carries its title, caption and notes."""
        values = [v for bar in self.bars for v in (*map(bar.estimate.get, ("mean", "low", "high")), bar.mark)]
        ticks = axis_ticks([*self.span, *(v for v in values if v is not None)])

        def x(value: float | None) -> float | None:
            return (
                None if value is None else round(LEFT + (value - ticks[0]) / (ticks[-1] - ticks[0]) * (RIGHT - LEFT), 1)
            )

        top = 6 if notes is None else 34
        rows = [
            {
                "y": top + ROW * index + ROW // 2,
                "label": svg_text(bar.label if len(bar.label) <= 32 else bar.label[:LONGEST_LABEL] + "…"),
                "title": svg_text(f"{bar.label}: {percent(bar.estimate['mean'])} ({interval(bar.estimate)})"),
                "tone": bar.tone,
                "figure": percent(bar.estimate["mean"]),
                "n": bar.estimate["n"],
                "mark": x(bar.mark),
                **{key: x(bar.estimate[key]) for key in ("mean", "low", "high")},
            }
            for index, bar in enumerate(self.bars)
        ]
        bottom = top + ROW * len(rows)
        lines = [] if notes is None else footnotes([self.caption, *notes])
        return Markup(
            environment()
            .get_template("render/chart.svg")
            .render(
                title=svg_text(self.title),
                alone=notes is not None,
                rows=rows,
                ticks=[(x(tick), f"{tick * 100:g}%", tick == 0) for tick in ticks],
                lines=lines,
                top=top,
                bottom=bottom,
                left=LEFT,
                width=WIDTH,
                height=bottom + 26 + 13 * len(lines),
            )
        )


def axis_ticks(values: Sequence[float]) -> list[float]:
    """At most six round marks that cover the values."""
    low, high = min(values), max(values)
    for step in (base * 10.0**power for power in range(-2, 12) for base in (1, 2.5, 5)):
        first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
        if last - first <= 5:
            break
    return [round(n * step, 6) for n in range(first, max(last, first + 1) + 1)]


def svg_text(text: str) -> str:
    return _NOT_XML.sub("\ufffd", printable(text))


def footnotes(notes: Sequence[str]) -> list[str]:
    import textwrap

    return [line for note in notes for line in textwrap.wrap(svg_text(note), 92)]
