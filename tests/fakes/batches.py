"""Both providers' Batch APIs. Each line is answered, recorded and billed like a direct call, when it is bought."""

import itertools
import json
import random
import re
import time
from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime

from tests.fakes.wire import Call, Fault, Raw, error

_ROUTES = {
    "upload": "POST /v1/files",
    "create": "POST /v1(?:/messages)?/batches",
    "list": "GET /v1(?:/messages)?/batches",
    "poll": "GET /v1(?:/messages)?/batches/([^/]+)",
    "results": "GET /v1/(?:files|messages/batches)/([^/]+)/(?:content|results)",
    "delete": "DELETE /v1/(?:files|messages/batches)/([^/]+)",
}
_ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    404: "not_found_error",
    429: "rate_limit_error",
}


@dataclass
class Batch:
    id: str
    api: str
    calls: dict
    """By custom id."""
    order: dict
    answers: dict = field(default_factory=dict)
    created: float = field(default_factory=time.time)
    refusal: dict | None = None
    deleted: bool = False
    polls: int = 0
    unlisted: int = 0


class Batches:
    """A line whose answer is an error() fails alone, and one whose answer is a Fault expires."""

    def __init__(self, server):
        self.bought = []
        self.polls_before_end = 0
        self.hold = False
        """While true, no batch ends."""
        self.refusal = None
        """A message with which OpenAI fails each new batch as a whole."""
        self.queue_limit = None
        """The most lines that may wait at OpenAI. A batch that would pass it fails with token_limit_exceeded."""
        self.listing_lag = 0
        """How many listings leave out a new batch."""
        self.edit_results = lambda text: Raw(text)
        self.page_size = 100
        self.before = self.after = lambda step: None
        """From a step (upload, create, list, poll, results, delete) to a Raw or a Fault in place of its response.

        `after` lets the step take effect first: a batch is bought, and its id never arrives.
        """
        self.files = {}
        self._server, self._uploads = server, itertools.count()

    async def handle(self, request):
        """None for a request that is not about batches."""
        for step, route in _ROUTES.items():
            if match := re.fullmatch(route, f"{request.method} {request.path}"):
                if fault := self.before(step):
                    return fault
                api = "anthropic" if "/messages/" in request.path else "openai"
                answer = await getattr(self, f"_{step}")(request, api, *match.groups())
                return self.after(step) or answer
        return None

    async def _upload(self, request, api):
        form = await request.post()
        if form["purpose"] != "batch":
            return error(400, "The file's purpose must be batch.")
        name = f"file-{next(self._uploads)}"
        with form["file"].file as file:
            self.files[name] = file.read().decode()
        return Raw({"id": name, "object": "file", "purpose": "batch", "status": "processed"})

    async def _create(self, request, api):
        order = await request.json()
        if api == "openai":
            lines = [json.loads(line) for line in self.files[order["input_file_id"]].splitlines()]
            calls = {line["custom_id"]: Call(line["url"], {}, line["body"], batched=True) for line in lines}
        else:
            lines = order["requests"]
            calls = {line["custom_id"]: Call("/v1/messages", {}, line["params"], batched=True) for line in lines}
        if not lines or len(calls) < len(lines) or not all(re.fullmatch(r"[\w-]{1,64}", name, re.A) for name in calls):
            return error(400, "Each line needs a custom_id of its own, of 1 to 64 letters, digits, - or _.")
        if api == "openai" and len({call.model for call in calls.values()}) > 1:
            return error(400, "A batch takes one model.")
        refusal = self.refusal and {"code": "invalid", "message": self.refusal}
        waiting = sum(len(batch.answers) for batch in self.bought if not self._ended(batch))
        if self.queue_limit is not None and waiting + len(calls) > self.queue_limit:
            refusal = {"code": "token_limit_exceeded", "message": "Enqueued token limit reached."}
        batch = Batch(f"batch_{len(self.bought)}", api, calls, order, refusal=refusal, unlisted=self.listing_lag)
        self.bought.append(batch)
        for name in [] if batch.refusal else random.Random(batch.id).sample(list(calls), len(calls)):
            batch.answers[name] = await self._server.decide(calls[name])
        if api == "openai":
            for kind in ("output", "error"):
                text = "".join(
                    json.dumps(_openai_line(name, answer)) + "\n"
                    for name, answer in batch.answers.items()
                    if (_fate(answer) == "succeeded") == (kind == "output")
                )
                self.files |= {f"{batch.id}-{kind}": text} if text else {}
        return Raw(self._describe(batch))

    async def _list(self, request, api):
        newest = [batch for batch in reversed(self.bought) if batch.api == api and not batch.deleted]
        for batch in newest:
            batch.unlisted -= 1
        newest = [batch for batch in newest if batch.unlisted < 0]
        if after := request.query.get("after" if api == "openai" else "after_id"):
            newest = newest[[batch.id for batch in newest].index(after) + 1 :]
        size = min(int(request.query.get("limit", 20)), self.page_size)
        return Raw({"data": [self._describe(batch) for batch in newest[:size]], "has_more": len(newest) > size})

    async def _poll(self, request, api, name):
        if (batch := self._find(name)) is None:
            return error(404, "No such batch.")
        batch.polls += 1
        return Raw(self._describe(batch))

    async def _results(self, request, api, name):
        if api == "openai":
            return self.edit_results(self.files[name]) if name in self.files else error(404, "No such file.")
        if (batch := self._find(name)) is None or not self._ended(batch):
            return error(404, "No results.")
        return self.edit_results("".join(json.dumps(_anthropic_line(*pair)) + "\n" for pair in batch.answers.items()))

    async def _delete(self, request, api, name):
        if batch := self._find(name):
            batch.deleted = True
        elif self.files.pop(name, None) is None:
            return error(404, "No such file.")
        return Raw({"id": name, "deleted": True})

    def _find(self, name):
        return next((batch for batch in self.bought if batch.id == name and not batch.deleted), None)

    def _ended(self, batch):
        return not self.hold and batch.polls > self.polls_before_end

    def _describe(self, batch):
        ended = self._ended(batch)
        fates = Counter(map(_fate, batch.answers.values())) if ended else Counter(processing=len(batch.calls))
        if batch.api == "anthropic":
            return {
                "id": batch.id,
                "type": "message_batch",
                "processing_status": "ended" if ended else "in_progress",
                "created_at": datetime.fromtimestamp(batch.created, UTC).isoformat().replace("+00:00", "Z"),
                "results_url": f"{self._server.url}/messages/batches/{batch.id}/results" if ended else None,
                "request_counts": {n: fates[n] for n in ("processing", "succeeded", "errored", "canceled", "expired")},
            }
        failed = fates["errored"] + fates["expired"]
        final = "failed" if batch.refusal else "expired" if fates["expired"] else "completed"
        return batch.order | {
            "id": batch.id,
            "object": "batch",
            "created_at": int(batch.created),
            "status": final if ended else "in_progress",
            "errors": batch.refusal and {"data": [batch.refusal]},
            "output_file_id": f"{batch.id}-output" if fates["succeeded"] else None,
            "error_file_id": f"{batch.id}-error" if failed else None,
            "request_counts": {"total": len(batch.calls), "completed": fates["succeeded"], "failed": failed},
        }


def _fate(answer):
    return "expired" if isinstance(answer, Fault) else "succeeded" if answer.status == 200 else "errored"


def _openai_line(name, answer):
    if isinstance(answer, Fault):
        return {"custom_id": name, "response": None, "error": {"code": "batch_expired", "message": "It expired."}}
    return {"custom_id": name, "response": {"status_code": answer.status, "body": answer.body}, "error": None}


def _anthropic_line(name, answer):
    result = {"type": _fate(answer)}
    if result["type"] == "succeeded":
        result["message"] = answer.body
    elif result["type"] == "errored":
        inner = answer.body["error"]
        kind = inner.get("type") or _ERROR_TYPES.get(answer.status, "api_error")
        result["error"] = {"type": "error", "error": {"type": kind, "message": inner["message"]}}
    return {"custom_id": name, "result": result}
