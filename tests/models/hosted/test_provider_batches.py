import asyncio
import time

import pytest

from mindgauge.models.prices import cost
from mindgauge.models.types import Batching, Failure, ModelSpec
from tests.fakes import Fault, Raw, Say, error
from tests.models.asking import ANTHROPIC, KEY, OPENAI, fate, request, using

both = pytest.mark.parametrize("name", [OPENAI, ANTHROPIC])


async def submit(model, texts, tag="tag"):
    lines = [model.batch_line(text, request(f"user: {text}")) for text in texts]
    return await model.create_batch(await model.prepare_batch(lines, tag))


async def collect(model, batch):
    assert await model.batch_ended(batch) is True
    return [result async for result in model.batch_results(batch)]


def round_trip(name, texts):
    async def job(model):
        return await collect(model, await submit(model, texts))

    return using(name, job)


@both
def test_results_are_joined_by_id_when_unordered_partly_failed_and_expired(hosted, name):
    odd = {
        "slow": Fault.STALL,
        "broken": error(500, f"No luck for {KEY}"),
        "long": error(400, "prompt is too long"),
        "cut": Say("Hel", "length"),
    }
    hosted.answer = lambda call: odd.get(call.last, f"Re\u2028{call.last}")
    plain = [f"q{number}" for number in range(20)]
    results = dict(round_trip(name, [*plain, *odd]))
    assert [text for text in results if text in plain] != plain
    assert [results[text].text for text in plain] == [f"Re\u2028{text}" for text in plain]
    assert [fate(results[text]) for text in odd] == ["transient", "transient", "too_long", "truncated"]
    assert KEY not in repr(results)
    spent = sum(cost(ModelSpec(name=name), each.usage, batch=True) for each in results.values() if each.usage)
    assert spent == pytest.approx(hosted.ledger.bill())


@both
def test_a_batch_has_not_ended_while_it_is_worked_on(hosted, name):
    async def job(model):
        batch = await submit(model, ["a"])
        return [await model.batch_ended(batch) for _ in range(3)], await model.batch_ended("unknown/../x")

    hosted.batches.polls_before_end = 2
    hosted.answer = lambda call: "Hello." if call.batched else error(404)
    states, unknown = using(name, job)
    assert states == [False, False, True]
    assert unknown.kind == "fatal"


@both
def test_a_batch_whose_id_was_lost_is_found_among_others(hosted, name):
    async def job(model):
        await submit(model, ["old", "older"], "yesterday")
        hosted.batches.bought[0].created -= 3600
        hosted.batches.after = lambda step: Fault.RESET if step == "create" else None
        lost = await submit(model, ["a", "b"], "ours")
        for _ in range(3):
            await submit(model, ["c"], "theirs")
        return lost, await model.find_batches("ours", 2, time.time()), await model.find_batches("never", 9, time.time())

    hosted.batches.page_size = 2
    lost, found, never = using(name, job)
    assert (lost.kind, found, never) == ("transient", [hosted.batches.bought[1].id], [])


@both
@pytest.mark.parametrize(
    "fault", [Fault.HALF, Fault.MALFORMED, error(500), Raw("", sized=False), Raw("<p>\nSign in\n</p>")]
)
def test_results_that_cannot_be_read_end_in_a_failure(hosted, name, fault):
    hosted.batches.before = lambda step: fault if step == "results" else None
    (failure,) = round_trip(name, ["a", "b"])
    assert isinstance(failure, Failure)
    assert failure.kind == "transient"


def test_a_batch_that_openai_fails_whole_fails_each_call_with_the_reason(hosted):
    hosted.batches.refusal = "The model is not offered in batches."
    results = dict(round_trip(OPENAI, ["a", "b"]))
    assert results.keys() == {"a", "b"}
    assert all(each.kind == "fatal" and "not offered" in each.message for each in results.values())


def test_only_openai_and_anthropic_offer_batches(hosted):
    def offers(name, **spec):
        return using(name, lambda model: asyncio.sleep(0, isinstance(model, Batching)), **spec)

    assert [offers(OPENAI), offers(ANTHROPIC), offers("compatible/m", base_url=hosted.url)] == [True, True, False]


@both
def test_results_cut_at_any_byte_are_never_a_reply(hosted, name):
    sent = []

    def cut(text):
        whole = text.encode()
        sent.append(whole)
        return Raw(whole[:size], sized=False)

    async def job(model):
        nonlocal size
        batch = await submit(model, ["a"])
        hosted.batches.edit_results = cut
        assert [attempt.text for _, attempt in await collect(model, batch)] == ["Hello."]
        path = f"/files/{batch}-output/content" if name == OPENAI else f"/v1/messages/batches/{batch}/results"
        # Without the line end, which is the last byte, the result is still whole.
        for size in range(len(sent[0]) - 1):  # noqa: B007
            assert [type(each) async for each in model.results([path], 1, pytest.fail)] == [Failure]

    size = None
    using(name, job)
    assert len(sent) > 200


@both
def test_a_result_ends_in_the_same_ways_as_a_direct_call(hosted, name):
    answers = {
        "answered": "[THINK]Hm.[/THINK]Try a walk.",
        "budget": Say("[THINK]Hm.", "length"),
        "blocked": error(400, "Output blocked by content filtering policy"),
        "rejected": Say(reasoning="Try a walk."),
        "transient": Raw({"choices": [{"message": {"content": None}, "finish_reason": None}], "content": []}),
    }
    hosted.answer = lambda call: answers[call.last]
    results = dict(round_trip(name, answers))
    assert {expected: fate(result) for expected, result in results.items()} == {each: each for each in answers}
    assert results["answered"].text == "Try a walk."
