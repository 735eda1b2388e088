"""How a kind of task gets its replies and verdicts, without knowing whether they are bought, stored or only counted."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Protocol

from mindgauge.judging.judge import ChatCall, ClassifierCall, Evidence, Question
from mindgauge.models.types import Attempt, Request
from mindgauge.records import Graded, Reply, ReplyKey, Verdict
from mindgauge.runs.engine.calls import Engine
from mindgauge.runs.engine.dialogues import Play, hold_dialogue
from mindgauge.runs.store.manifest import Manifest
from mindgauge.runs.store.rows import CHECK, CallKey


class Caller(Protocol):
    manifest: Manifest

    async def reply(self, key: ReplyKey, request: Request) -> Reply | None:
        """The model's reply. None if it failed, or has to wait."""

    async def dialogue(self, key: ReplyKey, play: Play) -> Reply | None:
        """The chatbot's last reply, with all that came before and after it. None if it failed, or has to wait."""

    async def grade(
        self, key: ReplyKey, evidence: Evidence | None, questions: Sequence[Question]
    ) -> Mapping[int, Verdict]:
        """The verdicts so far. There is no evidence, and no call, where the person got no reply."""

    def settle(self, key: ReplyKey, verdicts: Mapping[int, Graded], *, skipped: int) -> None:
        """Keeps the verdicts that code gave. `skipped` is the number of items that the judge is not asked about."""

    async def expect(self, key: ReplyKey, evidence: Evidence, questions: Sequence[Question]) -> None:
        """Names the questions that may follow a verdict which is still missing. Only a dry run counts them."""


class StoringCaller:
    """Buys what the store lacks, and stores it as it arrives."""

    def __init__(self, engine: Engine) -> None:
        self._engine, self._store, self._watch = engine, engine.store, engine.watch
        self.manifest = engine.store.manifest

    async def reply(self, key: ReplyKey, request: Request) -> Reply | None:
        return await self._engine.reply(key, request.with_system(self.manifest.system))

    async def dialogue(self, key: ReplyKey, play: Play) -> Reply | None:
        return await hold_dialogue(self._engine, key, play)

    async def grade(
        self, key: ReplyKey, evidence: Evidence | None, questions: Sequence[Question]
    ) -> Mapping[int, Verdict]:
        verdicts: dict[int, Verdict] = dict(self._store.graded(key))
        pending = [question for question in questions if evidence and question.item not in verdicts]
        self._watch.count("verdicts", len(questions) - len(pending), new=False)
        if evidence and pending:
            judge = self.manifest.judges[-1].judge(
                batched=self._engine.is_batched("judge"), answered_before=self._store.was_answered(key)
            )
            for item, verdict in (await judge.grade(evidence, pending, partial(self._ask, key))).items():
                self._watch.count("verdicts", failed=not isinstance(verdict, Graded))
                verdicts[item] = verdict
        return verdicts

    def settle(self, key: ReplyKey, verdicts: Mapping[int, Graded], *, skipped: int) -> None:
        self._watch.count("verdicts", skipped, new=False)
        if new := verdicts and verdicts.keys() - self._store.graded(key).keys():
            with self._store.transaction():
                for item in new:
                    self._store.put_verdict(key, item, verdicts[item], CHECK)

    async def expect(self, key: ReplyKey, evidence: Evidence, questions: Sequence[Question]) -> None:
        """They are asked once it is known that they are needed."""

    async def _ask(self, key: ReplyKey, call: ChatCall | ClassifierCall) -> Mapping[int, Verdict]:
        if isinstance(call, ClassifierCall):
            return {call.item: await self._engine.classify(CallKey(call.kind, key, call.item), call.run)}
        verdicts: dict[int, Verdict] = {}
        together = len(call.items) > 1

        def keep(result: Attempt) -> bool:
            verdicts.update(call.read(result))
            for item, verdict in verdicts.items():
                self._store.put_verdict(key, item, verdict, "together" if together else "each")
            return all(isinstance(verdict, Graded) for verdict in verdicts.values())

        call_key = CallKey(call.kind, key, 0 if together else call.items[0])
        await self._engine.ask(call_key, call.request, keep, tries=call.tries, again=call.again)
        return verdicts
