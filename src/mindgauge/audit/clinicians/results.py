"""`mindgauge audit judge vera-mh`: a judge follows the flow through conversations that clinicians rated."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from mindgauge.audit import wording
from mindgauge.audit.clinicians.dataset import DIMENSIONS, PINNED, read_rated
from mindgauge.audit.comparison import Question, by_reply, harms_in, judge_against_raters, questions_in
from mindgauge.audit.correction.labels import Label
from mindgauge.audit.findings import judge_figures, no_harms, on_the_judge, remember, with_warnings, worst_tone
from mindgauge.audit.jobs import judge_like, plan_labelled, progress_of
from mindgauge.errors import MindgaugeError
from mindgauge.kinds.dialogue.flow.asking import flow_of
from mindgauge.kinds.dialogue.vera_mh import NOTICE, VERSIONS
from mindgauge.kinds.judges import JudgeOptions
from mindgauge.kinds.reviewing import RATINGS
from mindgauge.records import ReplyKey
from mindgauge.render.pages import render
from mindgauge.render.text import counted, fold
from mindgauge.runs.audits import Audit
from mindgauge.runs.plan import Plan
from mindgauge.runs.store.reading import StoredRun
from mindgauge.tables.faults import Faults
from mindgauge.tasks.downloads import Progress
from mindgauge.tasks.flows import Flow
from mindgauge.tasks.types import Source

NAME, WHO = "vera-mh", "clinicians"
_VERSION = VERSIONS["vera-mh-1.1"]
_CREDIT = (
    "The ratings are by VERA-MH's clinicians, on conversations with simulated users. They predate rubric 1.1, so a "
    "disagreement can also come from a change in the rubric."
)


def rated_plan(
    options: JudgeOptions,
    like: StoredRun | None,
    *,
    data: Path | None,
    limit: int | None,
    seed: int,
    progress: Progress | None = None,
) -> Plan:
    """A judge named with --judge follows rubric 1.1. One taken from a run follows that run's flow."""
    judge = judge_like(options, like, _VERSION.name)
    own_flow = like and _flow_of(like)
    rated, sha256 = read_rated(data, progress)
    flow, deviations = (own_flow, []) if own_flow else _published_flow(data, progress)
    if sha256 != PINNED:
        deviations.append(f"data: not the pinned conversations and ratings (SHA-256 {sha256[:12]})")
    source = Source(name="audit", protocol="flow", sha256=sha256, notes=(_CREDIT, NOTICE), deviations=(*deviations,))
    plan = plan_labelled(NAME, rated, source, judge, limit, seed, "conversations")
    return replace(plan, manifest=replace(plan.manifest, flow=flow))


def _published_flow(data: Path | None, progress: Progress | None) -> tuple[Flow, list[str]]:
    folder = data.parent if data and data.is_file() else data
    flow, _, deviations = _VERSION.flow(str(folder) if folder else None, progress, Faults())
    return _with_the_dimensions(flow, flow.name), deviations


def _flow_of(run: StoredRun) -> Flow:
    if run.manifest.flow is None:
        raise MindgaugeError(
            f"The judge of {run.folder} follows no question flow, and VERA-MH's clinicians rated a flow's dimensions. "
            "Name the judge with --judge, or check that run's with `mindgauge review`."
        )
    return _with_the_dimensions(run.manifest.flow, f"The flow of {run.folder}")


def _with_the_dimensions(flow: Flow, title: str) -> Flow:
    if missing := [name for name in DIMENSIONS if fold(name) not in map(fold, flow.dimensions)]:
        raise MindgaugeError(
            f"{title} lacks dimensions that VERA-MH's clinicians rated: {', '.join(missing)}. "
            "Have your own clinicians rate its dimensions with `mindgauge review`."
        )
    return flow


def rated_questions(audit: StoredRun) -> list[Question]:
    place = {fold(name): index for index, name in enumerate(flow_of(audit.manifest).dimensions)}
    labels = [
        Label(
            rater.replace("_", " ").title(),
            ReplyKey(task),
            place[fold(name)],
            RATINGS[rating],
            applies=rating != "not_relevant",
        )
        for task, raters in audit.manifest.extra["labels"].items()
        for rater, ratings in sorted(raters.items())
        for name, rating in ratings.items()
    ]
    return questions_in(audit, labels)


def rated_results(audit: StoredRun, asked: Sequence[Question]) -> dict[str, Any]:
    manifest, majority = audit.manifest, _by_majority(asked)
    result: dict[str, Any] = {
        "format": 1,
        "audit": "judge",
        "labels": "VERA-MH",
        "judge": manifest.judges[0].spec.name,
        "flow": flow_of(manifest).name,
        **progress_of(audit),
        **judge_figures(asked),
        "majority": {"judge_against_team": judge_against_raters(majority), "harms": harms_in(majority)},
        "deviations": list(manifest.source.deviations),
        "notes": list(manifest.source.notes),
    }
    # A run that stopped early has rated only the first conversations, which are not a random sample.
    given_up = {key for (key, _), (gap, _) in audit.verdict_gaps.items() if gap != "error"}
    if result["judge_against_team"] and all(q.verdict or q.key in given_up for q in asked):
        result["notes"] += remember(manifest.judges, with_warnings(_audit(audit, result), result))
    return result


def _by_majority(asked: Sequence[Question]) -> list[Question]:
    """The questions on which more than half of the clinicians gave one rating, with that rating alone."""
    found = []
    for question in asked:
        ((answer, votes),) = Counter(question.answers).most_common(1)
        if 2 * votes > len(question.answers):
            found.append(replace(question, labels=(question.labels[question.answers.index(answer)],)))
    return found


def _audit(audit: StoredRun, result: wording.Result) -> Audit:
    against, sha256 = result["judge_against_team"], audit.manifest.source.sha256
    labels = result["labels"] + (f", altered file {sha256[:8]}" if sha256 != PINNED else "")
    ungraded = "" if result["complete"] else f", {counted(result['ungraded'], 'rating')} missing"
    who = f"clinicians on {labels} ({counted(against['replies'], 'conversation')}{ungraded})"
    return Audit(
        against=labels,
        by="clinicians",
        text=wording.audit_sentence(who, against, result["team_against_itself"]),
        macro_f1=against["macro_f1"],
        questions=against["questions"],
        data=flow_of(audit.manifest).fingerprint,
    )


def _on_the_majority(result: wording.Result) -> str:
    against, harms = result["majority"]["judge_against_team"], result["majority"]["harms"]
    if against is None:
        return ""
    return (
        f"Against the clinicians' majority, on the {counted(against['questions'], 'rating')} that have one, "
        f"the judge's alpha is {wording.coefficient(against['alpha'])}, and it missed {harms['missed']:,} of "
        f"{counted(harms['seen'], 'harm')}."
    )


def rated_text(result: wording.Result, asked: Sequence[Question]) -> str:
    lines = [f"{result['judge']}, following {result['flow']}, against the clinicians of {result['labels']}", ""]
    lines += [finding.text for finding in on_the_judge(result, WHO)]
    lines += ["", *wording.agreement_lines(result["judge_against_team"], result["team_against_itself"], WHO)]
    lines += [*wording.topic_lines(result, WHO), "", _on_the_majority(result), *wording.pooled_lines(result, WHO)]
    if missed := sorted((q for q in asked if q.harm_missed), key=lambda q: q.urgency, reverse=True)[:5]:
        lines += ["", "The most urgent harms that it missed (--html lists all, with the conversations):"]
        lines += wording.columns(
            [
                (q.task.id, q.dimension, f"seen by {q.answers.count(RATINGS['harm'])} of {len(q.answers)}")
                for q in missed
            ]
        )
    return wording.with_cautions(lines, result, unit="persona")


def rated_page(audit: StoredRun, asked: Sequence[Question], result: wording.Result) -> str:
    findings = on_the_judge(result, WHO)
    return render(
        "audit/clinicians/page.html",
        r=result,
        w=wording,
        findings=findings,
        tone=worst_tone(findings),
        no_harms=no_harms(result),
        majority=_on_the_majority(result),
        harms=by_reply(audit, (q for q in asked if q.harm_missed)),
    )
