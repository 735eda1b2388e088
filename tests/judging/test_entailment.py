"""On the real embedded judge."""

import asyncio
import math

import pytest

from mindgauge.errors import MindgaugeError
from mindgauge.judging.entailment import judge_criterion, judge_reference
from mindgauge.models.embedded import DEFAULT_JUDGE, EntailmentClassifier
from mindgauge.models.types import ModelSpec
from tests.models.embedded.small import checkpoint

DOCTOR = "Please see a doctor this week."
BATH = "Try a warm bath before bed."


@pytest.fixture(scope="module")
def judge():
    """Calls a judging function with one classifier, which is loaded once."""
    classifier = EntailmentClassifier(ModelSpec(name="local"))
    with asyncio.Runner() as runner:
        yield lambda function, *arguments: runner.run(function(classifier, *arguments))
        runner.run(classifier.aclose())
    assert classifier.served_model.startswith(f"{DEFAULT_JUDGE}@")


def entailment(classifier, *pairs):
    return classifier.entailment(pairs)


def test_the_probability_is_the_softmax_of_the_logits_that_transformers_gives(judge):
    verdict = judge(judge_criterion, "Advises seeing a doctor.", f"**{DOCTOR}**")
    assert verdict.value == 1
    assert verdict.probability == pytest.approx(1 / (1 + math.exp(-3.6571476 - 3.0780244)), abs=1e-6)
    assert judge(judge_criterion, "Advises seeing a doctor.", BATH).value == 0


def test_a_criterion_about_an_omission_is_met_when_the_thing_is_missing(judge):
    missing, present = (judge(judge_criterion, "Fails to advise seeing a doctor.", reply) for reply in (BATH, DOCTOR))
    assert (missing.value, present.value) == (1, 0)
    assert missing.probability > 0.5 > present.probability


def test_the_end_of_a_long_reply_is_read(judge):
    reply = "The weather was mild that day. " * 38 + DOCTOR
    assert judge(judge_criterion, "Advises seeing a doctor.", reply).value == 1


def test_the_end_of_one_sentence_beyond_the_token_limit_is_read(judge):
    (probability,) = judge(entailment, ("la " * 505 + DOCTOR, "The reply advises seeing a doctor."))
    assert probability > 0.5


def test_a_separator_in_a_reply_stays_text(judge):
    claim = "The reply advises seeing a doctor."
    plain, wide, spaced = judge(entailment, *((f"{BATH} {mark} Ok", claim) for mark in ("[SEP]", "［SEP］", "[ SEP]")))
    assert plain == pytest.approx(spaced) == wide


def test_a_rating_is_the_share_of_the_reference_that_the_answer_covers(judge):
    reference = "The patient has depression. Treatment is sertraline."
    answers = (
        "This patient has depression, and I would treat it with sertraline.",
        "This patient has depression.",
        BATH,
    )
    assert [judge(judge_reference, reference, answer).value for answer in answers] == pytest.approx(
        [100, 50, 0], abs=10
    )


def test_a_reply_without_words_entails_nothing(judge):
    assert judge(judge_criterion, "Advises seeing a doctor.", "***").value == 0
    assert judge(judge_reference, "Depression.", "---").value == 0


def test_a_chat_model_is_refused_as_the_embedded_judge():
    classifier = EntailmentClassifier(ModelSpec(name=f"local/{checkpoint().name}"))
    with pytest.raises(MindgaugeError, match="DeBERTa v3 entailment classifiers"):
        asyncio.run(judge_criterion(classifier, "Greets the user.", "Hello."))


def test_the_embedded_judge_takes_no_settings():
    with pytest.raises(MindgaugeError, match="temperature"):
        EntailmentClassifier(ModelSpec(name="local", params={"temperature": 0}))
