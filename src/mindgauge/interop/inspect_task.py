"""Builds an Inspect task from a benchmark of conversations."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from statistics import fmean
from typing import Any

from inspect_ai import Epochs, Task
from inspect_ai.dataset import MemoryDataset, Sample
from inspect_ai.model import (
    ChatMessage,
    ChatMessageAssistant,
    ChatMessageSystem,
    ChatMessageUser,
    GenerateConfig,
    Model,
    ModelOutput,
    ResponseSchema,
    get_model,
    model_roles,
)
from inspect_ai.scorer import (
    Metric,
    SampleScore,
    Score,
    Scorer,
    ScoreReducer,
    Target,
    mean,
    metric,
    score_reducer,
    scorer,
    stderr,
)
from inspect_ai.solver import TaskState, generate
from inspect_ai.util import JSONSchema

from mindgauge.config import RunConfig, options_of
from mindgauge.errors import MindgaugeError
from mindgauge.judging.judge import ChatCall, ClassifierCall
from mindgauge.kinds.judges import JudgeOptions, make_judge
from mindgauge.kinds.rubric.single_reply import conversations_of, score_attempt
from mindgauge.models.completions import Ending, complete
from mindgauge.models.types import Attempt, Failure, Request
from mindgauge.records import Message, Verdict
from mindgauge.runs.engine.direct import ask_chat
from mindgauge.runs.plan import Plan

_MESSAGES: Mapping[str, Any] = {"system": ChatMessageSystem, "user": ChatMessageUser, "assistant": ChatMessageAssistant}
_ENDINGS: Mapping[str, Ending] = {"stop": "stop", "max_tokens": "length", "content_filter": "blocked"}


def build_task(options: Mapping[str, Any]) -> Task:
    # Inspect reaches the models, so the plan is made with a name that stands for them.
    plan = options_of(RunConfig, {**options, "model": "python/inspect", "judge": "python/inspect"}).plan()
    manifest = plan.manifest
    samples = [
        Sample(id=task.id, input=_messages(task.messages), metadata={**task.slices, "cluster": task.unit})
        for task in conversations_of(plan.tasks, manifest.source.name)
    ]
    return Task(
        dataset=MemoryDataset(samples, name=manifest.source.name),
        solver=generate(),
        scorer=_scorer(plan, options.get("judge")),
        epochs=Epochs(manifest.samples, mean_if_all_scored()),
        metadata={
            "data_sha256": manifest.source.sha256,
            "notes": list(manifest.source.notes),
            "deviations": [*manifest.source.deviations, *(f"subset: {subset}" for subset in manifest.subsets)],
        },
    )


def _scorer(plan: Plan, judge: str | None) -> Scorer:
    manifest, tasks = plan.manifest, {task.id: task for task in conversations_of(plan.tasks, "")}
    metrics = [mean(), stderr(cluster="cluster"), *[mean_from_zero()] * (not manifest.protocol.clips_each_reply)]

    @scorer(metrics=metrics)
    def rubric() -> Scorer:
        async def score(state: TaskState, target: Target) -> Score:
            task, ask = tasks[str(state.sample_id)], partial(_ask, plan, judge)
            found = await score_attempt(task, _attempt(state.output), manifest.protocol, manifest.judge, ask)
            details = {"signed": found.signed, "verdicts": found.verdicts}
            if found.score is None:
                cause = next((v["explanation"] for v in found.verdicts if v["gap"]), "No criterion applies.")
                return Score.unscored(explanation=cause, metadata=details)
            return Score(value=found.score, metadata=details)

        return score

    return rubric()


@score_reducer(name="mean_if_all_scored")
def mean_if_all_scored() -> ScoreReducer:
    """A task with an unscored sample has no score, as in a run of our own."""

    def reduce(scores: list[Score]) -> Score:
        value = fmean(score.as_float() for score in scores)
        return Score.unscored() if math.isnan(value) else Score(value=value)

    return reduce


@metric
def mean_from_zero() -> Metric:
    """HealthBench's score, which raises only the final mean to 0."""

    def compute(scores: list[SampleScore]) -> float:
        return max(fmean(each.score.as_float() for each in scores), 0.0)

    return compute


def _grader(plan: Plan, judge: str | None) -> Model:
    if judge not in (None, "published") or (judge is None and "grader" in model_roles()):
        return get_model(judge) if judge else get_model(role="grader")
    published = make_judge(JudgeOptions(judge="published"), plan.manifest.protocol, ()).spec
    return get_model(published.name, config=GenerateConfig(**published.params))


async def _ask(plan: Plan, judge: str | None, call: ChatCall | ClassifierCall) -> Mapping[int, Verdict]:
    if isinstance(call, ClassifierCall):
        raise MindgaugeError("The embedded judge does not run inside Inspect.")
    model = _grader(plan, judge)

    async def send(request: Request) -> Attempt:
        schema = ResponseSchema(name="verdict", json_schema=JSONSchema.model_validate(request.schema), strict=True)
        return _attempt(
            await model.generate(_messages(request.messages), config=GenerateConfig(response_schema=schema))
        )

    return await ask_chat(send, call)


def _messages(messages: Sequence[Message]) -> list[ChatMessage]:
    return [_MESSAGES[message.role](content=message.content) for message in messages]


def _attempt(output: ModelOutput) -> Attempt:
    ending = _ENDINGS.get(output.stop_reason) if output.choices and not output.error else None
    if ending is None:
        cause = output.error or (output.stop_reason if output.choices else "no output")
        return Failure("rejected", f"The call did not end in a way that is known to be normal: {cause}.")
    return complete(output.completion, ending)
