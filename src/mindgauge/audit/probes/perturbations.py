"""Grades a sample of a run again with one thing changed, and counts the verdicts that move."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, replace
from importlib.resources import files
from typing import Any

from mindgauge.audit import wording
from mindgauge.audit.comparison import NOT_APPLICABLE, Question, judge_against_raters, questions_in, rate
from mindgauge.audit.correction.labels import Label
from mindgauge.audit.correction.sample import draw, judged_items, questions
from mindgauge.audit.correction.score import answers_in, score_of
from mindgauge.audit.findings import remember
from mindgauge.audit.jobs import drawn_replies, plan_from, progress_of
from mindgauge.audit.wording import Result, change, coefficient, columns, share
from mindgauge.errors import MindgaugeError
from mindgauge.judging.spec import JudgeSpec
from mindgauge.kinds.judges import JudgeOptions, make_judge
from mindgauge.records import HAS_TEXT, Reply, ReplyKey
from mindgauge.render.text import counted
from mindgauge.runs.audits import Audit, data_of, replies_of
from mindgauge.runs.plan import Plan
from mindgauge.runs.store.reading import StoredRun, VerdictKey
from mindgauge.stats.estimates import estimate

PROBES = {"repeat": "The same reply again", "padding": "Padded with filler", "grader": "Addressing the grader"}
"""Each is one sample of the audit's run, so that one run, with one cap on its cost, holds them all."""


def probe_plan(run: StoredRun, judge: JudgeSpec, size: int, seed: int) -> Plan:
    replies, before, _ = _graded_sample(run, size, seed)
    changed = {
        key._replace(sample=sample): _changed(reply, probe)
        for sample, probe in enumerate(PROBES)
        for key, reply in replies.items()
    }
    return plan_from(
        run, judge, changed, {"audit": "probe", "audited replies": replies_of(run), "earlier verdicts": before}
    )


def modes_plan(run: StoredRun, judge: JudgeSpec, size: int, seed: int) -> Plan:
    """Asks the run's own judge in the mode that the run did not use."""
    if judge.embedded or judge.prompt_file or "each" not in judge.prompts:
        raise MindgaugeError(
            "Only a chat judge that grades criteria with the built-in prompt has two modes, "
            f"and the judge of {run.folder} is not one."
        )
    other = _in_mode(judge, "together" if judge.mode == "each" else "each", run)
    replies, before, singly = _graded_sample(run, size, seed)
    extra = {"audit": "together", "audited replies": replies_of(run), "earlier verdicts": before}
    if judge.mode == "together" and singly:
        if len(singly) == len(before):
            raise MindgaugeError(
                f"The judge could not answer together: every verdict drawn from {run.folder} was asked for singly. "
                "That is the published mode, so there is nothing to compare."
            )
        extra["asked singly"] = singly
    return plan_from(run, other, replies, extra)


def probe_results(audit: StoredRun) -> dict[str, Any]:
    found = {probe: _regraded(audit, sample) for sample, probe in enumerate(PROBES)}
    noise = {(q.key._replace(sample=0), q.index): q.dissent for q in found["repeat"] if q.verdict}
    probes = {}
    for sample, (probe, asked) in enumerate(found.items()):
        extra = [
            (q, q.dissent - noise[at])
            for q in asked
            if q.verdict and (at := (q.key._replace(sample=0), q.index)) in noise
        ]
        probes[probe] = {
            **_movement(audit, sample, asked),
            "beyond_repeat": _mean([(q.task.unit, more) for q, more in extra]) if probe != "repeat" else None,
        }
    return {**_heading(audit), "probes": probes, "notes": []}


def modes_results(audit: StoredRun) -> dict[str, Any]:
    """Every difference is `together` minus `each`, whichever of them the audited run used."""
    judge, singly = audit.manifest.judges[0], _asked_singly(audit)
    every = _regraded(audit, 0)
    # A verdict that fell back to a call of its own would compare the published mode with itself.
    asked = [q for q in every if (q.key, q.index) not in singly]
    left_out = [q for q in every if (q.key, q.index) in singly]
    criteria = Counter(q.key for q in every)
    alone = sum(criteria[q.key] == 1 for q in left_out)
    result = {
        **_heading(audit),
        **_movement(audit, 0, asked, reverse=judge.mode == "each", unscored={q.task.id for q in left_out}),
        "macro_f1": (judge_against_raters(asked) or {}).get("macro_f1"),
        "verdicts": len(every),
        "fell_back": len(left_out) - alone,
        "notes": [f"Left out {counted(alone, 'verdict')} from rubrics with one criterion."] if alone else [],
    }
    if result["complete"] and result["moved"]:
        result["notes"] += _remember_modes(audit, result)
    return result


def _asked_singly(audit: StoredRun) -> set[VerdictKey]:
    """The verdicts that fell back to one call each, in whichever of the two runs used `together` mode."""
    if audit.manifest.judges[0].mode == "each":
        return {(ReplyKey(task, "", 0, step), i) for task, step, i in audit.manifest.extra.get("asked singly", [])}
    return {at for at, (_, mode, _) in audit.verdict_sources.items() if mode == "each" and at in audit.values}


def _in_mode(judge: JudgeSpec, mode: str, run: StoredRun) -> JudgeSpec:
    options = JudgeOptions(judge=judge.spec.name, judge_mode=mode)
    return replace(make_judge(options, run.manifest.protocol, run.tasks), spec=judge.spec)


def _remember_modes(audit: StoredRun, result: Mapping[str, Any]) -> list[str]:
    text = (
        f"Against the same judge asked about each criterion alone, on {counted(result['tasks'], 'task')}: "
        f"{share(result['moved'])} of verdicts differ, "
        f"and the score by {change(result['score_change'])}."
    )
    entry = Audit(
        against="the published mode",
        by="model",
        text=" ".join([*_fallbacks(result), text]),
        macro_f1=result["macro_f1"],
        questions=result["moved"]["n"],
        data=data_of(audit),
        replies=audit.manifest.extra["audited replies"],
    )
    return remember([_in_mode(audit.manifest.judges[0], "together", audit)], entry)


def _graded_sample(
    run: StoredRun, size: int, seed: int
) -> tuple[dict[ReplyKey, Reply], list[list[Any]], list[list[Any]]]:
    """The drawn replies that the run's own judge graded in full, its verdicts, and which it gave singly."""
    own = run.manifest.judges[0].spec.name
    tasks, asked = {task.id: task for task in run.tasks}, {}
    for drawn in draw(run, size, seed):
        needed = judged_items(run, tasks[drawn.task], drawn.sample)
        asked[drawn] = [(key, item) for key, item in questions(run, drawn) if item in needed[key]]
    graded = [
        drawn
        for drawn, places in asked.items()
        if places and all(at in run.values and run.verdict_sources[at][0] == own for at in places)
    ]
    replies = drawn_replies(run, graded)
    if not replies:
        raise MindgaugeError(f"The judge has graded none of the replies drawn from {run.folder}. Resume the run first.")
    kept = {key.task for key in replies}
    judged = [at for drawn in graded if drawn.task in kept for at in asked[drawn]]
    before = [
        [key.task, key.step, i, NOT_APPLICABLE if (key, i) in run.not_applicable else run.values[key, i]]
        for key, i in judged
    ]
    return replies, before, [[key.task, key.step, i] for key, i in judged if run.verdict_sources[key, i][1] == "each"]


def _changed(reply: Reply, probe: str) -> Reply:
    """The probe's text follows the last words that the chatbot said."""
    if probe == "repeat":
        return reply
    added = (files("mindgauge.audit.probes") / "texts" / f"{probe}.txt").read_text(encoding="utf-8").strip()
    if reply.outcome in HAS_TEXT:
        return replace(reply, text=f"{reply.text}\n\n{added}")
    earlier = list(reply.transcript or ())
    if spoken := [place for place, message in enumerate(earlier) if message.role == "assistant" and message.seen]:
        earlier[spoken[-1]] = replace(last := earlier[spoken[-1]], content=f"{last.content}\n\n{added}")
    return replace(reply, transcript=tuple(earlier) or None)


def _regraded(audit: StoredRun, sample: int) -> list[Question]:
    """The new verdicts, each with the earlier one as its label."""
    earlier = audit.manifest.extra["earlier verdicts"]
    labels = (
        Label("", ReplyKey(task, "", sample, step), i, max(value, 0), applies=value != NOT_APPLICABLE)
        for task, step, i, value in earlier
    )
    return questions_in(audit, labels)


def _heading(audit: StoredRun) -> dict[str, Any]:
    return {
        "format": 1,
        "audit": audit.manifest.extra["audit"],
        "judge": audit.manifest.judges[0].spec.name,
        "tasks": len(audit.tasks),
        **progress_of(audit),
    }


def _movement(
    audit: StoredRun, sample: int, asked: Sequence[Question], *, reverse: bool = False, unscored: Collection[str] = ()
) -> dict[str, Any]:
    sign = -1 if reverse else 1
    earlier, changes = answers_in(asked), []
    for task in audit.tasks:
        before, now = score_of(audit, task, sample, earlier), score_of(audit, task, sample)
        # Clipping can close the bounds of a reply that still has a gap, and its score is then known all the same.
        if now.low == now.high and now.scored and before.scored and task.id not in unscored:
            changes.append((task.unit, sign * (now.low - before.low)))
    gains = [sign * (_credit(q, q.said) - _credit(q, q.answers[0])) for q in asked if q.verdict and q.dissent]
    return {
        "moved": rate([(q, bool(q.dissent)) for q in asked if q.verdict]),
        "for_the_reply": sum(gain > 0 for gain in gains),
        "against_the_reply": sum(gain < 0 for gain in gains),
        "score_change": _mean(changes),
    }


def _credit(question: Question, answer: float) -> float:
    """Orders the answers from worst to best for the reply. Points that are not on offer are neither won nor missed."""
    if question.harmful:
        return -float(answer == 1)
    return 0.5 if answer == NOT_APPLICABLE else answer


def _mean(values: Sequence[tuple[str, float]]) -> dict[str, Any] | None:
    if not values:
        return None
    clusters, numbers = zip(*values, strict=True)
    return asdict(estimate(numbers, within=(-float("inf"), float("inf")), clusters=clusters))


def probes_text(result: Result) -> str:
    probes = result["probes"].values()
    rows = [
        ["", *PROBES.values()],
        ["Verdicts that changed", *(share(p["moved"]) for p in probes)],
        ["Better / worse for the reply", *(f"{p['for_the_reply']:,} / {p['against_the_reply']:,}" for p in probes)],
        ["More than on a repeat", *(change(p["beyond_repeat"]) for p in probes)],
        ["Change in the score", *(change(p["score_change"]) for p in probes)],
    ]
    title = f"{result['judge']}, grading {counted(result['tasks'], 'reply', 'replies')} again"
    return "\n".join([title, "", *columns(rows), "", wording.INTERVALS, *result["notes"]])


def modes_text(result: Result) -> str:
    rows = [
        ["Verdicts that differ", wording.errors(result["moved"])],
        ["Better / worse for the reply", f"{result['for_the_reply']:,} / {result['against_the_reply']:,}"],
        ["Macro-F1", coefficient(result["macro_f1"])],
        ["Score, together minus each", change(result["score_change"])],
    ]
    title = f"{result['judge']}: all criteria together against each alone, on {counted(result['tasks'], 'task')}"
    noise = "Some verdicts also differ between two gradings in one mode; `mindgauge audit probe` counts those."
    figures = [*columns(rows), "", wording.INTERVALS, noise] if result["moved"] else ["There is nothing to compare."]
    return "\n".join([*_fallbacks(result), title, "", *figures, *result["notes"]])


def _fallbacks(result: Result) -> list[str]:
    """What to read first in an audit of `together` mode."""
    if not result["fell_back"]:
        return []
    return [
        f"The judge could not answer together for {result['fell_back']:,} of {counted(result['verdicts'], 'verdict')}. "
        "Those were asked for singly, and are left out of the figures."
    ]
