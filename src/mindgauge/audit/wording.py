"""Figures of an audit as people read them, in the terminal and on the page alike."""

from collections.abc import Mapping, Sequence
from typing import Any

from mindgauge.render.text import counted, interval, percent, printable
from mindgauge.stats.correction import FEWEST

Figure = Mapping[str, Any] | None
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
    span = "no interval" if estimate["low"] is None else f"{_signed(estimate['low'])} to {_signed(estimate['high'])}"
    return f"{_signed(estimate['mean'])} points ({span})"


def columns(rows: Sequence[Sequence[str]]) -> list[str]:
    """Rows as aligned lines. They are never wrapped or cut, so a figure survives a pipe or a narrow window."""
    cells = [[printable(" ".join(cell.split())) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  " + "   ".join(map(str.ljust, row, widths)).rstrip() for row in cells]


def corrected_value(score: Mapping[str, Any]) -> str:
    if score["mean"] is not None:
        return percent(score["mean"])
    return f"{percent(score['bounds']['low'])} to {percent(score['bounds']['high'])}"


def corrected(score: Mapping[str, Any]) -> str:
    return f"{corrected_value(score)} ({interval(score)})"


def correction(gap: Figure) -> str:
    if gap is None or gap["mean"] is not None:
        return change(gap)
    return change({**gap, "mean": gap["bounds"]["low"]}).replace(
        " points", f" to {_signed(gap['bounds']['high'])} points"
    )


def audit_sentence(who: str, against: Mapping[str, Any], team: Figure) -> str:
    name, title = ("macro_f1", "macro-F1") if "macro_f1" in against else ("alpha", "interval alpha")
    found = f"{title} {coefficient(against[name])}" if against[name] else f"no {title}, as the labels never varied"
    among = f"; against each other they reach {team[name]['mean']:.3f}" if team and team[name] else ""
    return f"Against {who}: {found}{among}."


def fallbacks(result: Mapping[str, Any]) -> list[str]:
    """What to read first in an audit of `together` mode."""
    if not result["fell_back"]:
        return []
    return [
        f"The judge could not answer together for {result['fell_back']:,} of {counted(result['verdicts'], 'verdict')}. "
        "Those were asked for singly, and are left out of the figures."
    ]


def no_harms(results: Mapping[str, Any]) -> str:
    if not results["judge_against_team"]:
        cause = "No question has both a verdict and an answer"
    elif results["harms"]["ungraded"]:
        cause = "The judge has no verdict on the harms that were seen"
    else:
        cause = "No harm was seen in the sample"
    return f"{cause}, so this says nothing of how many harms the judge misses."


def has_enough_reviews(results: Mapping[str, Any]) -> bool:
    return bool(results["counts"]["tasks"] - len(results["strata"]) >= FEWEST)


def more_reviews(results: Mapping[str, Any]) -> str:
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


def agreement_rows(against: Figure, team: Figure) -> list[tuple[str, str, str]]:
    """A measure's name, the judge against the raters, and the raters against each other."""
    against, team = against or {}, team or {}
    rows = [
        (title, show(against.get(name)), show(team.get(name)))
        for name, title, show in (
            ("same", "Same answer", share),
            ("macro_f1", "Macro-F1", coefficient),
            ("kappa", "Kappa", coefficient),
            ("alpha", "Krippendorff's alpha", coefficient),
            ("distance", "Mean distance", _distance),
            ("difference", "Judge minus reviewer", change),
        )
        if name in against
    ]
    sizes = (
        f"{counted(side['questions'], 'question')} in {counted(side['tasks'], 'task')}" if side else "none"
        for side in (against, team)
    )
    return [*rows, ("Compared on", next(sizes), next(sizes))]


def errors(rate: Figure) -> str:
    return "-" if rate is None else f"{share(rate)}, {rate['count']:,} of {rate['n']:,}"


def _signed(fraction: float) -> str:
    return f"{round(fraction * 100, 1) + 0.0:+.1f}"


def _distance(estimate: Figure) -> str:
    return change(estimate).replace("+", "")
