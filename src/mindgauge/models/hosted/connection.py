"""One HTTP request through an official SDK, read as raw JSON and within a size limit.

The SDKs' typed calls cost a fifth more CPU, validate nothing, and read a response of any size.
"""

import os
from collections.abc import AsyncIterator
from contextlib import aclosing
from typing import Any

import httpx2

from mindgauge.models.completions import LARGEST_RESPONSE, TOO_LARGE
from mindgauge.models.hosted.failures import ServerError, broken_connection, parse_body
from mindgauge.models.hosted.services import Access
from mindgauge.models.types import Failure
from mindgauge.network import client_settings

CONNECT_SECONDS = 30
MAYBE_CUT = object()
# These describe the user's machine to the server, and handling them takes a tenth of the OpenAI SDK's CPU for a call.
_DIAGNOSTICS = "Lang Package-Version OS Arch Runtime Runtime-Version Async Retry-Count Read-Timeout"


class Connection:
    """Each request returns the parsed body, the server's error, or a Failure if no whole response came."""

    def __init__(self, provider: str, access: Access, *, timeout: float, concurrency: int) -> None:
        self._url = access.url
        transport: dict[str, Any] = {
            # A few more than the calls in flight, for polling batches.
            "limits": httpx2.Limits(max_connections=concurrency + 4),
            "follow_redirects": False,
            **client_settings(access.url),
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
            self._headers = {f"X-Stainless-{name}": openai.omit for name in _DIAGNOSTICS.split()}
            if not provider.startswith("openai"):
                self._headers |= dict.fromkeys(_headers_meant_for_openai(), openai.omit)
                self._headers["Authorization"] = f"Bearer {access.key}" if access.key else openai.omit

    async def get(self, path: str, **query: str | int) -> Any:
        return await self._send(self._client.get, path, options={"headers": self._headers, "params": query})

    async def post(self, path: str, content: bytes) -> Any:
        return await self._send(self._client.post, path, content=content, options={"headers": self._headers})

    async def delete(self, path: str) -> Any:
        # The SDKs' `delete` cannot stream.
        return await self._send(
            lambda url, stream, **request: self._client.delete(url, **request), path, options={"headers": self._headers}
        )

    async def upload(self, path: str, file: bytes, **fields: str) -> Any:
        files = [("file", ("batch.jsonl", file, "application/jsonl"))]
        headers = {**self._headers, "Content-Type": "multipart/form-data"}
        return await self._send(self._client.post, path, body=fields, files=files, options={"headers": headers})

    async def lines(self, path: str) -> AsyncIterator[Any]:
        """Downloads JSON Lines, one line at a time. It ends in MAYBE_CUT if the server gave no length."""
        # A download may move to a storage host. No conversation is sent there, and httpx drops the key on the way.
        options = {"headers": self._headers, "follow_redirects": True}
        pending = b""
        try:
            response = await self._client.get(path, cast_to=httpx2.Response, stream=True, options=options)
            async with aclosing(response):
                async for chunk in response.aiter_bytes():
                    *whole, pending = (pending + chunk).split(b"\n")
                    for line in filter(bytes.strip, whole):
                        yield parse_body(line)
                    if len(pending) > LARGEST_RESPONSE:
                        yield TOO_LARGE
                        return
            last, has_length = parse_body(pending), "content-length" in response.headers
            if isinstance(last, dict) or (has_length and pending.strip()):
                yield last
            if not has_length:
                yield MAYBE_CUT
        except Exception as error:
            yield _explain(error)

    async def aclose(self) -> None:
        await self._client.close()

    async def _send(self, method: Any, path: str, **request: Any) -> Any:
        try:
            # A whole address, because the SDK would parse and join the two halves again for every call.
            content = await _read(await method(self._url + path, cast_to=httpx2.Response, stream=True, **request))
        except Exception as error:
            return _explain(error)
        return TOO_LARGE if content is None else parse_body(content)


def _explain(error: Exception) -> ServerError | Failure:
    raised = (each for each in (error, error.__cause__) if isinstance(each, ServerError))
    return next(raised, None) or broken_connection(error)


async def _read(response: httpx2.Response) -> bytearray | None:
    content = bytearray()
    async with aclosing(response):
        async for chunk in response.aiter_bytes():
            content += chunk
            if len(content) > LARGEST_RESPONSE:
                return None
    return content


async def _raise_for_status(response: httpx2.Response) -> None:
    """Runs before the SDK's own check, which would read an error's body without a limit."""
    if not (response.is_success or (response.has_redirect_location and response.request.method == "GET")):
        raise ServerError(response.status_code, parse_body(await _read(response) or b""), response.headers)


def _headers_meant_for_openai() -> list[str]:
    custom = [line.partition(":")[0].strip() for line in os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()]
    return ["OpenAI-Organization", "OpenAI-Project", *filter(None, custom)]
