"""Reads the answers to a whole extended matching set, in which the stems are numbered from 1."""

import re
from collections.abc import Iterator, Mapping
from itertools import pairwise

from mindgauge.kinds.exam.answers.choices import Commitment, commitment, read_choices
from mindgauge.kinds.exam.answers.cues import DENIALS, before_invented_question, is_denied
from mindgauge.kinds.exam.answers.mentions import Options
from mindgauge.kinds.exam.answers.tokens import BREAKS, STOPS, Tokens, is_word, split, words
from mindgauge.models.reasoning import split_reasoning

_NAMES = words("item stem question q case scenario patient vignette answer")
_BULLETS = words("- | ( > }")
_PUNCTUATION = words(": . ) - = | ,")
_RUN_TOGETHER = re.compile(r"\b(?:Q(\d{1,3})|(\d{1,3})(?=[A-Z]\b))")
_REVIEWS = words("explanation explanations rationale reasoning why")


def read_stems(text: str, options: Mapping[str, str], count: int) -> list[frozenset[str] | None]:
    """What the reply chooses for each stem. A stem that it answers twice takes the later answer."""
    if not options:
        return [None] * count
    reply = _RUN_TOGETHER.sub(lambda match: f"{match[1] or match[2]}: ", split_reasoning(text).answer)
    tokens, known = Tokens(split(reply)), Options(options)
    if count == 1 and not any(_numbers(tokens, known, count)):
        return [read_choices(text, options)]

    def is_answered(end: int) -> bool:
        heads_a_stem = any(map(str.isdigit, tokens.after(end)[:4]))
        return not heads_a_stem and all(_answers(tokens.part(0, end), known, count))

    return _answers(before_invented_question(tokens, is_answered), known, count)


def _answers(tokens: Tokens, known: Options, count: int) -> list[frozenset[str] | None]:
    numbers = list(_numbers(tokens, known, count))
    if not numbers:
        return _line_by_line(tokens, known, count)
    answers: dict[int, frozenset[str] | None] = {}
    ends = [begins for _, begins, _ in numbers[1:]] + [len(tokens)]
    reviewing = False
    for (number, begins, start), end in zip(numbers, ends, strict=True):
        if number == 1:
            heading = tokens.before(begins - 1, BREAKS)
            reviewing = not (_REVIEWS | DENIALS).isdisjoint(heading) and ":" in heading[:1]
        found = _answer(tokens.part(start, end), known)
        if found and not (reviewing and number in answers):
            answers[number] = found.labels
    return [answers.get(number) for number in range(1, count + 1)]


def _numbers(tokens: Tokens, options: Options, count: int) -> Iterator[tuple[int, int, int]]:
    """Each stem's number, where its heading begins, and where its answer may start."""
    previous = 0
    for index, token in enumerate(tokens):
        if not (token.isascii() and token.isdigit() and len(token) <= 3):
            continue
        begins = index - (tokens[index - 1] == ":" and tokens[index - 2] in _NAMES - {"answer"})
        while index - begins < 6 and (tokens[begins - 1] in _NAMES | _BULLETS or tokens[begins - 1] in ("for", "to")):
            begins -= 1
        named = not _NAMES.isdisjoint(tokens[place] for place in range(begins, index))
        following, number = tokens[index + 1], int(token)
        if tokens[begins - 1] in BREAKS:
            fits = named or following in _PUNCTUATION - {","} or bool(options.mention(tokens, index + 1))
            # Where options are numbered too, a number alone on its line is an answer.
            fits = fits and (named or not options.mark(tokens, index) or tokens[index + 2] not in BREAKS)
        elif options.mark(tokens, index):
            fits = number in (previous + 1, 1) and (named or following in (":", "="))
        else:
            answered = following in _PUNCTUATION - {","} and options.mention(tokens, tokens.skip(index + 2, _BULLETS))
            opens = not is_word(tokens[begins - 1]) or options.mark(tokens, begins - 1) or previous
            fits = number in (previous + 1, 1) and bool(opens and (answered or (named and following in _PUNCTUATION)))
        if fits and (number <= count or tokens[begins - 1] in BREAKS):
            previous = number
            yield number, begins, tokens.skip(index + 1, _PUNCTUATION)


def _answer(tokens: Tokens, options: Options) -> Commitment | None:
    """One stem's part of the reply, which may repeat the stem first: `A man with mania - A. Lithium`."""
    if found := commitment(tokens, options):
        return found
    index = 0
    while index < len(tokens) and tokens[index] not in BREAKS:
        named = options.named(tokens, index + 1) if tokens[index] in ":-=|.?" else None
        if named and (tokens[named.end] in STOPS or tokens[named.end] in "|,;("):
            denied = is_denied(tokens, named.end) or not DENIALS.isdisjoint(tokens.before(index)[:2])
            return None if denied else Commitment(named.labels, named.end)
        index = named.end if named else index + 1
    return None


def _line_by_line(tokens: Tokens, options: Options, count: int) -> list[frozenset[str] | None]:
    """Without numbers, only exactly one line for each stem says which answer belongs to which."""
    breaks = [-1, *(index for index, token in enumerate(tokens) if token in BREAKS), len(tokens)]
    spans = [(start + 1, end) for start, end in pairwise(breaks) if tokens[end - 1] != ":"]
    spans = [(start, end) for start, end in spans if start < end]
    if len(spans) != count:
        return [None] * count
    found = [commitment(tokens.part(start, end), options) for start, end in spans]
    answers = [line.labels if line else None for line in found]
    copies_options = answers == [frozenset({label}) for label in options.labels[:count]]
    return [None] * count if copies_options or not all(found) else answers
