"""Charts as SVG, which stand alone in a file or inline in a page."""

import math
import re
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from markupsafe import Markup
from rich.cells import cell_len

from mindgauge.render.pages import environment
from mindgauge.render.text import percent, printable, signed

WIDTH = 560
"""In pixels, of a chart in a file of its own. On a page, a chart is as wide as its place, and must fit a phone."""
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
    metric: str = "Score"
    """What the dots measure."""
    points: bool = False
    """Whether the estimates are differences, which are shown in percentage points with a sign."""

    def svg(self, notes: Sequence[str] | None = None) -> Markup:
        """With `notes`, even none, the chart is a figure on its own, and carries its title, caption and notes."""
        values = [v for bar in self.bars for v in (*map(bar.estimate.get, ("mean", "low", "high")), bar.mark)]
        ticks = axis_ticks([*self.span, *(v for v in values if v is not None)])
        alone, unit = notes is not None, "percentage points" if self.points else "percent"
        columns, right = (72, 76) if alone else (40, 60)

        def x(value: float | None) -> str | None:
            return None if value is None else f"{5 + (value - ticks[0]) / (ticks[-1] - ticks[0]) * (right - 5):.2f}%"

        heading = wrapped([self.title] * alone, 58)
        rows, bottom = [], 19 * len(heading) + 8 * alone
        for bar in self.bars:
            label = wrapped([bar.label], columns)
            mean, low, high = (self._figure(bar.estimate[key]) for key in ("mean", "low", "high"))
            bottom += 16 * len(label) + 24
            rows.append(
                {
                    "y": bottom - 12,
                    "label": label,
                    "title": svg_text(f"{bar.label}: {mean} ({f'{low} to {high}' if low else 'no interval'})"),
                    "tone": bar.tone,
                    "figure": mean,
                    "n": bar.estimate["n"],
                    "mark": x(bar.mark),
                    **{key: x(bar.estimate[key]) for key in ("mean", "low", "high")},
                }
            )
        legend = f"{self.metric}, in {unit}, with its 95% interval."
        lines = wrapped([legend] if notes is None else [legend, self.caption, *notes], columns + 8)
        template = environment().get_template("render/chart.svg")
        return Markup(
            template.render(
                title=svg_text(self.title),
                alone=alone,
                heading=heading,
                rows=rows,
                ticks=[(x(tick), f"{tick * 100:{'+g' if self.points and tick else 'g'}}", tick == 0) for tick in ticks],
                lines=lines,
                bottom=bottom,
                width=WIDTH,
                height=bottom + 26 + 15 * len(lines),
            )
        )

    def _figure(self, value: float | None) -> str:
        if value is None:
            return ""
        return (signed(value) if self.points else percent(value)).replace("-", "−")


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


def wrapped(texts: Sequence[str], columns: int) -> list[str]:
    """SVG does not wrap text. A wide character, as in Chinese, takes two columns."""
    shown = [svg_text(text) for text in texts if text]
    return [
        line for text in shown for line in textwrap.wrap(text, columns * len(text) // max(cell_len(text), len(text)))
    ]
