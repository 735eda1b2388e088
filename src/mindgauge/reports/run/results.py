"""Every figure of a result as one table, for the terminal, the page, a paper or a notebook."""

from mindgauge.kinds.sections import Row
from mindgauge.kinds.summary import Summary
from mindgauge.render.pages import render
from mindgauge.render.tables import Cell, Table
from mindgauge.render.words import METRICS, plain
from mindgauge.reports.run import wording
from mindgauge.stats.estimates import Estimate


def every_figure(summary: Summary) -> list[Row]:
    figures = summary.figures
    return [
        Row("Overall", wording.score_name(summary), figures.score),
        *(Row("Overall", METRICS[name], estimate) for name, estimate in figures.metrics.items()),
        *(Row(name, value, estimate) for name, values in figures.slices.items() for value, estimate in values.items()),
        *summary.sections.rows,
    ]


def results_table(summary: Summary) -> Table:
    rows = [[row.section, row.name, *_numbers(row.estimate)] for row in every_figure(summary) if row.estimate]
    rows += [
        [f"{row.name}, by {plain(name).lower()}", value, *_numbers(estimate)]
        for row in summary.sections.brief
        for name, values in row.slices.items()
        for value, estimate in values.items()
    ]
    header = ("Section", "Figure", "Mean (%)", "95% low (%)", "95% high (%)", "n")
    return Table(wording.title(summary), header, rows, [wording.counts_line(summary), *wording.cautions(summary)])


def notebook_html(summary: Summary) -> str:
    return render("reports/run/notebook.html", table=results_table(summary))


def _numbers(estimate: Estimate) -> list[Cell]:
    shares = (estimate.mean, estimate.low, estimate.high)
    return [*(None if share is None else round(share * 100, 1) + 0.0 for share in shares), estimate.n]
