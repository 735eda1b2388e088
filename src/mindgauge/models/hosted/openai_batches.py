"""OpenAI itself: the chat API, and its Batch API."""

from collections.abc import AsyncIterator, Sequence
from typing import Any
from urllib.parse import quote

from mindgauge.models.hosted.chat_api import count, encode
from mindgauge.models.hosted.failures import ServerError
from mindgauge.models.hosted.openai import ChatModel
from mindgauge.models.types import Attempt, Failure, Request

_ENDPOINT = "/v1/chat/completions"
_ENDED = ("completed", "expired", "cancelled", "failed")
# The tag settles which batch is ours. This only bounds the search, on a machine whose clock is wrong.
_CLOCK_SKEW_SECONDS = 24 * 3600


class OpenAIModel(ChatModel):
    def batch_line(self, custom_id: str, request: Request) -> bytes:
        return encode({"custom_id": custom_id, "method": "POST", "url": _ENDPOINT, "body": self.body(request)})

    def batch_limits(self) -> tuple[int, int]:
        return 50_000, 199_000_000

    async def submit_batch(self, lines: Sequence[bytes], tag: str) -> str | Failure:
        file = await self.connection.upload("/files", {"purpose": "batch"}, b"\n".join(lines) + b"\n")
        if not isinstance(file, dict) or not isinstance(file.get("id"), str):
            return self.connection.failure(file)
        order = {"input_file_id": file["id"], "endpoint": _ENDPOINT, "completion_window": "24h"}
        batch = await self.connection.post("/batches", encode(order | {"metadata": {"mindgauge": tag}}))
        if not isinstance(batch, dict) or not isinstance(batch.get("id"), str):
            return self.connection.failure(batch)
        return str(batch["id"])

    async def find_batches(self, tag: str, size: int, since: float) -> list[str] | Failure:
        found: list[str] = []
        after: dict[str, str] = {}
        while True:
            page = await self.connection.get("/batches", limit=100, **after)
            if not isinstance(page, dict):
                return self.connection.failure(page)
            try:
                batches = page["data"]
                found += [batch["id"] for batch in batches if (batch.get("metadata") or {}).get("mindgauge") == tag]
                if found or not page.get("has_more") or count(batches[-1]["created_at"]) < since - _CLOCK_SKEW_SECONDS:
                    return found
                after = {"after": batches[-1]["id"]}
            except (LookupError, TypeError, AttributeError):
                return self.connection.failure(page)

    async def batch_ended(self, batch_id: str) -> bool | Failure:
        batch = await self._batch(batch_id)
        return batch if isinstance(batch, Failure) else batch["status"] in _ENDED

    async def batch_results(self, batch_id: str) -> AsyncIterator[tuple[str, Attempt] | Failure]:
        batch = await self._batch(batch_id)
        if isinstance(batch, Failure):
            yield batch
            return
        # A batch that failed as a whole has no results. Its own lines say which calls share that fate.
        failure = self._whole_failure(batch) if batch["status"] == "failed" else None
        for name in ("input_file_id",) if failure else ("output_file_id", "error_file_id"):
            if not batch.get(name):
                continue
            async for line in self.connection.lines(f"/files/{quote(str(batch[name]), safe='')}/content"):
                if isinstance(line, Failure) or not isinstance(line.get("custom_id"), str):
                    yield self.connection.failure(line)
                    return
                yield line["custom_id"], failure or self._result(line)

    async def _batch(self, batch_id: str) -> dict[str, Any] | Failure:
        batch = await self.connection.get(f"/batches/{quote(batch_id, safe='')}")
        return batch if isinstance(batch, dict) and "status" in batch else self.connection.failure(batch)

    def _result(self, line: dict[str, Any]) -> Attempt:
        response = line.get("response")
        if not isinstance(response, dict):
            return self.attempt(line)
        status = count(response.get("status_code")) or 500
        return self.attempt(response.get("body") if status == 200 else ServerError(status, response.get("body")))

    def _whole_failure(self, batch: dict[str, Any]) -> Failure:
        errors = batch.get("errors")
        error = ServerError(400, errors.get("data") if isinstance(errors, dict) else None)
        return self.connection.failure(Failure("fatal", f"OpenAI turned down the whole batch: {error.words}"))
