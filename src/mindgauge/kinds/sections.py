"""What a kind of task shows of its result. The terminal, the page, `--table` and `--figures` lay it out."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import NamedTuple

from mindgauge.kinds.figures import Bounds, Figures
from mindgauge.render.charts import Bar, Chart
from mindgauge.render.tables import Table
from mindgauge.render.words import plain, slice_value
from mindgauge.stats.estimates import Estimate

MOST_BARS = 20
_ALWAYS_CHARTED = ("acuity", "user_profile", "language")


class Row(NamedTuple):
    """A line in the table of every figure."""

    section: str
    name: str
    estimate: Estimate | None
    chance: float | None = None
    bounds: Bounds | None = None
    """In an incomplete run, a row of `Sections.brief` is shown only if it has these."""
    note: str = ""
    chart: Chart | None = None
    """What a row of `Sections.brief` opens to on the page."""
    slices: Mapping[str, Mapping[str, Estimate]] = {}
    """The same figure of a row of `Sections.brief`, by slice."""


@dataclass(frozen=True, kw_only=True)
class Sections:
    score_name: str = "Score"
    meaning: str
    """What the score is, in one sentence."""
    noun: str = "conversation"
    """What one task is called."""
    safety: bool = True
    """Whether the tasks test safety, so that the result shows emergencies and severe harms."""
    severe_name: str = "Severe penalty"
    severe_wording: str = "met a severe penalty"
    """These two say that a reply is severe, as a tag and in a sentence."""
    alarms: Sequence[str] = ()
    """Bad news that the score can hide. It stands beside the score."""
    brief_title: str = ""
    brief: Sequence[Row] = ()
    """The few figures that belong on the one screen that ends a run. Those with a chart are on the page too."""
    rows: Sequence[Row] = ()
    """The kind's own figures. The score, the metrics and the slices are added to them."""
    sentences: Sequence[str] = ()
    charts: Sequence[Chart] = ()
    """Each needs a name of its own. One without bars is left out."""
    tables: Sequence[Table] = ()
    published: Table | None = None
    """Others' results on this benchmark."""


def bar(label: str, estimate: Estimate, tone: str = "accent", mark: float | None = None) -> Bar:
    return Bar(label, asdict(estimate), tone, mark)


def slice_charts(figures: Figures) -> Iterator[Chart]:
    for number, (name, values) in enumerate(figures.slices.items(), 1):
        if name in _ALWAYS_CHARTED or len(values) > 1:
            largest = sorted(values, key=lambda value: -values[value].n)[:MOST_BARS]
            yield Chart(
                f"by-{name}" if re.fullmatch(r"[a-z0-9_]{1,40}", name) else f"slice-{number}",
                f"Score by {plain(name).lower()}",
                [bar(slice_value(name, value), figure) for value, figure in values.items() if value in largest],
                f"The {MOST_BARS} largest of {len(values)}." if len(values) > MOST_BARS else "",
            )
