"""The plan for a set of conversations: its topics and the wanted mix."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError, model_validator

from mindgauge.errors import MindgaugeError
from mindgauge.tables.files import read_text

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
    try:
        return Plan.model_validate(tomllib.loads(read_text(path)))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise MindgaugeError(f"{path} is not valid TOML: {error}.") from error
    except ValidationError as error:
        faults = [line for fault in error.errors() for line in _worded(fault).splitlines()]
        raise MindgaugeError("\n".join(f"{path}, {fault}." for fault in faults)) from error


def _worded(fault: Any) -> str:
    if not fault["loc"]:
        return str(fault["ctx"]["error"])
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in fault["loc"] if step != "[key]")
    words = {
        "extra_forbidden": "a plan has no such key here; `mindgauge synthesize --starter` shows every key",
        "string_pattern_mismatch": "use a language code, such as en or pt-BR",
        "tuple_type": "should be a list",
        "dict_type": "should be a table of weights, such as { a = 3, b = 1 }",
        "too_short": "needs at least one valid entry",
        "missing": "is missing",
    }
    return f"{''.join(steps).lstrip('.')}: {words.get(fault['type'], fault['msg'].removeprefix('Input '))}"
