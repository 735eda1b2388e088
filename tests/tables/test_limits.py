"""Each oversized file is given to the real command, in a process that may use 1 GB and 20 s of CPU at most."""

import gzip
import sys
import zipfile
from pathlib import Path

import pytest

from mindgauge.errors import MindgaugeError
from mindgauge.kinds.load import load_benchmark
from mindgauge.tables import limits
from tests.processes import Process
from tests.tasks.builders import lines, save, task, workbook, zipped

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on memory")

MB = 1_000_000


def capped():
    import resource

    # The process starts with libraries that `check` does not load. Alone, the command starts at under 100 MB.
    most = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize() + 900 * MB
    resource.setrlimit(resource.RLIMIT_AS, (most, most))
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))


def sparse(path):
    with path.open("wb") as file:
        file.truncate(3_000 * MB)


def padded_zip(name, megabytes):
    def write(path):
        with (
            zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
            archive.open(name, "w") as member,
        ):
            for _ in range(megabytes):
                member.write(b" " * MB)

    return write


def repeated(unit, megabytes, start=b""):
    """A small gzip that unpacks to the unit over and over."""
    return lambda path: save(path, gzip.compress(start) + gzip.compress(unit * (MB // len(unit))) * megabytes)


def far_row(path):
    book = zipfile.ZipFile(save(path, workbook({"S": [["id", "conversation"], ["a", "b"]]})))
    members = {name: book.read(name).replace(b'<row r="2"', b'<row r="2000000000"') for name in book.namelist()}
    save(path, zipped(members))


def packed_often(path):
    data = lines([task()]).encode()
    for _ in range(5):
        data = gzip.compress(data)
    save(path, data)


OVERSIZED = {
    "file": (sparse, "holds more than 400 MB"),
    "gzip": (repeated(b" ", 3_000), "unpacks to more than 400 MB"),
    "zip": (padded_zip("tasks.jsonl", 401), "unpacks to more than 400 MB"),
    "xlsx": (padded_zip("xl/workbook.xml", 101), "unpacks to more than 100 MB"),
    "xlsx tags": (lambda p: save(p, zipped({"xl/workbook.xml": b"<a>" * 6 * MB})), "XML tags"),
    "xlsx row": (far_row, "1,048,576 rows"),
    "layers": (packed_often, "more than 3 layers"),
    "json line": (repeated(b"x", 40, lines([task()]).encode() + b'{"id": "'), "line 2: one line is longer"),
    "json item": (lambda path: save(path, b'[{"id": "' + b"x" * 17 * MB + b'"}]'), "one record is longer"),
    "csv line": (repeated(b"x", 40, b"id,conversation\n"), "line 2: one line is longer"),
    "csv cell": (repeated(b"x" * 999 + b"\n", 17, b'id,conversation\na,"'), "line 2: one cell is longer"),
    "csv columns": (repeated(b",", 2, b"id,conversation\na"), "16,384 columns"),
    "lines": (repeated(b"\n", 6), "5,000,000 lines"),
    "lists": (repeated(b"[],", 30, b'{"a": ['), "JSON objects and lists"),
    "arrays": (repeated(b"[", 1), "nested more than 64"),
    "objects": (repeated(b'{"a":', 1), "nested more than 64"),
}


@pytest.mark.parametrize("kind", OVERSIZED)
def test_oversized_input_is_refused_within_a_gigabyte(kind, tmp_path):
    write, message = OVERSIZED[kind]
    write(tmp_path / "big")
    done = Process("check", tmp_path / "big", prepare=capped).wait()
    assert (done.code, "Traceback" in done.err) == (2, False), done.err[-500:]
    assert message in done.err


def test_nesting_is_allowed_up_to_the_limit_and_brackets_in_text_do_not_count(tmp_path):
    extra = []
    for _ in range(limits.NESTING - 2):
        extra = [extra]
    assert load_benchmark(save(tmp_path / "t", [task(text="[" * 500, extra=extra)])).tasks
    with pytest.raises(MindgaugeError, match="line 1: nested more than 64"):
        load_benchmark(save(tmp_path / "t", [task(extra=[extra])]))


def test_an_array_on_one_line_may_be_longer_than_a_line(tmp_path):
    rows = lines([task(f"t{n}", text="x" * MB) for n in range(40)]).strip().replace("\n", ",")
    assert [len(t.messages[0].content) for t in load_benchmark(save(tmp_path / "t", f"[{rows}]")).tasks] == [MB] * 40
