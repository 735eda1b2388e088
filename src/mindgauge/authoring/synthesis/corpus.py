"""Reads the private corpus of `--not-like`. It is only ever compared with, in this process: never sent or stored."""

import json
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path

from mindgauge.authoring.synthesis.overlap import LONG_RUN, runs
from mindgauge.errors import MindgaugeError
from mindgauge.tables.files import File, read_file
from mindgauge.tables.reader import read_tables

_ESCAPES = re.compile(r'(?:\\u[0-9a-fA-F]{4}|\\[nrtbf"/\\])+')


def read_corpus(path: Path) -> list[str]:
    file = read_file(path)
    # Reading a zip skips the members that are not tables, and here that would go unseen.
    if zipfile.is_zipfile(path) and file.name != str(path):
        raise MindgaugeError(f"--not-like {path} is an archive. Give one text, JSON, CSV or xlsx file.")
    texts = list(_texts(file))
    if not any(next(runs(text, LONG_RUN), None) for text in texts):
        raise MindgaugeError(f"--not-like {path} has no text of {LONG_RUN} words or more, so it would screen nothing.")
    return texts


def _texts(file: File) -> Iterator[str]:
    if file.is_workbook:
        for table in read_tables(file):
            yield "\n".join(table.columns)
            yield from ("\n".join(map(str, row.values.values())) for row in table.rows)
    else:
        # JSON's escapes would hide words from the comparison. Undoing them in place needs no valid JSON, and finds
        # the text however deep it lies.
        yield _ESCAPES.sub(lambda match: json.loads(f'"{match[0]}"'), file.stream().read())
