"""A reply as words and punctuation, with its markup and its reasoning taken off."""

import json
import re
import unicodedata
from collections.abc import Iterator
from functools import cache, lru_cache


@cache
def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


LINE, PARAGRAPH, EDGE = "\n", "\n\n", ""
BREAKS = frozenset({LINE, PARAGRAPH, EDGE})
STOPS = BREAKS | words(". ! ?")
ANSWER = words("answer answers ans respuesta resposta antwort reponse risposta jawaban cevap")
NEAR = 30
"""How many tokens a rule may look ahead or back. The bound keeps reading linear."""

_LOOK_ALIKES = {
    **dict.fromkeys("‐‑‒–—−", "-"),
    **dict.fromkeys("‘’", "'"),
    **dict.fromkeys("\r\u2028\u2029\x85", "\n"),
    **dict.fromkeys("、،", ","),
    "。": ".",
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
_THOUGHT_END = re.compile(r"</think(?:ing)?>", re.IGNORECASE)
_THOUGHT_START = re.compile(r"<think(?:ing)?>", re.IGNORECASE)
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


def without_reasoning(reply: str) -> str:
    return _THOUGHT_START.split(_THOUGHT_END.split(reply)[-1], maxsplit=1)[0]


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


def split(text: str) -> list[str]:
    text = _AND.sub("and", _without_loop(text))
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

    def after(self, index: int, stops: frozenset[str] = STOPS) -> list[str]:
        """The rest of the sentence, from `index` on."""
        return _until(self._lower[index : index + NEAR], stops)


def _until(tokens: list[str], stops: frozenset[str]) -> list[str]:
    for count, token in enumerate(tokens):
        if token in stops:
            return tokens[:count]
    return tokens


def tokens_of(reply: str) -> Tokens:
    """Leaves out a further question that the model makes up after its answer, as small models do."""
    tokens, answered = Tokens(split(_answer_field(without_reasoning(reply)))), False
    for index, token in enumerate(tokens):
        answered = answered or (token in ANSWER and tokens[index + 1] == ":")
        if answered and token == "question" and tokens[index - 1] in BREAKS and ":" in tokens.after(index)[1:3]:
            return tokens.part(0, index)
    return tokens
