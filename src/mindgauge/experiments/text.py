"""An experiment's result and its dry run, for the terminal."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from mindgauge.experiments.running import Outcome, Results
from mindgauge.kinds.deviations import settings_text
from mindgauge.render.tables import Table
from mindgauge.render.text import LIMITS, counted, dollars, interval, percent
from mindgauge.reports.run.wording import between


def results_table(results: Results) -> Table:
    """A row for each model, and a column for each benchmark and judge."""
    rows = {outcome.cell.model: _model(outcome) for outcome in results.outcomes}
    columns = {
        (outcome.cell.benchmark, outcome.cell.judge): f"{_benchmark(outcome)} {_judge(outcome)}".strip()
        for outcome in results.outcomes
    }
    cells = {(outcome.cell.model, outcome.cell.benchmark, outcome.cell.judge): outcome for outcome in results.outcomes}
    return Table(
        "Scores with their 95% intervals, and replies with a severe penalty",
        ["Model", *columns.values()],
        [[name, *(_score(cells.get((row, *column))) for column in columns)] for row, name in rows.items()],
        [*_notes(results), LIMITS],
    )


def forecast_table(forecast: Mapping[str, Any]) -> Table:
    def row(name: str, part: Mapping[str, Any]) -> list[str]:
        billed = any(role["counted"] for run in part.get("runs", [part]) for role in run["roles"].values())
        costs = [*map(dollars, part["cost"].values())] if part["cost"] else ["unknown" if billed else "n/a"] * 3
        return [name, f"{part['calls']:,}", *costs]

    rows = [
        row(", ".join(filter(None, (run["benchmark"], run["model"], run["label"], run["judge"]))), run)
        for run in forecast["runs"]
    ]
    return Table(
        f"Dry run: {counted(forecast['calls'], 'call')} in {counted(len(rows), 'run')}. None was made.",
        ["Benchmark, model and judge", "Calls", "Low", "Likely", "High"],
        [*rows, row("Total", forecast)],
        [*forecast["assumptions"], "Your own bots are not counted. For an unknown cost, give price or judge_price."],
    )


def _model(outcome: Outcome) -> str:
    manifest = outcome.cell.plan.manifest
    return " ".join(filter(None, (manifest.model.name, manifest.label or settings_text(manifest.model.params))))


def _benchmark(outcome: Outcome) -> str:
    return outcome.cell.plan.manifest.source.name


def _judge(outcome: Outcome) -> str:
    judge = outcome.cell.plan.manifest.judge
    return f"judged by {judge.spec.name} {settings_text(judge.spec.params)}".strip() if judge else ""


def _score(outcome: Outcome | None) -> str:
    if outcome is None or (summary := outcome.summary) is None:
        return "" if outcome is None else "stopped by an error" if outcome.error else "not started"
    score, severe = summary.as_json()["score"], f"\n{summary.counts.severe:,} severe" * bool(summary.counts.severe)
    if not summary.complete:
        return f"incomplete:\n{between(summary.figures.bounds)}{severe}"
    return f"{percent(score['mean'])}, n={score['n']:,}\n{interval(score)}{severe}" if score else "no score"


def _notes(results: Results) -> Iterator[str]:
    """Each stands once, and names the runs that it is about unless it is about all."""
    about: dict[str, list[Outcome]] = defaultdict(list)
    for outcome in results.outcomes:
        if summary := outcome.summary:
            for note in (*summary.notes, *(f"Deviation: {condition}." for condition in summary.conditions)):
                about[note].append(outcome)
    for note, outcomes in about.items():
        rest, names = [outcome for outcome in results.outcomes if outcome.summary], []
        for name_of in (_benchmark, _model, _judge):
            own = dict.fromkeys(map(name_of, outcomes))
            names += [" and ".join(own)] * (set(own) != set(map(name_of, rest)))
            rest = [outcome for outcome in rest if name_of(outcome) in own]
        yield f"{note} ({'; '.join(names)})" if any(names) else note
