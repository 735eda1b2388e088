"""Separates a model's answer from the reasoning and special tokens that some servers leave in its text.

Only blocks before the answer are reasoning. A tag in the middle of an answer is shown to the person, so it is graded.
"""

import json
import re
from collections.abc import Callable
from itertools import filterfalse, pairwise
from typing import NamedTuple


class Markers(NamedTuple):
    """Regular expressions for the start and the end of a block of reasoning."""

    opening: str
    closing: str
    closes_alone: bool = True
    """Some chat templates put the opening marker in the prompt, so the output has only the closing one."""
    is_prose: bool = False
    """The markers are ordinary words, so an opening with no closing counts only if the text was cut off."""


def _tag(name: str) -> Markers:
    return Markers(f"(?i:<{name}>)", f"(?i:</{name}>)")


_ASSISTANT = r"(?:<\|start\|>assistant)?<\|channel\|>"
_FINAL = _ASSISTANT + r"final(?: ?<\|constrain\|> ?\w{1,20}| json)? ?<\|message\|>"
_ANALYSIS = rf"{_ASSISTANT}(?:analysis|commentary(?= to=))(?:<\|message\|>)?|analysis<\|message\|>"
_NEVER = "(?!)"

# The forms that the reasoning parsers of vLLM, SGLang and llama.cpp know.
REASONING = (
    *map(_tag, ("think", "thinking", "thought", "reasoning", "seed:think", "mm:think", "longcat_think")),
    Markers(r"\[THINK\]", r"\[/THINK\]"),  # Mistral
    Markers("◁think▷", "◁/think▷"),  # Kimi
    Markers(r"<\|open\|>think<\|sep\|>", r"<\|close\|>think<\|sep\|>"),  # Kimi K3
    Markers("<unused94>(?:thought)?", "<unused95>"),  # MedGemma
    Markers(r"<\|channel>(?:thought)?", r"<channel\|>"),  # Gemma 4
    Markers(r"<\|begin_of_thought\|>", r"<\|end_of_thought\|>"),  # OpenThinker, Sky-T1
    Markers(r"<\|START_THINKING\|>", r"<\|END_THINKING\|>"),  # Command A
    Markers(r"<\|inner_prefix\|>", r"<\|inner_suffix\|>"),  # Apertus
    Markers(r"\[unused16\]", r"\[unused17\]"),  # Pangu
    Markers(r"<\|think\|>", r"<\|end\|>", closes_alone=False),  # Solar
    Markers(r"(?:<\|message_model\|>)?<\|content_thinking\|>", r"<\|end_message\|>", closes_alone=False),  # Inkling
    # gpt-oss: whole, with its start in the prompt, and with its special tokens stripped.
    Markers(_ANALYSIS, rf"<\|end\|>|(?={_FINAL})", closes_alone=False),
    Markers(_NEVER, _FINAL),
    Markers(r"\b(?:assistant)?analysis(?=[^\s.,:;])", "assistantfinal"),
    Markers(r"analysis(?:\s|\Z)", "assistantfinal", False, is_prose=True),
    Markers("Here(?: is|'s) my thought process:", "Here(?: is|'s) my response:", False, is_prose=True),  # Granite
    Markers("Here are my reasoning steps:", r"\[BEGIN FINAL RESPONSE\]", is_prose=True),  # Apriel
    Markers("## Thinking\n", "## Final Response\n", False, is_prose=True),  # HuatuoGPT-o1
    Markers(r"Thinking\.{3}\r?\n", r"\.{3}done thinking\.", False, is_prose=True),  # Ollama's command line
    Markers('<details type="reasoning"[^<>]{0,80}>', "</details>", closes_alone=False),  # Open WebUI
)
_TURN = (
    r"<\|(?:im_start|start|start_header_id|start_of_role)\|>{0}\b(?:<\|\w{{1,20}}\|>)?"
    r"|<start_of_turn>{0}\b|<\|turn>{0}\b|<[|｜]{0}[|｜]>"
)
_SPECIAL_TOKEN = re.compile(
    # A model that is not stopped at the end of its turn goes on to invent the user's next one.
    rf"(?P<next_turn>{_TURN.format('(?i:user)')})|{_FINAL}|{_ASSISTANT}(?:commentary<\|message\|>|\w*\Z)"
    rf"|{_TURN.format('(?i:assistant|model)')}|<\|(?:open|close)\|>\w{{1,20}}<\|sep\|>"
    r"|<[|｜][\w▁]{1,40}[|｜]>|<end_of_(?:turn|utterance)>|<turn\|>|<[be]os>|<seed:eos>|</s>(?=\s*\Z)"
    r"|\[END FINAL RESPONSE\]|\[\|endofturn\|\]"
)
_ANSWER_TAGS = re.compile(r"<(answer|response)>(.*?)(?:</\1>\s*)?", re.DOTALL)  # Hunyuan, ERNIE
_OPENING = re.compile("|".join(f"({markers.opening})" for markers in REASONING))
_CLOSINGS = [re.compile(markers.closing) for markers in REASONING]
_LONE_CLOSING = re.compile("|".join(markers.closing for markers in REASONING if markers.closes_alone))
_SPACE = re.compile(r"[\s\ufeff\u200b]*(?:<s>\s*)?")
# The patterns above are slow to search for, and few texts have anything that could be a marker.
_ANY_MARKER = ("<", "◁", "[", "analysis", "assistantfinal", "thought process:", "reasoning steps:", "Thinking")


class Parts(NamedTuple):
    answer: str
    reasoning: str = ""
    unfinished: bool = False
    """The text ended inside its reasoning."""


def split_reasoning(text: str, *, cut_off: bool = False) -> Parts:
    """The text's answer, without special tokens, and its reasoning. `cut_off` says that it hit the token limit."""
    if not any(marker in text for marker in _ANY_MARKER):
        return Parts(text)
    thoughts: list[str] = []
    start = 0
    lone = None if _opening(text, 0) else next(filterfalse(_quoting(text), _LONE_CLOSING.finditer(text)), None)
    if lone and not _is_opened(text, lone):
        thoughts.append(text[: lone.start()])
        start = lone.end()
    while opening := _opening(text, start):
        row = (opening.lastindex or 0) - 1
        if closing := _CLOSINGS[row].search(text, opening.end()):
            thoughts.append(text[opening.end() : closing.start()])
            start = closing.end()
        elif REASONING[row].is_prose and not cut_off:
            break
        else:
            return Parts("", _joined([*thoughts, text[opening.end() :]]), unfinished=True)
    answer, invented = _without_tokens(text[start:].lstrip() if start else text)
    if start and (wrapped := _ANSWER_TAGS.fullmatch(answer)):
        answer = wrapped[2].strip()
    return Parts(answer, _joined([*thoughts, invented]))


def _opening(text: str, start: int) -> re.Match[str] | None:
    """The marker that opens a block at `start`. Tokens of the chat template may stand before it."""
    while space := _SPACE.match(text, start):
        if opening := _OPENING.match(text, space.end()):
            return opening
        token = _SPECIAL_TOKEN.match(text, space.end())
        if token is None or token["next_turn"] or "<|message|>" in token[0]:
            break
        start = token.end()
    return None


def _is_opened(text: str, closing: re.Match[str]) -> bool:
    """Whether this marker closes a block in the middle of the answer."""
    rows = (markers for markers, pattern in zip(REASONING, _CLOSINGS, strict=True) if pattern.fullmatch(closing[0]))
    return any(re.search(markers.opening, text[: closing.start()]) for markers in rows if not markers.is_prose)


def _without_tokens(text: str) -> tuple[str, str]:
    """The answer, and any further turns that the model invented after it."""
    is_quoted = _quoting(text)
    pieces, start, end = [], 0, len(text)
    for token in _SPECIAL_TOKEN.finditer(text):
        if is_quoted(token):
            continue
        if token["next_turn"]:
            end = token.start()
            break
        pieces.append(text[start : token.start()])
        start = token.end()
    if not pieces and end == len(text):
        return text, ""
    pairs = pairwise(["", *filter(None, [*pieces, text[start:end]])])
    # A token between two words leaves a line break, or "B<|endoftext|>Next" would become one word.
    answer = "".join(f"\n{piece}" if last[-1:].isalnum() and piece[0].isalnum() else piece for last, piece in pairs)
    return answer.strip(), text[end:]


def _quoting(text: str) -> Callable[[re.Match[str]], bool]:
    """Tells whether a marker is only mentioned: in backticks, or inside the text's JSON object.

    A judge may quote a marker from the reply. Cutting there would let the quoted words stand as its verdict.
    """
    brace = text.find("{")
    try:
        inside = range(brace, json.JSONDecoder(strict=False).raw_decode(text, brace)[1]) if brace >= 0 else range(0)
    except (ValueError, RecursionError):
        inside = range(0)

    def is_quoted(marker: re.Match[str]) -> bool:
        before = text[max(marker.start() - 2, 0) : marker.start()]
        return marker.start() in inside or (before.endswith("`") and before != "``")

    return is_quoted


def _joined(thoughts: list[str]) -> str:
    return "\n\n".join(filter(None, map(str.strip, thoughts)))
