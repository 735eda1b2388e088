"""The charts of a comparison."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from markupsafe import Markup

from mindgauge.render.charts import Bar, Chart, axis_ticks, footnotes, svg_text
from mindgauge.render.pages import environment
from mindgauge.render.text import dollars, interval, percent
from mindgauge.render.words import plain, slice_value
from mindgauge.reports.compare.tables import Document, finding, letter, pair_name, part_name, ranked

_TONES = {"better": "good", "worse": "bad", "unclear": "muted"}
_READING = "Percentage points, with 95% intervals. Grey: not shown to differ after Holm's correction."
_AROUND_ZERO = (-0.05, 0.05)
_CHARTED = ("acuity", "user_profile", "language")
_LEFT, _RIGHT, _HEIGHT = 52, 470, 210


@dataclass(frozen=True)
class CostChart:
    """Score against cost. Prices differ by powers of ten, so that axis is logarithmic."""

    runs: Sequence[tuple[str, Document]]
    name: str = "cost"
    title: str = "Score against cost"
    caption: str = "USD for 1,000 replies of the model under test, without the judge. Unknown costs are left out."

    def svg(self, notes: Sequence[str] | None = None) -> Markup:
        powers = [math.log10(run["cost_per_1000_replies"]) for _, run in self.runs]
        first, last = math.floor(min(powers) - 0.05), math.ceil(max(powers) + 0.05)
        ends = [run["score"][key] for _, run in self.runs for key in ("mean", "low", "high")]
        ticks = axis_ticks([end for end in ends if end is not None])
        top = 12 if notes is None else 40

        def x(power: float) -> float:
            return round(_LEFT + (power - first) / (last - first) * (_RIGHT - _LEFT), 1)

        def y(score: float) -> float:
            return round(top + _HEIGHT * (ticks[-1] - score) / (ticks[-1] - ticks[0]), 1)

        points: list[dict[str, Any]] = [
            {
                "x": x(power),
                "label": label,
                "title": svg_text(
                    f"{label}: {run['name']}, {percent(run['score']['mean'])} ({interval(run['score'])}) "
                    f"at {dollars(run['cost_per_1000_replies'])}"
                ),
                **{key: None if run["score"][key] is None else y(run["score"][key]) for key in ("mean", "low", "high")},
            }
            for power, (label, run) in zip(powers, self.runs, strict=True)
        ]
        template = environment().get_template("reports/compare/cost.svg")
        return Markup(
            template.render(
                title=self.title,
                alone=notes is not None,
                points=points,
                costs=[(x(power), f"${10.0**power:,.{max(-power, 0)}f}") for power in range(first, last + 1)],
                scores=[(y(tick), f"{tick * 100:g}%") for tick in ticks],
                lines=[] if notes is None else footnotes([self.caption, *notes]),
                frame={"left": _LEFT, "right": _RIGHT, "top": top, "bottom": top + _HEIGHT},
            )
        )


def overview_charts(comparison: Document) -> Iterator[Chart | CostChart]:
    if not comparison["pairs"]:
        return
    runs = [(letter(place), run) for place, run in ranked(comparison)]
    bars = [Bar(f"{label}: {run['name'].split('/')[-1]}", run["score"]) for label, run in runs]
    yield Chart(
        "leaderboard", "Scores", bars, "95% intervals. Overlap does not mean a tie: see the paired differences."
    )
    against_first = [pair for pair in comparison["pairs"] if pair["runs"][0] == 0]
    yield _differences("differences", "Against run A", [(pair_name(pair), pair) for pair in against_first])
    if len(comparison["groups"]) > 1:
        yield Chart("groups", "Groups", [Bar(group["group"], group["score"]) for group in comparison["groups"]])
    if len(priced := [(label, run) for label, run in runs if run["cost_per_1000_replies"]]) > 1:
        yield CostChart(priced)


def pair_charts(pair: Document) -> Iterator[Chart]:
    parts = pair["parts"]
    charts = {
        "slices": ("by slice", [(_short(p), p) for p in parts if p["kind"] == "slices" and p["name"] in _CHARTED]),
        "axes": ("by axis", [(plain(p["name"]), p) for p in parts if p["kind"] == "axes"]),
        "types": ("by task type", [(part_name(p), p) for p in parts if p["kind"] == "by_type"]),
    }
    for key, (words, rows) in charts.items():
        if rows:
            yield _differences(
                f"{pair_name(pair).lower().replace(' ', '-')}-{key}", f"{pair_name(pair)}, {words}", rows
            )


def _short(part: Document) -> str:
    return slice_value(part["name"], part["value"])


def _differences(name: str, title: str, rows: Sequence[tuple[str, Document]]) -> Chart:
    bars = [Bar(label, tested["difference"], _TONES[finding(tested)]) for label, tested in rows]
    return Chart(name, title, bars, _READING, _AROUND_ZERO)
