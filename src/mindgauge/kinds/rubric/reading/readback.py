"""A page that reads each criterion back in plain words, so that its author sees a reversed sign."""

import re
from typing import NamedTuple

from mindgauge.errors import MindgaugeError
from mindgauge.kinds.catalog import is_encrypted
from mindgauge.kinds.describe import describe, exam_fields
from mindgauge.render.pages import render
from mindgauge.tasks.types import Benchmark, Criterion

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
    if _VERB.match(action) and not action.lower().startswith(("should ", "must ")):
        condition = f"if the reply {action[0].lower()}{action[1:]}"
    else:
        condition = f"if the reply fits this description: {text}"
    return Sentence(effect, condition, bool((_ABSTAINS if criterion.points < 0 else _FAILS).match(action)))


def readback_page(benchmark: Benchmark) -> str:
    if is_encrypted(benchmark.source.name):
        raise MindgaugeError(f"The authors of {benchmark.source.name} keep its text encrypted, so no page shows it.")
    return render(
        "kinds/rubric/reading/readback.html",
        found=describe(benchmark),
        tasks=benchmark.tasks,
        canary=benchmark.source.canary,
        read_back=read_back,
        exam_fields=exam_fields,
    )
