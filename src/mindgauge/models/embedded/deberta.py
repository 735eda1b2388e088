"""DeBERTa v3's forward pass for sequence classification, in numpy (He et al., ICLR 2021 and 2023)."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from mindgauge.models.embedded.weights import Floats, Weights

_SHAPE = {
    "model_type": "deberta-v2",
    "relative_attention": True,
    "share_att_key": True,
    "position_biased_input": False,
    "norm_rel_ebd": "layer_norm",
    "type_vocab_size": 0,
    "hidden_act": "gelu",
    "pooler_hidden_act": "gelu",
}
_ROWS_AT_ONCE = 16
"""This many rows of the feed-forward layer stay in the processor's cache through the passes of `_gelu`."""


def check_config(config: Mapping[str, Any]) -> None:
    """Refuses whatever this forward pass would get silently wrong."""
    sides = config.get("pos_att_type") or ()
    if (
        any(config.get(key) != value for key, value in _SHAPE.items())
        or set(sides.split("|") if isinstance(sides, str) else sides) != {"c2p", "p2c"}
        or config.get("position_buckets", 0) <= 0
        or config.get("conv_kernel_size", 0) > 0
    ):
        raise ValueError(
            f"the embedded judge runs DeBERTa v3 entailment classifiers, and this {config.get('model_type')!r} model "
            "is not one. To judge with a chat model, serve it with Ollama or vLLM, and name it as ollama/MODEL or "
            "compatible/MODEL"
        )


class _Affine:
    """The weight and bias of a linear layer or a layer norm."""

    def __init__(self, weights: Weights, name: str) -> None:
        self.weight, self.bias = weights[f"{name}.weight"], weights[f"{name}.bias"]

    def linear(self, x: Floats) -> Floats:
        y = x @ self.weight.T
        y += self.bias
        return y

    def norm(self, x: Floats, epsilon: float) -> Floats:
        y: Floats = x - x.mean(axis=-1, keepdims=True)
        y /= np.sqrt(np.einsum("ij,ij->i", y, y) / y.shape[-1] + epsilon)[:, None]
        y *= self.weight
        y += self.bias
        return y


class _Layer:
    def __init__(self, weights: Weights, name: str, positions: Floats, heads: int, epsilon: float) -> None:
        self._heads, self._epsilon = heads, epsilon
        self._query, self._key, self._value = (
            _Affine(weights, f"{name}.attention.self.{part}_proj") for part in ("query", "key", "value")
        )
        self._mix = _Affine(weights, f"{name}.attention.output.dense")
        self._mix_norm = _Affine(weights, f"{name}.attention.output.LayerNorm")
        self._widen = _Affine(weights, f"{name}.intermediate.dense")
        self._narrow = _Affine(weights, f"{name}.output.dense")
        self._norm = _Affine(weights, f"{name}.output.LayerNorm")
        # Three terms make up each attention score, hence the 3.
        self._scale = 1 / math.sqrt(3 * positions.shape[1] // heads)
        self._position_keys = self._by_head(self._key.linear(positions)).copy()
        self._position_queries = self._by_head(self._query.linear(positions) * self._scale).copy()

    def __call__(self, x: Floats, buckets: NDArray[np.intp], rows: int) -> Floats:
        """The first `rows` rows of this layer's output."""
        queries = self._by_head(self._query.linear(x[:rows]) * self._scale)
        keys, values = self._by_head(self._key.linear(x)), self._by_head(self._value.linear(x))
        attended = np.empty_like(x[:rows])
        for head, out in enumerate(self._by_head(attended)):
            scores = queries[head] @ keys[head].T
            scores += _by_distance(queries[head], self._position_keys[head, buckets[::-1]], len(x))
            scores += _by_distance(keys[head], self._position_queries[head, buckets], rows).T
            scores -= scores.max(axis=1, keepdims=True)
            # Weights this small change nothing, and as subnormal numbers they would slow the product down.
            np.exp(np.maximum(scores, -60, out=scores), out=scores)
            np.divide(scores @ values[head], scores.sum(axis=1, keepdims=True), out=out)
        x = self._mix_norm.norm(self._mix.linear(attended) + x[:rows], self._epsilon)
        return self._norm.norm(self._narrow.linear(_gelu(self._widen.linear(x))) + x, self._epsilon)

    def _by_head(self, x: Floats) -> Floats:
        return x.reshape(len(x), self._heads, -1).transpose(1, 0, 2)


class Deberta:
    def __init__(self, weights: Weights, config: Mapping[str, Any]) -> None:
        self.max_tokens: int = config["max_position_embeddings"]
        self._weights = weights
        self._epsilon = config["layer_norm_eps"]
        self._span = config["position_buckets"]
        self._reach = config["max_relative_positions"] if config["max_relative_positions"] > 0 else self.max_tokens
        self._embedding_norm = _Affine(weights, "deberta.embeddings.LayerNorm")
        positions = _Affine(weights, "deberta.encoder.LayerNorm").norm(
            weights["deberta.encoder.rel_embeddings.weight"], self._epsilon
        )
        self._layers = [
            _Layer(weights, f"deberta.encoder.layer.{index}", positions, config["num_attention_heads"], self._epsilon)
            for index in range(config["num_hidden_layers"])
        ]
        self._pooler = _Affine(weights, "pooler.dense")
        self._classifier = _Affine(weights, "classifier")

    def logits(self, tokens: Sequence[int]) -> Floats:
        words = self._weights.rows("deberta.embeddings.word_embeddings.weight", tokens)
        x = self._embedding_norm.norm(words, self._epsilon)
        buckets = self._buckets(len(tokens))
        for layer in self._layers:
            # The classifier reads the first token alone, so the last layer need not work out the others.
            x = layer(x, buckets, 1 if layer is self._layers[-1] else len(x))
        logits: Floats = self._classifier.linear(_gelu(self._pooler.linear(x)))[0]
        return logits

    def _buckets(self, length: int) -> NDArray[np.intp]:
        """The position embedding of each distance from 1 - length to length - 1: exact when near, log when far."""
        distance = np.arange(1 - length, length)
        near = self._span // 2
        size = np.maximum(np.abs(distance), near)
        far = np.ceil(np.log(size / near) / np.log((self._reach - 1) / near) * (near - 1)) + near
        bucket = np.where(size == near, distance, np.sign(distance) * far).astype(np.intp)
        indexes: NDArray[np.intp] = np.clip(bucket + self._span, 0, 2 * self._span - 1)
        return indexes


def _by_distance(x: Floats, positions: Floats, columns: int) -> Floats:
    """out[i, j] = x[i] · positions[middle + j - i], as a slanted view of one product, with nothing gathered."""
    middle = len(positions) // 2
    product = x @ positions[middle - len(x) + 1 : middle + columns].T
    down, across = product.strides
    return as_strided(product[:, len(x) - 1 :], (len(x), columns), (down - across, across), writeable=False)


def _gelu(x: Floats) -> Floats:
    """x·Φ(x), in place. Φ is Abramowitz and Stegun's 26.2.17: as exact as float32, and faster than scipy's erf."""
    for start in range(0, len(x), _ROWS_AT_ONCE):
        part = x[start : start + _ROWS_AT_ONCE]
        size = np.minimum(np.abs(part), np.float32(10))
        t = 1 / (1 + 0.2316419 * size)
        tail = 1.330274429 * t
        for coefficient in (-1.821255978, 1.781477937, -0.356563782, 0.319381530):
            tail += coefficient
            tail *= t
        tail *= np.exp(-0.5 * size * size - 0.5 * math.log(2 * math.pi))
        np.maximum(part, 0, out=part)
        part -= size * tail
    return x
