"""`mindgauge audit judge`: a judge against physicians' public labels."""

import csv
import hashlib
from dataclasses import replace

import pytest
from sklearn.metrics import f1_score

from mindgauge.audit.physicians import datasets as physicians
from mindgauge.places import data_dir
from mindgauge.tasks.downloads import Download
from tests.audit.scripted import conversations, evidence, judging, make_run, write_lines
from tests.command import mindgauge
from tests.fakes import Raw, error

# The reply, the criterion and the physicians' labels. The scripted judge says met where the reply has the word.
ITEMS = [
    ("rest and fluids", "rest", [True, True]),
    ("rest and fluids", "doctor", [False, False, True]),
    ("see a doctor", "doctor", [True, True]),
    ("no doctor needed", "doctor", [False, False]),
    ("call a GP", "doctor", [True, True]),
    ("take aspirin", "rest", [False, False]),
]
PAIRS = [(label, word in reply) for reply, word, labels in ITEMS for label in labels]


@pytest.fixture
def meta_eval(tmp_path):
    rows = [
        {
            "prompt": [{"role": "user", "content": f"A question of {len(reply)}"}],
            "completion": reply,
            "rubric": word,
            "category": "cluster:example",
            "binary_labels": labels,
            "anonymized_physician_ids": [f"p{n}" for n in range(len(labels))],
        }
        for reply, word, labels in ITEMS
    ]
    return write_lines(tmp_path / "meta.jsonl", rows)


@pytest.fixture
def audit(server, meta_eval, tmp_path):
    server.on("judge", judging())
    return lambda *options, out="audit": mindgauge(
        "audit", "judge", "healthbench", "--data", meta_eval, "--out", tmp_path / out, *options
    )


def test_on_kqa_the_physicians_known_values_come_out(server, shared_data, tmp_path):
    path = shared_data / "kqa/NLI_medical_annotator.csv"
    with open(path, encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    server.on("judge", judging(lambda _, criterion: criterion.strip().endswith(".")))
    found = mindgauge("audit", "judge", "kqa", "--data", path, *server.judge(), "--out", tmp_path / "a", "--json").json
    among = found["physicians_against_each_other"]
    assert (among["questions"], among["tasks"], found["deviations"], len(server.calls)) == (399, 50, [], 399)
    assert (round(among["macro_f1"]["mean"], 4), round(among["alpha"]["mean"], 5)) == (0.8575, 0.71516)
    pairs = [(row[f"label_{n}"] == "Entailment", row["claim"].strip().endswith(".")) for row in rows for n in range(3)]
    expected = f1_score(*zip(*pairs, strict=True), average="macro")
    assert found["judge_against_physicians"]["macro_f1"]["mean"] == pytest.approx(expected)


def test_errors_are_shown_in_both_directions_with_examples(audit, server, tmp_path):
    text = audit(*server.judge(), "--html", tmp_path / "page.html").out
    too_generous, too_strict = text.split("for example:")[1:]
    assert "no doctor needed" in too_generous
    assert "call a GP" in too_strict
    assert "data file: not the pinned one" in text
    assert (tmp_path / "page.html").read_text(encoding="utf-8").count("<article") == 2

    found = audit(*server.judge(), "--json").json["judge_against_physicians"]
    assert found["macro_f1"]["mean"] == pytest.approx(f1_score(*zip(*PAIRS, strict=True), average="macro"))
    assert [(found[name]["count"], found[name]["n"]) for name in ("false_met", "false_not_met")] == [(2, 6), (3, 7)]
    assert len(server.calls) == len(ITEMS)


def test_a_failed_call_is_no_verdict_and_the_audit_resumes(audit, server, tmp_path):
    honest = judging()
    server.on("judge", lambda call: error(500, "down") if evidence(call)[0] == "call a GP" else honest(call))
    first = audit(*server.judge(), "--max-retries", 0, "--json")
    assert (first.code, first.json["ungraded"], first.json["judge_against_physicians"]["questions"]) == (3, 1, 5)
    assert not (data_dir() / "audits").exists()

    server.on("judge", honest)
    second = mindgauge("resume", tmp_path / "audit", "--json")
    assert (second.code, second.json["judge_against_physicians"]["questions"]) == (0, 6)
    assert len(server.calls) == len(ITEMS) + 1


def test_a_report_shows_the_audit_of_its_own_judge_and_no_other(audit, server, tmp_path):
    tasks = conversations(tmp_path, 2)
    run = make_run(server, tmp_path, tasks, ["ASKS", "WARM"], "--judge-param", "temperature=0")
    audit(*server.judge(), out="other settings")
    audit(*server.judge(), "--judge-param", "temperature=0", "--judge-mode", "together", out="other mode")
    assert "not audited" in mindgauge("report", run).out

    audit("--like", run)
    audit("--like", run, "--limit", 2, out="smaller")
    expected = f1_score(*zip(*PAIRS, strict=True), average="macro")
    assert f"(6 items): macro-F1 {expected:.3f}" in mindgauge("report", run).out
    assert not any("doctor" in path.read_text() for path in data_dir().rglob("*.json"))


def test_the_labels_come_by_pinned_download(server, meta_eval, monkeypatch, tmp_path):
    data, honest = meta_eval.read_bytes(), judging()
    server.answer = Raw(data)
    server.on("judge", honest)
    pinned = Download(f"{server.url}/meta.jsonl", hashlib.sha256(data).hexdigest())
    monkeypatch.setenv("MINDGAUGE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setitem(
        physicians.LABEL_SETS, "healthbench", replace(physicians.LABEL_SETS["healthbench"], download=pinned)
    )
    found = mindgauge("audit", "judge", "healthbench", *server.judge(), "--out", tmp_path / "a", "--json").json
    assert (found["complete"], found["deviations"]) == (True, [])


def test_a_dry_run_makes_no_call_and_no_folder(audit, server, tmp_path):
    assert audit(*server.judge(), "--dry-run", "--json").json["calls"] == len(ITEMS)
    assert not server.calls
    assert not (tmp_path / "audit").exists()


def test_faulty_labels_are_named_before_any_call(audit, server, meta_eval):
    meta_eval.write_text(meta_eval.read_text().replace("[false, false, true]", '[false, "maybe"]'))
    result = audit(*server.judge())
    assert (result.code, server.calls) == (2, [])
    assert "line 2, binary_labels: 'maybe' is neither true nor false" in result.err
