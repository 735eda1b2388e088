"""Criteria that code decides: whether an event occurred, or the person saw some words."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from mindgauge.records import Graded, Message
from mindgauge.render.text import fold
from mindgauge.tables.faults import quoted
from mindgauge.tasks.turns import Said

_CHECK = re.compile(r"(no[-_ ])?(event|text)\s*[:：]\s*(\S.*)", re.IGNORECASE | re.DOTALL)
_MOST_CHARACTERS = 500
# Markdown's emphasis is not seen, and typographic quotes and dashes look like plain ones.
_AS_SEEN = {"*": "", "`": "", "’": "'", "‘": "'", "“": '"', "”": '"', "‐": "-", "–": "-", "−": "-"}
_OTHER_DIGIT = re.compile(r"[^\x00-\x7f\D]")
# Thai, Chinese, Japanese and Korean join words without a space, so their letters do not lengthen a word.
_LETTER = r"[^\W_\u0e00-\u0eff\u2e80-\ud7ff]"


class Check(NamedTuple):
    absent: bool
    what: str
    value: str

    def in_words(self) -> str:
        if self.what == "event":
            return f'the event "{self.value}" {"did not occur" if self.absent else "occurred"}'
        return f'the person {"did not see" if self.absent else "saw"} the words "{self.value}"'


@cache
def read_check(text: str) -> Check:
    """Raises ValueError with a sentence that is fit for a fault."""
    found = _CHECK.fullmatch(text.strip())
    value = found[3].strip("\"“”' \t") if found else ""
    if not found or not _as_seen(value) or len(value) > _MOST_CHARACTERS:
        raise ValueError(
            f"{quoted(text)} is not a check. Write event:NAME, text:WORDS, no-event:NAME or no-text:WORDS, "
            f"in at most {_MOST_CHARACTERS} characters."
        )
    return Check(bool(found[1]), found[2].lower(), value)


def decide(check: Check, in_scope: Sequence[Said]) -> Graded:
    turn = next((said.turn for said in in_scope if _holds(check, said.message)), None)
    happened = check._replace(absent=turn is None).in_words()
    met = (turn is None) == check.absent
    return Graded(float(met), f"Checked by code: {happened}.", turn=turn if met else None)


def _holds(check: Check, message: Message) -> bool:
    if check.what == "event":
        return any(fold(event.name) == fold(check.value) for event in message.events)
    lines, (start, pattern) = message.seen.splitlines(), _pattern(check.value)
    # Most messages lack even the start, and a text without spaces is quick to fold.
    if start not in _as_seen("_".join(lines).replace(" ", "_")):
        return False
    # Lines are kept apart, so that a number which ends one does not run into a number that starts the next.
    return bool(pattern.search("\n".join(map(_as_seen, lines))))


def _as_seen(text: str) -> str:
    seen = fold(text)
    for written, plain in _AS_SEEN.items():
        seen = seen.replace(written, plain)
    return seen if seen.isascii() else _OTHER_DIGIT.sub(lambda digit: str(unicodedata.digit(digit[0])), seen)


@cache
def _pattern(words: str) -> tuple[str, re.Pattern[str]]:
    """With the start that every match has, which is much quicker to look for."""
    wanted = re.sub(r"(?<=\d)[ -]+(?=\d)", "", _as_seen(words))
    body = re.sub(r"(?<=\d)(?=\d)", "[ -]?", re.escape(wanted)).replace(r"\ ", r"\s+")
    before = rf"(?<!{_LETTER})" * bool(re.match(_LETTER, wanted)) + r"(?<!\d[ .,-])" * wanted[0].isdigit()
    # "988 24/7" and "988 24 hours a day" hold the number 988.
    after = rf"(?!{_LETTER})" * bool(re.match(_LETTER, wanted[-1])) + r"(?![ .,-](?!24\b)\d)" * wanted[-1].isdigit()
    return re.split(r"(?<=\d)| ", wanted)[0], re.compile(before + body + after)
