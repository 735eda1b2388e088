"""Compares runs on the same tasks. The result holds no conversation, reply or criterion text."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import combinations
from typing import Any

from mindgauge.errors import MindgaugeError
from mindgauge.kinds.side import Side, new_penalties, scored_in_all
from mindgauge.kinds.summary import require_scored
from mindgauge.render.text import counted
from mindgauge.reports.compare.comparability import Selection, mismatches, names, scored_in_some, shared_notes
from mindgauge.runs.store.reading import StoredRun
from mindgauge.runs.store.usage import is_metered
from mindgauge.stats.estimates import NO_WIDTH
from mindgauge.stats.paired import ALPHA, Paired, holm
from mindgauge.tasks.slices import in_order, public_slices
from mindgauge.tasks.types import Task

Document = dict[str, Any]


def compare(runs: Sequence[StoredRun], *, allow_mismatch: bool = False, shareable: bool = False) -> Document:
    """Every pair in the order given, as the later run minus the earlier, on the tasks that all runs finished."""
    if len(runs) < 2:
        raise MindgaugeError("Give two or more runs to compare.")
    for run in runs:
        require_scored(run)
    selections, called = [Selection(run, run.tasks, run.tasks_left) for run in runs], names(runs)
    mismatched = [
        f"{called[0]} and {name} differ in {what}"
        for other, name in zip(selections[1:], called[1:], strict=True)
        for what in mismatches(selections[0], other, name_tasks=not shareable)
    ]
    if mismatched and not allow_mismatch:
        raise MindgaugeError(
            "\n  ".join(["These runs are not comparable:", *mismatched])
            + "\nGive them the same judge with `mindgauge regrade`, or the same tasks; or add --allow-mismatch."
        )
    shared = {id for id, _ in set.intersection(*(set(each.side.layout().items()) for each in selections))}
    if not shared:
        raise MindgaugeError("These runs have no task in common, so there is nothing to pair.")
    held = [each.side.only(shared) for each in selections]
    if not (scored := scored_in_all(held)):
        raise MindgaugeError("No task has a score in every run, so there is nothing to pair.")
    finished = scored - {id for side in held for id, score in side.task_scores().items() if score is None}
    finished = scored_in_all([side.only(finished) for side in held])
    with_gaps, sides = ([side.only(ids) for side in held] for ids in (scored, finished))
    entries = [
        _entry(each, name, finished) | {"new_severe": list(new_penalties(held[0], side))}
        for each, name, side in zip(selections, called, held, strict=True)
    ]
    early = [bool(run.tasks_left) for run in runs]
    places = list(combinations(range(len(runs)), 2)) if finished else []
    tasks = [task for task in runs[0].tasks if task.id in finished]
    pairs = [
        {
            "a": entries[a]["folder"],
            "b": entries[b]["folder"],
            "runs": [a, b],
            **tested,
            "bounds": _bounds(with_gaps[a], with_gaps[b]),
            "parts": _parts(sides[a], sides[b], tasks, early[a] or early[b]),
            "worse": _worse(held[a], held[b]),
        }
        for (a, b), tested in zip(places, _overall(sides, early, places), strict=True)
    ]
    _rank(entries, pairs)
    notes = []
    if any(len(run.tasks) > len(shared) for run in runs):
        notes.append(f"Only the {counted(len(shared), 'task')} that all runs share can be compared.")
    if any(early):
        notes.append("No difference from a run that stopped early is tested here. Use `mindgauge gate` for that.")
    if finished < scored:
        notes.append(
            f"Incomplete: the figures cover only the {len(finished):,} of {counted(len(scored), 'task')} that every "
            "run finished. The missing ones may be the hardest. Finish the runs with `mindgauge resume`."
        )
    comparison = {
        "format": 1,
        "benchmark": ", ".join(dict.fromkeys(each.summary.benchmark for each in selections)),
        "complete": all(each.summary.complete for each in selections),
        "tasks": len(finished),
        "scored_in_some": scored_in_some(held),
        "runs": entries,
        "pairs": pairs,
        **_groups(runs, sides if finished else []),
        "mismatches": mismatched,
        "notes": [*notes, *shared_notes(selections)],
    }
    if shareable:
        _remove_private(entries, pairs)
    return comparison


def _entry(selection: Selection, name: str, finished: set[str]) -> Document:
    run, figures = selection.run, ("metrics", "slices", "axes", "by_type")
    tasks = [task for task in run.tasks if task.id in finished]
    compared = selection if len(tasks) == len(run.tasks) else Selection(run, tasks)
    return {
        "folder": str(run.folder),
        "name": name,
        "stopped_early": bool(run.tasks_left),
        "label": run.manifest.label,
        "group": run.manifest.group,
        **selection.json("model", "judge", "complete", "counts", "deviations"),
        **(compared.json("score", *figures) if tasks else {"score": None} | {key: {} for key in figures}),
        "cost_per_1000_replies": _cost(run),
    }


def _cost(run: StoredRun) -> float | None:
    """What the model under test cost. The judge's cost belongs to the benchmark, so it is left out."""
    cost, made = run.usage["model"]["cost"], sum(outcome != "failed" for outcome in run.outcomes.values())
    known = cost is not None and made and run.usage["model"]["calls"] and is_metered(run.manifest.model)
    return 1000 * cost / made if known else None


def _tested(family: Sequence[Paired], stopped_early: Sequence[bool]) -> list[Document]:
    """The t test does not hold for a run that chose when to stop, so its differences get no interval and no p-value."""
    family = [
        Paired(replace(each.difference, se=None, low=None, high=None), None) if early else each
        for each, early in zip(family, stopped_early, strict=True)
    ]
    return [
        {"difference": asdict(each.difference), "p": each.p, "p_holm": p, "significant": p is not None and p < ALPHA}
        for each, p in zip(family, holm([each.p for each in family]), strict=True)
    ]


def _overall(sides: Sequence[Side], early: Sequence[bool], places: Sequence[tuple[int, int]]) -> list[Document]:
    """Where the t test calls one side better, the gate's bound tells whether rare large losses could undo that."""
    tests = _tested([sides[b].minus(sides[a]) for a, b in places], [early[a] or early[b] for a, b in places])
    for (a, b), tested in zip(places, tests, strict=True):
        better, worse = (sides[b], sides[a]) if tested["difference"]["mean"] > 0 else (sides[a], sides[b])
        tested["rare_losses_possible"] = tested["significant"] and bool(
            better.evidence().minus(worse.evidence()).interval().low.least <= 0
        )
    return tests


def _bounds(a: Side, b: Side) -> Document:
    """The lowest and highest difference that finishing both runs could produce."""
    mean = b.evidence().mean.minus(a.evidence().mean)
    return {"low": float(mean.least), "high": float(mean.most)}


def _parts(a: Side, b: Side, tasks: Sequence[Task], stopped_early: bool) -> list[Document]:
    """All of one pair's slices, axes and task types are one family for Holm's correction."""
    members: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for task in tasks:
        for name, value in task.slices.items():
            members[name][value].add(task.id)
    parts: list[tuple[str, str, str | None, Paired]] = [
        ("slices", name, value, b.only(ids).minus(a.only(ids)))
        for name in in_order(members)
        for value in in_order(members[name])
        if len(ids := members[name][value]) < len(tasks) and scored_in_all([a.only(ids), b.only(ids)])
    ]
    parts += [(kind, name, None, found) for kind, name, found in b.parts(a)]
    tests = _tested([part[-1] for part in parts], [stopped_early] * len(parts))
    return [
        {"kind": kind, "name": name, "value": value, **tested}
        for (kind, name, value, _), tested in zip(parts, tests, strict=True)
    ]


def _worse(a: Side, b: Side) -> list[Document]:
    """Tasks with a new severe penalty come first, even where the score held or is unknown; then the largest drops."""
    before, after, severe = a.task_scores(), b.task_scores(), new_penalties(a, b)
    steps = {
        task: new - old for task, new in after.items() if new is not None and (old := before.get(task)) is not None
    }
    tasks = severe.keys() | {task for task, step in steps.items() if step < -NO_WIDTH}
    return [
        {
            "task": task,
            "a": before.get(task),
            "b": after.get(task),
            "new_severe": [p.item for p in severe.get(task, [])],
        }
        for task in sorted(tasks, key=lambda task: (task not in severe, steps.get(task, 0.0), task))
    ]


def _rank(entries: Sequence[Document], pairs: Sequence[Document]) -> None:
    """A run's rank is one more than the number of runs shown to be better, so runs that chance could swap may tie."""
    wins = [pair["runs"][:: -1 if pair["difference"]["mean"] > 0 else 1] for pair in pairs if pair["significant"]]
    for place, entry in enumerate(entries):
        entry["rank"] = 1 + sum(loser == place for _, loser in wins) if pairs else None
        entry["ahead_of"] = [entries[loser]["name"] for winner, loser in wins if winner == place]


def _groups(runs: Sequence[StoredRun], sides: Sequence[Side]) -> Document:
    members: dict[str, list[int]] = defaultdict(list)
    for place, run in enumerate(runs):
        if run.manifest.group and sides:
            members[run.manifest.group].append(place)
    pooled = {group: sides[first].pooled([sides[n] for n in others]) for group, (first, *others) in members.items()}
    groups, pairs = list(pooled), list(combinations(range(len(pooled)), 2))
    early = [any(runs[place].tasks_left for place in places) for places in members.values()]
    tested = _overall(list(pooled.values()), early, pairs)
    return {
        "groups": [
            {"group": group, "runs": members[group], "score": asdict(score)}
            for group, side in pooled.items()
            if (score := side.score())
        ],
        "group_pairs": [{"a": groups[a], "b": groups[b], **each} for (a, b), each in zip(pairs, tested, strict=True)],
    }


def _remove_private(entries: Sequence[Document], pairs: Sequence[Document]) -> None:
    """Folders, task ids and a task file's own slices can name a person. Tasks stay in their lists, without an id."""
    for run in entries:
        run.update(folder=None, slices=public_slices(run["slices"]), new_severe=[None] * len(run["new_severe"]))
    for pair in pairs:
        pair["a"], pair["b"] = (entries[place]["name"] for place in pair["runs"])
        pair["parts"] = [p for p in pair["parts"] if p["kind"] != "slices" or p["name"] in entries[0]["slices"]]
        pair["worse"] = [{**drop, "task": None} for drop in pair["worse"]]
