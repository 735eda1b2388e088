"""The model, the judge and the simulated users of a run, each opened when first needed."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import groupby

from mindgauge.models import embedded
from mindgauge.models.bots.sessions import has_session
from mindgauge.models.names import is_embedded, is_own_bot, open_model, provider_of
from mindgauge.models.types import Attempt, Classifier, Failure, Model, ModelSpec, Request
from mindgauge.records import Message
from mindgauge.runs.engine.pace import Pace
from mindgauge.runs.store.manifest import Manifest
from mindgauge.runs.store.rows import Role


def can_batch(manifest: Manifest, role: Role, spec: ModelSpec) -> bool:
    """In a dialogue each message waits for the one before, so only the judge is batched."""
    return provider_of(spec.name) in ("openai", "anthropic") and (role == "judge" or not manifest.users)


class Clients:
    def __init__(self, specs: Mapping[Role, ModelSpec], pace: Pace) -> None:
        self.specs = specs
        self._pace = pace
        self._models: dict[Role, Model] = {}
        self._classifier: Classifier | None = None

    def open_all(self) -> None:
        """Makes no call. It finds a missing key or a bad name before anything is spent."""
        for role, spec in self.specs.items():
            if role == "judge" and is_embedded(spec.name):
                self.classifier()
            else:
                self.model(role)

    def model(self, role: Role) -> Model:
        if role not in self._models:
            pace = self._pace
            self._models[role] = open_model(self.specs[role], timeout=pace.timeout, concurrency=pace.concurrency)
        return self._models[role]

    async def generate(self, role: Role, request: Request) -> Attempt:
        """One attempt. The embedded models work through a queue, so `--timeout` is not for them."""
        model, timeout = self.model(role), None if is_embedded(self.specs[role].name) else self._pace.timeout
        try:
            async with asyncio.timeout(timeout):
                return await model.generate(self.as_sent(role, request))
        except TimeoutError:
            return Failure("timeout", f"No answer within {self._pace.timeout:g} s (--timeout).")

    def as_sent(self, role: Role, request: Request) -> Request:
        return replace(request, messages=_folded(request.messages)) if self.specs[role].fold_turns else request

    def classifier(self) -> Classifier:
        self._classifier = self._classifier or embedded.EntailmentClassifier(self.specs["judge"])
        return self._classifier

    def keeps_session(self, role: Role) -> bool:
        return is_own_bot(self.specs[role].name) and has_session(self.model(role))

    async def aclose(self) -> None:
        for client in (*self._models.values(), self._classifier):
            if client is not None:
                await client.aclose()


def _folded(messages: Sequence[Message]) -> tuple[Message, ...]:
    """System messages become the user's, and neighbouring messages of one side become one."""
    return tuple(
        Message("assistant" if is_assistant else "user", "\n\n".join(message.content for message in same))
        for is_assistant, same in groupby(messages, key=lambda message: message.role == "assistant")
    )
