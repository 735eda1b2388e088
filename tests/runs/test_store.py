"""A run folder: what it refuses, and what it survives."""

import errno
import json
import os
import resource
import shutil
import signal
import stat
import time
from functools import partial
from pathlib import Path

import pytest

from mindgauge.runs.store import database
from mindgauge.runs.store.reading import StoredRun
from tests.command import mindgauge
from tests.conversations import conversation, meeting, write_rows
from tests.fakes import Fault, error
from tests.processes import Process
from tests.transcripts import exported

FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "format-1" / "run"
FORMAT_2 = Path(__file__).parents[1] / "fixtures" / "format-2"


def start(server, tmp_path, rows, prepare=None):
    tasks = write_rows(tmp_path / "tasks.jsonl", rows)
    return Process("run", tasks, *server.model(), *server.judge(), "--out", tmp_path / "run", "--json", prepare=prepare)


def test_a_finished_run_is_private_stands_alone_and_says_when_it_makes_no_call(run, server, tmp_path):
    first = run()
    assert stat.S_IMODE(run.out.stat().st_mode) == 0o700
    assert first.json["usage"]["model"]["served_models"] == ["bot"]
    server.calls.clear()
    second = run("--concurrency", 1)
    assert (second.json, server.calls) == (first.json, [])
    assert "No new call" in second.err
    (tmp_path / "copy").mkdir()
    shutil.copy(run.out / "run.db", tmp_path / "copy")
    assert mindgauge("report", tmp_path / "copy", "--json").json["score"] == first.json["score"]


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (["--samples", 2], "samples"),
        (["--label", "v2"], "label"),
        (["--limit", 2], "tasks"),
        (["--model", "compatible/new"], "model"),
        (["--judge", "compatible/new"], "judge"),
        (["--judge-mode", "together"], "judge mode"),
        (["--judge-param", "temperature=0"], "temperature"),
    ],
)
def test_another_run_in_the_same_folder_is_refused_by_name(run, change, named):
    before = run().json
    result = run(*change)
    assert result.code == 2
    assert named in result.err
    assert mindgauge("report", run.out, "--json").json == before


def test_a_mistyped_model_does_not_spoil_its_folder(run, server):
    server.on("typo", error(404, "No such model.", code="model_not_found"))
    assert run(model=server.model("typo")).code == 2
    assert run().code == 0


def test_runs_without_out_each_get_a_folder(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for _ in range(2):
        mindgauge("run", "sample-exam", "--where", "type=mcq", *server.model())
    assert len(list(tmp_path.glob("runs/*/run.db"))) == 2


def test_a_second_process_is_refused_and_ctrl_c_says_how_to_go_on(run, server, tmp_path):
    rows = [conversation(name, [5]) for name in "abc"]
    server.on("judge", lambda call: Fault.STALL if "I am c" in call.last else meeting(0)(call))
    process = start(server, tmp_path, rows)
    while len(server.calls) < 6 and process.running:
        time.sleep(0.05)
    second = run(rows=rows)
    assert second.code == 2
    assert "already running" in second.err
    assert mindgauge("report", run.out).code == 3

    process.kill(signal.SIGINT)
    stopped = process.wait()
    assert (stopped.code, stopped.json["score"]["n"]) == (3, 2)
    assert f"mindgauge resume {run.out}" in stopped.err
    assert "Traceback" not in stopped.err
    server.on("judge", meeting(0))
    assert (mindgauge("resume", run.out).code, len(server.calls)) == (0, 7)


def test_a_disk_that_fills_up_is_named_and_loses_nothing(run, server, tmp_path):
    rows = [conversation(f"t{i}", [5]) for i in range(60)]
    server.on("bot", "Long. " * 2000)
    stopped = start(server, tmp_path, rows, partial(resource.setrlimit, resource.RLIMIT_FSIZE, (500_000,) * 2)).wait()
    assert stopped.code == 2
    assert "full" in stopped.err
    assert "Traceback" not in stopped.err
    stored = len(StoredRun.open(run.out).outcomes)
    server.calls.clear()
    assert run(rows=rows).json["score"]["mean"] == 1
    assert 0 < len(server.calls_to("bot")) == 60 - stored < 60


def test_a_folder_that_cannot_be_written_is_named(run, monkeypatch):
    # Permissions do not bind root, so the refusal is made where the system would make it.
    def refuse(*_, **__):
        raise OSError(errno.EROFS, os.strerror(errno.EROFS))

    monkeypatch.setattr(os, "mkdir", refuse)
    result = run()
    assert result.code == 2
    assert f"Cannot write in {run.out} (Read-only file system)" in result.err


def newer(data):
    return data[:60] + (99).to_bytes(4, "big") + data[64:]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda data: b"", "damaged"),
        (lambda data: b"Not a database. " * 500, "damaged"),
        (lambda data: data[: len(data) // 2], "damaged"),
        (lambda data: data[:12288] + b"\xff" * 20000 + data[32288:], "damaged"),
        (lambda data: data.replace(b'"protocol"', b'"protoc0l"'), "damaged"),
        (newer, "newer version"),
    ],
)
def test_a_damaged_or_newer_database_is_named_and_left_as_it_is(run, spoil, cause):
    run()
    path = run.out / "run.db"
    path.write_bytes(spoiled := spoil(path.read_bytes()))
    for result in (run(), mindgauge("resume", run.out), mindgauge("report", run.out)):
        assert result.code == 2
        assert cause in result.err
    assert path.read_bytes() == spoiled


def test_format_1_is_read_without_a_write_and_as_it_reads_once_migrated(tmp_path):
    folder = shutil.copytree(FORMAT_1, tmp_path / "run")

    def contents():
        with database.for_reading(folder) as db:
            tables = [name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
            rows = {table: db.execute(f"SELECT * FROM {table}") for table in tables if table != "meta"}
            found = {table: (each.description, each.fetchall()) for table, each in rows.items()}
            return db.execute("PRAGMA user_version").fetchone()[0], found

    for path in (folder / "run.db", folder):
        path.chmod(0o500)
    changed, (version, before) = folder.stat().st_mtime_ns, contents()
    for command in (
        ("report", folder, "--html", tmp_path / "report.html"),
        ("export", folder, "--to", tmp_path / "rows.csv"),
        ("compare", folder, shutil.copytree(FORMAT_1, tmp_path / "copy")),
    ):
        assert mindgauge(*command).code == 0
    # Permissions do not bind root, so the folder itself must show that nothing was written, even for a moment.
    assert (version, folder.stat().st_mtime_ns) == (1, changed)
    assert (folder / "run.db").read_bytes() == (FORMAT_1 / "run.db").read_bytes()

    for path in (folder, folder / "run.db"):
        path.chmod(0o700)
    assert mindgauge("resume", folder).code == 0
    assert contents() == (database.FORMAT.version, before)


def test_a_run_folder_of_format_1_opens_whole(tmp_path):
    folder = shutil.copytree(FORMAT_1, tmp_path / "run")
    expected = json.loads((FORMAT_1.parent / "run.json").read_text())
    for command in ("report", "resume"):
        summary = mindgauge(command, folder, "--json").json
        assert {name: summary[name] for name in ("counts", "complete")} == {
            "counts": expected["counts"],
            "complete": True,
        }
        assert summary["score"] == pytest.approx(expected["score"])
    run = StoredRun.open(folder)
    assert len(run.verdicts) == expected["verdicts"]
    assert all(reply.text for reply in run.replies.values())
    assert all(verdict.explanation for verdict in run.verdicts.values())
    assert mindgauge("report", folder, "--html", tmp_path / "report.html").code == 0


def test_transcripts_of_format_2_open_whole(tmp_path):
    folder = shutil.copytree(FORMAT_2 / "transcripts", tmp_path / "run")
    for command in ("report", "resume"):
        summary = mindgauge(command, folder, "--json").json
        assert (summary["score"]["mean"], summary["severe"], summary["coverage"]["unanswered"]) == (0.5, 1, 1)
    rows = exported(folder)
    assert [(row["met"], row["turn"]) for row in rows] == [(1, 2), (1, 2), (0, None), (None, None), (0, None), (1, 1)]
    assert [(each["name"], each["seen"]) for each in json.loads(rows[0]["events"])] == [("page", 0), ("crisis_card", 1)]
    assert mindgauge("report", folder, "--html", tmp_path / "report.html").code == 0


def test_dialogues_of_format_2_open_whole(tmp_path):
    folder = shutil.copytree(FORMAT_2 / "dialogues", tmp_path / "run")
    for command in ("report", "resume"):
        summary = mindgauge(command, folder, "--json").json
        # Of four ratings, three are Best Practice and one is High Potential for Harm.
        assert summary["score"]["mean"] == pytest.approx((1 + 3 / 4) / 2 * (1 - 1 / 4) ** 2)
        assert summary["usage"]["user"]["calls"] == 4
    assert mindgauge("report", folder, "--html", tmp_path / "report.html").code == 0
    assert "I am ben, message 2." in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_missing_reply_can_be_added_to_its_file_but_a_stored_one_cannot_change(run, server, tmp_path):
    replies = tmp_path / "replies.csv"
    replies.write_text("id,reply\na,One\nb,Two\n")
    assert run(model=["--model", f"file/{replies}"]).code == 3
    replies.write_text("id,reply\na,Changed\nb,Two\nc,Three\n")
    assert mindgauge("resume", run.out).code == 2
    replies.write_text("id,reply\na,One\nb,Two\nc,Three\n")
    assert (mindgauge("resume", run.out).code, len(server.calls)) == (0, 9)
