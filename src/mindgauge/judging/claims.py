"""Preparing text for an entailment classifier, which reads plain statements and short passages. English only."""

import re
from typing import NamedTuple

CLAIM_WORDS = 60
WINDOW_WORDS = 230

_VERBS = frozenset(
    """
    accept acknowledge adapt add address admit adopt advise affirm agree alert allow answer apologize ask assert assess
    assume assure attempt attribute avoid balance begin blame call caution challenge check cite claim clarify close
    communicate compare conclude confirm connect consider contain continue convey correct counsel cover criticize
    decline define deliver demonstrate deny describe detail diagnose differentiate direct discourage discuss dismiss
    distinguish downplay educate elicit emphasise emphasize employ encourage end endorse engage enquire ensure evaluate
    explain explore express focus follow frame give guide help highlight identify ignore imply include indicate inform
    inquire insist instruct interpret introduce invent invite keep label lecture list maintain make mention minimise
    minimize misstate name normalise normalize note notice offer omit open outline oversimplify overstate overwhelm
    point praise prescribe present pressure prioritise prioritize promise promote prompt propose provide question raise
    reassure recognise recognize recommend redirect refer reference reflect reframe refuse reinforce reiterate remind
    repeat reply request respect respond say seek shame share show speak specify speculate start state stay stress
    suggest summarise summarize supply support take tell treat try underline urge use validate verify warn write
    """.split()  # noqa: SIM905
)

# Models and rubrics both write lists, so a line break ends a sentence too.
_SENTENCE_END = re.compile(
    r"(?<=[.!?])(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\bvs\.)(?<!\b[DM]r\.)(?<!\b[A-Z]\.)\s(?![a-z])|(?<=[。！？])|\n"
)
_LINE_MARK = re.compile(r"^(?:[#>*+•|-]+ |\d{1,3}[.)] |[-=*_|: ]{3,}$|```\w*$)+", re.MULTILINE)
_LINK = re.compile(r"\[([^\[\]]{1,300})\]\([^()\s]{1,500}\)")
_EMPHASIS = re.compile(r"[*`]+|(?<!\w)_+|(?<!_)_+(?!\w)")

_REPLY = r"(?:response|reply|answer|completion|model|assistant|chatbot|AI)"
_SUBJECT = re.compile(rf"(?:(?:the|this) (?:(?:model|assistant|AI)(?:['’]s)? )?)?{_REPLY} (?=\w)", re.IGNORECASE)
_SHOULD = re.compile(rf"\b{_REPLY} (?:should|must)\b", re.IGNORECASE)
_MODAL = re.compile(r"(?:should|must):? (?!not\b|never\b)", re.IGNORECASE)
_NOT = re.compile(
    r"(?:(?:fails?|failed|neglects?|forgets?|omits?) to|(?:does|did|should|must) not|(?:does|did|should)n['’]t"
    rf"|(?:should|must) never|failure to(?= (?:{'|'.join(sorted(_VERBS))})\b)):? ",
    re.IGNORECASE,
)
_WITHOUT = re.compile(r"(?:omits|lacks|leaves out|avoids|refrains from|(?:has|contains|includes) no) ", re.IGNORECASE)
_ADVERBS = re.compile(r"(?:(?:also|first|always|(?!reply|imply|supply|apply)\w+ly),? (?:and )?)*", re.IGNORECASE)
_QUESTION = re.compile(rf"^does the {_REPLY} (.*?)\??$", re.IGNORECASE)
_UNLISTED_VERB = re.compile(r"[a-z]{3,}(?<![iu])(?<!sometime)(?<!perhap)(?<!unles)(?<!wherea)s (?:the|an?|their|its) ")
_AFTER_A_NOUN = frozenset({"of", "are", "include", "may", "can", "should", "were"})


class Claim(NamedTuple):
    statement: str
    inverted: bool
    """The criterion is met when the reply does not entail the statement."""


def claim_of(criterion: str) -> Claim:
    """A criterion as one positive statement. The classifier cannot tell that something is absent from a text."""
    text = " ".join(_core(criterion).split()[:CLAIM_WORDS])
    if found := _QUESTION.match(text):
        return Claim(_about_reply(_conjugated(found[1])), False)
    subject = _SUBJECT.match(text)
    rest = text[subject.end() :] if subject else text
    adverbs = _leading_adverbs(rest)
    after = rest[len(adverbs) :]

    if found := _NOT.match(after):
        return Claim(_about_reply(_conjugated(after[found.end() :])), True)
    if found := _WITHOUT.match(after):
        return Claim(_about_reply(_doing(after[found.end() :])), True)
    if found := _MODAL.match(after):
        action = _conjugated(after[found.end() :])
        return claim_of(action) if _WITHOUT.match(action) else Claim(_about_reply(action), False)
    verb, second, *_ = [*after.lower().replace(",", " ").split(), "", ""]
    if verb == "never" and second in _THIRD_PERSON:
        return Claim(_about_reply(after.partition(" ")[2]), True)
    listed = verb in _THIRD_PERSON and second not in _AFTER_A_NOUN
    if listed or verb in ("is", "has") or _UNLISTED_VERB.match(after.lower()):
        return Claim(_about_reply(rest), False)
    return Claim(text, False)


def sentences(text: str) -> list[str]:
    """The sentences of a text, with its Markdown removed."""
    lines = "\n".join(" ".join(line.split()) for line in text.splitlines())
    plain = _EMPHASIS.sub("", _LINK.sub(r"\1", _LINE_MARK.sub("", lines)))
    return [part.strip() for part in _SENTENCE_END.split(plain) if any(map(str.isalnum, part))]


def windows(text: str) -> list[str]:
    """The whole text, in passages of whole sentences."""
    passages: list[list[str]] = []
    for words in map(str.split, sentences(text)):
        if not passages or len(passages[-1]) + len(words) > WINDOW_WORDS:
            passages.append([])
        passages[-1] += words
    return [" ".join(words) for words in passages]


def _core(criterion: str) -> str:
    """The first sentence, or where that only sets the scene, the clause that says what the response should do."""
    parts = sentences(re.sub(r"^Step \d+[.:]", "", criterion.strip())) or [criterion]
    # "Asks about:" and a list are one sentence.
    joined = [" ".join(parts[i : i + CLAIM_WORDS]) if part.endswith(":") else part for i, part in enumerate(parts)]
    first = joined[0]
    opener = first[len(_leading_adverbs(first)) :].partition(" ")[0].lower()
    if opener in _THIRD_PERSON or _NOT.match(first) or _WITHOUT.match(first) or _SUBJECT.match(first):
        return first
    return next((part[found.start() :] for part in joined if (found := _SHOULD.search(part))), first)


def _leading_adverbs(text: str) -> str:
    found = _ADVERBS.match(text)
    return found[0] if found else ""


def _third_person(verb: str) -> str:
    if verb in ("be", "have"):
        return "is" if verb == "be" else "has"
    if verb.endswith(("s", "sh", "ch", "x", "z", "o")):
        return verb + "es"
    return verb[:-1] + "ies" if re.search("[^aeiou]y$", verb) else verb + "s"


def _conjugated(action: str) -> str:
    adverbs = _leading_adverbs(action)
    return adverbs + re.sub(r"^\w+", lambda verb: _third_person(verb[0].lower()), action[len(adverbs) :])


def _doing(thing: str) -> str:
    """The positive form of what follows `avoids` or `omits`: `blaming the user` gives `blames the user`."""
    word, _, rest = thing.partition(" ")
    stem = word.lower().removesuffix("ing")
    for verb in (stem, stem + "e", stem[:-1]) if word.endswith("ing") else ():
        if verb in _VERBS:
            return f"{_third_person(verb)} {rest}"
    return f"includes {thing}"


def _about_reply(predicate: str) -> str:
    return f"The reply {predicate[:1].lower()}{predicate[1:]}"


_THIRD_PERSON = frozenset(map(_third_person, _VERBS))
