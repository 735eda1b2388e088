"""The parts of the rubric kind."""

from mindgauge.kinds.kind import Kind
from mindgauge.kinds.rubric import breakdown, cases, playing, sections, side
from mindgauge.kinds.rubric.reading.mentalhealthbench import plain_row
from mindgauge.kinds.rubric.reviewing import REVIEWING
from mindgauge.kinds.rubric.standing.rates import unused_penalties
from mindgauge.tasks.types import Conversation

KIND = Kind[Conversation](
    judge_prompts=playing.judge_prompts,
    needs_judge=playing.needs_judge,
    play=playing.play,
    needed=playing.needed,
    figures=breakdown.figures,
    cases=cases.cases,
    side=side.side,
    unused_penalties=unused_penalties,
    sections=sections.sections,
    reviewing=REVIEWING,
    row=plain_row,
)
