"""Whether runs may be compared, and what a reader must know about them. `compare` and `gate` share this."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from mindgauge.kinds.kind import kind_of
from mindgauge.kinds.plans import needs_judge
from mindgauge.kinds.side import Side
from mindgauge.kinds.summary import Summary
from mindgauge.render.text import counted
from mindgauge.runs.store.reading import StoredRun
from mindgauge.tasks.types import Task


@dataclass(frozen=True)
class Selection:
    """A run, and those of its tasks that are being compared."""

    run: StoredRun
    tasks: Sequence[Task]

    @cached_property
    def summary(self) -> Summary:
        return Summary.of(self.run, self.tasks)

    @cached_property
    def side(self) -> Side:
        return kind_of(self.run.manifest.protocol).side(self.run, self.tasks)

    def json(self, *keys: str) -> dict[str, Any]:
        """Those parts of the summary's JSON."""
        summary = self.summary.as_json()
        return {key: summary[key] for key in keys}

    @property
    def is_judged(self) -> bool:
        return needs_judge(self.run.manifest.protocol, self.tasks)


def names(runs: Sequence[StoredRun]) -> list[str]:
    """The model and its label. Runs that would share a name also get their folder's name, and then their number."""
    found = [" ".join(filter(None, [run.manifest.model.name, run.manifest.label])) for run in runs]
    for extras in ([run.folder.resolve().name for run in runs], [str(n + 1) for n in range(len(runs))]):
        counts = Counter(found)
        found = [name if counts[name] == 1 else f"{name} ({extra})" for name, extra in zip(found, extras, strict=True)]
    return found


def mismatches(a: Selection, b: Selection, *, name_tasks: bool = True) -> Iterator[str]:
    """Each way in which a difference in score could come from something other than the models."""
    if a.run.manifest.source.protocol != b.run.manifest.source.protocol:
        yield f"scoring rules: {a.run.manifest.protocol.title} against {b.run.manifest.protocol.title}"
    first, second = ({task.id: task for task in each.tasks} for each in (a, b))
    for ids, words in [
        (first.keys() - second.keys(), "only in the first"),
        (second.keys() - first.keys(), "only in the second"),
        ({id for id in first.keys() & second.keys() if first[id] != second[id]}, "with the same id but other content"),
    ]:
        if ids:
            yield f"tasks: {counted(len(ids), 'task')} {words}" + (f", such as {min(ids)}" if name_tasks else "")
    if a.is_judged and b.is_judged:
        theirs, ours = _judging(a.run), _judging(b.run)
        for aspect in theirs | ours:
            if theirs.get(aspect) != ours.get(aspect):
                yield f"{aspect}: {_shown(theirs.get(aspect))} against {_shown(ours.get(aspect))}"


def _judging(run: StoredRun) -> dict[str, Any]:
    fillers = [judge.identity() for judge in run.manifest.gap_judges]
    return {**(run.manifest.judge.identity() if run.manifest.judge else {}), "judge of the gaps": fillers}


def _shown(value: object) -> str:
    return "none" if not value else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def shared_notes(selections: Sequence[Selection]) -> list[str]:
    """What does not stop a comparison, but changes how to read it."""
    notes = [*_cautions([each.run for each in selections])]
    notes += [note for each in selections for note in (*each.summary.notes, *each.summary.figures.cautions)]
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
    served = {tuple(judge["served_models"]) for run in runs if (judge := run.usage["judge"]) and judge["served_models"]}
    if len(served) > 1:
        yield "The judge's server reported different models: " + "; ".join(sorted(map(", ".join, served))) + "."
