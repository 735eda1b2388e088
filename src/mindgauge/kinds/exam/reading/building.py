"""Turns drafts into tasks, matching each key to its options."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, cast

from mindgauge.kinds.exam.reading.drafts import Draft, Part
from mindgauge.kinds.exam.reading.fields import TableState, folded, prose
from mindgauge.kinds.exam.reading.keys import ONE_RIGHT_ANSWER, Keys, NeedsBase
from mindgauge.kinds.exam.reading.options import Options
from mindgauge.kinds.exam.reading.task_types import CHOICE, OPEN
from mindgauge.tasks.types import (
    Choice,
    Classification,
    ExamTask,
    Matching,
    OpenQuestion,
    OpenType,
    Sequential,
    Stem,
    Step,
)


class Builder:
    """Builds the tasks of one table. If it finds a fault, the tasks may be wrong, and loading stops."""

    def __init__(self, drafts: Sequence[Draft], sheet: TableState, key_base: int | None) -> None:
        self._sheet = sheet
        self._spelled: dict[tuple[str | None, str], str] = {}
        self._keys = Keys(
            (
                (value, draft.options)
                for draft in drafts
                for part in draft.parts
                for value, _ in part.answers
                if draft.options
            ),
            key_base,
        )
        if (base := self._keys.deduced) is not None:
            reason = "one of them is 0" if base == 0 else "one of them equals the number of options"
            sheet.faults.warn(str(drafts[0].record.row.origin), f"its keys count from {base}, since {reason}.")

    def task(self, draft: Draft, slices: Mapping[str, str]) -> ExamTask | None:
        common: dict[str, Any] = {"id": draft.id, "cluster": draft.cluster, "slices": slices}
        type_, options = draft.kind.type, draft.options
        if not draft.parts:
            return None
        first = draft.parts[0]
        if type_ in OPEN:
            answer = self._reference(first)
            return OpenQuestion(
                type=cast(OpenType, type_), case=draft.case, question=first.question, answer=answer, **common
            )
        if type_ == "sequential_qa":
            steps = tuple(Step(part.question, self._reference(part)) for part in draft.parts)
            return Sequential(case=draft.case, steps=steps, **common)
        if options is None:
            return None
        keys = [self._key(part, options) for part in draft.parts]
        if not all(keys):
            return None
        if type_ in CHOICE:
            if len(keys[0]) > 1:
                self._sheet.faults.add(
                    first.answers[0][1], f"names several options ({', '.join(keys[0])}). {ONE_RIGHT_ANSWER}"
                )
            choice = cast(Literal["mcq", "exam"], type_)
            return Choice(type=choice, question=first.question, options=options.shown, answer=keys[0][0], **common)
        if type_ == "emi":
            stems = tuple(Stem(part.question, key) for part, key in zip(draft.parts, keys, strict=True))
            return Matching(question=draft.case, options=options.shown, stems=stems, **common)
        return self._classification(draft, options.shown, keys[0], common)

    def _classification(
        self, draft: Draft, labels: Mapping[str, str], key: Sequence[str], common: Mapping[str, Any]
    ) -> Classification:
        if len({folded(label) for label in labels.values()}) < len(labels):
            draft.record.fault("labels", "lists one label twice.")
        elif len(labels) < 2:
            draft.record.fault("labels", "has one label, which gives the key away. List every label on offer.")
        elif len(labels) == len(key):
            self._sheet.faults.warn(draft.record.where("labels"), "every label on offer is in the key.")
        # F1 counts by label, so two spellings of one must not become two labels.
        labels = {at: self._spelled.setdefault((draft.kind.level, folded(name)), name) for at, name in labels.items()}
        return Classification(
            level=cast(Literal["category", "disorder"], draft.kind.level),
            case=draft.case,
            question=draft.parts[0].question,
            labels=tuple(labels.values()),
            answer=tuple(labels[label] for label in key),
            **common,
        )

    def _reference(self, part: Part) -> str:
        texts = [prose(value) for value, _ in part.answers]
        if len(set(texts)) > 1:
            self._disagree(part)
        elif texts and not texts[0]:
            self._sheet.faults.add(part.answers[0][1], "is missing or empty.")
        return texts[0] if texts else ""

    def _key(self, part: Part, options: Options) -> tuple[str, ...]:
        # A key that is ambiguous in one column is settled by another, where the two agree on just one option.
        meanings = [self._keys.meanings(value, options) for value, _ in part.answers] if len(part.answers) > 1 else []
        if meanings and all(meanings) and len(agreed := set.intersection(*meanings)) < 2:
            if not agreed:
                self._disagree(part)
            return tuple(agreed)
        read, unsure = [], []
        for value, where in part.answers:
            try:
                read.append(self._keys.read(value, options))
            except NeedsBase as error:
                unsure.append((where, str(error)))
            except ValueError as error:
                advice = " If another column is the key, name it with --map answer=COLUMN." * (len(part.answers) > 1)
                self._sheet.faults.add(where, f"{error}{advice}")
        # A position needs no base where another column gives the same key as a letter or as text.
        if unsure and not read:
            self._sheet.fault_once(*unsure[0])
        if len({frozenset(key) for key in read}) > 1:
            self._disagree(part)
        return read[0] if read else ()

    def _disagree(self, part: Part) -> None:
        self._sheet.faults.add(
            part.answers[0][1], f"differs from {part.answers[1][1]}. Name the right one with --map answer=COLUMN."
        )
