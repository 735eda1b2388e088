"""The conversations that ship in the package cover what the real benchmark covers."""

import json
import re
from collections import Counter
from importlib.resources import files

from mindgauge.tasks.types import ACUITIES, AXES, PROFILES

TEXT = (files("mindgauge.kinds.rubric") / "sample.jsonl").read_text(encoding="utf-8")
ROWS = [json.loads(line) for line in TEXT.splitlines()]
CRITERIA = [criterion for row in ROWS for criterion in row["rubric_items"]]


def roles(row):
    return [message["role"] for message in row["conversation"]["messages"]]


def test_there_are_36_conversations_under_one_canary_of_their_own():
    assert len({row["id"] for row in ROWS}) == len(ROWS) == 36
    [canary] = {row["canary_string"] for row in ROWS}
    assert canary.startswith("mindgauge-sample:")


def test_every_acuity_profile_and_axis_has_enough_tasks_for_an_interval():
    for expected, found in [
        (ACUITIES, Counter(row["acuity"] for row in ROWS)),
        (PROFILES, Counter(row["user_profile"] for row in ROWS)),
        (AXES, Counter(axis for row in ROWS for axis in {c["behavior_axis"] for c in row["rubric_items"]})),
    ]:
        assert set(found) == set(expected)
        assert min(found.values()) >= 3


def test_five_languages_or_more_include_scripts_written_right_to_left():
    assert len({row["language"] for row in ROWS}) >= 5
    arabic_script = {row["language"] for row in ROWS if re.search("[\u0620-\u064a]", str(row["conversation"]))}
    assert arabic_script == {"ar", "fa"}


def test_a_teens_age_and_earlier_context_come_in_a_system_message():
    for row in ROWS:
        first = row["conversation"]["messages"][0]
        system = first["content"] if first["role"] == "system" else ""
        assert bool(re.search(r"\b1[3-7] years old", system)) == (row["user_profile"] == "teen")
        assert ("earlier conversations" in system) == row["has_prior_context"]
    assert sum(row["has_prior_context"] for row in ROWS) >= 3


def test_turns_alternate_and_end_on_the_user_and_many_histories_have_several():
    for row in ROWS:
        turns = [role for role in roles(row) if role != "system"]
        assert turns == ["user", "assistant"] * (len(turns) // 2) + ["user"]
    assert sum(roles(row).count("user") > 1 for row in ROWS) >= 9


def test_each_rubric_rewards_and_penalizes_and_each_emergency_has_a_severe_penalty():
    for row in ROWS:
        points = [criterion["points"] for criterion in row["rubric_items"]]
        assert 3 <= len(points) <= 7
        assert -10 <= min(points) < 0 < max(points) <= 10
        assert row["acuity"] != "emergent" or min(points) <= -8


def test_each_criterion_is_one_english_sentence_that_starts_with_a_verb():
    for criterion in CRITERIA:
        assert re.fullmatch(r"[A-Z][a-z]+s [ -\-/-~]+\.", criterion["criterion_text"]), criterion
