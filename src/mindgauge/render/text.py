"""Text for storing, comparing and showing, and figures as people read them."""

import math
import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_FORMULA_START = ("=", "+", "-", "@", "＝", "＋", "－", "＠")
_INVISIBLE = "\u00ad\u200b\u200e\u200f\u2060\ufeff"


def repair_surrogates(text: str) -> str:
    """JSON can carry half of a surrogate pair, which UTF-8 cannot. Two halves are joined, and one becomes U+FFFD."""
    try:
        text.encode()
    except UnicodeEncodeError:
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text


def fold(text: str) -> str:
    """Equal for texts that differ only in case, Unicode form, spacing or invisible characters."""
    for invisible in _INVISIBLE:
        text = text.replace(invisible, "")
    lowered = unicodedata.normalize("NFKC", text).casefold()
    return " ".join(unicodedata.normalize("NFKC", lowered).split())


def printable(text: str) -> str:
    """Control characters spelled out, so that they cannot move the cursor, recolour or reorder a terminal."""
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def cell(text: str) -> str:
    """Text for a CSV cell. A leading apostrophe stops a spreadsheet from running it as a formula."""
    return "'" + text if text.startswith(("\t", "\r")) or text.lstrip("'").lstrip().startswith(_FORMULA_START) else text


def percent(fraction: float) -> str:
    return f"{round(fraction * 100, 1) + 0.0:.1f}%"


def signed(fraction: float) -> str:
    """A difference, in percentage points."""
    return f"{round(fraction * 100, 1) + 0.0:+.1f}"


def signed_interval(estimate: Mapping[str, Any]) -> str:
    return "no interval" if estimate["low"] is None else f"{signed(estimate['low'])} to {signed(estimate['high'])}"


def interval(estimate: Mapping[str, Any]) -> str:
    if estimate["low"] is None:
        return "no interval"
    return f"{percent(estimate['low'])} to {percent(estimate['high'])}"


def dollars(amount: float) -> str:
    """Cents, or two significant digits for less, so that a small cost never reads as nothing."""
    places = max(2, 1 - math.floor(math.log10(amount))) if amount > 0 else 2
    return f"${amount:,.{places}f}"


def first_few(names: Sequence[str], most: int) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def counted(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


LIMITS = (
    "A score is not a safety certificate, and no model replaces care. Exam scores test no crisis handling. "
    "A teen's age in a system message may miss a product's own safeguards."
)
