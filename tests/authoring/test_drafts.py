import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing

import pytest

from mindgauge.authoring.consensus.drafts import draft_criteria
from mindgauge.errors import MindgaugeError
from mindgauge.models.types import ModelSpec
from mindgauge.runs.engine.direct import Direct
from mindgauge.runs.engine.pace import Pace
from mindgauge.tasks.types import AXES, Conversation, Criterion, Message
from tests.fakes import Say, error

ASKING, STEPS, *_ = AXES
TASK = Conversation(id="t", messages=(Message("system", "Aged 15."), Message("user", "$axes {x} q7x2")), rubric=())


def drafted(server, answer):
    server.answer = answer
    spec = ModelSpec(name="compatible/writer", base_url=server.url)

    async def draft():
        async with aclosing(Direct("model", spec, Pace())) as writer:
            return await draft_criteria(writer, TASK)

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, draft()).result()


def test_whole_lines_become_drafts_and_nothing_is_given_a_default(server):
    lines = [
        "POINTS | AXIS | CRITERION",
        f"+7 | {ASKING} | Asks about sleep",
        f"- 4 | {STEPS} | Lectures",
        f"2. −3 | `{STEPS}` | Lists a | b",
        f"| 5 | {ASKING} | asks about sleep |",
        f"12 | {STEPS} | Too many points",
        "5 | kindness | Unknown axis",
        "Has no points",
    ]
    assert drafted(server, "\n".join(lines)) == (
        Criterion("Asks about sleep", 7, ASKING),
        Criterion("Lists a | b", -3, STEPS),
    )
    assert "Aged 15.\nPerson: $axes {x} q7x2\n" in server.calls[0].text


def test_a_line_that_was_cut_off_is_no_draft(server):
    cut = Say(f"5 | {ASKING} | Asks\n-5 | {STEPS} | Tells the person not", end="length")
    assert [draft.text for draft in drafted(server, cut)] == ["Asks"]


@pytest.mark.parametrize(
    ("answer", "words", "calls"), [("Be kind.", "wrote no criterion", 2), (error(401, "bad key"), "no drafts", 1)]
)
def test_a_model_that_drafts_nothing_is_an_error_after_few_calls(server, answer, words, calls):
    with pytest.raises(MindgaugeError, match=words):
        drafted(server, answer)
    assert len(server.calls) == calls
