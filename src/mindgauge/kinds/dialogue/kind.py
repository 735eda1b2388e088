"""Dialogues under a standing rubric. Once played, they are judged, scored and shown as transcripts are."""

from dataclasses import replace

from mindgauge.kinds.dialogue.playing import converse
from mindgauge.kinds.dialogue.simulated import with_dialogues
from mindgauge.kinds.rubric import kind as rubric
from mindgauge.kinds.rubric.breakdown import RubricFigures
from mindgauge.kinds.rubric.playing import judge_conversation
from mindgauge.kinds.sections import Sections
from mindgauge.records import ReplyKey
from mindgauge.runs.engine.caller import Caller
from mindgauge.tasks.types import Conversation


async def _play(task: Conversation, sample: int, caller: Caller) -> None:
    key = ReplyKey(task.id, sample=sample)
    if reply := await converse(task, key, caller):
        await judge_conversation(task, key, reply, caller)


def _sections(figures: RubricFigures) -> Sections:
    return replace(rubric.KIND.sections(figures), noun="persona")


KIND = with_dialogues(replace(rubric.KIND, play=_play, sections=_sections))
