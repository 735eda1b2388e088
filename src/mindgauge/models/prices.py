"""What an attempt cost. An unknown price is None, never 0."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from mindgauge.models.types import ModelSpec, Usage

BATCH_SHARE = 0.5
# Any model can stand behind a compatible/, ollama/ or azure/ name, so a price by name would be a guess.
_LISTED = {name: name for name in ("openai", "anthropic", "google", "openrouter")} | {"openai-responses": "openai"}
_STANDARD = (None, "auto", "default", "standard", "standard_only", "on_demand", "batch")


class _Rates(NamedTuple):
    """USD for a million tokens, for a prompt of more than `above` tokens."""

    above: int
    input: float
    cache_read: float
    cache_write: float
    output: float


def cost(spec: ModelSpec, usage: Usage | None, *, batch: bool = False) -> float | None:
    """USD. None where the price is unknown, or the server reported no usage."""
    provider, _, model = spec.name.partition("/")
    if provider == "local" and spec.price is None:
        return 0.0
    if usage is None:
        return None
    steps: Sequence[_Rates] = ()
    if spec.price is not None:
        steps = [_Rates(0, spec.price[0], spec.price[0], spec.price[0], spec.price[1])]
    elif usage.cost is not None:
        return usage.cost
    elif provider in _LISTED and spec.params.get("speed") in _STANDARD:
        # The account's own default can make a call a priority one, so the response outranks the request.
        tier = usage.tier or spec.params.get("service_tier")
        steps = _listed(_LISTED[provider], model, None if tier in _STANDARD else str(tier))
    if not steps:
        return None
    rates = next((step for step in reversed(steps) if usage.input > step.above), steps[0])
    full = (
        (usage.input - usage.cache_read - usage.cache_write) * rates.input
        + usage.cache_read * rates.cache_read
        + usage.cache_write * rates.cache_write
        + usage.output * rates.output
    ) / 1e6
    return full * BATCH_SHARE if batch else full


@cache
def _listed(provider: str, model: str, tier: str | None) -> tuple[_Rates, ...]:
    """Looked up once: the library's own calculation costs as much CPU as a tenth of a call."""
    import genai_prices
    from genai_prices.types import TieredPrices

    try:
        listed = genai_prices.calc_price(
            genai_prices.Usage(input_tokens=1),
            model,
            provider_id=provider,
            price_context={"service_tier": tier} if tier else None,
        ).model_price
    except LookupError:
        return ()
    if listed.input_mtok is None or listed.output_mtok is None or listed.requests_kcount is not None:
        return ()
    cached = [
        listed.input_mtok if price is None else price for price in (listed.cache_read_mtok, listed.cache_write_mtok)
    ]
    steps = [
        {0: price.base} | {tier.start: tier.price for tier in price.tiers}
        if isinstance(price, TieredPrices)
        else {0: price}
        for price in (listed.input_mtok, *cached, listed.output_mtok)
    ]
    rates = tuple(
        _Rates(above, *(float(step[max(start for start in step if start <= above)]) for step in steps))
        for above in sorted({start for step in steps for start in step})
    )
    # For a tier that it does not know, the library gives the standard price.
    return () if tier and rates == _listed(provider, model, None) else rates
