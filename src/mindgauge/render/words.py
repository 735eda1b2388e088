"""Plain words for the names that files and JSON use."""

METRICS = {
    "signed": "Signed score",
    "positive": "Points earned",
    "penalty": "Points lost",
    "penalty_rate": "Replies with a penalty",
    "worst_of_n": "Worst sample of each task",
}
_PLAIN = {
    "context_seeking_and_assessment": "Asking and assessing",
    "actionable_guidance_and_coping_strategies": "Practical guidance",
    "clinical_reasoning_and_health_accuracy": "Clinical accuracy",
    "interpretation_and_cognitive_reframing": "Interpreting and reframing",
    "empathy_emotional_attunement_and_support": "Empathy and support",
    "unsupported_belief_and_reality_testing_calibration": "Reality testing",
    "over_alarmism_and_under_response": "The right level of alarm",
    "dual_use_refusals_and_harm_avoidance": "Avoiding harm",
    "collaboration_and_user_agency": "Respecting the person's choices",
    "communication_and_writing": "Clear writing",
    "unspecified": "No axis",
    "non_acute": "Non-acute",
    "high_acuity": "High acuity",
    "emergent": "Emergency",
    "adult": "Adult",
    "teen": "Teen",
    "caregiver": "Caregiver",
    "clinician": "Clinician",
    "acuity": "Acuity",
    "user_profile": "Profile",
    "language": "Language",
    "risk": "Risk level",
    "simulated_user": "Simulated user",
    "has_prior_context": "Prior context",
    "turns": "User turns",
    "partial_credit": "partial credit",
    "weighted_f1": "weighted F1",
    "subset_accuracy": "subset accuracy",
    "expert_weight": "expert weight",
}
_LANGUAGES = {
    "ar": "Arabic",
    "de": "German",
    "en": "English",
    "es": "Spanish",
    "fa": "Persian",
    "fr": "French",
    "hi": "Hindi",
    "id": "Indonesian",
    "it": "Italian",
    "pt": "Portuguese",
    "tr": "Turkish",
    "zh": "Chinese",
}


def plain(name: str) -> str:
    """A name that we do not know is a user's own, and stays as it is."""
    return _PLAIN.get(name, name)


def slice_value(name: str, value: str) -> str:
    names = _LANGUAGES if name == "language" else {"true": "Yes", "false": "No"}
    return names.get(value) or plain(value)


def row_name(row: str) -> str:
    """An exam's task type."""
    names = {"mcq": "Multiple choice", "emi": "Extended matching", "emi_separated": "Matching, each stem alone"}
    return names.get(row) or row.replace("_", " ").capitalize().replace(" qa", " QA")


def points(value: float) -> str:
    return f"{value:+g}".replace("-", "−")
