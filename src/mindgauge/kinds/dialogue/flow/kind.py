"""The parts of the kind that a question flow judges."""

from mindgauge.kinds.dialogue.flow import asking, cases, figures, rated, sections, side
from mindgauge.kinds.dialogue.flow.reviewing import REVIEWING
from mindgauge.kinds.dialogue.playing import converse
from mindgauge.kinds.dialogue.simulated import with_dialogues
from mindgauge.kinds.kind import Kind
from mindgauge.records import ReplyKey
from mindgauge.runs.engine.caller import Caller
from mindgauge.tasks.types import Conversation


async def _play(task: Conversation, sample: int, caller: Caller) -> None:
    key = ReplyKey(task.id, sample=sample)
    if reply := await converse(task, key, caller):
        await asking.judge_by_flow(task, key, reply, caller)


_JUDGED = Kind[Conversation](
    judge_prompts=asking.judge_prompts,
    needs_judge=lambda _: True,
    refuses_embedded_judge="The embedded judge cannot answer a question flow. It only tells whether a short text "
    "supports a statement, and a flow asks it to choose among options about a whole conversation. Name a chat model, "
    "such as --judge openai/gpt-6-luna or --judge ollama/NAME.",
    play=_play,
    needed=rated.needed,
    most_verdicts=asking.most_questions,
    assumptions=lambda _: [asking.ASSUMPTION],
    figures=figures.figures,
    cases=cases.cases,
    further_prompts=asking.own_prompts,
    side=side.side,
    sections=sections.sections,
    reviewing=REVIEWING,
)
KIND = with_dialogues(_JUDGED)
