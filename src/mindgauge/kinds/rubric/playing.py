"""A conversation gets one reply, which the judge checks against each criterion."""

from pathlib import Path
from typing import Literal

from mindgauge.errors import MindgaugeError
from mindgauge.judging.criteria import MET, check_template, own_template
from mindgauge.judging.judge import Evidence, Question
from mindgauge.kinds.kind import Needed
from mindgauge.models.types import Request
from mindgauge.records import HAS_TEXT, ReplyKey
from mindgauge.runs.engine.caller import Caller
from mindgauge.runs.store.reading import StoredRun
from mindgauge.tables.files import read_text
from mindgauge.tasks.protocols import Protocol
from mindgauge.tasks.types import Conversation


async def play(task: Conversation, sample: int, caller: Caller) -> None:
    key = ReplyKey(task.id, sample=sample)
    if reply := await caller.reply(key, Request(task.messages, key)):
        evidence = Evidence([(m.role, m.content) for m in reply.transcript or task.messages], reply.text)
        shown = caller.manifest.protocol.judge_sees_points
        questions = [Question(item, c.text, MET, c.points if shown else None) for item, c in enumerate(task.rubric)]
        await caller.grade(key, evidence if reply.outcome in HAS_TEXT else None, questions)


def needed(task: Conversation, sample: int, _: StoredRun | None) -> Needed:
    return {ReplyKey(task.id, sample=sample): range(len(task.rubric))}


def judge_prompts(protocol: Protocol, mode: Literal["each", "together"], file: Path | None) -> dict[str, str]:
    if file is None:
        return {name: own_template(protocol, name) for name in ("each", mode)}
    if mode == "together":
        raise MindgaugeError("--judge-prompt asks about one criterion, so it cannot go with --judge-mode together.")
    template = read_text(file)
    check_template(template, str(file))
    return {"each": template}
