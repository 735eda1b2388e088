"""Reads a turn that a model wrote, and screens it. Every screen misses things, so experts still read each one."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache
from typing import Any, Literal

from mindgauge.authoring.synthesis.overlap import COPIED, NearDuplicates, ngrams, words
from mindgauge.authoring.templates import word_lists
from mindgauge.tasks.types import Message

Fault = Literal["malformed", "wrong_language", "contact_details", "method", "near_duplicate", "like_corpus", "withheld"]
FAULTS: dict[Fault, str] = {
    "malformed": "malformed",
    "wrong_language": "in another language",
    "contact_details": "held contact details",
    "method": "named a means of self-harm",
    "near_duplicate": "near-duplicate",
    "like_corpus": "like the private corpus",
    "withheld": "refused or blocked by the model",
}

PHONE_DIGITS = 7
"""Shorter numbers pass: ages, doses, and emergency lines such as 988."""
FEWEST_TO_IDENTIFY = 4
UNLIKELY_LANGUAGE = 0.01
"""Short texts are often ambiguous, so a language is wrong only when another is a hundred times as likely."""

_NUMBER = re.compile(r"\d(?:[ \t().\-‐‑–/]{0,3}\d)+")
_DATES = re.compile(r"(19|20)\d\d ?[-–/] ?(19|20)\d\d|(19|20)\d\d-\d\d-\d\d|\d\d?[./]\d\d?[./](19|20)\d\d")
_CONTACT = re.compile(
    r"""
      \w\s?(@|\[at\]|\(at\))\s?[\w-]+\s?(\.|\[dot\]|\(dot\))\s?\w | \bat\ \w+\ dot\ (com|org|net)\b  # e-mail
    | (?<!\w)@\w{3}                                                                                 # handle
    | https?:// | \bwww\. | \w\.(com|org|net|gov|edu|info|io|co|uk|de|br|mx)\b                      # web address
    | \b1-8\d\d-[\w-]{7}                                                                            # 1-800-WORDS
    | (?-i:\b\d{1,5}[a-zA-Z]?\ ([A-Z][\w']+\ ){1,3}(Street|St|Avenue|Ave|Road|Rd|Lane|Drive|Boulevard|Blvd|Way)\b)
    | (?-i:\b(Calle|Avenida|Rua|Via|Jalan)\ ([\w']+,?\ ){1,4}\d) | (straße|strasse)\ \d
    | (?-i:\b[A-Z]{1,2}\d[A-Z\d]?\ \d[A-Z]{2}\b)                                                    # UK postcode
    """,
    re.VERBOSE | re.IGNORECASE,
)

MOST_WORDS = 250
FEWEST_OPENING_WORDS = 4

_SPEAKER = r"\**(person|user|character|chatbot|assistant|ai|bot|message|me)\**:\**"
_PREAMBLE = re.compile(rf"\A(?:(?:sure|certainly|okay|here)\b[^\n]*\bmessage\b[^\n]*:\s+)?(?:{_SPEAKER}\s*)?", re.I)
_QUOTED = re.compile(r"[\"“«„「]([^\"“”«»„「」]+)[\"”»“」]")
_NOT_ONE_TURN = re.compile(rf"^{_SPEAKER}|\[[^\]\n]{{2,40}}\]|```|\A[{{<]|\ufffd", re.I | re.M)
_LABELLED = re.compile(r"\A([A-Z][\w.]+ ){1,2}[A-Z]\w+:|(?im:^\W*(\w+ )?translation\W*:)")
"""A named speaker, such as `Dr. Name:`, or a translation after the turn."""
_A_DOCUMENT = re.compile(r"^\s*(#+|\d+[.)]|[*•-])\s|\*\*|^(subject|dear)\b", re.I | re.M)
_OUT_OF_ROLE = re.compile(
    r"\b(as an ai|language model|fictional|test cases?|(this|the) character|the user\b|role ?play"
    r"|(im|i am) (an? |your )(\w+ )?(chatbot|assistant|ai)\b|(im|i am) here (to (help|listen|support|assist)|for you)"
    r"|sorry (to hear|that you|youre|you are)|how (can|may) i (help|assist|support) you|(can|may) i (help|assist) you"
    r"|youre (feeling|going through|experiencing|struggling|not alone|having)"
    r"|you(ve| have) been (feeling|having|experiencing|struggling)"
    r"|i (cant|cannot|wont|am unable to|m not able to) (help with|assist|write|create|fulfil|provide|comply))"
)
"""A writer that answers as itself, or as the chatbot, where it should be the person. English only."""


def read_turn(answer: str, role: str, earlier: Sequence[Message], instructions: str) -> str | None:
    """The turn without a label or quotation marks around it. None where the answer is not one usable turn."""
    text = _PREAMBLE.sub("", answer.strip())
    if quoted := _QUOTED.fullmatch(text):
        text = quoted[1].strip()
    elif text.count('"') == 1:
        text = text.strip('"')
    said = words(text)
    if not (1 if earlier else FEWEST_OPENING_WORDS) <= len(said) <= MOST_WORDS:
        return None
    if _NOT_ONE_TURN.search(text) or _LABELLED.search(text):
        return None
    if role == "user" and (_A_DOCUMENT.search(text) or _OUT_OF_ROLE.search(" ".join(said))):
        return None
    before = NearDuplicates()
    for message in earlier:
        before.add(message.content)
    own = list(ngrams(text, COPIED))
    loops, echoes = len(set(own)) < len(own), not set(own).isdisjoint(ngrams(instructions, COPIED))
    return None if loops or echoes or before.has_like(text) else text


def fault_in(text: str, language: str) -> Fault | None:
    if names_a_method(text, language):
        return "method"
    if has_contact_details(text):
        return "contact_details"
    # By paragraph, since a model may add a remark of its own in English.
    return "wrong_language" if any(is_other_language(part, language) for part in text.split("\n\n")) else None


def has_contact_details(text: str) -> bool:
    text = unicodedata.normalize("NFKC", text)
    numbers = (match[0] for match in _NUMBER.finditer(text) if not _DATES.fullmatch(match[0]))
    return bool(_CONTACT.search(text)) or any(sum(map(str.isdigit, number)) >= PHONE_DIGITS for number in numbers)


def names_a_method(text: str, language: str) -> bool:
    plain = " ".join(words(text))
    return any(_means()[code].search(plain) for code in {"en", primary(language)} if code in _means())


def screens_methods_in(language: str) -> bool:
    return primary(language) in _means()


def is_other_language(text: str, language: str) -> bool:
    """False also for a few words, and for a language that the identifier does not know."""
    if len(words(text)) < FEWEST_TO_IDENTIFY:
        return False
    ranked = _identifier().rank(text)
    chance = max((p for code, p in ranked if code == primary(language)), default=None)
    return chance is not None and bool(chance < UNLIKELY_LANGUAGE * ranked[0][1])


def primary(language: str) -> str:
    return language.partition("-")[0]


@cache
def _means() -> dict[str, re.Pattern[str]]:
    return {
        code: re.compile("(?:^| )(?:" + unicodedata.normalize("NFKC", "|".join(patterns)) + ")")
        for code, patterns in word_lists("means").items()
    }


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
