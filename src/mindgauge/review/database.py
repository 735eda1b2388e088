"""`review.db`: the settings and people of one piece of work, beside the tables that its kind adds."""

import json
import os
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Self

from mindgauge.errors import MindgaugeError

FILE_NAME = "review.db"
IN_A_RUN = "review"
"""The folder within a run's in which its review lies, unless the organizer chose another."""
_APPLICATION_ID = 0x4D475256  # "MGRV", which tells this file from any other SQLite database.

MIGRATIONS: tuple[Mapping[str, str], ...] = ()
"""Entry i turns format i + 1 into the next: for each kind of work that changes, its SQL."""

_SCHEMA = """
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE people (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE,
    role TEXT NOT NULL,
    token TEXT NOT NULL UNIQUE,
    traits TEXT NOT NULL
);
"""


class StorageError(MindgaugeError):
    """The database cannot be read or written. What it held before is as it was."""


def current_format() -> int:
    return 1 + len(MIGRATIONS)


def find_database(place: Path) -> Path | None:
    """A review is named by its file, its folder, or the run that holds it."""
    return next(filter(os.path.isfile, [place, place / FILE_NAME, place / IN_A_RUN / FILE_NAME]), None)


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path
        with self._explained():
            # `rw` never creates a file, and falls back to reading where the file is protected.
            self._connection = sqlite3.connect(f"{path.resolve().as_uri()}?mode=rw", uri=True, isolation_level=None)
        self._connection.row_factory = sqlite3.Row

    @classmethod
    @contextmanager
    def create(cls, folder: Path, kind: str, schema: str) -> Iterator[Self]:
        """A new database to fill. It takes its name only when the block ends well, so none is ever half made."""
        path, partial = folder / FILE_NAME, folder / f".{FILE_NAME}.{os.getpid()}"
        try:
            if path.exists():
                raise MindgaugeError(f"{folder} already holds a review. Serve it, or give another --out.")
            if folder.is_dir() and any(not entry.name.startswith(f".{FILE_NAME}") for entry in folder.iterdir()):
                raise MindgaugeError(f"{folder} is not empty. A review needs a folder of its own: give another --out.")
            folder.mkdir(parents=True, exist_ok=True, mode=0o700)
            folder.chmod(0o700)
            partial.touch(mode=0o600)
            try:
                with closing(cls(partial)) as database:
                    database._configure()
                    with database._explained():
                        database._connection.executescript(
                            f"BEGIN; PRAGMA application_id = {_APPLICATION_ID};"
                            f"PRAGMA user_version = {current_format()}; {_SCHEMA} {schema}; COMMIT;"
                        )
                    with database.transaction():
                        database.set("kind", kind)
                        yield database
                partial.replace(path)
            finally:
                partial.unlink(missing_ok=True)
        except OSError as error:
            raise StorageError(f"Cannot write {folder}: {error.strerror or error}.") from error

    @classmethod
    @contextmanager
    def open(cls, folder: Path, kind: str | None = None) -> Iterator[Self]:
        path = find_database(folder)
        if path is None:
            raise MindgaugeError(f"{folder} is not a review folder: it has no readable {FILE_NAME}.")
        with closing(cls(path)) as database:
            database._configure()
            database._check()
            if kind not in (None, database.kind):
                raise MindgaugeError(f"{folder} holds {database.kind} work, and this command is for {kind}.")
            yield database

    def close(self) -> None:
        self._connection.close()

    @property
    def kind(self) -> str:
        return str(self.get("kind"))

    def rows(self, sql: str, *values: object) -> list[sqlite3.Row]:
        with self._explained():
            return self._connection.execute(sql, values).fetchall()

    def row(self, sql: str, *values: object) -> sqlite3.Row | None:
        return next(iter(self.rows(sql, *values)), None)

    def execute(self, sql: str, *values: object) -> int:
        """Runs one change, and gives the id of the last row inserted."""
        with self._explained():
            return self._connection.execute(sql, values).lastrowid or 0

    def get(self, name: str, default: Any = None) -> Any:
        row = self.row("SELECT value FROM settings WHERE name = ?", name)
        return default if row is None else json.loads(row["value"])

    def set(self, name: str, value: object) -> None:
        self.execute("INSERT OR REPLACE INTO settings VALUES (?, ?)", name, json.dumps(value))

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All of the block's changes are on disk when it ends, or none. An inner block joins the outer one."""
        if self._connection.in_transaction:
            yield
            return
        self.execute("BEGIN IMMEDIATE")
        try:
            yield
            self.execute("COMMIT")
        finally:
            with self._explained():
                self._connection.rollback()

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """Everything read in the block is of one moment, though the server may be taking answers."""
        self.execute("BEGIN")
        try:
            yield
        finally:
            self._connection.rollback()

    def _configure(self) -> None:
        # The rollback journal, not WAL: clinicians write slowly, the one file is always the whole review, and
        # what a participant withdraws is overwritten and stays in no log.
        for pragma in ("synchronous = EXTRA", "secure_delete = ON", "foreign_keys = ON"):
            self.execute(f"PRAGMA {pragma}")

    def _check(self) -> None:
        if self.rows("PRAGMA application_id")[0][0] != _APPLICATION_ID:
            raise StorageError(f"{self.path} is not a review database, or is damaged. Restore it from a copy.")
        found = self.rows("PRAGMA user_version")[0][0]
        if found > current_format():
            raise StorageError(
                f"{self.path} has format {found}, from a newer mindgauge; this one reads up to format "
                f"{current_format()}. Upgrade mindgauge. The file was not changed."
            )
        if found < 1 or self.rows("PRAGMA quick_check")[0][0] != "ok":
            raise StorageError(f"{self.path} is damaged. Restore it from a copy.")
        for version, scripts in enumerate(MIGRATIONS[found - 1 :], start=found + 1):
            script = scripts.get(self.kind, "")
            with self._explained():
                self._connection.executescript(f"BEGIN IMMEDIATE; {script}; PRAGMA user_version = {version}; COMMIT;")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.IntegrityError, sqlite3.ProgrammingError):
            raise
        except sqlite3.Error as error:
            raise StorageError(f"{self.path} {_cause(error)}") from error


def _cause(error: sqlite3.Error) -> str:
    match getattr(error, "sqlite_errorcode", 0) & 0xFF:
        case sqlite3.SQLITE_FULL:
            return "cannot grow: the disk is full. Free some space; what was saved before is safe."
        case sqlite3.SQLITE_READONLY | sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_PERM:
            return "is read-only, or its folder is. Allow writing, or copy the folder to where you can write."
        case sqlite3.SQLITE_BUSY | sqlite3.SQLITE_LOCKED:
            return "is locked by another program. Close that program and try again."
        case sqlite3.SQLITE_IOERR:
            return f"cannot be read or written ({error}). The disk may be full or failing."
        case _:
            return f"is damaged ({error}). Restore it from a copy."
