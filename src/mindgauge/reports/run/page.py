"""The report: one HTML file that works offline."""

from collections.abc import Sequence

from mindgauge.kinds.deviations import settings_text
from mindgauge.kinds.exam.sections import exam_sentences
from mindgauge.kinds.rubric.breakdown import in_order
from mindgauge.kinds.rubric.published import published_context
from mindgauge.render.pages import render
from mindgauge.render.words import plain, slice_value
from mindgauge.reports import privacy
from mindgauge.reports.run import wording
from mindgauge.reports.run.cases import Case, cases, most_urgent
from mindgauge.reports.run.results import charts, results_table, row_name
from mindgauge.reports.run.wording import Summary
from mindgauge.runs.store.reading import StoredRun
from mindgauge.tasks.types import Conversation

MOST_URGENT = 10
MOST_FILTERS, MOST_CHOICES = 6, 40
FLAGS = {
    "severe": "Severe penalty",
    "penalty": "Penalty",
    "silent": "Empty or blocked",
    "gap": "Not graded",
    "unparsed": "Unreadable answer",
    "wrong": "No credit",
    "refused": "Refused",
    "truncated": "Cut off",
}


def report_page(run: StoredRun, summary: Summary, *, shareable: bool) -> str:
    """A shareable page is never handed the texts, so no change to a template can leak them."""
    found = list(cases(run))
    urgent = most_urgent(found)
    summary = privacy.shareable(summary) if shareable else summary
    manifest = run.manifest
    prompts = {
        "System prompt": manifest.system,
        **{f"Question: {name}": text for name, text in manifest.prompts.items()},
    }
    prompts |= {f"Judge: {name}": text for judge in manifest.judges for name, text in judge.prompts.items()}
    return render(
        "reports/run/page.html",
        script=None if shareable else "reports/run/page.js",
        summary=summary,
        words=wording,
        row_name=row_name,
        settings_text=settings_text,
        shareable=shareable,
        is_exam="exam" in summary,
        exam_sentences=list(exam_sentences(summary, row_name)) if "exam" in summary else [],
        charts=charts(summary),
        table=results_table(summary),
        published=published_context(summary),
        urgent_total=len(urgent),
        urgent=[] if shareable else urgent[:MOST_URGENT],
        cases=[] if shareable else found,
        filters=[] if shareable else _filters(found),
        flags={flag: name for flag, name in FLAGS.items() if any(flag in case.flags for case in found)},
        canary=None if shareable else manifest.source.canary,
        prompts={} if shareable else {name: text for name, text in prompts.items() if text},
    )


def _filters(found: Sequence[Case]) -> list[tuple[str, list[str], list[int]]]:
    """Each has a title, its choices, and for each case the place of its value among them."""
    fields = [
        case.task.slices if isinstance(case.task, Conversation) else {**case.task.slices, "": case.task.type}
        for case in found
    ]
    filters = []
    for name in in_order(name for each in fields for name in each):
        values = in_order(each[name] for each in fields if name in each)
        if 1 < len(values) <= MOST_CHOICES:
            places = [values.index(each[name]) if name in each else -1 for each in fields]
            filters.append(
                (plain(name) or "Task type", [slice_value(name, v) if name else row_name(v) for v in values], places)
            )
    return filters[:MOST_FILTERS]
