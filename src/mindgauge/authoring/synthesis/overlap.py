"""Finds conversations that repeat each other, or that repeat a private corpus."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

NEAR = 0.5
"""Two texts are near-duplicates from this Jaccard similarity of their word pairs."""
LONG_RUN = 8
"""Words in a row that a conversation may not share with the corpus."""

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


def runs(text: str, length: int) -> Iterator[tuple[str, ...]]:
    found = words(text)
    return (tuple(found[start : start + length]) for start in range(len(found) - length + 1))


class Seen:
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
    """The keys of the candidates that share a long run with the corpus, which may be far too large to index."""
    holders: dict[tuple[str, ...], set[str]] = defaultdict(set)
    for key, text in candidates.items():
        for run in runs(text, LONG_RUN):
            holders[run].add(key)
    if not holders:
        return set()
    return {key for text in corpus for run in runs(text, LONG_RUN) if run in holders for key in holders[run]}


def _pairs(text: str) -> set[tuple[str, ...]]:
    return set(runs(text, 2)) or {tuple(words(text))}
