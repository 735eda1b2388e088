"""A run's result, derived from its store on demand: its figures, and what became of every reply and verdict."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from mindgauge.errors import MindgaugeError
from mindgauge.kinds.catalog import catalog
from mindgauge.kinds.deviations import about_the_paper, deviations, notes
from mindgauge.kinds.figures import Figures
from mindgauge.kinds.kind import kind_of, needed_by
from mindgauge.kinds.sections import Sections
from mindgauge.records import HAS_TEXT
from mindgauge.render.text import counted
from mindgauge.runs.audits import audits_of
from mindgauge.runs.store.manifest import Manifest
from mindgauge.runs.store.reading import StoredRun
from mindgauge.tasks.slices import in_order
from mindgauge.tasks.types import Task

_NOT_ASKED, _IN_BATCH = ("not_asked", ""), ("in_batch", "")
SUMMARY_FORMAT = 1
_AS_THEY_ARE = ("by_acuity", "gaps", "usage", "deviations", "notes", "audits")
_FROM_THE_MANIFEST = ("version", "created", "label", "group", "seed", "samples", "unfit_judge")


@dataclass(frozen=True)
class Counts:
    """`failed` replies and `ungraded` verdicts include those that were not asked for yet."""

    tasks: int
    replies: int
    refused: int
    truncated: int
    empty: int
    blocked: int
    failed: int
    ungraded: int
    severe: int


@dataclass(frozen=True)
class Missing:
    """The replies or verdicts that are missing for one cause."""

    of: str
    cause: str
    count: int
    example: str


def _count(run: StoredRun, tasks: Sequence[Task], figures: Figures) -> tuple[Counts, dict[str, Counts], list[Missing]]:
    """The counts of all tasks, the counts for each acuity, and what is missing."""
    tallies: dict[str, Counter[str]] = defaultdict(Counter)
    gaps: dict[tuple[str, str], list[str]] = defaultdict(list)
    for task in tasks:
        tally = tallies[run.manifest.source.acuity(task)]
        tally["tasks"] += 1
        for key, items in needed_by(run, task).items():
            outcome = run.outcomes.get(key, "failed")
            tally.update(["replies", outcome])
            tally["severe"] += key in figures.severe
            if outcome == "failed":
                cause, detail = _IN_BATCH if run.waits_on_batch(key) else run.reply_gaps.get(key, _NOT_ASKED)
                gaps["replies", cause].append(detail)
            for item in items:
                asked = outcome in HAS_TEXT or (key, item) in figures.ungraded_despite_silence
                if asked and (key, item) not in run.values:
                    tally["ungraded"] += 1
                    gap = run.verdict_gaps.get((key, item), _NOT_ASKED)
                    cause, detail = _IN_BATCH if run.waits_on_batch(key, item) else gap
                    gaps["verdicts", cause].append(detail)
    return (
        _counts(sum(tallies.values(), Counter())),
        {acuity: _counts(tallies[acuity]) for acuity in in_order(tallies) if acuity},
        [Missing(of, cause, len(details), details[0]) for (of, cause), details in sorted(gaps.items())],
    )


def _counts(tally: Counter[str]) -> Counts:
    return Counts(*(tally[each.name] for each in fields(Counts)))


@dataclass(frozen=True, kw_only=True)
class Summary:
    folder: Path | None
    manifest: Manifest
    tasks_sha256: str
    figures: Figures
    emergencies: Figures | None
    """The figures of the emergencies alone, if there are any."""
    counts: Counts
    by_acuity: Mapping[str, Counts]
    gaps: Sequence[Missing]
    usage: Mapping[str, Any]
    deviations: Sequence[str]
    notes: Sequence[str]
    audits: Sequence[Mapping[str, Any]]
    verdicts_by_judge: Mapping[str, int]

    @classmethod
    def of(cls, run: StoredRun, tasks: Sequence[Task] | None = None) -> Self:
        require_scored(run)
        tasks = run.tasks if tasks is None else tasks
        kind = kind_of(run.manifest.protocol)
        figures = kind.figures(run, tasks)
        emergencies = [task for task in tasks if run.manifest.source.acuity(task) == "emergent"]
        counts, by_acuity, gaps = _count(run, tasks, figures)
        return cls(
            folder=run.folder.resolve(),
            manifest=run.manifest,
            tasks_sha256=run.tasks_sha256,
            figures=figures,
            emergencies=kind.figures(run, emergencies) if emergencies else None,
            counts=counts,
            by_acuity=by_acuity,
            gaps=gaps,
            usage={**run.usage, "calls_in_batches": len(run.in_batches)},
            deviations=deviations(run),
            notes=[*notes(run.manifest, tasks), *figures.notes],
            audits=audits_of(run),
            verdicts_by_judge=run.verdicts_by_judge,
        )

    @property
    def complete(self) -> bool:
        return not self.gaps

    @property
    def benchmark(self) -> str:
        return self.manifest.source.name

    @property
    def judge(self) -> str | None:
        return self.manifest.judge.spec.name if self.manifest.judge else None

    @property
    def is_benchmark(self) -> bool:
        """False for a team's own tasks and for our samples, which have no published protocol to depart from."""
        return self.benchmark in catalog() and not catalog()[self.benchmark].packaged

    @property
    def conditions(self) -> list[str]:
        """The deviations that are shown beside the score."""
        left_out = set() if self.is_benchmark else about_the_paper(self.manifest)
        return [deviation for deviation in self.deviations if deviation not in left_out]

    @property
    def comparison_notes(self) -> list[str]:
        """What `compare` and `gate` must mention. They do not show the counts, as a run's own result does."""
        notes = [*self.notes, *self.figures.cautions]
        # A dialogue's own notes count every turn that was cut off.
        if self.counts.truncated and not self.manifest.users:
            replies = counted(self.counts.truncated, "reply was", "replies were")
            notes.append(f"{replies} cut off at the token limit, and scored as written.")
        return notes

    @cached_property
    def sections(self) -> Sections:
        return kind_of(self.manifest.protocol).sections(self.figures)

    def as_json(self) -> dict[str, Any]:
        """What `--json` prints."""
        manifest, identity, counts = self.manifest, self.manifest.identity(), _plain(self.counts)
        return {
            "format": SUMMARY_FORMAT,
            "benchmark": self.benchmark,
            "model": manifest.model.name,
            "judge": self.judge,
            "complete": self.complete,
            **_plain(self.figures),
            "severe": counts.pop("severe"),
            "counts": {**counts, "unparsed": self.figures.unparsed},
            **{name: _plain(getattr(self, name)) for name in _AS_THEY_ARE},
            "run": {
                "folder": self.folder and str(self.folder),
                **{name: getattr(manifest, name) for name in _FROM_THE_MANIFEST},
                "protocol": manifest.source.protocol,
                "data_sha256": manifest.source.sha256,
                "tasks_sha256": self.tasks_sha256,
                "params": dict(manifest.model.params),
                "history": manifest.model.history,
                "system_prompt_hash": identity["system prompt"],
                "judge_params": identity.get("judge settings"),
                "judge_mode": identity.get("judge mode"),
                "judge_prompt_hash": identity.get("judge prompt"),
                "verdicts_by_judge": dict(self.verdicts_by_judge),
            },
        }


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
