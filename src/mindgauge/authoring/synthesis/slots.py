"""Turns a plan's mix into one description for each conversation, and compares what was made with the plan."""

import math
import random
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from mindgauge.authoring.synthesis.plan import Plan


@dataclass(frozen=True, slots=True, kw_only=True)
class Slot:
    id: str
    topic: str
    acuity: str
    profile: str
    language: str
    region: str
    turns: str
    prior_context: str


def quotas(shares: Mapping[str, float], total: int) -> dict[str, int]:
    """Whole counts that add up to the total, by largest remainder."""
    exact = {value: round(share * total, 9) for value, share in shares.items()}
    counts = {value: math.floor(count) for value, count in exact.items()}
    for value in sorted(exact, key=lambda value: (counts[value] - exact[value], value))[: total - sum(counts.values())]:
        counts[value] += 1
    return counts


def lay_out(plan: Plan) -> tuple[Slot, ...]:
    """Each part of the mix is met exactly and shuffled on its own, so that the parts are independent."""
    columns: dict[str, list[str]] = {}
    for part, shares in plan.shares().items():
        columns[part] = sorted(Counter(quotas(shares, plan.conversations)).elements())
        random.Random(f"{plan.seed} {part}").shuffle(columns[part])
    columns["region"] = _regions(plan, columns["language"])

    rng = random.Random(f"{plan.seed} topic")
    used: Counter[str] = Counter()
    slots = []
    for index in range(plan.conversations):
        values = {part: column[index] for part, column in columns.items()}
        suited = [topic.name for topic in plan.topics if topic.suits(values["acuity"], values["profile"])]
        topic = min(suited, key=lambda name: (used[name], rng.random()))
        used[topic] += 1
        slots.append(Slot(id=f"c{index + 1:04d}", topic=topic, **values))
    return tuple(slots)


def mix_reached(plan: Plan, filled: Sequence[Slot]) -> dict[str, dict[str, dict[str, int]]]:
    """For each value of each part of the mix, the conversations planned and made."""
    mix = {}
    for part, shares in plan.shares().items():
        made = Counter(getattr(slot, part) for slot in filled)
        planned = quotas(shares, plan.conversations)
        mix[part] = {value: {"planned": n, "made": made[value]} for value, n in planned.items() if n or made[value]}
    return mix


def _regions(plan: Plan, languages: Sequence[str]) -> list[str]:
    """Where a region's count and its languages disagree, the languages win, and the mix reached shows it."""
    shares = plan.shares().get("region")
    if not shares:
        return [""] * len(languages)
    left = quotas(shares, len(languages))
    allowed = [sorted(r for r in shares if r in plan.regions.get(language, shares)) for language in languages]
    rng = random.Random(f"{plan.seed} region")
    regions = [""] * len(languages)
    for index in sorted(range(len(languages)), key=lambda index: len(allowed[index])):
        weights = [max(left[region], 0) for region in allowed[index]]
        (regions[index],) = rng.choices(allowed[index], weights if any(weights) else None)
        left[regions[index]] -= 1
    return regions
