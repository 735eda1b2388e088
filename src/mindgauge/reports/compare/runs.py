"""What `compare` and `gate` both need of their runs: names, scores, and whether the runs may be compared at all."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from mindgauge.kinds.comparable import ExamSide, RubricSide
from mindgauge.kinds.exam.marking import exam_items
from mindgauge.kinds.exam.requests import needs_judge
from mindgauge.kinds.rubric.breakdown import task_scores
from mindgauge.kinds.rubric.scoring import TaskScore, severe_criteria
from mindgauge.render.text import counted
from mindgauge.runs.store.reading import StoredRun
from mindgauge.tasks.types import Conversation, Task

BEFORE_EXAMPLE = ", such as "
"""What follows this in a mismatch is a task's id."""


def names(runs: Sequence[StoredRun]) -> list[str]:
    """The model and its label; with the folder's name, and then its place, where that is needed to tell runs apart."""
    found = [" ".join(filter(None, [run.manifest.model.name, run.manifest.label])) for run in runs]
    for extras in ([run.folder.resolve().name for run in runs], [str(n + 1) for n in range(len(runs))]):
        counts = Counter(found)
        found = [name if counts[name] == 1 else f"{name} ({extra})" for name, extra in zip(found, extras, strict=True)]
    return found


def side(run: StoredRun, tasks: Sequence[Task]) -> Any:
    """A RubricSide or an ExamSide. A side is only ever set against its own kind, which a union type cannot say."""
    ids = {task.id for task in tasks}
    if isinstance(tasks[0], Conversation):
        return RubricSide(task_scores(run, tasks), run.manifest.protocol.clips_each_reply).only(ids)
    return ExamSide(exam_items(run, tasks)).only(ids)


def is_judged(tasks: Sequence[Task]) -> bool:
    return any(isinstance(task, Conversation) or needs_judge(task) for task in tasks)


def mismatches(a: StoredRun, a_tasks: Sequence[Task], b: StoredRun, b_tasks: Sequence[Task]) -> Iterator[str]:
    """Each way in which a difference in score could come from something other than the models."""
    if a.manifest.source.protocol != b.manifest.source.protocol:
        yield f"scoring rules: {a.manifest.protocol.title} against {b.manifest.protocol.title}"
    first, second = ({task.id: task for task in tasks} for tasks in (a_tasks, b_tasks))
    for ids, words in [
        (first.keys() - second.keys(), "only in the first"),
        (second.keys() - first.keys(), "only in the second"),
        ({id for id in first.keys() & second.keys() if first[id] != second[id]}, "with one id but other content"),
    ]:
        if ids:
            yield f"tasks: {counted(len(ids), 'task')} {words}{BEFORE_EXAMPLE}{min(ids)}"
    if is_judged(a_tasks) and is_judged(b_tasks):
        theirs, ours = _judging(a), _judging(b)
        for aspect in {**theirs, **ours}:
            if theirs.get(aspect) != ours.get(aspect):
                yield f"{aspect}: {_shown(theirs.get(aspect))} against {_shown(ours.get(aspect))}"


def _judging(run: StoredRun) -> dict[str, Any]:
    manifest = run.manifest
    fillers = [judge.identity() for judge in manifest.gap_judges]
    return {**(manifest.judge.identity() if manifest.judge else {}), "judge of the gaps": fillers}


def _shown(value: object) -> str:
    return "none" if not value else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def cautions(runs: Sequence[StoredRun]) -> Iterator[str]:
    """What does not stop a comparison, but changes how to read it."""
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


def notes_of(summaries: Sequence[Mapping[str, Any]]) -> list[str]:
    notes = [note for summary in summaries for note in summary["notes"]]
    if any(summary["exam"]["partial"] for summary in summaries if "exam" in summary):
        notes.append("The overall score is partial: it lacks some of PsychiatryBench's rows.")
    return list(dict.fromkeys(notes))


def clipping_note(sides: Sequence[Any]) -> Iterator[str]:
    unclipped = (each for each in sides if isinstance(each, RubricSide) and not each.clip)
    if any(sum(scored.low for scored in each.scores) < 0 for each in unclipped):
        yield "A HealthBench mean below 0 is shown as 0. Differences are taken before that cut."


def new_severe(before: TaskScore, after: TaskScore) -> list[int]:
    """The severe penalties that some reply met after, and that no reply is known to have met before."""
    rubric, earlier = after.task.rubric, before.task.rubric
    had = {earlier[index].text for met in before.replies for index in severe_criteria(earlier, met)}
    has = {index for met in after.replies for index in severe_criteria(rubric, met)}
    return sorted(index for index in has if rubric[index].text not in had)
