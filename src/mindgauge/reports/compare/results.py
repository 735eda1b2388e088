"""Compares runs on the same tasks. The result holds no conversation, reply or criterion text."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from itertools import combinations
from typing import Any

from mindgauge.errors import MindgaugeError
from mindgauge.kinds.comparable import RubricSide
from mindgauge.kinds.summary import summarize
from mindgauge.render.text import counted
from mindgauge.reports.compare.runs import cautions, clipping_note, mismatches, names, new_severe, notes_of, side
from mindgauge.runs.store.reading import StoredRun
from mindgauge.runs.store.usage import is_metered
from mindgauge.stats.estimates import NO_WIDTH
from mindgauge.stats.paired import ALPHA, Paired, holm
from mindgauge.tasks.slices import in_order
from mindgauge.tasks.types import Task

Document = dict[str, Any]


def compare(runs: Sequence[StoredRun], *, allow_mismatch: bool = False) -> Document:
    """Every pair in the order given, as the later run minus the earlier, on the tasks that are whole in all runs."""
    if len(runs) < 2:
        raise MindgaugeError("Give two or more runs to compare.")
    summaries = [summarize(run) for run in runs]
    mismatched = _mismatches(runs, allow_mismatch)
    shared = set.intersection(*({(task.id, *_shape(task)) for task in run.tasks} for run in runs))
    if not shared:
        raise MindgaugeError("These runs have no task in common, so there is nothing to pair.")
    with_gaps = [side(run, [task for task in run.tasks if (task.id, *_shape(task)) in shared]) for run in runs]
    whole = set.intersection(*(set(each.task_values()) for each in with_gaps))
    sides = [each.only(whole) for each in with_gaps]
    tasks = [task for task in runs[0].tasks if task.id in whole]
    entries = [_run(*each, whole) for each in zip(runs, names(runs), summaries, strict=True)]
    for entry, each in zip(entries, with_gaps, strict=True):
        entry["new_severe"] = list(_new_severe(with_gaps[0], each))
    places = list(combinations(range(len(runs)), 2)) if whole else []
    overall = _tested([sides[b].minus(sides[a]) for a, b in places])
    pairs = [
        {
            "a": entries[a]["folder"],
            "b": entries[b]["folder"],
            "runs": [a, b],
            **tested,
            "bounds": _bounds(with_gaps[a], with_gaps[b]),
            "parts": _parts(sides[a], sides[b], tasks),
            "worse": _worse(with_gaps[a], with_gaps[b]),
        }
        for (a, b), tested in zip(places, overall, strict=True)
    ]
    _rank(entries, pairs)
    return {
        "format": 1,
        "benchmark": ", ".join(dict.fromkeys(summary["benchmark"] for summary in summaries)),
        "complete": all(summary["complete"] for summary in summaries),
        "tasks": len(whole),
        "runs": entries,
        "pairs": pairs,
        **_groups(runs, sides if whole else []),
        "mismatches": mismatched,
        "notes": [*_notes(runs, sides, len(shared), len(whole)), *cautions(runs), *notes_of(summaries)],
    }


def _mismatches(runs: Sequence[StoredRun], allowed: bool) -> list[str]:
    first, called = runs[0], names(runs)
    found = [
        f"{called[0]} and {name} differ in {what}"
        for run, name in zip(runs[1:], called[1:], strict=True)
        for what in mismatches(first, first.tasks, run, run.tasks)
    ]
    if found and not allowed:
        raise MindgaugeError(
            "\n  ".join(["These runs are not comparable:", *found])
            + "\nGive them one judge with `mindgauge regrade`, or the same tasks; or add --allow-mismatch."
        )
    return found


def _shape(task: Task) -> tuple[str, str, int]:
    """Tasks of one id can be paired, even where their wording differs, if they yield the same items."""
    return task.type, getattr(task, "level", ""), len(getattr(task, "stems", ()))


def _run(run: StoredRun, name: str, summary: Mapping[str, Any], whole: set[str]) -> Document:
    tasks = [task for task in run.tasks if task.id in whole]
    compared = summary if len(tasks) == len(run.tasks) else summarize(run, tasks) if tasks else {}
    return {
        "folder": str(run.folder),
        "name": name,
        "label": run.manifest.label,
        "group": run.manifest.group,
        **{key: summary[key] for key in ("model", "judge", "complete", "counts", "deviations")},
        "score": compared.get("score"),
        **{key: compared.get(key, {}) for key in ("metrics", "slices", "axes", "by_type")},
        "cost_per_1000_replies": _cost(run),
    }


def _cost(run: StoredRun) -> float | None:
    """What the model under test cost. The judge's bill is the benchmark's, not the model's."""
    cost, made = run.usage["model"]["cost"], sum(outcome != "failed" for outcome in run.outcomes.values())
    known = cost is not None and made and run.usage["model"]["calls"] and is_metered(run.manifest.model)
    return 1000 * cost / made if known else None


def _tested(family: Sequence[Paired]) -> list[Document]:
    return [
        {"difference": asdict(each.difference), "p": each.p, "p_holm": p, "significant": p is not None and p < ALPHA}
        for each, p in zip(family, holm([each.p for each in family]), strict=True)
    ]


def _bounds(a: Any, b: Any) -> Document:
    """The lowest and highest difference that finishing both runs could produce."""
    mean = b.evidence(a).mean
    return {"low": float(mean.least), "high": float(mean.most)}


def _parts(a: Any, b: Any, tasks: Sequence[Task]) -> list[Document]:
    """All of one pair's slices, axes and task types are one family for Holm's correction."""
    members: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for task in tasks:
        for name, value in task.slices.items():
            members[name][value].add(task.id)
    parts: list[tuple[str, str, str | None, Paired]] = [
        ("slices", name, value, b.only(ids).minus(a.only(ids)))
        for name in in_order(members)
        for value in in_order(members[name])
        if len(ids := members[name][value]) < len(tasks)
    ]
    parts += [(kind, name, None, found) for kind, name, found in b.parts(a)]
    return [
        {"kind": kind, "name": name, "value": value, **tested}
        for (kind, name, value, _), tested in zip(parts, _tested([part[-1] for part in parts]), strict=True)
    ]


def _new_severe(a: Any, b: Any) -> dict[str, list[int]]:
    """By task. A penalty that was met counts whatever else is ungraded."""
    both = zip(a.scores, b.scores, strict=True) if isinstance(b, RubricSide) else ()
    return {y.task.id: criteria for x, y in both if (criteria := new_severe(x, y))}


def _worse(a: Any, b: Any) -> list[Document]:
    """Tasks with a new severe penalty come first, even where the score held or is unknown; then the largest drops."""
    before, after, severe = a.task_values(), b.task_values(), _new_severe(a, b)
    steps = {task: after[task] - before[task] for task in before.keys() & after.keys()}
    tasks = severe.keys() | {task for task, step in steps.items() if step < -NO_WIDTH}
    return [
        {"task": task, "a": before.get(task), "b": after.get(task), "new_severe": severe.get(task, [])}
        for task in sorted(tasks, key=lambda task: (task not in severe, steps.get(task, 0.0), task))
    ]


def _rank(entries: Sequence[Document], pairs: Sequence[Document]) -> None:
    """A run's rank is one more than the number of runs shown to be better, so runs that chance could swap may tie."""
    wins = [pair["runs"][:: -1 if pair["difference"]["mean"] > 0 else 1] for pair in pairs if pair["significant"]]
    for place, entry in enumerate(entries):
        entry["rank"] = 1 + sum(loser == place for _, loser in wins) if pairs else None
        entry["ahead_of"] = [entries[loser]["name"] for winner, loser in wins if winner == place]


def _groups(runs: Sequence[StoredRun], sides: Sequence[Any]) -> Document:
    members: dict[str, list[int]] = defaultdict(list)
    for place, run in enumerate(runs):
        if run.manifest.group and sides:
            members[run.manifest.group].append(place)
    pooled = {group: sides[0].pooled([sides[place] for place in places]) for group, places in members.items()}
    pairs = list(combinations(pooled, 2))
    tested = _tested([pooled[b].minus(pooled[a]) for a, b in pairs])
    return {
        "groups": [{"group": g, "runs": members[g], "score": asdict(each.score())} for g, each in pooled.items()],
        "group_pairs": [{"a": a, "b": b, **each} for (a, b), each in zip(pairs, tested, strict=True)],
    }


def _notes(runs: Sequence[StoredRun], sides: Sequence[Any], shared: int, whole: int) -> Iterator[str]:
    if any(len(run.tasks) > shared for run in runs):
        yield f"Only the {counted(shared, 'task')} that all runs share can be compared."
    if whole < shared:
        yield (
            f"Incomplete: the figures cover the {whole:,} of {counted(shared, 'task')} that are whole in every run. "
            "The missing ones may be the hardest. Finish with `mindgauge resume`."
        )
    yield from clipping_note(sides)
