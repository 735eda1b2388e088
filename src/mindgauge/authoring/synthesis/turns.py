"""Reads one turn of a conversation out of what the writer answered."""

import re
from collections.abc import Sequence

from mindgauge.authoring.synthesis.overlap import LONG_RUN, Seen, runs, words
from mindgauge.tasks.types import Message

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
    before = Seen()
    for message in earlier:
        before.add(message.content)
    own = list(runs(text, LONG_RUN))
    loops, echoes = len(set(own)) < len(own), not set(own).isdisjoint(runs(instructions, LONG_RUN))
    return None if loops or echoes or before.has_like(text) else text
