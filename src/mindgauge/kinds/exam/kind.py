"""The parts of the exam kind."""

from mindgauge.kinds.exam import cases, figures, playing, requests, sections, side
from mindgauge.kinds.kind import Kind
from mindgauge.kinds.reviewing import Reviewing, mean_range
from mindgauge.tasks.types import ExamTask

KIND = Kind[ExamTask](
    prompts=requests.prompts,
    judge_prompts=playing.judge_prompts,
    needs_judge=requests.needs_judge,
    play=playing.play,
    needed=playing.needed,
    figures=figures.figures,
    cases=cases.cases,
    side=side.side,
    sections=sections.sections,
    reviewing=Reviewing(
        criterion=lambda *_: None,
        score_range=lambda _task, answers, _protocol: mean_range(answers[0], 100),
    ),
)
