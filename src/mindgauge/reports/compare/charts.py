"""The charts of a comparison. With gaps there is no point to draw, so there are none but the tables of bounds."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from markupsafe import Markup

from mindgauge.render.charts import WIDTH, Bar, Chart, axis_ticks, svg_text, wrapped
from mindgauge.render.pages import environment
from mindgauge.render.tables import Table
from mindgauge.render.text import dollars, interval, percent
from mindgauge.render.words import plain
from mindgauge.reports.compare import breakdowns, wording
from mindgauge.reports.compare.wording import Document, finding, letter, part_name, ranked

_TONES = {"better": "good", "worse": "bad", "unclear": "muted"}
_READING = "Green: better. Red: worse. Grey: not shown to differ after Holm's correction."
_CHARTED = ("acuity", "user_profile", "language")
_HEIGHT = 210


@dataclass(frozen=True)
class CostChart:
    """Score against cost. Prices differ by powers of ten, so that axis is logarithmic."""

    runs: Sequence[tuple[int, Document]]
    name: str = "cost"
    title: str = "Score against cost"
    caption: str = "The cost is that of the model under test, without the judge. Unknown costs are left out."

    def svg(self, notes: Sequence[str] | None = None) -> Markup:
        powers = [math.log10(run["cost_per_1000_replies"]) for _, run in self.runs]
        first, last = math.floor(min(powers) - 0.05), math.ceil(max(powers) + 0.05)
        ends = [run["score"][key] for _, run in self.runs for key in ("mean", "low", "high")]
        ticks, top = axis_ticks([end for end in ends if end is not None]), 12 if notes is None else 40

        def x(power: float) -> str:
            return f"{16 + (power - first) / (last - first) * 74:.2f}%"

        def y(score: float | None) -> float | None:
            return None if score is None else round(top + _HEIGHT * (ticks[-1] - score) / (ticks[-1] - ticks[0]), 1)

        points: list[dict[str, Any]] = [
            {
                "x": x(power),
                "label": letter(place),
                "title": svg_text(
                    f"{letter(place)}: {wording.name(run)}, {percent(run['score']['mean'])} "
                    f"({interval(run['score'])}) at {dollars(run['cost_per_1000_replies'])}"
                ),
                **{key: y(run["score"][key]) for key in ("mean", "low", "high")},
            }
            for power, (place, run) in zip(powers, self.runs, strict=True)
        ]
        legend = ["Up: the score, with its 95% interval. Across: USD for 1,000 replies."]
        legend += [f"{letter(place)}: {wording.name(run)}" for place, run in self.runs]
        template = environment().get_template("reports/compare/cost.svg")
        return Markup(
            template.render(
                title=self.title,
                alone=notes is not None,
                width=WIDTH,
                points=points,
                costs=[(x(power), f"${10.0**power:,.{max(-power, 0)}f}") for power in range(first, last + 1)],
                scores=[(y(tick), f"{tick * 100:g}%") for tick in ticks],
                lines=wrapped(legend, 46) if notes is None else wrapped([*legend, self.caption, *notes], 80),
                top=top,
                bottom=top + _HEIGHT,
            )
        )


@dataclass(frozen=True)
class TableFigure:
    """A table of figures as an image, for slides."""

    name: str
    table: Table

    def svg(self, notes: Sequence[str]) -> Markup:
        header, rows = self.table.header, self.table.rows
        widths = [2 + max(len(str(cell)) for cell in column) for column in zip(*rows, strict=True)]
        widths[2:] = [max(width, 20) for width in widths[2:]]
        edges = [10 + 8 * sum(widths[: column + 1]) for column in range(len(widths))]
        lines, y = [], 34
        for row in (header, *rows):
            # The header is in bold type, which is wider.
            room = [width * 4 // 5 if row is header else width - 1 for width in widths]
            cells = [wrapped([str(cell)], most) for cell, most in zip(row, room, strict=True)]
            lines.append({"top": y, "cells": cells, "bottom": (y := y + 16 * max(map(len, cells)) + 10)})
        footnotes = wrapped([*self.table.notes, *notes], edges[-1] // 7)
        template = environment().get_template("reports/compare/table.svg")
        return Markup(template.render(title=self.table.title, rows=lines, edges=edges, bottom=y, lines=footnotes))


def type_tables(comparison: Document) -> Iterator[TableFigure]:
    tables = {
        "task-types-by-run": breakdowns.types_by_run(comparison, wording.lettered(comparison)),
        "task-types-by-group": breakdowns.types_by_group(comparison),
    }
    return (TableFigure(name, table) for name, table in tables.items() if table.rows)


def overview(comparison: Document) -> Iterator[Chart | CostChart]:
    if comparison["unfinished"]:
        return
    runs, names = ranked(comparison), wording.lettered(comparison)
    overlap = "Overlap does not mean a tie: see the paired differences."
    if runs[0][1]["emergencies"]:
        bars = [Bar(names[place], run["emergencies"]["score"]) for place, run in runs]
        yield Chart("emergencies", "Scores in emergencies", bars, overlap)
    yield Chart("leaderboard", "Scores", [Bar(names[place], run["score"]) for place, run in runs], overlap)
    against_first = [(names[pair["runs"][1]], pair) for pair in comparison["pairs"] if pair["runs"][0] == 0]
    yield _differences("differences", f"Each run minus {wording.name(comparison['runs'][0])}", against_first)
    if len(groups := comparison["groups"]) > 1:
        yield Chart("groups", "Groups", [Bar(wording.group_name(comparison, g["group"]), g["score"]) for g in groups])
    for number, pair in enumerate(comparison["group_pairs"], 1):
        if rows := [(part_name(part), part) for part in pair["parts"]]:
            yield _differences(
                f"groups-{number}-types", f"{wording.group_pair_name(comparison, pair)}, by task type", rows
            )
    if len(priced := [(place, run) for place, run in runs if run["cost_per_1000_replies"]]) > 1:
        yield CostChart(priced)


def of_pair(comparison: Document, pair: Document) -> Iterator[Chart]:
    a, b = (letter(place).lower() for place in pair["runs"])
    for kind, key, words, metric in (
        ("slices", "slices", "slice", "score"),
        ("criteria", "criteria", "criterion", "the share of conversations that met it"),
        ("dimensions", "dimensions", "dimension", "score"),
        ("axes", "axes", "axis", "contribution to the signed score"),
        ("by_type", "types", "task type", "score"),
    ):
        parts = [part for part in pair["parts"] if part["kind"] == kind and not comparison["unfinished"]]
        parts = [part for part in parts if kind != "slices" or part["name"] in _CHARTED or part["significant"]]
        if rows := [(plain(part["name"]) if kind == "axes" else part_name(part), part) for part in parts]:
            title = f"{wording.pair_name(comparison, pair)}, by {words}"
            yield _differences(f"{b}-minus-{a}-{key}", title, rows, metric)


def _differences(name: str, title: str, rows: Sequence[tuple[str, Document]], metric: str = "score") -> Chart:
    bars = [Bar(label, tested["difference"], _TONES[finding(tested)]) for label, tested in rows]
    return Chart(name, title, bars, _READING, (-0.05, 0.05), f"Difference in {metric}", points=True)
