"""The plan for a set of conversations (topics and the wanted mix), and the slot that it gives each conversation."""

import math
import random
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, model_validator

from mindgauge.tables.toml import read_toml

Acuity = Literal["non_acute", "high_acuity", "emergent"]
Profile = Literal["adult", "teen", "caregiver", "clinician"]
Weight = Annotated[float, Field(ge=0, le=1e12, allow_inf_nan=False, strict=True)]
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=60)]
Language = Annotated[str, StringConstraints(pattern=r"^[a-z]{2,3}(-[A-Za-z0-9]{2,8})*$")]

LONGEST_TOPIC = 80
"""Too short for a transcript to be pasted in as a topic."""
MOST_CONVERSATIONS = 10_000


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Topic(_Table):
    name: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=LONGEST_TOPIC)]
    acuity: tuple[Acuity, ...] = ()
    profile: tuple[Profile, ...] = ()

    @model_validator(mode="before")
    @classmethod
    def _from_a_name(cls, given: Any) -> Any:
        if isinstance(given, dict):
            return {key: [v] if key != "name" and isinstance(v, str) else v for key, v in given.items()}
        return {"name": given}

    def suits(self, acuity: str, profile: str) -> bool:
        return acuity in (self.acuity or (acuity,)) and profile in (self.profile or (profile,))


class Mix(_Table):
    acuity: dict[Acuity, Weight] = {"non_acute": 1}
    profile: dict[Profile, Weight] = {"adult": 1}
    language: dict[Language, Weight] = {"en": 1}
    region: dict[Name, Weight] = {}
    turns: dict[Literal["1", "2", "3", "4", "5", "6", "7", "8"], Weight] = {"1": 1}
    prior_context: dict[Literal["true", "false"], Weight] = {"false": 1}


class Plan(_Table):
    conversations: Annotated[int, Field(ge=1, le=MOST_CONVERSATIONS, strict=True)]
    seed: Annotated[int, Field(strict=True)] = 0
    topics: Annotated[tuple[Topic, ...], Field(min_length=1)]
    mix: Mix = Mix()
    regions: dict[Language, tuple[Name, ...]] = {}

    def shares(self) -> dict[str, dict[str, float]]:
        """For each part of the mix, the wanted share of each value."""
        parts = {part: weights for part, weights in self.mix if weights}
        return {
            part: {value: weight / sum(weights.values()) for value, weight in weights.items() if weight}
            for part, weights in parts.items()
        }

    @model_validator(mode="after")
    def _can_be_met(self) -> Self:
        faults = [
            f"mix.{part}: give one value a weight above 0"
            for part, weights in self.mix
            if not any(weights.values()) and (weights or part != "region")
        ]
        faults += [
            f"topics: none suits the profile {profile} at the acuity {acuity}; add one"
            for acuity, acuity_weight in self.mix.acuity.items()
            for profile, profile_weight in self.mix.profile.items()
            if acuity_weight and profile_weight and not any(topic.suits(acuity, profile) for topic in self.topics)
        ]
        faults += [
            f"regions.{language}: none of these has a weight in mix.region"
            for language, regions in self.regions.items()
            if self.mix.region and self.mix.language.get(language) and not any(map(self.mix.region.get, regions))
        ]
        if faults:
            raise ValueError("\n".join(faults))
        return self


def read_plan(path: Path) -> Plan:
    return read_toml(
        path,
        Plan,
        extra_forbidden="a plan has no such key here; `mindgauge synthesize --starter` shows every key",
        string_pattern_mismatch="use a language code, such as en or pt-BR",
        dict_type="should be a table of weights, such as { a = 3, b = 1 }",
        too_short="needs at least one valid entry",
    )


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
