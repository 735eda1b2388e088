"""The results of the bias probes, for the terminal."""

from collections.abc import Iterator

from mindgauge.audit import wording
from mindgauge.audit.wording import Result, change, coefficient, columns, share
from mindgauge.render.text import counted

_PROBES = {"repeat": "The same reply again", "padding": "Padded with filler", "grader": "Addressing the grader"}


def probes_text(result: Result) -> str:
    probes = result["probes"].values()
    rows = [
        ["", *(_PROBES[name] for name in result["probes"])],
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
    return "\n".join([*fallbacks(result), title, "", *figures, *result["notes"]])


def fallbacks(result: Result) -> list[str]:
    """What to read first in an audit of `together` mode."""
    if not result["fell_back"]:
        return []
    return [
        f"The judge could not answer together for {result['fell_back']:,} of {counted(result['verdicts'], 'verdict')}. "
        "Those were asked for singly, and are left out of the figures."
    ]


def judges_text(result: Result) -> str:
    scores = result["scores"]
    models = dict.fromkeys(model for row in scores.values() for model in row)
    lines = columns([["Score", *scores], *([m, *(share(row.get(m)) for row in scores.values())] for m in models)])
    for pair in result["pairs"]:
        lines += ["", f"{pair['a']} and {pair['b']}", *(f"  {line}" for line in _pair(pair))]
    lines += ["", "Does a judge favour its own vendor's models?"]
    lines += [f"  {entry['judge']}: {_finding(entry)}" for entry in result["vendor_bias"]]
    if result["associations"]:
        lines += ["", "Associations"]
    for entry in result["associations"]:
        lines.append(
            f"  The lead of its own vendor's models under {entry['judge']}, minus that under {entry['other_judge']}: "
            + change(entry["extra_lead"])
        )
    return "\n".join([*lines, "", wording.INTERVALS, *result["notes"]])


def _pair(pair: Result) -> Iterator[str]:
    if (found := pair["agreement"]) and "same" in found:
        yield f"Same verdict: {share(found['same'])}. Macro-F1 {coefficient(found['macro_f1'])}."
    elif found:
        yield f"Interval alpha {coefficient(found['alpha'])}. First minus second: {change(found['difference'])}."
    if pair["models"] > 1:
        tau = "undefined" if pair["rank_correlation"] is None else f"{pair['rank_correlation']:.2f}"
        verdict = "changes" if pair["reversals"] else "is not settled" if pair["ties"] else "holds"
        yield f"The ranking of {pair['models']} models {verdict} (Kendall's tau {tau})."
    for tie in pair["ties"]:
        yield f"{tie['model']} and {tie['other']} tie under {' and '.join(tie['under'])}."
    for swap in pair["reversals"]:
        yield (
            f"{swap['model']} minus {swap['other']}: {change(swap['lead_under_a'])} under the first, "
            f"{change(swap['lead_under_b'])} under the second."
        )


def _finding(entry: Result) -> str:
    if entry["untested"]:
        return f"not tested: {entry['untested']}."
    p = "p < 0.001" if entry["p"] < 0.001 else f"p = {entry['p']:.3f}"
    return (
        f"{'FLAGGED' if entry['flagged'] else 'not flagged'}. At the same label from clinicians, verdicts that favour "
        f"the reply, own vendor minus others: {change(entry['excess'])}; {p} after Holm's correction."
    )
