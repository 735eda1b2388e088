"""What may leave a run folder."""

from dataclasses import replace
from pathlib import Path

from mindgauge.kinds.catalog import is_encrypted
from mindgauge.kinds.summary import Summary
from mindgauge.render.text import counted
from mindgauge.runs.store.reading import StoredRun
from mindgauge.tasks.slices import public_slices

SEALED = "This benchmark's authors keep its text from crawlers, so files outside the run folder hold none of it."


def is_sealed(run: StoredRun, target: Path) -> bool:
    """Whether the tasks' text must be kept out of this file."""
    return is_encrypted(run.manifest.source.name) and not target.resolve().is_relative_to(run.folder.resolve())


def shareable_run(run: StoredRun) -> StoredRun:
    """Without what can name a person: the conditions of `--where`, and a file that is named as its one task.

    The public slices that the conditions chose are kept.
    """
    shared = set.intersection(*(set(public_slices(task.slices).items()) for task in run.tasks))
    chosen = "".join(f"; all have {name} {value}" for name, value in sorted(shared))
    hidden = f"{counted(len(run.tasks), 'task')}, chosen by conditions that are left out here{chosen}"
    subsets = dict.fromkeys(hidden if "--where" in subset else subset for subset in run.manifest.subsets)
    source = run.manifest.source
    if any(source.name.startswith(f"{task.id}.") for task in run.tasks):
        source = replace(source, name="a file")
    return replace(run, manifest=replace(run.manifest, subsets=tuple(subsets), source=source))


def shareable(run: StoredRun) -> Summary:
    """Without what can quote a conversation or name a person: examples of errors, folders, a file's own texts."""
    summary = Summary.of(shareable_run(run))
    return replace(
        summary,
        figures=summary.figures.shareable(),
        gaps=[replace(gap, example="") for gap in summary.gaps],
        folder=None,
    )
