"""The most that a user's file may hold. Each is well above real use; docs/task-files.md states them."""

from collections.abc import Iterator
from contextlib import contextmanager

from mindgauge.errors import MindgaugeError

MB = 1_000_000
FILE_BYTES = 400 * MB
"""On disk, and again once unpacked."""
WORKBOOK_BYTES = 100 * MB
WORKBOOK_TAGS = 5_000_000
ARCHIVE_MEMBERS = 1_000
LOG_SAMPLES = 200_000
LINE_CHARACTERS = 16 * MB
"""One line or one record. A JSON array on a single line is measured item by item."""
LINES = 5_000_000
ROWS = 1_000_000
CELLS = 10_000_000
JSON_CONTAINERS = 5_000_000
NESTING = 64


def too_large(where: str, what: str) -> MindgaugeError:
    return MindgaugeError(f"{where}: {what}, which is the limit. Check that it is the right file, or split it.")


def too_many_bytes(where: str, verb: str) -> MindgaugeError:
    return too_large(where, f"{verb} more than {FILE_BYTES // MB} MB")


@contextmanager
def within_memory(name: str) -> Iterator[None]:
    """A file inside every limit can still be too much for a small machine."""
    try:
        yield
    except MemoryError:
        raise MindgaugeError(f"{name}: too large for the available memory. Split it into smaller files.") from None
