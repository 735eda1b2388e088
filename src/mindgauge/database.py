"""Creating, opening and migrating our SQLite files, and explaining why one cannot be used."""

import errno
import os
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from mindgauge.errors import MindgaugeError
from mindgauge.render.files import replacing


class StorageError(MindgaugeError):
    """A database cannot be read or written. What it already held is unchanged."""


@dataclass
class Format:
    """One type of database. Its schema is always that of version 1, and every later change is a migration."""

    name: str
    application_id: int
    """Stored in the file's header, to tell it from any other SQLite database."""
    migrations: Sequence[str] = ()
    """The script at index i takes version i + 1 to the next."""
    views: Mapping[int, Sequence[str]] = field(default_factory=dict)
    """For each older version, the temporary views under which it reads like the current one, with no copy made."""

    @property
    def version(self) -> int:
        return len(self.migrations) + 1

    @contextmanager
    def creating(self, path: Path, schema: str) -> Iterator[sqlite3.Connection]:
        """A new database, which gets its name only once it is filled, so a kill never leaves half of one."""
        marks = f"PRAGMA application_id = {self.application_id}; PRAGMA user_version = {self.version}"
        with self.explained(path), replacing(path) as partial, _connect(partial, "rwc") as db:
            db.executescript("\n;".join(["PRAGMA journal_mode = MEMORY; BEGIN", schema, *self.migrations, marks]))
            yield db
            db.execute("COMMIT")
            for leftover in ("wal", "shm", "journal"):
                Path(f"{path}-{leftover}").unlink(missing_ok=True)

    @contextmanager
    def writing(self, path: Path, *, thorough: bool = False) -> Iterator[sqlite3.Connection]:
        """Migrates an older file on disk. `thorough` checks every page for damage first."""
        with self.explained(path, (sqlite3.Error,)), _connect(path, "rw") as db:
            self._migrate(db, self._check(db, path, thorough))
            yield db

    @contextmanager
    def reading(self, path: Path, *, thorough: bool = False) -> Iterator[sqlite3.Connection]:
        """One consistent view, even while another process writes. An older file is left as it is."""
        # Only a writer can roll back the journal that a kill may have left.
        mode = "rw" if os.path.exists(f"{path}-journal") and os.access(path, os.W_OK) else "ro"
        with self.explained(path, (sqlite3.Error,)), _connect(path, mode) as db:
            db.execute("BEGIN")
            for view in self.views.get(self._check(db, path, thorough), ()):
                db.execute(view)
            yield db

    @contextmanager
    def explained(self, path: Path, errors: tuple[type[Exception], ...] = (sqlite3.Error, OSError)) -> Iterator[None]:
        """Turns errors of SQLite and of the file system into a message for the user."""
        try:
            yield
        except (sqlite3.IntegrityError, sqlite3.ProgrammingError):
            raise  # These are our own bugs, and must not make a user think that the file is damaged.
        except errors as error:
            raise self._explanation(path, error) from error

    def damaged(self, path: Path, cause: object) -> StorageError:
        return StorageError(
            f"{path} is damaged or is not a {self.name} database ({cause}). It was left as it is. "
            "Restore it from a copy, or start again in another folder."
        )

    def _check(self, db: sqlite3.Connection, path: Path, thorough: bool) -> int:
        version: int = db.execute("PRAGMA user_version").fetchone()[0]
        if db.execute("PRAGMA application_id").fetchone()[0] != self.application_id or version < 1:
            raise self.damaged(path, "its header is not the expected one")
        if version > self.version:
            raise StorageError(
                f"{path} has format {version}, from a newer version of mindgauge; this one reads up to format "
                f"{self.version}. It was left as it is. Upgrade mindgauge to open it."
            )
        if thorough and db.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok":
            raise self.damaged(path, "it failed SQLite's integrity check")
        return version

    def _migrate(self, db: sqlite3.Connection, version: int) -> None:
        for reached, script in enumerate(self.migrations[version - 1 :], version + 1):
            db.executescript(f"BEGIN IMMEDIATE; {script}\n; PRAGMA user_version = {reached}; COMMIT")

    def _explanation(self, path: Path, error: Exception) -> StorageError:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        make_room = "What was stored is safe. Make room, then repeat the command."
        if code == sqlite3.SQLITE_FULL or getattr(error, "errno", 0) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            return StorageError(f"Cannot write {path}: the disk is full. {make_room}")
        if code == sqlite3.SQLITE_IOERR:
            return StorageError(
                f"Cannot use {path} ({error}): the disk may be full, over quota or failing. {make_room}"
            )
        if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
            return StorageError(f"{path} is locked by another program. Close it, then repeat the command.")
        if isinstance(error, OSError):
            return StorageError(
                f"Cannot write in {path.parent} ({error.strerror or error}). "
                "If it is read-only, change its permissions or use another folder."
            )
        if code in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM):
            return StorageError(
                f"Cannot use {path} ({error}). It or its folder is read-only or cannot be read. "
                "Change the permissions, or copy the folder to where you can write."
            )
        return self.damaged(path, error)


def _connect(path: Path, mode: str) -> closing[sqlite3.Connection]:
    uri = f"{path.resolve().as_uri()}?mode={mode}"
    return closing(sqlite3.connect(uri, uri=True, isolation_level=None, timeout=30))
