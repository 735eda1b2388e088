"""A stronger judge grades the sample in the clinicians' place.

When the sample grows, the added tasks become a run of their own inside the first, so that none is paid for twice.
"""

from pathlib import Path
from typing import Any

from mindgauge.audit.correction.labels import Label, Reviews
from mindgauge.audit.correction.results import review_results
from mindgauge.audit.correction.sample import draw
from mindgauge.audit.jobs import drawn_replies, judge_in, plan_from, progress_of
from mindgauge.errors import MindgaugeError
from mindgauge.judging.spec import JudgeSpec
from mindgauge.records import Graded
from mindgauge.runs.audits import replies_of
from mindgauge.runs.plan import Plan
from mindgauge.runs.store.database import FILE
from mindgauge.runs.store.reading import StoredRun

_ADDED = "grown-to-"


def correction_plan(
    run: StoredRun, judge: JudgeSpec, size: int, seed: int, out: Path | None
) -> tuple[Plan, Path | None]:
    """The plan, and the folder for it."""
    own = judge_in(run)
    if judge.embedded:
        raise MindgaugeError("The embedded judge is too weak to take the clinicians' place. Name a stronger one.")
    if judge.identity() == own.identity():
        raise MindgaugeError("That is the run's own judge. Name a stronger one, or see `mindgauge audit probe`.")
    sample = draw(run, size, seed)
    extra = {"audit": "correct", "audited replies": replies_of(run), "seed": seed}
    parts = _parts(out) if out else []
    earlier = [
        part
        for part in parts
        if _size(part) < len(sample)
        and part.manifest.judges[0].identity() == judge.identity()
        and extra.items() <= part.manifest.extra.items()
    ]
    if out and earlier:
        if _size(parts[-1]) > len(sample) and len(sample) not in map(_size, parts):
            raise MindgaugeError(f"{out} already holds a sample of {_size(parts[-1])}. Ask for that many, or more.")
        out = out / f"{_ADDED}{len(sample)}"
    done = {task.id for part in earlier for task in part.tasks}
    replies = drawn_replies(run, [drawn for drawn in sample if drawn.task not in done])
    if not replies:
        raise MindgaugeError(f"Every reply that was drawn from {run.folder} failed. Resume that run first.")
    # The first path is kept, or moving the audited run would look like a change of settings.
    place = parts[0].manifest.extra["run"] if parts else str(run.folder.resolve())
    return plan_from(run, judge, replies, {**extra, "--limit": len(sample), "run": place}), out


def audited_run(audit: StoredRun) -> StoredRun:
    folder = Path(audit.manifest.extra["run"])
    run = StoredRun.open(folder) if (folder / FILE).is_file() else None
    if run and replies_of(run) == audit.manifest.extra["audited replies"]:
        return run
    raise MindgaugeError(
        f"The audited run is no longer at {folder}. Repeat `mindgauge audit correct` with its new path and this --out."
    )


def correction_results(run: StoredRun, audit: StoredRun) -> tuple[Reviews, dict[str, Any]]:
    """The stronger judge's verdicts as labels, and the results from them. What it left ungraded has no label."""
    sample = draw(run, _size(audit), audit.manifest.extra["seed"])
    reply = {drawn.task: drawn.sample for drawn in sample}
    name, folder = audit.manifest.judges[0].spec.name, audit.folder.resolve()
    earlier = [p for p in _parts(folder.parent) if _size(p) < _size(audit)] if folder.name.startswith(_ADDED) else []
    labels = [
        Label(name, key._replace(sample=reply[key.task]), index, verdict.value, verdict.explanation, verdict.applies)
        for part in (*earlier, audit)
        for (key, index), verdict in part.verdicts.items()
        if isinstance(verdict, Graded)
    ]
    progress = [progress_of(part) for part in (audit, *earlier)]
    unfinished = next((part for part in progress if part["ungraded"]), progress[0])
    total = {**unfinished, "ungraded": sum(part["ungraded"] for part in progress), "usage": audit.usage}
    reviews = Reviews(sample=sample, labels=tuple(labels), model=name)
    return reviews, {"format": 1, "audit": "correct", **review_results(run, reviews), **total}


def _parts(out: Path) -> list[StoredRun]:
    folders = [folder for folder in (out, *out.glob(f"{_ADDED}*")) if (folder / FILE).is_file()]
    runs = [run for run in map(StoredRun.open, folders) if run.manifest.extra.get("audit") == "correct"]
    return sorted(runs, key=_size)


def _size(audit: StoredRun) -> int:
    return int(audit.manifest.extra["--limit"])
