"""Reads which options a key names: by label, by text, or by position. An ambiguous key is a fault."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

from mindgauge.kinds.exam.reading.fields import folded, prose, split
from mindgauge.kinds.exam.reading.options import Options, bare_label, marked
from mindgauge.tables.faults import quoted
from mindgauge.tables.json_rows import parse_cell

ONE_RIGHT_ANSWER = (
    "A multiple-choice question has one right answer. Keep one, or make it a matching set (type emi), "
    "whose key may list several, with commas."
)
_LONGEST_KEY = 2000
_NUMBER = re.compile(r"(\d{1,4})(?:[.,]0+)?", re.ASCII)
_LEAD = re.compile(
    r"(?:the\s+)?(?:correct\s+)?(?:answer|option|choice)(?:\s+is\s+|\s*[:_]\s*|\s*(?=\d))", re.IGNORECASE
)
_JOINS = re.compile(r"\s*(?:,\s*and\b|[,，、]|&|\+|\band\b)\s*")


class NeedsBase(ValueError):
    """A position, in a table that does not show where its positions start."""


class Keys:
    """The keys of one table. They are looked at together, since one key often shows how the others are meant."""

    def __init__(self, keys: Iterable[tuple[Any, Options]], base: int | None) -> None:
        pieces = [(piece, options) for value, options in keys for piece in _pieces(value, options)]
        numbers = [(number, piece, options) for piece, options in pieces if (number := _number(piece)) is not None]
        only_positions = [(number, options) for number, piece, options in numbers if not _named(piece, options)]
        self._some_are_text = any(_by_text(piece, o) and not _by_label(piece, o) for piece, o in pieces)
        self._all_are_numbers = len(numbers) == len(pieces)
        self._positions = bool(only_positions) or (base is not None and self._all_are_numbers)
        # Where options are numbered from 1 and a key is 0, the keys are not those numbers.
        self._labels_hold = not any(number == 0 and "1" in options.labels for number, options in only_positions)
        starts = {0 for number, _ in only_positions if number == 0}
        starts |= {1 for number, options in only_positions if number == len(options.texts)}
        self.deduced = starts.pop() if base is None and len(starts) == 1 and self._labels_hold else None
        """A 0 cannot count from 1, and the number of options cannot count from 0."""
        self._base = self.deduced if base is None else base

    def read(self, value: Any, options: Options) -> tuple[str, ...]:
        """The labels. Raises ValueError with a sentence that is fit for a fault."""
        labels = [self._one(piece, options) for piece in _pieces(value, options)]
        if not labels:
            raise ValueError("is missing or empty.")
        if len(set(labels)) < len(labels):
            raise ValueError(f"{quoted(value)} names one option twice.")
        for label in labels:
            if label not in options.shown:
                raise ValueError(f"{quoted(value)} names option {label}, which is empty.")
        return tuple(labels)

    def meanings(self, value: Any, options: Options) -> set[str]:
        """Each option that a key could name: as a label, as a text or as a position. Empty for a key of several."""
        if len(pieces := _pieces(value, options)) != 1:
            return set()
        [piece], bases = pieces, (0, 1) if self._base is None else (self._base,)
        number = _number(piece)
        at = [label for i, label in enumerate(options.labels) if number is not None and number - i in bases]
        found = {_by_label(piece, options), _by_label_and_text(piece, options), *_by_text(piece, options), *at}
        return options.shown.keys() & found

    def _one(self, piece: str, options: Options) -> str:
        label, texts, number = _by_label(piece, options), _by_text(piece, options), _number(piece)
        if label and (number is None or self._labels_hold):
            if texts and label not in texts and self._some_are_text:
                raise _either(piece, label, texts[0])
            return label
        if number is not None and self._positions:
            at = self._by_position(number, options, piece)
            if texts and at not in texts and not self._all_are_numbers and self._some_are_text:
                raise _either(piece, at, texts[0])
            return at
        if len(texts) > 1:
            raise _either(piece, *texts[:2])
        if texts:
            if number is not None and self._all_are_numbers and number <= len(options.texts):
                raise ValueError(
                    f"{quoted(piece)} could be an option's text or its position. Write the letter, or give --key-base."
                )
            return texts[0]
        if label := _by_label_and_text(piece, options):
            return label
        if all(_named(part, options) for part in re.split(r"/|\bor\b", piece)):
            raise ValueError(f"{quoted(piece)} names several options. {ONE_RIGHT_ANSWER}")
        offered = ", ".join(quoted(f"{label}. {text}") for label, text in list(options.shown.items())[:6])
        raise ValueError(f"{quoted(piece)} is none of the options: {offered}{', ...' * (len(options.shown) > 6)}.")

    def _by_position(self, number: int, options: Options, piece: str) -> str:
        if self._base is None:
            raise NeedsBase(
                "the keys are numbers that could count from 0 or from 1. Say which with --key-base 0 or --key-base 1."
            )
        if not 0 <= number - self._base < len(options.labels):
            raise ValueError(f"{quoted(piece)} is none of {len(options.labels)} options counted from {self._base}.")
        return options.labels[number - self._base]


def _pieces(value: Any, options: Options) -> list[str]:
    """A key taken apart into one piece for each option that it names."""
    if isinstance(value, str) and _named(value, options):
        return [value.strip()]
    value = parse_cell(value)
    if isinstance(value, list):
        return [text for item in value if (text := prose(item))]
    text = prose(value)
    if len(text) > _LONGEST_KEY:
        return [text]
    return [piece for part in split(text) for piece in _at_commas(part, options)]


def _at_commas(text: str, options: Options) -> list[str]:
    if _named(text, options) or _number(text) is not None:
        return [text]
    for letters in (text.split(), list(text) if text.isupper() else []):
        if len(letters) > 1 and all(letter.isalpha() and _by_label(letter, options) for letter in letters):
            return letters
    # The longest stretch that names an option comes first, since an option's own text may hold commas.
    pieces: list[str] = []
    rest = text
    while rest:
        ends = [(len(rest), len(rest)), *reversed([join.span() for join in _JOINS.finditer(rest)][:50])]
        fits = (end for end in ends if _named(rest[: end[0]], options) or _number(rest[: end[0]]) is not None)
        if (cut := next(fits, None)) is None:
            return [*pieces, rest]
        pieces.append(rest[: cut[0]])
        rest = rest[cut[1] :]
    return pieces


def _named(piece: str, options: Options) -> bool:
    return bool(_by_label(piece, options) or _by_text(piece, options) or _by_label_and_text(piece, options))


def _without_lead(piece: str) -> str:
    text = unicodedata.normalize("NFKC", piece).strip()
    lead = _LEAD.match(text)
    return text[lead.end() if lead else 0 :]


def _by_label(piece: str, options: Options) -> str | None:
    number = _number(piece)
    label = bare_label(_without_lead(piece)) if number is None else str(number)
    return label if label in options.labels else None


def _by_text(piece: str, options: Options) -> list[str]:
    return options.by_text.get(folded(piece), [])


def _by_label_and_text(piece: str, options: Options) -> str | None:
    """`B. Clozapine`, where the two agree."""
    pair = marked(_without_lead(piece), bare=True)
    return pair[0] if pair and pair[0] in _by_text(pair[1], options) else None


def _number(piece: str) -> int | None:
    match = _NUMBER.fullmatch(_without_lead(piece))
    return int(match[1]) if match else None


def _either(piece: str, one: str, other: str) -> ValueError:
    return ValueError(f"{quoted(piece)} could be option {one} or option {other}. Write the letter and the text.")
