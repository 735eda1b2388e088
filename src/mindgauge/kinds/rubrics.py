"""`--rubric R`: from a name or a file to the rubric that judges many conversations."""

import os
from dataclasses import replace
from pathlib import Path

from mindgauge.errors import MindgaugeError
from mindgauge.kinds.catalog import catalog
from mindgauge.kinds.rubric.reading.spreadsheet import CONVERSATION, CRITERION, POINTS
from mindgauge.kinds.rubric.standing.reading import COLUMNS, SAFEGUARDS, SAFEGUARDS_NOTE, read_standing, with_rubric
from mindgauge.render.text import counted, repair_surrogates
from mindgauge.tables.faults import Faults
from mindgauge.tables.reader import read_table
from mindgauge.tasks.protocols import PROTOCOLS
from mindgauge.tasks.types import Benchmark, Conversation, StandingRubric


def load_rubric(name: str, warnings: list[str]) -> StandingRubric:
    """The name `safeguards` wins over a file of that name; `./safeguards` is the file."""
    path, faults = SAFEGUARDS if name == "safeguards" else Path(os.path.expanduser(name)), Faults()
    if not name or not os.path.exists(path):
        own = f"{name} has criteria for each of its tasks, and no standing rubric. " * (name in catalog())
        raise MindgaugeError(f"--rubric {name}: {own}Give a file of criteria, or safeguards.")
    table = read_table(path, expect=[CRITERION, POINTS], hints=COLUMNS, faults=faults)
    if table.column(*CONVERSATION):
        raise MindgaugeError(f"{table.origin} holds conversations. A standing rubric is a list of criteria alone.")
    rubric = read_standing(name if path is SAFEGUARDS else repair_surrogates(path.name), table, faults)
    warnings += faults.warnings
    return replace(rubric, notes=(SAFEGUARDS_NOTE,)) if path is SAFEGUARDS else rubric


def is_rubric(name: str) -> bool:
    """Whether `check` was given a rubric, and not tasks."""
    if name in catalog() or not os.path.isfile(os.path.expanduser(name)):
        return name == "safeguards"
    try:
        table = read_table(os.path.expanduser(name), expect=[CRITERION], hints=COLUMNS, faults=Faults())
    except MindgaugeError:
        return False
    return not table.column(*CONVERSATION, "question") and (not table.column("id") or bool(table.column("scope")))


def add_rubric(benchmark: Benchmark, name: str) -> tuple[Benchmark, StandingRubric]:
    source, warnings = benchmark.source, list(benchmark.warnings)
    conversations = [task for task in benchmark.tasks if isinstance(task, Conversation)]
    if not conversations:
        raise MindgaugeError(f"--rubric is for conversations, and {source.name} holds exam questions.")
    rubric = load_rubric(name, warnings)
    tasks = with_rubric(conversations, rubric, warnings)
    added = f"rubric: {counted(len(rubric.criteria), 'criterion', 'criteria')} of {rubric.name} added to the tasks' own"
    deviations = (*source.deviations, *[added] * bool(PROTOCOLS[source.protocol].judge_title))
    source = replace(source, notes=(*source.notes, *rubric.notes), deviations=deviations)
    return Benchmark(source, tasks, tuple(warnings)), rubric
