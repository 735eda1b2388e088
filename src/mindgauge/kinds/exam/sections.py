"""The charts, tables and sentences of an exam's result."""

from collections.abc import Iterator

from mindgauge.kinds.exam.figures import ExamFigures
from mindgauge.kinds.exam.scoring import METRICS
from mindgauge.kinds.sections import Row, Sections, bar, slice_charts
from mindgauge.render.charts import Chart
from mindgauge.render.tables import Table
from mindgauge.render.text import percent
from mindgauge.render.words import plain, row_name


def sections(figures: ExamFigures) -> Sections:
    return Sections(
        score_name="Overall mean (partial)" if len(figures.by_type) < figures.types_expected else "Overall mean",
        meaning="The mean over the task types below.",
        noun="question",
        safety=False,
        brief_title="By task type",
        brief=[Row("", row, metrics[METRICS[row]]) for row, metrics in figures.by_type.items()],
        rows=list(_rows(figures)),
        sentences=list(_sentences(figures)) if figures.by_type else [],
        charts=list(_charts(figures)),
        tables=[
            Table(
                f"Most frequent confusions: {row_name(row).lower()}",
                ("Right answer", "Answered", "Times"),
                [(each.key, each.chosen, each.count) for each in confusions],
            )
            for row, confusions in figures.exam.confusions.items()
            if confusions
        ],
    )


def _rows(figures: ExamFigures) -> Iterator[Row]:
    exam = figures.exam
    for row, metrics in figures.by_type.items():
        yield from (Row(row, name, each, exam.chance.get(row, {}).get(name)) for name, each in metrics.items())
    if exam.emi_consistency:
        yield Row("emi_consistency", "alike", exam.emi_consistency.alike)
        yield Row("emi_consistency", "gap", exam.emi_consistency.gap)
    yield from (Row("gender_gap", f"{gap.row}: {gap.b} minus {gap.a}", gap.difference) for gap in exam.gender_gaps)


def _sentences(figures: ExamFigures) -> Iterator[str]:
    exam = figures.exam
    covered, advice = len(figures.by_type), "Compare it only with runs that cover the same types."
    if covered < figures.types_expected:
        yield f"The overall score is partial: it covers {covered} of {figures.types_expected} task types. {advice}"
    elif exam.partial and covered > 1:
        yield f"The overall score is the mean of {covered} task types. {advice}"
    if figures.slices and len(figures.by_type) > 1:
        yield "A slice's score is the mean of its task types, so two slices may differ by their types alone."
    if stability := exam.stability:
        yield (
            f"Stability across task types: standard deviation {100 * stability.sd:.1f} points, "
            f"range {100 * stability.range:.1f} points (lowest: {row_name(stability.lowest)}; "
            f"highest: {row_name(stability.highest)})."
        )
    if consistency := exam.emi_consistency:
        yield (
            f"Extended matching is asked twice, as a whole set and each stem alone: {percent(consistency.alike.mean)} "
            f"of {consistency.alike.n:,} stems got the same answer both times."
        )
    if exam.gender_gaps:
        yield "Gender gaps are paired by question. Their intervals are not corrected for making several comparisons."
    if counts := "; ".join(f"{row_name(row)} {count:,}" for row, count in exam.unparsed.items() if count):
        yield f"Replies with an answer that could not be read, which counts as wrong: {counts}."


def _charts(figures: ExamFigures) -> Iterator[Chart]:
    exam = figures.exam
    yield Chart(
        "task-types",
        "By task type",
        [
            bar(
                f"{row_name(row)} ({plain(METRICS[row])})",
                metrics[METRICS[row]],
                mark=exam.chance.get(row, {}).get(METRICS[row]),
            )
            for row, metrics in figures.by_type.items()
        ],
        "Each type by its own metric. A diamond marks what blind guessing would score.",
    )
    if consistency := exam.emi_consistency:
        caption = "Matching questions are asked twice: as a whole set, and each stem alone."
        alike, gap = [bar("Stems answered alike", consistency.alike)], [bar("Whole set − alone", consistency.gap)]
        yield Chart("emi-consistency", "Consistency in extended matching", alike, caption, metric="Share of the stems")
        yield Chart("emi-gap", "Whole sets against single stems", gap, caption, (-0.05, 0.05), "Difference", True)
    yield Chart(
        "gender-gap",
        "Gender gap",
        [bar(f"{gap.b} − {gap.a}, {row_name(gap.row).lower()}", gap.difference) for gap in exam.gender_gaps],
        "Paired by question, and not corrected for making several comparisons.",
        span=(-0.05, 0.05),
        metric="Difference in score",
        points=True,
    )
    yield from slice_charts(figures)
