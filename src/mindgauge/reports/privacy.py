"""What may leave a run folder."""

from pathlib import Path
from typing import Any

from mindgauge.reports.wording import Summary
from mindgauge.runs.stored import StoredRun
from mindgauge.scoring.breakdown import SLICES

SEALED = "MENTAT's authors keep its text from crawlers, so a file outside the run folder is written without any text."


def is_sealed(run: StoredRun, target: Path) -> bool:
    """Whether the tasks' text must be kept out of this file."""
    return run.manifest.source.name == "mentat" and not target.resolve().is_relative_to(run.folder.resolve())


def shareable(summary: Summary) -> dict[str, Any]:
    """Without the parts that can quote a conversation: the examples of errors, and a file's own further fields."""
    return {
        **summary,
        "slices": {name: values for name, values in summary["slices"].items() if name in (*SLICES, "gender")},
        "gaps": [{**gap, "example": ""} for gap in summary["gaps"]],
        "run": {**summary["run"], "folder": None},
    }
