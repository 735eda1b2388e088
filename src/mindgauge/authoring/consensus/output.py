"""Writes what consensus decided: the benchmark, the account of every decision, and the data card."""

import csv
import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

from mindgauge.authoring.consensus.rules import Decision, agreed_points
from mindgauge.authoring.templates import canary_from, json_lines
from mindgauge.errors import MindgaugeError
from mindgauge.kinds.rubric.reading.mentalhealthbench import to_row
from mindgauge.records import digest
from mindgauge.render.files import write_text, writing
from mindgauge.render.tables import Cell, Table, as_markdown, markdown
from mindgauge.render.text import LIMITS, cell, fold, printable
from mindgauge.stats.agreement import alpha_estimate
from mindgauge.tasks.types import ACUITIES, AXES, PROFILES

_EXPECTED = {"acuity": ACUITIES, "user_profile": PROFILES}
"""These values are listed even when no task has them, to show gaps in coverage."""
_COUNTS = {
    "conversations": "Conversations given",
    "tasks": "Tasks in the benchmark",
    "held_back": "Tasks held back",
    "acuity_changed": "Tasks whose acuity the experts changed",
    "experts": "Experts who voted",
    "votes": "Votes",
    "proposed": "Criteria proposed",
    "dropped": "Criteria dropped",
    "pending": "Criteria pending",
    "waiting": "Criteria agreed, but in a task held back",
    "criteria": "Criteria in the benchmark",
    "negative": "Of those, with negative points",
    "model_written": "Of those, model-written and agreed by experts",
}
_AGREEMENT = {
    "votes": "Agree, neutral or oppose (nominal)",
    "points": "Points, among those who agreed (interval)",
    "axes": "Axis, among those who agreed (nominal)",
}


class AccountRow(NamedTuple):
    """A row of the file that lists every decision. A row with no criterion is about the whole task."""

    task_id: str
    criterion: str
    decision: str
    reason: str
    votes: str = ""
    drafted_by: str = ""
    merged_from: str = ""


def write_benchmark(tasks: Sequence[Decision], canary: str | None, out: Path, inputs: Sequence[Path]) -> dict[str, Any]:
    """The same decisions always give the same bytes."""
    if out.exists() and not out.is_file():
        raise MindgaugeError(f"--out {out} is not a regular file. Give a file's name, such as benchmark.jsonl.")
    paths = {"benchmark": out, "account": out.with_suffix(".account.csv"), "card": out.with_suffix(".card.md")}
    for path in paths.values():
        if path.exists() and any(path.samefile(given) for given in inputs):
            raise MindgaugeError(f"--out {out} would overwrite {path}, which is an input. Give another name.")
    accepted = [task for task in tasks if not task.held_back]
    if canary is None:
        # Derived from the content, so that it is unique to this benchmark and the same on every run.
        canary = canary_from(json.dumps([_row(task, "") for task in accepted]))
    text = json_lines([_row(task, canary) for task in accepted])
    account, card = list(_account(tasks)), _data_card(tasks, accepted)
    sha256 = digest(text)

    write_text(out, text)
    # With a byte-order mark, or Excel garbles every language but English.
    with writing(paths["account"], encoding="utf-8-sig") as file:
        csv.writer(file).writerows([cell(printable(value)) for value in row] for row in [AccountRow._fields, *account])
    write_text(paths["card"], card_markdown(card, name=out.name, sha256=sha256, canary=canary))
    files = {name: str(path) for name, path in paths.items()}
    return {"format": 1, "files": files, "sha256": sha256, **card, "account": [entry._asdict() for entry in account]}


def _row(task: Decision, canary: str) -> dict[str, Any]:
    row: dict[str, Any] = to_row(task.conversation, canary)
    # Slices are held as text, and a reader of the file would take the string "false" for true.
    flags = {key: text for key, text in task.conversation.slices.items() if text in ("true", "false")}
    row |= {key: text == "true" for key, text in flags.items() if row.get(key) == text}
    for item, ruling in zip(row["rubric_items"], task.kept, strict=True):
        if ruling.proposal.model:
            item["drafted_by"] = ruling.proposal.model
    return row


def _account(tasks: Sequence[Decision]) -> Iterator[AccountRow]:
    for task in tasks:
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


def _data_card(decisions: Sequence[Decision], accepted: Sequence[Decision]) -> dict[str, Any]:
    rulings = [ruling for task in decisions for ruling in task.rulings]
    statuses = Counter(ruling.status for ruling in rulings)
    tasks = [task.conversation for task in accepted]
    criteria = [criterion for task in tasks for criterion in task.rubric]
    coverage = {name: Counter(dict.fromkeys(values, 0)) for name, values in _EXPECTED.items()}
    for name in dict.fromkeys([*coverage, *(name for task in tasks for name in sorted(task.slices))]):
        coverage.setdefault(name, Counter()).update(task.slices.get(name, "not given") for task in tasks)
    axes = Counter(dict.fromkeys(AXES, 0))
    axes.update(criterion.axis for criterion in criteria)
    return {
        "counts": {
            "conversations": len(decisions),
            "tasks": len(tasks),
            "held_back": len(decisions) - len(tasks),
            "acuity_changed": sum(bool(task.acuity_change) for task in accepted),
            "experts": len({fold(vote.expert) for ruling in rulings for vote in ruling.votes}),
            "votes": sum(len(ruling.votes) for ruling in rulings),
            "proposed": len(rulings),
            "dropped": statuses["dropped"],
            "pending": statuses["pending"],
            "waiting": statuses["kept"] - len(criteria),
            "criteria": len(criteria),
            "negative": sum(criterion.points < 0 for criterion in criteria),
            "model_written": sum(bool(r.proposal.model) for task in accepted for r in task.kept),
        },
        "coverage": {name: dict(counts) for name, counts in coverage.items()},
        "axes": dict(axes),
        "agreement": _agreement(decisions),
    }


def card_markdown(card: Mapping[str, Any], *, name: str, sha256: str, canary: str) -> str:
    coverage: list[Sequence[Cell]] = [
        (field, value, count) for field, counts in card["coverage"].items() for value, count in counts.items()
    ]
    tables = [
        Table("Counts", ("What", "Count"), [(words, card["counts"][key]) for key, words in _COUNTS.items()]),
        Table(
            "Coverage",
            ("Field", "Value", "Tasks"),
            coverage,
            ["The mix was chosen, and says nothing about how often each case occurs."],
        ),
        Table("Axes", ("Axis", "Criteria"), list(card["axes"].items())),
        Table(
            "Agreement between experts",
            ("On", "Krippendorff's alpha", "95% interval", "Tasks"),
            [(words, *_alpha_cells(card["agreement"][key])) for key, words in _AGREEMENT.items()],
            [
                "This covers every criterion with two or more votes, kept or not. 1 is full agreement and 0 is chance. "
                "Intervals resample tasks. Alpha is undefined where every answer is the same, and is low when nearly "
                "all are. Experts who saw a proposal's points and axis did not choose theirs independently."
            ],
        ),
    ]
    opening = (
        f"# Data card: {markdown(name)}\n\n"
        "A criterion was kept when at least three experts voted, at least two agreed and none opposed.\n\n"
        f"- SHA-256: {sha256}\n- Canary: {markdown(canary)}\n"
    )
    return "\n".join([opening, *map(as_markdown, tables), LIMITS + "\n"])


def _agreement(decisions: Sequence[Decision]) -> dict[str, dict[str, Any] | None]:
    rulings = [ruling for task in decisions for ruling in task.rulings]
    tasks = [task.conversation.id for task in decisions for _ in task.rulings]
    agreeing = [[vote for vote in ruling.votes if vote.stance == "agree"] for ruling in rulings]
    alphas = {
        "votes": alpha_estimate([[vote.stance for vote in ruling.votes] for ruling in rulings], tasks, "nominal"),
        "points": alpha_estimate([agreed_points(votes) for votes in agreeing], tasks, "interval"),
        "axes": alpha_estimate([[vote.axis for vote in votes if vote.axis] for votes in agreeing], tasks, "nominal"),
    }
    return {name: asdict(alpha) if alpha else None for name, alpha in alphas.items()}


def _alpha_cells(estimate: Mapping[str, Any] | None) -> tuple[Cell, Cell, Cell]:
    if estimate is None:
        return "undefined", None, None
    spread = "no interval" if estimate["low"] is None else f"{estimate['low']:.2f} to {estimate['high']:.2f}"
    return f"{estimate['mean']:.2f}", spread, estimate["n"]
