"""Writing replies with CTranslate2, a batch at a time. All of this runs on the working thread."""

import secrets
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import ctranslate2

from mindgauge.models.embedded.batcher import Ticket, cores
from mindgauge.models.embedded.planning import Openings, Prompt, Tokens, Written, choose_batch

_BATCH_BYTES = 512 * 2**20
"""For a batch's keys and values. They are copied at each step, which leaves the process holding 2.5 times as much."""


class Decoder:
    def __init__(self, folder: Path, config: dict[str, Any], ends: frozenset[int], options: dict[str, Any]) -> None:
        self._folder, self._ends, self._options = folder, ends, options
        # On the CPU, each layer holds a float32 key and value for every head, shared or not.
        self._room = _BATCH_BYTES // (2 * 4 * config["num_hidden_layers"] * config["hidden_size"])
        self._device: str | None = None
        self._generator: Any = None
        self._openings = Openings()
        self._usual_length: dict[int, float] = {}

    def write(self, waiting: Sequence[Ticket[Prompt, Written]]) -> None:
        """Runs one batch, which holds the oldest ticket."""
        oldest = waiting[0].job
        if oldest.seed is not None:
            # A batch draws from one random stream, so a reply can be repeated only if it is written alone.
            self._open(oldest.seed)
            self._run(waiting[:1], (), keep=False)
            return
        if self._generator is None:
            self._open(secrets.randbits(31))
        alike = [ticket for ticket in waiting if ticket.job.limit == oldest.limit]
        chosen = choose_batch(
            [len(ticket.job.tokens) for ticket in alike],
            limit=oldest.limit,
            expected=self._expected(oldest.limit),
            room=self._room,
        )
        batch = [alike[index] for index in chosen]
        opening, keep = self._openings.choose([t.job.tokens for t in batch], [t.job.tokens for t in waiting])
        self._run(batch, opening, keep=keep)

    def release(self) -> None:
        """Left to the interpreter's exit, CTranslate2's thread can abort the process."""
        self._generator = None

    def _expected(self, limit: int) -> float:
        """A running mean of the lengths of replies under this limit."""
        return self._usual_length.get(limit, limit / 2)

    def _open(self, seed: int) -> None:
        """A generator takes its seed at its first draw, and never again."""
        self.release()
        ctranslate2.set_random_seed(seed)
        if self._device is None:
            self._device = "cuda" if self._gpu_works() else "cpu"
        self._generator = self._load(self._device)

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

    def _run(self, batch: Sequence[Ticket[Prompt, Written]], opening: Tokens, *, keep: bool) -> None:
        limit = batch[0].job.limit
        replies: list[list[int]] = [[] for _ in batch]

        def on_token(step: Any) -> bool:
            ticket, reply = batch[step.batch_id], replies[step.batch_id]
            reply.append(step.token_id)
            if step.token_id in self._ends or len(reply) == limit:
                ticket.settle(Written(tuple(reply), str(self._device)))
                self._usual_length[limit] = (7 * self._expected(limit) + len(reply)) / 8
            return not ticket.wanted

        self._generator.generate_batch(
            [[str(token) for token in ticket.job.tokens[len(opening) :]] for ticket in batch],
            static_prompt=[str(token) for token in opening] or None,
            cache_static_prompt=keep,
            include_prompt_in_result=False,
            max_length=limit,
            end_token=sorted(self._ends),
            callback=on_token,
            **self._options,
        )
        if any(ticket.wanted for ticket in batch):
            raise RuntimeError("CTranslate2 stopped before the end of a reply")
