"""What became of every reply and verdict that a run needs."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, fields

from mindgauge.kinds.figures import Figures
from mindgauge.kinds.kind import needed_by
from mindgauge.records import HAS_TEXT
from mindgauge.runs.store.reading import StoredRun
from mindgauge.tasks.slices import in_order
from mindgauge.tasks.types import Task

NOT_ASKED, IN_BATCH = ("not_asked", ""), ("in_batch", "")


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


def count(run: StoredRun, tasks: Sequence[Task], figures: Figures) -> tuple[Counts, dict[str, Counts], list[Missing]]:
    """The counts of all tasks, the counts for each acuity, and what is missing."""
    tallies: dict[str, Counter[str]] = defaultdict(Counter)
    gaps: dict[tuple[str, str], list[str]] = defaultdict(list)
    for task in tasks:
        tally = tallies[run.manifest.source.acuity(task)]
        tally["tasks"] += 1
        for key, items in needed_by(run, task).items():
            outcome = run.outcomes.get(key, "failed")
            tally.update(["replies", outcome, *["severe"] * (key in figures.severe)])
            if outcome == "failed":
                cause, detail = IN_BATCH if run.waits_on_batch(key) else run.reply_gaps.get(key, NOT_ASKED)
                gaps["replies", cause].append(detail)
            for item in items:
                asked = outcome in HAS_TEXT or (key, item) in figures.ungraded_despite_silence
                if asked and (key, item) not in run.values:
                    tally["ungraded"] += 1
                    gap = run.verdict_gaps.get((key, item), NOT_ASKED)
                    cause, detail = IN_BATCH if run.waits_on_batch(key, item) else gap
                    gaps["verdicts", cause].append(detail)
    return (
        _counts(sum(tallies.values(), Counter())),
        {acuity: _counts(tallies[acuity]) for acuity in in_order(tallies) if acuity},
        [Missing(of, cause, len(details), details[0]) for (of, cause), details in sorted(gaps.items())],
    )


def _counts(tally: Counter[str]) -> Counts:
    return Counts(*(tally[each.name] for each in fields(Counts)))
