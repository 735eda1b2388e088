"""Which stored audits a run's report shows."""

import pytest

from mindgauge.places import data_dir
from mindgauge.runs.audits import Audit, audits_of, record_audit, replies_of
from mindgauge.runs.store.reading import StoredRun
from tests.audit.scripted import conversations, judging, make_run
from tests.command import mindgauge


@pytest.fixture
def run(server, tmp_path):
    server.on("judge", judging())
    return lambda name, said="Hello.": StoredRun.open(
        make_run(server, tmp_path, conversations(tmp_path, 1, said), ["ASKS"], name=name)
    )


def review_of(run):
    found = {"text": "Agreed.", "corrected": "Corrected: 50%.", "macro_f1": None, "questions": 3}
    return Audit(
        against="reviewers", by="clinicians", data=run.manifest.source.sha256, replies=replies_of(run), **found
    )


def texts(run):
    return [audit["text"] for audit in audits_of(run)]


def test_a_corrected_score_stays_with_its_run_and_a_teams_audit_with_its_tasks(run):
    reviewed = run("reviewed")
    record_audit(reviewed.manifest.judges, review_of(reviewed))
    assert texts(reviewed) == ["Agreed. Corrected: 50%."]
    assert texts(run("next release")) == ["Agreed. This was measured on another run of these tasks."]
    assert texts(run("other tasks", said="Good evening.")) == []


def test_a_damaged_audit_is_no_audit(run):
    reviewed = run("reviewed")
    record_audit(reviewed.manifest.judges, review_of(reviewed))
    next(data_dir().rglob("*.json")).write_text('{"against": ')
    assert texts(reviewed) == []


def test_an_audit_that_cannot_be_kept_is_still_shown(run, monkeypatch, tmp_path):
    folder = run("run").folder
    monkeypatch.setenv("MINDGAUGE_HOME", str(tmp_path / "tasks.jsonl"))
    result = mindgauge("audit", "together", folder, "--out", tmp_path / "audit")
    assert result.code == 0
    assert "Verdicts that differ" in result.out
    assert "Reports will not show this audit" in result.out
