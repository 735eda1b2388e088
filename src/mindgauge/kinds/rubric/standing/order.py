"""Puts a conversation's messages in order by their positions or times, since a database gives its rows in any order."""

import math
import re
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import groupby, pairwise
from typing import Any

from mindgauge.kinds.rubric.standing.messages import by_field, first_of
from mindgauge.tables.faults import Faults, quoted
from mindgauge.tables.rows import Row
from mindgauge.tables.values import MISSING, as_text, parse_number

_COUNTS = ("index", "idx", "number", "num", "no", "order", "position", "seq", "sequence")
_POSITIONS = (
    "order",
    *(f"{what}_{count}" for what in ("turn", "message", "msg", "utterance", "sequence") for count in _COUNTS),
    *("turn", "turn_id", "position", "seq", "sequence"),
)
_TIMES = ("timestamp", "created_at", "create_time", "created", "sent_at", "datetime", "date_time", "ts", "date", "time")
ORDER = (*_POSITIONS, *_TIMES, "index")
"""The surest first. A later column only breaks ties: `index` is often just the row's number in a data frame."""
_LEAST_TIME = 30_000
"""A time that is a number counts seconds from 1970, or a spreadsheet's days from 1900. A smaller one is a duration."""
_NO_DATE = datetime(4, 1, 1)
_DAY_OR_MONTH = re.compile(r"^\D*\d\d?[-/.]\d\d?[-/.]\d")
_ADVICE = "Name a column of positions or of times such as 2026-01-31 14:05:09 with --map order=COLUMN."

Key = tuple[float, ...]


def in_order(rows: Sequence[Row], speaker: Callable[[Row], str], faults: Faults, *, named: bool) -> Sequence[Row]:
    """`named`: the user has named the column, which then stands under the first name in `ORDER`."""
    present = {name for row in rows for name in row.values}
    columns = [name for name in (ORDER[:1] if named else ORDER) if name in present]
    try:
        keys: list[Key] = [()] * len(rows)
        for name in columns:
            if len(set(keys)) < len(keys) and (values := _column(rows, name, speaker, faults, named)):
                keys = [(*key, value) for key, value in zip(keys, values, strict=True)]
        return rows if keys == sorted(keys) else _sorted(rows, keys, speaker)
    except _Unclear as doubt:
        faults.add(doubt.where, f"{doubt} {_ADVICE}")
        return rows


def is_newest_first(items: Sequence[Any]) -> bool:
    """Some services list a conversation from its end. Any other list keeps its order, since clocks differ."""
    try:
        # Most lists have no times, and fail at their first message.
        times = [_time(as_text(first_of(by_field(item), _TIMES)), day_first=False) for item in items]
    except (ValueError, AttributeError):
        return False
    return times[0] > times[-1] and times == sorted(times, reverse=True)


class _Unclear(Exception):
    def __init__(self, where: str, what: str) -> None:
        super().__init__(what)
        self.where = where


def _column(rows: Sequence[Row], name: str, speaker: Callable[[Row], str], faults: Faults, named: bool) -> list[float]:
    """A number for each row. Empty where the column says nothing of the order."""
    texts = {at: text for at, row in enumerate(rows) if (text := row.text(name)) and text not in MISSING}
    has_two_readings = any(map(_DAY_OR_MONTH.search, texts.values()))
    readings = [_values(texts, name, named, day_first) for day_first in (False, True)[: 1 + has_two_readings]]
    if wrong := [at for at in texts if at not in readings[0]]:
        if named or readings[0]:
            raise _Unclear(rows[wrong[0]].where(name), f"{quoted(texts[wrong[0]])} is neither a position nor a time.")
        if name in _TIMES:
            faults.warn(str(rows[0].origin), f"the column {name} holds no times, so it does not order the messages.")
    if not readings[0]:
        return []
    orders = [sorted(values, key=values.__getitem__) for values in readings]
    as_written = next((values for values, order in zip(readings, orders, strict=True) if order == list(texts)), None)
    empty = [row for at, row in enumerate(rows) if at not in texts and speaker(row) != "system"]
    if as_written is None:
        first = rows[next(iter(texts))]
        if orders[0] != orders[-1]:
            raise _Unclear(first.where(name), "the order depends on whether the day or the month comes first.")
        if max(readings[0].values()) < 0 and "date" not in first.values and _spans_a_night(readings[0]):
            raise _Unclear(first.where(name), "the times have no dates, and may run past midnight.")
        if empty:
            raise _Unclear(empty[0].where(name), "is empty, and the other rows are out of order.")
    elif empty:
        faults.warn(str(rows[0].origin), f"some messages have no {name}, and stay below the row above them.")
    filled = [-math.inf]
    for at in range(len(rows)):
        filled.append((as_written or readings[0]).get(at, filled[-1] if as_written else -math.inf))
    return filled[1:]


def _spans_a_night(times: Mapping[int, float]) -> bool:
    return max(times.values()) - min(times.values()) > 12 * 3600


def _values(texts: Mapping[int, str], name: str, named: bool, day_first: bool) -> dict[int, float]:
    values = {}
    for at, text in texts.items():
        with suppress(ValueError):
            is_time = name in _TIMES or (named and not _is_number(text))
            values[at] = _time(text, day_first=day_first) if is_time else parse_number(text)
    return values


def _is_number(text: str) -> bool:
    try:
        parse_number(text)
    except ValueError:
        return False
    return True


def _time(text: str, *, day_first: bool) -> float:
    if _is_number(text):
        if (number := parse_number(text)) < _LEAST_TIME:
            raise ValueError(text)
        return number
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        if not 4 <= len(text) < 60:
            raise
        time = _written_time(text, day_first)
    return (time if time.tzinfo else time.replace(tzinfo=UTC)).timestamp()


def _written_time(text: str, day_first: bool) -> datetime:
    from dateutil import parser

    try:
        # It warns of a zone's name that it does not know. One conversation has one zone.
        with warnings.catch_warnings(action="ignore"):
            time: datetime = parser.parse(text, default=_NO_DATE, dayfirst=day_first)
    except ArithmeticError:
        raise ValueError(text) from None
    return time


def _sorted(rows: Sequence[Row], keys: Sequence[Key], speaker: Callable[[Row], str]) -> list[Row]:
    places = list(range(len(rows)))
    if list(keys) == sorted(keys, reverse=True):
        places.reverse()
    ordered: list[Row] = []
    for _, group in groupby(sorted(places, key=keys.__getitem__), keys.__getitem__):
        tied = list(group)
        ordered += [rows[at] for at in tied if speaker(rows[at]) == "system"]
        tied = [at for at in tied if speaker(rows[at]) != "system"]
        users = [at for at in tied if speaker(rows[at]) == "user"]
        apart = [(a, b) for a, b in pairwise(tied) if abs(a - b) > 1]
        if apart and (len(tied), len(users)) != (2, 1):
            first, second = (rows[at].where() for at in apart[0])
            what = f"has the same place in its conversation as {first}. Two conversations may share an id."
            raise _Unclear(second, what)
        # A message and its reply often share a turn or a second. The two sides take turns.
        user_spoke_last = bool(ordered) and speaker(ordered[-1]) == "user"
        if users == (tied[:1] if user_spoke_last else tied[-1:]):
            tied.reverse()
        ordered += [rows[at] for at in tied]
    return ordered
