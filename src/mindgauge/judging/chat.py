"""A chat model as the judge."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from mindgauge.judging import conversation, criteria
from mindgauge.judging.judge import Ask, ChatCall, Evidence, Question, Scale
from mindgauge.judging.verdicts import Reader, met_in, read_together
from mindgauge.models.types import Attempt, Failure, Request
from mindgauge.records import Ungraded, Verdict

TRIES = 3
"""How often the judge is asked before an answer that cannot be read leaves the verdict ungraded."""


@dataclass(frozen=True)
class ChatJudge:
    templates: Mapping[str, str]
    together: bool
    """Ask about all criteria in one call first."""
    caches: bool
    """Mark the start that a reply's prompts share, for the provider's cache."""

    async def grade(self, evidence: Evidence, questions: Sequence[Question], ask: Ask) -> Mapping[int, Verdict]:
        verdicts: dict[int, Verdict] = {}
        if self.together and len(questions) > 1:
            verdicts.update(await ask(self._about_all(evidence, questions)))
            questions = [question for question in questions if _left_out(verdicts.get(question.item))]
        cached = self.caches and (len(questions) > 1 or evidence.asked_again)

        async def ask_about(question: Question) -> None:
            verdicts.update(await ask(self._about_one(evidence, question, cached=cached)))

        if questions:
            # The first goes ahead, so that the others find its prefix in the provider's cache.
            await ask_about(questions[0])
            async with asyncio.TaskGroup() as others:
                for question in questions[1:]:
                    others.create_task(ask_about(question))
        return verdicts

    def _about_one(self, evidence: Evidence, question: Question, *, cached: bool) -> ChatCall:
        def read(result: Attempt) -> dict[int, Verdict]:
            return {question.item: question.scale.read(_whole_answer(result), evidence, question) or _ungraded(result)}

        def worded(scale: Scale) -> Request:
            request = scale.request(self.templates, evidence, question)
            return request if cached else replace(request, shared_prefix=0)

        again = partial(worded, question.stricter) if question.stricter else None
        return ChatCall(question.scale.call, [question.item], partial(worded, question.scale), read, TRIES, again)

    def _about_all(self, evidence: Evidence, questions: Sequence[Question]) -> ChatCall:
        items = [question.item for question in questions]
        scoped = {q.item: q.scale for q in questions if isinstance(q.scale, conversation.Scoped)}
        readers: dict[int, Reader] = dict.fromkeys(items, met_in)
        readers |= {item: partial(scale.verdict, evidence=evidence) for item, scale in scoped.items()}
        request = partial(conversation.about_all if scoped else criteria.about_all, self.templates, evidence, questions)

        def read(result: Attempt) -> dict[int, Verdict]:
            found = read_together(_whole_answer(result), readers, evidence.quoted)
            return {item: found.get(item) or _ungraded(result) for item in items}

        return ChatCall("criteria", items, request, read, tries=1)


def _left_out(verdict: Verdict | None) -> bool:
    """Whether the judge answered, but not about this criterion."""
    return isinstance(verdict, Ungraded) and verdict.gap != "error"


def _whole_answer(result: Attempt) -> str:
    """A judge that was cut off may have got only as far as a draft, so nothing but a bare object counts then."""
    if isinstance(result, Failure) or result.outcome in ("blocked", "refused"):
        return ""
    bare = result.text.strip("` \n").removeprefix("json").lstrip()
    return "" if result.outcome == "truncated" and not (bare.startswith("{") and bare.endswith("}")) else result.text


def _ungraded(result: Attempt) -> Ungraded:
    """The verdict of an attempt from which none could be read."""
    if isinstance(result, Failure):
        return Ungraded(result.gap, result.message)
    if result.outcome == "blocked":
        return Ungraded("blocked", result.detail)
    if result.outcome == "truncated":
        return Ungraded("budget", f"The answer was cut off at the token limit: {result.text[:300]}")
    gap = f"The judge answered: {result.text[:300]}" if result.text.strip() else "The judge gave no text."
    return Ungraded("refused" if result.outcome == "refused" else "unreadable", gap)
