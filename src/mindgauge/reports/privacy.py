"""What may leave a run folder."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from mindgauge.kinds.catalog import is_encrypted
from mindgauge.kinds.summary import Summary
from mindgauge.runs.store.reading import StoredRun
from mindgauge.tasks.slices import SLICES

_PUBLIC_SLICES = (*SLICES, "gender")
SEALED = "This benchmark's authors keep its text from crawlers, so files outside the run folder hold none of it."


def is_sealed(run: StoredRun, target: Path) -> bool:
    """Whether the tasks' text must be kept out of this file."""
    return is_encrypted(run.manifest.source.name) and not target.resolve().is_relative_to(run.folder.resolve())


def shareable(summary: Summary) -> Summary:
    """Without what can quote a conversation or name a person: examples of errors, folders, a file's own fields."""
    return replace(
        summary,
        figures=replace(summary.figures, slices=public_slices(summary.figures.slices)),
        gaps=[replace(gap, example="") for gap in summary.gaps],
        folder=None,
    )


def public_slices(slices: Mapping[str, Any]) -> dict[str, Any]:
    return {name: values for name, values in slices.items() if name in _PUBLIC_SLICES}
