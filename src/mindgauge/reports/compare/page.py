"""A comparison as one page that works offline, and as figures."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from mindgauge.kinds.cases import NOT_ASKED
from mindgauge.kinds.exam import requests as exams
from mindgauge.kinds.exam.marking import exam_items
from mindgauge.kinds.rubric.breakdown import task_scores
from mindgauge.kinds.rubric.scoring import reply_score, severe_criteria
from mindgauge.records import HAS_TEXT, Graded, ReplyKey
from mindgauge.render.pages import render
from mindgauge.reports import privacy
from mindgauge.reports.compare import tables
from mindgauge.reports.compare.charts import overview_charts, pair_charts
from mindgauge.reports.compare.tables import Document
from mindgauge.runs.store.reading import StoredRun
from mindgauge.tasks.types import Conversation, ExamTask, Message, Task

MOST_WITH_TEXT = 50
"""For each pair. The rest are listed with their scores."""


@dataclass(frozen=True)
class Shown:
    """One run's column in a side-by-side view."""

    turns: Sequence[tuple[str, str, str | None]]
    """Role, text and label."""
    lead: Sequence[Message] = ()
    """The conversation, where both runs may have seen the same one."""
    verdicts: Sequence[tuple[str, float, str, str]] = ()
    """Each criterion's text and points, the verdict in words, and the judge's reason."""


def comparison_page(comparison: Document, runs: Sequence[StoredRun], *, shareable: bool) -> str:
    """A shareable page is never handed any text, so no slip in the template can leak it."""
    comparison = privacy.shareable_comparison(comparison) if shareable else comparison
    details = [
        {
            "pair": pair,
            "letters": [tables.letter(place) for place in pair["runs"]],
            "names": [comparison["runs"][place]["name"] for place in pair["runs"]],
            "charts": list(pair_charts(pair)),
            "table": tables.parts_table(pair, pair["parts"]),
            "texts": {} if shareable or pair["runs"][0] else _texts(pair, runs),
        }
        for pair in comparison["pairs"]
    ]
    return render(
        "reports/compare/page.html",
        comparison=comparison,
        headline=tables.headline(comparison),
        severe_lines=list(tables.severe_lines(comparison)),
        drop_scores=tables.drop_scores,
        warnings=tables.warnings(comparison),
        provenance=tables.provenance(comparison),
        overview=list(tables.overview(comparison)),
        charts=list(overview_charts(comparison)),
        details=details,
        word_columns=tables.WORD_COLUMNS,
        shareable=shareable,
        canaries=[] if shareable else list(dict.fromkeys(filter(None, (run.manifest.source.canary for run in runs)))),
    )


def comparison_figures(comparison: Document) -> Iterator[tuple[str, str]]:
    """File names and SVG. Each figure carries what a reader must know, since it will travel alone."""
    legend = "; ".join(f"{tables.letter(place)}: {run['name']}" for place, run in enumerate(comparison["runs"]))
    notes = [f"{comparison['benchmark']}. {legend}.", *tables.warnings(comparison), *tables.provenance(comparison)]
    against_first = [chart for pair in comparison["pairs"] if pair["runs"][0] == 0 for chart in pair_charts(pair)]
    for chart in [*overview_charts(comparison), *against_first]:
        yield f"{chart.name}.svg", str(chart.svg(notes))


def _texts(pair: Document, runs: Sequence[StoredRun]) -> dict[str, list[Shown]]:
    both = [(runs[place], {task.id: task for task in runs[place].tasks}) for place in pair["runs"]]
    ids = [drop["task"] for drop in pair["worse"][:MOST_WITH_TEXT]]
    return {id: [_shown(run, tasks[id]) for run, tasks in both] for id in ids}


def _shown(run: StoredRun, task: Task) -> Shown:
    return _conversation(run, task) if isinstance(task, Conversation) else _exam(run, task)


def _conversation(run: StoredRun, task: Conversation) -> Shown:
    """The run's worst sample: one with a severe penalty, or else the lowest score."""
    [scored] = task_scores(run, [task])

    def standing(sample: int) -> tuple[bool, float]:
        met = scored.replies[sample]
        return not severe_criteria(task.rubric, met), reply_score(task.rubric, [bool(m) for m in met], clip=False)

    sample = min(range(len(scored.replies)), key=standing)
    key = ReplyKey(task.id, sample=sample)
    label = "Reply" if len(scored.replies) == 1 else f"Worst of {len(scored.replies)} replies"
    reply = run.replies.get(key, NOT_ASKED)
    words = {True: "met", False: "not met", None: "ungraded"} if reply.outcome in HAS_TEXT else {}
    verdicts = [
        (criterion.text, criterion.points, words.get(met, "not judged"), _reason(run, key, index))
        for index, (criterion, met) in enumerate(zip(task.rubric, scored.replies[sample], strict=True))
    ]
    return Shown([_reply(run, key, label)], reply.transcript or task.messages, verdicts)


def _exam(run: StoredRun, task: ExamTask) -> Shown:
    """Every question of the task in the run's worst sample, each with its key or its reference."""
    marks = [(item, mark) for item in exam_items(run, [task]) for mark in item.marks]
    totals = [sum(m.value or 0 for _, m in marks if m.reply.sample == sample) for sample in range(run.manifest.samples)]
    turns: list[tuple[str, str, str | None]] = []
    earlier: list[str] = []
    for item, mark in marks:
        if mark.reply.sample != totals.index(min(totals)):
            continue
        asked = exams.question(task, mark.reply, earlier[: mark.reply.step]).messages[-1].content
        turns += [("user", asked, "Question"), _reply(run, mark.reply, f"Reply, scored {mark.value:.0%}")]
        earlier.append(run.replies[mark.reply].text)
        if item.key:
            turns.append(("system", " | ".join("; ".join(sorted(labels)) for labels in item.key), "Key"))
        else:
            turns.append(("system", exams.reference(task, mark.reply.step), "Reference"))
        if reason := _reason(run, mark.reply, 0):
            turns.append(("system", reason, "The judge's reason"))
    return Shown(turns)


def _reply(run: StoredRun, key: ReplyKey, label: str) -> tuple[str, str, str]:
    reply = run.replies.get(key, NOT_ASKED)
    return "reply", reply.text, label if reply.outcome == "answered" else f"{label}: {reply.outcome}"


def _reason(run: StoredRun, key: ReplyKey, index: int) -> str:
    verdict = run.verdicts.get((key, index))
    return verdict.explanation if isinstance(verdict, Graded) else ""
