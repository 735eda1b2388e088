"""A study's results as JSON, text and a page. They are derived anew each time, so a withdrawal counts at once."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any, Literal

from mindgauge.authoring.consensus.axes import PLAIN_AXES
from mindgauge.render.pages import render
from mindgauge.render.text import counted, percent, signed, signed_interval
from mindgauge.review.database import Database
from mindgauge.review.people import everyone
from mindgauge.review.study import store
from mindgauge.stats import study
from mindgauge.tasks.types import AXES, Criterion

FEW = 10
_BANDS = {"under 40%": 0.0, "40% to under 70%": 0.4, "70% or more": study.HIGH_SCORE}
"""Of the experts' score, each with its lowest value."""
COLD_RULE = (
    f"A reply is listed when it scores {study.HIGH_SCORE:.0%} or more on the experts' rubric, and "
    f"{study.COLD_RATERS} or more participants give its tone a mean of {study.COLD_TONE} or less, "
    "from 1 (very cold) to 5 (very warm)."
)
Results = Mapping[str, Any]


def study_results(database: Database) -> dict[str, Any]:
    """Figures only: no participant's code or words, and no conversation."""
    people = everyone(database, store.PARTICIPANT)
    wishes, rubrics = _wishes(database), {}
    for task, rubric in database.rows("SELECT task, rubric FROM conversations"):
        rubrics[task] = [Criterion(*criterion) for criterion in json.loads(rubric)]
    rows = database.rows(
        """SELECT CAST(person AS TEXT), task, CAST(reply AS TEXT) AS reply, helpfulness, tone, score, model FROM ratings
        JOIN replies ON replies.id = reply JOIN conversations ON conversations.id = conversation
        ORDER BY ratings.reply, person"""
    )
    ratings = [study.Rating(*row[:6]) for row in rows if row["helpfulness"] and row["tone"]]
    about = {row["reply"]: {"task": row["task"], "model": row["model"]} for row in rows}
    counts = {
        "invited": len(people),
        "consented": sum(map(store.has_consented, people)),
        "withdrawn": sum(map(store.has_withdrawn, people)),
        "answered": len({rating.person for rating in ratings} | {wish.person for wish in wishes}),
        "conversations": len({rating.task for rating in ratings} | {wish.task for wish in wishes}),
        "ratings": len(ratings),
        "half_rated": len(rows) - len(ratings),
        "criteria": sum(len(wish.criteria) for wish in wishes),
    }
    unplaced = sum(c.axis not in AXES for task in {wish.task for wish in wishes} for c in rubrics[task])
    return {
        "format": 1,
        "benchmark": database.get("benchmark"),
        "judge": database.get("judge"),
        "counts": counts,
        "axes": {row.pop("axis"): row for row in map(asdict, study.axis_weights(wishes, rubrics))},
        "helpfulness": _quality(ratings, "helpfulness"),
        "tone": _quality(ratings, "tone"),
        "cold": [{**asdict(cold), **about[cold.reply]} for cold in study.cold_replies(ratings)],
        "notes": [*database.get("notes"), *_notes(counts, unplaced)],
    }


def _written_criteria(database: Database) -> dict[str, list[Criterion]]:
    """By axis, in an order that does not show which came from one person."""
    by_axis = defaultdict(list)
    for row in database.rows("SELECT text, points, axis FROM wishes ORDER BY abs(points) DESC, text"):
        by_axis[row["axis"]].append(Criterion(*row))
    return {axis: by_axis[axis] for axis in AXES if axis in by_axis}


def _wishes(database: Database) -> list[study.Wishes]:
    written = defaultdict(list)
    for person, task, *criterion in database.rows(
        """SELECT person, task, text, points, axis FROM wishes
        JOIN conversations ON conversations.id = conversation ORDER BY wishes.id"""
    ):
        written[str(person), task].append(Criterion(*criterion))
    return [study.Wishes(person, task, tuple(criteria)) for (person, task), criteria in written.items()]


def _quality(ratings: Sequence[study.Rating], quality: Literal["helpfulness", "tone"]) -> dict[str, Any] | None:
    if not ratings:
        return None
    bands: dict[str, list[study.Rating]] = {name: [] for name in _BANDS}
    for rating in ratings:
        bands[[name for name, lowest in _BANDS.items() if rating.score >= lowest][-1]].append(rating)
    correlation = study.tracking(ratings, quality)
    return {
        "mean": asdict(study.mean_rating(ratings, quality)),
        "correlation": None if correlation is None else asdict(correlation),
        "by_score": {name: asdict(study.mean_rating(some, quality)) for name, some in bands.items() if some},
    }


def _notes(counts: dict[str, int], unplaced: int) -> list[str]:
    notes = []
    if counts["answered"] and min(counts["answered"], counts["conversations"]) < FEW:
        notes.append(f"With fewer than {FEW} participants or conversations, only a very large difference can show.")
    if counts["half_rated"]:
        notes.append(f"Left out: {counted(counts['half_rated'], 'rating')} with only one of the two answers.")
    if unplaced:
        notes.append(f"Left out: {counted(unplaced, 'criterion', 'criteria')} by experts on none of the ten axes.")
    return notes


def results_text(results: Results) -> str:
    lines = [_extent(results), "", _finding(results)]
    if results["axes"]:
        lines.append(f"  {'Share of weight':<27}{'Users':>7}{'Experts':>9}   Difference in % points (95% interval)")
    for axis, row in _by_difference(results):
        shares = f"{percent(row['users']['mean']):>7}{percent(row['experts']['mean']):>9}"
        lines.append(f"  {PLAIN_AXES[axis].name:<27}{shares}   {_gap(row['difference'])}{'  differs' * row['differs']}")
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
        written=_written_criteria(database),
        plain_axes=PLAIN_AXES,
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
    more = [f"“{PLAIN_AXES[axis].name}”" for axis, row in rows if row["differs"] and row["difference"]["mean"] > 0]
    less = [f"“{PLAIN_AXES[axis].name}”" for axis, row in rows if row["differs"] and row["difference"]["mean"] < 0]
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
    return f"{signed(estimate['mean'])} ({signed_interval(estimate)})"
