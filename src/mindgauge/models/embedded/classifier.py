"""The embedded judge's model, which gives the probability that one text entails another."""

import asyncio
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from mindgauge.errors import MindgaugeError
from mindgauge.models.embedded.batcher import Batcher

if TYPE_CHECKING:
    from mindgauge.models.embedded.pairs import PairScorer


class EntailmentClassifier:
    """Raises MindgaugeError if the model cannot be loaded or run."""

    def __init__(self, source: str, params: Mapping[str, Any]) -> None:
        self._batcher = Batcher(source, _load)
        if params:
            raise MindgaugeError(f"The embedded judge writes no text, so it takes no settings: {', '.join(params)}.")
        self.served_model: str | None = None

    async def entailment(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        self.served_model = (await self._batcher.worker()).checkpoint.title
        return list(await asyncio.gather(*map(self._batcher.submit, pairs)))

    async def aclose(self) -> None:
        await self._batcher.aclose()


def _load(source: str) -> "PairScorer":
    from mindgauge.models.embedded.pairs import PairScorer

    return PairScorer(source)
