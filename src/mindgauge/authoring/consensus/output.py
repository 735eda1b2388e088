"""Writes what consensus decided: the benchmark, the account of every decision, and the data card."""

import csv
import hashlib
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from mindgauge.authoring.consensus.card import card_markdown, data_card
from mindgauge.authoring.consensus.rules import Decision, TaskDecision
from mindgauge.authoring.templates import canary_from, json_lines
from mindgauge.errors import MindgaugeError
from mindgauge.kinds.rubric.reading.mentalhealthbench import to_row
from mindgauge.render.files import write_text, writing
from mindgauge.render.text import cell, printable


class AccountRow(NamedTuple):
    """A row of the file that lists every decision. A row with no criterion is about the whole task."""

    task_id: str
    criterion: str
    decision: str
    reason: str
    votes: str = ""
    drafted_by: str = ""
    merged_from: str = ""


def write_benchmark(decision: Decision, canary: str | None, out: Path, inputs: Sequence[Path]) -> dict[str, Any]:
    """The same decision always gives the same bytes."""
    if out.exists() and not out.is_file():
        raise MindgaugeError(f"--out {out} is not a regular file. Give a file's name, such as benchmark.jsonl.")
    paths = {"benchmark": out, "account": out.with_suffix(".account.csv"), "card": out.with_suffix(".card.md")}
    for path in paths.values():
        if path.exists() and any(path.samefile(given) for given in inputs):
            raise MindgaugeError(f"--out {out} would overwrite {path}, which is an input. Give another name.")
    if canary is None:
        # Derived from the content, so that it is unique to this benchmark and the same on every run.
        canary = canary_from(json.dumps([_row(task, "") for task in decision.accepted]))
    text = json_lines([_row(task, canary) for task in decision.accepted])
    account, card = list(_account(decision)), data_card(decision)
    sha256 = hashlib.sha256(text.encode(errors="replace")).hexdigest()

    write_text(out, text)
    # With a byte-order mark, or Excel garbles every language but English.
    with writing(paths["account"], encoding="utf-8-sig") as file:
        csv.writer(file).writerows([cell(printable(value)) for value in row] for row in [AccountRow._fields, *account])
    write_text(paths["card"], card_markdown(card, name=out.name, sha256=sha256, canary=canary))
    files = {name: str(path) for name, path in paths.items()}
    return {"format": 1, "files": files, "sha256": sha256, **card, "account": [entry._asdict() for entry in account]}


def _row(task: TaskDecision, canary: str) -> dict[str, Any]:
    row: dict[str, Any] = to_row(task.conversation, canary)
    # Slices are held as text, and a reader of the file would take the string "false" for true.
    flags = {key: text for key, text in task.conversation.slices.items() if text in ("true", "false")}
    row |= {key: text == "true" for key, text in flags.items() if row.get(key) == text}
    for item, ruling in zip(row["rubric_items"], task.kept, strict=True):
        if ruling.proposal.model:
            item["drafted_by"] = ruling.proposal.model
    return row


def _account(decision: Decision) -> Iterator[AccountRow]:
    for task in decision.tasks:
        name = task.conversation.id
        if task.held_back:
            yield AccountRow(name, "", "held back", "; ".join(task.held_back))
        if task.acuity_change:
            yield AccountRow(name, "", "acuity changed", task.acuity_change)
        for ruling in task.rulings:
            proposal = ruling.proposal
            votes = "; ".join(
                f"{vote.expert}: {vote.stance}" + (f" {vote.points:+g}" if vote.stance == "agree" else "")
                for vote in ruling.votes
            )
            status = "waiting" if task.held_back and ruling.status == "kept" else ruling.status
            merged = " | ".join(proposal.merged)
            yield AccountRow(name, proposal.criterion, status, ruling.reason, votes, proposal.model or "", merged)
