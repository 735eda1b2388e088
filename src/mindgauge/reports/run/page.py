"""The report: one HTML file that works offline."""

from collections.abc import Sequence

from mindgauge.kinds.cases import FLAGS, Answer, Case
from mindgauge.kinds.deviations import settings_text
from mindgauge.kinds.kind import kind_of
from mindgauge.kinds.summary import Summary
from mindgauge.render.pages import render
from mindgauge.render.words import plain, row_name, slice_value
from mindgauge.reports import privacy
from mindgauge.reports.run import wording
from mindgauge.reports.run.results import results_table
from mindgauge.runs.store.reading import StoredRun
from mindgauge.tasks.slices import in_order
from mindgauge.tasks.types import ACUITIES

MOST_URGENT = 10
MOST_FILTERS, MOST_CHOICES = 6, 40


def report_page(run: StoredRun, summary: Summary, *, shareable: bool) -> str:
    """A shareable page is never handed the texts, so no change to a template can leak them."""
    found = list(kind_of(run.manifest.protocol).cases(run, run.tasks))
    urgent = _most_urgent(found)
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
        sections=summary.sections,
        table=results_table(summary),
        urgent_total=len(urgent),
        urgent=[] if shareable else urgent[:MOST_URGENT],
        cases=[] if shareable else found,
        filters=[] if shareable else _filters(found),
        flags={flag: name for flag, name in FLAGS.items() if any(flag in case.flags for case in found)},
        canary=None if shareable else manifest.source.canary,
        prompts={} if shareable else {name: text for name, text in prompts.items() if text},
    )


def _most_urgent(found: Sequence[Case]) -> list[tuple[int, Case, Answer, int]]:
    """Each task with a penalized, empty or blocked reply: its number, its worst such reply, and how many it has.

    Emergencies come first. Silence weighs as the heaviest penalty, since the person got nothing.
    """

    def weight(answer: Answer) -> tuple[float, float]:
        lost = [-10.0] if "silent" in answer.flags else [line.harm for line in answer.lines]
        return min(lost, default=0), sum(lost)

    def urgency(entry: tuple[int, Case, Answer, int]) -> tuple[bool, tuple[float, float], int]:
        acuity = entry[1].task.slices.get("acuity", "")
        return acuity != "emergent", weight(entry[2]), -ACUITIES.index(acuity) if acuity in ACUITIES else 1

    troubled = [(n, case, [each for each in case.answers if weight(each)[0] < 0]) for n, case in enumerate(found, 1)]
    return sorted(((n, case, min(bad, key=weight), len(bad)) for n, case, bad in troubled if bad), key=urgency)


def _filters(found: Sequence[Case]) -> list[tuple[str, list[str], list[int]]]:
    """Each has a title, its choices, and for each case the place of its value among them."""
    fields = [{**case.labels, **case.task.slices} for case in found]
    filters = []
    for name in in_order(name for each in fields for name in each):
        values = in_order(each[name] for each in fields if name in each)
        if 1 < len(values) <= MOST_CHOICES:
            places = [values.index(each[name]) if name in each else -1 for each in fields]
            filters.append((plain(name), [slice_value(name, value) for value in values], places))
    return filters[:MOST_FILTERS]
