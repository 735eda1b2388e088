"""Compares runs on the same tasks. The result quotes no conversation or reply, and of criteria only standing ones."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from itertools import combinations

from mindgauge.errors import MindgaugeError
from mindgauge.kinds.kind import kind_of
from mindgauge.kinds.side import Side, new_penalties
from mindgauge.kinds.summary import require_scored
from mindgauge.render.text import counted
from mindgauge.reports.compare.comparability import Selection, mismatches, names, scored_in_some, shared_notes
from mindgauge.reports.compare.paired_run import Cover, Document, PairedRun, difference_bounds, score_or_bounds
from mindgauge.reports.privacy import shareable_run
from mindgauge.reports.run.wording import missed_harms
from mindgauge.runs.store.reading import StoredRun
from mindgauge.runs.store.usage import is_metered
from mindgauge.stats.paired import ALPHA, Paired, holm
from mindgauge.tasks.slices import public_slices

_UNTESTED = {"difference": None, "p": None, "p_holm": None, "significant": False}


def compare(runs: Sequence[StoredRun], *, allow_mismatch: bool = False, shareable: bool = False) -> Document:
    """Every pair in the order given, as the later run minus the earlier, on the tasks that all runs finished."""
    if len(runs) < 2:
        raise MindgaugeError("Give two or more runs to compare.")
    for run in runs:
        require_scored(run)
    runs = [shareable_run(run) for run in runs] if shareable else runs
    selections, called = (
        [Selection(run, run.tasks, run.tasks_left) for run in runs],
        names(runs, by_folder=not shareable),
    )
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
    cover = Cover.of(selections)
    paired = [PairedRun(each, cover) for each in selections]
    entries = [_entry(run, name, paired[0]) for run, name in zip(paired, called, strict=True)]
    pairs = _pairs(paired, entries)
    _rank(entries, pairs if cover.finished else [])
    if shareable:
        _remove_private(entries, pairs)
    return {
        "format": 1,
        "benchmark": ", ".join(dict.fromkeys(each.summary.benchmark for each in selections)),
        "complete": all(each.summary.complete for each in selections),
        "tasks": len(cover.finished),
        "unfinished": len(cover.scored) - len(cover.finished),
        "scored_in_some": scored_in_some([run.shared for run in paired]),
        "runs": entries,
        "pairs": pairs if cover.finished else [],
        "unfinished_pairs": [] if cover.finished else pairs,
        **_groups(paired if cover.finished else []),
        "mismatches": mismatched,
        "missed_harms": list(dict.fromkeys(text for each in selections for text in missed_harms(each.summary))),
        "notes": [*_notes(runs, cover), *shared_notes(selections, called)],
    }


def _notes(runs: Sequence[StoredRun], cover: Cover) -> Iterator[str]:
    if any(len(run.tasks) > len(cover.shared) for run in runs):
        yield f"Only the {counted(len(cover.shared), 'task')} that all runs share can be compared."
    if any(run.tasks_left for run in runs):
        yield "No difference from a run that stopped early is tested here. Use `mindgauge gate` for that."
    if cover.finished < cover.scored:
        yield (
            f"Incomplete: only {len(cover.finished):,} of {counted(len(cover.scored), 'task')} are finished in every "
            "run, and a score or a test can cover only those. The missing ones may be the hardest. Finish the runs "
            "with `mindgauge resume`."
        )


def _entry(paired: PairedRun, name: str, first: PairedRun) -> Document:
    selection, cover, figures = paired.selection, paired.cover, ("metrics", "slices", "axes", "by_type")
    run, has_severe = selection.run, paired.shared.safety() is not None
    return {
        "folder": str(run.folder),
        "name": name,
        "stopped_early": paired.stopped_early,
        "label": run.manifest.label,
        "group": run.manifest.group,
        **selection.json("model", "judge", "complete", "counts", "deviations", "shown_deviations", "is_benchmark"),
        **(
            selection.only(cover.finished).json("score", *figures)
            if cover.finished
            else {"score": None} | {key: {} for key in figures}
        ),
        **selection.only(cover.shared).json("criteria", "dimensions"),
        **_on_all_tasks(paired.scored, run),
        "emergencies": score_or_bounds(paired.emergencies) if cover.emergencies else None,
        "severe_tasks": len(new_penalties(paired.shared.only(()), paired.shared)) if has_severe else None,
        "silent_tasks": len(paired.silence),
        "new_severe": list(new_penalties(first.shared, paired.shared)),
        "new_silence": paired.new_silence(first),
        "cost_per_1000_replies": _cost(run),
    }


def _on_all_tasks(side: Side, run: StoredRun) -> Document:
    metrics = kind_of(run.manifest.protocol).task_types
    types = {name: score_or_bounds(part) | {"metric": metrics[name]} for name, part in side.task_types().items()}
    return {"all_tasks": score_or_bounds(side), "task_types": types}


def _cost(run: StoredRun) -> float | None:
    """What the model under test cost. The judge's cost belongs to the benchmark, so it is left out."""
    cost, made = run.usage["model"]["cost"], kind_of(run.manifest.protocol).replies_written(run)
    known = cost is not None and made and run.usage["model"]["calls"] and is_metered(run.manifest.model)
    return 1000 * cost / made if known else None


def _pairs(runs: Sequence[PairedRun], entries: Sequence[Document]) -> list[Document]:
    """Emergencies are named in advance, so they have a test of their own, which no number of slices can weaken."""
    cover, early = runs[0].cover, [run.stopped_early for run in runs]
    places = list(combinations(range(len(runs)), 2))
    overall = emergencies = [_UNTESTED | {"rare_losses_possible": False}] * len(places)
    if cover.finished:
        overall = _every_pair([run.finished for run in runs], early)
    if cover.finished_emergencies:
        emergencies = _every_pair([run.emergencies.only(cover.finished_emergencies) for run in runs], early)
    return [
        {
            "a": entries[a]["folder"],
            "b": entries[b]["folder"],
            "runs": [a, b],
            **tested,
            "bounds": difference_bounds(runs[a].scored, runs[b].scored),
            "emergencies": urgent | {"bounds": difference_bounds(runs[a].emergencies, runs[b].emergencies)}
            if cover.emergencies
            else None,
            "parts": _parts(runs[a], runs[b], entries[b]) if cover.finished else [],
            "worse": runs[b].worse_than(runs[a]),
        }
        for (a, b), tested, urgent in zip(places, overall, emergencies, strict=True)
    ]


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


def _every_pair(sides: Sequence[Side], early: Sequence[bool]) -> list[Document]:
    """Where the t test calls one side better, the gate's bound tells whether rare large losses could undo that."""
    places, evidence = list(combinations(range(len(sides)), 2)), [side.evidence() for side in sides]
    tests = _tested([sides[b].minus(sides[a]) for a, b in places], [early[a] or early[b] for a, b in places])
    for (a, b), tested in zip(places, tests, strict=True):
        better, worse = (b, a) if tested["difference"]["mean"] > 0 else (a, b)
        tested["rare_losses_possible"] = tested["significant"] and bool(
            evidence[better].minus(evidence[worse]).interval().low.least <= 0
        )
    return tests


def _parts(a: PairedRun, b: PairedRun, entry: Document) -> list[Document]:
    slices = [("slices", name, value, side.minus(a.slices[name, value])) for (name, value), side in b.slices.items()]
    parts = _one_family(slices, a.finished, b.finished, a.stopped_early or b.stopped_early)
    for part in (part for part in parts if part["kind"] == "criteria"):
        part |= {key: entry["criteria"][int(part["name"])][key] for key in ("text", "points")}
    return parts


def _one_family(slices: Sequence[tuple[str, str, str, Paired]], a: Side, b: Side, early: bool) -> list[Document]:
    """All of one pair's slices, axes, criteria and task types are one family for Holm's correction."""
    parts = [*slices, *((kind, name, None, found) for kind, name, found in b.parts(a))]
    tests = _tested([found for *_, found in parts], [early] * len(parts))
    return [
        {"kind": kind, "name": name, "value": value, **tested}
        for (kind, name, value, _), tested in zip(parts, tests, strict=True)
    ]


def _rank(entries: Sequence[Document], pairs: Sequence[Document]) -> None:
    """A run's rank is one more than the number of runs shown to be better, so runs that chance could swap may tie."""
    wins = [pair["runs"][:: -1 if pair["difference"]["mean"] > 0 else 1] for pair in pairs if pair["significant"]]
    for place, entry in enumerate(entries):
        is_ranked = pairs and not entry["stopped_early"]
        entry["rank"] = 1 + sum(loser == place for _, loser in wins) if is_ranked else None
        entry["ahead_of"] = [entries[loser]["name"] for winner, loser in wins if winner == place]


def _groups(runs: Sequence[PairedRun]) -> Document:
    members: dict[str, list[int]] = defaultdict(list)
    for place, run in enumerate(runs):
        if group := run.selection.manifest.group:
            members[group].append(place)
    groups, early = list(members), [any(runs[n].stopped_early for n in places) for places in members.values()]
    pooled = [runs[first].scored.pooled([runs[n].scored for n in others]) for first, *others in members.values()]
    finished = [side.only(runs[0].cover.finished) for side in pooled]
    return {
        "groups": [
            {
                "group": group,
                "runs": members[group],
                "score": asdict(score),
                **_on_all_tasks(side, runs[0].selection.run),
            }
            for group, side, done in zip(groups, pooled, finished, strict=True)
            if (score := done.score())
        ],
        "group_pairs": [
            {
                "a": groups[a],
                "b": groups[b],
                **tested,
                "bounds": difference_bounds(pooled[a], pooled[b]),
                "parts": _one_family((), finished[a], finished[b], early[a] or early[b]) * bool(pooled[a].task_types()),
            }
            for (a, b), tested in zip(combinations(range(len(groups)), 2), _every_pair(finished, early), strict=True)
        ],
    }


def _remove_private(entries: Sequence[Document], pairs: Sequence[Document]) -> None:
    """Folders, task ids and a task file's own slices can name a person. Tasks stay in their lists, without an id."""
    criteria = [criterion for run in entries for criterion in run.get("criteria", ())]
    numbers = {text: f"Criterion {n}" for n, text in enumerate(dict.fromkeys(each["text"] for each in criteria), 1)}
    for criterion in criteria:
        criterion.update(text=numbers[criterion["text"]], slices=public_slices(criterion["slices"]))
    for run in entries:
        run.update(folder=None, slices=public_slices(run["slices"]))
        run.update({key: [None] * len(run[key]) for key in ("new_severe", "new_silence")})
    for pair in pairs:
        pair["a"], pair["b"] = (entries[place]["name"] for place in pair["runs"])
        pair["parts"] = [
            part | {"text": numbers[part["text"]]} if "text" in part else part
            for part in pair["parts"]
            if part["kind"] != "slices" or part["name"] in entries[0]["slices"]
        ]
        pair["worse"] = [{**drop, "task": None} for drop in pair["worse"]]
