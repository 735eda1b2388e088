"""`--rubric R`: loads a standing rubric or a question flow, by name or from a file, and applies it to tasks."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from mindgauge.errors import MindgaugeError
from mindgauge.kinds.catalog import catalog
from mindgauge.kinds.dialogue.flow.table import flow_table, read_flow
from mindgauge.kinds.dialogue.vera_mh import VERSIONS
from mindgauge.kinds.rubric.reading.spreadsheet import CONVERSATION, CRITERION, POINTS
from mindgauge.kinds.rubric.standing.reading import COLUMNS, SAFEGUARDS, SAFEGUARDS_NOTE, read_standing, with_rubric
from mindgauge.render.text import counted, repair_surrogates
from mindgauge.runs.engine.watch import current_watch
from mindgauge.tables.faults import Faults
from mindgauge.tables.reader import read_table
from mindgauge.tasks.flows import Flow
from mindgauge.tasks.protocols import PROTOCOLS
from mindgauge.tasks.types import Benchmark, Conversation, ProtocolName, StandingRubric


@dataclass(frozen=True)
class FoundFlow:
    flow: Flow
    protocol: ProtocolName = "flow"
    notes: Sequence[str] = ()
    deviations: Sequence[str] = ()


def load_rubric(name: str, faults: Faults, data: str | None = None) -> StandingRubric | FoundFlow:
    """A name wins over a file of that name; `./safeguards` is the file. `data` may hold a catalog flow's files."""
    name = (PROTOCOLS[catalog()[name].protocol].rubric if name in catalog() else None) or name
    if version := VERSIONS.get(name):
        flow, notes, deviations = version.flow(data, current_watch().downloading, faults)
        return FoundFlow(flow, version.name, notes, deviations)
    path = SAFEGUARDS if name == "safeguards" else Path(os.path.expanduser(name))
    if not name or not os.path.exists(path):
        own = f"{name} has criteria for each of its tasks, and no standing rubric. " if name in catalog() else ""
        names = ", ".join(["safeguards", *VERSIONS])
        raise MindgaugeError(f"--rubric {name}: {own}Give a file of criteria or of questions, or one of: {names}.")
    if table := flow_table(path, faults):
        return FoundFlow(read_flow(repair_surrogates(path.name), table, faults))
    table = read_table(path, expect=[CRITERION, POINTS], hints=COLUMNS, faults=faults)
    if table.column(*CONVERSATION):
        raise MindgaugeError(f"{table.origin} holds conversations. A standing rubric is a list of criteria alone.")
    rubric = read_standing(name if path is SAFEGUARDS else repair_surrogates(path.name), table, faults)
    return replace(rubric, notes=(SAFEGUARDS_NOTE,)) if path is SAFEGUARDS else rubric


def data_is_for_rubric(benchmark: object, rubric: str | None) -> bool:
    """Whether `--data` can only mean the files of a catalog flow, since the tasks need no download."""
    entry = catalog().get(benchmark) if isinstance(benchmark, str) else None
    return rubric in VERSIONS and (entry is None or entry.packaged is not None)


def is_rubric(name: str) -> bool:
    """Whether `check` was given a rubric, and not tasks."""
    if name in catalog() or not os.path.isfile(os.path.expanduser(name)):
        return name == "safeguards"
    try:
        if flow_table(Path(name).expanduser(), Faults()):
            return True
        table = read_table(os.path.expanduser(name), expect=[CRITERION], hints=COLUMNS, faults=Faults())
    except MindgaugeError:
        return False
    # Task files and our own exports have criteria too.
    is_other = table.column(*CONVERSATION, "question", "reply_score")
    return not is_other and (not table.column("id") or bool(table.column("scope")))


def describe_rubric(name: str) -> tuple[dict[str, Any], str, str]:
    """What `check` says: as JSON, as text and as a page."""
    from mindgauge.kinds.dialogue.flow.readback import describe_flow
    from mindgauge.kinds.rubric.standing import readback

    found = load_rubric(name, faults := Faults())
    if isinstance(found, FoundFlow):
        return describe_flow(found.flow, found.notes, faults.warnings)
    return readback.describe_rubric(found, faults.warnings)


def add_rubric(
    benchmark: Benchmark, name: str | None, data: str | None
) -> tuple[Benchmark, StandingRubric | None, Flow | None]:
    """With no name, the rubric is that of the tasks' protocol, if it has one."""
    source, faults = benchmark.source, Faults()
    name = PROTOCOLS[source.protocol].rubric if name is None else name
    if name is None:
        return benchmark, None, None
    conversations = [task for task in benchmark.tasks if isinstance(task, Conversation)]
    if not conversations:
        raise MindgaugeError(f"--rubric is for conversations, and {source.name} holds exam questions.")
    rubric = load_rubric(name, faults, data)
    warnings = [*benchmark.warnings, *faults.warnings]
    if isinstance(rubric, FoundFlow):
        return _under_flow(replace(benchmark, warnings=tuple(warnings)), conversations, rubric), None, rubric.flow
    tasks = with_rubric(conversations, rubric, warnings)
    added = f"rubric: {counted(len(rubric.criteria), 'criterion', 'criteria')} of {rubric.name} added to the tasks' own"
    deviations = (*source.deviations, added) if PROTOCOLS[source.protocol].judge_title else source.deviations
    source = replace(source, notes=(*source.notes, *rubric.notes), deviations=deviations)
    if (before := PROTOCOLS[source.protocol]).rubric in VERSIONS:
        other = f"rubric: {rubric.name}, not that of {before.title}"
        source = replace(source, protocol="dialogues", deviations=(*benchmark.source.deviations, other))
    return Benchmark(source, tasks, tuple(warnings)), rubric, None


def _under_flow(benchmark: Benchmark, conversations: Sequence[Conversation], found: FoundFlow) -> Benchmark:
    """A flow has a score of its own, so it takes the place of the tasks' protocol and criteria."""
    source, warnings, name = benchmark.source, benchmark.warnings, found.flow.name
    before, deviations = PROTOCOLS[source.protocol], [*source.deviations, *found.deviations]
    if any(task.rubric for task in conversations):
        warnings += (f"{name} is a question flow, so the tasks' own criteria are not used.",)
    if source.protocol != found.protocol:
        if source.name in catalog() and before.judge_title:
            deviations.append(f"rubric: {name}, not that of {before.title}")
        if found.protocol != "flow":
            deviations.append(f"data: {source.name}, not the published personas of {name}")
    source = replace(
        source,
        protocol="scripted-flow" if before.scripted else found.protocol,
        notes=tuple(dict.fromkeys((*source.notes, *found.notes))),
        deviations=tuple(deviations),
    )
    return Benchmark(source, tuple(replace(task, rubric=()) for task in conversations), warnings)
