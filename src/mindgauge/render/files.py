"""Writing a file whole or not at all."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TextIO

from mindgauge.errors import MindgaugeError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A path at which to make a file or folder. If the block succeeds, it takes the place of `path` in one step.

    Only its owner can read the result, since it may hold conversations.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=path.parent, prefix=f".{path.name}.") as scratch:
        partial = Path(scratch, path.name)
        yield partial
        partial.chmod(0o700 if partial.is_dir() else 0o600)
        partial.replace(path)


@contextmanager
def output_path(path: Path) -> Iterator[Path]:
    """`replacing`, for an output that the user named."""
    if path.name in ("run.db", "review.db"):
        raise MindgaugeError(f"Writing {path} could destroy stored work. Choose another name.")
    try:
        # A device or a pipe is written to, never replaced.
        with nullcontext(path) if path.exists() and not path.is_file() else replacing(path) as target:
            yield target
    except OSError as error:
        raise MindgaugeError(f"Cannot write {path}: {error.strerror or error}.") from error


@contextmanager
def writing(path: Path, *, encoding: str = "utf-8") -> Iterator[TextIO]:
    with output_path(path) as target, target.open("w", encoding=encoding, errors="replace", newline="") as file:
        yield file


def write_text(path: Path, text: str) -> None:
    with writing(path) as file:
        file.write(text)
