"""Pinned downloads. A file enters the cache whole and checked, or not at all.

pooch would bring a second HTTP library, and can neither pin a part of a file nor stop at a size limit.
"""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from mindgauge.errors import MindgaugeError
from mindgauge.network import client_settings, proxy_secrets
from mindgauge.places import cache_dir
from mindgauge.render.files import replacing
from mindgauge.tables import limits

Progress = Callable[[str, int, int | None], None]
"""Called with a file's name, the bytes so far, and the total where it is known."""

_ADVICE = "Fetch the file another way and give it with --data PATH."


@dataclass(frozen=True, slots=True)
class Download:
    url: str
    sha256: str | None
    """None where no copy was at hand to hash, so that only the commit in the URL pins the file."""
    size: int | None = None
    pinned_part: Callable[[bytes], bytes] = bytes
    """Gives the part of the file that the hash covers."""

    @property
    def name(self) -> str:
        return self.url.rsplit("/", 1)[-1]

    @property
    def path(self) -> Path:
        return cache_dir() / "data" / (self.sha256 or hashlib.sha256(self.url.encode()).hexdigest())[:16] / self.name

    def digest(self, data: bytes) -> str:
        return hashlib.sha256(self.pinned_part(data)).hexdigest()

    def is_cached(self) -> bool:
        """Checked each time, since a cached file can be damaged or edited."""
        try:
            return self.sha256 in (None, self.digest(self.path.read_bytes()))
        except OSError:
            return False


def fetch(download: Download, progress: Progress | None = None, *, way_out: str = _ADVICE) -> Path:
    """The file in the cache, downloaded if need be. `way_out` ends each error's message."""
    if download.is_cached():
        return download.path
    data = _get(download, progress, way_out)
    if download.sha256 not in (None, found := download.digest(data)):
        raise MindgaugeError(
            f"{download.url} is not the pinned file, and was not kept.\n"
            f"  expected SHA-256 {download.sha256}\n  received SHA-256 {found}\n{way_out}"
        )
    try:
        with replacing(download.path) as partial:
            partial.write_bytes(data)
    except OSError as error:
        raise MindgaugeError(
            f"Cannot write to the cache, {download.path.parent}: {error.strerror or error}. "
            "Set MINDGAUGE_CACHE to a folder that has room and can be written."
        ) from error
    return download.path


def _get(download: Download, progress: Progress | None, way_out: str) -> bytes:
    import httpx2

    data, settings = bytearray(), client_settings(download.url)
    try:
        with httpx2.stream("GET", download.url, follow_redirects=True, timeout=30, **settings) as response:
            for chunk in response.raise_for_status().iter_bytes():
                data += chunk
                if len(data) > limits.FILE_BYTES:
                    raise ValueError(f"it is larger than {limits.FILE_BYTES // limits.MB} MB")
                if progress:
                    progress(download.name, len(data), download.size)
    except (httpx2.HTTPError, httpx2.InvalidURL, ValueError, OSError) as error:
        cause = str(error).partition("\n")[0].rstrip(".") or type(error).__name__
        for secret in proxy_secrets():
            cause = cause.replace(secret, "[hidden]")
        raise MindgaugeError(f"Cannot download {download.url}: {cause}. {way_out}") from error
    return bytes(data)
