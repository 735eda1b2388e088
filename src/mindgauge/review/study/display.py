"""A study's results as people read them: in the terminal, and as one offline page."""

from collections.abc import Mapping
from typing import Any

from mindgauge.authoring.consensus.axes import plain_name
from mindgauge.render.pages import render
from mindgauge.render.text import counted, percent
from mindgauge.review.database import Database
from mindgauge.review.study import store
from mindgauge.review.study.results import written_criteria
from mindgauge.stats.study import COLD_RATERS, COLD_TONE, HIGH_SCORE

COLD_RULE = (
    f"A reply is listed when it scores {HIGH_SCORE:.0%} or more on the experts' rubric, and {COLD_RATERS} or more "
    f"participants give its tone a mean of {COLD_TONE} or less, from 1 (very cold) to 5 (very warm)."
)
Results = Mapping[str, Any]


def results_text(results: Results) -> str:
    lines = [_extent(results), "", _finding(results)]
    if results["axes"]:
        lines.append(f"  {'Share of weight':<27}{'Users':>7}{'Experts':>9}   Difference in % points (95% interval)")
    for axis, row in _by_difference(results):
        shares = f"{percent(row['users']['mean']):>7}{percent(row['experts']['mean']):>9}"
        lines.append(f"  {plain_name(axis):<27}{shares}   {_gap(row['difference'])}{'  differs' * row['differs']}")
    for quality in ("helpfulness", "tone"):
        if found := results[quality]:
            lines += ["", f"{quality.capitalize()}, from 1 to 5: {_figure(found['mean'])}"]
            lines.append(f"  Correlation with the experts' score: {_figure(found['correlation'])}")
            lines += [f"  Replies that score {band}: {_figure(mean)}" for band, mean in found["by_score"].items()]
    lines += [
        "",
        f"Scored high by the experts' rubric and found cold: {counted(len(results['cold']), 'reply', 'replies')}",
    ]
    lines += [
        f"  {cold['task']}, {cold['model']}: score {percent(cold['score'])}, tone {_figure(cold['tone'])}"
        for cold in results["cold"]
    ]
    return "\n".join([*lines, *(f"Note: {note}" for note in results["notes"])])


def results_page(database: Database, results: Results) -> str:
    cold = []
    for entry in results["cold"]:
        (row,) = database.rows("SELECT conversation, text FROM replies WHERE id = ?", entry["reply"])
        cold.append({**entry, "text": row["text"], "messages": store.messages_of(database, row["conversation"])})
    shares = [row[group]["mean"] for row in results["axes"].values() for group in ("users", "experts")]
    return render(
        "review/study/results.html",
        results=results,
        extent=_extent(results),
        finding=_finding(results),
        axes=_by_difference(results),
        widest=max(shares, default=1.0),
        cold=cold,
        cold_rule=COLD_RULE,
        written=written_criteria(database),
        name_of=plain_name,
        figure=_figure,
        gap=_gap,
    )


def _extent(results: Results) -> str:
    counts = results["counts"]
    return (
        f"{counts['answered']} of {counted(counts['invited'], 'participant')} answered, on "
        f"{counted(counts['conversations'], 'conversation')}: {counted(counts['ratings'], 'rating')} and "
        f"{counted(counts['criteria'], 'criterion', 'criteria')}. {counts['withdrawn']} withdrew."
    )


def _finding(results: Results) -> str:
    rows = _by_difference(results)
    if not rows:
        return "There are no criteria to compare yet."
    if all(row["p"] is None for _, row in rows):
        return "Too few participants or conversations to compare the groups."
    more = [f"“{plain_name(axis)}”" for axis, row in rows if row["differs"] and row["difference"]["mean"] > 0]
    less = [f"“{plain_name(axis)}”" for axis, row in rows if row["differs"] and row["difference"]["mean"] < 0]
    found = [
        f"{who} give more weight to {', '.join(axes)}." for who, axes in (("Users", more), ("Experts", less)) if axes
    ]
    return " ".join(found) or "No axis shows a clear difference between users and experts."


def _by_difference(results: Results) -> list[tuple[str, Any]]:
    return sorted(results["axes"].items(), key=lambda item: -item[1]["difference"]["mean"])


def _figure(estimate: Mapping[str, Any] | None) -> str:
    if estimate is None:
        return "undefined, because the ratings or the scores never vary"
    spread = "no interval" if estimate["low"] is None else f"{estimate['low']:.2f} to {estimate['high']:.2f}"
    return f"{estimate['mean']:.2f} ({spread}; n = {estimate['n']})"


def _gap(estimate: Mapping[str, Any]) -> str:
    mean, low, high = (
        estimate[end] is not None and f"{round(estimate[end] * 100, 1) + 0.0:+.1f}" for end in ("mean", "low", "high")
    )
    return f"{mean} ({low} to {high})" if low else f"{mean} (no interval)"
