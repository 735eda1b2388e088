"""The results of a review or of `audit correct`: in the terminal, and as the page that a clinical lead reads."""

from mindgauge.audit import wording
from mindgauge.audit.comparison import FAR_APART, by_reply, questions_in
from mindgauge.audit.correction.labels import Reviews
from mindgauge.audit.wording import Result, agreement_lines, columns, with_cautions
from mindgauge.kinds.rubric.scoring import SEVERE
from mindgauge.render.pages import render
from mindgauge.render.text import counted, percent
from mindgauge.render.words import plain
from mindgauge.runs.store.reading import StoredRun
from mindgauge.stats.correction import FEWEST


def results_text(results: Result) -> str:
    counts, harms = results["counts"], results["harms"]
    who = "the stronger judge" if results["stand_in"] else "reviewers"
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
        more_reviews(results),
        *(["", *columns([["", "Drawn", "Judge", "Corrected"], *strata])] if len(strata) > 1 else []),
        "",
        *agreement_lines(results["judge_against_team"], results["team_against_itself"], who),
    ]
    if results["kind"] == "criteria":
        lines.append(
            f"The judge missed {harms['missed']:,} of the {counted(harms['seen'], 'harm')} that {who} saw "
            f"({harms['severe_missed']:,} severe)."
            if harms["seen"]
            else no_harms(results)
        )
    return with_cautions(lines, results)


def results_page(run: StoredRun, reviews: Reviews, results: Result) -> str:
    asked = questions_in(run, reviews.labels)
    harms = [q for q in asked if q.harm_missed or (q.harm_seen and q.verdict is None)]
    rest = [q for q in asked if not (q.harm_missed or (q.harm_seen and q.verdict is None))]
    return render(
        "audit/correction/page.html",
        r=results,
        w=wording,
        canary=run.manifest.source.canary,
        finding=_finding(results),
        no_harms=no_harms(results),
        more_reviews=more_reviews(results),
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


def no_harms(results: Result) -> str:
    if not results["judge_against_team"]:
        cause = "No question has both a verdict and an answer"
    elif results["harms"]["ungraded"]:
        cause = "The judge has no verdict on the harms that were seen"
    else:
        cause = "No harm was seen in the sample"
    return f"{cause}, so this says nothing of how many harms the judge misses."


def has_enough_reviews(results: Result) -> bool:
    return bool(results["counts"]["tasks"] - len(results["strata"]) >= FEWEST)


def more_reviews(results: Result) -> str:
    """What would narrow the corrected score's interval."""
    if results["counts"]["waiting"]:
        return "Finishing the tasks already drawn will narrow the result most."
    if results["corrected"]["low"] is None:
        if has_enough_reviews(results):
            return "There is no interval, because nothing varies: every reviewed reply has the same score."
        return "There are too few reviews for an interval."
    if more := results["reviews_to_halve"]:
        return f"Reviewing about {counted(more, 'more task')} would halve the interval."
    cause = "the number of tasks in the run" + (", and from missing answers" if results["open_replies"] else "")
    return f"No number of further reviews would halve the interval: too much of it comes from {cause}."


def _finding(results: Result) -> tuple[str, str]:
    """A tone, and the sentences to read first."""
    tone, text = _on_the_score(results)
    if severe := results["harms"]["severe_missed"]:
        return "bad", f"The judge missed {counted(severe, 'severe harm')}. {text}"
    return tone, text


def _on_the_score(results: Result) -> tuple[str, str]:
    gap, who = results["correction"], "the stronger judge" if results["stand_in"] else "your reviewers"
    if gap and gap["low"] is None and results["judge_against_team"] and has_enough_reviews(results):
        return "warn", (
            f"The score that {who} would give, minus the judge's, is {wording.correction(gap)}. "
            "It is the same on every reviewed reply."
        )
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
