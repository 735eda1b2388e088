"""Opens a user's file, whatever it is packed in, within the limits."""

import codecs
import gzip
import hashlib
import io
import logging
import math
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path, PurePath
from typing import IO

from charset_normalizer import from_bytes

from mindgauge.errors import MindgaugeError
from mindgauge.records import digest
from mindgauge.render.text import printable
from mindgauge.tables import limits
from mindgauge.tables.faults import line_of

_SAVE_AS_UTF8 = 'save it as UTF-8 (in Excel: "CSV UTF-8", or xlsx).'
DATA_SUFFIXES = (".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".xlsx", ".parquet", ".gz", ".zip", ".aes")
_DAMAGE = (OSError, EOFError, ValueError, RuntimeError, zlib.error, zipfile.BadZipFile)
_MOST_LAYERS = 3
_MOST_GARBLED = 0.2
_CHUNK = 1 << 22
_UNREADABLE = {
    b"\xd0\xcf\x11\xe0": "an old-style or password-protected Office file",
    b"%PDF-": "a PDF",
    b"PAR1\x15": "a Parquet file, not text",
    b"\xfd7zXZ": "an xz archive",
    b"7z\xbc\xaf": "a 7z archive",
    b"\x28\xb5\x2f\xfd": "a zstd archive",
    b"version https://git-lfs": "a Git LFS pointer, not the data",
}


@dataclass(frozen=True)
class File:
    """A file's content, unpacked."""

    name: str
    data: bytes
    first_line: int = 1
    """Above 1 for a later part of a large file."""

    @property
    def is_workbook(self) -> bool:
        return self.data.startswith(b"PK\x03\x04") and b"xl/workbook" in self.data

    @property
    def is_inspect_archive(self) -> bool:
        if not self.data.startswith(b"PK\x03\x04"):
            return False
        return b"_journal/start.json" in self.data or (b"header.json" in self.data and b"_epoch_" in self.data)

    @property
    def is_parquet(self) -> bool:
        return self.data.startswith(b"PAR1\x15") or (self.data.startswith(b"PAR1") and self.data.endswith(b"PAR1"))

    @cached_property
    def sha256(self) -> str:
        return hashlib.sha256(self.data).hexdigest()

    @cached_property
    def encoding(self) -> str:
        for start, kind in _UNREADABLE.items():
            if self.data.startswith(start):
                raise MindgaugeError(f"{self.name} is {kind}. Save it as JSON Lines, CSV or xlsx.")
        has_nul = b"\0" in self.data
        # Valid UTF-8 is taken however odd it looks. By looks alone, a short file with emoji can pass as cp1252.
        if not has_nul and _is_utf8(self.data):
            return "utf_8_sig"
        tried = ["utf_8", "utf_16", "utf_32", *(["utf_16_le", "utf_16_be"] if has_nul else ["cp1252"])]
        readings = from_bytes(self.data, cp_isolation=tried, threshold=math.inf, preemptive_behaviour=False)
        certain = [each for each in readings if each.bom]
        best = next(iter(certain or [each for each in readings if each.chaos < _MOST_GARBLED]), None)
        if has_nul and (best is None or best.encoding == "utf_8"):
            where = line_of(self.name, self.data.count(b"\n", 0, self.data.index(b"\0")) + self.first_line)
            raise MindgaugeError(f"{where}: holds a NUL byte, so it is damaged or is not a text file.")
        if best is None:
            raise MindgaugeError(f"{self.name} is not UTF-8, and its encoding cannot be recognized: {_SAVE_AS_UTF8}")
        return "utf_8_sig" if best.encoding == "utf_8" else best.encoding

    @property
    def encoding_warning(self) -> str | None:
        """Other code pages can pass as Windows-1252, so the warning shows a word that would then be garbled."""
        if self.encoding != "cp1252":
            return None
        word = re.search(rb"\w{0,20}[\x80-\xff][\w\x80-\xff]{0,20}", self.data)
        example = word[0].decode(self.encoding) if word else ""
        return (
            f"is not UTF-8, and was read as Western European text (Windows-1252). If {example!r} is garbled, "
            f"the file has another encoding: {_SAVE_AS_UTF8}"
        )

    def text(self) -> str:
        """The whole text, with no byte-order mark and with `\\n` for every line end."""
        with limits.within_memory(self.name):
            if warning := self.encoding_warning:
                logging.getLogger(__name__).warning("Warning: %s: %s", printable(self.name), warning)
            return self.stream().read()

    def stream(self, *, newline: str | None = None) -> IO[str]:
        return io.TextIOWrapper(io.BytesIO(self.data), encoding=self.encoding, newline=newline)

    def lines(self, *, newline: str | None = None) -> Iterator[tuple[int, str]]:
        """Each line with its number."""
        read = partial(self.stream(newline=newline).readline, limits.LINE_CHARACTERS + 1)
        for number, line in enumerate(iter(read, ""), self.first_line):
            if len(line) > limits.LINE_CHARACTERS:
                what = f"one line is longer than {limits.LINE_CHARACTERS:,} characters"
                raise limits.too_large(line_of(self.name, number), what)
            yield number, line


def _is_utf8(data: bytes) -> bool:
    """In pieces, since one emoji makes the whole text four times the size of the file."""
    try:
        for _ in codecs.iterdecode((data[at : at + _CHUNK] for at in range(0, len(data), _CHUNK)), "utf_8"):
            pass
    except UnicodeDecodeError:
        return False
    return True


def read_files(path: Path | str) -> list[File]:
    """The file itself, what a gzip holds, or each data file in a zip."""
    name = str(path)
    with limits.within_memory(name):
        try:
            if Path(path).stat().st_size > limits.FILE_BYTES:
                raise limits.too_many_bytes(name, "holds")
            with open(path, "rb") as stream:
                # A pipe has no size, so it is measured once it is read.
                data = stream.read(-1 if Path(path).is_file() else limits.FILE_BYTES + 1)
        except (OSError, ValueError) as error:
            raise MindgaugeError(f"Cannot read {name}: {getattr(error, 'strerror', None) or error}.") from error
        if len(data) > limits.FILE_BYTES:
            raise limits.too_many_bytes(name, "holds")
        return _unpack(File(name, data), _MOST_LAYERS, limits.FILE_BYTES)


def read_in_parts(path: Path) -> tuple[str, Iterable[File]]:
    """The hash of a file's data, and the data. Large JSON Lines come in parts, so that they are never held whole."""
    with suppress(OSError, ValueError):  # `read_files` names the cause.
        if _CHUNK < path.stat().st_size <= limits.FILE_BYTES:
            with path.open("rb") as stream:
                first = stream.readline(_CHUNK).removeprefix(codecs.BOM_UTF8).strip()
                stream.seek(0)
                if first.startswith(b"{") and first.endswith(b"}"):
                    return hashlib.file_digest(stream, "sha256").hexdigest(), _parts(path)
    files = read_files(path)
    return sha256_of(files), files


def sha256_of(files: Sequence[File]) -> str:
    return files[0].sha256 if len(files) == 1 else digest(" ".join(file.sha256 for file in files))


def _parts(path: Path) -> Iterator[File]:
    with path.open("rb") as stream:
        before = 0
        while lines := stream.readlines(_CHUNK):
            yield File(str(path), b"".join(lines), before + 1)
            before += len(lines)


def folder_paths(path: Path, suffixes: Sequence[str]) -> list[Path]:
    """The files of these types in a folder and below it, in the order of their names."""
    try:
        found = (each for each in path.rglob("*") if each.suffix.lower() in suffixes and each.is_file())
        paths = sorted(each for each in found if not _is_hidden(each.relative_to(path)))
    except OSError as error:
        raise MindgaugeError(f"Cannot read {path}: {error.strerror or error}.") from error
    paths = [each for each in paths if not _is_parquet_copy(each, paths)]
    if not paths:
        raise MindgaugeError(f"{path} is a folder with no file of these types in it: {', '.join(suffixes)}.")
    return paths


def read_folder(path: Path) -> list[File]:
    files: list[File] = []
    for each in folder_paths(path, DATA_SUFFIXES):
        files += read_files(each)
        if sum(len(file.data) for file in files) > limits.FILE_BYTES:
            raise limits.too_many_bytes(str(path), "holds")
        if len(files) > limits.ARCHIVE_MEMBERS:
            raise limits.too_large(str(path), f"holds more than {limits.ARCHIVE_MEMBERS:,} files")
    return files


def _is_parquet_copy(path: PurePath, paths: Sequence[PurePath]) -> bool:
    """A data set is often published twice over, as `test.jsonl` and `test.parquet`."""
    return path.suffix == ".parquet" and any(each.stem == path.stem and each.suffix != ".parquet" for each in paths)


def _is_hidden(path: PurePath) -> bool:
    return any(part.startswith((".", "~$")) for part in path.parts)


def read_file(path: Path | str) -> File:
    files = read_files(path)
    if len(files) > 1:
        names = ", ".join(file.name.removeprefix(f"{path}/") for file in files[:10])
        raise MindgaugeError(f"{path} holds several files ({names}). Unpack it and name the one that you mean.")
    return files[0]


def read_text(path: Path | str) -> str:
    return read_file(path).text()


def _inflate(opener: Callable[[], io.BufferedIOBase | IO[bytes]], name: str, room: int) -> bytes:
    """Unpacks twice, first only to measure, so that a refused file takes no memory. A header's size may be false."""
    size = 0
    with opener() as stream:
        while chunk := stream.read(_CHUNK):
            size += len(chunk)
            if size > room:
                raise limits.too_many_bytes(name, "unpacks to")
    with opener() as stream:
        return stream.read(size)


def _unpack(file: File, layers: int, room: int) -> list[File]:
    is_gzip = file.data.startswith(b"\x1f\x8b")
    if not is_gzip and not file.data.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return [file]
    if not layers:
        raise limits.too_large(file.name, f"has more than {_MOST_LAYERS} layers of zip or gzip")
    try:
        if is_gzip:
            data = _inflate(lambda: gzip.GzipFile(fileobj=io.BytesIO(file.data)), file.name, room)
            return _unpack(File(file.name, data), layers - 1, room)
        return _unzip(file, layers, room)
    except _DAMAGE as error:
        raise MindgaugeError(
            f"{file.name} is damaged, cut short or encrypted, and cannot be unpacked: {error}"
        ) from error


def _unzip(file: File, layers: int, room: int) -> list[File]:
    # An Inspect log has a file for each sample, and Inspect unpacks them itself.
    most = limits.LOG_SAMPLES if file.is_inspect_archive else limits.ARCHIVE_MEMBERS
    if file.data.count(b"PK\x01\x02") > most:
        raise limits.too_large(file.name, f"holds more than {most:,} files")
    archive = zipfile.ZipFile(io.BytesIO(file.data))
    if file.is_inspect_archive:
        if sum(member.file_size for member in archive.infolist()) > room:
            raise limits.too_many_bytes(file.name, "unpacks to")
        return [file]
    names = archive.namelist()
    if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in archive.infolist()):
        # The other methods are unpacked in one piece, before their size can be checked.
        raise MindgaugeError(f"{file.name} uses an unusual kind of zip compression. Unpack it first.")
    if "xl/workbook.xml" in names:
        return [file]
    if "[Content_Types].xml" in names or "mimetype" in names:
        raise MindgaugeError(f"{file.name} is an office document, but not xlsx. Save it as xlsx or CSV.")
    visible = [n for n in names if not n.endswith("/") and not PurePath(n).name.startswith((".", "~$"))]
    wanted = [n for n in visible if n.lower().endswith(DATA_SUFFIXES)] or visible
    paths = list(map(PurePath, wanted))
    wanted = [n for n in wanted if not _is_parquet_copy(PurePath(n), paths)]
    if not wanted:
        raise MindgaugeError(f"{file.name} is an empty archive.")
    files: list[File] = []
    for name in sorted(wanted):
        data = _inflate(partial(archive.open, name), file.name, room)
        inside = _unpack(File(f"{file.name}/{name}", data), layers - 1, room)
        room -= sum(len(each.data) for each in inside)
        files += inside
    return files
