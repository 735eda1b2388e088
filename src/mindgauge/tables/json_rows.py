"""Rows from JSON Lines, a JSON array, or an object that holds such arrays."""

import json
import re
from collections.abc import Iterator
from typing import Any

from mindgauge.errors import MindgaugeError
from mindgauge.tables import limits
from mindgauge.tables.faults import Faults, quoted
from mindgauge.tables.files import File
from mindgauge.tables.rows import Origin, Row, Table

_START = re.compile(r'[\s\ufeff]*(\{\s*("|\}|$)|\[\s*([\[\]{]|$))')
_GAP = re.compile(r"[\s\ufeff]*")
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_WRAPPERS = ("data", "rows", "items", "tasks", "records", "examples", "questions", "results", "conversations")

_Item = tuple[int, Any]


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for key, value in pairs:
        if values.setdefault(key, value) is not value and values[key] != value:
            raise ValueError(f"the field {quoted(key)} is given twice, with different values")
    return values


_DECODER = json.JSONDecoder(object_pairs_hook=_without_repeats, strict=False)


def is_json(file: File) -> bool:
    head = file.stream().read(4096)
    if _START.match(head):
        return True
    # The name decides only where the first line is broken.
    named = file.name.lower().removesuffix(".gz").endswith((".json", ".jsonl", ".ndjson"))
    return named and any(line.lstrip().startswith(("{", "[")) for line in head.splitlines())


def json_tables(file: File, faults: Faults) -> list[Table]:
    if file.data.count(b"{") + file.data.count(b"[") > limits.JSON_CONTAINERS:
        raise limits.too_large(file.name, f"has more than {limits.JSON_CONTAINERS:,} JSON objects and lists")
    items: list[_Item] = []
    for item in _by_line(file, faults) if _is_one_a_line(file) else _by_value(file, faults):
        items.append(item)
        if len(items) > limits.ROWS:
            raise limits.too_large(file.name, f"has more than {limits.ROWS:,} rows")
    if len(items) == 1 and (lists := _wrapped_lists(items[0][1])):
        return [
            _table(Origin(file.name, "json", key), [(items[0][0], value) for value in values], faults)
            for key, values in lists.items()
        ]
    return [_table(Origin(file.name, "json"), items, faults)]


def parse_cell(text: str) -> Any:
    """The JSON value in a cell, or else the text itself."""
    try:
        value, end = _decode(text.strip(), 0, "a cell", Faults())
    except (ValueError, MindgaugeError):
        return text
    return value if end == len(text.strip()) else text


def _wrapped_lists(value: Any) -> dict[str, list[Any]]:
    """The lists of rows in `{"data": [...]}` or `{"mcq": [...], "emi": [...]}`; none if the object is itself a row."""
    if not isinstance(value, dict):
        return {}
    lists = {k: v for k, v in value.items() if isinstance(v, list) and v and all(isinstance(x, dict) for x in v)}
    if any(key.lower() in ("id", "prompt_id", "question", "case", "messages", "prompt") for key in value):
        return {}
    return lists if len(lists) == len(value) else {k: v for k, v in lists.items() if k.lower() in _WRAPPERS}


def _table(origin: Origin, items: list[_Item], faults: Faults) -> Table:
    if len(items) > limits.ROWS:
        raise limits.too_large(origin.file, f"has more than {limits.ROWS:,} rows")
    shared = len({line for line, _ in items}) < len(items)
    rows = []
    for number, (line, value) in enumerate(items, 1):
        if not isinstance(value, dict):
            faults.add(Row({}, origin, line, number, shared).where(), f"is not an object in braces: {quoted(value)}.")
        else:
            rows.append(Row(value, origin, line, number, shared))
    return Table(origin, tuple(dict.fromkeys(key for row in rows for key in row.values)), tuple(rows))


def _is_one_a_line(file: File) -> bool:
    """JSON Lines, also where its first line is broken, as against values that are spread over lines."""
    stream = file.stream()
    lines: list[str] = []
    while len(lines) < 2 and (line := stream.readline(limits.LINE_CHARACTERS)):
        if trimmed := line.lstrip("\ufeff").rstrip():
            lines.append(trimmed)
    if not lines or lines[0].lstrip().startswith("[") or lines[0].strip() == "{":
        return not lines
    return len(lines) == 2 and (lines[0].endswith("}") or lines[1].startswith("{")) and not lines[0].endswith("[")


def _by_line(file: File, faults: Faults) -> Iterator[_Item]:
    stream, number = file.stream(), 0
    while line := stream.readline(limits.LINE_CHARACTERS + 1):
        number += 1
        if line == "\n":
            continue
        where = f"{file.name} line {number}"
        if len(line) > limits.LINE_CHARACTERS:
            raise _too_long(where)
        at = _skip(line, 0)
        try:
            while at < len(line) and line[at] != "\x1a":
                value, at = _decode(line, at, where, faults)
                yield number, value
                at = _skip(line, at + line.startswith(",", at))
        except ValueError as error:
            faults.add(where, _explain(error))


def _by_value(file: File, faults: Faults) -> Iterator[_Item]:
    """Reads through a window, so that a large array is never held as text and as objects at once."""
    stream = file.stream()
    text, at, line, in_array, ended = "", 0, 1, False, False
    while True:
        if not ended and len(text) - at <= limits.LINE_CHARACTERS:
            more = stream.read(limits.LINE_CHARACTERS + limits.MB)
            text, at, ended = text[at:] + more, 0, not more
            continue
        start = _skip(text, at)
        if start > at:
            line, at = line + text.count("\n", at, start), start
        elif at == len(text):
            break
        elif text[at] == ("]" if in_array else "["):
            in_array, at = not in_array, at + 1
        else:
            where = f"{file.name} line {line}"
            try:
                value, end = _decode(text, at, where, faults)
            except ValueError as error:
                if isinstance(error, json.JSONDecodeError):
                    if not ended and (error.msg.startswith("Unterminated") or error.pos > len(text) - 10):
                        raise _too_long(where) from None
                    where = f"{file.name} line {line + text.count(chr(10), at, error.pos)}"
                faults.add(where, _explain(error))
                return
            yield line, value
            end = _skip(text, end)
            line, at = line + text.count("\n", at, end), end + text.startswith(",", end)
    if in_array:
        faults.add(f"{file.name} line {line}", "the JSON array is never closed. The file may be cut short.")


def _skip(text: str, at: int) -> int:
    gap = _GAP.match(text, at)
    return gap.end() if gap else at


def _decode(text: str, at: int, where: str, faults: Faults) -> tuple[Any, int]:
    try:
        value, end = _DECODER.raw_decode(text, at)
    except RecursionError:
        raise _too_deep(where) from None
    if end - at > limits.LINE_CHARACTERS:
        raise _too_long(where)
    if text.count("[", at, end) + text.count("{", at, end) > limits.NESTING and _is_too_deep(value):
        raise _too_deep(where)
    if _SURROGATE_ESCAPE.search(text, at, end):
        # Half of an emoji, left by a tool that cut text short, cannot be stored or sent as UTF-8.
        mended, count = _SURROGATE.subn("\ufffd", json.dumps(value, ensure_ascii=False))
        if count:
            faults.warn(where, "half of a character (a lone surrogate) was replaced by \ufffd.")
            value = json.loads(mended)
    return value, end


def _is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(limits.NESTING):
        children = (
            each.values() if isinstance(each, dict) else each for each in level if isinstance(each, dict | list)
        )
        level = [child for group in children for child in group if isinstance(child, dict | list)]
    return bool(level)


def _explain(error: ValueError) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"not valid JSON at column {error.colno}: {error.msg.removesuffix(' at').removesuffix(' starting')}."
    return f"not valid JSON: {str(error).split(':')[0]}."


def _too_long(where: str) -> MindgaugeError:
    return limits.too_large(where, f"one line or record is longer than {limits.LINE_CHARACTERS:,} characters")


def _too_deep(where: str) -> MindgaugeError:
    return limits.too_large(where, f"nested more than {limits.NESTING} levels deep")
