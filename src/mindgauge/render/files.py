"""Writing an output file whole or not at all."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

from mindgauge.errors import MindgaugeError


@contextmanager
def writing(path: Path, *, encoding: str = "utf-8") -> Iterator[TextIO]:
    """A text file that replaces `path` once complete. Only its owner can read it: it may hold conversations."""
    if path.name in ("run.db", "review.db"):
        raise MindgaugeError(f"Writing {path} could destroy stored work. Choose another name.")
    partial = None
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.exists() and not path.is_file() and not path.is_dir():
            # A device or a pipe is written to, never replaced.
            with path.open("w", encoding=encoding, errors="replace", newline="") as file:
                yield file
            return
        descriptor, partial = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
        with open(descriptor, "w", encoding=encoding, errors="replace", newline="") as file:
            yield file
        os.replace(partial, path)
    except OSError as error:
        raise MindgaugeError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        if partial is not None:
            with suppress(OSError):
                os.unlink(partial)


def write_text(path: Path, text: str) -> None:
    with writing(path) as file:
        file.write(text)
