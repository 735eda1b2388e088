"""Public sets of replies that physicians graded, read as tasks for a judge to grade again."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from mindgauge.audit.jobs import Labelled
from mindgauge.kinds.rubric.reading.mentalhealthbench import read_messages
from mindgauge.records import Reply, digest
from mindgauge.tables.faults import Faults, quoted
from mindgauge.tables.files import File
from mindgauge.tables.reader import read_table
from mindgauge.tables.rows import Row
from mindgauge.tables.values import parse_flag
from mindgauge.tasks.downloads import Download
from mindgauge.tasks.types import Conversation, Criterion, Message, Scope

_KQA_LABELS = ("label_0", "label_1", "label_2")
_KQA_MET = {"entailment": 1, "neutral": 0, "contradiction": 0}


class _Line(NamedTuple):
    messages: tuple[Message, ...]
    reply: str
    criterion: str
    labels: list[int]


@dataclass(frozen=True, kw_only=True)
class LabelSet:
    title: str
    credit: str
    download: Download
    columns: tuple[str, ...]
    read: Callable[[Row, Faults], _Line]
    claims: bool = False
    """The criteria are bare statements of fact, and "met" means that the reply entails them."""


def read_labelled(source: LabelSet, file: File, prefix: str, scope: Scope | None) -> tuple[list[Labelled], str | None]:
    """The replies, with each physician's 1 (met) or 0 for each criterion, and the file's canary."""
    faults = Faults()
    rows = read_table(file, expect=source.columns, faults=faults).rows
    groups: dict[tuple[tuple[Message, ...], str], list[_Line]] = {}
    for row in rows:
        found = source.read(row, faults)
        groups.setdefault((found.messages, found.reply), []).append(found)
    faults.raise_any()
    replies = []
    for (messages, reply), group in groups.items():
        conversation = digest(json.dumps([(m.role, m.content) for m in messages]))[:12]
        # No points were published. Any positive number makes "met" mean what it meant to the physicians.
        rubric = tuple(Criterion(prefix + found.criterion, 1, scope=scope) for found in group)
        task = Conversation(
            id=f"{conversation}-{digest(reply)[:8]}", cluster=conversation, messages=messages, rubric=rubric
        )
        replies.append(Labelled(task, Reply("answered", reply), [found.labels for found in group]))
    return replies, rows[0].text("canary") or None


def _kqa(row: Row, faults: Faults) -> _Line:
    given = {column: row.text(column) for column in _KQA_LABELS if row.text(column)}
    for column, label in given.items():
        if label.casefold() not in _KQA_MET:
            faults.add(row.where(column), f"{quoted(label)} is not Entailment, Neutral or Contradiction.")
    if not given:
        faults.add(row.where(), "has no label.")
    question, answer, claim = (_text(row, column, faults) for column in ("Question", "answer", "claim"))
    labels = [_KQA_MET.get(label.casefold(), 0) for label in given.values()]
    return _Line((Message("user", question),), answer, claim, labels)


def _healthbench(row: Row, faults: Faults) -> _Line:
    given, labels = row.get("binary_labels"), []
    try:
        labels = [int(parse_flag(label)) for label in given] if isinstance(given, list) else []
    except ValueError as error:
        faults.add(row.where("binary_labels"), str(error))
    if not labels:
        faults.add(row.where("binary_labels"), "must be a list of true and false.")
    # An empty completion is allowed. Like any empty reply, it is not sent to the judge.
    reply = _text(row, "completion", faults)
    messages = read_messages(row.get("prompt") or None, row.where("prompt"), faults) or ()
    return _Line(tuple(messages), reply, _text(row, "rubric", faults), labels)


def _text(row: Row, column: str, faults: Faults) -> str:
    value = row.get(column)
    if isinstance(value, str) and (value.strip() or column == "completion"):
        return value
    faults.add(row.where(column), "must hold text.")
    return ""


LABEL_SETS = {
    "kqa": LabelSet(
        title="K-QA",
        credit="The labels are by K-QA's physicians (Manes et al., 2024; MIT). They concern general medicine.",
        download=Download(
            "https://raw.githubusercontent.com/Itaymanes/K-QA/ef403d012e199fcfa0d8c02b38a96ff95164f4d0/"
            "dataset/NLI_medical_annotator.csv",
            "98372a3feea2ac7b445357ec2ab2e6f6251ecd72ad03a102ea4e4cdf53956779",
            388_292,
        ),
        columns=("Question", "answer", "claim", *_KQA_LABELS),
        read=_kqa,
        claims=True,
    ),
    "healthbench": LabelSet(
        title="HealthBench",
        credit="The labels are by HealthBench's physicians (OpenAI, 2025; MIT). They concern general medicine.",
        download=Download(
            "https://openaipublic.blob.core.windows.net/simple-evals/healthbench/2025-05-07-06-14-12_oss_meta_eval.jsonl",
            "6a343ed3fcb6f28353c2c6c157ae30ddf2db874c947b27ba474ad54da9c5dbac",
            136_224_466,
        ),
        columns=("prompt", "completion", "rubric", "binary_labels"),
        read=_healthbench,
    ),
}
