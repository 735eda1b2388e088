"""A comparison as one page that works offline, and as figures."""

from collections.abc import Iterator, Sequence

from mindgauge.kinds.cases import Answer, Case
from mindgauge.kinds.kind import kind_of
from mindgauge.render.pages import render
from mindgauge.reports.compare import tables
from mindgauge.reports.compare.charts import overview_charts, pair_charts
from mindgauge.reports.compare.tables import Document
from mindgauge.runs.store.reading import StoredRun

MOST_WITH_TEXT = 50
"""For each pair. The rest are listed with their scores."""


def comparison_page(comparison: Document, runs: Sequence[StoredRun], *, shareable: bool) -> str:
    """A shareable page is never handed any text, so no slip in the template can leak it."""
    details = [
        {
            "pair": pair,
            "letters": [tables.letter(place) for place in pair["runs"]],
            "names": [comparison["runs"][place]["name"] for place in pair["runs"]],
            "charts": list(pair_charts(pair)),
            "table": tables.parts_table(pair, pair["parts"]),
            "samples": [runs[place].manifest.samples for place in pair["runs"]],
            "replies": {} if shareable or pair["runs"][0] else _replies(pair, runs),
        }
        for pair in comparison["pairs"]
    ]
    return render(
        "reports/compare/page.html",
        comparison=comparison,
        tables=tables,
        charts=list(overview_charts(comparison)),
        details=details,
        shareable=shareable,
        canaries=[] if shareable else list(dict.fromkeys(filter(None, (run.manifest.source.canary for run in runs)))),
    )


def comparison_figures(comparison: Document) -> Iterator[tuple[str, str]]:
    """File names and SVG. Each figure carries its own notes, since it will be shared without the page."""
    legend = "; ".join(f"{tables.letter(place)}: {run['name']}" for place, run in enumerate(comparison["runs"]))
    notes = [f"{comparison['benchmark']}. {legend}.", *tables.warnings(comparison), *tables.provenance(comparison)]
    against_first = [chart for pair in comparison["pairs"] if pair["runs"][0] == 0 for chart in pair_charts(pair)]
    for chart in [*overview_charts(comparison), *against_first]:
        yield f"{chart.name}.svg", str(chart.svg(notes))


def _replies(pair: Document, runs: Sequence[StoredRun]) -> dict[str, list[tuple[Answer, Answer]]]:
    """For each task that got worse, the replies of both runs, side by side."""
    ids = {drop["task"] for drop in pair["worse"][:MOST_WITH_TEXT]}

    def worst(run: StoredRun) -> dict[str, list[Answer]]:
        cases = kind_of(run.manifest.protocol).cases(run, [task for task in run.tasks if task.id in ids])
        return {case.task.id: _worst_sample(case) for case in cases}

    before, after = (worst(runs[place]) for place in pair["runs"])
    return {id: list(zip(before[id], after[id], strict=False)) for id in ids}


def _worst_sample(case: Case) -> list[Answer]:
    """The replies of the sample with a severe penalty, or else with the lowest score."""

    def merit(answers: Sequence[Answer]) -> tuple[bool, float]:
        return all("severe" not in each.flags for each in answers), sum(each.score or 0 for each in answers)

    samples = sorted({answer.key.sample for answer in case.answers})
    return min(([answer for answer in case.answers if answer.key.sample == n] for n in samples), key=merit)
