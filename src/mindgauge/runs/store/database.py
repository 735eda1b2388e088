"""Opening run.db: its format version, its journal, and what to say when it cannot be used."""

import errno
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from importlib.resources import files
from pathlib import Path

from mindgauge.errors import MindgaugeError

FILE = "run.db"
APPLICATION_ID = 0x6D677275
MIGRATIONS: tuple[str, ...] = ()
"""The script at index i takes format i + 1 to the next."""
FORMAT = len(MIGRATIONS) + 1

_NETWORK_FILE_SYSTEMS = ("nfs", "cifs", "smb", "lustre", "gpfs", "beegfs", "ceph", "afs", "9p", "fuse", "panfs", "weka")


@contextmanager
def explained(folder: Path) -> Iterator[None]:
    """Turns a fault of the disk or the file into a message for the user."""
    try:
        yield
    except sqlite3.Error as error:
        raise _explain(folder, error) from error
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise _full(folder) from error
        raise _unwritable(folder, error.strerror or str(error)) from error


def damaged(folder: Path, cause: object) -> MindgaugeError:
    return MindgaugeError(
        f"{folder / FILE} is damaged or is not a run's database ({cause}). It was left as it is. "
        "Restore it from a copy, or start again in another folder."
    )


@contextmanager
def creating(folder: Path) -> Iterator[sqlite3.Connection]:
    """A new database, which takes its name only once filled: a kill leaves either a whole run.db or none."""
    partial = folder / f"{FILE}.new"
    partial.unlink(missing_ok=True)
    partial.touch(mode=0o600)
    try:
        with closing(sqlite3.connect(partial, isolation_level=None)) as db:
            db.execute("PRAGMA journal_mode = MEMORY")
            db.executescript(
                "BEGIN;" + files("mindgauge.runs.store").joinpath("schema.sql").read_text(encoding="utf-8")
            )
            db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
            db.execute("PRAGMA user_version = 1")
            yield db
            db.execute("COMMIT")
        for leftover in ("wal", "shm", "journal"):
            (folder / f"{FILE}-{leftover}").unlink(missing_ok=True)
        os.replace(partial, folder / FILE)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def for_writing(folder: Path) -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(folder / FILE, isolation_level=None, timeout=30)) as db:
        version = _check(db, folder, thorough=False)
        # WAL needs memory that is shared between processes, which a network file system cannot give.
        db.execute(f"PRAGMA journal_mode = {'TRUNCATE' if _on_network(folder) else 'WAL'}")
        db.execute("PRAGMA synchronous = NORMAL")
        _migrate(db, version)
        try:
            yield db
        finally:
            # At rest a run is one file, which can be copied, or read from a read-only folder.
            with suppress(sqlite3.Error):
                db.rollback()
                db.execute("PRAGMA busy_timeout = 200")
                db.execute("PRAGMA journal_mode = DELETE")


@contextmanager
def for_reading(folder: Path, *, thorough: bool = False) -> Iterator[sqlite3.Connection]:
    """One consistent view, also of a run that is going on. An older format is migrated in memory."""
    path = folder / FILE
    if not os.path.isfile(path):
        raise MindgaugeError(f"{folder} is not a run folder: there is no {FILE} in it.")
    # Only a writer can roll back the journal that a kill may have left.
    mode = "rw" if os.path.exists(folder / f"{FILE}-journal") and os.access(path, os.W_OK) else "ro"
    try:
        uri = f"{path.resolve().as_uri()}?mode={mode}"
        with closing(sqlite3.connect(uri, uri=True, isolation_level=None, timeout=30)) as db:
            version = _check(db, folder, thorough=thorough)
            if version == FORMAT:
                db.execute("BEGIN")
                yield db
                return
            with closing(sqlite3.connect(":memory:", isolation_level=None)) as copy:
                db.backup(copy)
                _migrate(copy, version)
                yield copy
    except sqlite3.Error as error:
        if _code(error) in (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY):
            raise MindgaugeError(f"Cannot read {path} ({error}). Check its permissions, or copy the folder.") from error
        raise _explain(folder, error) from error


def _check(db: sqlite3.Connection, folder: Path, *, thorough: bool) -> int:
    version: int = db.execute("PRAGMA user_version").fetchone()[0]
    if db.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID or version < 1:
        raise damaged(folder, "it lacks mindgauge's mark")
    if version > FORMAT:
        raise MindgaugeError(
            f"{folder / FILE} has format {version}, from a newer version of mindgauge; this one reads up to format "
            f"{FORMAT}. It was left as it is. Upgrade mindgauge to open it."
        )
    if thorough and db.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok":
        raise damaged(folder, "SQLite's check of it failed")
    return version


def _migrate(db: sqlite3.Connection, version: int) -> None:
    for reached, script in enumerate(MIGRATIONS[version - 1 :], version + 1):
        db.executescript(f"BEGIN; {script}; PRAGMA user_version = {reached}; COMMIT")


def _on_network(folder: Path) -> bool:
    try:
        mounts = [line.split() for line in Path("/proc/mounts").read_text(errors="replace").splitlines()]
    except OSError:
        return False
    place = folder.resolve()
    kinds = {point: kind for _, point, kind, *_ in mounts if place.is_relative_to(point.replace("\\040", " "))}
    return bool(kinds) and kinds[max(kinds, key=len)].startswith(_NETWORK_FILE_SYSTEMS)


def _code(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _explain(folder: Path, error: sqlite3.Error) -> MindgaugeError:
    code = _code(error)
    if code == sqlite3.SQLITE_FULL:
        return _full(folder)
    if code == sqlite3.SQLITE_IOERR:
        return MindgaugeError(
            f"Cannot use {folder / FILE} ({error}): the disk may be full, over its quota or failing. "
            "What was stored is safe. Make room, then repeat the command."
        )
    if code in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM):
        return _unwritable(folder, str(error))
    if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
        return MindgaugeError(f"Another program holds {folder / FILE} locked. Close it, then repeat the command.")
    return damaged(folder, error)


def _full(folder: Path) -> MindgaugeError:
    return MindgaugeError(
        f"The disk that holds {folder} is full. What was stored is safe. Make room, then repeat the command."
    )


def _unwritable(folder: Path, cause: str) -> MindgaugeError:
    return MindgaugeError(
        f"Cannot write in {folder} ({cause}). If it is read-only, change its permissions or use another folder."
    )
