"""An exam's part of the summary, derived from the stored replies and ratings."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from mindgauge.kinds.exam import figures
from mindgauge.kinds.exam.bootstrap import bounds
from mindgauge.kinds.exam.marking import exam_items
from mindgauge.kinds.exam.multilabel import confusions
from mindgauge.kinds.exam.scoring import FULL_RUN, METRICS, Item, by_row, whole
from mindgauge.runs.store.reading import StoredRun
from mindgauge.tasks.types import Task

__all__ = ["exam_items", "exam_summary"]

MOST_CONFUSIONS = 10


def exam_summary(run: StoredRun, tasks: Sequence[Task]) -> dict[str, Any]:
    items = exam_items(run, tasks)
    scored = whole(items)
    rows = by_row(scored)
    by_type = {row: figures.row_metrics(row, found) for row, found in rows.items()}
    score = figures.score(scored)
    low, high = (score.mean, score.mean) if score and len(scored) == len(items) else bounds(items)
    unparsed = {row: sum(m.unparsed for item in found for m in item.marks) for row, found in by_row(items).items()}
    missing = [row for row in FULL_RUN if row not in rows]
    genders = {task.id: task.slices["gender"] for task in tasks if "gender" in task.slices}
    return {
        "score": _plain(score),
        "bounds": {"low": low, "high": high},
        "metrics": {},
        "slices": _slices(scored, tasks),
        "by_type": {row: {name: asdict(e) for name, e in metrics.items()} for row, metrics in by_type.items()},
        "unparsed": sum(unparsed.values()),
        "exam": {
            "partial": bool(missing),
            "missing_rows": missing,
            "stability": _plain(figures.stability({row: by_type[row][METRICS[row]].mean for row in rows})),
            "chance": {row: chance for row, found in rows.items() if (chance := figures.chance(row, found))},
            "unparsed": {row: count for row, count in unparsed.items() if METRICS[row] != "similarity"},
            "emi_consistency": _plain(figures.consistency(scored)),
            "confusions": {row: _confusions(found) for row, found in rows.items() if METRICS[row] == "weighted_f1"},
            "gender_gaps": [asdict(gap) for gap in figures.gender_gaps(scored, genders)],
        },
    }


def _slices(scored: Sequence[Item], tasks: Sequence[Task]) -> dict[str, dict[str, Any]]:
    """Each slice's score is the overall score of its tasks: the mean of the rows that it has."""
    slices_of = {task.id: task.slices for task in tasks}
    members: dict[str, dict[str, list[Item]]] = defaultdict(lambda: defaultdict(list))
    for item in scored:
        for name, value in slices_of[item.task].items():
            members[name][value].append(item)
    return {
        name: {value: _plain(figures.score(found)) for value, found in sorted(groups.items())}
        for name, groups in members.items()
    }


def _confusions(items: Sequence[Item]) -> list[dict[str, Any]]:
    return [{"key": key, "chosen": chosen, "count": n} for key, chosen, n in confusions(items)[:MOST_CONFUSIONS]]


def _plain(figure: Any) -> dict[str, Any] | None:
    return None if figure is None else asdict(figure)
