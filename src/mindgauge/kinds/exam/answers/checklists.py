"""Reads a reply that goes through the options and marks each: `A. Lithium - incorrect`, `✅ B. Clozapine`."""

from mindgauge.kinds.exam.answers.cues import OPENERS
from mindgauge.kinds.exam.answers.mentions import Options
from mindgauge.kinds.exam.answers.tokens import BREAKS, Tokens, is_word, words

_RIGHT, _WRONG = words("✓ correct"), words("✗ incorrect wrong no not")
_BEFORE_VERDICT = words(") ( . , : - = | this is the")


def ticked(tokens: Tokens, options: Options) -> frozenset[str]:
    """The options marked as right. There are none unless every other line is marked as wrong or left bare."""
    right: set[str] = set()
    wrong: set[str] = set()
    lines = 0
    for line in (index for index in range(len(tokens)) if tokens[index - 1] in BREAKS):
        start = tokens.skip(line, OPENERS - BREAKS - {"("} | {"✗"})
        mention = options.mention(tokens, start)
        if mention is None or not mention.marked:
            continue
        verdict = _verdict(tokens, line, mention.end)
        bare = tokens[tokens.skip(mention.end, words(". )"))] in BREAKS
        if len(mention.labels) > 1 or (verdict is None and not bare):
            return frozenset()
        if verdict is not None:
            (right if verdict else wrong).update(mention.labels)
        lines += 1
    # Where most are correct, the question may have asked for the one that is not.
    return frozenset(right) if lines > 1 and right.isdisjoint(wrong) and 2 * len(right) <= lines else frozenset()


def _verdict(tokens: Tokens, line: int, end: int) -> bool | None:
    whole = tokens.after(line, BREAKS)
    if ("✓" in whole) != ("✗" in whole):
        return "✓" in whole
    first = tokens.skip(end, _BEFORE_VERDICT)
    last = line + len(whole) - 1
    last -= tokens[last] in (".", ")", "|")
    for place in (first, last) if not is_word(tokens[last - 1]) else (first,):
        following = tokens[place + 1 + (tokens[place + 1] in ("answer", "choice"))]
        if tokens[place] in _WRONG:
            return False
        if tokens[place] in _RIGHT and following != "?" and (not is_word(following) or following == "because"):
            return True
    return None
