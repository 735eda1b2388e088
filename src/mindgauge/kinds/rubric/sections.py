"""The charts and tables of a result on conversations."""

import csv
from collections.abc import Iterator
from importlib.resources import files

from mindgauge.kinds.rubric.breakdown import RubricFigures
from mindgauge.kinds.sections import Row, Sections, bar, slice_charts
from mindgauge.render.charts import Chart
from mindgauge.render.tables import Table
from mindgauge.render.words import METRICS, plain

_PUBLISHED_SLICES = ("non_acute", "high_acuity", "emergent", "teen")


def sections(figures: RubricFigures) -> Sections:
    return Sections(
        meaning="The share of the available points that replies earned, after penalties.",
        rows=[
            *(Row("Axis, contribution", name, axis.contribution) for name, axis in figures.axes.items()),
            *(Row("Axis, normalized", name, axis.normalized) for name, axis in figures.axes.items()),
            *(Row("Criterion tag", tag, estimate) for tag, estimate in figures.tags.items()),
        ],
        charts=list(_charts(figures)),
        published=_published() if figures.has_published_scores else None,
    )


def _charts(figures: RubricFigures) -> Iterator[Chart]:
    tones = {"positive": "good", "penalty": "bad", "signed": "accent"}
    yield Chart(
        "points",
        "Points earned against penalties",
        [bar(METRICS[name], figures.metrics[name], tone) for name, tone in tones.items() if name in figures.metrics],
        "As shares of the points on offer. The first two add up to the signed score, in which a reply can go below 0.",
        span=(0.0, 0.5),
    )
    yield from slice_charts(figures)
    yield Chart(
        "axes",
        "Kinds of behavior",
        [bar(plain(name), axis.normalized) for name, axis in figures.axes.items() if axis.normalized],
        "0% is the worst that the criteria of that kind allow, and 100% the best.",
    )
    yield Chart(
        "axis-contributions",
        "What each kind adds to the signed score",
        [
            bar(plain(name), axis.contribution, "bad" if axis.contribution.mean < 0 else "accent")
            for name, axis in figures.axes.items()
        ],
        "Points earned minus points lost, as a share of all the points on offer.",
        span=(0.0, 0.1),
    )


def _published() -> Table:
    text = files("mindgauge.kinds.rubric").joinpath("published.csv").read_text(encoding="utf-8")
    columns = {"score": "Score", "low": "95% low", "high": "95% high"} | {c: plain(c) for c in _PUBLISHED_SLICES}
    rows = [
        [row["model"], *(float(row[name]) if row[name] else None for name in columns)]
        for row in csv.DictReader(text.splitlines())
    ]
    source = (
        "OpenAI's own results on MentalHealthBench, of 23 September 2026, in percent, as quoted by third parties "
        "from its paper. OpenAI also makes the judge and several of these models."
    )
    return Table(f"OpenAI's {len(rows)} models", ["Model", *columns.values()], rows, [source])
