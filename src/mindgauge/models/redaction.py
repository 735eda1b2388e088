"""Prepares what a server said for storage: hides keys, repairs broken characters and shortens error pages."""

import re
from collections.abc import Iterable
from dataclasses import replace
from urllib.parse import quote

from mindgauge.models.types import Attempt, Failure
from mindgauge.network import proxy_secrets
from mindgauge.records import Event
from mindgauge.render.text import repair_surrogates

LONGEST_MESSAGE = 700
_HIDDEN = "[hidden]"
_LOGIN = re.compile(r"(?<=://)[^\s/]+@")


class Redactor:
    def __init__(self, keys: Iterable[str]) -> None:
        keys = [*keys, *proxy_secrets()]
        forms = {form for key in keys for form in (key, quote(key, safe=""), key.replace("/", r"\/"))}
        self._in_messages = sorted((form for form in forms if len(form) >= 4), key=len, reverse=True)
        # Local servers accept a word such as "none" as a key, and hiding that in replies would change their scores.
        # So would hiding a bot's own address, to which its replies may link.
        self._in_replies = [
            key for key in self._in_messages if len(key) >= (20 if key.isalpha() else 8) and "://" not in key
        ]

    def failure(self, failure: Failure) -> Failure:
        return replace(failure, message=self._message(failure.message))

    def attempt(self, attempt: Attempt) -> Attempt:
        if isinstance(attempt, Failure):
            return self.failure(attempt)
        text, reasoning = _without(self._in_replies, attempt.text), _without(self._in_replies, attempt.reasoning)
        served = attempt.served_model and _without(self._in_replies, attempt.served_model)[:LONGEST_MESSAGE]
        events = tuple(Event(*(_without(self._in_replies, part) for part in event)) for event in attempt.events)
        detail = self._message(attempt.detail)
        return replace(attempt, text=text, reasoning=reasoning, served_model=served, detail=detail, events=events)

    def _message(self, message: str) -> str:
        # Cut after hiding, or the cut could leave the first part of a key.
        message = " ".join(_without(self._in_messages, _LOGIN.sub(f"{_HIDDEN}@", message)).split())
        return message if len(message) <= LONGEST_MESSAGE else message[:LONGEST_MESSAGE] + "…"


def _without(keys: list[str], text: str) -> str:
    for key in keys:
        text = text.replace(key, _HIDDEN)
    return repair_surrogates(text)
