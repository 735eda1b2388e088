"""Reads the labels that a reply gives to a case."""

from collections.abc import Sequence
from functools import lru_cache

from mindgauge.kinds.exam.answers.cues import (
    ALTERNATIVES,
    CLAUSE_ENDS,
    DENIALS,
    OPENERS,
    PREFERENCES,
    REASONS,
    Cue,
    before_invented_question,
    commitments,
    endorses,
    is_denied,
    is_supposed,
    last_correction,
)
from mindgauge.kinds.exam.answers.mentions import Phrases
from mindgauge.kinds.exam.answers.tokens import BREAKS, PARAGRAPH, STOPS, Tokens, is_word, tokens_of, words

_ADDED = words("secondary comorbid additional also")
_SET_ASIDE = DENIALS | REASONS | words("differential differentials history consider considered mimics than non")
_DOUBTS = words("possibly maybe perhaps alternatively")
_JOINERS = words(", ; and & + with plus comorbid")


@lru_cache(maxsize=16)
def _phrases(labels: tuple[str, ...]) -> Phrases:
    return Phrases((label, label) for label in labels)


def read_labels(text: str, labels: Sequence[str]) -> frozenset[str] | None:
    """The labels that the reply commits to, as they are spelled in `labels`."""
    tokens, phrases = tokens_of(text), _phrases(tuple(labels))
    own = before_invented_question(tokens, lambda end: bool(_chosen(tokens.part(0, end), phrases)))
    return _chosen(own, phrases)


def _chosen(tokens: Tokens, phrases: Phrases) -> frozenset[str] | None:
    cues = list(commitments(tokens))
    answers = [cue for cue in cues if not cue.minor and tokens[cue.start - 1] == ":"]
    cues = [cue for cue in cues if not cue.minor or not answers or not _ADDED.isdisjoint(tokens.before(cue.noun)[:2])]
    chosen: frozenset[str] | None = frozenset()
    settled, previous = 0, None
    cues = [cue for cue in cues if not (cue.minor and is_supposed(tokens, cue, cue.start))]
    for cue, end in zip(cues, [*(cue.noun for cue in cues[1:]), len(tokens)], strict=False):
        found = _listed(tokens.part(cue.start, end), phrases)
        if not _ADDED.isdisjoint(tokens.before(cue.noun)[:2]) or tokens[cue.noun + 1].isdigit():
            chosen = None if chosen is None or found is None else chosen | found
        elif found != frozenset() or cue.final or tokens[cue.start] in ("none", "unclear", "unknown"):
            if previous and found and found != chosen:
                found = _revised(tokens, previous, cue, chosen, found)
            elif found and cue.framed and _opens_with_label(tokens, 0, phrases):
                found = found if found == _listed(tokens, phrases) else None
            chosen, settled, previous = found or None, cue.start, cue
    if chosen == frozenset() and answers:
        return None
    if chosen == frozenset() and _opens_with_label(tokens, 0, phrases):
        chosen = _listed(tokens, phrases)
    if chosen == frozenset():
        return _put_forward(tokens, phrases)
    if (correction := last_correction(tokens, settled)) is not None:
        rest = tokens.part(correction)
        if any(phrases.longest(rest, index)[0] - (chosen or set()) for index in range(len(rest))):
            return _put_forward(rest, phrases)
    return chosen


def _revised(
    tokens: Tokens, previous: Cue, cue: Cue, chosen: frozenset[str] | None, found: frozenset[str]
) -> frozenset[str] | None:
    """What holds once a second answer differs from the first: it may replace it, add to it or leave both in doubt."""
    between = tokens.part(previous.start, cue.noun)
    if cue.final or last_correction(between, 0) is not None:
        return found
    headings = [[*tokens.before(each.noun), tokens[each.noun], tokens[each.start - 1]] for each in (previous, cue)]
    if headings[0] != headings[1] or headings[0][-1] != ":":
        return None if cue.framed and not cue.minor else found
    adjacent = sum(token in BREAKS for token in between) <= 1
    if cue.minor:
        return chosen | found if chosen and adjacent else None
    return None if adjacent else found


def _past_bullet(tokens: Tokens, index: int) -> int:
    index = tokens.skip(index, OPENERS)
    is_code = len(tokens[index]) <= 5 and (tokens[index + 1] in ".):" or any(map(str.isdigit, tokens[index])))
    return tokens.skip(index + 1, words(". ) : -")) if is_code and tokens[index] not in DENIALS else index


def _opens_with_label(tokens: Tokens, index: int, phrases: Phrases) -> bool:
    """Whether a line is an entry in a list of labels, and not a sentence about one."""
    for start in (tokens.skip(index, OPENERS), _past_bullet(tokens, index)):
        names, end = phrases.longest(tokens, start)
        if names:
            following = tokens[end]
            return not is_word(following) or following in _JOINERS | REASONS | ALTERNATIVES | PREFERENCES
    return False


def _listed(tokens: Tokens, phrases: Phrases) -> frozenset[str] | None:
    """The labels in the first sentence, and in the lines that continue it as a list. None for a hedge."""
    chosen: set[str] = set()
    index = tokens.skip(0, OPENERS)
    if not phrases.longest(tokens, index)[0]:
        index = _past_bullet(tokens, index)
    set_aside = doubted = False
    gloss = None
    while index < len(tokens):
        token = tokens[index]
        names, end = phrases.longest(tokens, index)
        if names:
            # In `Delirium - acute, Pica - eats clay`, the second remark is like the first, and not part of it.
            set_aside = set_aside and not (tokens[end] == gloss and tokens[index - 1] in (",", "and"))
            if not set_aside and tokens[index - 1] != "over" and not _is_turned_down(tokens, end):
                if doubted or len(names) > 1 or tokens[end] == "?" or tokens[end] in ALTERNATIVES:
                    return None
                chosen |= names
                gloss = tokens[end] if tokens[end] in REASONS | {":", "-"} else None
            set_aside = set_aside or tokens[end] in (":", "-")
            index = end
            continue
        if token in STOPS and not (token == "." and tokens[index + 1] in ALTERNATIVES | _DOUBTS):
            line = index + len(tokens.after(index, BREAKS))
            entry = tokens[line] in BREAKS and _opens_with_label(tokens, line, phrases)
            if not entry or (tokens[line] == PARAGRAPH and not _is_entry_alone(tokens, line, phrases)):
                break
            index, set_aside, doubted = tokens.skip(line, OPENERS), False, False
            index = index if phrases.longest(tokens, index)[0] else _past_bullet(tokens, index)
            continue
        if token in _SET_ASIDE or tokens.after(index)[:3] == ["r", "/", "o"]:
            set_aside = True
        elif token in CLAUSE_ENDS - {":"} or token == ")":
            set_aside = False
        elif not set_aside and (token in _DOUBTS or token in ALTERNATIVES):
            doubted = doubted or _hedges(tokens, index, phrases)
        index += 1
    return frozenset(chosen)


def _is_turned_down(tokens: Tokens, end: int) -> bool:
    """`Delirium: not met` turns delirium down; `Delirium (not dementia)` does not."""
    noted = tokens[end] in ("(", ":", "-") and tokens[end + 1] in ("not", "no")
    verdict = tokens[end + 2] in STOPS | words(") met present likely supported applicable evidence")
    unset = tokens[end] in (":", "=", "-", "|") and tokens[end + 1] in ("false", "absent", "negative", "0")
    if unset and not is_word(tokens[end + 2]) and tokens[end + 2] != "-":
        return True
    return tokens[end] == "like" or is_denied(tokens, end) or (noted and verdict)


def _hedges(tokens: Tokens, index: int, phrases: Phrases) -> bool:
    return bool(phrases.longest(tokens, tokens.skip(index, _DOUBTS | ALTERNATIVES | words(". , a an")))[0])


def _is_entry_alone(tokens: Tokens, index: int, phrases: Phrases) -> bool:
    names, end = phrases.longest(tokens, _past_bullet(tokens, index))
    return bool(names) and tokens[tokens.skip(end, words(". ; ,"))] in BREAKS


def _put_forward(tokens: Tokens, phrases: Phrases) -> frozenset[str] | None:
    """The labels that running text settles on, where every sentence that does so agrees."""
    endorsed = set()
    index = 0
    while index < len(tokens):
        group, end = phrases.longest(tokens, index)
        if len(group) != 1:
            index = max(end, index + 1)
            continue
        together = set(group)
        while (start := tokens.skip(end, _JOINERS)) > end and len((more := phrases.longest(tokens, start))[0]) == 1:
            together |= more[0]
            end = more[1]
        diagnosed = tokens[index - 1] == "has" and tokens[index - 2] in ("patient", "he", "she") and tokens[end] in ".!"
        if endorses(tokens, index, end) or (diagnosed and len(tokens.before(index)) <= 3):
            endorsed.add(frozenset(together))
        index = end
    return endorsed.pop() if len(endorsed) == 1 else None
