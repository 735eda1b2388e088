"""The responder and the judge that run inside this process. Their libraries and weights load at the first call."""

import asyncio
import os
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from mindgauge.errors import MindgaugeError
from mindgauge.models.completions import complete
from mindgauge.models.embedded.batcher import Batcher
from mindgauge.models.embedded.planning import Prompt, Tokens
from mindgauge.models.embedded.sampling import Sampling
from mindgauge.models.types import Attempt, Completion, Failure, ModelSpec, Request, Usage

if TYPE_CHECKING:
    from mindgauge.models.embedded.decoder import Decoder
    from mindgauge.models.embedded.pairs import PairScorer

DEFAULT_RESPONDER = "HuggingFaceTB/SmolLM2-360M-Instruct"
DEFAULT_JUDGE = "MoritzLaurer/deberta-v3-base-zeroshot-v2.0"


class Responder(Batcher["Decoder"]):
    """A Llama-shaped chat model, with the same interface as a hosted one."""

    def __init__(self, spec: ModelSpec) -> None:
        super().__init__(spec.name.partition("/")[2] or DEFAULT_RESPONDER)
        self._sampling = Sampling(spec.params)

    def load(self) -> "Decoder":
        # By default an idle OpenMP thread spins for milliseconds, which on a busy machine starves the one it waits for.
        os.environ.setdefault("GOMP_SPINCOUNT", "3000")
        from mindgauge.models.embedded.decoder import Decoder

        return Decoder(self.source, self._sampling)

    async def generate(self, request: Request) -> Attempt:
        limit = self._sampling.limit(brief=request.brief)
        try:
            decoder = await self.worker()
            tokens = decoder.chat.encode(request.messages)
            if len(tokens) + limit > decoder.context:
                return Failure(
                    "too_long",
                    f"The conversation is too long for the model's context: {len(tokens):,} tokens, with up to "
                    f"{limit:,} for the reply (max_tokens), exceed {decoder.context:,}.",
                )
            seed = self._sampling.seed(request.key.sample if request.key else 0, tokens)
            written: Tokens = await self.submit(Prompt(tokens, limit, seed))
        except (MindgaugeError, ValueError) as error:
            return Failure("fatal" if isinstance(error, MindgaugeError) else "rejected", str(error))
        ended = written[-1] in decoder.chat.end_tokens
        attempt = complete(
            decoder.chat.decode(written[:-1] if ended else written),
            "stop" if ended else "length",
            usage=Usage(input=len(tokens), output=len(written)),
            served_model=f"{decoder.checkpoint.title} (int8, {decoder.device})",
        )
        if isinstance(attempt, Completion):
            return replace(attempt, deviations=self._sampling.deviations(brief=request.brief))
        return attempt


class EntailmentClassifier(Batcher["PairScorer"]):
    """The embedded judge's model, which gives the probability that one text entails another."""

    def __init__(self, spec: ModelSpec) -> None:
        super().__init__(spec.name.partition("/")[2] or DEFAULT_JUDGE)
        if settings := ", ".join(spec.params):
            raise MindgaugeError(f"The embedded judge writes no text, so it takes no settings: {settings}.")
        self.served_model: str | None = None

    def load(self) -> "PairScorer":
        from mindgauge.models.embedded.pairs import PairScorer

        return PairScorer(self.source)

    async def entailment(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        self.served_model = (await self.worker()).checkpoint.title
        return list(await asyncio.gather(*map(self.submit, pairs)))
