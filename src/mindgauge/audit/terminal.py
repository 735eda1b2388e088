"""The results of reviews and audits, for the terminal."""

from collections.abc import Mapping, Sequence
from textwrap import shorten
from typing import Any

from mindgauge.audit import wording
from mindgauge.audit.comparison import Question
from mindgauge.audit.physicians.results import ENTAILS, ERRORS, clear_errors
from mindgauge.audit.wording import columns
from mindgauge.render.text import counted
from mindgauge.render.words import plain
from mindgauge.runs.store.reading import StoredRun

Result = Mapping[str, Any]
_EXAMPLES = 2


def results_text(results: Result) -> str:
    counts, harms = results["counts"], results["harms"]
    who = "the stand-in" if results["stand_in"] else "reviewers"
    scores = [
        ["The judge's score", wording.share(results["judge_score"])],
        ["Corrected" + (" (by a model)" if results["stand_in"] else ""), wording.corrected(results["corrected"])],
        ["Corrected minus judge", wording.correction(results["correction"])],
        ["From the sample alone", wording.corrected(results["reviews_alone"])],
    ]
    strata = [
        [
            plain(row["stratum"]),
            f"{row['reviewed']:,} of {row['tasks']:,}",
            wording.share(row["judge_score"]),
            wording.corrected(row["corrected"]),
        ]
        for row in results["strata"]
    ]
    label, unasked = f" ({results['label']})" if results["label"] else "", counts["nothing_to_review"]
    lines = [
        f"{results['model']}{label} on {results['benchmark']}, judged by {results['judge']}",
        f"{counts['finished'] - unasked:,} of {counted(counts['tasks'], 'task')} reviewed by "
        f"{results['stand_in'] or counted(counts['reviewers'], 'reviewer')}; {counts['skipped']:,} skipped"
        + (f", {unasked:,} with no reply to review" if unasked else ""),
        f"{counted(counts['answers'], 'answer')} to {counted(counts['questions'], 'question')} "
        f"({'criteria' if results['kind'] == 'criteria' else 'replies to rate'}); "
        f'"cannot tell": {counted(counts["cannot_tell"], "answer")}',
        "",
        *columns(scores),
        wording.more_reviews(results),
        *(["", *columns([["", "Drawn", "Judge", "Corrected"], *strata])] if len(strata) > 1 else []),
        "",
        *agreement_lines(results["judge_against_team"], results["team_against_itself"], who),
    ]
    if results["kind"] == "criteria":
        lines.append(
            f"The judge missed {harms['missed']:,} of the {counted(harms['seen'], 'harm')} that {who} saw "
            f"({harms['severe_missed']:,} severe)."
            if harms["seen"]
            else wording.no_harms(results)
        )
    return _with_cautions(lines, results)


def public_text(result: Result, audit: StoredRun, asked: Sequence[Question]) -> str:
    against, among = result["judge_against_physicians"], result["physicians_against_each_other"]
    lines = [f"{result['judge']} against the physicians of {result['labels']}", ""]
    lines += agreement_lines(against, among, "physicians")
    for said, title in ERRORS.items():
        if examples := clear_errors(asked, said, _EXAMPLES):
            lines += ["", f"{title}, for example:"]
        for q in examples:
            criterion = q.criterion.text.removeprefix(ENTAILS) if q.criterion else ""
            texts = [("Criterion", criterion), ("Reply", audit.replies[q.key].text)]
            texts += [("Judge", q.verdict.explanation)] if q.verdict else []
            lines += ["", *columns([(name, shorten(text, 240, placeholder=" ...")) for name, text in texts])]
    return _with_cautions(lines, result)


def _with_cautions(lines: Sequence[str], result: Result) -> str:
    deviations = [f"Deviation: {deviation}" for deviation in result["deviations"]]
    return "\n".join([*lines, "", wording.INTERVALS, *deviations, *result["notes"]])


def agreement_lines(against: Result | None, team: Result | None, who: str) -> list[str]:
    rows = [
        ("", f"Judge against {who}", f"{who.capitalize()} against each other"),
        *wording.agreement_rows(against, team),
    ]
    lines = columns([row if team else row[:2] for row in rows])
    if against and "false_met" in against:
        lines += [
            "",
            f"Where {who} said not met, the judge said met: {_answers(against['false_met'])}",
            f"Where {who} said met, the judge said not met: {_answers(against['false_not_met'])}",
        ]
    return lines


def _answers(rate: wording.Figure) -> str:
    return wording.errors(rate) + (" answers" if rate else "")
