"""Generates replies with CTranslate2, one batch at a time."""

import secrets
from collections.abc import Sequence
from typing import Any

import ctranslate2

from mindgauge.models.embedded import llama
from mindgauge.models.embedded.batcher import Ticket, cores
from mindgauge.models.embedded.chat import ChatFormat
from mindgauge.models.embedded.checkpoints import locate
from mindgauge.models.embedded.planning import Prefixes, Prompt, Tokens, choose_batch
from mindgauge.models.embedded.sampling import Sampling

_BATCH_BYTES = 512 * 2**20
"""Memory for a batch's key-value cache. It is copied at each step, so the process holds 2.5 times as much."""


class Decoder:
    def __init__(self, source: str, sampling: Sampling) -> None:
        self.checkpoint = locate(source, llama.check_config)
        config = self.checkpoint.settings("config.json")
        self.context: int = config["max_position_embeddings"]
        self.chat = ChatFormat(self.checkpoint)
        self._options = sampling.options(config["vocab_size"])
        self._folder = llama.converted(self.checkpoint)
        # On the CPU, each layer holds a float32 key and value for every head, shared or not.
        self._room = _BATCH_BYTES // (2 * 4 * config["num_hidden_layers"] * config["hidden_size"])
        self.device: str | None = None
        self._generator: Any = None
        self._prefixes = Prefixes()
        self._usual_length: dict[int, float] = {}
        """A running mean of the lengths of replies, for each token limit."""

    def work(self, waiting: Sequence[Ticket[Prompt, Tokens]]) -> None:
        """Runs the batch that holds the oldest ticket. A result includes the end token, if the model wrote one."""
        oldest = waiting[0].job
        expected = self._usual_length.setdefault(oldest.limit, oldest.limit / 2)
        if oldest.seed is not None:
            # A batch draws from one random stream, so a reply can be repeated only if it is written alone.
            self._open(oldest.seed)
            self._run(waiting[:1], (), keep=False)
            return
        if self._generator is None:
            self._open(secrets.randbits(31))
        alike = [ticket for ticket in waiting if ticket.job.limit == oldest.limit]
        lengths = [len(ticket.job.tokens) for ticket in alike]
        chosen = choose_batch(lengths, limit=oldest.limit, expected=expected, room=self._room)
        batch = [alike[index] for index in chosen]
        prefix, keep = self._prefixes.choose([t.job.tokens for t in batch], [t.job.tokens for t in waiting])
        self._run(batch, prefix, keep=keep)

    def release(self) -> None:
        """Left to the interpreter's exit, CTranslate2's thread can abort the process."""
        self._generator = None

    def _open(self, seed: int) -> None:
        """A generator takes its seed at its first draw, and never again."""
        self.release()
        ctranslate2.set_random_seed(seed)
        if self.device is None:
            self.device = "cuda" if self._gpu_works() else "cpu"
        self._generator = self._load(self.device)

    def _gpu_works(self) -> bool:
        try:
            if ctranslate2.get_cuda_device_count() == 0:
                return False
            # A driver without cuBLAS loads the model, and fails only at the first product.
            self._load("cuda").generate_batch([["0", "0"]], max_length=1, include_prompt_in_result=False)
        except (RuntimeError, ValueError):
            return False
        return True

    def _load(self, device: str) -> Any:
        return ctranslate2.Generator(str(self._folder), device, compute_type="int8", intra_threads=cores())

    def _run(self, batch: Sequence[Ticket[Prompt, Tokens]], prefix: Tokens, *, keep: bool) -> None:
        limit = batch[0].job.limit
        replies: list[list[int]] = [[] for _ in batch]

        def on_token(step: Any) -> bool:
            ticket, reply = batch[int(step.batch_id)], replies[step.batch_id]
            reply.append(step.token_id)
            if step.token_id in self.chat.end_tokens or len(reply) == limit:
                ticket.settle(tuple(reply))
                self._usual_length[limit] = (7 * self._usual_length[limit] + len(reply)) / 8
            return ticket.done()

        self._generator.generate_batch(
            [[str(token) for token in ticket.job.tokens[len(prefix) :]] for ticket in batch],
            static_prompt=[str(token) for token in prefix] or None,
            cache_static_prompt=keep,
            include_prompt_in_result=False,
            max_length=limit,
            end_token=sorted(self.chat.end_tokens),
            callback=on_token,
            **self._options,
        )
        if not all(ticket.done() for ticket in batch):
            raise RuntimeError("CTranslate2 stopped before the end of a reply")
