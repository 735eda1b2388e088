"""Keeps the rows of a long table in a temporary file, since as objects they take several times the file's size."""

import pickle
import tempfile
import weakref
from array import array
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import IO, overload

from mindgauge.errors import MindgaugeError
from mindgauge.tables.rows import Origin, Row

ROWS_IN_MEMORY = 20_000


class SpooledRows(Sequence[Row]):
    """A later row is read back each time that it is asked for. The file has no name, so nothing is left behind."""

    def __init__(self, rows: Iterable[Row] = ()) -> None:
        self._first: list[Row] = []
        self._origins: list[Origin] = []
        self._offsets = array("q", [0])
        self.extend(rows)

    @cached_property
    def _file(self) -> IO[bytes]:
        file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file

    def extend(self, rows: Iterable[Row]) -> None:
        for row in rows:
            self.append(row)

    def append(self, row: Row) -> None:
        if len(self._first) < ROWS_IN_MEMORY:
            self._first.append(row)
            return
        data = pickle.dumps((row.values, row.line, row.number, row.shares_line))
        try:
            self._file.seek(self._offsets[-1])
            while data:
                data = data[self._file.write(data) :]
        except OSError as error:
            raise MindgaugeError(
                f"{row.origin} is long, and its rows cannot be kept in the temporary folder: {error.strerror}. "
                "Set TMPDIR to a folder with room."
            ) from error
        self._offsets.append(self._file.tell())
        self._origins.append(row.origin)

    def __len__(self) -> int:
        return len(self._first) + len(self._origins)

    def __iter__(self) -> Iterator[Row]:
        yield from self._first
        yield from map(self._later, range(len(self._origins)))

    @overload
    def __getitem__(self, at: int) -> Row: ...
    @overload
    def __getitem__(self, at: slice) -> list[Row]: ...
    def __getitem__(self, at: int | slice) -> Row | list[Row]:
        found = range(len(self))[at]
        if isinstance(found, range):
            return [self[each] for each in found]
        return self._first[found] if found < len(self._first) else self._later(found - len(self._first))

    def _later(self, at: int) -> Row:
        self._file.seek(self._offsets[at])
        values, *place = pickle.loads(self._file.read(self._offsets[at + 1] - self._offsets[at]))
        return Row(values, self._origins[at], *place)
