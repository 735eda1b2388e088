"""What a kind of task supplies so that its files can be listed, loaded and checked."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from mindgauge.runs.store.manifest import task_to_json
from mindgauge.tables.faults import Faults
from mindgauge.tables.files import File
from mindgauge.tables.reader import Found
from mindgauge.tasks.downloads import Download, Progress
from mindgauge.tasks.types import Benchmark, ProtocolName, Reading, Source, Task

AES_CRYPT = b"AES\x02"


class Content(NamedTuple):
    """What a reader found in a file."""

    protocol: ProtocolName
    tasks: Sequence[Task]
    canary: str | None = None
    notes: tuple[str, ...] = ()
    emergencies: Mapping[str, bool] = {}


class Description(NamedTuple):
    """A kind's part of the output of `mindgauge check`."""

    facts: dict[str, Any]
    """For `--json`."""
    heading: str
    counts: Mapping[str, Mapping[str, int]]
    """Shown under the heading, before the slices."""
    examples: Sequence[str] = ()


@dataclass(frozen=True, kw_only=True)
class CatalogEntry:
    """A benchmark that can be run by name."""

    name: str
    about: str
    size: str
    """In words, such as `1,215 conversations`."""
    licence: str
    credit: str
    protocol: ProtocolName
    read: Callable[[Sequence[File], Reading, Faults], Sequence[Task]] | None = None
    """None where the data is in a format that is recognized from its content."""
    download: Download | None = None
    parts: tuple[Download, ...] = ()
    load: Callable[[str | None, Progress | None], Benchmark] | None = None
    """A benchmark of several files, its `parts`, finds them itself, given `--data`."""
    signs: tuple[bytes, ...] = ()
    """A file that has all of these near its start is this benchmark, even when it is given by its path."""
    packaged: Path | None = None
    without_data: str = ""
    """What to tell a user who gave no `--data`, where there is neither a download nor a packaged file."""
    member: str | None = None
    """Where the download is an archive, the data file inside it."""
    member_sha256: str | None = None
    subset: Download | None = None
    """Where the benchmark is a part of the download, the list of its ids."""
    subset_size: int = 0
    samples: int = 1
    notes: tuple[str, ...] = ()

    @property
    def encrypted(self) -> bool:
        """Its authors keep the text from crawlers, so it is shown and written nowhere but in a run folder."""
        return self.download is not None and self.download.name.endswith(".aes")

    @property
    def pin(self) -> str | None:
        """The SHA-256 of the data, unpacked; None where none is published."""
        if self.packaged:
            return hashlib.sha256(self.packaged.read_bytes()).hexdigest()
        return self.member_sha256 or (self.download.sha256 if self.download else None)

    def recognizes(self, file: File) -> bool:
        if self.encrypted and file.data.startswith(AES_CRYPT):
            return True
        return bool(self.signs) and all(sign in file.data[:20_000] for sign in self.signs)

    def listing(self) -> dict[str, Any]:
        """What `mindgauge list` shows."""
        downloads = [download for download in (self.download, self.subset, *self.parts) if download]
        cached = all(download.is_cached() for download in downloads) if downloads else bool(self.packaged)
        if downloads:
            state = "cached" if cached else "not cached (downloaded on first use)"
        else:
            state = "in the package" if self.packaged else "needs --data"
        described = {name: getattr(self, name) for name in ("name", "about", "size", "licence", "credit", "samples")}
        return {**described, "sources": [download.url for download in downloads], "cached": cached, "state": state}


class TaskFiles(NamedTuple):
    benchmarks: Sequence[CatalogEntry]
    columns: Sequence[str]
    """Column names that help to find a table's header."""
    read: Callable[[Sequence[Found], Reading, Faults], Content | None]
    """Gives None where the tables hold another kind of task."""
    describe: Callable[[Benchmark, bool], Description]
    """Its second argument says whether the tasks' text may be shown."""
    page: str
    """The template of `check --html`, which extends `kinds/readback.html`."""
    read_back: Callable[[Any], Any]
    """The function that this template calls to put a task, or a part of one, into words."""


def has_hints(reading: Reading) -> bool:
    return bool(reading.type or reading.map) or reading.key_base is not None


def task_row(task: Any, source: Source) -> dict[str, Any]:
    """Its fields under their own names, and its slices beside them."""
    own = {name: value for name, value in json.loads(task_to_json(task)).items() if value and name != "slices"}
    return own | {name: value for name, value in task.slices.items() if name not in own}
