"""The embedded responder: a Llama-shaped chat model behind the same interface as a hosted one."""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from mindgauge.errors import MindgaugeError
from mindgauge.models.completions import complete
from mindgauge.models.embedded.batcher import Batcher, Once
from mindgauge.models.embedded.checkpoints import check_source, loading, locate
from mindgauge.models.embedded.planning import Prompt, Tokens, Written
from mindgauge.models.embedded.sampling import Sampling
from mindgauge.models.types import Attempt, Completion, Failure, Request, Usage

if TYPE_CHECKING:
    from mindgauge.models.embedded.chat import ChatFormat


@dataclass(frozen=True)
class _Ready:
    title: str
    context: int
    chat: "ChatFormat"
    batcher: Batcher[Prompt, Written]


class Responder:
    def __init__(self, source: str, params: Mapping[str, Any]) -> None:
        check_source(source)
        self._source = source
        self._sampling = Sampling(params)
        self._preparing = Once(self._prepare)
        self._ready: _Ready | None = None

    async def generate(self, request: Request) -> Attempt:
        try:
            ready = self._ready = await self._preparing.get()
        except MindgaugeError as error:
            return Failure("fatal", str(error))
        try:
            tokens = ready.chat.encode(request.messages)
        except ValueError as error:
            return Failure("rejected", str(error))
        limit = self._sampling.limit(brief=request.brief)
        if len(tokens) + limit > ready.context:
            return Failure(
                "too_long",
                f"The conversation is too long for the model's context: {len(tokens):,} tokens, with up to {limit:,} "
                f"for the reply (max_tokens), exceed {ready.context:,}.",
            )
        try:
            written = await ready.batcher.submit(Prompt(tokens, limit, self._seed(request, tokens)))
        except Exception as error:
            return Failure("fatal", f"local/{self._source} failed: {str(error) or type(error).__name__}")

        ended = written.tokens[-1] in ready.chat.end_tokens
        attempt = complete(
            ready.chat.decode(written.tokens[:-1] if ended else written.tokens),
            "stop" if ended else "length",
            usage=Usage(input=len(tokens), output=len(written.tokens)),
            served_model=f"{ready.title} (int8, {written.device})",
        )
        if isinstance(attempt, Completion):
            return replace(attempt, deviations=self._sampling.deviations(brief=request.brief))
        return attempt

    async def aclose(self) -> None:
        self._preparing.abandon()
        if self._ready is not None:
            await self._ready.batcher.aclose()

    def _seed(self, request: Request, tokens: Tokens) -> int | None:
        """Each sample has a seed of its own, or one seed would make all samples of a prompt the same."""
        if self._sampling.seed is None:
            return None
        drawn_for = (self._sampling.seed, request.key.sample if request.key else 0, tokens)
        return int.from_bytes(hashlib.sha256(repr(drawn_for).encode()).digest()[:4]) >> 1

    def _prepare(self) -> _Ready:
        # By default an idle OpenMP thread spins for milliseconds, which on a busy machine starves the one it waits for.
        os.environ.setdefault("GOMP_SPINCOUNT", "3000")
        with loading(self._source):
            from mindgauge.models.embedded import llama
            from mindgauge.models.embedded.chat import ChatFormat
            from mindgauge.models.embedded.decoder import Decoder

            checkpoint = locate(self._source, llama.check_config)
            config = checkpoint.settings("config.json")
            chat = ChatFormat(checkpoint)
            options = self._sampling.options(config["vocab_size"])
            decoder = Decoder(llama.converted(checkpoint), config, chat.end_tokens, options)
            batcher = Batcher(decoder.write, decoder.release)
            return _Ready(checkpoint.title, config["max_position_embeddings"], chat, batcher)
