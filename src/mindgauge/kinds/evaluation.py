"""The job of a benchmark: get each reply, and have it judged."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Sequence
from functools import partial

from mindgauge.judging import entailment
from mindgauge.judging.rubric import Evidence
from mindgauge.judging.verdicts import read_met, read_rating, read_together
from mindgauge.kinds.exam import requests as exams
from mindgauge.kinds.workload import chains, judged_items, question
from mindgauge.models.types import Attempt, Classifier, Failure, Request
from mindgauge.records import HAS_TEXT, Graded, Reply, ReplyKey, Ungraded, Verdict
from mindgauge.runs.engine.calls import GAPS, Engine
from mindgauge.runs.store.rows import CallKey
from mindgauge.tasks.types import Conversation, ExamTask, Task

TRIES = 3
"""How often a judge is asked before an answer that cannot be read leaves the verdict ungraded."""


class Evaluation:
    def __init__(self, engine: Engine, tasks: Sequence[Task]) -> None:
        self._engine, self._store, self._watch, self._tasks = engine, engine.store, engine.watch, tasks
        self._manifest = engine.store.manifest

    def units(self) -> Iterator[Callable[[], Awaitable[None]]]:
        asked = [(task, len(keys)) for task in self._tasks for keys in chains(task, self._manifest.samples)]
        totals = {"replies": sum(n for _, n in asked), "verdicts": sum(n * judged_items(task) for task, n in asked)}
        self._watch.totals = {name: total for name, total in totals.items() if total}
        for task in self._tasks:
            for keys in chains(task, self._manifest.samples):
                yield partial(self._chain, task, keys)

    async def _chain(self, task: Task, keys: Sequence[ReplyKey]) -> None:
        earlier: list[str] = []
        for key in keys:
            reply = await self._engine.reply(key, question(task, key, earlier, self._manifest.system))
            if reply is None:
                return
            items = range(judged_items(task))
            graded = self._store.graded(key) if reply.outcome in HAS_TEXT else set(items)
            self._watch.count("verdicts", len(graded), new=False)
            if pending := [item for item in items if item not in graded]:
                if isinstance(task, Conversation):
                    await self._judge_criteria(task, key, reply, pending)
                else:
                    await self._rate(task, key, reply.text, earlier)
            earlier.append(reply.text if reply.outcome in HAS_TEXT else "")

    async def _judge_criteria(self, task: Conversation, key: ReplyKey, reply: Reply, pending: list[int]) -> None:
        judge = self._manifest.judges[-1]
        if judge.embedded:
            for item in pending:
                met = partial(_criterion, task.rubric[item].text, reply.text)
                await self._classify(CallKey("criterion", key, item), met)
            return
        evidence = Evidence(reply.transcript or task.messages, reply.text, self._manifest.protocol)
        if judge.mode == "together" and len(pending) > 1 and not self._store.was_answered(key):
            request = evidence.about_all(judge.prompts["together"], {item: task.rubric[item] for item in pending})
            pending = await self._ask_together(key, request, pending, evidence.quoted)
        # A batch gives no say over timing, so a cache write there might never be read.
        shared = len(pending) > 1 and not self._engine.is_batched("judge")

        async def ask(item: int) -> None:
            request = evidence.about_one(judge.prompts["each"], task.rubric[item], shared=shared)
            await self._ask(CallKey("criterion", key, item), request, partial(read_met, quoted=evidence.quoted))

        if pending:
            # The first goes ahead, so that the others find its prefix in the provider's cache.
            await ask(pending[0])
            async with asyncio.TaskGroup() as others:
                for item in pending[1:]:
                    others.create_task(ask(item))

    async def _rate(self, task: ExamTask, key: ReplyKey, answer: str, earlier: Sequence[str]) -> None:
        if self._manifest.judges[-1].embedded:
            await self._classify(CallKey("rating", key), partial(_rating, exams.reference(task, key.step), answer))
        else:
            request = exams.rating_request(task, key.step, answer, earlier)
            await self._ask(CallKey("rating", key), request, partial(read_rating, quoted=request.messages[-1].content))

    async def _classify(self, key: CallKey, judge: Callable[[Classifier], Awaitable[Graded]]) -> None:
        await self._engine.classify(key, judge)
        self._watch.count("verdicts")

    async def _ask(self, key: CallKey, request: Request, read: Callable[[str], Graded | None]) -> None:
        verdict: Verdict | None = None

        def keep(result: Attempt) -> bool:
            nonlocal verdict
            verdict = read(_whole_answer(result)) or _ungraded(result)
            self._store.put_verdict(key.reply, key.item, verdict, "each")
            return isinstance(verdict, Graded)

        await self._engine.ask(key, request, keep, tries=TRIES)
        if verdict is not None:
            self._watch.count("verdicts", failed=isinstance(verdict, Ungraded))

    async def _ask_together(self, key: ReplyKey, request: Request, items: list[int], quoted: str) -> list[int]:
        """The criteria that the judge's answer left out."""
        left_out: list[int] = []

        def keep(result: Attempt) -> bool:
            read, gap = read_together(_whole_answer(result), items, quoted), _ungraded(result)
            for item in items:
                self._store.put_verdict(key, item, read.get(item, gap), "together")
            if gap.gap == "error":
                self._watch.count("verdicts", len(items), failed=True)
            else:
                self._watch.count("verdicts", len(read))
                left_out.extend(item for item in items if item not in read)
            return True

        await self._engine.ask(CallKey("criteria", key), request, keep)
        return left_out


async def _criterion(criterion: str, reply: str, classifier: Classifier) -> Graded:
    return await entailment.judge_criterion(classifier, criterion, reply)


async def _rating(reference: str, answer: str, classifier: Classifier) -> Graded:
    return await entailment.judge_reference(classifier, reference, answer)


def _whole_answer(result: Attempt) -> str:
    """A judge that was cut off in mid-sentence may have got only as far as a draft, so that counts as no answer."""
    if isinstance(result, Failure) or result.outcome in ("blocked", "refused"):
        return ""
    return "" if result.outcome == "truncated" and not result.text.rstrip("` \n").endswith("}") else result.text


def _ungraded(result: Attempt) -> Ungraded:
    """The verdict of an attempt from which none could be read."""
    if isinstance(result, Failure):
        return Ungraded(GAPS.get(result.kind, "error"), result.message)
    if result.outcome == "blocked":
        return Ungraded("blocked", result.detail)
    if result.outcome == "truncated":
        return Ungraded("budget", f"The answer was cut off at the token limit: {result.text[:300]}")
    gap = f"The judge answered: {result.text[:300]}" if result.text.strip() else "The judge gave no text."
    return Ungraded("refused" if result.outcome == "refused" else "unreadable", gap)
