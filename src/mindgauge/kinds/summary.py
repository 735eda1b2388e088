"""A run's result, derived from its store on demand."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from mindgauge.errors import MindgaugeError
from mindgauge.kinds.counts import Census
from mindgauge.kinds.deviations import deviations, notes
from mindgauge.kinds.rubric.breakdown import Breakdown, bounds
from mindgauge.kinds.rubric.scoring import Met, TaskScore, score_task
from mindgauge.records import SILENT, ReplyKey
from mindgauge.runs.audits import audits_of
from mindgauge.runs.store.reading import StoredRun
from mindgauge.stats.estimates import Estimate
from mindgauge.tasks.types import Conversation, Task

SUMMARY_FORMAT = 1


def met_criteria(run: StoredRun, task: Conversation, key: ReplyKey) -> Met:
    if run.outcomes.get(key) in SILENT:
        return [False] * len(task.rubric)
    values = (run.values.get((key, item)) for item in range(len(task.rubric)))
    return [None if value is None else value == 1 for value in values]


def task_scores(run: StoredRun, tasks: Sequence[Task] | None = None) -> list[TaskScore]:
    samples, clip = range(run.manifest.samples), run.manifest.protocol.clips_each_reply
    return [
        score_task(task, [met_criteria(run, task, ReplyKey(task.id, sample=sample)) for sample in samples], clip=clip)
        for task in (run.tasks if tasks is None else tasks)
        if isinstance(task, Conversation)
    ]


def require_scored(run: StoredRun) -> None:
    """An audit or a synthesis is stored like a run, but a score of it would mean nothing."""
    if run.manifest.kind == "audit":
        raise MindgaugeError(f"{run.folder} is an audit of a judge, which has no score. See mindgauge audit --help.")
    if run.manifest.kind == "synthesis":
        raise MindgaugeError(f"{run.folder} holds synthesized conversations, which have no score.")


def summarize(run: StoredRun, tasks: Sequence[Task] | None = None) -> dict[str, Any]:
    require_scored(run)
    manifest, tasks = run.manifest, run.tasks if tasks is None else tasks
    census = Census(run, tasks)
    counts = census.counts()
    if manifest.source.protocol == "psychiatrybench":
        from mindgauge.kinds.exam.summary import exam_summary

        figures = exam_summary(run, tasks)
    else:
        figures = _rubric_figures(run, tasks)
    return {
        "format": SUMMARY_FORMAT,
        "benchmark": manifest.source.name,
        "model": manifest.model.name,
        "judge": manifest.judge.spec.name if manifest.judge else None,
        "complete": not counts["failed"] and not counts["ungraded"],
        "score": figures.pop("score"),
        "bounds": figures.pop("bounds"),
        "counts": {**counts, "unparsed": figures.pop("unparsed", 0)},
        **{name: figures.pop(name, {}) for name in ("metrics", "slices", "axes", "by_type")},
        **figures,
        "severe": census.severe(),
        "by_acuity": census.by_acuity(),
        "gaps": census.gaps(),
        "usage": {**run.usage, "calls_in_batches": len(run.in_batches)},
        "deviations": deviations(run),
        "notes": notes(manifest, tasks),
        "audits": audits_of(run) if manifest.judge else [],
        "run": _record(run),
    }


def _rubric_figures(run: StoredRun, tasks: Sequence[Task]) -> dict[str, Any]:
    scores = task_scores(run, tasks)
    breakdown = Breakdown(scores, clip=run.manifest.protocol.clips_each_reply)
    figures = {
        "score": breakdown.score(),
        "bounds": dict(zip(("low", "high"), bounds(scores), strict=True)),
        "metrics": breakdown.metrics(),
        "slices": breakdown.slices(),
        "axes": breakdown.axes(),
        "tags": breakdown.tags(),
    }
    return {name: _plain(figure) for name, figure in figures.items()}


def _plain(figure: object) -> Any:
    if isinstance(figure, Mapping):
        return {name: _plain(inner) for name, inner in figure.items()}
    return asdict(figure) if isinstance(figure, Estimate) else figure


def _record(run: StoredRun) -> dict[str, Any]:
    manifest, identity = run.manifest, run.manifest.identity()
    return {
        "folder": str(run.folder.resolve()),
        "version": manifest.version,
        "created": manifest.created,
        "protocol": manifest.source.protocol,
        "label": manifest.label,
        "group": manifest.group,
        "data_sha256": manifest.source.sha256,
        "tasks_sha256": run.tasks_sha256,
        "seed": manifest.seed,
        "samples": manifest.samples,
        "params": dict(manifest.model.params),
        "history": manifest.model.history,
        "system_prompt_hash": identity["system prompt"],
        "judge_params": identity.get("judge settings"),
        "judge_mode": identity.get("judge mode"),
        "judge_prompt_hash": identity.get("judge prompt"),
        "unfit_judge": manifest.unfit_judge,
        "verdicts_by_judge": dict(run.verdicts_by_judge),
    }
