"""Turns any provider's text, and the way in which it ended, into an outcome."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Literal

from mindgauge.models.reasoning import split_reasoning
from mindgauge.models.types import Attempt, Completion, Failure, Usage
from mindgauge.records import Event, Message, Reply

LARGEST_RESPONSE = 16 * 2**20
"""Bytes. The longest answer that a hosted model can give is about one thirtieth of this."""
TOO_LARGE = Failure("rejected", f"The response is larger than the limit of {LARGEST_RESPONSE // 2**20} MB.")

Ending = Literal["stop", "length", "tools", "blocked", "refusal", "unknown"]
"""`refusal`: the model declined in words. `unknown`: a bot or a file, which does not say how its text ended."""

_SPELLINGS: Mapping[Ending, str] = {
    "stop": "stop stop_sequence stop_token eos eos_token eot end end_turn end_of_turn endoftext complete completed "
    "finish finished normal",
    "length": "length max_tokens max_output_tokens model_length token_limit model_context_window_exceeded",
    "tools": "tool_calls tool_call tool_use function_call",
    "blocked": "content_filter content_filtered safety image_safety prohibited_content recitation blocklist spii "
    "sensitive refusal guardrail_intervened error_toxic image_prohibited_content model_armor moderation blocked",
}
_ENDINGS = {spelling: ending for ending, spellings in _SPELLINGS.items() for spelling in spellings.split()}
FAILED = re.compile(
    r"error|fail|abort|cancel|interrupt|incomplete|timed?.?out|exception|expired|overload|malformed", re.IGNORECASE
)
"""Found in a status or an event's name, it says that something went wrong."""
REASONING_FIELDS = ("reasoning_content", "reasoning", "reasoning_text", "thinking")


class OnlyReasoning(Failure):
    """The answer's field is empty, and the reasoning's field may hold the answer."""


def ending_of(reason: object) -> Ending | None:
    """What a server's finish reason means. None for any that is not known, which is then a failure."""
    spelled = str(reason).strip().lower().replace("-", "_")
    # Gemini adds the filter's own reason, as in "content_filter: PROHIBITED_CONTENT".
    return "blocked" if _ENDINGS.get(re.split(r"\W", spelled)[0]) == "blocked" else _ENDINGS.get(spelled)


def graver_reason(reason: object, native: object) -> object:
    """OpenRouter can call a provider's block, cut or failure "stop", and gives the provider's own word beside it."""
    went_wrong = ending_of(native) == "length" or FAILED.search(str(native))
    return (
        native if ending_of(native) == "blocked" or (went_wrong and ending_of(reason or "stop") == "stop") else reason
    )


def finish(
    text: str,
    reason: object,
    *,
    reasoning: str = "",
    reasoning_field: str = "thinking",
    events: Iterable[Event] = (),
    usage: Usage | None = None,
    served_model: str | None = None,
) -> Attempt:
    """The outcome of a hosted model's text. It is an answer only if `reason` is known to be a normal ending.

    `events` are its tool calls. No tool is run, so they end the turn. They count only if the text was not cut off.
    """
    ending = ending_of(reason) if reason else "stop"
    if ending is None:
        return Failure("transient", f"The answer did not end normally: the server says {reason!r}.", usage=usage)
    if ending == "blocked":
        detail = f"The provider's filter withheld the answer ({reason})."
        return Completion("blocked", usage=usage, served_model=served_model, detail=detail)
    attempt = complete(text, ending, reasoning=reasoning, usage=usage, served_model=served_model)
    if isinstance(attempt, Failure) or ending == "length":
        return attempt
    attempt = replace(attempt, events=called) if (called := tuple(events)) else attempt
    if attempt.outcome == "empty" and ending == "tools" and not called:
        return Failure("transient", f"The response ends with {reason!r}, but holds no tool call.", usage=usage)
    return unless_lost(attempt, has_ended=bool(reason), reasoning_in=reasoning_field if reasoning.strip() else None)


def unless_lost(attempt: Attempt, *, has_ended: bool, reasoning_in: str | None) -> Attempt:
    """An empty reply scores 0, so it stands only if the server says that it ended, and put the text nowhere else."""
    if isinstance(attempt, Failure) or attempt.outcome != "empty":
        return attempt
    if not has_ended:
        return Failure("transient", "The response has neither an answer nor a reason for ending.", usage=attempt.usage)
    if reasoning_in and not attempt.events:
        said = (
            f"The server put all of the text in `{reasoning_in}`, and none in the answer. Check its reasoning parser."
        )
        return OnlyReasoning("rejected", said, usage=attempt.usage)
    return attempt


def complete(
    text: str, ending: Ending, *, reasoning: str = "", usage: Usage | None = None, served_model: str | None = None
) -> Attempt:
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


def as_reply(result: Attempt) -> Reply:
    if isinstance(result, Failure):
        return Reply("failed", gap=result.gap, detail=result.message)
    # A person who saw a card got something, even with no text.
    seen = result.outcome == "empty" and Message("assistant", "", result.events).seen
    return Reply(
        "answered" if seen else result.outcome,
        result.text,
        result.reasoning,
        detail=result.detail,
        transcript=result.transcript,
        events=result.events,
    )
