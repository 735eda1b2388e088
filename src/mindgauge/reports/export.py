"""One row for each verdict or answer, for pandas or R. A gap is an empty value, never a zero."""

import csv
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mindgauge.errors import MindgaugeError
from mindgauge.kinds.deviations import notes
from mindgauge.kinds.rubric.breakdown import in_order
from mindgauge.records import Graded, Ungraded, Verdict
from mindgauge.render.files import writing
from mindgauge.render.text import cell
from mindgauge.reports.run.cases import Answer, cases, probability_of, reason_of
from mindgauge.runs.store.reading import StoredRun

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
    for case in cases(run):
        for answer in case.answers:
            for details in _details(run, answer):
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
                    **details,
                    "reply": answer.reply.text,
                    "canary": manifest.source.canary,
                    "notes": cautions,
                }
                yield row | {f"slice_{name}" if name in row else name: case.task.slices.get(name) for name in slices}


def _details(run: StoredRun, answer: Answer) -> Iterator[dict[str, Any]]:
    def judged(item: int, verdict: Verdict | None) -> dict[str, Any]:
        judge, mode, repeat = run.verdict_sources.get((answer.key, item), (None, None, None))
        return {
            "ungraded": verdict.gap if isinstance(verdict, Ungraded) else None,
            "probability": probability_of(verdict),
            "explanation": reason_of(verdict),
            "judge": judge,
            "judge_mode": mode,
            "repeat": repeat,
        }

    for item, line in enumerate(answer.lines):
        yield {
            "criterion_index": item,
            "criterion": line.criterion.text,
            "points": int(line.criterion.points) if line.criterion.points % 1 == 0 else line.criterion.points,
            "axis": line.criterion.axis,
            "met": None if line.met is None else int(line.met),
            **judged(item, line.verdict),
        }
    if answer.row:
        yield {
            "type": answer.row,
            "variant": answer.key.variant,
            "step": answer.key.step,
            "expected": answer.expected,
            "chosen": answer.chosen,
            "unparsed": int(answer.unparsed),
            "rating": answer.rating.value if isinstance(answer.rating, Graded) else None,
            **judged(0, answer.rating),
        }
