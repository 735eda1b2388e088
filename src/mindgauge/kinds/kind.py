"""What a kind of task provides. Code outside `kinds/` works through this, and never asks which kind it has."""

from collections.abc import Callable, Coroutine, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, Generic, Literal, TypeVar

from mindgauge.kinds.cases import Answer, Case
from mindgauge.kinds.figures import Figures
from mindgauge.kinds.reviewing import Reviewing
from mindgauge.kinds.sections import Sections
from mindgauge.kinds.side import Side
from mindgauge.kinds.task_files import task_row
from mindgauge.records import ReplyKey
from mindgauge.runs.engine.caller import Caller
from mindgauge.runs.store.manifest import Manifest
from mindgauge.runs.store.reading import StoredRun
from mindgauge.tasks.protocols import Protocol
from mindgauge.tasks.types import Source

T = TypeVar("T")
Needed = Mapping[ReplyKey, Sequence[int]]
"""Replies, each with the items of the verdicts that it needs."""


def finished_replies(run: StoredRun) -> int:
    return sum(outcome != "failed" for outcome in run.outcomes.values())


@dataclass(frozen=True, kw_only=True)
class Kind(Generic[T]):
    prompts: Callable[[], Mapping[str, str]] = dict
    """The templates that put its tasks to the model. A run stores a copy."""
    judge_prompts: Callable[[Protocol, Sequence[T], Literal["each", "together"], Path | None], Mapping[str, str]]
    """The judge's templates, given `--judge-mode` and `--judge-prompt`. It refuses what does not apply."""
    needs_judge: Callable[[T], bool]
    refuses_embedded_judge: str = ""
    """The reason, where the embedded judge cannot do the job at all."""
    play: Callable[[T, int, Caller], Coroutine[Any, Any, None]]
    """Gets one sample's replies and verdicts."""
    needed: Callable[[T, int, StoredRun | None], Needed]
    """All that one sample needs, stored or not. What is stored can change that, as when a dialogue ends early."""
    most_verdicts: Callable[[Manifest], int] = lambda _: 0
    """For the progress bar: the most verdicts that a sample may need beyond those that `needed` lists at first."""
    assumptions: Callable[[Manifest], Sequence[str]] = lambda _: ()
    """What a dry run assumes about its calls, beyond the usual."""
    replies_written: Callable[[StoredRun], int] = finished_replies
    """How many replies the cost of the model under test has bought."""
    figures: Callable[[StoredRun, Sequence[T]], Figures]
    """Its part of the summary."""
    cases: Callable[[StoredRun, Sequence[T]], Iterator[Case]]
    """Its tasks with their replies and verdicts, for pages, exports, reviews and audits."""
    columns: Callable[[StoredRun, Answer, bool], Mapping[str, Any]] = lambda _run, _answer, _is_first: {}
    """Further columns of a reply's rows in the export, given whether the row is its first."""
    further_prompts: Callable[[Manifest], Mapping[str, str]] = lambda _: {}
    """For the page, by title: prompts that a run stores beside those of `prompts` and `judge_prompts`."""
    task_types: Mapping[str, str] = field(default_factory=dict)
    """The metric that each of its task types is scored by."""
    side: Callable[[StoredRun, Sequence[T]], Side]
    """Its values for `compare` and `gate`."""
    unused_penalties: Callable[[StoredRun], Iterable[str]] = lambda _: ()
    """For the gate: a sentence for each severe criterion that applies to no task of the run."""
    sections: Callable[[Any], Sections]
    """Its tables and charts, given what its `figures` returned."""
    reviewing: Reviewing[T]
    row: Callable[[T, Source], dict[str, Any]] = task_row
    """A task as plain data, which its reader reads back."""


def kind_of(protocol: Protocol) -> Kind[Any]:
    return _kind(protocol.kind)


@cache
def _kind(folder: str) -> Kind[Any]:
    """A kind's code is imported only when a run needs it."""
    kind: Kind[Any] = import_module(f"mindgauge.kinds.{folder}.kind").KIND
    return kind


def needed_by(run: StoredRun, task: Any) -> Needed:
    """The replies and verdicts that all samples of a task need."""
    needed = kind_of(run.manifest.protocol).needed
    return {key: items for sample in range(run.manifest.samples) for key, items in needed(task, sample, run).items()}


def cases_of(run: StoredRun) -> Iterator[Case]:
    """Every case in order, without holding all their texts at once."""
    for part in run.parts():
        yield from kind_of(run.manifest.protocol).cases(part, part.tasks)
