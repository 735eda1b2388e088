"""Figures of an audit as people read them, in the terminal and on the page alike."""

from collections.abc import Mapping, Sequence
from textwrap import shorten
from typing import Any

from mindgauge.audit.comparison import FAR_APART
from mindgauge.render.text import counted, interval, percent, printable, signed, signed_interval

Result = Mapping[str, Any]
Figure = Result | None
INTERVALS = "In brackets: 95% intervals, clustered by task."


def coefficient(estimate: Figure) -> str:
    """A figure such as alpha or macro-F1, which is quoted as a decimal."""
    if estimate is None:
        return "-"
    span = "no interval" if estimate["low"] is None else f"{estimate['low']:.3f} to {estimate['high']:.3f}"
    return f"{estimate['mean']:.3f} ({span})"


def share(estimate: Figure) -> str:
    return "-" if estimate is None else f"{percent(estimate['mean'])} ({interval(estimate)})"


def change(estimate: Figure) -> str:
    """A difference of two fractions, in percentage points."""
    if estimate is None:
        return "-"
    return f"{signed(estimate['mean'])} points ({signed_interval(estimate)})"


def columns(rows: Sequence[Sequence[str]]) -> list[str]:
    """Rows as aligned lines. They are never wrapped or cut, so a figure survives a pipe or a narrow window."""
    cells = [[printable(" ".join(cell.split())) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  " + "   ".join(map(str.ljust, row, widths)).rstrip() for row in cells]


def corrected_value(score: Result) -> str:
    if score["mean"] is not None:
        return percent(score["mean"])
    return f"{percent(score['bounds']['low'])} to {percent(score['bounds']['high'])}"


def corrected(score: Figure) -> str:
    return "-" if score is None else f"{corrected_value(score)} ({interval(score)})"


def correction(gap: Figure) -> str:
    if gap is None or gap["mean"] is not None:
        return change(gap)
    return change({**gap, "mean": gap["bounds"]["low"]}).replace(
        " points", f" to {signed(gap['bounds']['high'])} points"
    )


def audit_sentence(who: str, against: Result, team: Figure) -> str:
    name = "alpha" if "alpha" in against else "macro_f1"
    title = "macro-F1" if name == "macro_f1" else "interval alpha" if "distance" in against else "alpha"
    found = f"{title} {coefficient(against[name])}" if against[name] else f"no {title}, as the labels never varied"
    among = f"; against each other they reach {team[name]['mean']:.3f}" if team and team[name] else ""
    return f"Against {who}: {found}{among}."


def how_often(side: Figure) -> Figure:
    """The share of pairs that agree: with the same answer, or with ratings that are close."""
    return side and (side.get("same") or side["close"])


def agreement_rows(against: Figure, team: Figure, who: str) -> list[Sequence[str]]:
    """After the heading: a measure's name, the judge against the raters, and the raters against each other."""
    against, team = against or {}, team or {}
    rows = [
        (title, show(against.get(name)), show(team.get(name)))
        for name, title, show in (
            ("same", "Same answer", share),
            ("close", f"Within {FAR_APART} points", share),
            ("macro_f1", "Macro-F1", coefficient),
            ("kappa", "Kappa", coefficient),
            ("alpha", "Krippendorff's alpha", coefficient),
            ("distance", "Mean distance", _distance),
            ("difference", "Judge minus reviewer", change),
        )
        if name in against
    ]
    sizes = (
        f"{counted(side['questions'], 'question')} in {counted(side['replies'], 'task')}" if side else "none"
        for side in (against, team)
    )
    heading = ("", f"Judge against {who}", f"{who.capitalize()} against each other")
    return [row if team else row[:2] for row in (heading, *rows, ("Compared on", *sizes))]


def topic_rows(figures: Result, who: str) -> list[Sequence[str]]:
    """A heading, and a row for each dimension or standing criterion. Dimensions also have their alpha."""
    rows: list[Sequence[str]] = []
    for topic, own in figures["topics"].items():
        against, team, harms = own["judge_against_team"] or {}, own["team_against_itself"] or {}, own["harms"]
        cells = {"Judge agrees": share(against.get("same"))}
        if figures["team_against_itself"]:
            cells[f"{who.capitalize()} agree"] = share(team.get("same"))
        if "alpha" in figures["judge_against_team"]:
            cells["Judge's alpha"], cells["Their alpha"] = (coefficient(side.get("alpha")) for side in (against, team))
        cells["Harms missed"] = f"{harms['missed']:,} of {harms['seen']:,}" if harms["seen"] else "-"
        cells["Tasks"] = f"{against.get('questions', 0):,}"
        rows += [*[["", *cells]] * (not rows), [topic, *cells.values()]]
    return rows


def errors(rate: Figure) -> str:
    return "-" if rate is None else f"{share(rate)}, {rate['count']:,} of {rate['n']:,}"


def _distance(estimate: Figure) -> str:
    return change(estimate).replace("+", "")


def with_cautions(lines: Sequence[str], result: Result, unit: str = "task") -> str:
    deviations = [f"Deviation: {deviation}" for deviation in result["deviations"]]
    return "\n".join([*lines, "", INTERVALS.replace("task", unit), *deviations, *result["notes"]])


def agreement_lines(against: Figure, team: Figure, who: str) -> list[str]:
    lines = columns(agreement_rows(against, team, who))
    if against and "false_met" in against:
        lines += [
            "",
            f"Where {who} said not met, the judge said met: {_answers(against['false_met'])}",
            f"Where {who} said met, the judge said not met: {_answers(against['false_not_met'])}",
        ]
    return lines


def topic_lines(figures: Result, who: str) -> list[str]:
    rows = topic_rows(figures, who) if figures["judge_against_team"] else []
    return ["", *columns([[shorten(name, 48, placeholder="..."), *rest] for name, *rest in rows])] if rows else []


def pooled_lines(figures: Result, who: str) -> list[str]:
    if not (pooled := figures["pooled"]):
        return []
    return [
        f"On the same ratings, the judge gives a score of {share(pooled['judge'])}, and {who} {share(pooled['team'])}. "
        f"Judge minus {who}: {change(pooled['difference'])}."
    ]


def _answers(rate: Figure) -> str:
    return errors(rate) + (" answers" if rate else "")
