"""Whatever a file holds, it gives sound tasks or a MindgaugeError."""

import gzip
import io
import json
import random
import zipfile
from dataclasses import asdict
from importlib.resources import files

import pytest

from mindgauge.errors import MindgaugeError
from mindgauge.kinds.catalog import describe
from mindgauge.kinds.load import load_benchmark
from mindgauge.tasks.types import Conversation
from tests.tasks.builders import health_task, lines, save, task, workbook, zipped

ROWS = [task("a", acuity="emergent", has_prior_context=True, topic="é"), task("b", cluster="k", canary_string="c")]
BOOK = workbook({"S": [["id", "conversation", "criterion", "points"], ["a", "Hi", "Asks.", 5], [None, None, "B", -2]]})
FILES = {
    "json lines": lines(ROWS).encode(),
    "array": json.dumps(ROWS, indent=1).encode(),
    "utf-16": lines(ROWS).encode("utf-16"),
    "healthbench": lines([health_task("a"), health_task("b")]).encode(),
    "csv": files("mindgauge.kinds.rubric.reading").joinpath("template.csv").read_bytes(),
    "gzip": gzip.compress(lines(ROWS).encode(), mtime=0),
    "zip": zipped({"t.jsonl": lines(ROWS)}),
    "xlsx": BOOK,
}
PIECES = [*(bytes([b]) for b in b'{}[]",:;\\\n\r\t\0\x1a\xff\xc3<>-9'), b"\\ud800", b"null", b"1e999", b"9" * 5000]
VALUES = [
    None,
    True,
    0,
    -11,
    1e308,
    1e-320,
    10**400,
    float("nan"),
    "",
    " ",
    "\ud800",
    "\0",
    "5",
    "(",
    [],
    {},
    [[]],
    [{}],
]


def mutated(data, rng):
    for _ in range(rng.randint(1, 3)):
        at, start = rng.randrange(len(data) + 1), rng.randrange(len(data) + 1)
        piece = rng.choice([b"", rng.choice(PIECES), rng.randbytes(1), data[start : start + 30]])
        data = data[:at] + piece + data[at + rng.choice([0, 1, len(piece), 20]) :]
    return data


def is_read(path):
    try:
        benchmark = load_benchmark(path)
    except MindgaugeError:
        return False
    json.dumps([asdict(each) for each in benchmark.tasks], ensure_ascii=False, allow_nan=False).encode()
    assert describe(benchmark)
    assert len({each.id for each in benchmark.tasks if each.id}) == len(benchmark.tasks) > 0
    for each in benchmark.tasks:
        assert all(isinstance(value, str) for value in each.slices.values())
        if isinstance(each, Conversation):
            assert each.messages[-1].role == "user"
            assert each.messages[-1].content.strip()
            assert all(-10 <= criterion.points <= 10 and criterion.text.strip() for criterion in each.rubric)
            assert any(criterion.points > 0 for criterion in each.rubric)
    return True


@pytest.mark.parametrize("kind", FILES)
def test_damaged_bytes(kind, tmp_path):
    rng = random.Random(kind)
    assert is_read(save(tmp_path / "f", FILES[kind]))
    read = [is_read(save(tmp_path / "f", mutated(FILES[kind], rng))) for _ in range(200)]
    assert not all(read)


def test_damaged_xml_inside_a_sound_workbook(tmp_path):
    rng, book = random.Random(0), zipfile.ZipFile(io.BytesIO(BOOK))
    members = {name: book.read(name) for name in book.namelist()}
    parts = ["xl/worksheets/sheet1.xml", "xl/workbook.xml"] * 30
    read = {is_read(save(tmp_path / "f", zipped({**members, p: mutated(members[p], rng)}))) for p in parts}
    assert read == {True, False}


def replaced(value):
    """Every copy of a JSON value in which one part is swapped for an odd one."""
    yield from VALUES
    if isinstance(value, dict):
        yield from ({**value, key: new} for key in value for new in replaced(value[key]))
    elif isinstance(value, list):
        yield from ([new, *value[1:]] for new in replaced(value[0]))


@pytest.mark.parametrize("row", [ROWS[0], health_task()], ids=["mentalhealthbench", "healthbench"])
def test_any_value_in_any_field(row, tmp_path):
    assert {is_read(save(tmp_path / "f", json.dumps(odd))) for odd in replaced(row)} == {True, False}
