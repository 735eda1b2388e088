"""One row for each verdict or answer, for pandas or R. A gap is an empty value, never a zero."""

import csv
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mindgauge.errors import MindgaugeError
from mindgauge.kinds.deviations import notes
from mindgauge.kinds.kind import cases_of
from mindgauge.records import Graded, Ungraded
from mindgauge.render.files import writing
from mindgauge.render.text import cell
from mindgauge.runs.store.reading import StoredRun
from mindgauge.tasks.slices import in_order

_TEXTS = ("criterion", "expected", "explanation", "reply", "detail")


def export(run: StoredRun, path: Path, *, with_text: bool = True) -> int:
    """The number of rows written."""
    if path.suffix.lower() not in (".csv", ".jsonl"):
        raise MindgaugeError(f"--to {path}: the name must end in .csv or .jsonl.")
    count = 0
    with writing(path) as file:
        sheet = csv.writer(file)
        for count, row in enumerate(_rows(run), 1):
            kept = {name: value for name, value in row.items() if with_text or name not in _TEXTS}
            if path.suffix.lower() == ".jsonl":
                file.write(json.dumps(kept) + "\n")
                continue
            if count == 1:
                sheet.writerow(map(cell, kept))
            sheet.writerow(cell(value) if isinstance(value, str) else value for value in kept.values())
    return count


def _rows(run: StoredRun) -> Iterator[dict[str, Any]]:
    manifest, slices = run.manifest, in_order(name for task in run.tasks for name in task.slices)
    cautions = " ".join(notes(manifest, run.tasks))
    for case in cases_of(run):
        for answer in case.answers:
            for line in answer.lines:
                judge, mode, repeat = run.verdict_sources.get((answer.key, line.item), (None, None, None))
                row = {
                    "benchmark": manifest.source.name,
                    "model": manifest.model.name,
                    "label": manifest.label,
                    "task_id": case.task.id,
                    "cluster": case.task.unit,
                    "sample": answer.key.sample,
                    "outcome": answer.reply.outcome,
                    "detail": answer.reply.detail,
                    "reply_score": answer.score,
                    **line.columns,
                    "turn": line.turn,
                    "ungraded": line.verdict.gap if isinstance(line.verdict, Ungraded) else None,
                    "probability": line.verdict.probability if isinstance(line.verdict, Graded) else None,
                    "explanation": line.reason,
                    "judge": judge,
                    "judge_mode": mode,
                    "repeat": repeat,
                    "reply": answer.reply.text,
                    "canary": manifest.source.canary,
                    "notes": cautions,
                }
                yield row | {f"slice_{name}" if name in row else name: case.task.slices.get(name) for name in slices}
