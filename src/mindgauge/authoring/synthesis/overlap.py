"""Finds conversations that repeat each other, or that repeat the private corpus of `--not-like`.

The corpus is only compared with, in this process. It is never sent or stored.
"""

import json
import re
import unicodedata
import zipfile
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from mindgauge.errors import MindgaugeError
from mindgauge.tables.files import File, read_file
from mindgauge.tables.reader import accept, parse_tables

NEAR = 0.5
"""Two texts are near-duplicates from this Jaccard similarity of their word pairs."""
COPIED = 8
"""Words in a row that a conversation may not share with the corpus."""

_ESCAPES = re.compile(r'(?:\\u[0-9a-fA-F]{4}|\\[nrtbf"/\\])+')
_UNSPACED = re.compile("([\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff])")


class _WordCharacters(dict[int, str]):
    """A table for str.translate. Regular expressions' `\\w` leaves out vowel marks, and so cuts Hindi words apart."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        category = unicodedata.category(character)
        joins = character in "'’ʼ" or category == "Cf"
        self[code] = "" if joins else character if category[0] in "LMN" else " "
        return self[code]


_WORD_CHARACTERS = _WordCharacters()


def words(text: str) -> list[str]:
    """Without case or punctuation. In scripts that use no spaces, each character is a word."""
    return _UNSPACED.sub(r" \1 ", unicodedata.normalize("NFKC", text).casefold().translate(_WORD_CHARACTERS)).split()


def ngrams(text: str, length: int) -> Iterator[tuple[str, ...]]:
    found = words(text)
    return (tuple(found[start : start + length]) for start in range(len(found) - length + 1))


class NearDuplicates:
    """Texts that were accepted, indexed by word pair so that a new one is compared only with those that share some."""

    def __init__(self) -> None:
        self._sizes: list[int] = []
        self._holders: dict[tuple[str, ...], list[int]] = defaultdict(list)

    def has_like(self, text: str) -> bool:
        pairs = _pairs(text)
        shared = Counter(holder for pair in pairs for holder in self._holders.get(pair, ()))
        return any(n >= NEAR * (len(pairs) + self._sizes[holder] - n) for holder, n in shared.items())

    def add(self, text: str) -> None:
        pairs = _pairs(text)
        for pair in pairs:
            self._holders[pair].append(len(self._sizes))
        self._sizes.append(len(pairs))


def like_corpus(candidates: Mapping[str, str], corpus: Sequence[str]) -> set[str]:
    """The keys of the candidates that copy from the corpus, which may be far too large to index."""
    holders: dict[tuple[str, ...], set[str]] = defaultdict(set)
    for key, text in candidates.items():
        for ngram in ngrams(text, COPIED):
            holders[ngram].add(key)
    if not holders:
        return set()
    return {key for text in corpus for ngram in ngrams(text, COPIED) if ngram in holders for key in holders[ngram]}


def _pairs(text: str) -> set[tuple[str, ...]]:
    return set(ngrams(text, 2)) or {tuple(words(text))}


def read_corpus(path: Path) -> list[str]:
    file = read_file(path)
    # Reading a zip skips the members that are not tables, and here that would go unseen.
    if zipfile.is_zipfile(path) and file.name != str(path):
        raise MindgaugeError(f"--not-like {path} is an archive. Give one text, JSON, CSV or xlsx file.")
    texts = list(_texts(file))
    if not any(next(ngrams(text, COPIED), None) for text in texts):
        raise MindgaugeError(f"--not-like {path} has no text of {COPIED} words or more, so it would screen nothing.")
    return texts


def _texts(file: File) -> Iterator[str]:
    if file.is_workbook or file.is_parquet:
        for table in accept(parse_tables(file), None):
            yield "\n".join(table.columns)
            yield from ("\n".join(map(str, row.values.values())) for row in table.rows)
    else:
        # JSON's escapes would hide words from the comparison. Undoing them in place needs no valid JSON, and finds
        # the text however deep it lies.
        yield _ESCAPES.sub(lambda match: json.loads(f'"{match[0]}"'), file.text())
