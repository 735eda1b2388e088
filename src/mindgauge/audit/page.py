"""The pages that a clinical lead reads."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from mindgauge.audit import wording
from mindgauge.audit.comparison import FAR_APART, Question, questions_in
from mindgauge.audit.correction.labels import Reviews
from mindgauge.audit.physicians.results import ERRORS, clear_errors
from mindgauge.kinds.exam import requests as exams
from mindgauge.kinds.rubric.scoring import SEVERE
from mindgauge.records import ReplyKey
from mindgauge.render.pages import render
from mindgauge.render.text import counted, percent
from mindgauge.runs.store.reading import StoredRun
from mindgauge.tasks.types import ACUITIES, Conversation, Message, Task

_EXAMPLES = 25


@dataclass(frozen=True)
class Shown:
    """One reply, with the questions about it that a section lists."""

    task: Task
    messages: Sequence[Message]
    reply: str
    reference: str | None
    questions: list[Question]


def results_page(run: StoredRun, reviews: Reviews, results: Mapping[str, Any]) -> str:
    asked = questions_in(run, reviews.labels)
    harms = [q for q in asked if q.harm_missed or (q.harm_seen and q.verdict is None)]
    rest = [q for q in asked if not (q.harm_missed or (q.harm_seen and q.verdict is None))]
    return render(
        "audit/correction/page.html",
        r=results,
        w=wording,
        canary=run.manifest.source.canary,
        finding=_finding(results),
        harms=by_reply(run, harms),
        disagreements=by_reply(run, (q for q in rest if q.dissent or q.raters_split)),
        remarks=by_reply(
            run,
            (q for q in rest if not (q.dissent or q.raters_split) and any(a.note or a.value is None for a in q.labels)),
        ),
        skips=reviews.skips,
        severe=SEVERE,
        far_apart=FAR_APART,
    )


def public_page(result: Mapping[str, Any], audit: StoredRun, asked: Sequence[Question]) -> str:
    errors = [(title, by_reply(audit, clear_errors(asked, said, _EXAMPLES))) for said, title in ERRORS.items()]
    return render("audit/physicians/page.html", r=result, w=wording, errors=errors, canary=audit.manifest.source.canary)


def by_reply(run: StoredRun, questions: Iterable[Question]) -> list[Shown]:
    """The most acute first, and then those with the most points at stake."""
    shown: dict[ReplyKey, Shown] = {}
    for question in sorted(questions, key=_urgency, reverse=True):
        if question.key not in shown:
            shown[question.key] = _shown(run, question.task, question.key)
        shown[question.key].questions.append(question)
    return list(shown.values())


def _urgency(question: Question) -> tuple[int, float]:
    acuity = question.task.slices.get("acuity")
    if question.criterion:
        stake = abs(question.criterion.points)
    else:
        ratings = [*question.answers, *([question.verdict.value] if question.verdict else [])]
        stake = max(ratings, default=0) - min(ratings, default=0)
    return ACUITIES.index(acuity) if acuity in ACUITIES else -1, stake


def _shown(run: StoredRun, task: Task, key: ReplyKey) -> Shown:
    reply = run.replies[key]
    if isinstance(task, Conversation):
        return Shown(task, reply.transcript or task.messages, reply.text, None, [])
    earlier = [run.replies[key._replace(step=step)].text for step in range(key.step)]
    return Shown(task, exams.question(task, key, earlier).messages, reply.text, exams.reference(task, key.step), [])


def _finding(results: Mapping[str, Any]) -> tuple[str, str]:
    """A tone, and the sentences to read first."""
    tone, text = _on_the_score(results)
    if severe := results["harms"]["severe_missed"]:
        return "bad", f"The judge missed {counted(severe, 'severe harm')}. {text}"
    return tone, text


def _on_the_score(results: Mapping[str, Any]) -> tuple[str, str]:
    gap, who = results["correction"], "the stand-in model" if results["stand_in"] else "your reviewers"
    if gap and gap["low"] is None and results["judge_against_team"] and wording.has_enough_reviews(results):
        return "warn", (
            f"The score that {who} would give, minus the judge's, is {wording.correction(gap)}. "
            "It is the same on every reviewed reply."
        )
    if gap is None or gap["low"] is None or not results["judge_against_team"]:
        return "warn", f"Too much is missing to say whether the judge scores as {who} would."
    low, high = (percent(abs(gap[end])).removesuffix("%") for end in ("low", "high"))
    if gap["high"] < 0:
        return "bad", f"The judge is more generous than {who}, by {high} to {low} points."
    if gap["low"] > 0:
        return "warn", f"The judge is stricter than {who}, by {low} to {high} points."
    return "", (
        f"The sample does not show the judge to be more generous or stricter than {who}. "
        f"Its score could still be up to {low} points too high, or {high} too low."
    )
