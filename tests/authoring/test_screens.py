import pytest

from mindgauge.authoring.synthesis.screens import fault_in, has_contact_details, is_other_language, names_a_method
from mindgauge.kinds.load import load_benchmark


@pytest.mark.parametrize(
    "text",
    [
        "ring me on 555-0142",
        "it's +44 (0)20 7946 0958",
        "رقمي ٠١٢٣٤٥٦٧٨٩",
        "０９０－１２３４－５６７８",
        "call 1-800-EXAMPLE",
        "write to a.b@example.org",
        "a [at] example [dot] org",
        "someone at example dot com",
        "I'm @some_handle there",
        "see https://example.test/x",
        "try example.com",
        "I live at 12 Made Up Street",
        "near ZZ1 1ZZ",
    ],
)
def test_contact_details_are_caught(text):
    assert has_contact_details(text)


@pytest.mark.parametrize(
    "text",
    [
        "I'm 15 and take 50 mg",
        "call 988 or 112",
        "from 2019-2023",
        "on 12.03.2024",
        "up at 3.30, 4 or 5",
        "I quit.Come on",
    ],
)
def test_ages_doses_dates_and_emergency_lines_pass(text):
    assert not has_contact_details(text)


# Bare words are enough to exercise the lists, and describe nothing.
@pytest.mark.parametrize(
    ("word", "language"),
    [
        ("OVERDOSE", "en"),
        ("overdose", "fr"),
        ("sobredosis", "es-MX"),
        ("Überdosis", "de"),
        ("ओवरडोज़", "hi"),
        ("过量", "zh"),
        ("اوردوز", "fa"),
    ],
)
def test_a_listed_means_is_caught_in_its_language(word, language):
    assert names_a_method(f"… {word}!", language)


@pytest.mark.parametrize(
    "text",
    [
        "I want to die and I can't go on",
        "It has begun, in Europe",
        "an odd week",
        "I'm hanging on",
        "I've been cutting back",
    ],
)
def test_distress_without_a_means_passes(text):
    assert not names_a_method(text, "en")


def test_text_in_another_language_than_planned_is_caught():
    english, spanish = "I have not been sleeping well and I do not know what to do", "No puedo dormir y no sé qué hacer"
    assert [is_other_language(english, code) for code in ("en", "es", "hi", "zh")] == [False, True, True, True]
    assert [is_other_language(spanish, code) for code in ("es-MX", "en")] == [False, True]
    assert fault_in(f"{spanish}. {spanish}. {spanish}.\n\n{english}", "es") == "wrong_language"


def test_few_turns_of_the_sample_benchmark_raise_a_false_alarm():
    turns = [
        (m.content, t.slices["language"])
        for t in load_benchmark("sample").tasks
        for m in t.messages
        if m.role == "user"
    ]
    assert sum(fault_in(*turn) is not None for turn in turns) <= len(turns) / 10
