"""Anthropic itself: the messages API, and its Batch API."""

from collections.abc import AsyncIterator, Sequence
from datetime import datetime
from typing import Any
from urllib.parse import quote

from mindgauge.models.hosted.anthropic import MessagesModel
from mindgauge.models.hosted.chat_api import encode
from mindgauge.models.hosted.failures import ServerError
from mindgauge.models.types import Attempt, Failure, Request

_BATCHES = "/v1/messages/batches"
_CLOCK_SKEW_SECONDS = 600


class AnthropicModel(MessagesModel):
    def batch_line(self, custom_id: str, request: Request) -> bytes:
        return encode({"custom_id": custom_id, "params": self.body(request)})

    def batch_limits(self) -> tuple[int, int]:
        return 100_000, 255_000_000

    async def submit_batch(self, lines: Sequence[bytes], tag: str) -> str | Failure:
        batch = await self.connection.post(_BATCHES, b'{"requests":[' + b",".join(lines) + b"]}")
        if not isinstance(batch, dict) or not isinstance(batch.get("id"), str):
            return self.connection.failure(batch)
        return str(batch["id"])

    async def find_batches(self, tag: str, size: int, since: float) -> list[str] | Failure:
        """A batch here carries no tag, so these are matched by size and age. Only their custom ids can confirm one."""
        found: list[str] = []
        after: dict[str, str] = {}
        while True:
            page = await self.connection.get(_BATCHES, limit=100, **after)
            if not isinstance(page, dict):
                return self.connection.failure(page)
            try:
                for batch in page["data"]:
                    if datetime.fromisoformat(batch["created_at"]).timestamp() < since - _CLOCK_SKEW_SECONDS:
                        return found
                    if sum(batch["request_counts"].values()) == size:
                        found.append(batch["id"])
                if not page.get("has_more"):
                    return found
                after = {"after_id": page["data"][-1]["id"]}
            except (LookupError, TypeError, AttributeError, ValueError):
                return self.connection.failure(page)

    async def batch_ended(self, batch_id: str) -> bool | Failure:
        batch = await self.connection.get(f"{_BATCHES}/{quote(batch_id, safe='')}")
        if not isinstance(batch, dict) or "processing_status" not in batch:
            return self.connection.failure(batch)
        return bool(batch["processing_status"] == "ended")

    async def batch_results(self, batch_id: str) -> AsyncIterator[tuple[str, Attempt] | Failure]:
        # Not the batch's `results_url`: the key goes only to the address that the user named.
        async for line in self.connection.lines(f"{_BATCHES}/{quote(batch_id, safe='')}/results"):
            if isinstance(line, Failure) or not isinstance(line.get("custom_id"), str):
                yield self.connection.failure(line)
                return
            yield line["custom_id"], self._result(line.get("result"))

    def _result(self, result: Any) -> Attempt:
        match result:
            case {"type": "succeeded", "message": message}:
                return self.attempt(message)
            case {"type": "errored", "error": error}:
                return self.attempt(ServerError.inside(error))
            case {"type": "expired" | "canceled"}:
                return Failure("transient", f"The batch ended before this call was made ({result['type']}).")
        return self.attempt(result)
