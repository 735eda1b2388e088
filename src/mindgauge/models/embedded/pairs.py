"""Scores (premise, hypothesis) pairs with DeBERTa, one pair on each core."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from mindgauge.models.embedded import deberta
from mindgauge.models.embedded.batcher import Ticket, cores
from mindgauge.models.embedded.chat import read_tokenizer, special_tokens
from mindgauge.models.embedded.checkpoints import locate
from mindgauge.models.embedded.weights import Weights
from mindgauge.render.text import repair_surrogates


class PairScorer:
    def __init__(self, source: str) -> None:
        self.checkpoint = checkpoint = locate(source, _check_config)
        self._config = checkpoint.settings("config.json")
        self._label = _entailment_label(self._config)
        self._tokenizer = read_tokenizer(checkpoint)
        self._specials = special_tokens(self._tokenizer)
        self._start, self._separator = self._specials["[CLS]"], self._specials["[SEP]"]
        self._model: deberta.Deberta | None = None

    def work(self, waiting: Sequence[Ticket[tuple[str, str], float]]) -> None:
        model = self._model = self._model or deberta.Deberta(Weights(self.checkpoint.folder), self._config)

        def settle(ticket: Ticket[tuple[str, str], float]) -> None:
            if not ticket.done():
                ticket.settle(self._probability(model, *ticket.job))

        # A pair on each core beats all cores on one pair: a fifth of the work is not matrix products.
        threads = min(cores(), len(waiting))
        with threadpool_limits(cores() // threads, "blas"), ThreadPoolExecutor(threads) as pool:
            list(pool.map(settle, waiting))

    def release(self) -> None:
        self._model = None

    def _probability(self, model: deberta.Deberta, premise: str, hypothesis: str) -> float:
        """A long pair is split, never cut: some part of the premise must entail each part of the hypothesis."""
        evidence, claim = self._encode(premise), self._encode(hypothesis)
        room = model.max_tokens - 3
        claims = _pieces(claim, max(room // 2, room - len(evidence)), overlap=0)
        return min(
            max(self._entails(model, part, piece) for part in _pieces(evidence, room - len(piece), overlap=room // 8))
            for piece in claims
        )

    def _entails(self, model: deberta.Deberta, premise: list[int], hypothesis: list[int]) -> float:
        logits = model.logits([self._start, *premise, self._separator, *hypothesis, self._separator])
        if not np.isfinite(logits).all():
            raise ValueError("its weights give a result that is not a number")
        odds = np.exp(logits.astype(np.float64) - logits.max())
        return float(odds[self._label] / odds.sum())

    def _encode(self, text: str) -> list[int]:
        text = repair_surrogates(text)
        if self._tokenizer.normalizer is not None:
            text = self._tokenizer.normalizer.normalize_str(text)
        # The vocabulary holds the special tokens too, so without a space a reply's "[SEP]" would end the premise.
        for special in self._specials:
            text = text.replace(special, f"{special[0]} {special[1:]}")
        return list(self._tokenizer.encode(text, add_special_tokens=False).ids)


def _pieces(tokens: list[int], size: int, *, overlap: int) -> list[list[int]]:
    return [tokens[start : start + size] for start in range(0, max(1, len(tokens) - overlap), size - overlap)]


def _check_config(config: Mapping[str, Any]) -> None:
    deberta.check_config(config)
    _entailment_label(config)


def _entailment_label(config: Mapping[str, Any]) -> int:
    for number, name in config.get("id2label", {}).items():
        if name.lower() == "entailment":
            return int(number)
    raise ValueError("it has no label named entailment, so it is not an entailment classifier")
