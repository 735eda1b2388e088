"""Reads a question's options: a column each, a list, a mapping, or inline text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Any

from mindgauge.kinds.exam.reading.fields import Record, folded, prose, split
from mindgauge.tables.faults import quoted
from mindgauge.tables.json_rows import parse_cell
from mindgauge.tables.rows import column_letters, value_of
from mindgauge.tables.values import column_key

_MOST_INLINE = 100
_SEPARATE = "Give the options as a list, or a column each."
_PREFIXES = ("option_", "option", "choice_", "choice", "opt_", "opt", "op", "answer_", "answer", "ans_", "ans")
_LABEL = re.compile(r"(?:(?:option|choice|opt)[\s_-]*)?[(\[]?([a-z]{1,4}|\d{1,3})[)\].:]?", re.IGNORECASE)
# Chinese and Japanese have marks of their own, and put no space after one.
_GAP = r"(?=\s|[^\x00-\x7f])"
# `A、B` and `1：2` are no labels with their texts.
_CLOSING = rf"[)\]）]|[.:]{_GAP}|(?<=\d)[、．：](?!\d)|(?<!\d)[、．：](?![A-Z]\b)"
_LINE = re.compile(rf"\s*[(\[（]?([A-Za-z]{{1,2}}|\d{{1,2}})(?:{_CLOSING}|\s+[-–]\s)\s*(.*)", re.DOTALL)
_LETTER_FIRST = re.compile(r"\s*([A-Z])\s+(\S.*)", re.DOTALL)
_FIRST = re.compile(rf"(?<![^\s。？：])([(\[（]?)([Aa1])({_CLOSING})")
_OPEN_ENDED = re.compile(r"\b(from|with|by|of|to|for|against|and|or)$")
_KEY_IN_TEXT = re.compile(r"\b(answer|ans|key)\s*(:|is\b)|\(correct\)", re.IGNORECASE)
_LABEL_FIELDS, _TEXT_FIELDS = ("label", "key", "letter", "id"), ("text", "value", "option", "content")


@dataclass(frozen=True)
class Options:
    texts: tuple[str, ...]
    """In the file's order. An empty column keeps its place, since a key may count columns."""
    labels: tuple[str, ...]

    @classmethod
    def lettered(cls, texts: Sequence[str]) -> "Options":
        return cls(tuple(texts), tuple(column_letters(index) for index in range(len(texts))))

    @classmethod
    def named(cls, texts: Sequence[str]) -> "Options":
        """A list that we made ourselves, in which no key can mean a letter."""
        return cls(tuple(texts), tuple(f"#{index + 1}" for index in range(len(texts))))

    @cached_property
    def shown(self) -> dict[str, str]:
        return {label: text for label, text in zip(self.labels, self.texts, strict=True) if text}

    @cached_property
    def by_text(self) -> dict[str, list[str]]:
        """The labels of each text, as `folded` spells it."""
        found: dict[str, list[str]] = {}
        for label, text in self.shown.items():
            found.setdefault(folded(text), []).append(label)
        return found


def has_options(record: Record) -> bool:
    return bool(record.columns("options")) or any(prose(record.row.values.get(c)) for c in _option_columns(record))


def read_options(record: Record) -> Options | None:
    """None where the row has none. Raises ValueError with a sentence that is fit for a fault."""
    if len(record.mapped.get("options", ())) < 2 and record.columns("options"):
        return _checked(parse_options(record.value("options")))
    texts = [prose(record.take(column)) for column in _option_columns(record)]
    while texts and not texts[-1]:
        texts.pop()
    return _checked(_from_list(texts)) if texts else None


def options_in_question(text: str) -> tuple[str, Options] | None:
    """A question that ends in its lettered options, taken apart."""
    for start in reversed([match.start() for match in _FIRST.finditer(text) if match[2] != "1"][-5:]):
        if start and (options := _from_marked(text[start:])):
            return text[:start].strip(), _checked(options)
    question, _, rest = text.rpartition("\nA ")
    if question and (options := _after_letters(f"A {rest}".split("\n"))):
        return question.strip(), _checked(options)
    return None


def parse_options(value: Any) -> Options:
    value = parse_cell(value)
    if isinstance(value, dict):
        labels, texts = value_of(value, *_LABEL_FIELDS), value_of(value, *_TEXT_FIELDS)
        if isinstance(labels, list) and isinstance(texts, list) and len(labels) == len(texts):
            return _labelled(labels, texts)
        return _labelled(list(value), list(value.values()))
    if isinstance(value, list):
        if not value or not all(isinstance(item, dict) for item in value):
            return _from_list([_plain(item) for item in value])
        if all(value_of(item, *_TEXT_FIELDS) is None and len(item) == 1 for item in value):
            return _labelled([k for item in value for k in item], [v for item in value for v in item.values()])
        labels, texts = ([value_of(item, *names) for item in value] for names in (_LABEL_FIELDS, _TEXT_FIELDS))
        return _from_list([_plain(text) for text in texts]) if None in labels else _labelled(labels, texts)
    text = prose(value)
    if text.startswith(("['", '["', "{'", '{"')):
        raise ValueError(f"{quoted(text)} starts like a list or a mapping, but cannot be read as one.")
    return _from_marked(text) or _from_list(split(text))


def bare_label(text: str) -> str | None:
    """`b`, `(B)` and `Option B` are all B."""
    match = _LABEL.fullmatch(text.strip())
    return match[1].upper() if match else None


def marked(text: str, *, bare: bool = False) -> tuple[str, str] | None:
    """`B. Clozapine` as its label and its text. With `bare`, also `B Clozapine`."""
    match = _LINE.fullmatch(text) or (bare and _LETTER_FIRST.fullmatch(text))
    return (match[1].upper(), match[2].strip()) if match else None


def _option_columns(record: Record) -> list[str]:
    if "options" in record.mapped:
        return list(record.mapped["options"])
    claimed = {column for columns in record.mapped.values() for column in columns}
    written = {column_key(column): column for column in record.sheet.columns if column not in claimed}
    for prefix in (*_PREFIXES, ""):
        # In a set or a case, answer_1 is the key of the first item.
        numbered = prefix != "" and not prefix.startswith("ans")
        for marks in (map(column_letters, count()), *((map(str, count(0)), map(str, count(1))) if numbered else ())):
            run: list[str] = []
            while column := written.get(prefix + next(marks).lower()):
                run.append(column)
            if len(run) > 1:
                return run
    return []


def _plain(value: Any) -> str:
    if isinstance(value, list | dict):
        # Printing it whole could show the model a field such as "correct".
        raise ValueError(f"an option must be text, not {quoted(value)}.")
    return prose(value)


def _labelled(names: Sequence[Any], texts: Sequence[Any]) -> Options:
    labels = [bare_label(prose(name)) for name in names]
    if None in labels:
        odd = names[labels.index(None)]
        raise ValueError(f"{quoted(odd)} is not an option's label. Label the options with letters or numbers.")
    # A JSON object's order means nothing, and a key may count positions.
    pairs = sorted(zip(filter(None, labels), map(_plain, texts), strict=True), key=lambda pair: (len(pair[0]), pair[0]))
    return Options(tuple(text for _, text in pairs), tuple(label for label, _ in pairs))


def _from_list(texts: Sequence[str]) -> Options:
    """Labels that are written into every text are taken off; `E. coli` alone is not one."""
    pairs = [pair for text in texts if (pair := marked(text))]
    labels = [label for label, _ in pairs]
    if len(pairs) == len(texts) > 1 and labels[:2] in (["A", "B"], ["1", "2"], ["0", "1"]):
        return Options(tuple(text for _, text in pairs), tuple(labels))
    return _after_letters(texts) or Options.lettered(texts)


def _after_letters(texts: Sequence[str]) -> Options | None:
    """`A Lithium`, `B Clozapine`, with the letters in turn. In `A fibres`, `B fibres` the letters are the options."""
    pairs = [pair for text in texts if (pair := marked(text, bare=True))]
    options = Options.lettered([text for _, text in pairs])
    in_turn = tuple(label for label, _ in pairs) == options.labels
    return options if in_turn and len(texts) == len(options.by_text) > 1 else None


def _from_marked(text: str) -> Options | None:
    lines: list[str] = []
    for line in text.strip().split("\n"):
        if lines and not marked(line):
            lines[-1] += "\n" + line
        else:
            lines.append(line)
    by_line = _from_list(lines)
    first = by_line.labels[0]
    *expected, following = (
        str(int(first) + i) if first.isdigit() else column_letters(i) for i in range(len(lines) + 1)
    )
    # A label out of turn may mean two options on one line, which would otherwise become one.
    if by_line.texts == tuple(lines) or list(by_line.labels) != expected:
        return _inline(text.strip())
    if not first.isdigit() and re.search(rf"\s\(?{following}[.):]\s+\S", by_line.texts[-1]):
        raise ValueError(f"cannot tell whether the last line holds an option {following}. {_SEPARATE}")
    return by_line


def _inline(text: str) -> Options | None:
    first = _FIRST.match(text)
    if first is None:
        return None
    opening, start, closing = first.groups()

    def label(index: int) -> str:
        letters = column_letters(index)
        return str(index + 1) if start == "1" else letters if start == "A" else letters.lower()

    def places(index: int, rest: str) -> list[re.Match[str]]:
        mark = re.escape(opening + label(index) + closing) + (_GAP if closing in ".:" else "") + r"\s*"
        return list(re.finditer(rf"(?<=[\s;,|；，]){mark}(?=\S)", rest))

    texts: list[str] = []
    rest = text[first.end() :]
    while found := places(len(texts) + 1, rest):
        if len(found) > 1 or places(len(texts) + 1, " " + rest[found[0].end() :]):
            raise ValueError(f"cannot tell where option {label(len(texts) + 1)} starts. Put each on its own line.")
        if len(texts) == _MOST_INLINE:
            raise ValueError(f"has more than {_MOST_INLINE} options in running text. Put each on its own line.")
        texts.append(rest[: found[0].start()].strip().rstrip(";,|；，").strip())
        rest = rest[found[0].end() :]
    if texts and places(len(texts) + 2, rest):
        raise ValueError(f"option {label(len(texts) + 1)} is missing between its neighbours.")
    # The last mark has no next one to confirm it, and may be an abbreviation: `B. Colitis from C. difficile`.
    like_a_species = texts and (opening, start, closing) == ("", "A", ".") and re.match(r"[a-z]{3}", rest)
    if like_a_species and (_OPEN_ENDED.search(texts[-1]) or not any(text[:1].islower() for text in texts)):
        doubt = quoted(f"{label(len(texts))}. {rest.strip()}")
        raise ValueError(f"cannot tell whether {doubt} is an option or a part of the one before it. {_SEPARATE}")
    texts.append(rest.strip())
    return Options(tuple(texts), tuple(label(i).upper() for i in range(len(texts)))) if len(texts) > 1 else None


def _checked(options: Options) -> Options:
    if len(set(options.labels)) < len(options.labels):
        raise ValueError("two options have the same label.")
    if len(options.shown) < 2:
        raise ValueError("has fewer than two options. Give a list, a mapping, a column each, or `A. one B. two`.")
    for label, text in options.shown.items():
        if (found := _KEY_IN_TEXT.search(text)) and (found[2] != "is" or bare_label(text[found.end() :])):
            raise ValueError(f"option {label} seems to give the key away: {quoted(text[found.start() :])}. Remove it.")
    return options
