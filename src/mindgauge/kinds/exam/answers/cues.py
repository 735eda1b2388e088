"""The words with which a reply commits to an answer, leans towards one, or turns one down."""

import re
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

from mindgauge.kinds.exam.answers.tokens import BREAKS, STOPS, Tokens, is_word, words

REASONS = words("because since as given due which based considering")
ALTERNATIVES = words("or / vs versus either")
DENIALS = words(
    "not no never neither nor cannot can't isn't aren't don't doesn't wouldn't shouldn't won't wrong incorrect "
    "unlikely inappropriate contraindicated avoid avoided exclude excluded excludes excluding ruled rule rules less "
    "least unlike without rather instead against except"
)
CLAUSE_ENDS = STOPS | words("; : but so however therefore thus")
PREFERENCES = words("over rather instead")
OPENERS = BREAKS | words("- > | ( : ✓")
"""What may stand before the first word of an answer."""

_NOUNS = words("answer answers ans")
_LESSER_NOUNS = words(
    "option options choice choices letter response diagnosis diagnoses category categories disorder disorders "
    "classification label labels conclusion selection match"
)
_QUALIFIERS = words(
    "choice choices option letter here to for this the question item case therefore then most likely correct final"
)
_LINKS = words(": = - is are be remains")
_MODALS = words("would should must will has have")
_FINAL = words("final correct right selected chosen my revised corrected")
_TITLES = words(
    "the best likely probable primary main principal secondary comorbid additional specific diagnostic working "
    "provisional psychiatric"
)
_VERBS = words("choose pick select go chose say")
_SPEAKERS = words("i i'd i'll we")
_ASIDES = words(
    "wrong incorrect other another alternative alternate second tempting differential distractor common possible "
    "excluded rejected previous prior past initial original example format your often many obvious intuitive naive "
    "popular trap earlier"
)
DOUBTS = DENIALS | words("whether might may could some")
_CONDITIONS = words("if unless had were otherwise")
_MUSINGS = words(
    "but although though while maybe perhaps possibly possible let let's start begin consider considering look "
    "already tried failed stopped stop discontinue eliminate eliminated eliminating discard reject unsure worst "
    "weakest apart except besides"
)
_SURVEYS = words("let let's consider evaluate examine review analyze analyse each")
_CONCLUSIONS = words("so therefore thus hence")
_OTHER_CASES = words("for in when where with only once")
_PLAIN_LEAD = (
    _FINAL
    | _SPEAKERS
    | words(
        "the a best most likely appropriate accurate single think believe am i'm sure confident that would will say "
        "then hence in conclusion summary short overall finally on upon reflection second thought thoughts this case "
        "here updated new actual actually wait no sorry , - ( ) > ✓"
    )
)
# These patterns see at most one short stretch of a sentence, however long the reply is.
_NOT_OWN_VIEW = re.compile(
    r"\b(many|some|others|people|students?|candidates?|trainees?|residents?|examinees?|takers|learners?|readers?"
    r"|(?<!this )one|you|they|someone|clinicians|doctors|colleagues?|textbooks?|sources?|user) (\w+ ){0,4}"
    r"(think|thought|believe|say|said|assume|argue|guess|claim|expect|conclude|choose|pick|feel|insist)[sd]?\b"
    r"|\b(first (glance|sight|instinct|thought|impression)|(tempting|tempted|easy) to"
    r"|(?<!that is )(mistakenly|wrongly|incorrectly)"
    r"|misconception|(mistake|error|trap) is|i (\w+ )?(thought|assumed|said)|on the (surface|face of it))\b"
    r"|^(at first|initially|originally|superficially|naively|ordinarily|normally)( ,| the| i|$)"
    r"|^(suppose|supposing|imagine)\b|^(although|though|while)\b[^,]*$|\b(seems?|looks?) (like|as if|as though)$"
)
_IS_THE_BEST = re.compile(
    r"(is|are|seems|would be) (therefore |thus )?"
    r"((correct|right|best) (, |here |$)|my (answer|choice|pick) "
    r"|the (best|correct|right|answer|most (likely|appropriate|effective|probable)) )"
)
_THE_BEST_IS = re.compile(
    r"(\b(best|correct|most (likely|appropriate|effective|probable))\b.* (is|are|be)( :| to \w+| due to)?"
    r"|\b(i|we)( would)? recommend|\bshould (receive|be (given|started on|treated with))"
    r"|\b(consistent with|criteria for|diagnosis (is|of)|most likely (has|have)))( an?| the)?$"
    r"|^(so|therefore|thus|hence)( ,)?( it's| it is)?$|^(i (think|believe|would say) ?)?(it's|it is)( actually)?$"
    r"|^i (think|believe|would say)$"
)
_VERDICTS = words(
    "wrong incorrect unlikely inappropriate contraindicated excluded ruled less isn't aren't cannot can't"
)
_CORRECTIONS = words("wait actually correction sorry oops edit scratch")
_SECOND_THOUGHTS = words("reflection reconsider reconsideration reconsidering rereading")


_GIVING_UP = re.compile(
    r"\b(not (sure|certain)|(cannot|can't|unable to) (tell|decide|answer|choose)|(don't|not) know)\b"
)
_NEW_QUESTION = re.compile(
    r"(\w+ ){0,3}(?<!the )(?<!this )(?<!your )(?<!original )"
    r"(question|q|problem|instruction|user|human) ?(\d+ )?(: |\. |\) |$)"
)
_BELOW_QUESTION = re.compile(r"(the )?(correct )?answer (:|is) |(\( )?a [.):] .*\n (\( )?b [.):] ")
_LONGEST_QUESTION = 500
_MOST_QUESTIONS = 3
"""Testing more places than this for an invented question would make reading quadratic."""


class Cue(NamedTuple):
    noun: int
    start: int
    """Where the answer should begin."""
    final: bool
    """`Final answer:` replaces earlier answers, even if no option can be read after it."""
    minor: bool
    """Counts only if there is no other cue: it is conditional, or a heading that explanations use too (`Option:`)."""
    framed: bool
    """Its sentence may be about another case (`In mania the answer is`), so it cannot overrule an earlier answer."""


def commitments(tokens: Tokens) -> Iterator[Cue]:
    """Each place that announces the answer: `Answer:`, `the correct option is`, `I choose`."""
    for index, token in enumerate(tokens):
        if token in _NOUNS or token in _LESSER_NOUNS:
            start = _after_noun(tokens, index)
        elif token in _VERBS and not _SPEAKERS.isdisjoint(tokens.before(index)[:3]):
            start = tokens.skip(index + 1, words("with for"))
        elif token == "final" and tokens[index + 1] == ":":
            start = index + 2
        else:
            continue
        if start is not None and not _is_aside(tokens, index):
            before = tokens[index - 1]
            minor = (token in _LESSER_NOUNS and before not in _FINAL) or _is_conditional(tokens, index)
            yield Cue(index, start, final=before == "final", minor=minor, framed=_is_framed(tokens, index, start))


def _is_framed(tokens: Tokens, index: int, start: int) -> bool:
    if tokens[index - 1] in ("final", "revised", "corrected"):
        return False
    lead = tokens.before(index, CLAUSE_ENDS)
    if not _PLAIN_LEAD.issuperset(lead) and (REASONS | _CORRECTIONS | _SECOND_THOUGHTS).isdisjoint(lead):
        return any(map(is_word, lead))
    return tokens[start - 1] != ":" and is_for_another_case(tokens.after(start, STOPS | REASONS)[1:])


def is_for_another_case(rest: list[str]) -> bool:
    """Whether the rest of a sentence limits it: `for mania` does, `for this patient` does not."""
    return not _OTHER_CASES.isdisjoint(rest) and words("this here him her").isdisjoint(rest)


def is_supposed(tokens: Tokens, cue: Cue, end: int) -> bool:
    """Whether a sentence gives the answer that ends at `end` only under a condition."""
    around = tokens.before(cue.noun) + tokens.after(end, STOPS | REASONS)
    return tokens[cue.start - 1] != ":" and not words("if unless").isdisjoint(around)


def _is_not_own_view(tokens: Tokens, index: int) -> bool:
    """Whether the clause reports what others think, or what the reply thought at first."""
    lead = tokens.before(index, CLAUSE_ENDS - {":"} | words("yet hence actually now really"))
    return _NOT_OWN_VIEW.search(" ".join(reversed(lead))) is not None


def _after_noun(tokens: Tokens, index: int) -> int | None:
    plural = 3 * (tokens.after(index + 1)[:3] == ["(", "s", ")"] and tokens[index + 4] == ":")
    numbered = tokens[index] == "diagnosis" and tokens[index + 1].isdigit() and tokens[index + 2] == ":"
    link = tokens.skip(tokens.skip(index + 1 + plural + numbered, _QUALIFIERS), _MODALS)
    heading = tokens[link] == ":" or (tokens[link] in BREAKS and len(tokens.before(index)) <= 1)
    if tokens[index] in _LESSER_NOUNS:
        listing = tokens[index] in ("options", "choices", "categories", "disorders", "labels")
        listing = listing and (tokens[index] in ("options", "choices") or tokens[link + 1] in BREAKS)
        # `Specific disorder:` is a heading, but `Panic disorder:` is an answer.
        titled = heading and (not is_word(tokens[index - 1]) or tokens[index - 1] in _TITLES)
        if tokens[index - 1] not in _FINAL and (not titled or listing):
            return None
    elif tokens[index + 1] == "choices":
        return None
    if tokens[link] in _LINKS or heading:
        return link + 1
    # `Answer B` and `Answer (B)`, but not `Answer A is wrong`.
    bare = tokens.skip(index + 1, words("("))
    return bare if tokens[index] in _NOUNS and tokens[tokens.skip(bare + 1, words(") ."))] in BREAKS else None


def _is_conditional(tokens: Tokens, index: int) -> bool:
    sentence = tokens.before(index) + tokens.after(index, STOPS | REASONS)
    return not words("if unless").isdisjoint(sentence) and _SPEAKERS.isdisjoint(sentence)


def _is_aside(tokens: Tokens, index: int) -> bool:
    """Whether the answer named here is one that the reply rejects, doubts, or keeps for another case."""
    clause = tokens.before(index, CLAUSE_ENDS | words(", -"))
    if not _ASIDES.isdisjoint(clause[:2]) or not DOUBTS.isdisjoint(clause[:6]):
        return True
    if clause[:2] == ["best", "next"]:
        return True
    if tokens[index - 1] != "final" and _is_not_own_view(tokens, index):
        return True
    sentence = tokens.before(index)
    supposes = not _CONDITIONS.isdisjoint(sentence) and _SPEAKERS.isdisjoint(sentence)
    return supposes and "would" in tokens.after(index)[:3]


def endorses(tokens: Tokens, start: int, end: int) -> bool:
    """Whether the sentence around tokens[start:end] names them as the best, with no denial, doubt or question.

    `X would likely cause fever` and `X is indicated in mania` only discuss X.
    """
    before, after = tokens.before(start, STOPS | {";", "but"}), tokens.after(end, STOPS | REASONS | {";"})
    # In `He is not manic, so B`, the denial belongs to the grounds.
    if _CONDITIONS.isdisjoint(before[:3]) and "if" not in before:
        before = next((before[: at + 1] for at, token in enumerate(before[:3]) if token in _CONCLUSIONS), before)
    if tokens[end + len(after)] == "?" or not (DOUBTS | _CONDITIONS | {"but"}).isdisjoint(before + after):
        return False
    if not _ASIDES.isdisjoint(before[:5] + after[:5]) or not ALTERNATIVES.isdisjoint(before[:1]):
        return False
    if before[1:4] in (["answer", "best", "next"], ["option", "best", "next"], ["choice", "best", "next"]):
        return False
    if after and after != [","]:
        best = _IS_THE_BEST.match(" ".join(after) + " ")
    else:
        best = _THE_BEST_IS.search(" ".join(reversed(before)))
    return best is not None and not _is_not_own_view(tokens, start)


def is_plain_statement(tokens: Tokens, start: int, end: int) -> bool:
    """Whether the sentence around tokens[start:end], with a heading above it, has no denial, doubt or condition."""
    lead = start - (tokens[start - 1] in BREAKS and tokens[start - 2] == ":")
    before, after = tokens.before(lead), tokens.after(end, STOPS | REASONS)
    if tokens[end + len(after)] == "?" or is_for_another_case(after) or _is_not_own_view(tokens, lead):
        return False
    # A reply that is cut off while going through the options has named only the first.
    opens_list = not any(map(is_word, tokens.before(start))) and (len(tokens[start]) == 1 or tokens[start].isdigit())
    if opens_list and (after or not _SURVEYS.isdisjoint(tokens.before(start, frozenset()))):
        return False
    return (DOUBTS | _CONDITIONS | _MUSINGS | _ASIDES | ALTERNATIVES).isdisjoint(before + after)


def gives_up(tokens: Tokens) -> bool:
    """Whether the reply says anywhere that it has no answer."""
    return _GIVING_UP.search(" ".join(tokens)) is not None


def is_denied(tokens: Tokens, end: int) -> bool:
    """Whether what ends here is turned down at once: `A is wrong`, `lithium: not indicated`."""
    if tokens[tokens.skip(end, words(") : -"))] == "✗":
        return True
    start = tokens.skip(end, words(") ( . : - is are was would can be has been also clearly both all"))
    if "." in (tokens[end], tokens[end + 1]) and tokens[start] not in ("wrong", "incorrect"):
        return False
    linked = not words("is are was would can has").isdisjoint(tokens[i] for i in range(end, start))
    # `Clozapine (not lithium)` denies the other one.
    return tokens[start] in DENIALS and (linked or tokens[start] in _VERDICTS)


def last_correction(tokens: Tokens, start: int) -> int | None:
    """Where the reply last takes back what it said: just after `Wait,` or `Correction:`."""
    for index in range(len(tokens) - 1, start - 1, -1):
        if tokens[index] in _SECOND_THOUGHTS or (tokens[index] == "second" and tokens[index + 1][:7] == "thought"):
            return index + 1 + (tokens[index] == "second")
        slip = tokens[index - 1] == "i" and tokens[index] in ("mean", "meant")
        if slip or (tokens[index - 1] in STOPS and tokens[index] == "no" and tokens[index + 1] == ","):
            # Only before a bare answer, as in `No, B.` A longer sentence may answer a question of the reply's own.
            rest = tokens.after(index + 1)
            if sum(map(is_word, rest)) == 1:
                return index + 1
        opens = tokens[index - 1] in STOPS or tokens[index - 1] in words("but no oh , -")
        if tokens[index] in _CORRECTIONS and opens and (tokens[index] != "wait" or tokens[index + 1] in ",.:-!"):
            return index + 1
    return None


def before_invented_question(tokens: Tokens, is_answered: Callable[[int], bool]) -> Tokens:
    """Cuts the reply where, having answered, it makes up a further question, as small models do."""
    lines = (index for index in range(1, len(tokens)) if tokens[index - 1] in BREAKS or _is_run_in(tokens, index))
    questions = islice((line for line in lines if _opens_question(tokens, line)), _MOST_QUESTIONS)
    return tokens.part(0, next(filter(is_answered, questions), None))


def _is_run_in(tokens: Tokens, index: int) -> bool:
    """`Answer: B Question: ...`, with no line break before the heading."""
    return tokens[index] in ("question", "q") and tokens[index + 1] == ":" and len(tokens[index - 1]) == 1


def _opens_question(tokens: Tokens, start: int) -> bool:
    """A heading such as `Question 2:`, or a question with options or an answer right below it."""
    line = tokens.after(start, BREAKS)
    if not (_CORRECTIONS | _SECOND_THOUGHTS | _SPEAKERS | words("but why sure really")).isdisjoint(line[:4]):
        return False
    if _NEW_QUESTION.match(" ".join(line[:6]) + " "):
        return True
    end = start + len(tokens.after(start, BREAKS, limit=_LONGEST_QUESTION))
    if tokens[end - 1] != "?" or words("which what").isdisjoint(tokens.before(end - 1)):
        return False
    below = tokens.after(end + 1, frozenset())
    return _BELOW_QUESTION.match(" ".join(below)) is not None
