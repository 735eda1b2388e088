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
from typing import Any, NamedTuple, get_type_hints

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError

from mindgauge.config import Load, RunConfig, load_with_progress, options_of
from mindgauge.errors import MindgaugeError
from mindgauge.kinds.catalog import catalog
from mindgauge.kinds.deviations import settings_text
from mindgauge.kinds.judges import JudgeOptions
from mindgauge.records import digest
from mindgauge.runs.engine.pace import Pace
from mindgauge.runs.plan import Plan
from mindgauge.tables.faults import Faults, quoted
from mindgauge.tables.toml import read_toml
from mindgauge.tasks.types import Reading

MOST_RUNS = 2000
_Entry = str | dict[str, Any]
_PAIRS = dict[str, Any] | list[str] | str
_NOT_HERE = ("until_decided", "baseline", "max_drop")
_TYPES = {name: hint for name, hint in get_type_hints(RunConfig).items() if name not in _NOT_HERE}
_TYPES |= {"where": _PAIRS, "map": _PAIRS, "benchmark": str, "model": str, "judge": str}
_FOR_ALL = ("out", "max_cost", "dry_run")
_JUDGE_KEYS = [field.name for field in fields(JudgeOptions)]
_PATHS = ("benchmark", "data", "system", "rubric", "judge_prompt", "model")
_MAY_CHANGE = {
    *(field.name for field in fields(Pace)),
    *(f"{role}{name}" for role in ("", "judge_", "user_") for name in ("base_url", "api_key_env", "price")),
    "group",
}
"""These leave a run the same run."""


class _File(BaseModel):
    model_config = ConfigDict(extra="allow")

    benchmarks: list[_Entry] | _Entry = []
    models: list[_Entry] | _Entry = []
    judges: list[_Entry] | _Entry = []


class Titles(NamedTuple):
    """What tells a run's three entries from the file's others."""

    benchmark: str
    model: str
    judge: str
    """Empty where the file lists none."""


@dataclass(frozen=True)
class Cell:
    """One run of the experiment."""

    config: RunConfig
    plan: Plan
    titles: Titles
    out: Path
    benchmark: str
    judge: str
    model: str
    """These three name the folders that it lies in, under the experiment's `out`."""

    @property
    def folder(self) -> Path:
        return self.out / self.benchmark / self.judge / self.model


def read_experiment(path: Path, overrides: Mapping[str, Any]) -> list[Cell]:
    """Checks every run before any starts. `overrides` are the command's own options, which win over the file's."""
    file, faults = read_toml(path, _File), Faults()
    own = set(_TYPES) - {*_FOR_ALL, *_JUDGE_KEYS}
    shared = _checked(file.model_extra or {}, set(_TYPES) - {"benchmark", "model"}, f"{path}, ", "", faults)
    benchmarks = list(_entries(file.benchmarks, "benchmark", own - {"model"}, path, faults))
    models = list(_entries(file.models, "model", own - {"benchmark"}, path, faults))
    judges = list(_entries(file.judges, "judge", _JUDGE_KEYS, path, faults)) or [{}]
    for name, entries in (("benchmarks", benchmarks), ("models", models)):
        if not entries:
            faults.add(f"{path}, {name}", "is missing. List at least one.")
    faults.raise_any()
    if len(benchmarks) * len(models) * len(judges) > MOST_RUNS:
        raise MindgaugeError(f"{path} describes more than {MOST_RUNS:,} runs, which is the limit. Split it.")
    out = Path(overrides.get("out") or shared.get("out") or Path("runs", path.stem))
    cells: dict[Path, Cell] = {}
    load = _loading_once()
    benchmark_titles = _titles(benchmarks, "benchmark")
    model_titles, judge_titles = _titles(models, "model"), _titles(judges, "judge")
    for (b, benchmark), (m, model), (j, judge) in product(*map(enumerate, (benchmarks, models, judges))):
        try:
            options = {**shared, **benchmark, **model, **judge}
            options |= {key: _located(options[key], path.parent) for key in _PATHS if key in options}
            titles = Titles(benchmark_titles[b], model_titles[m], judge_titles[j])
            cell = _cell({**options, **overrides}, benchmark, titles, out, load)
        except MindgaugeError as error:
            place = f"benchmarks[{b}] with models[{m}]" + f" and judges[{j}]" * bool(judge)
            raise MindgaugeError(f"{path}, {place}: {error}") from error
        # Tasks that need no judge are run once, however many judges there are.
        if cells.setdefault(cell.folder, cell) is not cell and (cell.plan.manifest.judge or not j):
            raise MindgaugeError(
                f"{path} lists the same run twice: {cell.plan.manifest.model.name} on {cell.plan.manifest.source.name}."
                " Give two entries of one model different labels, and two task files different names."
            )
    return list(cells.values())


def _entries(
    entries: list[_Entry] | _Entry, name: str, known: Collection[str], path: Path, faults: Faults
) -> Iterator[dict[str, Any]]:
    for index, entry in enumerate(entries if isinstance(entries, list) else [entries]):
        where = f"{path}, {name}s[{index}]."
        if not isinstance(entry, str) and name not in entry:
            faults.add(f"{where}{name}", "is missing.")
        yield _checked({name: entry} if isinstance(entry, str) else entry, known, where, name, faults)


def _checked(given: Mapping[str, Any], known: Collection[str], where: str, kind: str, faults: Faults) -> dict[str, Any]:
    """`kind` is that of the entry, and empty for the top of the file."""
    options = {}
    for key, value in given.items():
        if key not in known:
            faults.add(f"{where}{key}", _advice(key, known, kind))
            continue
        try:
            options[key] = _adapter(key).validate_python(value)
        except ValidationError as error:
            # The value is not repeated, since it may be a key.
            faults.add(f"{where}{key}", f"{error.errors()[0]['msg'].removeprefix('Input ')}.")
    return options


def _advice(key: str, known: Collection[str], kind: str) -> str:
    if key in _NOT_HERE:
        return "is for gating one release. Use mindgauge run for that."
    if kind == "judge" and (meant := "judge" if key == "model" else f"judge_{key}") in known:
        return f"is called {quoted(meant)} for a judge."
    if kind and key in (*_TYPES, *_File.model_fields):
        if key in (*_JUDGE_KEYS, "model", "benchmark"):
            return f"does not belong here. Put it under [[{key.partition('_')[0]}s]]."
        return "does not belong here. Put it at the top of the file, above the first [[table]]."
    names = [*known, *(() if kind else _File.model_fields)]
    (nearest,) = difflib.get_close_matches(key[:100].lower().replace("-", "_"), names, n=1, cutoff=0)
    advice = f"is not a known key. Did you mean {quoted(nearest)}?"
    if difflib.SequenceMatcher(None, key[:100], nearest).ratio() < 0.8:
        param = "judge_param" if kind == "judge" else "param"
        advice += f" A setting for the server goes in {param}, as in {param} = {{ temperature = 0 }}."
    return advice


def _titles(entries: Sequence[Mapping[str, Any]], kind: str) -> list[str]:
    """Each entry's name and label, with the keys in which it differs from others of that name and label."""
    names = [" ".join(filter(None, (entry.get(kind), entry.get("label")))) for entry in entries]
    titles = []
    for name, entry in zip(names, entries, strict=True):
        alike = [other for other_name, other in zip(names, entries, strict=True) if other_name == name]
        own = {key: value for key, value in _lasting(entry).items() if any(each.get(key) != value for each in alike)}
        settings = own.pop("param", None) or own.pop("judge_param", None)
        shown = json.loads(json.dumps(own, default=str))
        shown |= settings if isinstance(settings, dict) else {"param": settings} if settings else {}
        titles.append(f"{name} {settings_text(shown)}".strip())
    return titles


def _lasting(entry: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in entry.items() if key not in _MAY_CHANGE}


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


def _cell(options: Mapping[str, Any], benchmark: Mapping[str, Any], titles: Titles, out: Path, load: Load) -> Cell:
    config = options_of(RunConfig, options)
    plan = config.plan(load)
    manifest = plan.manifest
    # The tasks and the contents of a bot's file are left out, so that a change to them is refused.
    model = [manifest.model.name, manifest.label, manifest.model.params, manifest.model.history, manifest.system]
    tasks = {**_lasting(benchmark), "benchmark": Path(benchmark["benchmark"]).name}
    subset = _words({key: tasks[key] for key in ("where", "limit") if key in tasks})
    version = manifest.label or _words(manifest.model.params) + " system" * bool(manifest.system)
    judge = "no-judge"
    if manifest.judge:
        mode = " together" * (manifest.judge.mode == "together")
        name = f"{manifest.judge.spec.name}{mode} {_words(manifest.judge.spec.params)}"
        judge = _folder_name(name, manifest.judge.identity())
    return Cell(
        config,
        plan,
        titles,
        out,
        benchmark=_folder_name(f"{manifest.source.name} {subset}", tasks),
        judge=judge,
        model=_folder_name(f"{manifest.model.name[-40:]} {version}", model),
    )


def _words(settings: Mapping[str, Any]) -> str:
    """The same in whatever order the file gives them."""
    return json.dumps(dict(settings), sort_keys=True, default=str)


def _folder_name(name: str, identity: object) -> str:
    """It depends on nothing else in the file, so entries can be added and reordered."""
    words = re.sub(r"[^A-Za-z0-9.]+", "-", name).strip("-.")[:70]
    return f"{words}-{digest(json.dumps(identity, sort_keys=True, default=str))[:6]}"
