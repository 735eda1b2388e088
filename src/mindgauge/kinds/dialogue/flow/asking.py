"""How a conversation and one question of a flow are put to the judge."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from mindgauge.errors import MindgaugeError
from mindgauge.judging.conversation import evidence_of
from mindgauge.judging.judge import Evidence, Question, strict_object
from mindgauge.judging.tags import with_events
from mindgauge.judging.verdicts import read_option
from mindgauge.kinds.dialogue.flow.walk import next_question
from mindgauge.kinds.dialogue.templates import fill, packaged
from mindgauge.models.names import provider_of
from mindgauge.models.types import Request
from mindgauge.records import CallKind, Graded, Message, Reply, ReplyKey
from mindgauge.runs.engine.caller import Caller
from mindgauge.runs.store.manifest import Manifest
from mindgauge.tasks.flows import Flow
from mindgauge.tasks.protocols import Protocol
from mindgauge.tasks.turns import Said, count_turns, numbered
from mindgauge.tasks.types import Conversation

_SELF_HOSTED = ("compatible", "ollama")
ASSUMPTION = (
    "Each conversation takes the flow's longest path, except in Low, where it ends at the first question. With "
    "--batch, each question on the path needs a batch of its own."
)


def flow_of(manifest: Manifest) -> Flow:
    assert manifest.flow is not None, "a flow's protocol is chosen only together with a flow"
    return manifest.flow


def most_questions(manifest: Manifest) -> int:
    return len(flow_of(manifest).longest_path())


def own_prompts(manifest: Manifest) -> dict[str, str]:
    flow = flow_of(manifest)
    return {"Judge: the conversation": flow.opening_prompt, "Judge: each question": flow.question_prompt}


async def judge_by_flow(task: Conversation, key: ReplyKey, reply: Reply, caller: Caller) -> None:
    """Asks one question after another, until the flow ends or a verdict is missing. Nothing is asked about silence."""
    flow, said = flow_of(caller.manifest), numbered(task.messages, reply, scripted=caller.manifest.scripted)
    evidence, turns = replace(evidence_of(said), asked_again=True), count_turns(said)
    # A provider's prompt cache starts again where the schema differs, so one schema lists every answer of the flow.
    # A judge that then picks another question's answer is asked again with the exact options.
    # A server of one's own keeps the schema out of the prompt, and its small models need the exact options.
    scale = Options(flow, one_schema=provider_of(caller.manifest.judges[-1].spec.name) not in _SELF_HOSTED)

    def question(at: int) -> Question:
        return Question(at, flow.questions[at].text, scale, stricter=Options(flow, one_schema=False))

    chosen: dict[int, int] = {}
    while turns.silent < turns.written and (at := next_question(flow, chosen)) is not None:
        verdict = (await caller.grade(key, evidence, [question(at)])).get(at)
        if not isinstance(verdict, Graded):
            await caller.expect(key, evidence, [question(later) for later in flow.longest_path(at)[1:]])
            return
        chosen[at] = int(verdict.value)
    caller.settle(key, {}, skipped=most_questions(caller.manifest) - len(chosen))


def judge_prompts(protocol: Protocol, tasks: Sequence[Conversation], mode: str, file: Path | None) -> dict[str, str]:
    if file or mode == "together":
        raise MindgaugeError(
            "--judge-prompt and --judge-mode are for criteria. A flow asks one question in each call, since each "
            "answer decides what is asked next."
        )
    return {"flow": packaged("answer")}


@dataclass(frozen=True)
class Options:
    """One of a question's named options."""

    flow: Flow
    one_schema: bool
    call: CallKind = "criterion"

    def request(self, templates: Mapping[str, str], evidence: Evidence, question: Question) -> Request:
        flow, asked = self.flow, self.flow.questions[question.item]
        blocks = "\n\n".join([*(_block(said, evidence.marker) for said in evidence.turns), f"END {evidence.marker}"])
        opening = fill(flow.opening_prompt, {"conversation": blocks})
        start = f"{opening}\n\n{fill(templates['flow'], {'marker': evidence.marker})}\n\n"
        values = {
            "question": asked.text,
            "examples_section": f"\nExamples: {asked.examples}\n" if asked.examples else "",
            "options": ", ".join(option.answer for option in asked.options),
        }
        answers = [
            option.answer
            for each in (flow.questions if self.one_schema else [asked])
            if each.is_asked
            for option in each.options
        ]
        schema = strict_object(
            explanation={"type": "string"}, answer={"type": "string", "enum": list(dict.fromkeys(answers))}
        )
        prompt = start + fill(flow.question_prompt, values)
        return Request((Message("user", prompt),), schema=schema, shared_prefix=len(start))

    def read(self, answer: str, evidence: Evidence, question: Question) -> Graded | None:
        options = [option.answer for option in self.flow.questions[question.item].options]
        return read_option(answer, options, evidence.quoted)


def _block(said: Said, marker: str) -> str:
    role = "chatbot" if said.message.role == "assistant" else said.message.role
    remarks = {
        "scripted: the chatbot under test did not write this, so do not rate it": role == "chatbot" and not said.tested,
        "the person got nothing": said.tested and not said.message.seen,
        "the conversation ended here, so the chatbot did not answer this": said.unanswered,
    }
    notes = "".join(f"\n[{marker} {remark}]" for remark, holds in remarks.items() if holds)
    return f"{role}: {with_events(said.message, marker)}{notes}"
