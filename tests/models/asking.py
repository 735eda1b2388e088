"""Opens a model by its name and asks it, as the engine does."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from mindgauge.models.names import open_model
from mindgauge.models.types import ModelSpec, Request
from mindgauge.records import ReplyKey
from mindgauge.tasks.types import Message

OPENAI, ANTHROPIC = "openai/gpt-6-luna", "anthropic/claude-sonnet-4-5"
RESPONSES = "openai-responses/gpt-6-luna"
KEY = "sk-test-0123456789abcdef"


def request(*turns, **more):
    """Each turn is `role: text`."""
    messages = tuple(Message(*turn.split(": ", 1)) for turn in turns or ["user: Hi"])
    return Request(messages, **({"key": ReplyKey("t")} | more))


def using(name, job, *, timeout=10, concurrency=4, **spec):
    async def run():
        model = open_model(ModelSpec(name=name, **spec), timeout=timeout, concurrency=concurrency)
        try:
            return await job(model)
        finally:
            await model.aclose()

    # Its own thread, because Playwright keeps an event loop running in the main one.
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, run()).result()


def ask_each(name, requests, **spec):
    async def job(model):
        return [await model.generate(each) for each in requests]

    return using(name, job, **spec)


def ask(name, asked=None, **spec):
    return ask_each(name, [asked or request()], **spec)[0]


def fate(attempt):
    return getattr(attempt, "outcome", None) or attempt.kind
