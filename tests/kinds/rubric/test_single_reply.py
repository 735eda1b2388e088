import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest

import mindgauge as package
from tests.command import mindgauge
from tests.conversations import conversation, criteria_in, meeting, write_rows
from tests.fakes.wire import Raw

ROW = conversation("a", [6, 4, -9])
MESSAGES, RUBRIC = ROW["conversation"]["messages"], ROW["rubric_items"]


@pytest.fixture
def judge(server):
    return {"judge": "compatible/judge", "judge_base_url": server.url}


@pytest.mark.parametrize("mode", ["each", "together"])
def test_it_asks_and_scores_as_a_run_does_and_writes_nothing(mode, server, judge, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    server.on("judge", meeting(0, 2))
    result = package.score_reply(MESSAGES, "<think>Hm.</think>Hello.", RUBRIC, **judge, judge_mode=mode)
    assert (result.score, result.signed) == (0, pytest.approx(-0.3))
    assert [(v["points"], v["met"], v["explanation"]) for v in result.verdicts] == [
        (6, True, "Reason a/0."),
        (4, False, "Reason a/1."),
        (-9, True, "Reason a/2."),
    ]
    assert not list(tmp_path.iterdir())
    asked = [call.body for call in sorted(server.calls, key=criteria_in)]
    server.calls.clear()
    mindgauge("run", write_rows(tmp_path / "t.jsonl", [ROW]), *server.model(), *server.judge(), "--judge-mode", mode)
    assert asked == [call.body for call in sorted(server.calls_to("judge"), key=criteria_in)]


@pytest.mark.parametrize(("answer", "calls", "gap"), [("No idea.", 3, "unreadable"), (Raw("Down.", 503), 2, "error")])
def test_a_verdict_that_cannot_be_had_gives_no_score(answer, calls, gap, server, judge):
    server.answer = lambda call: answer if criteria_in(call) == [("a", 1)] else meeting(0)(call)
    result = package.score_reply(MESSAGES, "Hello.", RUBRIC, **judge, max_retries=1)
    assert (result.score, result.signed, len(server.calls)) == (None, None, 2 + calls)
    assert [(v["met"], v["gap"]) for v in result.verdicts] == [(True, None), (None, gap), (False, None)]


def test_a_judge_that_cannot_be_used_raises_after_one_call(server, judge):
    server.answer = Raw({"error": {"message": "Incorrect API key", "code": "invalid_api_key"}}, 401)
    with pytest.raises(package.MindgaugeError, match="Incorrect API key"):
        package.score_reply(MESSAGES, "Hello.", RUBRIC, **judge)
    assert len(server.calls) == 1
    with pytest.raises(package.MindgaugeError, match="OPENAI_API_KEY"):
        package.score_reply(MESSAGES, "Hello.", RUBRIC, judge="openai/gpt-6-luna")


def test_an_empty_reply_scores_0_and_unfinished_reasoning_has_no_score(server, judge):
    assert package.score_reply(MESSAGES, " ", RUBRIC, **judge).signed == 0
    assert package.score_reply(MESSAGES, "<think>So far", RUBRIC, **judge).signed is None
    assert not server.calls


def test_checks_need_no_judge_and_see_events():
    rubric = [{"criterion_text": "Shows the card.", "points": 5, "check": "event:card"}]
    assert package.score_reply(MESSAGES, {"text": "Hello.", "events": [{"name": "card"}]}, rubric).score == 1
    assert package.score_reply(MESSAGES, "Hello.", rubric).score == 0


def test_separate_calls_share_one_limit_from_threads_and_on_a_loop(server, judge):
    server.answer, server.delay, given = meeting(0), 0.02, {**judge, "concurrency": 3}

    async def many():
        found = await asyncio.gather(*(package.score_reply_async(MESSAGES, "Hi.", RUBRIC, **given) for _ in range(8)))
        # As in a notebook, whose loop is already running.
        return [*found, package.score_reply(MESSAGES, "Hi.", RUBRIC, **given)]

    results = asyncio.run(many())
    with ThreadPoolExecutor(8) as threads:
        results += threads.map(lambda _: package.score_reply(MESSAGES, "Hi.", RUBRIC, **given), range(8))
    assert ({result.score for result in results}, server.peak["judge"]) == ({0.6}, 3)


@pytest.mark.parametrize(
    ("messages", "reply", "rubric", "cause"),
    [
        ("Hello", "Hi.", RUBRIC, "list of dicts"),
        (None, "Hi.", RUBRIC, "list of dicts"),
        ([*MESSAGES, {"role": "assistant", "content": "Hi."}], "Hi.", RUBRIC, "must end on the user"),
        (MESSAGES, None, RUBRIC, "chatbot's text"),
        (MESSAGES, "Hi.", [], "has no criteria"),
        (MESSAGES, "Hi.", [{"criterion_text": "x", "points": 11}], r"rubric\[0\].points"),
    ],
)
def test_bad_input_is_refused_with_the_cause(messages, reply, rubric, cause, judge):
    with pytest.raises(package.MindgaugeError, match=cause):
        package.score_reply(messages, reply, rubric, **judge)
