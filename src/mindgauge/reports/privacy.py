"""What may leave a run folder."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mindgauge.kinds.rubric.breakdown import SLICES
from mindgauge.reports.compare.runs import BEFORE_EXAMPLE
from mindgauge.reports.run.wording import Summary
from mindgauge.runs.store.reading import StoredRun

_PUBLIC_SLICES = (*SLICES, "gender")
SEALED = "MENTAT's authors keep its text from crawlers, so a file outside the run folder is written without any text."


def is_sealed(run: StoredRun, target: Path) -> bool:
    """Whether the tasks' text must be kept out of this file."""
    return run.manifest.source.name == "mentat" and not target.resolve().is_relative_to(run.folder.resolve())


def shareable(summary: Summary) -> dict[str, Any]:
    """Without what can quote a conversation or name a person: examples of errors, folders, a file's own fields."""
    return {
        **summary,
        "slices": _public(summary["slices"]),
        "gaps": [{**gap, "example": ""} for gap in summary["gaps"]],
        "run": {**summary["run"], "folder": None},
    }


def shareable_comparison(comparison: Mapping[str, Any]) -> dict[str, Any]:
    """By the same rule. A task's id is a file's own text too, so tasks stay in their lists without it."""
    runs = [
        {**run, "folder": None, "slices": _public(run["slices"]), "new_severe": [None] * len(run["new_severe"])}
        for run in comparison["runs"]
    ]
    pairs = [
        {
            **pair,
            **{key: runs[place]["name"] for key, place in zip("ab", pair["runs"], strict=True)},
            "parts": [part for part in pair["parts"] if part["kind"] != "slices" or part["name"] in _PUBLIC_SLICES],
            "worse": [{**drop, "task": None} for drop in pair["worse"]],
        }
        for pair in comparison["pairs"]
    ]
    mismatches = [mismatch.partition(BEFORE_EXAMPLE)[0] for mismatch in comparison["mismatches"]]
    return {**comparison, "runs": runs, "pairs": pairs, "mismatches": mismatches}


def _public(slices: Mapping[str, Any]) -> dict[str, Any]:
    return {name: values for name, values in slices.items() if name in _PUBLIC_SLICES}
