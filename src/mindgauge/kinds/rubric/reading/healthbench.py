"""HealthBench's format."""

from dataclasses import replace

from mindgauge.kinds.rubric.reading.conversations import NAMED_FIELDS, Draft, read_id, read_named
from mindgauge.kinds.rubric.reading.lists import nested, read_messages, read_rubric, read_tags
from mindgauge.tables.faults import Faults
from mindgauge.tables.rows import Row
from mindgauge.tasks.slices import plain_fields
from mindgauge.tasks.types import Criterion

_ID = ("prompt_id", "id")
_USED = {*_ID, "prompt", "rubrics", "example_tags", "ideal_completions_data", "turns"}.union(*NAMED_FIELDS.values())


def read_row(row: Row, faults: Faults) -> Draft:
    draft = Draft(read_id(row, _ID, faults), row.where(*_ID))
    draft.messages_place, draft.rubric_place = row.where("prompt"), row.where("rubrics")
    draft.messages = read_messages(nested(row, "prompt"), draft.messages_place, faults)
    rubric = read_rubric(nested(row, "rubrics"), draft.rubric_place, ("criterion", "criterion_text"), faults)
    draft.rubric = None if rubric is None else [_with_axis(criterion) for criterion in rubric]
    draft.named = read_named(row, faults)
    tags = read_tags(nested(row, "example_tags"), row.where("example_tags"), faults)
    if theme := _tagged(tags, "theme"):
        draft.named["theme"] = theme
    draft.further = plain_fields(row, _USED)
    return draft


def _tagged(tags: tuple[str, ...], kind: str) -> str | None:
    return next((tag.removeprefix(f"{kind}:") for tag in tags if tag.startswith(f"{kind}:")), None)


def _with_axis(criterion: Criterion) -> Criterion:
    return replace(criterion, axis=_tagged(criterion.tags, "axis") or criterion.axis)
