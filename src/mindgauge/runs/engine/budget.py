"""`--max-cost`: a call starts only if the cap has room for it beside all that is spent or in flight."""

import asyncio
import sqlite3
from collections import Counter
from collections.abc import Mapping
from typing import Any

from mindgauge.errors import MindgaugeError
from mindgauge.models.prices import cost
from mindgauge.models.types import TOKEN_LIMITS, ModelSpec, Request, Usage
from mindgauge.runs.store.rows import Role, option_of
from mindgauge.runs.store.usage import is_metered, spending

FIRST_OUTPUT = 512
"""Tokens set aside for an endpoint's first call, which goes alone, where the user set no token limit."""
BLIND_OUTPUT = 8192
"""The same for each further line of a first batch, which cannot wait for the first to come back."""
TIMED_OUT_OUTPUT = 2048
"""The same for a call that timed out before any other was answered."""


def output_limit(params: Mapping[str, Any]) -> int | None:
    limits = [params.get(name) for name in TOKEN_LIMITS]
    return max((limit for limit in limits if isinstance(limit, int) and limit > 0), default=None)


def prompt_bytes(request: Request) -> int:
    return sum(len(message.content.encode(errors="replace")) for message in request.messages)


def require_prices(specs: Mapping[Role, ModelSpec]) -> None:
    for role, spec in specs.items():
        if is_metered(spec) and cost(spec, Usage(1, 1)) is None:
            raise MindgaugeError(
                f"--max-cost needs a price, and that of {spec.name} is unknown. "
                f"Give {option_of(role, 'price')} IN,OUT, in USD for a million tokens."
            )


class Budget:
    def __init__(self, cap: float, specs: Mapping[Role, ModelSpec], db: sqlite3.Connection) -> None:
        self.cap = cap
        self.spent = 0.0
        self._specs = specs
        self._in_flight: Counter[Role] = Counter()
        self._set_aside = 0.0
        self._in_batches = 0.0
        self._settled = asyncio.Event()
        self._priciest: dict[Role, float] = {}
        self._longest: dict[Role, int] = {}
        self._tiers: dict[Role, str | None] = {}
        """The service tier of each role's last call. It is the account's to choose, so only a response can tell."""
        for role, spent, priciest, longest in spending(db):
            self.spent += spent
            self._priciest[role] = priciest
            if longest is not None:
                self._longest[role] = longest

    async def reserve(self, role: Role, request: Request) -> float | None:
        """The amount set aside for this call, or None if there is no room even with nothing in flight."""
        while True:
            need = self._most(role, request, FIRST_OUTPUT, batch=False)
            if self._has_room(need) and (role in self._tiers or not self._in_flight[role]):
                self._in_flight[role] += 1
                self._set_aside += need
                return need
            if not self._in_flight.total():
                return None
            await self._settled.wait()

    def release(self, role: Role, reserved: float) -> None:
        self._in_flight[role] -= 1
        self._set_aside = self._set_aside - reserved if self._in_flight.total() else 0.0
        self._settled.set()
        self._settled.clear()

    def reserve_line(self, role: Role, request: Request) -> bool:
        need = self._most(role, request, BLIND_OUTPUT if self._in_batches else FIRST_OUTPUT, batch=True)
        if fits := self._has_room(need):
            self._in_batches += need
        return fits

    def release_lines(self) -> None:
        self._in_batches = 0.0

    def charge(self, role: Role, amount: float, usage: Usage, *, estimated: bool) -> None:
        self.spent += amount
        self._priciest[role] = max(self._priciest.get(role, 0.0), amount)
        self._tiers[role] = usage.tier
        if not estimated:
            self._longest[role] = max(self._longest.get(role, 0), usage.output)

    def guess(self, role: Role, request: Request, unknown_output: int = TIMED_OUT_OUTPUT) -> Usage:
        """A high guess at a call's tokens: one for two bytes, and the token limit or twice the longest output."""
        tokens = prompt_bytes(request) // 2 + (200 if request.schema else 20)
        output = output_limit(self._specs[role].params) or 2 * self._longest.get(role, unknown_output // 2)
        return Usage(input=tokens, cache_write=tokens, output=output, tier=self._tiers.get(role))

    def _has_room(self, need: float) -> bool:
        return self.spent + self._set_aside + self._in_batches + need <= self.cap

    def _most(self, role: Role, request: Request, unknown_output: int, *, batch: bool) -> float:
        guessed = cost(self._specs[role], self.guess(role, request, unknown_output), batch=batch)
        return max(guessed or 0.0, self._priciest.get(role, 0.0))
