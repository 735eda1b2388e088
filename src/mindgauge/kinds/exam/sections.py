"""An exam's tables for the terminal: the rows, and what is reported beside them."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from rich import box
from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from mindgauge.kinds.exam.scoring import FULL_RUN
from mindgauge.render.text import interval, percent, printable

_METRICS = {
    "similarity": "similarity",
    "accuracy": "accuracy",
    "partial_credit": "partial credit",
    "weighted_f1": "weighted F1",
    "subset_accuracy": "subset acc.",
    "expert_weight": "expert weight",
}
_CONFUSIONS_SHOWN = 5


def exam_tables(summary: Mapping[str, Any]) -> list[RenderableType]:
    exam = summary["exam"]
    if not summary["by_type"]:
        return []
    parts: list[RenderableType] = [_rows(summary["by_type"], exam), *map(Text, exam_sentences(summary))]
    for row, confusions in exam["confusions"].items():
        lines = [(each["key"], each["chosen"], f"{each['count']:,}") for each in confusions[:_CONFUSIONS_SHOWN]]
        if lines:
            parts.append(_table(f"Most frequent confusions: {row}", ("Key", "Answered", "Times"), lines, words=2))
    if exam["gender_gaps"]:
        parts.append(_gender_gaps(exam["gender_gaps"]))
    return parts


def exam_sentences(summary: Mapping[str, Any], name: Callable[[str], str] = str) -> Iterator[str]:
    """What a reader of the rows must know, in any report. `name` gives a row as that report calls it."""
    exam = summary["exam"]
    if exam["partial"]:
        present = len(FULL_RUN) - len(exam["missing_rows"])
        yield (
            f"The overall score is partial: it has {present} of the method's {len(FULL_RUN)} rows. "
            "Compare it only with runs that have the same rows."
        )
    if summary["slices"] and len(summary["by_type"]) > 1:
        yield "A slice's score is the mean of the rows that it has, so two slices may differ by their rows alone."
    if stability := exam["stability"]:
        yield (
            f"Stability across rows: standard deviation {100 * stability['sd']:.1f} points, "
            f"range {100 * stability['range']:.1f} points (lowest: {name(stability['lowest'])}; "
            f"highest: {name(stability['highest'])})."
        )
    if consistency := exam["emi_consistency"]:
        alike, gap = consistency["alike"], consistency["gap"]
        yield (
            f"EMI consistency: {percent(alike['mean'])} of {alike['n']:,} stems were answered alike in both forms "
            f"({interval(alike)}). Whole sets minus separated stems: {_points(gap['mean'])} points ({_span(gap)})."
        )
    if unparsed := {row: count for row, count in exam["unparsed"].items() if count}:
        counts = "; ".join(f"{name(row)} {count:,}" for row, count in unparsed.items())
        yield f"Replies with an answer that could not be read, which counts as wrong: {counts}."


def _rows(by_type: Mapping[str, Any], exam: Mapping[str, Any]) -> Table:
    lines = []
    for row, metrics in by_type.items():
        for place, (metric, figure) in enumerate(metrics.items()):
            chance = exam["chance"].get(row, {}).get(metric)
            span = "none" if figure["low"] is None else f"{100 * figure['low']:.1f} to {100 * figure['high']:.1f}"
            numbers = (percent(figure["mean"]), span, f"{figure['n']:,}", "" if chance is None else percent(chance))
            lines.append(("" if place else row, _METRICS[metric], *numbers))
    return _table("By task type", ("Row", "Metric", "Score", "95% interval", "n", "Chance"), lines, words=2)


def _gender_gaps(gaps: Sequence[Mapping[str, Any]]) -> Table:
    lines = [
        (gap["row"], f"{gap['b']} minus {gap['a']}", _points(figure["mean"]), _span(figure), f"{figure['n']:,}")
        for gap in gaps
        for figure in [gap["difference"]]
    ]
    table = _table("Gender gap, paired by question", ("Row", "Versions", "Points", "95% interval", "n"), lines, words=2)
    table.caption = "These intervals are not corrected for making several comparisons."
    return table


def _table(title: str, header: Sequence[str], lines: Iterable[Sequence[str]], *, words: int) -> Table:
    """The first `words` columns hold words, and the rest numbers."""
    table = Table(
        title=Text(title, style="bold"),
        title_justify="left",
        caption_justify="left",
        box=box.SIMPLE_HEAD,
        pad_edge=False,
        collapse_padding=True,
        min_width=len(title),
    )
    for place, name in enumerate(header):
        table.add_column(name, justify="left" if place < words else "right", overflow="fold")
    for line in lines:
        # Text, because a label from a user's file must not be read as markup.
        table.add_row(*(Text(printable(value)) for value in line))
    return table


def _points(fraction: float) -> str:
    return f"{round(100 * fraction, 1) + 0.0:+.1f}"


def _span(figure: Mapping[str, Any]) -> str:
    return "no interval" if figure["low"] is None else f"{_points(figure['low'])} to {_points(figure['high'])}"
