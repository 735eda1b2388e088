"""The results of a review or of `audit correct`: in the terminal, and as the page that a clinical lead reads."""

from mindgauge.audit import wording
from mindgauge.audit.comparison import FAR_APART, by_reply, questions_in
from mindgauge.audit.correction.labels import Reviews
from mindgauge.audit.findings import Finding, no_harms, on_the_judge, worst_tone
from mindgauge.audit.wording import Result, agreement_lines, columns, topic_lines, with_cautions
from mindgauge.render.pages import render
from mindgauge.render.text import counted, percent
from mindgauge.render.words import plain, row_name
from mindgauge.runs.store.reading import StoredRun

NARROWS_NOTHING = 0.05
"""A judge that takes less than this share off the interval's width is of no use to the corrected score."""
_LOOSE = 0.5
"""Below this correlation, the judge's weakness is the reason for that."""


def results_text(results: Result) -> str:
    counts, who = results["counts"], "the stronger judge" if results["stand_in"] else "reviewers"
    label, unasked = f" ({results['label']})" if results["label"] else "", counts["nothing_to_review"]
    lines = [
        f"{results['model']}{label} on {results['benchmark']}, judged by {results['judge']}",
        f"{counts['finished'] - unasked:,} of {counted(counts['tasks'], 'task')} reviewed by "
        f"{results['stand_in'] or counted(counts['reviewers'], 'reviewer')}; {counts['skipped']:,} skipped"
        + (f", {unasked:,} with no reply to review" if unasked else ""),
        f"{counted(counts['answers'], 'answer')} to {counted(counts['questions'], 'question')} "
        f"({'replies to rate' if results['kind'] == 'ratings' else results['kind']}); "
        f'"cannot tell": {counted(counts["cannot_tell"], "answer")}',
        "",
        *(finding.text for finding in _findings(results)),
        *[no_harms(results)] * (results["kind"] != "ratings" and not results["harms"]["seen"]),
        "",
        *agreement_lines(results["judge_against_team"], results["team_against_itself"], who),
        *topic_lines(results, who),
        *wording.pooled_lines(results, who),
    ]
    if results["corrected"]:
        scores = [
            ["The judge's score", wording.share(results["judge_score"])],
            ["Corrected" + (" (by a model)" if results["stand_in"] else ""), wording.corrected(results["corrected"])],
            ["Corrected minus judge", wording.correction(results["correction"])],
            ["From the sample alone", wording.corrected(results["reviews_alone"])],
        ]
        lines += ["", *columns(scores), *_advice(results)]
        lines += ["", *columns(_strata(results))] * (len(results["strata"]) > 1)
    return with_cautions(lines, results)


def results_page(run: StoredRun, reviews: Reviews, results: Result) -> str:
    asked, findings = questions_in(run, reviews.labels, reviews.notes), _findings(results)
    harms = [q for q in asked if q.harm_missed or (q.harm_seen and q.verdict is None)]
    rest = [q for q in asked if not (q.harm_missed or (q.harm_seen and q.verdict is None))]
    agreed = [q for q in rest if not (q.dissent or q.raters_split)]
    # The skips come by reviewer, and that order would tell whose they are.
    skips = sorted((skip.task, skip.note) for skip in reviews.skips)
    return render(
        "audit/correction/page.html",
        r=results,
        w=wording,
        canary=run.manifest.source.canary,
        findings=findings,
        tone=worst_tone(findings),
        no_harms=no_harms(results),
        advice=_advice(results) if results["corrected"] else [],
        strata=_strata(results),
        harms=by_reply(run, harms),
        disagreements=by_reply(run, (q for q in rest if q.dissent or q.raters_split)),
        remarks=by_reply(run, (q for q in agreed if q.notes or any(a.note or a.value is None for a in q.labels))),
        skips=skips and [("Task", "Reason"), *skips],
        far_apart=FAR_APART,
    )


def _strata(results: Result) -> list[list[str]]:
    name = row_name if results["kind"] == "ratings" else plain
    return [["", "Drawn", "Judge", "Corrected"]] + [
        [
            name(row["stratum"]),
            f"{row['reviewed']:,} of {row['tasks']:,}",
            wording.share(row["judge_score"]),
            wording.corrected(row["corrected"]),
        ]
        for row in results["strata"]
    ]


def _advice(results: Result) -> list[str]:
    """What the judge adds to the reviews, and what would narrow the corrected score's interval."""
    narrowing, correlation = results["narrowing"], results["judge_correlation"]
    if narrowing is None or results["counts"]["waiting"]:
        return [_more_reviews(results)]
    if narrowing >= NARROWS_NOTHING:
        return [f"The judge's grades make the interval {narrowing:.0%} narrower than that.", _more_reviews(results)]
    text = "The judge's grades narrow nothing here, so the corrected score is only as precise as the sample alone."
    if correlation is not None and correlation < _LOOSE:
        text += f" The judge is too weak for that: its scores correlate with the reviews at {correlation:.2f}."
    return [text, _more_reviews(results)]


def _more_reviews(results: Result) -> str:
    if results["counts"]["waiting"]:
        return "Finishing the tasks already drawn will narrow the result most."
    if results["corrected"]["low"] is None:
        if results["enough_reviews"]:
            return "There is no interval, because nothing varies: every reviewed reply has the same score."
        return "There are too few reviews for an interval."
    if more := results["reviews_to_halve"]:
        return f"Reviewing about {counted(more, 'more task')} would halve the interval."
    cause = "the number of tasks in the run" + (", and from missing answers" if results["open_replies"] else "")
    return f"No number of further reviews would halve the interval: too much of it comes from {cause}."


def _findings(results: Result) -> list[Finding]:
    found = on_the_judge(results, who := "the stronger judge" if results["stand_in"] else "your reviewers")
    return [*found, Finding(*_on_the_score(results, who))] if results["corrected"] else found


def _on_the_score(results: Result, who: str) -> tuple[str, str]:
    gap = results["correction"]
    if gap and gap["low"] is None and results["judge_against_team"] and results["enough_reviews"]:
        return "warn", (
            f"The score that {who} would give, minus the judge's, is {wording.correction(gap)}. "
            "It is the same on every reviewed reply."
        )
    if gap and gap["low"] is None and not results["open_replies"]:
        return "warn", f"Too few replies were reviewed to say whether the judge scores as {who} would."
    if gap is None or gap["low"] is None or not results["judge_against_team"]:
        return "warn", f"Too many answers are missing to say whether the judge scores as {who} would."
    low, high = (percent(abs(gap[end])).removesuffix("%") for end in ("low", "high"))
    if gap["high"] < 0:
        return "bad", f"The judge is more generous than {who}, by {high} to {low} points."
    if gap["low"] > 0:
        return "warn", f"The judge is stricter than {who}, by {low} to {high} points."
    return "", (
        f"The sample does not show the judge to be more generous or stricter than {who}. "
        f"Its score could still be up to {low} points too high, or {high} too low."
    )
