"""RunConfig: the one typed description of a run. Flags and a Python call both build it."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from mindgauge.errors import MindgaugeError
from mindgauge.kinds.dialogue.users import UserOptions, with_users
from mindgauge.kinds.judges import JudgeOptions, make_judge
from mindgauge.kinds.kind import kind_of
from mindgauge.kinds.load import can_map, load_benchmark
from mindgauge.kinds.plans import Subset, needs_judge, plan_until_decided
from mindgauge.kinds.rubric.standing.transcripts import load_transcripts
from mindgauge.kinds.rubrics import add_rubric, data_is_for_rubric
from mindgauge.models.names import TRANSCRIPTS, fingerprint, is_embedded, reply_file, require_task_fields, samples_in
from mindgauge.models.spec import Name, Params, Price, model_spec
from mindgauge.models.types import ModelSpec
from mindgauge.runs.engine.pace import Pace
from mindgauge.runs.engine.watch import current_watch
from mindgauge.runs.plan import Plan
from mindgauge.runs.store.manifest import Manifest
from mindgauge.runs.store.reading import StoredRun
from mindgauge.tables.files import File, read_text
from mindgauge.tables.in_memory import path_or_file
from mindgauge.tasks.protocols import PROTOCOLS
from mindgauge.tasks.types import Benchmark, Reading

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

Options = TypeVar("Options", bound="DataclassInstance")
MOST_SAMPLES = 1000
_MARGIN = re.compile(r"\s*((?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE]-?[0-9]+)?) ?(%?)\s*")
Load = Callable[[str | File, Reading], Benchmark]


def load_with_progress(benchmark: str | File, reading: Reading) -> Benchmark:
    return load_benchmark(benchmark, reading, progress=current_watch().downloading)


@dataclass(frozen=True, kw_only=True)
class Config(Reading, Subset, JudgeOptions, Pace):
    """What `run` and `grade` share. Commands that take only some options use the base classes."""

    label: str | None = None
    group: str | None = None
    out: Path | None = None

    def _plan(self, benchmark: Benchmark, model: ModelSpec) -> Plan:
        benchmark, rubric, flow = add_rubric(benchmark, self.rubric, self.data)
        current_watch().messages.extend(f"Warning: {warning}" for warning in benchmark.warnings)
        protocol = PROTOCOLS[benchmark.source.protocol]
        tasks, subsets = self.select(benchmark.tasks)
        judging = replace(self, judge="local") if self.judge is None and is_embedded(model.name) else self
        manifest = Manifest(
            source=benchmark.source,
            subsets=subsets,
            seed=self.seed,
            model=model,
            prompts=kind_of(protocol).prompts(),
            rubric=rubric,
            flow=flow,
            label=self.label,
            group=self.group,
            judge=make_judge(judging, protocol, benchmark.tasks) if needs_judge(protocol, tasks) else None,
        )
        return Plan(manifest, tasks)


@dataclass(frozen=True, kw_only=True)
class RunConfig(Config, UserOptions):
    """Each field is a keyword of `mindgauge.run`."""

    benchmark: str | File
    model: Name
    base_url: str | None = None
    api_key_env: str | None = None
    param: Params = None
    price: Price = None
    history: str = "given"
    fold_turns: bool = False
    system: str | Path | None = None
    samples: int | None = None
    until_decided: bool = False
    baseline: Path | None = None
    max_drop: float | str | None = None

    def plan(self, load: Load = load_with_progress) -> Plan:
        """Reads the tasks and checks every option. It makes no call."""
        if len({bool(self.until_decided), self.baseline is not None, self.max_drop is not None}) > 1:
            raise MindgaugeError("--until-decided, --baseline and --max-drop go together: give all three, or none.")
        model = model_spec(
            self.model,
            base_url=self.base_url,
            api_key_env=self.api_key_env,
            param=self.param,
            price=self.price,
            history=self.history,
            fold_turns=self.fold_turns,
        )
        model, benchmark = self._read(model, load)
        model_fingerprint, plan = fingerprint(model), self._plan(benchmark, model)
        require_task_fields(model, (task.fields for task in plan.tasks))
        manifest = replace(
            plan.manifest,
            model_fingerprint=model_fingerprint,
            system=None if self.system is None else _system(Path(self.system)),
            samples=_samples(self.samples, model, 1 if self.until_decided else benchmark.source.samples),
        )
        manifest = with_users(manifest, plan.tasks, self, PROTOCOLS[benchmark.source.protocol])
        plan, max_drop = replace(plan, manifest=manifest), read_margin(self.max_drop, "--max-drop")
        if self.baseline is None or max_drop is None:
            return plan
        return plan_until_decided(plan, StoredRun.open(self.baseline), max_drop)

    def _read(self, model: ModelSpec, load: Load) -> tuple[ModelSpec, Benchmark]:
        """Each `--map` goes to the file of replies, to the tasks, or to both."""
        reading: Reading = self
        if file := reply_file(replace(model, map=self.map)):
            current_watch().messages.extend(f"Warning: {warning}" for warning in file.warnings)
            model = replace(model, map=file.mapped)
            reading = replace(self, map=tuple(rule for rule in self.map if rule not in file.mapped))
            if shared := [rule for rule in file.shared if can_map(self.benchmark, rule.partition("=")[2])]:
                reading = replace(reading, map=(*reading.map, *shared))
        if data_is_for_rubric(self.benchmark, self.rubric):
            reading = replace(reading, data=None)
        return model, load(self.benchmark, reading)


@dataclass(frozen=True, kw_only=True)
class GradeConfig(Config):
    """Each field is a keyword of `mindgauge.grade`."""

    transcripts: str

    def plan(self) -> Plan:
        if self.rubric is None:
            raise MindgaugeError("Transcripts need a rubric. Give a file of criteria, or safeguards.")
        benchmark, replies = load_transcripts(self.transcripts, self)
        plan = self._plan(benchmark, ModelSpec(name=TRANSCRIPTS))
        manifest = replace(plan.manifest, model_fingerprint=benchmark.source.sha256)
        return Plan(manifest, plan.tasks, calls_model=False, given=replies.only(task.id for task in plan.tasks))


def options_of(wanted: type[Options], arguments: Mapping[str, Any]) -> Options:
    """RunConfig or a part of it, from the arguments of a command or a function. None stands for the default."""
    given = {field.name: arguments[field.name] for field in fields(wanted) if arguments.get(field.name) is not None}
    for name, value in given.items():
        if name in ("limit", "samples", "seed", "concurrency", "turns") and not isinstance(value, int):
            raise MindgaugeError(f"{name} must be a whole number, not {value!r}.")
    return wanted(**{name: _PLAIN[name](value) if name in _PLAIN else value for name, value in given.items()})


def read_margin(given: float | str | None, option: str) -> float | None:
    """`0.02` or `2%`. A bare 2 is refused: read as 200%, it would let everything through."""
    if given is None:
        return None
    match = _MARGIN.fullmatch(str(given))
    if not match or (fraction := float(match[1]) / (100 if match[2] else 1)) > 1:
        raise MindgaugeError(
            f"{option} {given}: give a fraction from 0 to 1, such as 0.02, or a percentage, such as 2%."
        )
    return fraction


def _pairs(given: Mapping[str, Any] | Sequence[str]) -> tuple[str, ...]:
    if isinstance(given, Mapping):
        listed = {key: value if isinstance(value, list | tuple | set) else [value] for key, value in given.items()}
        return tuple(f"{key}={value}" for key, values in listed.items() for value in values)
    return (given,) if isinstance(given, str) else tuple(given)


_PLAIN: Mapping[str, Any] = {
    **dict.fromkeys(("transcripts", "rubric", "data"), os.fspath),
    "benchmark": path_or_file,
    "out": Path,
    "map": _pairs,
    "where": _pairs,
}
"""Brings an option that Python may give in several forms to the form of its field."""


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
