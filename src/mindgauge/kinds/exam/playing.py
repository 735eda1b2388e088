"""An exam task is asked in each of its variants, step by step, and the judge rates each open answer."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from mindgauge.errors import MindgaugeError
from mindgauge.judging.judge import Evidence, Question, packaged
from mindgauge.judging.rating import RATING
from mindgauge.kinds.exam.requests import NO_ANSWER, needs_judge, question, reference, steps, variants
from mindgauge.kinds.kind import Needed
from mindgauge.records import HAS_TEXT, ReplyKey
from mindgauge.runs.engine.caller import Caller
from mindgauge.runs.store.reading import StoredRun
from mindgauge.tasks.protocols import Protocol
from mindgauge.tasks.types import ExamTask, OpenQuestion, Sequential


async def play(task: ExamTask, sample: int, caller: Caller) -> None:
    async with asyncio.TaskGroup() as side_by_side:
        for variant in variants(task):
            side_by_side.create_task(_play_steps(task, ReplyKey(task.id, variant, sample), caller))


def needed(task: ExamTask, sample: int, _: StoredRun | None) -> Needed:
    keys = (ReplyKey(task.id, variant, sample, step) for variant in variants(task) for step in range(steps(task)))
    return dict.fromkeys(keys, [0] if needs_judge(task) else [])


def judge_prompts(protocol: Protocol, tasks: Sequence[ExamTask], mode: str, file: Path | None) -> dict[str, str]:
    if file or mode == "together":
        raise MindgaugeError("--judge-prompt and --judge-mode are for criteria, and exam tasks have none.")
    return {"rating": packaged("rating")}


def evidence(task: OpenQuestion | Sequential, earlier: Sequence[str], answer: str) -> Evidence:
    """`earlier` holds the model's own answers to the steps before this one."""
    context = [("case", task.case)] if task.case else []
    *before, asked = task.steps[: len(earlier) + 1] if isinstance(task, Sequential) else (task,)
    for step, said in zip(before, earlier, strict=True):
        context += [("earlier-question", step.question), ("earlier-answer", said or NO_ANSWER)]
    return Evidence([*context, ("question", asked.question)], answer)


async def _play_steps(task: ExamTask, first: ReplyKey, caller: Caller) -> None:
    earlier: list[str] = []
    for step in range(steps(task)):
        key = first._replace(step=step)
        if (reply := await caller.reply(key, replace(question(task, key, earlier), task=task.fields))) is None:
            return
        answered = reply.outcome in HAS_TEXT
        if isinstance(task, OpenQuestion | Sequential):
            shown = evidence(task, earlier, reply.text) if answered else None
            await caller.grade(key, shown, [Question(0, reference(task, step), RATING)])
        earlier.append(reply.text if answered else "")
