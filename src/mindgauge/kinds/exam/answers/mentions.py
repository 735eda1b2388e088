"""Finds the options or labels that are named at one place in a reply: `B`, `(b) clozapine`, `A, C and F`.

Their text matches whatever its case, hyphens, commas or national spelling.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from mindgauge.kinds.exam.answers.cues import ALTERNATIVES, DOUBTS, OPENERS, PREFERENCES, REASONS, is_denied
from mindgauge.kinds.exam.answers.tokens import BREAKS, LINE, PARAGRAPH, STOPS, Tokens, is_word, split, words

_LOOSE = words(", - ( ) . : ; ? !")
_MOST_LOOSE = 3
_SPELLINGS = re.compile(r"(?<=\w{3})is(?=ed$|ation$)|(?<=\w{3})our|(?<=^disorder)s$")
CLOSERS = STOPS | words(") } | ; ,")
_NAMERS = words("( option options choice letter number")
_JOINERS = words(", ; & + and plus also ) ( then")
_MAYBE = words(", ( ) . - possibly maybe perhaps alternatively even else")
_NEW_SENTENCE = words("the this it he she here explanation reason reasoning rationale")
_AFTER_MARK = (
    _NEW_SENTENCE
    | REASONS
    | ALTERNATIVES
    | CLOSERS
    | PREFERENCES
    | words("( : - = & + and is are seems fits only but not with ✓ ✗")
)
_GLOSSES = words("( - : = because since for")
_ALSO_WORDS = words("a i")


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


class Mention(NamedTuple):
    labels: frozenset[str]
    """Several where it is unclear which one is meant, or where the mark and the text disagree."""
    end: int
    marked: bool
    spelled: bool


class Named(NamedTuple):
    labels: frozenset[str] | None
    """None for a hedge."""
    end: int
    first: Mention


class Options:
    def __init__(self, options: Mapping[str, str]) -> None:
        self.labels = list(options)
        marks = {label: [token for token in split(label) if is_word(token)] for label in options}
        self._exact = {mark[0]: label for label, mark in marks.items() if len(mark) == 1}
        self._marks = {mark.casefold(): label for mark, label in self._exact.items()}
        long_marks = [(label, label) for label, mark in marks.items() if len(mark) > 1]
        self._phrases = Phrases([*options.items(), *long_marks])
        self._words = {label: frozenset(Tokens(split(text))) for label, text in options.items()}

    def mark(self, tokens: Tokens, index: int) -> str | None:
        if tokens[index] not in self._marks:
            return None
        return self._exact.get(tokens.written[index], self._marks[tokens[index]])

    def looks_like_mark(self, tokens: Tokens, index: int) -> bool:
        """Also true of `E` where the options end at D."""
        token = tokens[index]
        alike = token.isdigit() if self.labels[0].isdigit() else len(token) == 1 and tokens.written[index].isupper()
        return alike and tokens[index + 1] in CLOSERS

    def mention(self, tokens: Tokens, start: int) -> Mention | None:
        """The one option named at `start`."""
        spelled, end = self._phrases.longest(tokens, start)
        if not spelled and tokens[start] in _NAMERS:
            start = tokens.skip(start, _NAMERS)
            spelled, end = self._phrases.longest(tokens, start)
        marked = self._by_mark(tokens, start)
        # A bare mark comes before option text, but `E. coli` is not option E.
        if marked and (end <= start + 1 or (marked.spelled and marked.end >= end)):
            return marked
        if not spelled:
            return None
        inner = tokens.skip(end, _NAMERS)
        if tokens[end] == "(" and tokens[inner + 1] == ")" and (label := self.mark(tokens, inner)):
            return Mention(frozenset({label}) if label in spelled else spelled | {label}, inner + 2, True, True)
        apposed = tokens[end] == "," and tokens[end + 1] in words("option choice") and self.mark(tokens, end + 2)
        if apposed and spelled == {apposed} and tokens[end + 3] in CLOSERS:
            return Mention(spelled, end + 3, True, True)
        return Mention(spelled, end, False, True)

    def _by_mark(self, tokens: Tokens, index: int) -> Mention | None:
        label = self.mark(tokens, index)
        if label is None:
            return None
        alone, following = frozenset({label}), tokens[index + 1]
        # In `B, clozapine` the comma joins a label to its own text. In `B, lithium` it lists two options.
        apposed = following == "," and label in self._phrases.longest(tokens, index + 2)[0]
        text = tokens.skip(index + 1 + apposed, words(") . : - = ("))
        spelled, end = self._phrases.longest(tokens, text)
        is_article = text == index + 1 and tokens[index] in _ALSO_WORDS
        if label in spelled and not (is_article and tokens.written[index].islower()):
            return Mention(alone, end + (tokens[text - 1] == "(" and tokens[end] == ")"), True, True)
        if spelled and text > index + 1 and (tokens[end] in STOPS or tokens[end] in ")}|"):
            return Mention(alone | spelled, end, True, True)
        if following not in _AFTER_MARK and not self.looks_like_mark(tokens, index + 1):
            listed = self.mark(tokens, index + 1) and tokens.written[index + 1].isupper()
            return Mention(alone, index + 1, True, False) if listed else None
        if following == "." and self._is_initial(tokens, index + 2, label):
            return None
        if tokens.written[index] in _ALSO_WORDS and following in words("( - given"):
            return None
        return Mention(alone, index + 1 + (following == ")"), True, False)

    def _is_initial(self, tokens: Tokens, index: int, label: str) -> bool:
        """Whether the word after a mark's full stop makes the mark an abbreviation: `C. difficile`, `e.g.`"""
        word = tokens[index]
        known = word in self._words[label] or word in REASONS or word in words("the a an it this or and")
        return word.isalpha() and tokens.written[index].islower() and not known

    def named(self, tokens: Tokens, start: int) -> Named | None:
        """Every option in the list that begins at `start`."""
        first = last = self.mention(tokens, start)
        if first is None or last is None:
            return None
        labels, unclear = set(first.labels), len(first.labels) > 1
        sentence = None
        while True:
            if self._hedges(tokens, last):
                return Named(None, last.end + 1, first)
            following = self._next(tokens, last, on_own_line=tokens[start - 1] in OPENERS - {":", "("})
            if following is None and (glossed := self._past_gloss(tokens, last)):
                following, certain = glossed
                if not certain:
                    return Named(None, last.end, first)
            if following is None:
                break
            if tokens[last.end] == "." or (last is first and tokens[last.end] in ",;"):
                sentence = (tokens[last.end], Named(None if unclear else frozenset(labels), last.end, first))
            labels |= following.labels
            unclear, last = unclear or len(following.labels) > 1, following
        # In `B. A and C are wrong`, the later ones begin a new statement.
        goes_on = is_word(tokens[last.end]) and tokens[last.end] not in REASONS
        if sentence and goes_on and (sentence[0] != "," or is_denied(tokens, last.end)):
            return sentence[1]
        return Named(None if unclear else frozenset(labels), last.end, first)

    def _hedges(self, tokens: Tokens, last: Mention) -> bool:
        if tokens[last.end] == "?":
            return True
        if tokens[last.end] in ("-", "to") and not last.spelled and self.looks_like_mark(tokens, last.end + 1):
            return True
        link = tokens.skip(last.end, _MAYBE | {LINE})
        doubted = any(is_word(tokens[index]) for index in range(last.end, link))
        if tokens[link] == "and" and tokens[link + 1] in ALTERNATIVES:
            link += 1
        if tokens[link] in ALTERNATIVES or doubted:
            other = tokens.skip(link, _MAYBE | ALTERNATIVES | {LINE})
            if rival := self.mention(tokens, other):
                # `B, or clozapine` names one option twice.
                return (
                    rival.labels != last.labels or tokens[tokens.skip(rival.end, words(") ,"))] not in STOPS | REASONS
                )
            return self.looks_like_mark(tokens, other)
        # `B. Clozapin or C. Olanzapine`: the first text is not the option's own, so look past it.
        rest = tokens.after(last.end + 1, STOPS | REASONS) if last.marked and tokens[last.end] not in BREAKS else []
        return not last.spelled and any(
            token in ALTERNATIVES and (rival := self.mention(tokens, place + 1)) and rival.marked and rival.spelled
            for place, token in enumerate(rest, last.end + 1)
        )

    def _past_gloss(self, tokens: Tokens, last: Mention) -> tuple[Mention, bool] | None:
        """The option after a remark on `last`, as in `B (needs counts), F`, and whether it is surely chosen too."""
        opener = tokens[last.end]
        if opener not in _GLOSSES:
            return None
        gloss = tokens.after(last.end, BREAKS)
        closed = last.end + gloss.index(")") + 1 if opener == "(" and ")" in gloss else None
        for place in [closed] if closed else range(last.end + 2, last.end + len(gloss) + 1):
            index = tokens.skip(place, words(", ; & + . and or plus also"))
            below = tokens[index] == LINE
            other = self.mention(tokens, tokens.skip(index + below, words("-"))) if below or index > place else None
            if other is None or other.marked != last.marked or is_denied(tokens, other.end):
                continue
            alike, rest = tokens[other.end] == opener, tokens.after(other.end)
            links = {tokens[at] for at in range(place, index)}
            if alike and closed and ")" in rest:
                alike = not is_word(tokens[other.end + rest.index(")") + 1]) or "and" in rest or "or" in rest
            if alike or (not rest and (closed or (other.marked and ";" in links))):
                # A new line or sentence may as well begin a review of the other options.
                apart = (below or "." in links) and not closed
                return other, not apart and "or" not in links and DOUBTS.isdisjoint(rest)
        return None

    def _next(self, tokens: Tokens, last: Mention, *, on_own_line: bool) -> Mention | None:
        index = tokens.skip(last.end, words(". , ; and"))
        if tokens[index] == LINE or (tokens[index] == PARAGRAPH and on_own_line):
            below = self.mention(tokens, tokens.skip(index + 1, words("- and")))
            return below if below and tokens[tokens.skip(below.end, words(". , ;"))] in BREAKS else None
        if tokens[last.end] == ".":
            beside = None if last.spelled else self.mention(tokens, tokens.skip(last.end + 1, words("and ,")))
            return beside if beside and beside.marked else None
        index = tokens.skip(last.end, _JOINERS)
        beside = self.mention(tokens, index)
        joined = any(tokens[place] not in "()" for place in range(last.end, index))
        return beside if beside and (joined or beside.marked) else None
