"""Keeps long data in a temporary file, since as objects it takes several times the file's size."""

import pickle
import tempfile
import weakref
from array import array
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, overload

from mindgauge.errors import MindgaugeError
from mindgauge.tables.rows import Origin, Row

ROWS_IN_MEMORY = 20_000
BYTES_IN_MEMORY = 16_000_000


class Spool:
    """Values by their number. Many of them go to a file that has no name, so nothing is left behind."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(BYTES_IN_MEMORY, buffering=0)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._offsets = array("q", [0])

    def add(self, value: object) -> int:
        data = pickle.dumps(value)
        try:
            self._file.seek(self._offsets[-1])
            while data:
                data = data[self._file.write(data) :]
        except OSError as error:
            raise MindgaugeError(
                f"The data is long, and cannot be kept in the temporary folder: {error.strerror}. "
                "Set TMPDIR to a folder with room."
            ) from error
        self._offsets.append(self._file.tell())
        return len(self._offsets) - 2

    def __getitem__(self, number: int) -> Any:
        self._file.seek(self._offsets[number])
        return pickle.loads(self._file.read(self._offsets[number + 1] - self._offsets[number]))


class SpooledRows(Sequence[Row]):
    """A later row is read back each time that it is asked for."""

    def __init__(self, rows: Iterable[Row] = ()) -> None:
        self._first: list[Row] = []
        self._origins: list[Origin] = []
        self._spool = Spool()
        self.extend(rows)

    def extend(self, rows: Iterable[Row]) -> None:
        for row in rows:
            self.append(row)

    def append(self, row: Row) -> None:
        if len(self._first) < ROWS_IN_MEMORY:
            self._first.append(row)
        else:
            self._spool.add((row.values, row.line, row.number, row.shares_line))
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
        values, *place = self._spool[at]
        return Row(values, self._origins[at], *place)
