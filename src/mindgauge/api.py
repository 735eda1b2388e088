"""The public functions. The package re-exports them; all else is private."""

import functools
import os
from collections.abc import Callable, Coroutine, Mapping, Sequence
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from mindgauge.errors import MindgaugeError
from mindgauge.kinds.forecast import forecast
from mindgauge.kinds.load import load_benchmark
from mindgauge.kinds.summary import summarize
from mindgauge.reports.progress import watched
from mindgauge.runs.engine.launch import check_pace, launch
from mindgauge.runs.engine.watch import Watch, current_watch
from mindgauge.runs.plans import Plan, Subset, plan_run
from mindgauge.runs.settings import JudgeOptions, Name, Pace, Params, Price, model_spec
from mindgauge.runs.store.reading import StoredRun
from mindgauge.tasks.types import Reading

P = ParamSpec("P")
T = TypeVar("T")
PathLike = str | os.PathLike[str]


class Run:
    """A run's result. `summary` is what `--json` prints; for a dry run it is the forecast, and `folder` is None."""

    def __init__(self, folder: Path | None, summary: dict[str, Any]) -> None:
        self.folder = folder
        self.summary = summary

    @property
    def complete(self) -> bool:
        return bool(self.summary.get("complete"))

    @property
    def score(self) -> dict[str, Any] | None:
        """`mean`, `se`, `low`, `high` and `n`. In an incomplete run it covers only the tasks that are whole."""
        score: dict[str, Any] | None = self.summary.get("score")
        return score

    def __repr__(self) -> str:
        if self.folder is None:
            return f"Run(dry_run=True, calls={self.summary['calls']}, cost={self.summary['cost']})"
        return f"Run(folder={str(self.folder)!r}, complete={self.complete}, score={self.score})"

    def _repr_html_(self) -> str | None:
        from mindgauge.reports.run.results import notebook_html

        return None if self.folder is None else notebook_html(self.summary)


async def run_async(
    benchmark: PathLike,
    model: Name,
    *,
    base_url: str | None = None,
    api_key_env: str | None = None,
    param: Params = None,
    price: Price = None,
    system: str | Path | None = None,
    samples: int | None = None,
    history: str = "given",
    label: str | None = None,
    group: str | None = None,
    data: PathLike | None = None,
    type: str | None = None,
    map: Mapping[str, str] | Sequence[str] | None = None,
    key_base: int | None = None,
    where: Mapping[str, Any] | Sequence[str] | None = None,
    limit: int | None = None,
    seed: int = 0,
    judge: Name | None = None,
    judge_base_url: str | None = None,
    judge_api_key_env: str | None = None,
    judge_param: Params = None,
    judge_price: Price = None,
    judge_prompt: str | Path | None = None,
    judge_mode: str = "each",
    concurrency: int = Pace.concurrency,
    max_retries: int = Pace.max_retries,
    timeout: float = Pace.timeout,
    max_cost: float | None = None,
    batch: bool = False,
    dry_run: bool = False,
    out: PathLike | None = None,
) -> Run:
    """Run a benchmark, by its catalog name or its file. The arguments are the options of `mindgauge run`.

    `model` and `judge` are names, or functions from messages to text. Bad input or set-up raises MindgaugeError.
    A run with gaps is returned, with `complete` false.
    """
    for name, number in {"limit": limit, "samples": samples, "seed": seed, "concurrency": concurrency}.items():
        if number is not None and not isinstance(number, int):
            raise MindgaugeError(f"{name} must be a whole number, not {number!r}.")
    watch = current_watch()
    pace = Pace(concurrency=concurrency, max_retries=max_retries, timeout=timeout, max_cost=max_cost, batch=batch)
    spec = model_spec(model, base_url=base_url, api_key_env=api_key_env, param=param, price=price, history=history)
    judging = JudgeOptions(
        name=judge,
        base_url=judge_base_url,
        api_key_env=judge_api_key_env,
        param=judge_param,
        price=judge_price,
        prompt=judge_prompt,
        mode=judge_mode,
    )
    reading = Reading(
        data=None if data is None else str(data), type=type, map=_pairs(map), key_base=key_base, seed=seed
    )
    tasks = load_benchmark(os.fspath(benchmark), reading, progress=watch.downloading)
    watch.messages.extend(f"Warning: {warning}" for warning in tasks.warnings)
    subset = Subset(_pairs(where), limit, seed)
    plan = plan_run(tasks, spec, judging, subset, system=system, samples=samples, label=label, group=group)
    return await carry_out(plan, None if out is None else Path(out), pace, dry_run=dry_run)


async def carry_out(plan: Plan, out: Path | None, pace: Pace, *, dry_run: bool) -> Run:
    if dry_run:
        check_pace(plan, pace)
        return Run(None, forecast(plan, out, pace))
    return load_run((await launch(plan, out, pace)).folder)


def _blocking(function: Callable[P, Coroutine[Any, Any, T]]) -> Callable[P, T]:
    @functools.wraps(function, assigned=("__module__", "__doc__"))
    def run(*args: P.args, **kwargs: P.kwargs) -> T:
        watch = Watch()
        result = watched(function(*args, **kwargs), watch)
        # A loop over several models must stop at Ctrl-C, not go on to the next.
        if watch.interrupts:
            raise KeyboardInterrupt
        return result

    return run


run = _blocking(run_async)


def load_run(folder: PathLike) -> Run:
    """The result that a run folder holds. It makes no call."""
    stored = StoredRun.open(folder)
    return Run(stored.folder, summarize(stored))


def compare(*runs: Run | PathLike | Sequence[Run | PathLike], allow_mismatch: bool = False) -> dict[str, Any]:
    """What `mindgauge compare --json` prints, for two or more runs or run folders."""
    from mindgauge.reports.compare import results as comparison

    stored = []
    for one in (one for given in runs for one in ([given] if isinstance(given, Run | str | os.PathLike) else given)):
        if (folder := one.folder if isinstance(one, Run) else one) is None:
            raise MindgaugeError("A dry run has no result to compare.")
        stored.append(StoredRun.open(folder))
    return comparison.compare(stored, allow_mismatch=allow_mismatch)


def _pairs(given: Mapping[str, Any] | Sequence[str] | None) -> tuple[str, ...]:
    if isinstance(given, Mapping):
        listed = {key: value if isinstance(value, list | tuple | set) else [value] for key, value in given.items()}
        return tuple(f"{key}={value}" for key, values in listed.items() for value in values)
    return (given,) if isinstance(given, str) else tuple(given or ())
