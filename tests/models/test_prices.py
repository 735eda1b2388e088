import genai_prices
import pytest
from genai_prices.data_snapshot import get_snapshot

from mindgauge.models.prices import cost
from mindgauge.models.types import ModelSpec, Usage

USAGE = Usage(input=10_000, output=1_000, cache_read=6_000, cache_write=3_000, reasoning=900)


@pytest.mark.parametrize(
    ("name", "usage", "dollars"),
    [
        ("openai/gpt-5.6-sol", USAGE, (1_000 * 5 + 6_000 * 0.5 + 3_000 * 6.25 + 1_000 * 30) / 1e6),
        ("openai/gpt-4.1-2025-04-14", USAGE, (4_000 * 2 + 6_000 * 0.5 + 1_000 * 8) / 1e6),
        ("openai/gpt-5.6-sol", Usage(300_000, 1_000), (300_000 * 10 + 1_000 * 45) / 1e6),
        ("local", USAGE, 0),
    ],
)
def test_a_cost_equals_the_price_list_and_a_batch_costs_half(name, usage, dollars):
    assert cost(ModelSpec(name=name), usage) == pytest.approx(dollars)
    assert cost(ModelSpec(name=name), usage, batch=True) == pytest.approx(dollars / 2)


@pytest.mark.parametrize(
    "name",
    [
        "openai/not-a-model",
        "compatible/gpt-4.1",
        "ollama/gpt-oss-20b",
        "azure/gpt-4.1",
        "python/bot:reply",
        "file/a.csv",
    ],
)
def test_an_unknown_price_is_not_zero(name):
    assert cost(ModelSpec(name=name), USAGE) is None


def test_missing_usage_or_an_unlisted_tier_of_service_is_unknown_too():
    assert cost(ModelSpec(name="openai/gpt-4.1"), None) is None
    assert cost(ModelSpec(name="openai/gpt-4.1", params={"service_tier": "scale"}), USAGE) is None


def test_the_users_price_comes_before_the_list():
    assert cost(ModelSpec(name="openai/gpt-4.1", price=(1, 3)), USAGE) == pytest.approx(0.013)
    assert cost(ModelSpec(name="compatible/m", price=(0, 0)), USAGE) == 0


@pytest.mark.parametrize("provider", ["openai", "anthropic", "google"])
def test_the_stored_rates_agree_with_the_library_on_every_listed_model(provider):
    compared = 0
    for model in next(each for each in get_snapshot().providers if each.id == provider).models:
        for prompt in (10_000, 200_000, 200_001, 400_000):
            ours = cost(ModelSpec(name=f"{provider}/{model.id}"), Usage(prompt, 1_000, 6_000, 3_000))
            if ours is not None:
                usage = genai_prices.Usage(
                    input_tokens=prompt, output_tokens=1_000, cache_read_tokens=6_000, cache_write_tokens=3_000
                )
                theirs = genai_prices.calc_price(usage, model.id, provider_id=provider).total_price
                assert ours == pytest.approx(float(theirs)), model.id
                compared += 1
    assert compared > 40
