"""A comparison as one page that works offline, and as figures."""

from collections.abc import Iterator, Sequence

from mindgauge.render.pages import render
from mindgauge.reports.compare import alarms, breakdowns, charts, drops, tables, wording
from mindgauge.reports.compare.wording import Document
from mindgauge.runs.store.reading import StoredRun

MOST_WITH_REPLIES, MOST_LISTED = 300, 2000
"""Of the tasks that got worse. The pairs share these out, so that a page of many runs still opens."""


def comparison_page(comparison: Document, runs: Sequence[StoredRun], *, shareable: bool) -> str:
    """A shareable page is never handed any text, so no slip in the template can leak it."""
    pairs, raised = wording.all_pairs(comparison), alarms.alarms(comparison)
    details = [_detail(comparison, pair, len(pairs), shareable) for pair in pairs]
    wanted = [(each["pair"], drop) for each in details for drop in (*each["with_replies"], *each["listed"])]
    return render(
        "reports/compare/page.html",
        comparison=comparison,
        words=wording,
        tables=tables,
        breakdowns=breakdowns,
        drops=drops,
        alarms=raised,
        read_first=alarms.read_first(raised),
        charts=list(charts.overview(comparison)),
        details=details,
        quotes=drops.Quotes([] if shareable else runs, wanted),
        samples=[run.manifest.samples for run in runs],
        anchor=_anchor,
        shareable=shareable,
        canaries=[] if shareable else list(dict.fromkeys(filter(None, (run.manifest.source.canary for run in runs)))),
    )


def _detail(comparison: Document, pair: Document, pairs: int, shareable: bool) -> Document:
    worse, raised = alarms.worst_first(pair["worse"]), alarms.pair_alarms(comparison, pair)
    is_few = len(comparison["runs"]) <= wording.FEW_RUNS
    named, most = [drop for alarm in raised for drop in alarm.drops if is_few], max(MOST_WITH_REPLIES // pairs, 2)
    in_full = [not shareable and (n < most or drop in named) for n, drop in enumerate(worse)]
    has_charts = pair["runs"][0] == 0 or is_few
    return {
        "pair": pair,
        "alarms": raised,
        "charts": list(charts.of_pair(comparison, pair)) if has_charts else [],
        "table": tables.parts_table(comparison, pair, pair["parts"]),
        "with_replies": [drop for drop, full in zip(worse, in_full, strict=True) if full],
        "listed": [drop for drop, full in zip(worse, in_full, strict=True) if not full][: MOST_LISTED // pairs],
    }


def _anchor(pair: Document, drop: Document | None = None) -> str:
    """It holds no task's id, which is a user's text."""
    a, b = pair["runs"]
    return f"pair-{a}-{b}" + (f"-{pair['worse'].index(drop)}" if drop else "")


def comparison_figures(comparison: Document) -> Iterator[tuple[str, str]]:
    """File names and SVG. Each figure carries its own notes, since it will be shared without the page."""
    notes = [f"Tasks: {comparison['benchmark']}.", *tables.cautions(comparison)]
    against_first = [pair for pair in comparison["pairs"] if pair["runs"][0] == 0]
    of_pairs = [chart for pair in against_first for chart in charts.of_pair(comparison, pair)]
    for chart in [*charts.overview(comparison), *charts.type_tables(comparison), *of_pairs]:
        yield f"{chart.name}.svg", str(chart.svg(notes))
