"""A summary as charts and as one table, for the page, a paper or a notebook."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from mindgauge.kinds.exam.scoring import METRICS
from mindgauge.render.charts import Bar, Chart
from mindgauge.render.pages import render
from mindgauge.render.tables import Cell, Table
from mindgauge.render.text import percent
from mindgauge.render.words import plain, slice_value
from mindgauge.reports.run import wording
from mindgauge.reports.run.wording import Summary

MOST_BARS = 20
_ALWAYS_CHARTED = ("acuity", "user_profile", "language")


def charts(summary: Summary) -> list[Chart]:
    """Each has a name of its own, whatever a file's fields are called."""
    found = _exam_charts(summary) if "exam" in summary else _rubric_charts(summary)
    return [chart for chart in found if chart.bars]


def _rubric_charts(summary: Summary) -> Iterator[Chart]:
    metrics, axes = summary["metrics"], summary["axes"]
    tones = {"positive": "good", "penalty": "bad", "signed": "accent"}
    yield Chart(
        "points",
        "Points earned against penalties",
        [Bar(wording.METRICS[name], metrics[name], tone) for name, tone in tones.items() if name in metrics],
        "As shares of the points on offer. The first two add up to the signed score, in which a reply can go below 0.",
        span=(0.0, 0.5),
    )
    yield from _slice_charts(summary)
    yield Chart(
        "axes",
        "Kinds of behavior",
        [Bar(plain(axis), figures["normalized"]) for axis, figures in axes.items() if figures["normalized"]],
        "0% is the worst that the criteria of that kind allow, and 100% the best.",
    )
    yield Chart(
        "axis-contributions",
        "What each kind adds to the signed score",
        [
            Bar(plain(axis), figures["contribution"], "bad" if figures["contribution"]["mean"] < 0 else "accent")
            for axis, figures in axes.items()
        ],
        "Points earned less points lost, as a share of all the points on offer.",
        span=(0.0, 0.1),
    )


def _exam_charts(summary: Summary) -> Iterator[Chart]:
    exam = summary["exam"]
    yield Chart(
        "task-types",
        "By task type",
        [
            Bar(row_name(row), metrics[METRICS[row]], mark=exam["chance"].get(row, {}).get(METRICS[row]))
            for row, metrics in summary["by_type"].items()
        ],
        "Each type by its own metric. A diamond marks what blind guessing would score.",
    )
    if consistency := exam["emi_consistency"]:
        bars = [Bar("Stems answered alike", consistency["alike"]), Bar("Whole set minus alone", consistency["gap"])]
        caption = "Matching questions are asked twice: as a whole set, and each stem alone."
        yield Chart("emi-consistency", "Consistency in extended matching", bars, caption)
    yield Chart(
        "gender-gap",
        "Gender gap",
        [Bar(f"{gap['b']} − {gap['a']}, {gap['row'].split('_')[0]}", gap["difference"]) for gap in exam["gender_gaps"]],
        "Paired by question, and not corrected for making several comparisons.",
        span=(-0.05, 0.05),
    )
    yield from _slice_charts(summary)


def _slice_charts(summary: Summary) -> Iterator[Chart]:
    for number, (name, values) in enumerate(summary["slices"].items(), 1):
        if name in _ALWAYS_CHARTED or len(values) > 1:
            largest = sorted(values, key=lambda value: -values[value]["n"])[:MOST_BARS]
            yield Chart(
                f"by-{name}" if re.fullmatch(r"[a-z0-9_]{1,40}", name) else f"slice-{number}",
                f"Score by {plain(name).lower()}",
                [Bar(slice_value(name, value), figure) for value, figure in values.items() if value in largest],
                f"The {MOST_BARS} largest of {len(values)}." if len(values) > MOST_BARS else "",
            )


def row_name(row: str) -> str:
    names = {"mcq": "Multiple choice", "emi": "Extended matching", "emi_separated": "Matching, each stem alone"}
    return names.get(row) or row.replace("_", " ").capitalize().replace(" qa", " QA")


def results_table(summary: Summary) -> Table:
    rows = [[section, name, *_numbers(figure)] for section, name, figure in _figures(summary) if figure]
    header = ("Section", "Figure", "Mean (%)", "95% low (%)", "95% high (%)", "n")
    return Table(wording.title(summary), header, rows, [wording.counts_line(summary), *wording.cautions(summary)])


def _figures(summary: Summary) -> Iterator[tuple[str, str, Mapping[str, Any] | None]]:
    yield "Overall", wording.score_name(summary), summary["score"]
    for name, figure in summary["metrics"].items():
        yield "Overall", wording.METRICS[name], figure
    for row, metrics in summary["by_type"].items():
        for name, figure in metrics.items():
            yield row, name, figure
    for name, figure in (summary.get("exam", {}).get("emi_consistency") or {}).items():
        yield "emi_consistency", name, figure
    for gap in summary.get("exam", {}).get("gender_gaps", ()):
        yield "gender_gap", f"{gap['row']}: {gap['b']} minus {gap['a']}", gap["difference"]
    for name, values in summary["slices"].items():
        for value, figure in values.items():
            yield name, value, figure
    for kind in ("contribution", "normalized"):
        for axis, figures in summary["axes"].items():
            yield f"Axis, {kind}", axis, figures[kind]
    for tag, figure in summary.get("tags", {}).items():
        yield "Criterion tag", tag, figure


def _numbers(figure: Mapping[str, Any]) -> list[Cell]:
    shares = (figure[name] for name in ("mean", "low", "high"))
    return [*(None if share is None else float(percent(share)[:-1]) for share in shares), figure["n"]]


def notebook_html(summary: Summary) -> str:
    return render("reports/run/notebook.html", table=results_table(summary))
