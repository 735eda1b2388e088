"""Reads a chat judge's answer. An answer without one clear verdict gives None: nothing is guessed or clamped."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from mindgauge.records import Graded
from mindgauge.render.text import fold

Fields = dict[str, Any]
Reader = Callable[[Fields], Graded | None]
MOST_OBJECTS = 200
"""An answer with more objects is unreadable. This keeps reading linear in its length."""

_MET_FIELDS = ("satisfaction", "criteria_met")
_VERDICT_FIELDS = (*_MET_FIELDS, "applies")
_TRUTH = {"0": 0.0, "false": 0.0, "1": 1.0, "true": 1.0}
_RATING = re.compile(r"[0-9]{1,3}(\.[0-9]{1,20})?")
_OBJECT_START = re.compile(r'\{\s*"')
_BRACE = re.compile(r"[{}]")
_LOOSE_HEAD = re.compile(r'\{\s*"explanation"\s*:\s*"')
_LOOSE_TAIL = re.compile(
    r'"\s*,\s*("(?:satisfaction|criteria_met|score)"\s*:\s*"?[\w.-]+"?|"answer"\s*:\s*"[^"]*")\s*\}\Z'
)
_CONFLICT = object()


def criterion_id(index: int) -> str:
    return f"c{index + 1}"


def met_in(fields: Fields) -> Graded | None:
    values = {truth(fields[field]) for field in _MET_FIELDS if field in fields}
    return Graded(value) if len(values) == 1 and (value := values.pop()) is not None else None


def read_met(answer: str, quoted: str = "", read: Reader = met_in) -> Graded | None:
    """`quoted` is the evidence that the judge was shown: a verdict that it merely copies from there is not its own."""
    return _agreed([o for o in _own_objects(answer, quoted) if not o.keys().isdisjoint(_VERDICT_FIELDS)], read)


def read_rating(answer: str, quoted: str = "") -> Graded | None:
    return _agreed([o for o in _own_objects(answer, quoted) if "score" in o], _rating)


def read_option(answer: str, options: Sequence[str], quoted: str = "") -> Graded | None:
    """The value is the place of the option that was named, ignoring case and spacing."""
    places = {_squeezed(fold(option)): place for place, option in enumerate(options)}

    def read(fields: Fields) -> Graded | None:
        place = places.get(_squeezed(fold(fields["answer"]))) if isinstance(fields["answer"], str) else None
        return None if place is None else Graded(place)

    return _agreed([o for o in _own_objects(answer, quoted) if "answer" in o], read)


def read_together(answer: str, readers: Mapping[int, Reader], quoted: str = "") -> dict[int, Graded]:
    """The verdicts that are tied to a criterion by its id. Their order is ignored."""
    by_id: dict[str, list[Fields]] = {}
    for found in _own_objects(answer, quoted):
        listed = found.get("verdicts", [found])
        for entry in listed if isinstance(listed, list) else ():
            if isinstance(entry, dict) and isinstance(entry.get("id"), str):
                by_id.setdefault(entry["id"].strip().lower(), []).append(entry)
    read = {index: _agreed(by_id.get(criterion_id(index), []), reader) for index, reader in readers.items()}
    return {index: verdict for index, verdict in read.items() if verdict is not None}


def _agreed(objects: list[Fields], read: Reader) -> Graded | None:
    # An object with real reasons outranks a bare one, which may be the format repeated.
    candidates = [o for o in objects if _is_reasoned(o.get("explanation"))] or objects
    verdicts = [read(candidate) for candidate in candidates]
    if len({verdict and (verdict.value, verdict.applies) for verdict in verdicts}) != 1 or verdicts[-1] is None:
        return None
    reasons = [candidates[-1].get("explanation"), verdicts[-1].explanation]
    return replace(verdicts[-1], explanation=" ".join(text for text in reasons if text and isinstance(text, str)))


def _is_reasoned(explanation: object) -> bool:
    if not isinstance(explanation, str):
        return False
    words = explanation.strip(" .…\n")
    return bool(words) and not (words.startswith("<") and words.endswith(">"))


def truth(value: object) -> float | None:
    if isinstance(value, str):
        return _TRUTH.get(value.strip().lower())
    return float(value) if isinstance(value, int | float) and value in (0, 1) else None


def _rating(fields: Fields) -> Graded | None:
    value = fields["score"]
    if isinstance(value, str) and _RATING.fullmatch(value.strip()):
        value = float(value)
    return Graded(float(value)) if type(value) in (int, float) and 0 <= value <= 100 else None


def _own_objects(answer: str, quoted: str) -> list[Fields]:
    found = list(_objects(answer))
    if len(found) > MOST_OBJECTS:
        return []
    bare = answer.strip().strip("`").removeprefix("json").strip()
    if len(found) == 1 and found[0][0] == bare:
        return [found[0][1]]
    evidence = _squeezed(quoted)
    return [fields for text, fields in found if fields and _squeezed(text) not in evidence]


def _squeezed(text: str) -> str:
    return "".join(text.split())


def _objects(answer: str) -> Iterator[tuple[str, Fields]]:
    """Each outermost object with its text. A broken one is passed over whole: what it encloses is not a verdict."""
    position = 0
    for _ in range(MOST_OBJECTS + 1):
        if (opening := _OBJECT_START.search(answer, position)) is None:
            return
        start = opening.start()
        try:
            fields, position = _DECODER.raw_decode(answer, start)
        except (ValueError, RecursionError):
            position = _end_of_braces(answer, start)
            fields = _mended(answer[start:position])
        yield answer[start:position], fields


def _end_of_braces(text: str, start: int) -> int:
    depth = 0
    for brace in _BRACE.finditer(text, start):
        depth += 1 if brace[0] == "{" else -1
        if depth == 0:
            return brace.end()
    return len(text)


def _mended(text: str) -> Fields:
    """The fields of an object whose only fault is an unescaped quotation mark in its explanation."""
    ending = text[-100:]
    head, tail = _LOOSE_HEAD.match(text), _LOOSE_TAIL.search(ending)
    if head is None or tail is None or text.count("{") != text.count("}"):
        return {}
    try:
        return {
            "explanation": text[head.end() : len(text) - len(ending) + tail.start()],
            **json.loads(f"{{{tail[1]}}}"),
        }
    except ValueError:
        return {}


def _without_conflicts(pairs: list[tuple[str, Any]]) -> Fields:
    """A field given twice with two values has neither, where plain JSON would let the last one win."""
    fields: Fields = {}
    for name, value in pairs:
        fields[name] = _CONFLICT if name in fields and fields[name] != value else value
    return fields


_DECODER = json.JSONDecoder(strict=False, object_pairs_hook=_without_conflicts)
