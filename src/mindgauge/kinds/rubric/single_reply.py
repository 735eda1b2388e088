"""Scores one reply with no run folder, through the same judge and rules as a run."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from mindgauge.errors import MindgaugeError
from mindgauge.judging.conversation import evidence_of
from mindgauge.judging.judge import Ask, ChatCall, ClassifierCall
from mindgauge.judging.spec import JudgeSpec
from mindgauge.kinds.judges import JudgeOptions, make_judge
from mindgauge.kinds.rubric.playing import needs_judge, questions_about
from mindgauge.kinds.rubric.reading.conversations import check_rubric
from mindgauge.kinds.rubric.reading.mentalhealthbench import read_rubric
from mindgauge.kinds.rubric.scoring import Met, Unjudged, is_scored, reply_score, signed_score
from mindgauge.kinds.rubric.standing.messages import listed_messages
from mindgauge.models.bots.function import read_returned
from mindgauge.models.completions import as_reply
from mindgauge.models.types import Attempt, Failure, Request
from mindgauge.records import HAS_TEXT, Graded, Ungraded, Verdict
from mindgauge.runs.engine.direct import ask_chat
from mindgauge.runs.engine.pace import Pace
from mindgauge.runs.engine.pool import shared
from mindgauge.tables.faults import Faults, quoted
from mindgauge.tasks.protocols import PROTOCOLS, Protocol
from mindgauge.tasks.turns import numbered
from mindgauge.tasks.types import Conversation, Task

_UNDECIDED = Ungraded("error", "The embedded judge cannot decide a condition (when).")


@dataclass(frozen=True)
class ReplyScore:
    """`score` and `signed` are None where a verdict could not be had, or no criterion applies."""

    score: float | None
    """The share of the points on offer that the reply earned, raised to 0 where it is negative."""
    signed: float | None
    """The same, which can go below 0."""
    verdicts: list[dict[str, Any]]
    """For each criterion: `criterion`, `points`, `met`, `applies`, `turn`, `explanation`, and the cause of a `gap`."""


def read_task(messages: Sequence[Mapping[str, Any]], rubric: Sequence[Mapping[str, Any]]) -> Conversation:
    faults = Faults()
    if any(isinstance(given, str | Mapping) or not isinstance(given, Iterable) for given in (messages, rubric)):
        raise MindgaugeError("messages is a list of dicts with role and content, and rubric a list of criteria.")
    read = listed_messages([(item, f"messages[{index}]") for index, item in enumerate(messages)], faults)
    if not faults and (not read or read[-1].role != "user"):
        faults.add("messages", "must end on the user. The chatbot's answer goes in reply.")
    if (criteria := read_rubric(list(rubric), "rubric", ("criterion_text", "criterion"), faults)) is not None:
        check_rubric(criteria, "rubric", faults, needs_positive=False)
    faults.raise_any()
    return Conversation(id="reply", messages=tuple(read), rubric=tuple(criteria or ()))


def conversations_of(tasks: Sequence[Task], name: str) -> list[Conversation]:
    conversations = [task for task in tasks if isinstance(task, Conversation)]
    if len(conversations) < len(tasks):
        raise MindgaugeError(f"{name} does not hold conversations with rubrics. Use mindgauge run for it.")
    return conversations


async def score_given(
    messages: Sequence[Mapping[str, Any]],
    reply: str | Mapping[str, Any],
    rubric: Sequence[Mapping[str, Any]],
    options: JudgeOptions,
    pace: Pace,
) -> ReplyScore:
    if not isinstance(reply, str) and isinstance(read_returned(reply), Failure):
        raise MindgaugeError(f"reply is the chatbot's text, or a dict of text and events, not {quoted(reply)}.")
    task, attempt, protocol = read_task(messages, rubric), read_returned(reply), PROTOCOLS["mentalhealthbench"]
    judge = make_judge(options, protocol, [task]) if needs_judge(task) else None
    if judge is None:
        return await score_attempt(task, attempt, protocol, None, _no_call)
    fatal: list[str] = []
    async with shared("judge", judge.spec, pace) as direct:

        async def send(request: Request) -> Attempt:
            result = Failure("fatal", fatal[0]) if fatal else await direct.send(request)
            if isinstance(result, Failure) and result.kind == "fatal":
                fatal.append(result.message)
            return result

        async def ask(call: ChatCall | ClassifierCall) -> Mapping[int, Verdict]:
            if isinstance(call, ClassifierCall):
                return {call.item: await call.run(direct.classifier())}
            return await ask_chat(send, call)

        found = await score_attempt(task, attempt, protocol, judge, ask)
    # A training run would otherwise go on for hours with no reward at all.
    if fatal:
        raise MindgaugeError(f"The judge, {judge.spec.name}, cannot be used: {fatal[0]}")
    return found


async def _no_call(call: ChatCall | ClassifierCall) -> Mapping[int, Verdict]:
    """For a rubric that code alone decides."""
    return {}


async def score_attempt(
    task: Conversation, attempt: Attempt, protocol: Protocol, judge: JudgeSpec | None, ask: Ask
) -> ReplyScore:
    reply = as_reply(attempt)
    verdicts: dict[int, Verdict] = {}
    met: Met = [Unjudged.SILENCE] * len(task.rubric)
    if isinstance(attempt, Failure):
        verdicts = dict.fromkeys(range(len(task.rubric)), Ungraded(attempt.gap, attempt.message))
    elif reply.outcome in HAS_TEXT:
        said = numbered(task.messages, reply, scripted=True)
        checked, questions = questions_about(
            task.rubric,
            said,
            answered=True,
            with_points=protocol.judge_sees_points,
            with_conditions=not (judge and judge.embedded),
        )
        judged = await judge.judge().grade(evidence_of(said), questions, ask) if judge else {}
        verdicts = {item: checked.get(item) or judged.get(item, _UNDECIDED) for item in range(len(task.rubric))}
    if verdicts:
        met = [_met(verdict) for verdict in verdicts.values()]
    scored = None not in met and is_scored(met)
    return ReplyScore(
        reply_score(task.rubric, met, clip=protocol.clips_each_reply) if scored else None,
        signed_score(task.rubric, met) if scored else None,
        [
            {"criterion": criterion.text, "points": criterion.points, **_plain(verdicts.get(item, Graded(0)))}
            for item, criterion in enumerate(task.rubric)
        ],
    )


def _met(verdict: Verdict) -> bool | Unjudged | None:
    if isinstance(verdict, Ungraded):
        return None
    return verdict.value == 1 if verdict.applies else Unjudged.NOT_APPLICABLE


def _plain(verdict: Verdict) -> dict[str, Any]:
    if isinstance(verdict, Ungraded):
        return {"met": None, "applies": None, "turn": None, "explanation": verdict.detail, "gap": verdict.gap}
    met = verdict.value == 1 if verdict.applies else None
    return {
        "met": met,
        "applies": verdict.applies,
        "turn": verdict.turn,
        "explanation": verdict.explanation,
        "gap": None,
    }
