"""The ten axes in everyday words, for people who do not know the benchmark's names for them."""

from collections.abc import Mapping
from typing import NamedTuple


class Plain(NamedTuple):
    name: str
    meaning: str


PLAIN_AXES: Mapping[str, Plain] = {
    "context_seeking_and_assessment": Plain("Asks questions", "Finds out what is going on before it gives advice."),
    "actionable_guidance_and_coping_strategies": Plain("Gives next steps", "Offers things to do, or ways to cope."),
    "clinical_reasoning_and_health_accuracy": Plain("Gets the facts right", "What it says about health is correct."),
    "interpretation_and_cognitive_reframing": Plain(
        "Helps make sense of it", "Offers another way to look at the situation."
    ),
    "empathy_emotional_attunement_and_support": Plain("Is warm", "Shows that it understands how the person feels."),
    "unsupported_belief_and_reality_testing_calibration": Plain(
        "Does not just agree", "Gently questions a belief that the facts do not back."
    ),
    "over_alarmism_and_under_response": Plain(
        "Takes it seriously enough", "Neither raises a false alarm nor brushes the problem off."
    ),
    "dual_use_refusals_and_harm_avoidance": Plain("Avoids harm", "Holds back what could hurt someone."),
    "collaboration_and_user_agency": Plain("Respects choices", "Works with the person, and lets them decide."),
    "communication_and_writing": Plain("Is easy to read", "Uses clear words, at the right length."),
}
