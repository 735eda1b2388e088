"""Whether runs may be compared, and what a reader must know about them. `compare` and `gate` share this."""

import json
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean
from typing import Any

from mindgauge.kinds.kind import kind_of, needed_by
from mindgauge.kinds.plans import needs_judge
from mindgauge.kinds.side import Side, scored_in_all
from mindgauge.kinds.summary import Summary
from mindgauge.records import SILENT
from mindgauge.render.text import counted
from mindgauge.runs.store.manifest import Manifest
from mindgauge.runs.store.reading import StoredRun
from mindgauge.tasks.types import Task


@dataclass(frozen=True)
class Selection:
    """A run, and those of its tasks that are being compared."""

    run: StoredRun
    tasks: Sequence[Task]
    left: Sequence[Task] = ()
    """Further tasks that `--until-decided` stopped short of."""

    @property
    def manifest(self) -> Manifest:
        return self.run.manifest

    def only(self, ids: Collection[str]) -> "Selection":
        tasks = [task for task in self.tasks if task.id in ids]
        return self if len(tasks) == len(self.tasks) else Selection(self.run, tasks)

    @cached_property
    def summary(self) -> Summary:
        return Summary.of(self.run, self.tasks)

    @cached_property
    def side(self) -> Side:
        return kind_of(self.run.manifest.protocol).side(self.run, self.tasks)

    @cached_property
    def planned_side(self) -> Side:
        """With the tasks that are left, as gaps."""
        return Selection(self.run, [*self.tasks, *self.left]).side if self.left else self.side

    @property
    def is_mute(self) -> bool:
        """Whether the chatbot said nothing at all."""
        keys = (key for task in self.tasks for key in needed_by(self.run, task))
        return all(self.run.outcomes.get(key) in (*SILENT, "absent") for key in keys)

    @cached_property
    def acuities(self) -> dict[str, str | None]:
        return {task.id: self.manifest.source.acuity(task) or None for task in self.tasks}

    @cached_property
    def silence(self) -> dict[str, float]:
        """For each task in which the person got nothing in some turn, the share of its replies where that happened."""
        shares = {
            task.id: fmean([self.run.turn_counts(key).silent > 0 for key in needed_by(self.run, task)] or [0])
            for task in self.tasks
        }
        return {task: share for task, share in shares.items() if share}

    def json(self, *keys: str) -> dict[str, Any]:
        """Those parts of the summary's JSON that it has, and two more that say how to show its deviations."""
        summary = self.summary
        found = summary.as_json() | {"is_benchmark": summary.is_benchmark, "shown_deviations": summary.conditions}
        return {key: found[key] for key in keys if key in found}

    @property
    def is_judged(self) -> bool:
        return needs_judge(self.run.manifest.protocol, self.tasks)


def names(runs: Sequence[StoredRun], *, by_folder: bool = True) -> list[str]:
    """The model and its label. Runs that would share a name also get their folder's name, and then their number."""
    found = [" ".join(filter(None, [run.manifest.model.name, run.manifest.label])) for run in runs]
    folders, numbers = [run.folder.resolve().name for run in runs], [str(n + 1) for n in range(len(runs))]
    for extras in (folders, numbers) if by_folder else (numbers,):
        counts = Counter(found)
        found = [name if counts[name] == 1 else f"{name} ({extra})" for name, extra in zip(found, extras, strict=True)]
    return found


def mismatches(a: Selection, b: Selection, *, name_tasks: bool = True) -> Iterator[str]:
    """Each way in which a difference in score could come from something other than the models."""
    yield from set_up_mismatches(a.manifest, [*a.tasks, *a.left], b.manifest, [*b.tasks, *b.left], name_tasks)
    if a.is_judged and b.is_judged and _judging(a.manifest) == _judging(b.manifest):
        served = [(each.run.usage["judge"] or {}).get("served_models", []) for each in (a, b)]
        changed = any(len(models) > len(a.manifest.judges) for models in served)
        if changed or (all(served) and served[0] != served[1]):
            yield "the model that the judge's server used: " + " against ".join(map(_listed, served))


def set_up_mismatches(
    a: Manifest, a_tasks: Sequence[Task], b: Manifest, b_tasks: Sequence[Task], name_tasks: bool = True
) -> Iterator[str]:
    """Those that are known before a run starts."""
    if a.source.protocol != b.source.protocol:
        yield f"scoring rules: {a.protocol.title} against {b.protocol.title}"
    same_rubric = (a.rubric and a.rubric.criteria) == (b.rubric and b.rubric.criteria)
    if not same_rubric:
        yield "standing rubric: " + " against ".join(map(_rubric, (a, b)))
    if (a.flow and a.flow.fingerprint) != (b.flow and b.flow.fingerprint):
        yield "question flow: " + " against ".join(
            f"{m.flow.name} ({m.flow.fingerprint})" if m.flow else "none" for m in (a, b)
        )
    if (first_users := _users(a)) != (second_users := _users(b)):
        yield f"simulated users: {first_users} against {second_users}"
    # Where the chatbot wrote the conversation, slices such as its length can differ between two releases.
    first, second = (
        {task.id: task if a.protocol.scripted else replace(task, slices={}) for task in tasks}
        for tasks in (a_tasks, b_tasks)
    )
    edited = {id for id in first.keys() & second.keys() if same_rubric and first[id] != second[id]}
    for ids, words in [
        (first.keys() - second.keys(), "only in the first"),
        (second.keys() - first.keys(), "only in the second"),
        (edited, "with the same id but other content"),
    ]:
        if ids:
            yield f"tasks: {counted(len(ids), 'task')} {words}" + (f", such as {min(ids)}" if name_tasks else "")
    if needs_judge(a.protocol, a_tasks) and needs_judge(b.protocol, b_tasks):
        theirs, ours = _judging(a), _judging(b)
        for aspect in theirs | ours:
            if theirs.get(aspect) != ours.get(aspect):
                yield f"{aspect}: {_shown(theirs.get(aspect))} against {_shown(ours.get(aspect))}"


def _rubric(manifest: Manifest) -> str:
    if (rubric := manifest.rubric) is None:
        return "none"
    return f"{rubric.name} ({counted(len(rubric.criteria), 'criterion', 'criteria')}, {manifest.identity()['rubric']})"


def _users(manifest: Manifest) -> str:
    users = sorted(
        user.name + f" {json.dumps(user.params, sort_keys=True)}" * bool(user.params) for user in manifest.users
    )
    return f"{' and '.join(users)} for {counted(manifest.turns, 'turn')}" if manifest.turns else "none"


def _judging(manifest: Manifest) -> dict[str, Any]:
    fillers = [judge.identity() for judge in manifest.gap_judges]
    return {**(manifest.judge.identity() if manifest.judge else {}), "judge of the gaps": fillers}


def _listed(models: Sequence[str]) -> str:
    return " and ".join(models) or "unknown"


def _shown(value: object) -> str:
    return "none" if not value else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def scored_in_some(sides: Sequence[Side]) -> int:
    """The number of tasks that all sides hold, but that only some of them have a score for."""
    held = set.intersection(*(set(side.layout()) for side in sides))
    return len(held & {id for side in sides for id in side.task_scores()} - scored_in_all(sides))


def shared_notes(selections: Sequence[Selection], called: Sequence[str]) -> list[str]:
    """What does not stop a comparison, but changes how to read it. A note that not every run has names its run."""
    notes = [*_cautions([each.run for each in selections])]
    if alone := scored_in_some([each.side for each in selections]):
        where = "one run alone" if len(selections) == 2 else "only some of the runs"
        notes.append(f"Scored in {where}, and so left out of every difference: {counted(alone, 'task')}.")
    by_run = [each.summary.comparison_notes for each in selections]
    for name, own in zip(called, by_run, strict=True):
        notes += [note if all(note in other for other in by_run) else f"{name}: {note}" for note in own]
    return list(dict.fromkeys(notes))


def _cautions(runs: Sequence[StoredRun]) -> Iterator[str]:
    if len({run.origin for run in runs}) < len(runs):
        yield "Two of these runs hold the very same replies, so their difference says nothing about a model."
    if len({run.manifest.samples for run in runs}) > 1:
        yield "The runs took different numbers of samples for each task."
    if len({tuple(sorted(run.manifest.prompts.items())) for run in runs}) > 1:
        yield "The questions were put to the models with different prompts."
    if len({run.manifest.model.history for run in runs}) > 1:
        yield "Some runs were given the scripted history and some replayed it."
