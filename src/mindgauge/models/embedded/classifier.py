"""The embedded judge's model: how likely it is that one text entails another."""

import asyncio
from collections.abc import Mapping, Sequence
from typing import Any

from mindgauge.errors import MindgaugeError
from mindgauge.models.embedded.batcher import Batcher, Once
from mindgauge.models.embedded.checkpoints import check_source, loading, locate


class EntailmentClassifier:
    """Raises MindgaugeError where the model cannot be loaded or run."""

    def __init__(self, source: str, params: Mapping[str, Any]) -> None:
        check_source(source)
        if params:
            raise MindgaugeError(f"The embedded judge writes no text, so it takes no settings: {', '.join(params)}.")
        self._source = source
        self._preparing = Once(self._prepare)
        self._batcher: Batcher[tuple[str, str], float] | None = None
        self.served_model: str | None = None
        """The model's name and revision, once it is loaded."""

    async def entailment(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        batcher = self._batcher = await self._preparing.get()
        try:
            return list(await asyncio.gather(*(batcher.submit(pair) for pair in pairs)))
        except Exception as error:
            raise MindgaugeError(f"local/{self._source} failed: {str(error) or type(error).__name__}") from error

    async def aclose(self) -> None:
        self._preparing.abandon()
        if self._batcher is not None:
            await self._batcher.aclose()

    def _prepare(self) -> Batcher[tuple[str, str], float]:
        with loading(self._source):
            from mindgauge.models.embedded.pairs import PairScorer, check_config

            checkpoint = locate(self._source, check_config)
            scorer = PairScorer(checkpoint)
        self.served_model = checkpoint.title
        return Batcher(scorer.score, scorer.release)
