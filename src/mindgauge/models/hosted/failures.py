"""What an error from a server means: try again, stop the run, fail this call, or count it as blocked."""

import json
import math
import re
import ssl
import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from email.utils import mktime_tz, parsedate_tz
from functools import cached_property
from typing import Any

from mindgauge.models.types import Attempt, Completion, Failure

_NO_MONEY_CODES = re.compile(
    r"insufficient_quota|credit_balance_exhausted|organization_usage_limit_exceeded|_spend_limit_(exceeded|reached)"
    r"|billing_error|billing_hard_limit|PerDay"
)
_NO_MONEY = re.compile(r"credit balance is too low|reached your specified .{0,30}usage limits", re.IGNORECASE)
# Narrow on purpose: a firewall or an allow-list also says "blocked", and must stop the run, not score it 0.
_FILTERED = re.compile(
    # A gateway may pass on the code inside its own message, quoted in any way.
    r"(code|type)\W{1,12}(invalid_prompt|content_filter|content_policy_violation|(bio|cyber)_policy|moderation_blocked"
    r"|data_?inspection_?failed|ResponsibleAIPolicyViolation|\w{0,20}SensitiveContentDetected)\b"
    r"|error_type\W{1,12}refusal|violates usage guidelines|unsafe or sensitive content|不安全或敏感内容"
    r"|block_?reason\W{1,12}(safety|blocklist|other)|PROHIBITED_CONTENT|ContentPolicyViolationError"
    r"|content (filtering|management) policy|Content Exists Risk|may contain inappropriate content"
    r"|flagged as potentially violating|rejected because it was considered high risk",
    re.IGNORECASE,
)
_MODERATED = re.compile(r'"(reasons|flagged_input|patterns)": |(input|prompt|content) was flagged', re.IGNORECASE)
_STRICT_ROLES = re.compile(
    r"(must|should) alternate|successive user|multiple .{0,12}roles in a row"
    r"|\b(system|developer)\W{1,3}(role|message|prompt|instruction)s?\W{1,3}(is |are )?(not|un).?(support|allow|enabl)"
    r"|(n[o']t support|unsupported role|invalid role)\W{1,4}(the |a )?(role\W{1,3})?system\b"
    r"|only (supports )?user and assistant roles",
    re.IGNORECASE,
)
_TOO_LONG = re.compile(
    r"context.(length|size|window|limit)|(prompt|input) is too long|maximum (model|prompt) length|request.too.large"
    r"|input token count.{0,40}exceeds|string_above_max_length",
    re.IGNORECASE,
)
_BAD_KEY = re.compile(r"api.key.{0,10}(not valid|invalid|expired)|(invalid|incorrect|valid).api.key", re.IGNORECASE)
_BAD_MODEL = re.compile(
    r"model_not_found|(unknown|invalid|unsupported) model|not a valid model"
    r"|\bmodel\b.{0,100}(does not exist|not found)",
    re.IGNORECASE,
)
_BAD_SETTING = re.compile(r"(unsupported|unknown|unrecognized).(parameter|name|field|request argument)", re.IGNORECASE)
_RETRY_DELAY = re.compile(r'"retryDelay": "(\d{1,9}(\.\d+)?)s"')
_PROXY_LOGIN = Failure(
    "fatal", "The proxy refused the login (HTTP 407). Check the one in HTTPS_PROXY, HTTP_PROXY or ALL_PROXY."
)
_STATUS_OF_LABEL = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "invalid_api_key": 401,
    "permission_error": 403,
    "not_found_error": 404,
    "model_not_found": 404,
    "request_too_large": 413,
    "rate_limit_error": 429,
    "rate_limit_exceeded": 429,
    "overloaded_error": 529,
}


@dataclass
class ServerError(Exception):
    status: int
    body: Any
    """Parsed JSON, or else text."""
    headers: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def inside(cls, body: Any, otherwise: int = 500) -> "ServerError":
        """An error object that came with HTTP 200 or in a batch. Its code or type stands for the status."""
        error = cls(otherwise, body)
        if re.fullmatch(r"[45]\d\d", code := str(error.fields.get("code"))):
            return cls(int(code), body)
        return cls(next(filter(None, map(_STATUS_OF_LABEL.get, error.labels)), otherwise), body)

    @cached_property
    def unwrapped(self) -> "ServerError":
        """OpenRouter says only "Provider returned error", and puts the provider's own error in `metadata.raw`."""
        metadata = self.fields.get("metadata")
        if not isinstance(metadata, dict) or not (raw := metadata.get("raw")):
            return self
        inner = ServerError.inside(parse_body(raw) if isinstance(raw, str) else raw, self.status)
        # The inner code is the more exact, except that many providers call any 4xx an invalid request.
        status = self.status if inner.status == 400 and self.status < 500 else inner.status
        both = {**inner.fields, "message": f"{self.words}: {inner.words}", "outer": {**metadata, "raw": None}}
        return ServerError(status, {"error": both}, self.headers)

    @property
    def fields(self) -> Mapping[str, Any]:
        body = self.body[0] if isinstance(self.body, list) and self.body else self.body
        inner = (body.get("error") or body) if isinstance(body, dict) else body
        return inner if isinstance(inner, dict) else {"message": inner}

    @property
    def labels(self) -> list[str]:
        return [label for name in ("code", "type") if isinstance(label := self.fields.get(name), str)]

    @property
    def words(self) -> str:
        message = self.fields.get("message") or self.fields.get("detail") or self.body
        return message if isinstance(message, str) else json.dumps(message, ensure_ascii=False)

    def mentions(self, names: Collection[str]) -> bool:
        """Whether the server rejected the request because of one of these fields."""
        if self.status not in (400, 422, 500, 501) or not names:
            return False
        pattern = rf"(?<![a-z_])({'|'.join(map(re.escape, names))})(?![a-z_])"
        return bool(re.search(pattern, f"'{self.fields.get('param')}' {self.words}", re.IGNORECASE))


def classify(error: ServerError, *, key_advice: str, settings: Collection[str] = ()) -> Attempt:
    meaning = _meaning(error.unwrapped, key_advice, settings)
    return replace(meaning, status=error.status) if isinstance(meaning, Failure) else meaning


def _meaning(error: ServerError, key_advice: str, settings: Collection[str]) -> Attempt:
    status, whole = error.status, json.dumps(error.fields, ensure_ascii=False)
    said = f"HTTP {status}{''.join(f' {label}' for label in error.labels[:1])}: {error.words}"
    wait = retry_after(error.headers)
    if wait is None and (delay := _RETRY_DELAY.search(whole)):
        wait = float(delay[1])
    should_retry = error.headers.get("x-should-retry")

    if status == 407:
        return _PROXY_LOGIN
    if _NO_MONEY_CODES.search(whole) or _NO_MONEY.search(said) or (status == 402 and wait is None):
        return Failure("fatal", f"The account's quota or credit is used up. {said}")
    if _FILTERED.search(whole) or (status == 403 and _MODERATED.search(whole)):
        return Completion("blocked", detail=f"The provider's filter withheld the answer. {said}")
    # llama.cpp reports its chat template's complaint as a 500.
    if _STRICT_ROLES.search(said):
        advice = "Start a new run with --fold-turns, which puts the system message into the first user turn"
        return Failure("fatal", f"It takes no system message, or needs turns to alternate. {advice}. {said}")
    if should_retry == "true" or (should_retry != "false" and (status in (402, 408, 409, 429) or status >= 500)):
        if status == 429 and "Request too large" in said:
            return Failure("too_long", f"The conversation is too long for the account's rate limit. {said}")
        return Failure("rate_limit" if status in (402, 429) else "transient", said, wait)
    if status in (401, 403) or _BAD_KEY.search(said):
        return Failure("fatal", f"The key was not accepted. {key_advice} {said}")
    if status == 413 or _TOO_LONG.search(said):
        return Failure("too_long", f"The conversation is too long for the model's context. {said}")
    if status in (404, 405) or _BAD_MODEL.search(said):
        return Failure("fatal", f"The server does not know this model or address. {said}")
    if status < 400:
        return Failure("fatal", f"The server redirects (HTTP {status}), which is not followed. Give the final address.")
    if error.mentions(settings) or _BAD_SETTING.search(said):
        return Failure("fatal", f"The server does not accept a setting. {said}")
    return Failure("rejected", said)


def is_filters_verdict(body: Any) -> bool:
    has_no_reply = isinstance(body, dict) and not any(map(body.get, ("choices", "content", "output")))
    return has_no_reply and bool(_FILTERED.search(json.dumps(body, ensure_ascii=False)))


def retry_after(headers: Mapping[str, str]) -> float | None:
    """Seconds, from either header, or None where neither can be read."""
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        try:
            seconds = float(headers.get(name, "")) / per_second
        except ValueError:
            continue
        if math.isfinite(seconds) and seconds >= 0:
            return seconds
    try:
        date = parsedate_tz(headers.get("retry-after", ""))
        return max(mktime_tz(date) - time.time(), 0.0) if date else None
    except (ValueError, OverflowError):
        return None


def broken_connection(error: BaseException) -> Failure:
    """The SDKs report a refused connection as a timeout, so the reason is taken from the root cause."""
    while error.__cause__ is not None and not isinstance(error, ssl.SSLCertVerificationError):
        error = error.__cause__
    if isinstance(error, ssl.SSLCertVerificationError):
        return Failure("fatal", f"The server's certificate is not trusted; set SSL_CERT_FILE to add yours. {error}")
    if getattr(error, "status", None) == 407:
        return _PROXY_LOGIN
    return Failure("transient", f"The connection failed: {type(error).__name__}: {error}")


def malformed(body: Any) -> Failure:
    shown = body if isinstance(body, str) else json.dumps(body, ensure_ascii=False)
    return Failure("transient", f"The response is not in the format of this API: {shown}")


def parse_body(content: bytes | bytearray | str) -> Any:
    """Parsed JSON, or the plain text if it is not JSON."""
    try:
        return json.loads(content)
    except (ValueError, RecursionError):
        return content if isinstance(content, str) else content.decode(errors="replace")
