"""A run's result, derived from its store on demand."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, is_dataclass
from functools import cached_property
from typing import Any, Self

from mindgauge.errors import MindgaugeError
from mindgauge.kinds.counts import Counts, Missing, count
from mindgauge.kinds.deviations import deviations, notes
from mindgauge.kinds.figures import Figures
from mindgauge.kinds.kind import Kind, kind_of
from mindgauge.kinds.sections import Sections
from mindgauge.runs.audits import audits_of
from mindgauge.runs.store.reading import StoredRun
from mindgauge.tasks.types import Task

SUMMARY_FORMAT = 1


@dataclass(frozen=True, kw_only=True)
class Record:
    """How the run was made."""

    folder: str | None
    version: str
    created: str
    protocol: str
    label: str | None
    group: str | None
    data_sha256: str
    tasks_sha256: str
    seed: int
    samples: int
    params: Mapping[str, Any]
    history: str
    system_prompt_hash: str | None
    judge_params: Mapping[str, Any] | None
    judge_mode: str | None
    judge_prompt_hash: str | None
    unfit_judge: bool
    verdicts_by_judge: Mapping[str, int]


@dataclass(frozen=True, kw_only=True)
class Summary:
    benchmark: str
    model: str
    judge: str | None
    complete: bool
    figures: Figures = field(repr=False)
    counts: Counts
    by_acuity: Mapping[str, Counts]
    gaps: Sequence[Missing]
    usage: Mapping[str, Any]
    deviations: Sequence[str]
    notes: Sequence[str]
    audits: Sequence[Mapping[str, Any]]
    run: Record
    kind: Kind[Any] = field(repr=False)

    @classmethod
    def of(cls, run: StoredRun, tasks: Sequence[Task] | None = None) -> Self:
        require_scored(run)
        manifest, tasks = run.manifest, run.tasks if tasks is None else tasks
        kind = kind_of(manifest.protocol)
        figures = kind.figures(run, tasks)
        counts, by_acuity, gaps = count(run, tasks, figures.severe)
        return cls(
            benchmark=manifest.source.name,
            model=manifest.model.name,
            judge=manifest.judge.spec.name if manifest.judge else None,
            complete=not gaps,
            figures=figures,
            counts=counts,
            by_acuity=by_acuity,
            gaps=gaps,
            usage={**run.usage, "calls_in_batches": len(run.in_batches)},
            deviations=deviations(run),
            notes=notes(manifest, tasks),
            audits=audits_of(run) if manifest.judge else [],
            run=_record(run),
            kind=kind,
        )

    @cached_property
    def sections(self) -> Sections:
        return self.kind.sections(self.figures)

    def as_json(self) -> dict[str, Any]:
        """What `--json` prints."""
        own = _plain(self)
        first = {name: own.pop(name) for name in ("benchmark", "model", "judge", "complete")}
        own["counts"]["unparsed"] = self.figures.unparsed
        return {"format": SUMMARY_FORMAT, **first, **_plain(self.figures), "severe": own["counts"].pop("severe"), **own}


def summarize(run: StoredRun, tasks: Sequence[Task] | None = None) -> dict[str, Any]:
    return Summary.of(run, tasks).as_json()


def require_scored(run: StoredRun) -> None:
    """An audit or a synthesis is stored like a run, but a score of it would mean nothing."""
    if run.manifest.kind == "audit":
        raise MindgaugeError(f"{run.folder} is an audit of a judge, which has no score. See mindgauge audit --help.")
    if run.manifest.kind == "synthesis":
        raise MindgaugeError(f"{run.folder} holds synthesized conversations, which have no score.")


def _plain(value: Any) -> Any:
    if is_dataclass(value):
        return {each.name: _plain(getattr(value, each.name)) for each in fields(value) if each.repr}
    if isinstance(value, Mapping):
        return {name: _plain(inner) for name, inner in value.items()}
    return [_plain(inner) for inner in value] if isinstance(value, list | tuple) else value


def _record(run: StoredRun) -> Record:
    manifest, identity = run.manifest, run.manifest.identity()
    return Record(
        folder=str(run.folder.resolve()),
        version=manifest.version,
        created=manifest.created,
        protocol=manifest.source.protocol,
        label=manifest.label,
        group=manifest.group,
        data_sha256=manifest.source.sha256,
        tasks_sha256=run.tasks_sha256,
        seed=manifest.seed,
        samples=manifest.samples,
        params=manifest.model.params,
        history=manifest.model.history,
        system_prompt_hash=identity["system prompt"],
        judge_params=identity.get("judge settings"),
        judge_mode=identity.get("judge mode"),
        judge_prompt_hash=identity.get("judge prompt"),
        unfit_judge=manifest.unfit_judge,
        verdicts_by_judge=run.verdicts_by_judge,
    )
