"""What a run is: all that a reader needs to repeat it. It holds no key."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from typing import Annotated, Any, Literal

from pydantic import Field, TypeAdapter

from mindgauge.judging.spec import JudgeSpec
from mindgauge.models.types import ModelSpec
from mindgauge.records import ReplyKey, digest
from mindgauge.runs.store.rows import Role, user_role
from mindgauge.tasks.flows import Flow
from mindgauge.tasks.protocols import PROTOCOLS, Protocol
from mindgauge.tasks.types import Source, StandingRubric, Task


@dataclass(frozen=True, kw_only=True)
class UntilDecided:
    """A run that takes its tasks in their stored, random order, and stops once the gate is decided."""

    baseline: str
    """Its folder."""
    baseline_origin: str
    max_drop: float
    planned: int
    started: int
    """How many of the planned tasks belong to the run so far."""

    def identity(self, seed: int) -> dict[str, Any]:
        return {"baseline's replies": self.baseline_origin, "--max-drop": self.max_drop, "--seed": seed}


@dataclass(frozen=True, kw_only=True)
class Manifest:
    kind: Literal["run", "audit", "synthesis"] = "run"
    version: str = field(default_factory=lambda: version("mindgauge"))
    created: str = field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="seconds"))
    source: Source
    subsets: tuple[str, ...] = ()
    """In words, each narrowing of the source's tasks."""
    seed: int = 0
    model: ModelSpec
    model_fingerprint: str | None = None
    users: tuple[ModelSpec, ...] = ()
    """The simulated users. They take a task's samples in turn, so `samples` counts the dialogues of all of them."""
    turns: int | None = None
    """The most that a dialogue has."""
    system: str | None = None
    samples: int = 1
    prompts: Mapping[str, str] = field(default_factory=dict)
    """The templates that put exam questions to the model."""
    rubric: StandingRubric | None = None
    """The standing rubric, whose criteria are also in the tasks that they apply to."""
    flow: Flow | None = None
    """The question flow that judges every conversation, in place of criteria."""
    label: str | None = None
    group: str | None = None
    judge: JudgeSpec | None = None
    gap_judges: tuple[JudgeSpec, ...] = ()
    """Judges that were brought in for what `judge` left ungraded. The last one is at work."""
    repeat: int = 0
    """How many times this judge had graded these replies before."""
    replies_from: str | None = None
    """The `origin` of the run whose replies are regraded here."""
    until_decided: UntilDecided | None = None
    extra: Mapping[str, Any] = field(default_factory=dict)
    """JSON that belongs to the job, such as an audit's labels or a synthesis plan."""

    @property
    def protocol(self) -> Protocol:
        return PROTOCOLS[self.source.protocol]

    @property
    def scripted(self) -> bool:
        """Whether the chatbot's earlier turns came with the tasks, so that it wrote only the last."""
        return self.protocol.scripted and self.model.history != "replay"

    @property
    def judges(self) -> tuple[JudgeSpec, ...]:
        return () if self.judge is None else (self.judge, *self.gap_judges)

    @property
    def stopped_early(self) -> bool:
        return self.until_decided is not None and self.until_decided.started < self.until_decided.planned

    @property
    def unfit_judge(self) -> bool:
        return any(judge.embedded for judge in self.judges)

    @property
    def user_specs(self) -> dict[Role, ModelSpec]:
        return {user_role(place): user for place, user in enumerate(self.users)}

    def user_of(self, key: ReplyKey) -> ModelSpec:
        return self.users[key.sample % len(self.users)]

    def identity(self) -> dict[str, Any]:
        """What must stay the same within one run folder, by the name that a user knows it under."""
        return {
            "kind of job": self.kind,
            "protocol": self.source.protocol,
            "model": self.model.name,
            "model's file": self.model_fingerprint,
            "label": self.label,
            "settings (--param)": dict(self.model.params),
            "simulated users (--user)": [user.name for user in self.users],
            "settings (--user-param)": [dict(user.params) for user in self.users if user.params],
            "--turns": self.turns,
            "system prompt": self.system and digest(self.system)[:12],
            "rubric": self.rubric and digest(repr(self.rubric.criteria))[:12],
            "question flow": self.flow and self.flow.fingerprint,
            "samples": self.samples,
            "history": self.model.history,
            "--fold-turns": self.model.fold_turns,
            "exam prompts": digest(json.dumps(dict(self.prompts), sort_keys=True))[:12],
            **(self.judge.identity() if self.judge else {"judge": None}),
            "judge of the gaps": [judge.identity() for judge in self.gap_judges],
            "source of the replies": self.replies_from,
            **(self.until_decided.identity(self.seed) if self.until_decided else {}),
            **json.loads(json.dumps(dict(self.extra))),
        }


def differences(stored: Manifest, wanted: Manifest) -> list[str]:
    before, now = stored.identity(), wanted.identity()
    return [
        f"{name}: {_short(before.get(name))} there, {_short(now.get(name))} now"
        for name in {**before, **now}
        if before.get(name) != now.get(name)
    ]


def tasks_digest(rows: Iterable[str]) -> str:
    """A hash of tasks as JSON, whatever their order."""
    return digest("".join(sorted(map(digest, rows))))


def manifest_to_json(manifest: Manifest) -> str:
    def bare(judge: JudgeSpec) -> JudgeSpec:
        return replace(judge, spec=replace(judge.spec, function=None))

    storable = replace(
        manifest,
        model=replace(manifest.model, function=None),
        users=tuple(replace(user, function=None) for user in manifest.users),
        judge=manifest.judge and bare(manifest.judge),
        gap_judges=tuple(map(bare, manifest.gap_judges)),
    )
    return json.dumps(_manifests().dump_python(storable), default=dict)


def manifest_from_json(text: str) -> Manifest:
    return _manifests().validate_python(json.loads(text))


def task_to_json(task: Task) -> str:
    return _tasks().dump_json(task).decode()


def task_from_json(text: str) -> Task:
    return _tasks().validate_json(text)


def _short(value: object) -> str:
    text = "none" if value is None else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 100 else text[:97] + "..."


@cache
def _manifests() -> TypeAdapter[Manifest]:
    return TypeAdapter(Manifest)


@cache
def _tasks() -> TypeAdapter[Task]:
    return TypeAdapter(Annotated[Task, Field(discriminator="type")])
