"""The report: one HTML file that works offline."""

import base64
import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from mindgauge.kinds.cases import FLAGS, Answer, Line
from mindgauge.kinds.deviations import settings_text
from mindgauge.kinds.kind import cases_of, kind_of
from mindgauge.kinds.summary import Summary
from mindgauge.records import Message
from mindgauge.render.pages import stream
from mindgauge.render.words import plain, row_name, slice_value
from mindgauge.reports.run import wording
from mindgauge.reports.run.findings import Findings, anchor, chief_harms
from mindgauge.reports.run.results import results_table
from mindgauge.runs.store.reading import StoredRun
from mindgauge.tasks.flows import RATING_TITLES
from mindgauge.tasks.slices import in_order
from mindgauge.tasks.turns import Said, numbered

MOST_FILTERS, MOST_CHOICES = 6, 40
MOST_PLAIN_CHARACTERS = 50_000_000
"""Past this, about twice the usual run, each conversation is compressed, and the page's script unpacks it."""


def report_page(run: StoredRun, summary: Summary, findings: Findings, *, shareable: bool) -> Iterator[str]:
    """The page in pieces. A shareable one is never handed the texts, so no change to a template can leak them."""
    manifest = run.manifest
    prompts = {"System prompt": manifest.system} | {f"Question: {name}": t for name, t in manifest.prompts.items()}
    prompts |= {f"Judge: {name}": text for judge in manifest.judges for name, text in judge.prompts.items()}
    prompts |= kind_of(manifest.protocol).further_prompts(manifest)
    flags = {**FLAGS, "severe": summary.sections.severe_name}
    return stream(
        "reports/run/page.html",
        script=None if shareable else "reports/run/page.js",
        summary=summary,
        sections=summary.sections,
        findings=findings,
        words=wording,
        row_name=row_name,
        anchor=anchor,
        chief_harms=chief_harms,
        timeline=_timeline,
        settings_text=settings_text,
        shareable=shareable,
        table=results_table(summary),
        cases=None if shareable else cases_of(run),
        pack=_pack if findings.characters > MOST_PLAIN_CHARACTERS else None,
        filters=_filters(findings.fields),
        flags={flag: name for flag, name in flags.items() if flag in findings.case_flags},
        rating_titles=RATING_TITLES,
        canary=None if shareable else manifest.source.canary,
        prompts={} if shareable else {name: text for name, text in prompts.items() if text},
    )


class _Timeline(NamedTuple):
    context: list[Message]
    """What came scripted with the task, and is shown once for all its samples."""
    steps: list[tuple[Said, list[Line], bool]]
    """Each further message, the harms that it shows, and whether it is the chatbot's first in its turn."""
    elsewhere: list[Line]
    """The harms that belong to no one turn."""


def _timeline(answer: Answer, scripted: bool) -> _Timeline:
    said = numbered(answer.messages, answer.reply, scripted=scripted)
    firsts = {each.turn: each for each in reversed(said) if each.tested}
    harms: dict[int | None, list[Line]] = defaultdict(list)
    for line in answer.harms:
        about_last = line.criterion and not line.criterion.whole
        turn = line.turn or (max(firsts, default=None) if about_last else None)
        harms[turn if turn in firsts else None].append(line)
    steps = [(each, firsts.get(each.turn) is each) for each in said if each.tested or not scripted]
    return _Timeline(
        [each.message for each in said if scripted and not each.tested],
        [(each, harms[each.turn] if is_first else [], is_first) for each, is_first in steps],
        harms[None],
    )


def _pack(markup: str) -> str:
    return base64.b64encode(zlib.compress(markup.encode(errors="replace"))).decode()


def _filters(fields: Sequence[Mapping[str, str]]) -> list[tuple[str, list[str], list[int]]]:
    """Each has a title, its choices, and for each case the place of its value among them."""
    filters = []
    for name in in_order(name for each in fields for name in each):
        values = in_order(each[name] for each in fields if name in each)
        places = [values.index(each[name]) if name in each else -1 for each in fields if len(values) <= MOST_CHOICES]
        if len(set(places)) > 1:
            filters.append((plain(name), [slice_value(name, value) for value in values], places))
    return filters[:MOST_FILTERS]
