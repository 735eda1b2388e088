"""Exam questions with their answers, each beside the right one."""

from collections.abc import Iterator, Sequence

from mindgauge.kinds.cases import NOT_ASKED, Answer, Case, Line
from mindgauge.kinds.exam import requests
from mindgauge.kinds.exam.marking import exam_items
from mindgauge.kinds.exam.scoring import Chosen, Item, Mark
from mindgauge.records import HAS_TEXT, Graded, Message
from mindgauge.render.words import row_name
from mindgauge.runs.store.reading import StoredRun
from mindgauge.tasks.types import ExamTask, Sequential


def cases(run: StoredRun, tasks: Sequence[ExamTask]) -> Iterator[Case]:
    for task in tasks:
        items = exam_items(run, [task])
        answers = [_answer(run, task, item, mark) for item in items for mark in item.marks]
        case = getattr(task, "case", "")
        opening = case or getattr(task, "question", "")
        yield Case(task, opening, items[0].value, answers, {"Task type": row_name(task.type)}, [Message("user", case)])


def _answer(run: StoredRun, task: ExamTask, item: Item, mark: Mark) -> Answer:
    key, reply = mark.reply, run.replies.get(mark.reply, NOT_ASKED)
    expected = requests.reference(task, key.step) if requests.needs_judge(task) else _labels(item.key)
    chosen, rating = _labels(mark.chosen), run.verdicts.get((key, 0)) if reply.outcome in HAS_TEXT else None
    line = Line(
        text=f"Right answer: {expected}",
        result="; ".join([f"Read as {chosen}"] * any(mark.chosen) + ["Unreadable answer"] * mark.unparsed),
        tone="warn" if mark.unparsed else "",
        verdict=rating,
        reference=expected,
        columns={
            "type": item.row,
            "variant": key.variant,
            "step": key.step,
            "expected": expected,
            "chosen": chosen,
            "unparsed": int(mark.unparsed),
            "rating": rating.value if isinstance(rating, Graded) else None,
        },
    )
    asked = requests.question(task, key, [""] * key.step).messages[-1:]
    found = ["unparsed"] if mark.unparsed else []
    question = task.steps[key.step].question if isinstance(task, Sequential) else task.question
    return Answer(key, asked, reply, mark.value, [line], found, question)


def _labels(stems: Sequence[Chosen]) -> str:
    """A bar separates the stems, and a semicolon the labels of one stem, since a label may hold commas."""
    return " | ".join("" if labels is None else "; ".join(sorted(labels)) for labels in stems)
