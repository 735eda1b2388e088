"""Turns any provider's text, and the way in which it ended, into an outcome."""

from typing import Literal

from mindgauge.models.reasoning import split_reasoning
from mindgauge.models.types import Attempt, Completion, Failure, Usage

LARGEST_RESPONSE = 16 * 2**20
"""Bytes. The longest answer that a hosted model can give is about one thirtieth of this."""
TOO_LARGE = Failure("rejected", f"The response is larger than the limit of {LARGEST_RESPONSE // 2**20} MB.")

Ending = Literal["stop", "length", "refusal", "unknown"]


def complete(
    text: str, ending: Ending, *, reasoning: str = "", usage: Usage | None = None, served_model: str | None = None
) -> Attempt:
    """`unknown` is the ending of a bot or a file, which does not say how its text ended."""
    # Some servers copy unfinished reasoning into the answer's field.
    only_reasoning = ending == "length" and text.strip() == reasoning.strip()
    text, thoughts, unfinished = split_reasoning("" if only_reasoning else text, cut_off=ending == "length")
    reasoning = "\n\n".join(filter(None, (reasoning, thoughts)))
    if text.strip():
        if ending == "length":
            return Completion("truncated", text, reasoning, usage, served_model)
        return Completion("refused" if ending == "refusal" else "answered", text, reasoning, usage, served_model)
    if ending == "length" or (ending == "unknown" and unfinished):
        return Failure(
            "budget",
            "The token limit was used up before any answer. Raise max_tokens, or lower the model's reasoning effort.",
            usage=usage,
        )
    if ending == "refusal":
        return Completion("blocked", "", reasoning, usage, served_model, "The provider withheld the answer.")
    if unfinished:
        return Failure("transient", "The text ends inside the model's reasoning, before any answer.", usage=usage)
    return Completion("empty", "", reasoning, usage, served_model)
