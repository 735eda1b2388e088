"""`review.db`: the settings and people of one review, panel or study, and the tables that each of those adds."""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.resources import files
from pathlib import Path
from typing import Any, Self

from mindgauge.database import Format
from mindgauge.errors import MindgaugeError

FILE_NAME = "review.db"
IN_A_RUN = "review"
"""The subfolder of a run that holds its review, unless the organizer chose another folder."""
_RELEASED = """
-- Places in a person's list that the app took away, as against those that they skipped. Their work there is kept, and
-- they get the place back when they can take it and are needed.
CREATE TABLE released (person INTEGER NOT NULL REFERENCES people, place INTEGER NOT NULL, PRIMARY KEY (person, place))
"""
_NONE_RELEASED = "CREATE TEMP VIEW released (person, place) AS SELECT NULL, NULL WHERE 0"
FORMAT = Format("review", application_id=0x4D475256, migrations=[_RELEASED], views={1: [_NONE_RELEASED]})


def find_database(place: Path) -> Path | None:
    """A review is named by its file, its folder, or the run that holds it."""
    return next(filter(os.path.isfile, [place, place / FILE_NAME, place / IN_A_RUN / FILE_NAME]), None)


class Database:
    def __init__(self, path: Path, connection: sqlite3.Connection) -> None:
        self.path, self._connection = path, connection
        connection.row_factory = sqlite3.Row
        self.kind: str = self.get("kind")

    @classmethod
    @contextmanager
    def create(cls, folder: Path, kind: str) -> Iterator[Self]:
        """A new database to fill, with the tables in `review/KIND/schema.sql`. It is kept if the block succeeds."""
        path, package = folder / FILE_NAME, files(__package__)
        with FORMAT.explained(path):
            if path.exists():
                raise MindgaugeError(f"{folder} already holds a review. Serve it, or give another --out.")
            if folder.is_dir() and any(not entry.name.startswith(f".{FILE_NAME}") for entry in folder.iterdir()):
                raise MindgaugeError(f"{folder} is not empty. A review needs a folder of its own: give another --out.")
        schema = "".join((place / "schema.sql").read_text(encoding="utf-8") for place in (package, package / kind))
        is_new = not folder.exists()
        try:
            with FORMAT.creating(path, schema) as connection:
                connection.execute("INSERT INTO settings VALUES ('kind', ?)", [json.dumps(kind)])
                yield cls(path, connection)
                folder.chmod(0o700)
        finally:
            if is_new:
                with suppress(OSError):
                    folder.rmdir()  # Succeeds only if the block failed.

    @classmethod
    @contextmanager
    def open(cls, folder: Path, kind: str | None = None, *, read_only: bool = False) -> Iterator[Self]:
        """With `read_only`, the block sees the data of one moment, even while the server takes answers."""
        path = find_database(folder)
        if path is None:
            raise MindgaugeError(f"{folder} is not a review folder: it has no readable {FILE_NAME}.")
        with (FORMAT.reading if read_only else FORMAT.writing)(path, thorough=True) as connection:
            if not read_only:
                # We keep the rollback journal, not WAL: the one file is then always the whole review, and what a
                # participant withdraws is overwritten and stays in no log.
                connection.executescript(
                    "PRAGMA synchronous = EXTRA; PRAGMA secure_delete = 1; PRAGMA foreign_keys = 1"
                )
            database = cls(path, connection)
            if kind not in (None, database.kind):
                raise MindgaugeError(f"{folder} holds {database.kind} work, and this command is for {kind}.")
            yield database

    def rows(self, sql: str, *values: object) -> list[sqlite3.Row]:
        return self._connection.execute(sql, values).fetchall()

    def execute(self, sql: str, *values: object) -> int:
        """Runs one change, and returns the id of the last row inserted."""
        return self._connection.execute(sql, values).lastrowid or 0

    def get(self, name: str, default: Any = None) -> Any:
        rows = self.rows("SELECT value FROM settings WHERE name = ?", name)
        return json.loads(rows[0]["value"]) if rows else default

    def set(self, name: str, value: object) -> None:
        self.execute("INSERT OR REPLACE INTO settings VALUES (?, ?)", name, json.dumps(value))

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All of the block's changes are on disk when it ends, or none of them."""
        self.execute("BEGIN IMMEDIATE")
        with self._connection:
            yield
