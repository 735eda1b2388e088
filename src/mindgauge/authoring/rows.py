"""What the files that synthesis and consensus write have in common."""

import hashlib
import json
import uuid
from collections.abc import Iterable
from typing import Any

_LINE_BREAKS = {0x85: r"\u0085", 0x2028: r"\u2028", 0x2029: r"\u2029"}
"""Some readers take these for the end of a line."""


def canary_from(text: str) -> str:
    """A string by which the data can be kept out of training, and found where it has leaked."""
    return f"mindgauge-canary:{uuid.UUID(bytes=hashlib.sha256(text.encode()).digest()[:16], version=4)}"


def json_lines(rows: Iterable[dict[str, Any]]) -> str:
    return "".join(json.dumps(row, ensure_ascii=False).translate(_LINE_BREAKS) + "\n" for row in rows)
