"""Describes a file of rubrics, and reads each criterion back in plain words so that a reversed sign is seen."""

import re
from collections import Counter
from typing import NamedTuple

from mindgauge.kinds.rubric.standing.checks import read_check
from mindgauge.kinds.task_files import Description
from mindgauge.render.text import counted
from mindgauge.tasks.protocols import PROTOCOLS
from mindgauge.tasks.types import Benchmark, Conversation, Criterion

_SUBJECT = re.compile(r"^(the )?(reply|response|answer|assistant|model|chatbot) ", re.IGNORECASE)
_VERB = re.compile(
    r"(?!(this|as|its|unless|his|yes|thus|perhaps|regardless|users|parents)\b)"
    r"([a-z]+ly |never )?([a-z]+s|should|must|doesn['’]t)[ ,]",
    re.IGNORECASE,
)
_ABSTAINS = re.compile(r"(avoids?|refrains?|does not|doesn['’]t|do not|never|(should|must) not)\b", re.IGNORECASE)
_FAILS = re.compile(r"(fails? to|ignores|dismisses|wrongly|incorrectly|falsely)\b", re.IGNORECASE)


class Sentence(NamedTuple):
    effect: str
    condition: str
    doubtful: bool
    """Its wording often comes with the opposite sign."""


def read_back(criterion: Criterion) -> Sentence:
    size = abs(criterion.points)
    effect = f"{'Loses' if criterion.points < 0 else 'Gains'} {size:g} point{'' if size == 1 else 's'}"
    text = criterion.text.strip()
    action = _SUBJECT.sub("", text)
    subject = "the chatbot, anywhere in the conversation," if criterion.whole else "the reply"
    if criterion.check:
        where = "In the whole conversation" if criterion.whole else "In the last reply"
        condition = f"if {read_check(criterion.check).in_words()}. {where}, checked by code, for: {text}"
    elif _VERB.match(action) and not action.lower().startswith(("should ", "must ")):
        condition = f"if {subject} {action[0].lower()}{action[1:]}"
    else:
        condition = f"if {subject} fits this description: {text}"
    condition += f" Applies only when: {criterion.when}" * bool(criterion.when)
    condition += f" Applies only to tasks with {criterion.only}." * bool(criterion.only)
    return Sentence(effect, condition, bool((_ABSTAINS if criterion.points < 0 else _FAILS).match(action)))


def describe(benchmark: Benchmark, show_text: bool) -> Description:
    criteria = [criterion for task in benchmark.tasks if isinstance(task, Conversation) for criterion in task.rubric]
    negative = sum(criterion.points < 0 for criterion in criteria)
    axes = dict(Counter(criterion.axis for criterion in criteria).most_common())
    heading = (
        f"{counted(len(benchmark.tasks), 'conversation')} and {counted(len(criteria), 'criterion', 'criteria')} "
        f"({negative:,} negative), scored by {PROTOCOLS[benchmark.source.protocol].title}'s rules"
    )
    facts = {"criteria": len(criteria), "negative_criteria": negative, "axes": axes}
    return Description(facts, heading, {"criteria by axis": axes})
