"""Names the columns that the model will not see, since part of a case may be in one that we do not know."""

import shlex
from collections.abc import Sequence, Set

from mindgauge.kinds.exam.reading.cells import prose
from mindgauge.kinds.exam.reading.drafts import Draft
from mindgauge.kinds.exam.reading.fields import FINDINGS, NAMES, Sheet
from mindgauge.tables.faults import quoted
from mindgauge.tables.values import column_key

_MAY_HOLD_KEY = {"explanation", "rationale", "exp", "reasoning"}.union(*NAMES["answer"])
_OF_THE_CASE = FINDINGS.union({"age", "sex", "gender", "medication", "medications"}, *NAMES["case"])
_OF_THE_FILE = {"topic", "subtopic", "subject", "category", "chapter", "section", "book", "source", "specialty"}


def warn_of_unused(drafts: Sequence[Draft], sheet: Sheet, sliced: Set[str]) -> None:
    records = [draft.record for draft in drafts]
    origin = str(records[0].row.origin)
    case = {column for record in records for column in record.columns("case")}
    findings = (FINDINGS & sheet.used) - _keys(drafts)
    shown = [column for column in sheet.columns if column in case or column_key(column) in findings]
    for column in sheet.columns:
        key = column_key(column)
        if key in sheet.used or "canary" in key:
            continue
        texts = [text for record in records if (text := prose(record.row.values.get(column)))]
        rule = shlex.quote("case=" + ",".join([*shown, column]))
        advice = f"If the model should see it, add --map {rule}."
        if key in sliced:
            if key in _OF_THE_CASE or (key not in _OF_THE_FILE and _reads_like_a_case(texts)):
                sheet.faults.warn(origin, f"column {quoted(column)} is only a slice. {advice}")
        elif texts:
            advice = "It may hold the answer, so the model does not see it." if key in _MAY_HOLD_KEY else advice
            sheet.faults.warn(origin, f"column {quoted(column)} is not used. {advice}")


def _keys(drafts: Sequence[Draft]) -> set[str]:
    return {column_key(column) for draft in drafts for column in draft.record.columns("answer")}


def _reads_like_a_case(texts: Sequence[str]) -> bool:
    """A slice's values are names that repeat. Findings are sentences, or measures that differ from row to row."""
    longest = max(len(text.split()) for text in texts)
    measured = any(character.isdigit() for text in texts for character in text)
    return longest >= 6 or (2 * len(set(texts)) > len(texts) and longest >= 3 - measured)
