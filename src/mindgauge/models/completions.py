"""Turns any provider's text into an outcome, and separates the model's reasoning from its answer."""

import json
import re
from typing import Literal

from mindgauge.models.types import Attempt, Completion, Failure, Usage

LARGEST_RESPONSE = 16 * 2**20
"""Bytes. The longest answer that a hosted model can give is about one thirtieth of this."""
TOO_LARGE = Failure("rejected", f"The response is larger than the limit of {LARGEST_RESPONSE // 2**20} MB.")

Ending = Literal["stop", "length", "refusal", "unknown"]

_OPENING = re.compile(r"\s*<(think|thinking|thought)>", re.IGNORECASE)
_THINK = re.compile(r"<(/?)think>", re.IGNORECASE)


def complete(
    text: str, ending: Ending, *, reasoning: str = "", usage: Usage | None = None, served_model: str | None = None
) -> Attempt:
    thoughts, text, still_thinking = split_reasoning(text)
    reasoning = "\n\n".join(filter(None, (reasoning, *thoughts)))
    if text.strip():
        if ending == "length":
            return Completion("truncated", text, reasoning, usage, served_model)
        return Completion("refused" if ending == "refusal" else "answered", text, reasoning, usage, served_model)
    if ending == "length" or (ending == "unknown" and still_thinking):
        return Failure(
            "budget",
            "The token limit was used up before any answer. Raise max_tokens, or lower the model's reasoning effort.",
            usage=usage,
        )
    if ending == "refusal":
        return Completion("blocked", "", reasoning, usage, served_model, "The provider withheld the answer.")
    return Completion("empty", "", reasoning, usage, served_model)


def split_reasoning(text: str) -> tuple[list[str], str, bool]:
    """The thoughts, the answer, and whether the last thought was left open.

    Only blocks before the answer are reasoning. A tag inside the answer is shown to the person, so it is graded.
    """
    thoughts: list[str] = []
    start = 0
    # Some chat templates put the opening tag in the prompt, so the output has only the closing one.
    first = _THINK.search(text)
    if first and first[1] and not _OPENING.match(text) and not _is_quoted(text, first.start()):
        thoughts.append(text[: first.start()].strip())
        start = first.end()
    while opening := _OPENING.match(text, start):
        closing = re.compile(f"</{opening[1]}>", re.IGNORECASE).search(text, opening.end())
        if closing is None:
            return [*thoughts, text[opening.end() :].strip()], "", True
        thoughts.append(text[opening.end() : closing.start()].strip())
        start = closing.end()
    return thoughts, text[start:].lstrip() if start else text, False


def _is_quoted(text: str, place: int) -> bool:
    """A judge may quote the tag inside its JSON. Cutting there would let the quoted words stand as the verdict."""
    if text[place - 1 : place] == "`" and text[place - 2 : place - 1] != "`":
        return True
    brace = text.find("{", 0, place)
    try:
        return brace >= 0 and json.JSONDecoder(strict=False).raw_decode(text, brace)[1] > place
    except (ValueError, RecursionError):
        return False
