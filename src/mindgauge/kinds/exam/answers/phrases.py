"""Finds the text of an option or a label in a reply, whatever its case, hyphens, commas or national spelling."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache

from mindgauge.kinds.exam.answers.tokens import BREAKS, Tokens, split, words

_LOOSE = words(", - ( ) . : ; ? !")
_MOST_LOOSE = 3
_SPELLINGS = re.compile(r"(?<=\w{3})is(?=ed$|ation$)|(?<=\w{3})our|(?<=^disorder)s$")


@lru_cache(maxsize=8192)
def _spelling(token: str) -> str:
    """Long words run together, so that `post-traumatic` is `posttraumatic`. Short ones do not: `I, II` is not `III`."""
    if len(token) < 3 or not token.isalpha():
        return f" {token} "
    return _SPELLINGS.sub(lambda match: {"is": "iz", "our": "or", "s": ""}[match[0]], token)


@dataclass(slots=True)
class _Node:
    following: dict[str, "_Node"] = field(default_factory=dict)
    names: dict[str, list[str]] = field(default_factory=dict)
    """The phrases that end here, each with its exact tokens."""
    pauses: set[str] = field(default_factory=set)
    """The punctuation that some phrase has at this point."""


class Phrases:
    def __init__(self, named: Iterable[tuple[str, str]]) -> None:
        self._root = _Node()
        for name, text in named:
            exact = [token for token in Tokens(split(text)) if token not in BREAKS]
            node = self._root
            for token in exact:
                if token in _LOOSE:
                    node.pauses.add(token)
                    continue
                for character in _spelling(token):
                    node = node.following.setdefault(character, _Node())
            if node is not self._root:
                node.names[name] = exact

    def longest(self, tokens: Tokens, start: int) -> tuple[frozenset[str], int]:
        """The longest phrase that begins at `start`, and where it ends. Phrases that read alike all come back."""
        node, index, loose = self._root, start, 0
        found, end = self._root, start
        while (token := tokens[index]) not in BREAKS:
            index += 1
            if token in _LOOSE:
                loose += 1
                ends_clause = token in ".;?!" and token not in node.pauses
                if node is self._root or loose > _MOST_LOOSE or ends_clause:
                    break
                continue
            loose = 0
            for character in _spelling(token):
                if character not in node.following:
                    return _named(found, tokens, start, end)
                node = node.following[character]
            if node.names:
                found, end = node, index
        return _named(found, tokens, start, end)


def _named(node: _Node, tokens: Tokens, start: int, end: int) -> tuple[frozenset[str], int]:
    if len(node.names) > 1:
        exact = [name for name, own in node.names.items() if all(tokens[start + i] == t for i, t in enumerate(own))]
        if len(exact) == 1:
            return frozenset(exact), end
    if tokens[end] == ")" and ")" in node.pauses:
        end += 1
    return frozenset(node.names), end
