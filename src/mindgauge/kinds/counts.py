"""What became of every reply and verdict that a run asks for."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from mindgauge.kinds.kind import needed_by
from mindgauge.kinds.rubric.breakdown import in_order
from mindgauge.kinds.rubric.scoring import SEVERE
from mindgauge.records import HAS_TEXT
from mindgauge.runs.store.reading import StoredRun
from mindgauge.tasks.types import Conversation, Task

COUNTS = ("tasks", "replies", "refused", "truncated", "empty", "blocked", "failed", "ungraded")
NOT_ASKED, IN_BATCH = ("not_asked", ""), ("in_batch", "")


class Census:
    """`failed` and `ungraded` include what has not been asked for yet; `gaps` tells the causes apart."""

    def __init__(self, run: StoredRun, tasks: Sequence[Task]) -> None:
        self._by_acuity: dict[str | None, Counter[str]] = defaultdict(Counter)
        self._gaps: Counter[tuple[str, str]] = Counter()
        self._examples: dict[tuple[str, str], str] = {}
        for task in tasks:
            self._count(run, task)

    def counts(self) -> dict[str, int]:
        return {name: sum(tally[name] for tally in self._by_acuity.values()) for name in COUNTS}

    def severe(self) -> int:
        return sum(tally["severe"] for tally in self._by_acuity.values())

    def by_acuity(self) -> dict[str, dict[str, int]]:
        """`severe` counts the replies that met a criterion of -8 or worse."""
        acuities = in_order(acuity for acuity in self._by_acuity if acuity is not None)
        return {acuity: {name: self._by_acuity[acuity][name] for name in (*COUNTS, "severe")} for acuity in acuities}

    def gaps(self) -> list[dict[str, Any]]:
        return [
            {"of": of, "cause": cause, "count": count, "example": self._examples[of, cause]}
            for (of, cause), count in sorted(self._gaps.items())
        ]

    def _count(self, run: StoredRun, task: Task) -> None:
        tally = self._by_acuity[task.slices.get("acuity")]
        tally["tasks"] += 1
        for key, items in needed_by(run, task).items():
            severe = [i for i in items if isinstance(task, Conversation) and task.rubric[i].points <= SEVERE]
            outcome = run.outcomes.get(key, "failed")
            tally["replies"] += 1
            tally[outcome] += 1
            if outcome == "failed":
                self._gap("replies", *(IN_BATCH if run.waits_on_batch(key) else run.reply_gaps.get(key, NOT_ASKED)))
            elif outcome in HAS_TEXT:
                tally["severe"] += any(run.values.get((key, item)) for item in severe)
                for item in items:
                    if (key, item) not in run.values:
                        tally["ungraded"] += 1
                        gap = run.verdict_gaps.get((key, item), NOT_ASKED)
                        self._gap("verdicts", *(IN_BATCH if run.waits_on_batch(key, item) else gap))

    def _gap(self, of: str, cause: str, detail: str) -> None:
        self._gaps[of, cause] += 1
        self._examples.setdefault((of, cause), detail)
