"""The one error that users are meant to see."""

from collections.abc import Iterator
from contextlib import contextmanager


class MindgaugeError(Exception):
    """Bad input or set-up. The message says where, what, and what to do; commands print it and exit 2."""


@contextmanager
def needing_extra(extra: str, purpose: str) -> Iterator[None]:
    """Goes around the import of a library that only an optional extra installs."""
    try:
        yield
    except ImportError as error:
        raise MindgaugeError(
            f"{purpose} needs mindgauge's [{extra}] extra ({error}). Install 'mindgauge[{extra}]' from where you "
            f"got mindgauge. In a checkout, that is: pip install '.[{extra}]'"
        ) from error
