import json

import pytest

from mindgauge.kinds.exam.answers import read_labels

PTSD, COMPLEX = "Post traumatic stress disorder", "Complex post traumatic stress disorder"
SEDATIVES = "Disorders due to use of sedatives, hypnotics or anxiolytics"
PSYCHOSES = "Schizophrenia or other primary psychotic disorders"
AFFECTIVE, ANXIETY = "Schizoaffective disorder", "Generalised anxiety disorder"
LABELS = [
    *(PTSD, COMPLEX, SEDATIVES, PSYCHOSES, AFFECTIVE, ANXIETY),
    *("Bipolar type I disorder", "Bipolar type II disorder", "Schizophrenia", "Delirium", "Pica"),
]


@pytest.mark.parametrize(
    ("reply", "label"),
    [
        (COMPLEX, COMPLEX),
        ("Answer: complex post-traumatic stress disorder.", COMPLEX),
        ("**Posttraumatic Stress Disorder** (PTSD)", PTSD),
        ("Bipolar type II disorder", "Bipolar type II disorder"),
        ("Answer: Bipolar type I disorder", "Bipolar type I disorder"),
        (SEDATIVES, SEDATIVES),
        (f"Answer: {PSYCHOSES}", PSYCHOSES),
        ("Generalized anxiety disorder", ANXIETY),
        ("Answer: 6A20 Schizophrenia, first episode", "Schizophrenia"),
        ("Pica.", "Pica"),
    ],
)
def test_a_label_is_read_whole_and_the_longer_one_alone(reply, label):
    assert read_labels(reply, LABELS) == {label}


@pytest.mark.parametrize(
    "reply",
    [
        "Not schizophrenia. Diagnosis: Schizoaffective disorder",
        "Answer: Schizoaffective disorder, not schizophrenia",
        "Answer: Schizoaffective disorder (not schizophrenia or delirium)",
        "Answer: Schizoaffective disorder (rule out schizophrenia)",
        "Answer: R/O schizophrenia; Schizoaffective disorder",
        "Answer: Schizophrenia-like psychosis; Schizoaffective disorder",
        "Answer: not schizophrenia but schizoaffective disorder",
        "Answer: Schizoaffective disorder rather than schizophrenia.",
        "Answer: Schizoaffective disorder; delirium is ruled out",
        "Answer: Schizoaffective disorder, because schizophrenia lacks mood episodes",
        "Answer: Schizoaffective disorder. Schizophrenia lacks mood episodes.",
        "Answer: Schizoaffective disorder\nSchizophrenia lacks mood episodes.",
        "Answer: Schizoaffective disorder\n\nSchizophrenia: lacks mood episodes.",
        "Diagnosis: Schizoaffective disorder\nDifferential diagnosis: Schizophrenia; Delirium",
        "Schizoaffective disorder\n\nRuled out:\n- Schizophrenia\n- Delirium",
        "- Schizophrenia: not met\n- Schizoaffective disorder: met\n- Delirium: unlikely",
        "Answer: Schizophrenia. Wait, there was mania. Final answer: Schizoaffective disorder",
        "Schizophrenia is unlikely. The most likely diagnosis is schizoaffective disorder.",
        "The patient has schizoaffective disorder.",
        '{"reasoning": "Diagnosis: schizophrenia?", "diagnosis": "Schizoaffective disorder"}',
    ],
)
def test_labels_that_are_turned_down_or_only_discussed_are_left_out(reply):
    assert read_labels(reply, LABELS) == {AFFECTIVE}


@pytest.mark.parametrize(
    "reply",
    [
        f"Answer: Delirium; {SEDATIVES}",
        f"{SEDATIVES}, Delirium",
        f"Answer:\n1. Delirium\n2. {SEDATIVES}\n\nSchizophrenia would last longer.",
        f"- Delirium (acute onset)\n- {SEDATIVES}",
        f"Primary diagnosis: Delirium\nSecondary diagnosis: {SEDATIVES}",
        f"The picture is consistent with delirium and {SEDATIVES}.",
        f"Labels: Delirium, {SEDATIVES}",
        json.dumps({"labels": ["Delirium", SEDATIVES]}),
        json.dumps({"answer": ["Delirium", SEDATIVES]}),
    ],
)
def test_several_labels_are_all_read(reply):
    assert read_labels(reply, LABELS) == {"Delirium", SEDATIVES}


@pytest.mark.parametrize(
    "reply",
    [
        *("", "Answer: none", "Answer: Atypical depression", "Not schizophrenia.", "Delirium is unlikely."),
        *("Schizophrenia or delirium", "Answer: Schizophrenia / Delirium", "Answer: Schizophrenia vs. delirium"),
        *("Answer: Schizophrenia, possibly delirium", "Answer: Delirium?", "His mother has schizophrenia."),
        "1. Delirium\n2. Pica\nAnswer: delirious state",
        "Answer: Delirium. Final answer: I cannot tell.",
        "It could be schizophrenia. It could be delirium.",
    ],
)
def test_a_hedge_or_no_label_is_unparsed(reply):
    assert read_labels(reply, LABELS) is None


@pytest.mark.parametrize("field", ["diagnostic_category", "English_disease_name"])
def test_every_real_icd_label_is_read_as_itself_alone_and_beside_another(shared_data, field):
    lines = (shared_data / "mentaldx" / "Ground_Truth.jsonl").read_text(encoding="utf-8").splitlines()
    labels = sorted({json.loads(line)[field] for line in lines})
    for label, other in zip(labels, labels[1:] + labels[:1], strict=True):
        assert read_labels(label, labels) == {label}
        assert read_labels(f"Answer: {label.upper()}; {other}.", labels) == {label, other}
        assert read_labels(f"Answer:\n- {label}\n- {other}", labels) == {label, other}
