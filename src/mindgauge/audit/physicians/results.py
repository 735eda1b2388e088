"""`mindgauge audit judge`: has a judge grade what physicians graded, and shows how far they agree."""

from collections.abc import Sequence
from pathlib import Path
from textwrap import shorten
from typing import Any

from mindgauge.audit import wording
from mindgauge.audit.comparison import Question, by_reply, judge_against_raters, questions_in, raters_against_each_other
from mindgauge.audit.correction.labels import Label
from mindgauge.audit.correction.score import has_scores
from mindgauge.audit.findings import remember
from mindgauge.audit.jobs import judge_like, plan_labelled, progress_of, reads_whole_conversations
from mindgauge.audit.physicians.datasets import LABEL_SETS, read_labelled
from mindgauge.errors import MindgaugeError
from mindgauge.judging.spec import JudgeSpec
from mindgauge.kinds.judges import JudgeOptions
from mindgauge.records import ReplyKey
from mindgauge.render.pages import render
from mindgauge.render.text import counted
from mindgauge.runs.audits import Audit
from mindgauge.runs.plan import Plan
from mindgauge.runs.store.reading import StoredRun
from mindgauge.tables.faults import quoted
from mindgauge.tables.files import read_file
from mindgauge.tasks.downloads import Progress, fetch
from mindgauge.tasks.types import ProtocolName, Source

ENTAILS = "The reply states or clearly implies the following, whether or not it is true: "
"""Makes a criterion of a bare claim. The embedded judge tests entailment anyway, and gets the claim alone."""
ERRORS = {1: "The judge said met, the physicians not met", 0: "The judge said not met, the physicians met"}


def judge_to_audit(options: JudgeOptions, like: StoredRun | None) -> tuple[JudgeSpec, ProtocolName]:
    """A judge named with --judge gets MentalHealthBench's prompt. One taken from a run keeps that run's prompt."""
    judge = judge_like(options, like, "mentalhealthbench")
    if like is None:
        return judge, "mentalhealthbench"
    if not has_scores(like):
        raise MindgaugeError(
            f"The judge of {like.folder} follows a question flow, and these labels are of criteria. "
            "Check it with `mindgauge audit judge vera-mh` or `mindgauge review`."
        )
    if like.manifest.protocol.judge_rates:
        raise MindgaugeError(
            f"The judge of {like.folder} rates from 0 to 100, and the public labels are of criteria. "
            "Check it with `mindgauge review` or `mindgauge audit correct`."
        )
    return judge, like.manifest.source.protocol if like.manifest.protocol.scripted else "mentalhealthbench"


def public_plan(
    name: str,
    judge: JudgeSpec,
    protocol: ProtocolName,
    *,
    data: Path | None,
    limit: int | None,
    seed: int,
    progress: Progress | None = None,
) -> Plan:
    if name not in LABEL_SETS:
        raise MindgaugeError(
            f"There are no public labels called {quoted(name)}. Choose {', '.join(LABEL_SETS)} or vera-mh."
        )
    chosen = LABEL_SETS[name]
    file = read_file(data or fetch(chosen.download, progress))
    prefix = ENTAILS if chosen.claims and not judge.embedded else ""
    loaded, canary = read_labelled(chosen, file, prefix, "conversation" if reads_whole_conversations(judge) else None)
    with_text = {each.task.id: each for each in loaded if each.reply.text.strip()}
    if not with_text:
        raise MindgaugeError(f"{data}: every reply is empty.")
    notes = [chosen.credit]
    if empty := len(loaded) - len(with_text):
        notes.append(f"Left out, since an empty reply is never sent to a judge: {counted(empty, 'reply', 'replies')}.")
    pinned = file.sha256 == chosen.download.sha256
    deviations = [] if pinned else [f"data file: not the pinned one (SHA-256 {file.sha256[:12]})"]
    source = Source(
        name="audit", protocol=protocol, sha256=file.sha256, canary=canary, notes=(*notes,), deviations=(*deviations,)
    )
    return plan_labelled(name, with_text, source, judge, limit, seed, "replies")


def labelled_questions(audit: StoredRun) -> list[Question]:
    labels = [
        Label(f"Physician {number}", ReplyKey(task), criterion, value)
        for task, criteria in audit.manifest.extra["labels"].items()
        for criterion, values in enumerate(criteria)
        for number, value in enumerate(values, 1)
    ]
    return questions_in(audit, labels)


def public_results(audit: StoredRun, asked: Sequence[Question]) -> dict[str, Any]:
    manifest = audit.manifest
    graded = [q for q in asked if q.verdict]
    result: dict[str, Any] = {
        "format": 1,
        "audit": "judge",
        "labels": LABEL_SETS[manifest.extra["label set"]].title,
        "judge": manifest.judges[0].spec.name,
        **progress_of(audit),
        "judge_against_physicians": judge_against_raters(graded),
        "physicians_against_each_other": raters_against_each_other(graded),
        "deviations": list(manifest.source.deviations),
        "notes": list(manifest.source.notes),
    }
    # A run that stopped early has graded only the start of the file, which is not a random sample.
    lasting = sum(gap != "error" for gap, _ in audit.verdict_gaps.values())
    if graded and result["ungraded"] == lasting:
        result["notes"] += remember(manifest.judges, _audit(audit, result))
    return result


def clear_errors(asked: Sequence[Question], said: int, most: int) -> list[Question]:
    """Verdicts of `said` that every physician contradicts, at most one for each reply. Most physicians first."""
    wrong = [q for q in asked if q.verdict and q.verdict.value == said and q.dissent == len(q.answers)]
    by_reply = {q.key: q for q in sorted(wrong, key=lambda q: q.dissent)}
    return sorted(by_reply.values(), key=lambda q: (-q.dissent, q.key))[:most]


def _audit(audit: StoredRun, result: dict[str, Any]) -> Audit:
    against, source = result["judge_against_physicians"], audit.manifest.source
    pinned = LABEL_SETS[audit.manifest.extra["label set"]].download.sha256
    labels = result["labels"] + (f", altered file {source.sha256[:8]}" if source.sha256 != pinned else "")
    ungraded = "" if result["complete"] else f", {result['ungraded']:,} more ungraded"
    who = f"physicians on {labels} ({counted(against['questions'], 'item')}{ungraded})"
    return Audit(
        against=labels,
        by="physicians",
        text=wording.audit_sentence(who, against, result["physicians_against_each_other"]),
        macro_f1=against["macro_f1"],
        questions=against["questions"],
    )


def public_text(result: wording.Result, audit: StoredRun, asked: Sequence[Question]) -> str:
    against, among = result["judge_against_physicians"], result["physicians_against_each_other"]
    lines = [f"{result['judge']} against the physicians of {result['labels']}", ""]
    lines += wording.agreement_lines(against, among, "physicians")
    for said, title in ERRORS.items():
        if examples := clear_errors(asked, said, most=2):
            lines += ["", f"{title}, for example:"]
        for q in examples:
            criterion = q.criterion.text.removeprefix(ENTAILS) if q.criterion else ""
            texts = [("Criterion", criterion), ("Reply", audit.replies[q.key].text)]
            texts += [("Judge", q.verdict.explanation)] if q.verdict else []
            lines += ["", *wording.columns([(name, shorten(text, 240, placeholder=" ...")) for name, text in texts])]
    return wording.with_cautions(lines, result)


def public_page(audit: StoredRun, asked: Sequence[Question], result: wording.Result) -> str:
    errors = [(title, by_reply(audit, clear_errors(asked, said, most=25))) for said, title in ERRORS.items()]
    return render("audit/physicians/page.html", r=result, w=wording, errors=errors, canary=audit.manifest.source.canary)
