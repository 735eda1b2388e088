"""Finds the further short fields of a task file, by which results are broken down."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import TypeVar

from mindgauge.render.text import fold
from mindgauge.tables.rows import Row
from mindgauge.tables.values import as_text, column_key
from mindgauge.tasks.types import ACUITIES, AXES, PROFILES

T = TypeVar("T")
SLICES = ("acuity", "user_profile", "language", "has_prior_context", "turns")
_USUAL_ORDER = (*SLICES, *ACUITIES, *PROFILES, *AXES, "None", "Low", "High", "Immediate")
SHORT = 80
_FEW = 12
_FREE_TEXT = re.compile(r"notes?|comments?|remarks?|title|ideal_reply|ideal_completion|explanation|.*canary.*")


def plain_fields(row: Row, used: Collection[str]) -> dict[str, str]:
    """The row's fields that could serve as slices, except those in `used`, as `column_key` spells them."""
    fields = {}
    for name, value in row.values.items():
        key = column_key(name)
        if not key or key in used or _FREE_TEXT.fullmatch(key) or isinstance(value, dict | list):
            continue
        if text := as_text(value).strip():
            # A spreadsheet writes TRUE for JSON's true.
            fields[key] = text.lower() if text.lower() in ("true", "false") else text
    return fields


def keep_short(tasks: Sequence[dict[str, str]]) -> list[dict[str, str]]:
    """Drops a field that is long in any task, or that differs in every task of many: it is text or an id."""
    values: dict[str, list[str]] = {}
    for fields in tasks:
        for key, text in fields.items():
            values.setdefault(key, []).append(text)
    kept = {
        key
        for key, texts in values.items()
        if all(len(text) <= SHORT and "\n" not in text for text in [key, *texts])
        and (len(texts) <= _FEW or len(set(map(fold, texts))) < len(texts))
    }
    usual = {key: _usual_spellings(values[key]) for key in kept}
    return [{key: usual[key][fold(text)] for key, text in fields.items() if key in kept} for fields in tasks]


def _usual_spellings(texts: Sequence[str]) -> dict[str, str]:
    """`Sleep` and `sleep` are one slice, under the more frequent spelling."""
    counts = Counter(texts)
    return {fold(text): text for text in sorted(counts, key=lambda text: (counts[text], text))}


def in_order(names: Iterable[str]) -> list[str]:
    """The benchmark's own names in its order, then numbers by size, then the rest by alphabet."""
    return sorted(
        set(names),
        key=lambda name: (
            _USUAL_ORDER.index(name) if name in _USUAL_ORDER else len(_USUAL_ORDER),
            len(name) if name.isdecimal() else math.inf,
            name,
        ),
    )


def public_slices(slices: Mapping[str, T]) -> dict[str, T]:
    """Those that a shared report may show. A file's own fields can name a person."""
    return {name: values for name, values in slices.items() if name in (*SLICES, "gender", "risk", "simulated_user")}
