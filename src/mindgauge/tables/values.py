"""Names, numbers and yes-or-no values as people type them."""

import math
import re
import unicodedata
from functools import lru_cache

from mindgauge.render.text import fold
from mindgauge.tables.faults import quoted

MISSING = ("nan", "NaN", "<NA>", "null", "NULL", "\\N")
"""How data frames and databases write a missing value into a cell."""
SUMMARIES = frozenset({"total", "totals", "grand_total", "sum", "mean", "average"})
"""What a row that sums up the others is called."""
_SIGNS = str.maketrans({**dict.fromkeys("−–—‒‐‑", "-"), "٫": ".", **dict.fromkeys("\u200b\u200e\u200f\ufeff")})
_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?")
_THOUSANDS_OR_DECIMAL = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_YES = re.compile(r"true|yes|y|t|1|1\.0|wahr|ja|vrai|oui|verdadero|verdadeiro|vero|sí|sim")
_NO = re.compile(r"false|no|n|f|0|0\.0|falsch|nein|faux|non|falso|não")


@lru_cache(maxsize=4096)
def column_key(name: str) -> str:
    """`Task ID`, `task-id` and ` TASK_ID* ` are all `task_id`."""
    # Marks are kept: in Hindi or Thai they tell words apart.
    return "_".join("".join(c if unicodedata.category(c)[0] in "LNM" else " " for c in fold(name)).split())


@lru_cache(maxsize=4096)
def field_name(written: str) -> str:
    """`toolCalls` and `Tool calls` are both `tool_calls`."""
    return column_key(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", written))


def parse_number(value: object) -> float:
    """Reads `5`, `+5`, `−5`, `(5)` and `2,5`. Raises ValueError with a sentence that is fit for a fault."""
    text = unicodedata.normalize("NFKC", str(value)[:200]).translate(_SIGNS).strip().removeprefix("'")
    if text.startswith("(") and text.endswith(")") and text[1].isdigit():
        text = "-" + text[1:-1]
    elif text.endswith("-") and text[0].isdigit():
        text = "-" + text[:-1]
    text = re.sub(r"^([+-])\s+", r"\1", text)
    if value is None or not text:
        raise ValueError("is empty; give a number.")
    if _THOUSANDS_OR_DECIMAL.fullmatch(text):
        raise ValueError(
            f"{quoted(value)} could be {text.replace(',', '.')} or {text.replace(',', '')}. Write one of those."
        )
    if len(text) > 100 or not _NUMBER.fullmatch(text) or not math.isfinite(number := float(text.replace(",", "."))):
        raise ValueError(f"{quoted(value)} is not a number.")
    return number + 0.0


def parse_flag(value: object) -> bool:
    """Reads true, yes and 1, their opposites, and the words that a spreadsheet writes for them in other languages."""
    word = fold(str(value))
    if not _YES.fullmatch(word) and not _NO.fullmatch(word):
        raise ValueError(f"{quoted(value)} is neither true nor false.")
    return bool(_YES.fullmatch(word))


def as_text(value: object) -> str:
    """A plain value as text: None is empty, `7.0` is `7`, True is `true`."""
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value)
