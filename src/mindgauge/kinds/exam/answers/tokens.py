"""A reply as words and punctuation, with its markup and its reasoning taken off."""

import json
import re
import tomllib
import unicodedata
from collections.abc import Iterator
from functools import cache, lru_cache
from importlib.resources import files

from mindgauge.models.reasoning import split_reasoning


@cache
def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


LINE, PARAGRAPH, EDGE = "\n", "\n\n", ""
BREAKS = frozenset({LINE, PARAGRAPH, EDGE})
STOPS = BREAKS | words(". ! ?")
NEAR = 30
"""How many tokens a rule may look ahead or back. The bound keeps reading linear."""

_LOOK_ALIKES = {
    **dict.fromkeys("‐‑‒–—−", "-"),
    **dict.fromkeys("‘’", "'"),
    **dict.fromkeys("\r\u2028\u2029\x85", "\n"),
    **dict.fromkeys("、،", ","),
    **dict.fromkeys("。।", "."),
    "؟": "?",
    "【": "(",
    "】": ")",
    "[": "(",
    "]": ")",
    "•": "-",
    "؛": ";",
    **dict.fromkeys("✅✔☑", "✓"),
    **dict.fromkeys("❌✘✖❎", "✗"),
    "\ufe0f": "",
}
# No pattern here can retry a long match: each repeat is possessive or bounded.
_FIELD = re.compile(
    r'"(?:(?:final|correct|selected|best)[ _]?)?(?:answers?(?:[ _]?choices?)?|choice|diagnos[ie]s|labels?)"\s*+:\s*+',
    re.IGNORECASE,
)
_BOX = re.compile(r"\\boxed|<answer>", re.IGNORECASE)
_BLOCK = re.compile(r"</(?:answer|p|li|div)>|<br ?/?>|```[a-z]{0,10}", re.IGNORECASE)
_MARKUP = re.compile(
    r"\\(?:text|math)[a-z]{0,4}|\\[()\[\]]|</?(?:b|i|p|em|strong|li|ul|ol|div)>|(?<=\w)-(?=[^\W\d]{2})"
)
_ARROW = re.compile(r"[-=]>|→")
_AND = re.compile(r"(?<=[\w,)*] )(?:as well as|along with|together with|in addition to)\b")
_LOOP = 4000
_HAN = "\u3040-\u30ff\u3400-\u9fff"
_LETTER = r"[\w\u0900-\u0963]"
"""Python's `\\w` leaves out Hindi's vowel marks."""
_TOKEN = re.compile(
    rf"\n\s*+|(?<![\w)])-\d++(?:\.\d++)?|\d++\.\d++|[{_HAN}]|[^\W_{_HAN}]++(?:'[a-z]{{1,2}}\b)?"
    r"""|[^\s_*`#$\\"'“”«»「」{]"""
)


@lru_cache(maxsize=4096)
def _plain(character: str) -> str:
    """One character at a time, because normalizing a long run of accents at once takes quadratic time."""
    if unicodedata.category(character) == "Cf":
        return ""
    parts = unicodedata.normalize("NFKD", character)
    return "".join(_LOOK_ALIKES.get(part, part) for part in parts if not "\u0300" <= part <= "\u036f")


def _answer_field(reply: str) -> str:
    """The answer field of a JSON reply, which outranks whatever its other fields say; or else the reply itself."""
    fields = list(_FIELD.finditer(reply))
    fields = [field for field in fields if "answer" in field[0].lower()] or fields
    if not fields:
        return reply
    try:
        value, end = json.JSONDecoder(strict=False).raw_decode(reply, fields[-1].end())
    except (ValueError, RecursionError):
        return reply
    parts = value if isinstance(value, list) else [value]
    if "final answer:" in reply[end:].lower() or any(isinstance(part, list | dict) for part in parts):
        return reply
    return "Final answer: " + "; ".join(str(part) for part in parts if part is not None)


def _without_loop(text: str) -> str:
    """A model that is stuck repeats itself exactly. A few rounds of that say all that the rest does."""
    start = len(text) // 2
    if start < 5 * _LOOP or (end := text.find(text[start : start + _LOOP], start + _LOOP)) < 0:
        return text
    unit, end = text[start:end], start
    while text.endswith(unit, 0, start):
        start -= len(unit)
    while text.startswith(unit, end):
        end += len(unit)
    return text[: min(start + 2 * len(unit), end)] + text[end:]


@cache
def _glossary() -> tuple[re.Pattern[str], list[str]]:
    """One pattern with a group for each entry of languages.toml, and each entry's English."""
    languages = tomllib.loads((files(__package__) / "languages.toml").read_text(encoding="utf-8"))
    spaced, unspaced = (
        [entry for language in languages[script].values() for entry in language.items()]
        for script in ("spaced", "unspaced")
    )
    # An empty group after each entry matches three times as fast as a group around it.
    whole_words, anywhere = ("|".join(f"(?:{pattern})()" for _, pattern in entries) for entries in (spaced, unspaced))
    pattern = rf"(?<!{_LETTER})(?=\w)(?:{whole_words})(?!{_LETTER})|(?=[^\0-\u2fff])(?:{anywhere})"
    return re.compile(pattern, re.IGNORECASE), [english for english, _ in spaced + unspaced]


def _in_english(text: str) -> str:
    """Translates the few words that the rules depend on. Options are translated too, so their text still matches."""
    pattern, english = _glossary()
    return pattern.sub(lambda match: f" {english[(match.lastindex or 0) - 1]} ", text)


def split(text: str) -> list[str]:
    text = _AND.sub("and", _in_english(_without_loop(text)))
    text = _BLOCK.sub("\n", _BOX.sub(" Answer: ", text.replace("\r\n", "\n")))
    text = "".join(map(_plain, _MARKUP.sub(" ", text)))
    found = _TOKEN.findall(_ARROW.sub(" = ", _MARKUP.sub(" ", text)).strip())
    return [(PARAGRAPH if token.count("\n") > 1 else LINE) if token[0] == "\n" else token for token in found]


def is_word(token: str) -> bool:
    return token[-1:].isalnum()


class Tokens:
    """Indexing gives a token in lower case, and EDGE past either end."""

    def __init__(self, written: list[str]) -> None:
        self.written = written
        self._lower = [token.casefold() for token in written]

    def __len__(self) -> int:
        return len(self._lower)

    def __iter__(self) -> Iterator[str]:
        return iter(self._lower)

    def __getitem__(self, index: int) -> str:
        return self._lower[index] if 0 <= index < len(self._lower) else EDGE

    def part(self, start: int, end: int | None = None) -> "Tokens":
        return Tokens(self.written[start:end])

    def skip(self, index: int, these: frozenset[str]) -> int:
        limit = min(index + NEAR, len(self._lower))
        while index < limit and self._lower[index] in these:
            index += 1
        return index

    def before(self, index: int, stops: frozenset[str] = STOPS) -> list[str]:
        """What leads up to `index` in its sentence, nearest first."""
        return _until(self._lower[max(index - NEAR, 0) : index][::-1], stops)

    def after(self, index: int, stops: frozenset[str] = STOPS, limit: int = NEAR) -> list[str]:
        """The rest of the sentence, from `index` on."""
        return _until(self._lower[index : index + limit], stops)


def _until(tokens: list[str], stops: frozenset[str]) -> list[str]:
    for count, token in enumerate(tokens):
        if token in stops:
            return tokens[:count]
    return tokens


def tokens_of(reply: str) -> Tokens:
    return Tokens(split(_answer_field(split_reasoning(reply).answer)))
