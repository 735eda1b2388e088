"""Opening a run folder's database, run.db."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from importlib.resources import files
from pathlib import Path

from mindgauge.database import Format
from mindgauge.errors import MindgaugeError

FILE = "run.db"
INDEX = "experiment.json"
_FORMAT_2 = """
-- `events` and `unanswered` are JSON lists, and null where there are none.
ALTER TABLE replies ADD COLUMN events TEXT;
ALTER TABLE replies ADD COLUMN unanswered TEXT;
ALTER TABLE verdicts ADD COLUMN turn INTEGER;
ALTER TABLE verdicts ADD COLUMN applies INTEGER NOT NULL DEFAULT 1;
"""
_FORMAT_1_AS_2 = (
    "CREATE TEMP VIEW replies AS SELECT *, NULL AS events, NULL AS unanswered FROM main.replies",
    "CREATE TEMP VIEW verdicts AS SELECT *, NULL AS turn, 1 AS applies FROM main.verdicts",
)
FORMAT = Format("run", application_id=0x6D677275, migrations=(_FORMAT_2,), views={1: _FORMAT_1_AS_2})

_NETWORK_FILE_SYSTEMS = ("nfs", "cifs", "smb", "lustre", "gpfs", "beegfs", "ceph", "afs", "9p", "fuse", "panfs", "weka")


def explained(folder: Path) -> AbstractContextManager[None]:
    return FORMAT.explained(folder / FILE)


def damaged(folder: Path, cause: object) -> MindgaugeError:
    return FORMAT.damaged(folder / FILE, cause)


def creating(folder: Path) -> AbstractContextManager[sqlite3.Connection]:
    return FORMAT.creating(folder / FILE, (files(__package__) / "schema.sql").read_text(encoding="utf-8"))


def for_reading(folder: Path, *, thorough: bool = False) -> AbstractContextManager[sqlite3.Connection]:
    if not os.path.isfile(folder / FILE):
        advice = os.path.isfile(folder / INDEX) * (
            " It holds an experiment, which compare and export take, and which `mindgauge experiment FILE` resumes."
            f" Its {INDEX} lists the folders of its runs."
        )
        raise MindgaugeError(f"{folder} is not a run folder: there is no {FILE} in it.{advice}")
    return FORMAT.reading(folder / FILE, thorough=thorough)


@contextmanager
def for_writing(folder: Path) -> Iterator[sqlite3.Connection]:
    with FORMAT.writing(folder / FILE) as db:
        # WAL needs memory that is shared between processes, which a network file system cannot give.
        db.execute(f"PRAGMA journal_mode = {'TRUNCATE' if _on_network(folder) else 'WAL'}")
        db.execute("PRAGMA synchronous = NORMAL")
        try:
            yield db
        finally:
            # Leaves the run as one file, which can be copied, or read from a read-only folder.
            with suppress(sqlite3.Error):
                db.rollback()
                db.execute("PRAGMA busy_timeout = 200")
                db.execute("PRAGMA journal_mode = DELETE")


def _on_network(folder: Path) -> bool:
    try:
        mounts = [line.split() for line in Path("/proc/mounts").read_text(errors="replace").splitlines()]
    except OSError:
        return False
    place = folder.resolve()
    kinds = {point: kind for _, point, kind, *_ in mounts if place.is_relative_to(point.replace("\\040", " "))}
    return bool(kinds) and kinds[max(kinds, key=len)].startswith(_NETWORK_FILE_SYSTEMS)
