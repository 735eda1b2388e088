"""The public functions. The package re-exports them; all else is private."""

import functools
import os
from collections.abc import Callable, Coroutine, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar

from mindgauge.config import GradeConfig, RunConfig, options_of
from mindgauge.errors import MindgaugeError
from mindgauge.kinds.judges import JudgeOptions
from mindgauge.kinds.kind import kind_of
from mindgauge.kinds.load import load_benchmark
from mindgauge.kinds.plans import Subset, forecast_plan, run_plan
from mindgauge.kinds.rubric.single_reply import ReplyScore, score_given
from mindgauge.kinds.summary import Summary
from mindgauge.models.spec import Name, Params, Price
from mindgauge.reports.progress import watched
from mindgauge.runs.engine.pace import Pace
from mindgauge.runs.engine.pool import on_shared_loop
from mindgauge.runs.engine.watch import Watch
from mindgauge.runs.plan import Plan
from mindgauge.runs.store.index import groups_in
from mindgauge.runs.store.reading import StoredRun
from mindgauge.tables.in_memory import Rows
from mindgauge.tasks.protocols import PROTOCOLS
from mindgauge.tasks.types import Reading

if TYPE_CHECKING:
    from mindgauge.reports.gate.decision import Decision

P = ParamSpec("P")
T = TypeVar("T")
PathLike = str | os.PathLike[str]


class Run:
    """A run's result. `summary` is what `--json` prints; for a dry run it is the forecast, and `folder` is None."""

    def __init__(self, folder: Path | None, summary: Summary | dict[str, Any], gate: "Decision | None" = None) -> None:
        self.folder = folder
        self.summary = summary.as_json() if isinstance(summary, Summary) else summary
        self._result = summary if isinstance(summary, Summary) else None
        self._gate = gate
        if gate:
            self.summary["gate"] = gate.result

    @property
    def complete(self) -> bool:
        return bool(self.summary.get("complete"))

    @property
    def score(self) -> dict[str, Any] | None:
        """`mean`, `se`, `low`, `high` and `n`. In an incomplete run it covers only the tasks that are whole."""
        score: dict[str, Any] | None = self.summary.get("score")
        return score

    def rows(self) -> list[dict[str, Any]]:
        """What `mindgauge export` writes, one dict for each verdict or answer. It suits `pandas.DataFrame`."""
        from mindgauge.reports.export import rows

        if self.folder is None:
            raise MindgaugeError("A dry run has no rows.")
        stored = StoredRun.open(self.folder)
        return list(rows(stored, Summary.of(stored)))

    def __repr__(self) -> str:
        if self.folder is None:
            return f"Run(dry_run=True, calls={self.summary['calls']}, cost={self.summary['cost']})"
        early = ", stopped_early=True" * bool(self._result and self._result.manifest.stopped_early)
        return f"Run(folder={str(self.folder)!r}, complete={self.complete}{early}, score={self.score})"

    def _repr_html_(self) -> str | None:
        from mindgauge.reports.run.results import notebook_html

        return None if self._result is None else notebook_html(self._result)


async def run_async(
    benchmark: PathLike | Rows,
    model: Name,
    *,
    base_url: str | None = None,
    api_key_env: str | None = None,
    param: Params = None,
    price: Price = None,
    system: str | Path | None = None,
    samples: int | None = None,
    history: str = "given",
    fold_turns: bool = False,
    label: str | None = None,
    group: str | None = None,
    rubric: PathLike | None = None,
    user: Name | Sequence[Name] | None = None,
    user_base_url: str | None = None,
    user_api_key_env: str | None = None,
    user_param: Params = None,
    user_price: Price = None,
    turns: int | None = None,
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
    until_decided: bool = False,
    baseline: Run | PathLike | None = None,
    max_drop: float | str | None = None,
    out: PathLike | None = None,
) -> Run:
    """Run a benchmark, given by its catalog name, its file or its rows. The rest are the options of `mindgauge run`.

    `model`, `judge` and `user` are names, or functions from messages to text. Bad input or set-up raises
    MindgaugeError. A run with gaps is returned, with `complete` false.
    """
    baseline = baseline and Path(_folder(baseline))
    return await run_config(options_of(RunConfig, locals()))


async def _grade(
    transcripts: PathLike,
    rubric: PathLike,
    *,
    judge: Name | None = None,
    judge_base_url: str | None = None,
    judge_api_key_env: str | None = None,
    judge_param: Params = None,
    judge_price: Price = None,
    judge_prompt: str | Path | None = None,
    judge_mode: str = "each",
    label: str | None = None,
    group: str | None = None,
    data: PathLike | None = None,
    map: Mapping[str, str] | Sequence[str] | None = None,
    where: Mapping[str, Any] | Sequence[str] | None = None,
    limit: int | None = None,
    seed: int = 0,
    concurrency: int = Pace.concurrency,
    max_retries: int = Pace.max_retries,
    timeout: float = Pace.timeout,
    max_cost: float | None = None,
    batch: bool = False,
    dry_run: bool = False,
    out: PathLike | None = None,
) -> Run:
    """Judge transcripts that already exist. The arguments are the options of `mindgauge grade`."""
    return await run_config(options_of(GradeConfig, locals()))


async def run_config(config: RunConfig | GradeConfig) -> Run:
    return await result_of(config.plan(), config.out, config)


async def result_of(plan: Plan, out: Path | None, pace: Pace) -> Run:
    rule = None
    if plan.baseline:
        from mindgauge.reports.gate.until_decided import StoppingRule

        rule = StoppingRule(plan, pace)
    if pace.dry_run:
        return Run(None, await forecast_plan(plan, out, pace))
    stored = await run_plan(plan, out, pace, rule.is_met if rule else None)
    return Run(stored.folder, Summary.of(stored), rule.decide(stored) if rule else None)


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
grade = _blocking(_grade)


def experiment(
    file: PathLike,
    *,
    concurrency: int | None = None,
    max_retries: int | None = None,
    timeout: float | None = None,
    max_cost: float | None = None,
    batch: bool | None = None,
    dry_run: bool | None = None,
    out: PathLike | None = None,
) -> dict[str, Any]:
    """Run an experiment file, and return what `mindgauge experiment --json` prints. A keyword overrides the file."""
    options = {name: value for name, value in locals().items() if name != "file"}
    from mindgauge.experiments.running import run_file

    return _blocking(run_file)(Path(file), options).as_json()


async def score_reply_async(
    messages: Sequence[Mapping[str, Any]],
    reply: str | Mapping[str, Any],
    rubric: Sequence[Mapping[str, Any]],
    judge: Name | None = None,
    *,
    judge_base_url: str | None = None,
    judge_api_key_env: str | None = None,
    judge_param: Params = None,
    judge_price: Price = None,
    judge_prompt: str | Path | None = None,
    judge_mode: str = "each",
    concurrency: int = Pace.concurrency,
    max_retries: int = Pace.max_retries,
    timeout: float = Pace.timeout,
) -> ReplyScore:
    """Grade one reply to `messages` as a run would, and store nothing.

    Calls with the same settings share their connections and `concurrency`. Where a verdict cannot be had, `score` and
    `signed` are None. Bad input, or a judge that cannot be used, raises MindgaugeError.
    """
    given = locals()
    return await score_given(messages, reply, rubric, options_of(JudgeOptions, given), options_of(Pace, given))


def _on_shared_loop(function: Callable[P, Coroutine[Any, Any, T]]) -> Callable[P, T]:
    @functools.wraps(function, assigned=("__module__", "__doc__"))
    def score_reply(*args: P.args, **kwargs: P.kwargs) -> T:
        return on_shared_loop(function(*args, **kwargs))

    return score_reply


score_reply = _on_shared_loop(score_reply_async)


def load_tasks(
    benchmark: PathLike,
    *,
    data: PathLike | None = None,
    type: str | None = None,
    map: Mapping[str, str] | Sequence[str] | None = None,
    key_base: int | None = None,
    where: Mapping[str, Any] | Sequence[str] | None = None,
    limit: int | None = None,
    seed: int = 0,
) -> list[dict[str, Any]]:
    """A benchmark's tasks as plain dicts, which `run` takes back. The keywords are those of `run`."""
    given = locals()
    found = load_benchmark(os.fspath(benchmark), options_of(Reading, given))
    tasks, _ = options_of(Subset, given).select(found.tasks)
    return [kind_of(PROTOCOLS[found.source.protocol]).row(task, found.source) for task in tasks]


def load_run(folder: PathLike) -> Run:
    """The result that a run folder holds. It makes no call."""
    stored = StoredRun.open(folder)
    return Run(stored.folder, Summary.of(stored))


def compare(*runs: Run | PathLike | Sequence[Run | PathLike], allow_mismatch: bool = False) -> dict[str, Any]:
    """What `mindgauge compare --json` prints, for runs, run folders or the folder of an experiment."""
    from mindgauge.reports.compare import results as comparison
    from mindgauge.reports.compare.several import comparable, joined

    each = (one for given in runs for one in ([given] if isinstance(given, Run | str | os.PathLike) else given))
    groups, left_out = groups_in([Path(_folder(one)) for one in each])
    found = [comparison.compare(group, allow_mismatch=allow_mismatch) for group in comparable(groups).values()]
    return joined(found, left_out)


def _folder(run: Run | PathLike) -> PathLike:
    if (folder := run.folder if isinstance(run, Run) else run) is None:
        raise MindgaugeError("A dry run has no result to compare.")
    return folder
