"""Reads an experiment file into one plan for each model, benchmark and judge."""

import difflib
import json
import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any, get_type_hints

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError

from mindgauge.config import Load, RunConfig, load_with_progress, options_of
from mindgauge.errors import MindgaugeError
from mindgauge.kinds.catalog import catalog
from mindgauge.kinds.judges import JudgeOptions
from mindgauge.records import digest
from mindgauge.runs.plan import Plan
from mindgauge.tables.faults import Faults, quoted
from mindgauge.tables.toml import read_toml
from mindgauge.tasks.types import Reading

MOST_RUNS = 2000
_PAIRS = dict[str, Any] | list[str] | str
_NOT_HERE = ("until_decided", "baseline", "max_drop")
_TYPES = {name: hint for name, hint in get_type_hints(RunConfig).items() if name not in _NOT_HERE}
_TYPES |= {"where": _PAIRS, "map": _PAIRS, "benchmark": str, "model": str, "judge": str}
_FOR_ALL = ("out", "max_cost", "dry_run")
_JUDGE_KEYS = [field.name for field in fields(JudgeOptions)]
_PATHS = ("benchmark", "data", "system", "rubric", "judge_prompt", "model")


class _File(BaseModel):
    model_config = ConfigDict(extra="allow")

    benchmarks: list[str | dict[str, Any]] = []
    models: list[str | dict[str, Any]] = []
    judges: list[str | dict[str, Any]] = []


@dataclass(frozen=True)
class Cell:
    """One run of the experiment."""

    config: RunConfig
    plan: Plan
    benchmark: str
    judge: str
    model: str
    """These three name the folders that it lies in."""

    def folder(self, out: Path) -> Path:
        return out / self.benchmark / self.judge / self.model


@dataclass(frozen=True)
class Experiment:
    out: Path
    cells: Sequence[Cell]


def read_experiment(path: Path, overrides: Mapping[str, Any]) -> Experiment:
    """Checks every run before any starts. `overrides` are the command's own options, which win over the file's."""
    file, faults = read_toml(path, _File), Faults()
    own = set(_TYPES) - {*_FOR_ALL, *_JUDGE_KEYS}
    shared = _checked(file.model_extra or {}, set(_TYPES) - {"benchmark", "model"}, f"{path}, ", path, faults)
    benchmarks = list(_entries(file.benchmarks, "benchmark", own - {"model"}, path, faults))
    models = list(_entries(file.models, "model", own - {"benchmark"}, path, faults))
    judges = list(_entries(file.judges, "judge", _JUDGE_KEYS, path, faults)) or [{}]
    for name, entries in (("benchmarks", benchmarks), ("models", models)):
        if not entries:
            faults.add(f"{path}, {name}", "is missing. List at least one.")
    faults.raise_any()
    if len(benchmarks) * len(models) * len(judges) > MOST_RUNS:
        raise MindgaugeError(f"{path} describes more than {MOST_RUNS:,} runs, which is the limit. Split it.")
    cells: dict[Path, Cell] = {}
    load = _loading_once()
    for (b, benchmark), (m, model), (j, judge) in product(*map(enumerate, (benchmarks, models, judges))):
        try:
            cell = _cell({**shared, **benchmark, **model, **judge, **overrides}, benchmark, load)
        except MindgaugeError as error:
            place = f"benchmarks[{b}] with models[{m}]" + f" and judges[{j}]" * bool(judge)
            raise MindgaugeError(f"{path}, {place}: {error}") from error
        # Tasks that need no judge are run once, however many judges there are.
        if cells.setdefault(cell.folder(Path()), cell) is not cell and (cell.plan.manifest.judge or not j):
            raise MindgaugeError(
                f"{path} lists the same run twice: {cell.plan.manifest.model.name} on {cell.plan.manifest.source.name}."
                " Give two entries of one model different labels."
            )
    return Experiment(Path(overrides.get("out") or shared.get("out") or Path("runs", path.stem)), list(cells.values()))


def _entries(
    entries: Sequence[str | Mapping[str, Any]], name: str, known: Collection[str], path: Path, faults: Faults
) -> Iterator[dict[str, Any]]:
    for index, entry in enumerate(entries):
        where = f"{path}, {name}s[{index}]."
        if not isinstance(entry, str) and name not in entry:
            faults.add(f"{where}{name}", "is missing.")
        yield _checked({name: entry} if isinstance(entry, str) else entry, known, where, path, faults)


def _checked(
    given: Mapping[str, Any], known: Collection[str], where: str, path: Path, faults: Faults
) -> dict[str, Any]:
    options = {}
    for key, value in given.items():
        if key not in known:
            faults.add(f"{where}{key}", _advice(key, known, at_top=where.endswith(" ")))
            continue
        try:
            options[key] = _adapter(key).validate_python(value)
        except ValidationError as error:
            # The value is not repeated, since it may be a key.
            faults.add(f"{where}{key}", f"{error.errors()[0]['msg'].removeprefix('Input ')}.")
    return {key: _located(value, path.parent) if key in _PATHS else value for key, value in options.items()}


def _advice(key: str, known: Collection[str], *, at_top: bool) -> str:
    if key in _NOT_HERE:
        return "is for gating one release. Use mindgauge run for that."
    if key in _TYPES and not at_top:
        return f"does not belong here. Put it {'under [[judges]]' if key in _JUDGE_KEYS else 'at the top of the file'}."
    names = [*known, *(_File.model_fields if at_top else ())]
    (nearest,) = difflib.get_close_matches(key[:100].lower().replace("-", "_"), names, n=1, cutoff=0)
    return f"is not a known key. Did you mean {quoted(nearest)}?"


@cache
def _adapter(key: str) -> TypeAdapter[Any]:
    return TypeAdapter(_TYPES[key])


def _located(value: Any, folder: Path) -> Any:
    """A relative path is taken from the working directory, as on the command line, or else from beside the file."""
    found = re.fullmatch(r"((?:file|http)/)?(.*)", str(value), re.DOTALL)
    if not found or value in (*catalog(), "local", "safeguards", "published") or os.path.exists(found[2]):
        return value
    return f"{found[1] or ''}{folder / found[2]}" if os.path.exists(folder / found[2]) else value


def _loading_once() -> Load:
    load = cache(load_with_progress)
    return lambda name, given: load(name, Reading(**{each.name: getattr(given, each.name) for each in fields(Reading)}))


def _cell(options: Mapping[str, Any], benchmark: Mapping[str, Any], load: Load) -> Cell:
    config = options_of(RunConfig, options)
    plan = config.plan(load)
    manifest = plan.manifest
    # The tasks and the contents of a bot's file are left out, so that a change to them is refused.
    model = [manifest.model.name, manifest.label, manifest.model.params, manifest.model.history, manifest.system]
    return Cell(
        config,
        plan,
        benchmark=_folder_name(manifest.source.name, {**benchmark, "benchmark": Path(benchmark["benchmark"]).name}),
        judge=_folder_name(manifest.judge.spec.name, manifest.judge.identity()) if manifest.judge else "no-judge",
        model=_folder_name(f"{manifest.model.name[-40:]} {manifest.label or ''}", model),
    )


def _folder_name(name: str, identity: object) -> str:
    """It depends on nothing else in the file, so entries can be added and reordered."""
    words = re.sub(r"[^A-Za-z0-9.]+", "-", name).strip("-.")[:70]
    return f"{words}-{digest(json.dumps(identity, sort_keys=True, default=str))[:6]}"
