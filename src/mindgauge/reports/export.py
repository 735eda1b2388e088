"""One row for each verdict or answer, for pandas or R. A gap is an empty value, never a zero."""

import csv
import json
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from mindgauge.errors import MindgaugeError
from mindgauge.kinds.cases import Answer
from mindgauge.kinds.kind import kind_of
from mindgauge.kinds.summary import Summary
from mindgauge.records import Graded, Ungraded
from mindgauge.render.files import writing
from mindgauge.render.text import cell
from mindgauge.reports.privacy import is_sealed
from mindgauge.runs.store.reading import StoredRun
from mindgauge.tables.parquet import write_parquet
from mindgauge.tasks.slices import in_order
from mindgauge.tasks.turns import numbered

Row = dict[str, Any]
_TEXTS = ("criterion", "expected", "explanation", "reply", "detail", "events")
_TOKENS = ("input_tokens", "output_tokens", "reasoning_tokens")


def export(runs: Sequence[tuple[StoredRun, Summary]], path: Path) -> int:
    """Gives the number of rows written. Every row has the columns of all the runs."""
    suffix = path.suffix.lower()
    if suffix not in (".csv", ".jsonl", ".parquet"):
        raise MindgaugeError(f"--to {path}: the name must end in .csv, .jsonl or .parquet.")
    each_run = [partial(rows, run, summary, with_text=not is_sealed(run, path)) for run, summary in runs]
    empty = {name: None for its_rows in each_run for name in next(its_rows(), {})}
    every, count = (empty | row for its_rows in each_run for row in its_rows()), 0
    if suffix == ".parquet":
        return write_parquet(every, path)
    with writing(path) as file:
        sheet = csv.writer(file)
        if suffix == ".csv":
            sheet.writerow(map(cell, empty))
        for row in every:
            count += 1
            if suffix == ".csv":
                sheet.writerow(cell(value) if isinstance(value, str) else value for value in row.values())
            else:
                file.write(json.dumps(row) + "\n")
    return count


def rows(run: StoredRun, summary: Summary, *, with_text: bool = True) -> Iterator[Row]:
    """All rows of one run have the same columns, and no value is a list or a dict."""
    manifest, slices = run.manifest, in_order(name for task in run.tasks for name in task.slices)
    of_the_run = {
        "run": str(run.folder.resolve()),
        "benchmark": manifest.source.name,
        "model": manifest.model.name,
        "label": manifest.label,
        "group": manifest.group,
        "settings": _json(dict(manifest.model.params)),
        "system_prompt_hash": manifest.identity()["system prompt"],
        "history": manifest.model.history,
    }
    judge_settings = {judge.spec.name: _json(dict(judge.spec.params)) for judge in manifest.judges}
    kind, cautions = kind_of(manifest.protocol), " ".join(summary.notes)
    for part in run.parts():
        for case in kind.cases(part, part.tasks):
            for answer in case.answers:
                of_the_reply = {
                    "reply": answer.reply.text,
                    "events": _events(answer, manifest.scripted),
                    **_tokens(run, "model", answer, 0),
                }
                for line in answer.lines:
                    judge, mode, repeat = part.verdict_sources.get((answer.key, line.item), (None, None, None))
                    row = {
                        **of_the_run,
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
                        "judge_settings": judge_settings.get(judge or ""),
                        "judge_mode": mode,
                        "repeat": repeat,
                        **{f"judge_{name}": n for name, n in _tokens(run, "judge", answer, line.item).items()},
                        **of_the_reply,
                        **kind.columns(run, answer, line is answer.lines[0]),
                        "canary": manifest.source.canary,
                        "notes": cautions,
                    }
                    own = {f"slice_{name}" if name in row else name: case.task.slices.get(name) for name in slices}
                    yield {name: value for name, value in row.items() if with_text or name not in _TEXTS} | own


def _tokens(run: StoredRun, role: str, answer: Answer, item: int) -> Row:
    return dict(zip(_TOKENS, run.tokens.get((role, answer.key, item), (None, None, None)), strict=True))


def _events(answer: Answer, scripted: bool) -> str | None:
    events = [
        {"turn": said.turn, "name": event.name, "seen": bool(event.text), "text": event.text, "data": event.data}
        for said in numbered(answer.messages, answer.reply, scripted=scripted)
        for event in said.message.events
        if said.tested
    ]
    return _json(events) if events else None


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, sort_keys=True)
