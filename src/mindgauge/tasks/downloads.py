"""Pinned downloads. A file enters the cache whole and checked, or not at all."""

import hashlib
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from mindgauge.errors import MindgaugeError
from mindgauge.places import cache_dir
from mindgauge.tables import limits

Progress = Callable[[str, int, int | None], None]
"""Told a file's name, the bytes so far, and the total where it is known."""

_TIMEOUT_SECONDS = 30
_CHUNK = 1 << 16
_WAY_OUT = "Fetch the file another way and give it with --data PATH."


@dataclass(frozen=True, slots=True)
class Download:
    url: str
    sha256: str
    size: int | None = None
    pinned_part: Callable[[bytes], bytes] | None = None
    """Where the pin covers a part of the file and not its bytes: gives that part."""

    @property
    def name(self) -> str:
        return self.url.rsplit("/", 1)[-1]

    @property
    def path(self) -> Path:
        return cache_dir() / "data" / self.sha256[:16] / self.name

    def digest(self, data: bytes) -> str:
        return hashlib.sha256(self.pinned_part(data) if self.pinned_part else data).hexdigest()

    def is_cached(self) -> bool:
        """Checked each time, since a cached file can be damaged or edited."""
        try:
            return self.digest(self.path.read_bytes()) == self.sha256
        except OSError:
            return False


def fetch(download: Download, progress: Progress | None = None, *, way_out: str = _WAY_OUT) -> Path:
    """The file in the cache, downloaded if need be. `way_out` ends each error's message."""
    if download.is_cached():
        return download.path
    partial = None
    try:
        download.path.parent.mkdir(parents=True, exist_ok=True)
        descriptor, partial = tempfile.mkstemp(dir=download.path.parent, prefix=".partial-")
        with open(descriptor, "wb") as file:
            file.writelines(_chunks(download, progress, way_out))
        if (found := download.digest(Path(partial).read_bytes())) != download.sha256:
            raise MindgaugeError(
                f"{download.url} is not the pinned file, and was not kept.\n"
                f"  expected SHA-256 {download.sha256}\n  received SHA-256 {found}\n{way_out}"
            )
        os.replace(partial, download.path)
    except OSError as error:
        raise MindgaugeError(
            f"Cannot write to the cache, {download.path.parent}: {error.strerror or error}. "
            "Set MINDGAUGE_CACHE to a folder that has room and can be written."
        ) from error
    finally:
        if partial is not None:
            with suppress(OSError):
                os.unlink(partial)
    return download.path


def _chunks(download: Download, progress: Progress | None, way_out: str) -> Iterator[bytes]:
    # urllib follows the proxy settings of the environment, and needs no event loop.
    from http.client import HTTPException
    from urllib.request import Request, urlopen

    received = 0
    try:
        with urlopen(Request(download.url, headers={"User-Agent": "mindgauge"}), timeout=_TIMEOUT_SECONDS) as response:
            promised = response.length
            while chunk := response.read(_CHUNK):
                received += len(chunk)
                if received > limits.FILE_BYTES:
                    raise HTTPException(f"it is larger than {limits.FILE_BYTES // limits.MB} MB")
                if progress:
                    progress(download.name, received, promised or download.size)
                yield chunk
            if promised and received < promised:
                raise HTTPException(f"the connection ended after {received:,} of {promised:,} bytes")
    except (OSError, HTTPException) as error:
        cause = error if hasattr(error, "code") else getattr(error, "reason", error)
        raise MindgaugeError(f"Cannot download {download.url}: {cause}. {way_out}") from error
