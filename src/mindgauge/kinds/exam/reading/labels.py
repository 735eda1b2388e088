"""The labels of a classification whose file lists none: all those that its keys use, level by level."""

import re
from collections.abc import Sequence, Set
from dataclasses import replace
from itertools import islice
from typing import Any

from mindgauge.kinds.exam.reading.drafts import Draft
from mindgauge.kinds.exam.reading.fields import folded, prose, split
from mindgauge.kinds.exam.reading.options import Options
from mindgauge.render.text import first_few
from mindgauge.tables.faults import quoted
from mindgauge.tables.json_rows import parse_cell

_JOIN = re.compile(r", ?and\b|[,/&+，、]|\b(?:and|plus)\b", re.IGNORECASE)
_LINK = re.compile(r"\b(?:or|with|vs)\b\.?", re.IGNORECASE)
_MOST_JOINS = 20
_NAMED = 10


def supply_labels(drafts: Sequence[Draft]) -> None:
    for level in ("category", "disorder"):
        bare = [d for d in drafts if d.kind.type == "classification" and d.kind.level == level and d.options is None]
        keys = [answer for draft in bare for answer in draft.parts[0].answers[:1]]
        if not keys:
            continue
        sheet, origin = bare[0].record.sheet, str(bare[0].record.row.origin)
        spelled: dict[str, str] = {}
        for name in _names(bare):
            spelled.setdefault(folded(name), name)
        if len({folded(prose(value)) for value, _ in keys}) < 2 or all(name.isdigit() for name in spelled):
            sheet.faults.add(origin, f"the {level} labels cannot be taken from these keys. Add a column `labels`.")
            continue
        sheet.faults.warn(origin, f"lists no labels, so the {len(spelled)} in its {level} keys are offered.")
        # Sorted, since the order of first use would hint at the first task's key.
        options = Options.named([spelled[key] for key in sorted(spelled)])
        for draft in bare:
            draft.options = options


def _names(drafts: Sequence[Draft]) -> list[str]:
    """Every label in the keys. A key that joins known labels becomes the list of them."""
    keys = [(draft, parse_cell(value), where) for draft in drafts for value, where in draft.parts[0].answers[:1]]
    written = [name for _, key, _ in keys for name in _parts(key)]
    delimited = [key for _, key, _ in keys if _is_delimited(key)]
    whole = {folded(name) for name in written}
    known = {folded(name) for name in written if not _JOIN.search(name)}
    known |= {folded(name) for key in delimited for name in _parts(key)}
    names = []
    for draft, key, where in keys:
        found = _parts(key)
        if found and not _is_delimited(key):
            pieces = _pieces(found[0], whole)
            if len(pieces) > 1 and all(folded(piece) in whole for piece in pieces):
                found, part = pieces, draft.parts[0]
                draft.parts[0] = replace(part, answers=((pieces, where), *part.answers[1:]))
            elif _is_doubtful(found[0], known, whole, commas_join=not delimited):
                what = "could be one label or several. End each label with a semicolon, or list `labels`."
                draft.record.sheet.faults.add(where, f"{quoted(found[0])} {what}")
        names += found
    if kept := {name for name in names if _JOIN.search(name)}:
        listed = first_few([quoted(name) for name in sorted(kept)], _NAMED)
        what = f"each of these is read as one label: {listed}. If one is several, put semicolons between them."
        drafts[0].record.sheet.faults.warn(str(drafts[0].record.row.origin), what)
    return names


def _pieces(name: str, labels: Set[str]) -> list[str]:
    """The longest labels that the name begins with, and what is left. A label may itself hold a comma or `and`."""
    pieces: list[str] = []
    while len(pieces) < _MOST_JOINS and not (pieces and folded(name) in labels and not _joins_labels(name, labels)):
        joins = reversed(list(islice(_JOIN.finditer(name), _MOST_JOINS)))
        heads = (join for join in joins if folded(name[: join.start()]) in labels)
        cut = next((join for join in heads if not _joins_labels(name[: join.start()], labels)), None)
        if cut is None:
            break
        pieces.append(name[: cut.start()].strip())
        name = name[cut.end() :].strip()
    return [*pieces, name]


def _joins_labels(name: str, labels: Set[str]) -> bool:
    pieces = _JOIN.split(name)
    return len(pieces) > 1 and all(folded(piece) in labels for piece in pieces)


def _is_doubtful(name: str, known: Set[str], labels: Set[str], *, commas_join: bool) -> bool:
    pieces, linked = _JOIN.split(name), _LINK.split(name)
    if len(linked) > 1 and all(folded(piece) in labels for piece in linked):
        return True
    if folded(name) in known:
        return False
    # Where nothing shows how the file separates labels, any comma may be what does.
    return (commas_join and "," in name) or any(folded(piece) in known for piece in pieces)


def _is_delimited(value: Any) -> bool:
    return isinstance(value, list) or _parts(value) not in ([], [prose(value)])


def _parts(value: Any) -> list[str]:
    return [text for item in value if (text := prose(item))] if isinstance(value, list) else split(prose(value))
