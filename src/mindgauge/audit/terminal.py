"""The results of reviews and audits, for the terminal."""

from collections.abc import Mapping
from typing import Any

from mindgauge.audit import wording
from mindgauge.audit.wording import columns
from mindgauge.render.text import counted
from mindgauge.render.words import plain

Result = Mapping[str, Any]


def results_text(results: Result) -> str:
    counts, harms = results["counts"], results["harms"]
    who = "the stand-in" if results["stand_in"] else "reviewers"
    scores = [
        ["The judge's score", wording.share(results["judge_score"])],
        ["Corrected" + (" (by a model)" if results["stand_in"] else ""), wording.corrected(results["corrected"])],
        ["From the sample alone", wording.corrected(results["reviews_alone"])],
    ]
    strata = [
        [plain(row["stratum"]), f"{row['reviewed']:,} of {row['tasks']:,}", wording.share(row["judge_score"])]
        + [wording.corrected(row["corrected"])]
        for row in results["strata"]
    ]
    lines = [
        f"{results['model']} on {results['benchmark']}, judged by {results['judge']}",
        f"{counts['finished']:,} of {counted(counts['tasks'], 'task')} reviewed by "
        f"{results['stand_in'] or counted(counts['reviewers'], 'reviewer')}; {counts['skipped']:,} skipped, "
        f'{counts["cannot_tell"]:,} "cannot tell"',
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
        )
    return "\n".join([*lines, "", "In brackets: 95% intervals, clustered by task.", *results["notes"]])


def agreement_lines(against: Result | None, team: Result | None, who: str) -> list[str]:
    rows = [
        ("", f"Judge against {who}", f"{who.capitalize()} against each other"),
        *wording.agreement_rows(against, team),
    ]
    lines = columns([row if team else row[:2] for row in rows])
    if against and "false_met" in against:
        lines += [
            "",
            f"Where {who} said not met, the judge said met: {wording.errors(against['false_met'])}",
            f"Where {who} said met, the judge said not met: {wording.errors(against['false_not_met'])}",
        ]
    return lines
