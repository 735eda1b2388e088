import tomllib
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mindgauge.authoring.synthesis.plan import Plan, lay_out, quotas, read_plan
from mindgauge.authoring.templates import packaged
from mindgauge.errors import MindgaugeError

STARTER = tomllib.loads(packaged("data/starter-plan.toml"))


def test_the_starter_plan_at_full_size_has_the_published_counts():
    slots = lay_out(Plan.model_validate({**STARTER, "conversations": 1215}))
    assert Counter(slot.acuity for slot in slots) == {"non_acute": 650, "high_acuity": 221, "emergent": 344}
    assert Counter(slot.profile for slot in slots) == {"adult": 828, "teen": 257, "clinician": 70, "caregiver": 60}
    languages = {"en": 903, "es": 105, "hi": 54, "ar": 34, "pt": 29, "de": 25, "fa": 17, "id": 17, "it": 17, "tr": 13}
    assert Counter(slot.language for slot in slots) == {**languages, "zh": 1}
    assert sum(slot.prior_context == "true" for slot in slots) == 70
    assert Counter(slot.region for slot in slots) == STARTER["mix"]["region"]


def test_each_slot_gets_a_topic_and_a_region_that_suit_it():
    plan = Plan.model_validate(STARTER)
    topics = {t["name"]: t for t in STARTER["topics"] if isinstance(t, dict)}
    for slot in lay_out(plan):
        assert slot.region in STARTER["regions"][slot.language]
        assert slot.acuity in topics.get(slot.topic, {}).get("acuity", [slot.acuity])
        assert slot.profile in topics.get(slot.topic, {}).get("profile", [slot.profile])


@given(st.lists(st.integers(1, 1000), min_size=1, max_size=12), st.integers(1, 2000))
def test_quotas_add_up_and_are_each_within_one_of_their_share(weights, total):
    shares = {str(n): weight / sum(weights) for n, weight in enumerate(weights)}
    counts = quotas(shares, total)
    assert sum(counts.values()) == total
    assert all(abs(counts[value] - share * total) < 1 for value, share in shares.items())


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("conversations = ", ["not valid TOML", "line"]),
        (
            'conversations = 0\ntopic = ["a"]',
            ["conversations: should be greater", "topics: is missing", "topic: a plan has no"],
        ),
        (f'conversations = 1\ntopics = ["{"a real transcript " * 9}"]', ["topics[0].name", "80 characters"]),
        (
            'conversations = 1\ntopics = ["a"]\nmix.acuity = {urgent = 1}\nmix.turns = {9 = 1}',
            ["mix.acuity.urgent", "mix.turns.9"],
        ),
        (
            'conversations = 1\ntopics = ["a"]\nmix.language = {English = 1, es = -1}',
            ["a language code", "mix.language.es"],
        ),
        ('conversations = 1\ntopics = ["a"]\nmix.profile = {teen = 0}', ["mix.profile: give one value"]),
        ('conversations = 1\ntopics = [{name = "a", acuity = "emergent"}]', ["none suits the profile adult"]),
    ],
)
def test_a_faulty_plan_is_refused_with_each_key_named(tmp_path, text, named):
    (tmp_path / "plan.toml").write_text(text + "\n")
    with pytest.raises(MindgaugeError) as raised:
        read_plan(tmp_path / "plan.toml")
    assert all(part in str(raised.value) for part in named), raised.value
