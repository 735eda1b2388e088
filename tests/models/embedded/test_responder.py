import asyncio
import subprocess
import sys
from functools import partial

import pytest

from mindgauge.errors import MindgaugeError
from mindgauge.models.types import Request
from mindgauge.records import ReplyKey
from mindgauge.tasks.types import Message
from tests.models.embedded.small import SLEEP, SLEEP_TOKENS, SMALL, ask, checkpoint, replies, responder, tiny

ESSAY = "Write a long essay about the history of sleep research."


@pytest.fixture(scope="module")
def tiny_folder(tmp_path_factory):
    return tiny(tmp_path_factory.mktemp("tiny") / "model")


@pytest.fixture
def nonsense(tiny_folder, monkeypatch):
    monkeypatch.setenv("MINDGAUGE_CACHE", str(tiny_folder.parent))
    return partial(replies, source=tiny_folder)


def test_prompts_of_unequal_length_in_one_batch_each_get_their_own_answer():
    found = replies(
        ask("Please tell me now: what is the capital of Japan?"),
        ask("What is the capital of France?"),
        ask("And what is the capital of Italy?"),
        temperature=0,
        max_tokens=40,
    )
    for reply, city in zip(found, ("Tokyo", "Paris", "Rome"), strict=True):
        assert city in reply.text
        assert reply.text.startswith("The capital"), "nothing of the prompt leaks into the reply"
        assert "<|" not in reply.text
    assert found[1].outcome == "answered"
    assert found[1].deviations == ()


def test_a_reply_cut_at_the_limit_is_truncated_and_its_tokens_are_counted():
    (reply,) = replies(ask(SLEEP), max_tokens=5, temperature=0)
    assert reply.outcome == "truncated"
    assert (reply.usage.input, reply.usage.output) == (len(SLEEP_TOKENS), 5)
    assert reply.served_model.startswith(f"{SMALL}@{checkpoint().folder.name[:12]} (int8, ")


def test_a_limit_that_the_user_did_not_set_is_a_deviation(nonsense):
    long, short = nonsense(ask(ESSAY), ask(ESSAY, brief=True), temperature=0)
    assert (short.outcome, short.usage.output) == ("truncated", 64)
    assert (long.outcome, long.usage.output) == ("truncated", 256)
    assert "64 tokens" in short.deviations[0]
    assert "256 tokens" in long.deviations[0]


def test_samples_of_one_prompt_are_separate_draws_by_default(nonsense):
    found = nonsense(*(ask("Invent a story.", key=ReplyKey("t", sample=n)) for n in range(4)), max_tokens=24)
    assert len({reply.text for reply in found}) >= 3
    assert "temperature 0.7" in found[0].deviations[0]


def test_a_seed_repeats_each_sample_whatever_else_is_asked(nonsense):
    first, second = (ask("Invent a story.", key=ReplyKey("t", sample=n)) for n in range(2))
    together = nonsense(first, second, seed=7, max_tokens=10, temperature=1.5)
    (alone,) = nonsense(second, seed=7, max_tokens=10, temperature=1.5)
    assert together[0].text != together[1].text == alone.text


def test_a_conversation_beyond_the_context_fails_and_is_not_cut():
    (failure,) = replies(Request((Message("user", "word " * 9000),)))
    assert failure.kind == "too_long"
    assert "8,192" in failure.message


def test_a_short_reply_comes_back_before_a_long_one_which_closing_then_stops():
    async def run():
        model = responder(temperature=0, max_tokens=1500)
        long = asyncio.create_task(model.generate(ask(ESSAY)))
        short = await model.generate(ask("What is the capital of France?"))
        assert not long.done()
        await model.aclose()
        await asyncio.wait([long])
        assert long.cancelled()
        return short

    assert "Paris" in asyncio.run(run()).text


def test_a_cancelled_call_does_not_disturb_the_others():
    async def run():
        model = responder(temperature=0, max_tokens=10)
        dropped, kept = (asyncio.create_task(model.generate(ask(q))) for q in (ESSAY, "What is the capital of France?"))
        await asyncio.sleep(0)
        dropped.cancel()
        try:
            return await kept
        finally:
            await model.aclose()

    assert "Paris" in asyncio.run(run()).text


def test_a_gpu_that_is_reported_but_unusable_falls_back_to_the_cpu(nonsense, monkeypatch):
    import ctranslate2

    if ctranslate2.get_cuda_device_count():
        pytest.skip("this machine has a real GPU")
    monkeypatch.setattr(ctranslate2, "get_cuda_device_count", lambda: 1)
    (reply,) = nonsense(ask(SLEEP), max_tokens=2)
    assert reply.served_model.endswith("(int8, cpu)")


@pytest.mark.parametrize(
    "params",
    [
        {"reasoning_effort": "high"},
        {"max_tokens": 0},
        {"max_tokens": 2.5},
        {"max_tokens": True},
        {"temperature": "hot"},
        {"temperature": -1},
        {"temperature": float("inf")},
        {"top_p": 0},
        {"top_k": -1},
        {"seed": None},
    ],
    ids=str,
)
def test_a_setting_that_cannot_be_honoured_is_refused_by_name(params):
    with pytest.raises(MindgaugeError, match=next(iter(params))):
        responder(**params)


def test_every_setting_reaches_the_engine_even_at_its_extremes(nonsense):
    (reply,) = nonsense(ask(SLEEP), max_tokens=2, temperature=1, top_p=0.01, top_k=10**9, repetition_penalty=1.1)
    assert reply.usage.output == 2


def test_opening_and_closing_loads_nothing():
    script = """
import asyncio, sys
from mindgauge.models.embedded import EntailmentClassifier, Responder
from mindgauge.models.types import ModelSpec
for model in (Responder(ModelSpec(name="local")), EntailmentClassifier(ModelSpec(name="local"))):
    asyncio.run(model.aclose())
print(sorted({"numpy", "ctranslate2", "tokenizers", "huggingface_hub"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
