"""Decides which options a reply commits to.

In order of priority: the last announced answer (`Answer: B`), the ticks in a list of the options, an answer that opens
the reply or stands alone on its last line, sentences that call an option the best, if they all agree, and then the
one option that a plain sentence names by its label.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from mindgauge.kinds.exam.answers.cues import (
    DENIALS,
    OPENERS,
    PREFERENCES,
    REASONS,
    Cue,
    before_invented_question,
    commitments,
    endorses,
    gives_up,
    is_denied,
    is_for_another_case,
    is_plain_statement,
    is_supposed,
    last_correction,
)
from mindgauge.kinds.exam.answers.mentions import CLOSERS, Named, Options
from mindgauge.kinds.exam.answers.tokens import BREAKS, STOPS, Tokens, is_word, tokens_of, words

_FILLERS = OPENERS | words(
    "the most likely probably clearly definitely therefore thus indeed still both , answer is be think believe "
    "would say it it's should no meant mean }"
)
_TURNS = words("but however yet so therefore thus hence instead")
_NOTHING = words("none neither unknown unclear unsure cannot either")
_RIGHT, _WRONG = words("✓ correct"), words("✗ incorrect wrong no not")
_BEFORE_VERDICT = words(") ( . , : - = | this is the")


class Commitment(NamedTuple):
    labels: frozenset[str] | None
    """None if the reply hedges, or chooses something that is not an option."""
    end: int


def read_choice(text: str, options: Mapping[str, str]) -> str | None:
    """The label of the one option that the reply chooses."""
    labels = read_choices(text, options)
    return next(iter(labels)) if labels and len(labels) == 1 else None


def read_choices(text: str, options: Mapping[str, str]) -> frozenset[str] | None:
    """The labels of the options that the reply chooses, where several may be right."""
    if not options:
        return None
    whole, known = tokens_of(text), Options(options)
    tokens = before_invented_question(whole, lambda end: _is_answered(whole.part(0, end), known))
    found = commitment(tokens, known) or _stated(tokens, known)
    return found.labels if found else None


def _is_answered(tokens: Tokens, options: Options) -> bool:
    return bool(_announced(tokens, options) or _unannounced(tokens, options))


def commitment(tokens: Tokens, options: Options) -> Commitment | None:
    found = _announced(tokens, options) or _unannounced(tokens, options)
    if found is None:
        return _put_forward(tokens, options)
    correction = last_correction(tokens, found.end)
    if correction is None:
        return Commitment(None, len(tokens)) if _is_contradicted(tokens, options, found) else found
    rest = tokens.part(correction)
    named = _after_fillers(rest, options, 0)
    if named and rest[named.end] in STOPS:
        return Commitment(named.labels, len(tokens))
    mentions = (options.mention(rest, index) for index in range(len(rest)))
    reopened = any(mention and mention.labels != found.labels for mention in mentions)
    if reopened or not words("wrong incorrect mistake").isdisjoint(rest):
        instead = _put_forward(rest, options)
        return instead if instead and _outright(rest, options, 0) else Commitment(None, len(tokens))
    return found


def _is_contradicted(tokens: Tokens, options: Options, found: Commitment) -> bool:
    """`The answer is A, but two drugs failed, so B.` Several others are correct in an EXCEPT question."""
    others = _outright(tokens, options, found.end) - (found.labels or set())
    return len(others) == 1 or bool(others and others & _outright(tokens, options, found.end, after_turn=True))


def _after_fillers(tokens: Tokens, options: Options, start: int) -> Named | None:
    for index in range(start, start + 10):
        if named := options.named(tokens, index):
            return named
        if tokens[index] in ("trial", "course") and tokens[index + 1] == "of":
            return options.named(tokens, index + 2)
        pronoun = tokens[index] == "i" and tokens[index + 1] in _FILLERS
        if tokens[index] not in _FILLERS and not pronoun and tokens[index] not in ("a", "an"):
            break
    return None


def _announced(tokens: Tokens, options: Options) -> Commitment | None:
    denied: set[str] = set()
    cues = list(commitments(tokens))
    for cue in reversed([cue for cue in cues if not cue.minor]):
        if tokens[cue.start] == "not" and (mention := options.mention(tokens, cue.start + 1)):
            instead = options.named(tokens, tokens.skip(mention.end, words(", ; but rather it it's is")))
            if (
                instead
                and tokens[instead.end] in STOPS
                and not words("but is it's").isdisjoint(tokens.after(cue.start))
            ):
                return Commitment(instead.labels, instead.end)
            denied |= mention.labels
        elif found := _at_cue(tokens, options, cue):
            unsettled = denied & (found.labels or set()) or _is_rival(tokens, options, cues, cue, found)
            return Commitment(None, found.end) if unsettled else found
    headed = [
        found
        for cue in cues
        if cue.minor and (found := _at_cue(tokens, options, cue)) and not is_supposed(tokens, cue, found.end)
    ]
    return headed[-1] if len({found.labels for found in headed}) == 1 else None


def _is_rival(tokens: Tokens, options: Options, cues: list[Cue], cue: Cue, found: Commitment) -> bool:
    """Whether an answer that may be meant for another case differs from one given plainly, and not taken back."""
    if not cue.framed:
        return False
    plain = (_at_cue(tokens, options, each) for each in reversed(cues) if each.noun < cue.noun and not each.framed)
    before = tokens.part(0, cue.noun)
    earlier = next(filter(None, plain), None) or _opening(before, options)
    if last_correction(before, earlier.end if earlier else 0) is not None:
        return False
    labels = earlier.labels if earlier else _outright(tokens, options, 0)
    return bool(labels) and labels != found.labels


def _at_cue(tokens: Tokens, options: Options, cue: Cue) -> Commitment | None:
    named = _after_fillers(tokens, options, cue.start)
    if named is None:
        first = tokens.skip(cue.start, OPENERS)
        withdrawn = cue.final or tokens[first] in _NOTHING or options.looks_like_mark(tokens, first)
        return Commitment(None, first) if withdrawn else None
    following = tokens[named.end]
    if is_denied(tokens, named.end) and not (named.first.marked and named.first.spelled):
        return None
    # `Answer: Lithium toxicity` does not choose lithium.
    ends = not is_word(following) or following in REASONS | PREFERENCES or "this" in tokens.after(named.end)[1:2]
    if not named.first.marked and not ends and named.labels:
        return Commitment(None, named.end) if cue.final else None
    if tokens[cue.start] in BREAKS and _walks_through(tokens, options, named):
        return None
    return Commitment(named.labels, named.end)


def _unannounced(tokens: Tokens, options: Options) -> Commitment | None:
    opening, closing = _opening(tokens, options), _closing(tokens, options)
    if labels := _ticked(tokens, options):
        return Commitment(labels if closing is None or closing.labels == labels else None, len(tokens))
    if opening and closing and closing.end > opening.end and closing.labels != opening.labels:
        return Commitment(None, closing.end)
    return opening or closing


def _opening(tokens: Tokens, options: Options) -> Commitment | None:
    named = options.named(tokens, tokens.skip(0, OPENERS - {"("}))
    if named is None or is_denied(tokens, named.end) or _walks_through(tokens, options, named):
        return None
    following = tokens[tokens.skip(named.end, words(","))]
    if following in PREFERENCES or (following == "not" and tokens[named.end] == ","):
        stands = True
    elif not named.first.marked:
        stands = following in CLOSERS or following in REASONS or following in "-("
    elif named.first.spelled:
        stands = True
    elif options.labels[0].isdigit():
        # `1. First, take a history` opens a numbered list.
        stands = tokens[tokens.skip(named.end, words(". ) , ;"))] in BREAKS or following in REASONS
    else:
        stands = not is_word(following) or following in REASONS or tokens[named.end - 1] == ")"
    return Commitment(named.labels, named.end) if stands or named.labels is None else None


def _closing(tokens: Tokens, options: Options) -> Commitment | None:
    """A last line that is only an answer, and not the tail of a list or of a heading such as `Ruled out:`."""
    end = len(tokens)
    while end and not is_word(tokens[end - 1]):
        end -= 1
    start = next((index + 1 for index in range(end - 1, -1, -1) if tokens[index] in BREAKS), 0)
    named = options.named(tokens, start) if start else None
    if named is None or named.end < end:
        return None
    above = tokens.before(start - 1, BREAKS)
    listed = options.mention(tokens, tokens.skip(start - 1 - len(above), OPENERS - {"("}))
    if (listed and listed.marked) or (above[:1] == [":"] and not DENIALS.isdisjoint(above)):
        return None
    return Commitment(named.labels, named.end)


def _walks_through(tokens: Tokens, options: Options, named: Named) -> bool:
    """Whether `named` only begins a review of the options in turn."""
    if len(options.labels) < 2 or named.first.labels != {options.labels[0]}:
        return False
    for index in range(named.end, min(named.end + 300, len(tokens))):
        if tokens[index] in ("explanation", "why", "answer") or (tokens[index] == ":" and tokens[index + 1] in BREAKS):
            return False
        if tokens[index] in STOPS and options.mark(tokens, mark := tokens.skip(index + 1, OPENERS | {"option"})):
            mention = options.mention(tokens, mark)
            if mention and mention.labels == {options.labels[1]} and tokens[mark + 1] in ".):-":
                return True
    return False


def _named_in(tokens: Tokens, options: Options, index: int = 0) -> Iterator[tuple[int, Named]]:
    while index < len(tokens):
        if named := options.named(tokens, index):
            yield index, named
        index = named.end if named else index + 1


def _endorsed(tokens: Tokens, options: Options, start: int) -> Iterator[tuple[int, Named]]:
    for index, named in _named_in(tokens, options, start):
        if endorses(tokens, index, named.end) and (named.first.spelled or _is_clear_mark(tokens, index)):
            yield index, named


def _outright(tokens: Tokens, options: Options, start: int, *, after_turn: bool = False) -> frozenset[str]:
    """The options that sentences from `start` on put forward for this very case."""
    return frozenset(
        label
        for index, named in _endorsed(tokens, options, start)
        if not is_for_another_case(tokens.after(named.end, STOPS | REASONS))
        and not (after_turn and _TURNS.isdisjoint(tokens.before(index)))
        for label in named.labels or ()
    )


def _put_forward(tokens: Tokens, options: Options) -> Commitment | None:
    endorsed = {named.labels for _, named in _endorsed(tokens, options, 0)}
    if not endorsed:
        return None
    return Commitment(endorsed.pop() if len(endorsed) == 1 else None, len(tokens))


def _stated(tokens: Tokens, options: Options) -> Commitment | None:
    """`The drug is B.` or `It goes with clozapine (B).`, where the reply leaves no other option standing."""
    named = [(at, each) for at, each in _named_in(tokens, options) if each.first.spelled or _is_clear_mark(tokens, at)]
    standing = [(at, each) for at, each in named if not is_denied(tokens, each.end)]
    labelled = {each.labels for _, each in standing if each.first.marked}
    if len(labelled) != 1 or gives_up(tokens) or any(each.labels in labelled for _, each in set(named) - set(standing)):
        return None
    last_other = max((at for at, each in standing if each.labels not in labelled), default=-1)
    for at, each in standing:
        # `The drug is B.` settles the matter, whatever other drugs the reply discusses without their labels.
        lead = tokens.before(at, frozenset())
        settles = tokens[each.end] in STOPS and next((t for t in lead if t not in OPENERS), "") in ("is", "be")
        agrees = each.first.spelled and (last_other < 0 or (last_other < at and tokens[each.end] in STOPS))
        if each.first.marked and (settles or agrees) and is_plain_statement(tokens, at, each.end):
            return Commitment(each.labels, each.end) if last_correction(tokens, each.end) is None else None
    return None


def _is_clear_mark(tokens: Tokens, index: int) -> bool:
    """In running text a letter may belong to a name, as in `vitamin D` or `cluster B`, and a number to a dose."""
    if tokens[index] in words("option choice options"):
        return True
    mark = tokens.written[tokens.skip(index, words("("))]
    leads = (
        OPENERS | STOPS | words(", is it's be so therefore thus hence think believe that choose recommend but actually")
    )
    return mark.isupper() and tokens[index - 1] in leads


def _ticked(tokens: Tokens, options: Options) -> frozenset[str]:
    """The options marked as right in a list such as `A. Lithium - incorrect`, if no other line leaves any doubt."""
    right: set[str] = set()
    wrong: set[str] = set()
    lines = 0
    for line in (index for index in range(len(tokens)) if tokens[index - 1] in BREAKS):
        start = tokens.skip(line, OPENERS - BREAKS - {"("} | {"✗"})
        mention = options.mention(tokens, start)
        if mention is None or not mention.marked:
            continue
        verdict = _verdict(tokens, line, mention.end)
        bare = tokens[tokens.skip(mention.end, words(". )"))] in BREAKS
        if len(mention.labels) > 1 or (verdict is None and not bare):
            return frozenset()
        if verdict is not None:
            (right if verdict else wrong).update(mention.labels)
        lines += 1
    # Where most are correct, the question may have asked for the one that is not.
    return frozenset(right) if lines > 1 and right.isdisjoint(wrong) and 2 * len(right) <= lines else frozenset()


def _verdict(tokens: Tokens, line: int, end: int) -> bool | None:
    whole = tokens.after(line, BREAKS)
    if ("✓" in whole) != ("✗" in whole):
        return "✓" in whole
    first = tokens.skip(end, _BEFORE_VERDICT)
    last = line + len(whole) - 1
    last -= tokens[last] in (".", ")", "|")
    for place in (first, last) if not is_word(tokens[last - 1]) else (first,):
        following = tokens[place + 1 + (tokens[place + 1] in ("answer", "choice"))]
        if tokens[place] in _WRONG:
            return False
        if tokens[place] in _RIGHT and following != "?" and (not is_word(following) or following == "because"):
            return True
    return None
