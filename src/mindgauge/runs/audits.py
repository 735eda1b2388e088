"""What audits have found about each judge. Kept apart from run folders, and holding figures but no conversation."""

import json
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field, ValidationError

from mindgauge.judging.spec import JudgeSpec
from mindgauge.places import data_dir
from mindgauge.records import digest
from mindgauge.render.files import write_text
from mindgauge.runs.store.reading import StoredRun


class Audit(BaseModel, frozen=True):
    against: str
    """Whose labels. A later audit against the same ones, of the same replies, takes this one's place."""
    by: Literal["physicians", "clinicians", "model"]
    text: str
    macro_f1: dict[str, Any] | None
    questions: int
    data: str | None = None
    """The `data_of` a team's run, or a flow's fingerprint. The audit is shown only with runs that have it."""
    replies: str | None = None
    """The `replies_of` the run that was audited."""
    corrected: str = ""
    """That run's corrected score, as a sentence."""
    severe_missed: int | None = None
    """The severe harms that the judge missed. None where they were not counted."""
    near_chance: bool | None = None
    date: str = Field(default_factory=lambda: datetime.now(UTC).date().isoformat())


def replies_of(run: StoredRun) -> str:
    """The same for a run and for its regrades that cover the same tasks."""
    return digest(f"{run.origin} {run.tasks_sha256}")


def data_of(run: StoredRun) -> str:
    """The hash of the task file, with its standing rubric or flow. An audit on one says little about another."""
    sha256, rubric, flow = run.manifest.source.sha256, run.manifest.rubric, run.manifest.flow
    questions = repr(rubric.criteria) if rubric else flow and flow.fingerprint
    return digest(f"{sha256} {questions}") if questions else sha256


def record_audit(judges: Sequence[JudgeSpec], audit: Audit) -> None:
    """`judges` are a run's judge and any that filled its gaps. A smaller sample does not displace a larger one."""
    path = _folder(judges) / f"{digest(f'{audit.against} {audit.replies or audit.data}')[:16]}.json"
    earlier = _read(path)
    # A team's reviewers can change or withdraw their answers, so their latest always stand.
    if earlier is None or (audit.by == "clinicians" and audit.replies) or audit.questions >= earlier.questions:
        write_text(path, audit.model_dump_json(indent=2))


def audits_of(run: StoredRun) -> list[dict[str, Any]]:
    """The audits of this run's judge, with this prompt, mode and settings. Empty means "not audited"."""
    judges, replies = run.manifest.judges, replies_of(run)
    if not judges:
        return []
    paths = {path for folder in {_folder(judges), _folder(judges[:1])} for path in _files(folder)}
    fitting = (None, data_of(run), run.manifest.flow and run.manifest.flow.fingerprint)
    found = [audit for path in sorted(paths) if (audit := _read(path)) and audit.data in fitting]
    if run.manifest.protocol.judge_rates:
        # The embedded judge has no prompt to tell its two jobs apart, and the public labels test only its criteria.
        found = [audit for audit in found if audit.by != "physicians"]
    # Of audits against the same labels, this run's own comes first, and else the largest.
    best = {a.against: a for a in sorted(found, key=lambda audit: (audit.replies == replies, audit.questions))}
    ordered = sorted(best.values(), key=lambda audit: (audit.by, audit.against))
    return [_shown(audit, audit.replies in (None, replies)) for audit in ordered]


def _shown(audit: Audit, own: bool) -> dict[str, Any]:
    ending = audit.corrected if own else "This was measured on another run of these tasks."
    fields = {"against", "by", "macro_f1", "severe_missed", "near_chance", "date"}
    return {**audit.model_dump(include=fields), "text": f"{audit.text} {ending}".strip()}


def _folder(judges: Sequence[JudgeSpec]) -> Path:
    return data_dir() / "audits" / digest(json.dumps([judge.identity() for judge in judges], sort_keys=True))[:16]


def _files(folder: Path) -> list[Path]:
    try:
        return [path for path in folder.iterdir() if path.suffix == ".json"]
    except OSError:
        return []


def _read(path: Path) -> Audit | None:
    """An audit that cannot be read is no audit. Repeating its command writes it again, with no new call."""
    try:
        return Audit.model_validate_json(path.read_bytes())
    except (OSError, ValidationError):
        return None
