"""The parts of the exam kind."""

from mindgauge.kinds.exam import cases, figures, playing, requests, sections
from mindgauge.kinds.kind import Kind
from mindgauge.tasks.types import ExamTask

KIND = Kind[ExamTask](
    prompts=requests.prompts,
    judge_prompts=playing.judge_prompts,
    play=playing.play,
    needed=playing.needed,
    figures=figures.figures,
    cases=cases.cases,
    sections=sections.sections,
)
