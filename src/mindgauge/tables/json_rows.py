"""Rows from JSON Lines, a JSON array, or an object that holds such arrays.

The parser is the standard library's. jiter tells no value's line, and refuses what people's files do hold: a raw tab
or line end in a string, half of a surrogate pair, and a key that is repeated with the same value.
"""

import ast
import json
import re
import warnings
from collections.abc import Iterable, Iterator, Set
from itertools import islice
from typing import Any

from mindgauge.render.text import repair_surrogates
from mindgauge.tables import limits
from mindgauge.tables.faults import Faults, line_of, quoted
from mindgauge.tables.files import File
from mindgauge.tables.grids import known_names
from mindgauge.tables.rows import Origin, Row, Table, find_name

_START = re.compile(r'[\s\ufeff]*(\{\s*("|\}|$)|\[\s*([\[\]{]|$))')
_NEXT = re.compile(r"[^\s\ufeff\x1a,]")
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_WRAPPERS = ("data", "rows", "items", "tasks", "records", "examples", "questions", "results", "conversations")
_LONGEST_LITERAL = 200_000


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for key, value in pairs:
        if values.setdefault(key, value) is not value and values[key] != value:
            raise ValueError(f"the field {quoted(key)} is given twice, with different values")
    return values


def _constant(name: str) -> float | None:
    """NaN is how a data frame writes a missing value."""
    return None if name == "NaN" else float(name)


_DECODER = json.JSONDecoder(object_pairs_hook=_without_repeats, parse_constant=_constant, strict=False)


def is_json(file: File) -> bool:
    head = file.stream().read(4096)
    # The name decides only where the first line is broken.
    named = file.name.lower().removesuffix(".gz").endswith((".json", ".jsonl", ".ndjson"))
    return bool(_START.match(head) or (named and re.search(r"(?m)^\s*[{[]", head)))


def json_tables(file: File, known: Set[str], row_keys: Set[str], faults: Faults) -> list[Table]:
    """A file's only object is a row if it has one of `row_keys`. Otherwise it may wrap lists of rows."""
    if file.data.count(b"{") + file.data.count(b"[") > limits.JSON_CONTAINERS:
        raise limits.too_large(file.name, f"has more than {limits.JSON_CONTAINERS:,} JSON objects and lists")
    # Each line of JSON Lines is parsed alone, so that a broken line does not hide the faults after it.
    texts = file.lines() if _is_json_lines(file) else [(file.first_line, file.stream().read())]
    values = (value for line, text in texts for value in _values(text, file.name, line, faults))
    items = list(islice(values, limits.ROWS + 1))
    if len(items) == 1 and (rows := _data_frame_rows(items[0][1], known)):
        items = [(items[0][0], row) for row in rows]
    elif len(items) == 1 and (lists := _wrapped_lists(items[0][1], row_keys)):
        line = items[0][0]
        return [_table(Origin(file.name, "json", key), [(line, row) for row in lists[key]], faults) for key in lists]
    return [_table(Origin(file.name, "json"), items, faults)]


def parse_cell(value: Any) -> Any:
    """A list or mapping that was saved into a cell as JSON, or as Python prints it; anything else as it is."""
    if not isinstance(value, str) or not (text := value.strip()).startswith(("[", "{")):
        return value
    try:
        try:
            parsed = _DECODER.decode(text)
        except json.JSONDecodeError:
            with warnings.catch_warnings(action="ignore"):
                parsed = ast.literal_eval(text) if len(text) <= _LONGEST_LITERAL else value
        return value if _is_too_deep(parsed) else storable(parsed)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return value


def _data_frame_rows(value: Any, known: Set[str]) -> list[dict[str, Any]] | None:
    """The rows of a whole table that is saved as one object, in the ways that pandas and Hugging Face have."""
    if not isinstance(value, dict) or len(value) < 2:
        return None
    parts = list(value.values())
    if all(isinstance(part, dict) for part in parts):
        by_row = known_names(list(parts[0]), known) > known_names(list(value), known) or _are_numbers(value)
        if not by_row and any(part.keys() != parts[0].keys() for part in parts):
            return None
        rows = value if by_row else {index: {name: value[name][index] for name in value} for index in parts[0]}
        # An index of row numbers means nothing. Any other is the rows' ids.
        numbered = _are_numbers(rows)
        return [row if numbered or find_name(row, "id") else {"id": index, **row} for index, row in rows.items()]
    if not all(isinstance(part, list) for part in parts) or all(part and isinstance(part[0], dict) for part in parts):
        return None
    try:
        if {"columns", "data"} <= value.keys() <= {"columns", "data", "index"}:
            return [dict(zip(map(str, value["columns"]), cells, strict=True)) for cells in value["data"]]
        return [dict(zip(value, cells, strict=True)) for cells in zip(*parts, strict=True)]
    except (ValueError, TypeError):
        return None


def _are_numbers(keys: Iterable[str]) -> bool:
    return all(key.isdecimal() for key in keys)


def _wrapped_lists(value: Any, row_keys: Set[str]) -> dict[str, list[Any]]:
    """The lists of rows in `{"data": [...]}`, or in an object that holds nothing but such lists."""
    if not isinstance(value, dict) or any(key.lower() in row_keys for key in value):
        return {}
    lists = {k: v for k, v in value.items() if isinstance(v, list) and v and all(isinstance(x, dict) for x in v)}
    return lists if len(lists) == len(value) else {k: v for k, v in lists.items() if k.lower() in _WRAPPERS}


def _table(origin: Origin, items: list[tuple[int, Any]], faults: Faults) -> Table:
    if len(items) > limits.ROWS:
        raise limits.too_large(origin.file, f"has more than {limits.ROWS:,} rows")
    shared = len({line for line, _ in items}) < len(items)
    rows = []
    for number, (line, value) in enumerate(items, 1):
        if isinstance(value, dict):
            rows.append(Row(value, origin, line, number, shared))
        else:
            faults.add(Row({}, origin, line, number, shared).where(), f"is not an object in braces: {quoted(value)}.")
    return Table(origin, tuple(dict.fromkeys(key for row in rows for key in row.values)), tuple(rows))


def _is_json_lines(file: File) -> bool:
    """True also where the first line is broken. False for values that are spread over lines."""
    stream = file.stream()
    pieces = iter(lambda: stream.readline(limits.LINE_CHARACTERS), "")
    lines = filter(None, (line.lstrip("\ufeff").rstrip() for line in pieces))
    first, second = next(lines, ""), next(lines, "")
    opens = first.lstrip().startswith("[") or first.lstrip() == "{" or first.endswith("[")
    return bool(second) and not opens and (first.endswith("}") or second.startswith("{"))


def _values(text: str, file: str, line: int, faults: Faults) -> Iterator[tuple[int, Any]]:
    """Each value with its line, up to the first error. An outermost array counts as its items."""
    at, counted_to, in_array = 0, 0, False
    while start := _NEXT.search(text, at):
        line, counted_to = line + text.count("\n", counted_to, start.start()), start.start()
        if start[0] == ("]" if in_array else "["):
            in_array, at = not in_array, start.end()
            continue
        try:
            value, at = _decode(text, start.start(), line_of(file, line), faults)
        except json.JSONDecodeError as error:
            cause = error.msg.removesuffix(" at").removesuffix(" starting")
            line += text.count("\n", counted_to, min(error.pos, len(text) - 1))
            faults.add(line_of(file, line), f"not valid JSON at column {error.colno}: {cause}.")
            return
        except ValueError as error:
            faults.add(line_of(file, line), f"not valid JSON: {error}.")
            return
        yield line, value
    if in_array:
        faults.add(line_of(file, line), "the JSON array is never closed. The file may be cut short.")


def _decode(text: str, start: int, where: str, faults: Faults) -> tuple[Any, int]:
    too_deep = f"nested more than {limits.NESTING} levels deep"
    try:
        value, end = _DECODER.raw_decode(text, start)
    except RecursionError:
        raise limits.too_large(where, too_deep) from None
    if end - start > limits.LINE_CHARACTERS:
        raise limits.too_large(where, f"one record is longer than {limits.LINE_CHARACTERS:,} characters")
    if text.count("[", start, end) + text.count("{", start, end) > limits.NESTING and _is_too_deep(value):
        raise limits.too_large(where, too_deep)
    if _SURROGATE_ESCAPE.search(text, start, end) and (repaired := storable(value)) != value:
        faults.warn(where, "half of a character (a lone surrogate) was replaced by \ufffd.")
        value = repaired
    return value, end


def storable(value: Any) -> Any:
    """Plain JSON values, with text that UTF-8 can hold."""
    return json.loads(repair_surrogates(json.dumps(value, ensure_ascii=False)))


def _is_too_deep(value: Any, levels: int = limits.NESTING) -> bool:
    if not isinstance(value, dict | list | tuple):
        return False
    inside = value.values() if isinstance(value, dict) else value
    return not levels or any(_is_too_deep(item, levels - 1) for item in inside)
