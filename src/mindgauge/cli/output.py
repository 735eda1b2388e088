"""Printing, and the exit codes."""

import json
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from mindgauge.render.text import printable

if TYPE_CHECKING:
    from rich.console import Console

GATE_NOT_PASSED, BAD_INPUT, INCOMPLETE = 1, 2, 3


def console(*, stderr: bool = False) -> "Console":
    """A console that reads no markup, so that `[red]` in a user's text is printed as it is."""
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def say(text: str) -> None:
    print(printable(text))


def tell(text: str) -> None:
    """A message on standard error, which leaves standard output to the result."""
    print(printable(text), file=sys.stderr)


def print_json(document: Any) -> None:
    print(json.dumps(document, indent=2, allow_nan=False))


def print_either(document: Any, text: str, as_json: bool) -> None:
    if as_json:
        print_json(document)
    else:
        say(text)


def tell_left_out(folders: Iterable[object]) -> None:
    for folder in folders:
        tell(f"Left out, because it has no reply yet: {folder}")
