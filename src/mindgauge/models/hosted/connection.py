"""One attempt through an official SDK, read as raw JSON and within a size limit.

The SDKs' typed calls cost a fifth more CPU, validate nothing, and read a response of any size.
"""

import os
from collections.abc import AsyncIterator, Mapping
from contextlib import aclosing
from typing import Any

import httpx2

from mindgauge.models.completions import LARGEST_RESPONSE, TOO_LARGE
from mindgauge.models.hosted.failures import ServerError, broken_connection, classify, malformed, parse_body
from mindgauge.models.hosted.services import Access
from mindgauge.models.redaction import Redactor
from mindgauge.models.types import Failure

CONNECT_SECONDS = 30
# These describe the user's machine to the server, and handling them takes a tenth of the OpenAI SDK's CPU for a call.
_DIAGNOSTICS = tuple(
    f"X-Stainless-{name}"
    for name in (
        "Lang",
        "Package-Version",
        "OS",
        "Arch",
        "Runtime",
        "Runtime-Version",
        "Async",
        "Retry-Count",
        "Read-Timeout",
    )
)


class _ErrorResponse(Exception):
    def __init__(self, error: ServerError) -> None:
        self.error = error


class Connection:
    def __init__(self, provider: str, access: Access, *, timeout: float, concurrency: int) -> None:
        self.access = access
        self.redactor = Redactor([access.key] if access.key else [])
        transport: dict[str, Any] = {
            # A few more than the calls in flight, for polling batches.
            "limits": httpx2.Limits(max_connections=concurrency + 4),
            "follow_redirects": False,
            "event_hooks": {"response": [_raise_for_status]},
        }
        # A key and an address are always passed, or the SDK would send its own service's key to any host.
        settings: dict[str, Any] = {
            "api_key": access.key or "none",
            "base_url": access.url,
            "max_retries": 0,
            "timeout": httpx2.Timeout(None, connect=CONNECT_SECONDS, read=timeout),
        }
        self._client: Any
        self._headers: dict[str, Any] = {}
        if provider == "anthropic":
            import anthropic

            http_client = anthropic.DefaultAioHttpClient(**transport)
            self._client = anthropic.AsyncAnthropic(**settings, http_client=http_client, open_telemetry=False)
        else:
            import openai

            self._client = openai.AsyncOpenAI(**settings, http_client=openai.DefaultAioHttpClient(**transport))
            self._headers = dict.fromkeys(_DIAGNOSTICS, openai.omit)
            if provider != "openai":
                self._headers |= dict.fromkeys(_headers_meant_for_openai(), openai.omit)
                self._headers["Authorization"] = f"Bearer {access.key}" if access.key else openai.omit

    async def post(self, path: str, content: bytes) -> dict[str, Any] | ServerError | Failure:
        # A whole address, because the SDK would parse and join the two halves again for every call.
        url = self.access.url + path
        return await self._object(self._client.post, url, content=content, options={"headers": self._headers})

    async def upload(self, path: str, fields: Mapping[str, str], file: bytes) -> dict[str, Any] | ServerError | Failure:
        files = [("file", ("batch.jsonl", file, "application/jsonl"))]
        headers = {**self._headers, "Content-Type": "multipart/form-data"}
        return await self._object(self._client.post, path, body=fields, files=files, options={"headers": headers})

    async def get(self, path: str, **query: str | int) -> dict[str, Any] | ServerError | Failure:
        return await self._object(self._client.get, path, options={"headers": self._headers, "params": query})

    async def lines(self, path: str) -> AsyncIterator[dict[str, Any] | Failure]:
        """A JSON Lines download, a line at a time. A Failure ends it."""
        # A download may move to a storage host. No conversation is sent there, and httpx drops the key on the way.
        options = {"headers": self._headers, "follow_redirects": True}
        pending = b""
        try:
            response = await self._client.get(path, cast_to=httpx2.Response, stream=True, options=options)
            async with aclosing(response):
                async for chunk in response.aiter_bytes():
                    *whole, pending = (pending + chunk).split(b"\n")
                    for line in filter(bytes.strip, whole):
                        yield (read := _as_object(line))
                        if isinstance(read, Failure):
                            return
                    if len(pending) > LARGEST_RESPONSE:
                        yield TOO_LARGE
                        return
        except Exception as error:
            yield self.failure(_explain(error))
        else:
            if pending.strip():
                yield _as_object(pending)

    def failure(self, result: Mapping[str, Any] | ServerError | Failure) -> Failure:
        """Why a request about a batch did not give what it should."""
        if isinstance(result, ServerError):
            meaning = classify(result, key_advice=self.access.key_advice)
            result = meaning if isinstance(meaning, Failure) else Failure("rejected", meaning.detail)
        return self.redactor.failure(result if isinstance(result, Failure) else malformed(result))

    async def aclose(self) -> None:
        await self._client.close()

    async def _object(self, send: Any, path: str, **request: Any) -> dict[str, Any] | ServerError | Failure:
        try:
            content = await _read(await send(path, cast_to=httpx2.Response, stream=True, **request))
        except Exception as error:
            return _explain(error)
        return TOO_LARGE if content is None else _as_object(content)


def _as_object(content: bytes) -> dict[str, Any] | Failure:
    body = parse_body(content)
    return body if isinstance(body, dict) else malformed(body)


def _explain(error: Exception) -> ServerError | Failure:
    for raised in (error, error.__cause__):
        if isinstance(raised, _ErrorResponse):
            return raised.error
    return broken_connection(error)


async def _read(response: httpx2.Response) -> bytes | None:
    chunks, size = [], 0
    try:
        async for chunk in response.aiter_bytes():
            chunks.append(chunk)
            size += len(chunk)
            if size > LARGEST_RESPONSE:
                return None
    finally:
        await response.aclose()
    return b"".join(chunks)


async def _raise_for_status(response: httpx2.Response) -> None:
    """Comes before the SDK's own check, which would read an error's body without a limit."""
    if response.is_success or (response.has_redirect_location and response.request.method == "GET"):
        return
    body = parse_body(await _read(response) or b"")
    raise _ErrorResponse(ServerError(response.status_code, body, response.headers))


def _headers_meant_for_openai() -> list[str]:
    custom = [line.partition(":")[0].strip() for line in os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()]
    return ["OpenAI-Organization", "OpenAI-Project", *filter(None, custom)]
