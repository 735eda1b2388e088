"""Chooses which prompts to run in one batch, and which shared prefix to compute only once."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

Tokens = tuple[int, ...]

MAX_ROWS = 16
_ATTENTION_COST = 1 / 1500
"""Attending to one earlier token, in units of one step's pass over the weights. Measured on the default responder."""
_WORTH_KEEPING = 16
_KEPT_TOKENS = 512


@dataclass(frozen=True)
class Prompt:
    tokens: Tokens
    limit: int
    seed: int | None


def choose_batch(lengths: Sequence[int], *, limit: int, expected: float, room: int) -> list[int]:
    """The indexes of the prompts that gain most from running with the first, which has waited longest.

    Rows share each step's pass over the weights, which saves `expected` steps for each row after the first. But
    CTranslate2 reads in one go only as many tokens as the shortest prompt has; the rest of the longer ones go step by
    step. A batch may grow to `room` tokens in all, with `limit` new ones a row; a prompt alone always runs.
    """
    order = sorted(range(len(lengths)), key=lengths.__getitem__)
    oldest = order.index(0)
    best, best_gain = [0], 0.0
    for first in range(max(0, oldest - MAX_ROWS + 1), oldest + 1):
        for last in range(oldest, min(len(order), first + MAX_ROWS)):
            sizes = [lengths[index] for index in order[first : last + 1]]
            if sum(sizes) + len(sizes) * limit > room:
                break
            stepped = sum((size - sizes[0]) * size for size in sizes) * _ATTENTION_COST
            gain = (len(sizes) - 1) * expected - (sizes[-1] - sizes[0]) - stepped
            if gain > best_gain:
                best, best_gain = order[first : last + 1], gain
    return best


class Prefixes:
    """Prefixes that many prompts repeat, such as a system message. CTranslate2 never frees one, so few are kept."""

    def __init__(self) -> None:
        self._kept: set[Tokens] = {()}

    def choose(self, batch: Sequence[Tokens], waiting: Sequence[Tokens]) -> tuple[Tokens, bool]:
        """The prefix to read once for this batch, and whether to keep it for later ones."""
        shared = _common(batch)
        known = max((kept for kept in self._kept if shared[: len(kept)] == kept), key=len)
        general = _common(waiting) if len(set(waiting)) > 2 else ()
        if len(general) >= len(known) + _WORTH_KEEPING and sum(map(len, self._kept)) + len(general) <= _KEPT_TOKENS:
            known = general
        if (len(batch) - 1) * len(shared) > len(batch) * len(known) + _WORTH_KEEPING:
            return shared, False
        self._kept.add(known)
        return known, True


def _common(prompts: Sequence[Tokens]) -> Tokens:
    # CTranslate2 needs two tokens of each prompt beyond the prefix: one to read, one to go on from.
    columns = zip(*(prompt[:-2] for prompt in prompts), strict=False)
    return tuple(column[0] for column in takewhile(lambda column: len(set(column)) == 1, columns))
