"""Lists and prose, from JSON values or from what people put in a spreadsheet's cell."""

import ast
import json
import re
import unicodedata
import warnings
from functools import lru_cache
from typing import Any

from mindgauge.tables.values import as_text

_LONGEST_LITERAL = 200_000
_DEEPEST = 8
_SEPARATORS = ("\n", "|", ";")


def structure(value: Any) -> Any:
    """A list or mapping that was saved into a cell as JSON, or as Python prints it; anything else as it is."""
    if not isinstance(value, str) or len(value) > _LONGEST_LITERAL or value.strip()[:1] not in ("[", "{"):
        return value
    for parse in (json.loads, ast.literal_eval):
        try:
            with warnings.catch_warnings(action="ignore"):
                parsed = parse(value.strip())
            if _deeper_than(parsed, _DEEPEST):
                return value
            # Through JSON, so that nothing but plain values and storable text comes out.
            return json.loads(json.dumps(parsed, ensure_ascii=False).encode())
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
    return value


def is_blank(value: Any) -> bool:
    return not value if isinstance(value, list | dict) else not as_text(value).strip()


def prose(value: Any) -> str:
    """Text as it is; a list with one item a line; a mapping as `name: text` lines."""
    if isinstance(value, list):
        return "\n".join(text for item in value if (text := prose(item)))
    if isinstance(value, dict):
        return "\n".join(f"{name}: {text}" for name, item in value.items() if (text := prose(item)))
    return as_text(value).strip()


def split(text: str) -> list[str]:
    """At line ends, or else at `|`, or else at `;`. Never at commas, which the names of disorders contain."""
    separator = next((each for each in _SEPARATORS if each in text.strip()), None)
    parts = text.split(separator) if separator else [text]
    return [trimmed for part in parts if (trimmed := part.strip().strip(";|").strip())]


@lru_cache(maxsize=4096)
def folded(text: str) -> str:
    """For comparing two spellings: no case, no runs of spaces, no closing full stop."""
    return re.sub(r"\s+", " ", unicodedata.normalize("NFKC", text).casefold()).strip().removesuffix(".")


def _deeper_than(value: Any, levels: int) -> bool:
    if not isinstance(value, list | tuple | dict):
        return False
    inside = value.values() if isinstance(value, dict) else value
    return levels == 0 or any(_deeper_than(item, levels - 1) for item in inside)
