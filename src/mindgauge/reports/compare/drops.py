"""The words behind the tasks that got worse: how each opens, and what both runs replied."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from mindgauge.kinds.cases import Answer, Case, Line
from mindgauge.kinds.kind import cases_of
from mindgauge.records import Message
from mindgauge.render.text import percent
from mindgauge.render.words import plain
from mindgauge.reports.compare.wording import Document
from mindgauge.reports.run.wording import excerpt, harm_label
from mindgauge.runs.store.reading import StoredRun
from mindgauge.tasks.turns import numbered

OPENING, MOST_HARMS = 110, 2
_SPEAKERS = {"system": "System message", "user": "Person", "assistant": "Chatbot"}


@dataclass(frozen=True)
class _Read:
    opening: str
    answers: Sequence[Answer]
    """Those of the task's worst sample."""
    harms: dict[int, str]
    """By item, each criterion that did harm in some sample."""


class Quotes:
    """Reads only the given tasks of each pair. A task without an id, as in a shareable comparison, has no words."""

    def __init__(self, runs: Sequence[StoredRun], wanted: Iterable[tuple[Document, Document]]) -> None:
        ids: dict[int, set[str]] = defaultdict(set)
        for pair, drop in wanted:
            for place in pair["runs"]:
                ids[place].add(drop["task"])
        self._read = {
            (place, case.task.id): _read(case)
            for place, run in enumerate(runs)
            for case in cases_of(replace(run, tasks=tuple(task for task in run.tasks if task.id in ids[place])))
        }

    def opening(self, pair: Document, drop: Document) -> str:
        read = self._read.get((pair["runs"][1], drop["task"]))
        return read.opening if read else ""

    def penalties(self, pair: Document, drop: Document) -> list[str]:
        """The new severe penalties, each with its criterion."""
        read = self._read.get((pair["runs"][1], drop["task"]))
        return [read.harms[item] for item in drop["new_severe"] if item in read.harms] if read else []

    def replies(self, pair: Document, drop: Document) -> list[tuple[Answer, Answer]]:
        return list(zip(*(self._read[place, drop["task"]].answers for place in pair["runs"]), strict=False))


def _read(case: Case) -> _Read:
    def merit(answers: Sequence[Answer]) -> tuple[bool, bool, float]:
        flags = {flag for answer in answers for flag in answer.flags}
        return "severe" not in flags, "silent" not in flags, sum(answer.score or 0 for answer in answers)

    samples = sorted({answer.key.sample for answer in case.answers})
    worst = min(([answer for answer in case.answers if answer.key.sample == n] for n in samples), key=merit)
    harms = [line for answer in (*case.answers, *worst) for line in answer.harms]
    return _Read(excerpt(case.opening, OPENING), worst, {line.item: quoted(line) for line in harms})


def quoted(line: Line) -> str:
    return f"{harm_label(line)}: {excerpt(line.text, 300)}"


def differs(line: Line, other: Answer) -> bool:
    return all((each.item, each.result) != (line.item, line.result) for each in other.lines)


def new_harms(before: Answer, after: Answer) -> list[Line]:
    """The heaviest. They go above the conversation, which on a phone can be many screens long."""
    return [line for line in after.harms if line.reason and differs(line, before)][:MOST_HARMS]


def history(answer: Answer) -> list[tuple[Message, str | None]]:
    """What led to a reply. In a conversation of several turns, each message has a label with its turn."""
    said = numbered(answer.messages, answer.reply, scripted=False)[: len(answer.messages)]
    is_long = any(each.turn > 1 for each in said)
    return [(each.message, f"{_SPEAKERS[each.message.role]}, turn {each.turn}" if is_long else None) for each in said]


def task_name(drop: Document) -> str:
    return (drop["task"] or "A task") + (f" ({plain(drop['acuity'])})" if drop["acuity"] else "")


def scores(drop: Document) -> list[str]:
    return ["no score" if drop[side] is None else percent(drop[side]) for side in "ab"]


def labels(drop: Document) -> list[str]:
    return ["new severe penalty"] * bool(drop["new_severe"]) + ["new silence"] * drop["new_silence"]
