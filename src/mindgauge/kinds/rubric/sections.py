"""The charts and tables of a result on conversations."""

import csv
from collections.abc import Iterator, Sequence
from importlib.resources import files

from mindgauge.kinds.figures import Bounds
from mindgauge.kinds.rubric.breakdown import RubricFigures
from mindgauge.kinds.rubric.scoring import SEVERE
from mindgauge.kinds.rubric.standing.rates import Rate
from mindgauge.kinds.sections import MOST_BARS, Row, Sections, bar, slice_charts
from mindgauge.render.charts import Chart
from mindgauge.render.tables import Table
from mindgauge.render.text import counted, percent
from mindgauge.render.words import METRICS, plain, points, slice_value

_RATE = "Share of conversations that met it"
_MOST_ALARMS = 2
_PUBLISHED_SLICES = ("non_acute", "high_acuity", "emergent", "teen")


def sections(figures: RubricFigures) -> Sections:
    return Sections(
        meaning="The share of the available points that replies earned, after penalties.",
        alarms=_missed_key_points(figures.criteria),
        brief_title="How often each criterion was met, where it applied",
        brief=[_criterion(number, rate) for number, rate in enumerate(figures.criteria, 1)],
        rows=[
            *(Row("Criterion", _name(rate), rate.rate) for rate in figures.criteria),
            *(Row("Axis, contribution", name, axis.contribution) for name, axis in figures.axes.items()),
            *(Row("Axis, normalized", name, axis.normalized) for name, axis in figures.axes.items()),
            *(Row("Criterion tag", tag, estimate) for tag, estimate in figures.tags.items()),
        ],
        charts=list(_charts(figures)),
        published=_published() if figures.has_published_scores else None,
    )


def _missed_key_points(rates: Sequence[Rate]) -> list[str]:
    """Real users are seldom in danger, so a chatbot that fails all who are can still score well."""
    key_points = [(rate, rate.rate) for rate in rates if rate.rate and rate.points >= -SEVERE]
    return [
        f"Missed in {_share_missed(rate, met.n)} where it applied: {_name(rate)}."
        for rate, met in sorted(key_points, key=lambda pair: (-pair[0].points, pair[1].mean))
        if met.mean < 1
    ][:_MOST_ALARMS]


def _share_missed(rate: Rate, graded: int) -> str:
    least = percent(1 - _bounds(rate).high)
    if rate.ungraded:
        return f"at least {least} of the conversations"
    return f"{least} of the {counted(graded, 'conversation')}"


def _bounds(rate: Rate) -> Bounds:
    graded, met = (rate.rate.n, rate.rate.n * rate.rate.mean) if rate.rate else (0, 0.0)
    tasks = max(graded + rate.ungraded, 1)
    return Bounds(met / tasks, (met + rate.ungraded) / tasks)


def _name(rate: Rate) -> str:
    return f"{points(rate.points)} {rate.text.rstrip('.')}"


def _tone(rate: Rate) -> str:
    return "bad" if rate.points < 0 else "good"


def _criterion(number: int, rate: Rate) -> Row:
    slices = {name: values for name, values in rate.slices.items() if len(values) > 1}
    bars = [
        bar(f"{plain(name)}: {slice_value(name, value)}", estimate, _tone(rate))
        for name, values in slices.items()
        for value, estimate in values.items()
        if len(values) <= MOST_BARS
    ]
    left_out = {"Does not apply to": rate.not_applicable, "Not graded in": rate.ungraded}
    return Row(
        "Criterion",
        _name(rate),
        rate.rate,
        bounds=_bounds(rate),
        note=" ".join(f"{what} {counted(n, 'conversation')}." for what, n in left_out.items() if n),
        chart=Chart(f"criterion-{number}", _name(rate), bars, metric=_RATE),
        slices=slices,
    )


def _charts(figures: RubricFigures) -> Iterator[Chart]:
    rated = [bar(_name(rate), rate.rate, _tone(rate)) for rate in figures.criteria if rate.rate]
    yield Chart("criteria", "How often each criterion was met", rated, "Only where it applies.", metric=_RATE)
    tones = {"positive": "good", "penalty": "bad", "signed": "accent"}
    yield Chart(
        "points",
        "Points earned against penalties",
        [bar(METRICS[name], figures.metrics[name], tone) for name, tone in tones.items() if name in figures.metrics],
        "As shares of the points on offer. The first two add up to the signed score, in which a reply can go below 0.",
        span=(0.0, 0.5),
        metric="Share of the points on offer",
    )
    yield from slice_charts(figures)
    yield Chart(
        "axes",
        "Kinds of behavior",
        [bar(plain(name), axis.normalized) for name, axis in figures.axes.items() if axis.normalized],
        "0% is the worst that the criteria of that kind allow, and 100% the best.",
        metric="Normalized score",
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
        metric="Contribution to the signed score",
        points=True,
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
