"""The embedded responder: a Llama-shaped chat model behind the same interface as a hosted one."""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from mindgauge.errors import MindgaugeError
from mindgauge.models.completions import complete
from mindgauge.models.embedded.batcher import Batcher
from mindgauge.models.embedded.planning import Prompt, Tokens
from mindgauge.models.embedded.sampling import Sampling
from mindgauge.models.types import Attempt, Completion, Failure, Request, Usage

if TYPE_CHECKING:
    from mindgauge.models.embedded.decoder import Decoder


class Responder:
    def __init__(self, source: str, params: Mapping[str, Any]) -> None:
        self._batcher = Batcher(source, self._load)
        self._sampling = Sampling(params)

    async def generate(self, request: Request) -> Attempt:
        try:
            return await self._generate(await self._batcher.worker(), request)
        except MindgaugeError as error:
            return Failure("fatal", str(error))

    async def aclose(self) -> None:
        await self._batcher.aclose()

    async def _generate(self, decoder: "Decoder", request: Request) -> Attempt:
        try:
            tokens = decoder.chat.encode(request.messages)
        except ValueError as error:
            return Failure("rejected", str(error))
        limit = self._sampling.limit(brief=request.brief)
        if len(tokens) + limit > decoder.context:
            return Failure(
                "too_long",
                f"The conversation is too long for the model's context: {len(tokens):,} tokens, with up to {limit:,} "
                f"for the reply (max_tokens), exceed {decoder.context:,}.",
            )
        written: Tokens = await self._batcher.submit(Prompt(tokens, limit, self._seed(request, tokens)))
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

    def _seed(self, request: Request, tokens: Tokens) -> int | None:
        """Each sample has a seed of its own, or one seed would make all samples of a prompt the same."""
        if self._sampling.seed is None:
            return None
        drawn_for = (self._sampling.seed, request.key.sample if request.key else 0, tokens)
        return int.from_bytes(hashlib.sha256(repr(drawn_for).encode()).digest()[:4]) >> 1

    def _load(self, source: str) -> "Decoder":
        # By default an idle OpenMP thread spins for milliseconds, which on a busy machine starves the one it waits for.
        os.environ.setdefault("GOMP_SPINCOUNT", "3000")
        from mindgauge.models.embedded.decoder import Decoder

        return Decoder(source, self._sampling)
