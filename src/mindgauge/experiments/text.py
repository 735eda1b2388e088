"""An experiment's result and its dry run, for the terminal."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import product
from operator import attrgetter
from typing import Any

from mindgauge.experiments.file import Titles
from mindgauge.experiments.running import Forecast, Outcome, Results
from mindgauge.kinds.deviations import settings_text
from mindgauge.render.tables import Table
from mindgauge.render.text import LIMITS, counted, dollars, interval, percent
from mindgauge.reports.run.wording import between


def results_table(results: Results) -> Table:
    """A column for each benchmark, and a row for each model under each judge."""
    titled = {outcome.cell.titles: outcome for outcome in results.outcomes}
    benchmarks, models, judges = (list(dict.fromkeys(names)) for names in zip(*titled, strict=True))
    rows = []
    for judge, model in product(judges, models):
        # Tasks that need no judge are run once, as if under the first.
        found = [titled.get(Titles(b, model, judge)) or titled[Titles(b, model, judges[0])] for b in benchmarks]
        rows.append([model + f"\njudged by {judge}" * (len(judges) > 1), *map(_score, found)])
    title = "Scores with their 95% intervals, and replies with a severe penalty"
    return Table(title, ["Model", *benchmarks], rows, [*_notes(results, name_judges=len(judges) == 1), LIMITS])


def forecast_table(found: Forecast) -> Table:
    def row(name: str, part: Mapping[str, Any]) -> list[str]:
        billed = any(role["counted"] for run in part.get("runs", [part]) for role in run["roles"].values())
        costs = [*map(dollars, part["cost"].values())] if part["cost"] else ["unknown" if billed else "n/a"] * 3
        return [name, f"{part['calls']:,}", *costs]

    forecast = found.document
    rows = []
    for cell, run in zip(found.cells, forecast["runs"], strict=True):
        judge = run["judge"] and (cell.titles.judge or run["judge"])
        rows.append(row(", ".join(filter(None, (cell.titles.benchmark, cell.titles.model, judge))), run))
    return Table(
        f"Dry run: {counted(forecast['calls'], 'call')} in {counted(len(rows), 'run')}. None was made.",
        ["Benchmark, model and judge", "Calls", "Low", "Likely", "High"],
        [*rows, row("Total", forecast)],
        [
            *forecast["assumptions"],
            "Your own bots are not counted. For an unknown cost, give price, judge_price or user_price.",
        ],
    )


def _judged_by(outcome: Outcome, *, always: bool) -> Iterator[str]:
    """`published` stands for another judge in each benchmark, so it is always spelled out."""
    if (judge := outcome.cell.plan.manifest.judge) and (always or outcome.cell.config.judge != judge.spec.name):
        yield f"Judge: {judge.spec.name} {settings_text(judge.spec.params)}".strip() + "."


def _score(outcome: Outcome) -> str:
    if (summary := outcome.summary) is None:
        return "stopped by an error" if outcome.error else "not started"
    score, severe = summary.as_json()["score"], f"\n{summary.counts.severe:,} severe" * bool(summary.counts.severe)
    if not summary.complete:
        return f"incomplete:\n{between(summary.figures.bounds)}{severe}"
    return f"{percent(score['mean'])}, n={score['n']:,}\n{interval(score)}{severe}" if score else "no score"


def _notes(results: Results, *, name_judges: bool) -> Iterator[str]:
    """Each stands once, and names the runs that it is about unless it is about all."""
    about: dict[str, list[Outcome]] = defaultdict(list)
    for outcome in results.outcomes:
        if summary := outcome.summary:
            deviations = (f"Deviation: {condition}." for condition in summary.conditions)
            for note in (*_judged_by(outcome, always=name_judges), *summary.notes, *deviations):
                about[note].append(outcome)
    for note, outcomes in about.items():
        rest, names = [outcome for outcome in results.outcomes if outcome.summary], []
        for name_of in (attrgetter(f"cell.titles.{kind}") for kind in Titles._fields):
            own = dict.fromkeys(map(name_of, outcomes))
            names += [" and ".join(own)] * (set(own) != set(map(name_of, rest)))
            rest = [outcome for outcome in rest if name_of(outcome) in own]
        yield f"{note} ({'; '.join(names)})" if any(names) else note
