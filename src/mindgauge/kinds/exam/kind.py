"""The parts of the exam kind."""

from mindgauge.kinds.exam import cases, figures, playing, requests, scoring, sections, side
from mindgauge.kinds.exam.reviewing import REVIEWING
from mindgauge.kinds.kind import Kind
from mindgauge.tasks.types import ExamTask

KIND = Kind[ExamTask](
    prompts=requests.prompts,
    judge_prompts=playing.judge_prompts,
    needs_judge=requests.needs_judge,
    play=playing.play,
    needed=playing.needed,
    figures=figures.figures,
    cases=cases.cases,
    task_types=scoring.METRICS,
    side=side.side,
    sections=sections.sections,
    reviewing=REVIEWING,
)
