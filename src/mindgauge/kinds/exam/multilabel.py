"""Multi-label classification: weighted F1 as scikit-learn defines it, and the most frequent confusions."""

from collections import Counter
from collections.abc import Sequence
from itertools import product
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from mindgauge.kinds.exam.scoring import Item, Mark

Array = NDArray[np.float64]
Fill = Literal["worst", "best"]


def weighted_f1(items: Sequence[Item], weights: Array, fill: Fill | None = None) -> Array:
    """Each label's F1, weighted by its support. `weights` holds one weight for each item, in each of its rows.

    A task's samples share its weight. `fill` says what a gap answers, for the bounds of an incomplete run.
    """
    column = _columns(items)
    said = np.zeros((len(items), len(column)))
    for row, item in enumerate(items):
        for mark in item.marks:
            for label in _said(item, mark, fill) & column.keys():
                said[row, column[label]] += 1 / len(item.marks)
    return _f1(_truth(items, column), said, weights)


def chance_f1(items: Sequence[Item]) -> float:
    """Weighted F1 at the counts to expect from one label picked at random."""
    column = _columns(items)
    said = np.array([[(label in item.options) / len(item.options) for label in column] for item in items])
    return float(_f1(_truth(items, column), said, np.ones((1, len(items))))[0])


def confusions(items: Sequence[Item]) -> list[tuple[str, str, int]]:
    """(a right label that was missed, a wrong label given in the same reply, how often), most frequent first."""
    pairs: Counter[tuple[str, str]] = Counter()
    for item in items:
        for mark in item.marks:
            said = _said(item, mark, None)
            pairs.update(product(item.key[0] - said, said - item.key[0]))
    return sorted(((*pair, count) for pair, count in pairs.items()), key=lambda found: (-found[2], found))


def _f1(truth: Array, said: Array, weights: Array) -> Array:
    support, predicted, hits = weights @ truth, weights @ said, weights @ (truth * said)
    f1 = np.divide(2 * hits, support + predicted, out=np.zeros_like(hits), where=support > 0)
    return np.asarray((f1 * support).sum(axis=1) / support.sum(axis=1))


def _columns(items: Sequence[Item]) -> dict[str, int]:
    # A label that is never right has no support, so it has no weight.
    return {label: index for index, label in enumerate(sorted({label for item in items for label in item.key[0]}))}


def _truth(items: Sequence[Item], column: dict[str, int]) -> Array:
    truth = np.zeros((len(items), len(column)))
    for row, item in enumerate(items):
        truth[row, [column[label] for label in item.key[0]]] = 1
    return truth


def _said(item: Item, mark: Mark, fill: Fill | None) -> frozenset[str]:
    if mark.value is not None:
        return (mark.chosen[0] if mark.chosen else None) or frozenset()
    if fill is None:
        raise ValueError("a gap has no labels")
    return item.key[0] if fill == "best" else frozenset(item.options) - item.key[0]
