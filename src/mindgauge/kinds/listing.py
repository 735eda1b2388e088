"""One benchmark of the catalog."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mindgauge.tables.faults import Faults
from mindgauge.tables.files import File
from mindgauge.tasks.downloads import Download
from mindgauge.tasks.types import ProtocolName, Reading, Task

PACKAGED = Path(__file__).parent / "data"


@dataclass(frozen=True, kw_only=True)
class Entry:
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
    packaged: str | None = None
    """A file in `tasks/data`."""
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
            return hashlib.sha256((PACKAGED / self.packaged).read_bytes()).hexdigest()
        return self.member_sha256 or (self.download.sha256 if self.download else None)

    def listing(self) -> dict[str, Any]:
        """What `mindgauge list` shows."""
        downloads = [download for download in (self.download, self.subset) if download]
        cached = all(download.is_cached() for download in downloads) if downloads else bool(self.packaged)
        if downloads:
            state = "cached" if cached else "not cached (downloaded on first use)"
        else:
            state = "in the package" if self.packaged else "needs --data"
        described = {name: getattr(self, name) for name in ("name", "about", "size", "licence", "credit", "samples")}
        return {**described, "sources": [download.url for download in downloads], "cached": cached, "state": state}
