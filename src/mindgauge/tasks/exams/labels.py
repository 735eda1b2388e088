"""The labels of a classification whose file lists none: all those that its keys use, level by level."""

from collections.abc import Sequence
from typing import Any

from mindgauge.tasks.exams.cells import folded, prose, split, structure
from mindgauge.tasks.exams.drafts import Draft
from mindgauge.tasks.exams.options import Options
from mindgauge.tasks.faults import quoted


def supply_labels(drafts: Sequence[Draft]) -> None:
    for level in ("category", "disorder"):
        bare = [d for d in drafts if d.kind.type == "classification" and d.kind.level == level and d.options is None]
        keys = [answer for draft in bare for part in draft.parts for answer in part.answers[:1]]
        if not keys:
            continue
        sheet, origin = bare[0].record.sheet, str(bare[0].record.row.origin)
        spelled: dict[str, str] = {}
        for name in _names(keys, bare[0]):
            spelled.setdefault(folded(name), name)
        if len({folded(prose(value)) for value, _ in keys}) < 2 or all(name.isdigit() for name in spelled):
            sheet.faults.add(origin, f"the {level} labels cannot be taken from these keys. Add a column `labels`.")
            continue
        sheet.faults.warn(origin, f"lists no labels, so the {len(spelled)} in its {level} keys are offered.")
        # Sorted, since the order of first use would hint at the first task's key.
        options = Options.named([spelled[key] for key in sorted(spelled)])
        for draft in bare:
            draft.options = options


def _names(keys: Sequence[tuple[Any, str]], draft: Draft) -> list[str]:
    listed = [(structure(value), where) for value, where in keys]
    names = [(name, where) for value, where in listed for name in _parts(value)]
    if any(isinstance(value, list) or _parts(value) != [prose(value)] for value, _ in listed):
        return [name for name, _ in names]
    # Nothing shows how this file separates labels, so a comma may be a separator or part of a name.
    alone = {folded(name) for name, _ in names if "," not in name}
    found = []
    for name, where in names:
        pieces = [piece.strip() for piece in name.split(",")]
        if all(folded(piece) in alone for piece in pieces):
            found += pieces
            continue
        found.append(name)
        draft.record.sheet.faults.add(
            where,
            f"{quoted(name)} could be one label or several. End each label with a semicolon, or list `labels`.",
        )
    return found


def _parts(value: Any) -> list[str]:
    return [text for item in value if (text := prose(item))] if isinstance(value, list) else split(prose(value))
