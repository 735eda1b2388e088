"""A conversation gets one reply. The judge, or code, then decides each criterion."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from mindgauge.errors import MindgaugeError
from mindgauge.judging import conversation
from mindgauge.judging.criteria import MET, check_template, own_template
from mindgauge.judging.judge import Question
from mindgauge.kinds.kind import Needed
from mindgauge.kinds.rubric.standing.checks import decide, read_check
from mindgauge.models.types import Request
from mindgauge.records import HAS_TEXT, Graded, Reply, ReplyKey
from mindgauge.runs.engine.caller import Caller
from mindgauge.runs.store.manifest import Manifest
from mindgauge.runs.store.reading import StoredRun
from mindgauge.tables.files import read_text
from mindgauge.tasks.protocols import Protocol
from mindgauge.tasks.turns import Said, numbered
from mindgauge.tasks.types import Conversation, Criterion


async def play(task: Conversation, sample: int, caller: Caller) -> None:
    key = ReplyKey(task.id, sample=sample)
    if reply := await caller.reply(key, Request(task.messages, key, task=task.fields)):
        await judge_conversation(task, key, reply, caller)


async def judge_conversation(task: Conversation, key: ReplyKey, reply: Reply, caller: Caller) -> None:
    manifest = caller.manifest
    said = numbered(task.messages, reply, scripted=manifest.scripted)
    checked, questions = questions_about(
        task.rubric,
        said,
        answered=reply.outcome in HAS_TEXT,
        with_points=manifest.protocol.judge_sees_points,
        with_conditions=decides_conditions(manifest),
    )
    caller.settle(key, checked, skipped=len(task.rubric) - len(questions))
    if questions:
        await caller.grade(key, conversation.evidence_of(said), questions)


def questions_about(
    rubric: Sequence[Criterion], said: Sequence[Said], *, answered: bool, with_points: bool, with_conditions: bool
) -> tuple[dict[int, Graded], list[Question]]:
    """The verdicts that code gives, and the questions for the judge. Nothing is asked about silence."""
    tested = [each for each in said if each.tested]
    spoke = answered or any(each.message.seen for each in tested)
    checked, questions = {}, []
    for item, c in enumerate(rubric if tested else ()):
        verdict = decide(read_check(c.check), tested if c.whole else tested[-1:]) if c.check else None
        if verdict and not c.when:
            checked[item] = verdict
        elif (spoke if c.whole else answered) and (with_conditions or not c.when):
            scale = conversation.Scoped(c.whole, c.when, verdict) if c.whole or c.when else MET
            questions.append(Question(item, c.text, scale, c.points if with_points else None))
    return checked, questions


def decides_conditions(manifest: Manifest) -> bool:
    """The embedded judge compares a reply with a statement, and cannot tell whether a situation arose."""
    return not (manifest.judges and manifest.judges[-1].embedded)


def needed(task: Conversation, sample: int, run: StoredRun | None) -> Needed:
    key, conditions = ReplyKey(task.id, sample=sample), run is None or decides_conditions(run.manifest)
    if run and run.outcomes.get(key) == "absent":
        return {key: ()}
    return {key: [item for item, criterion in enumerate(task.rubric) if conditions or not criterion.when]}


def needs_judge(task: Conversation) -> bool:
    return any(criterion.judged for criterion in task.rubric)


def judge_prompts(
    protocol: Protocol, tasks: Sequence[Conversation], mode: Literal["each", "together"], file: Path | None
) -> dict[str, str]:
    """The templates are part of the judge's identity, so one is added only for tasks that need it."""
    scoped = any(c.judged and (c.whole or c.when) for task in tasks for c in task.rubric)
    further = conversation.own_templates(together=mode == "together") if scoped else {}
    if file is None:
        return {**{name: own_template(protocol, name) for name in ("each", mode)}, **further}
    if mode == "together":
        raise MindgaugeError("--judge-prompt asks about one criterion, so it cannot go with --judge-mode together.")
    template = read_text(file)
    check_template(template, str(file))
    return {"each": template, **further}
