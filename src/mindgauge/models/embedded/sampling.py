"""The embedded responder's settings: the values that `--param` accepts, and the defaults."""

import hashlib
import math
from collections.abc import Callable, Mapping
from typing import Any

from mindgauge.errors import MindgaugeError

REPLY_LIMIT = 256
BRIEF_LIMIT = 64
# Not greedy: several samples of a prompt must be separate draws.
_DEFAULTS = {"temperature": 0.7, "top_k": 50}

_PARAMS: dict[str, tuple[str, Callable[[float], bool]]] = {
    "max_tokens": ("a whole number from 1", lambda x: isinstance(x, int) and x >= 1),
    "temperature": ("a number from 0", lambda x: x >= 0),
    "top_p": ("a number above 0, up to 1", lambda x: 0 < x <= 1),
    "top_k": ("a whole number, or 0 for no limit", lambda x: isinstance(x, int) and x >= 0),
    "repetition_penalty": ("a number above 0", lambda x: x > 0),
    "seed": ("a whole number", lambda x: isinstance(x, int)),
}


class Sampling:
    def __init__(self, params: Mapping[str, Any]) -> None:
        for name, value in params.items():
            if name not in _PARAMS:
                raise MindgaugeError(f"The embedded responder has no setting {name!r}. It takes {', '.join(_PARAMS)}.")
            wanted, allowed = _PARAMS[name]
            number = type(value) is int or (type(value) is float and math.isfinite(value))
            if not number or not allowed(value):
                raise MindgaugeError(f"The embedded responder's {name} must be {wanted}, not {value!r}.")
        self._params = dict(params)
        self._greedy = params.get("temperature", 1) < 1e-5 or params.get("top_k") == 1

    def seed(self, sample: int, tokens: tuple[int, ...]) -> int | None:
        """Each sample has a seed of its own, or one seed would make all samples of a prompt the same."""
        digest = hashlib.sha256(repr((self._params.get("seed"), sample, tokens)).encode()).digest()
        return int.from_bytes(digest[:4]) >> 1 if "seed" in self._params else None

    def limit(self, *, brief: bool) -> int:
        return int(self._params.get("max_tokens", BRIEF_LIMIT if brief else REPLY_LIMIT))

    def deviations(self, *, brief: bool) -> tuple[str, ...]:
        """The defaults in use, which neither the user nor the protocol chose."""
        found = []
        if "max_tokens" not in self._params:
            found.append(
                f"sampling settings: the embedded responder stopped {'closed answers' if brief else 'replies'} at "
                f"{self.limit(brief=brief)} tokens (--param max_tokens=N)"
            )
        chosen = [f"{name} {value}" for name, value in _DEFAULTS.items() if name not in self._params]
        if chosen and not self._greedy:
            found.append(f"sampling settings: the embedded responder's own {' and '.join(chosen)}")
        return tuple(found)

    def options(self, vocabulary: int) -> dict[str, Any]:
        """The settings under CTranslate2's names."""
        given: dict[str, Any] = _DEFAULTS | self._params
        return {
            "sampling_topk": 1 if self._greedy else min(given["top_k"], vocabulary),
            "sampling_topp": given.get("top_p", 1),
            "sampling_temperature": 1 if self._greedy else given["temperature"],
            "repetition_penalty": given.get("repetition_penalty", 1),
        }
