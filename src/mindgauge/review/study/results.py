"""A study's answers, turned into its results. They are derived anew each time, so a withdrawal counts at once."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, Literal

from mindgauge.render.text import counted
from mindgauge.review.database import Database
from mindgauge.review.people import everyone
from mindgauge.review.study import store
from mindgauge.stats import study
from mindgauge.tasks.types import AXES, Criterion

FEW = 10
_BANDS = {"under 40%": 0.0, "40% to under 70%": 0.4, "70% or more": study.HIGH_SCORE}
"""Of the experts' score, each with its lowest value."""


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


def written_criteria(database: Database) -> dict[str, list[Criterion]]:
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
