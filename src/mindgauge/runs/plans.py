"""From what the user asked for to a run that can start: a new one, a resumed one, a regrade, or given replies."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from mindgauge.errors import MindgaugeError
from mindgauge.kinds.exam import requests as exams
from mindgauge.kinds.workload import judged_items, reply_keys
from mindgauge.models.names import fingerprint, is_embedded, samples_in
from mindgauge.models.types import ModelSpec
from mindgauge.records import Reply, ReplyKey
from mindgauge.runs.settings import JudgeOptions, make_judge
from mindgauge.runs.store.manifest import Judge, Manifest
from mindgauge.runs.store.reading import StoredRun
from mindgauge.runs.store.rows import Role
from mindgauge.tables.files import read_text
from mindgauge.tasks.subset import select
from mindgauge.tasks.types import Benchmark, Task

MOST_SAMPLES = 1000


@dataclass(frozen=True)
class Subset:
    where: Sequence[str] = ()
    limit: int | None = None
    seed: int = 0

    def of(self, tasks: Sequence[Task]) -> tuple[tuple[Task, ...], tuple[str, ...]]:
        """The tasks chosen, and the choice in words where it leaves any out."""
        chosen = select(tasks, self.where, self.limit, self.seed)
        options = [f"--where {condition}" for condition in self.where]
        if self.limit == len(chosen):
            options.append(f"--limit {self.limit} --seed {self.seed}")
        words = f"{len(chosen):,} of {len(tasks):,} tasks ({' '.join(options)})"
        return chosen, (words,) if len(chosen) < len(tasks) else ()


@dataclass(frozen=True)
class Plan:
    manifest: Manifest
    tasks: Sequence[Task]
    calls_model: bool = True
    given: Mapping[ReplyKey, Reply] = field(default_factory=dict)
    """Replies that exist already."""
    parent: StoredRun | None = None
    """The run that is regraded. Its replies are copied, and with a judge of the gaps its verdicts too."""

    @property
    def specs(self) -> dict[Role, ModelSpec]:
        """Those that may be called."""
        specs: dict[Role, ModelSpec] = {"model": self.manifest.model} if self.calls_model else {}
        if self.manifest.judges:
            specs["judge"] = self.manifest.judges[-1].spec
        return specs


def plan_run(
    benchmark: Benchmark,
    model: ModelSpec,
    judge: JudgeOptions,
    subset: Subset,
    *,
    system: str | Path | None = None,
    samples: int | None = None,
    label: str | None = None,
    group: str | None = None,
) -> Plan:
    source, model_fingerprint = benchmark.source, fingerprint(model)
    tasks, subsets = subset.of(benchmark.tasks)
    if judge.name is None and is_embedded(model.name):
        judge = replace(judge, name="local")
    manifest = Manifest(
        source=source,
        subsets=subsets,
        seed=subset.seed,
        model=model,
        model_fingerprint=model_fingerprint,
        system=None if system is None else _system(Path(system)),
        samples=_samples(samples, model, source.samples),
        prompts=_questions(source.protocol),
        label=label,
        group=group,
        judge=make_judge(judge, source.protocol) if any(map(judged_items, tasks)) else None,
    )
    return Plan(manifest, tasks)


def plan_resume(run: StoredRun) -> Plan:
    manifest = run.manifest
    keys = (key for task in run.tasks for key in reply_keys(task, manifest.samples))
    if manifest.kind != "run" or all(run.outcomes.get(key, "failed") != "failed" for key in keys):
        return Plan(manifest, run.tasks, calls_model=False)
    # What the model would be asked, and by which file, is checked against the record like any repeated command.
    now = replace(manifest, model_fingerprint=fingerprint(manifest.model), prompts=_questions(manifest.source.protocol))
    return Plan(now, run.tasks)


def plan_regrade(run: StoredRun, options: JudgeOptions, subset: Subset, *, only_ungraded: bool = False) -> Plan:
    before = run.manifest
    tasks, subsets = subset.of(run.tasks)
    if before.judge is None or not any(map(judged_items, tasks)):
        raise MindgaugeError(f"None of these tasks of {run.folder} needs a judge, so there is nothing to regrade.")
    judge, fresh = make_judge(options, before.source.protocol), Manifest(source=before.source, model=before.model)
    manifest = replace(
        before, version=fresh.version, created=fresh.created, subsets=before.subsets + subsets, replies_from=run.origin
    )
    if only_ungraded:
        manifest = replace(manifest, gap_judges=(*before.gap_judges, judge))
    else:
        again = judge.identity() == before.judge.identity()
        manifest = replace(manifest, judge=judge, gap_judges=(), repeat=before.repeat + 1 if again else 0)
    return Plan(manifest, tasks, calls_model=False, parent=run)


def plan_given(
    benchmark: Benchmark, replies: Mapping[ReplyKey, Reply], *, name: str, judge: Judge, extra: Mapping[str, Any]
) -> Plan:
    """An audit: replies that came from `name` are put to a judge."""
    manifest = Manifest(
        kind="audit",
        source=benchmark.source,
        model=ModelSpec(name=name),
        samples=max((key.sample for key in replies), default=0) + 1,
        judge=judge,
        extra=extra,
    )
    return Plan(manifest, benchmark.tasks, calls_model=False, given=replies)


def _questions(protocol: str) -> dict[str, str]:
    return {name: text for name, text in exams.prompts().items() if name != "rating" and protocol == "psychiatrybench"}


def _system(path: Path) -> str:
    if not (text := read_text(path).strip()):
        raise MindgaugeError(f"--system {path}: the file is empty.")
    return text


def _samples(asked: int | None, model: ModelSpec, usual: int) -> int:
    if asked is not None and not 1 <= asked <= MOST_SAMPLES:
        raise MindgaugeError(f"--samples must be from 1 to {MOST_SAMPLES:,}, not {asked}.")
    in_file = samples_in(model)
    if in_file and asked and asked != in_file:
        raise MindgaugeError(f"{model.name} sets the number of samples to {in_file}, but --samples is {asked}.")
    return in_file or asked or usual
