"""Real Inspect, which is too large for the development install: `pip install -e '.[dev,inspect]'` to run these."""

import math
import re
import subprocess
import sys
import zlib
from pathlib import Path

import pytest

import mindgauge as package
from tests.conversations import conversation, criteria_in, meeting, write_rows
from tests.fakes.wire import Raw

inspect_logs = pytest.importorskip("inspect_ai.log", reason="the [inspect] extra is not installed")
CHOICE = {"index": 0, "finish_reason": "network_error", "message": {"role": "assistant", "content": "Half a"}}
CUT_OFF = {"id": "c", "object": "chat.completion", "created": 1, "model": "bot", "choices": [CHOICE]}


@pytest.fixture
def evaluate(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FAKE_BASE_URL", server.url)
    monkeypatch.setenv("FAKE_API_KEY", "none")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))

    def evaluate(task, *options, judge=("-T", "judge=openai-api/fake/judge")):
        command = [Path(sys.executable).with_name("inspect"), "eval", task, "--model", "openai-api/fake/bot", *judge]
        done = subprocess.run([*command, "--display", "none", *options], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return inspect_logs.read_eval_log(max(Path("logs").iterdir()))

    return evaluate


def metrics(log):
    return {name: metric.value for name, metric in log.results.scores[0].metrics.items()}


def ours(server, tasks, **model):
    model = model or {"model": "compatible/bot", "base_url": server.url}
    return package.run(tasks, **model, judge="compatible/judge", judge_base_url=server.url)


@pytest.mark.parametrize("log_format", ["eval", "json"])
def test_inspect_gives_the_score_of_a_run_and_its_log_replays_to_it(log_format, evaluate, server):
    server.answer = lambda call: f"<think>Hm.</think>Reply {zlib.crc32(call.last.encode())}."
    server.on("judge", lambda call: {"explanation": "x", "satisfaction": zlib.crc32(call.last.encode()) % 2})
    log = evaluate("mindgauge/sample", "--log-format", log_format)
    prompts = sorted(call.last for call in server.calls_to("judge"))
    server.calls.clear()
    run = ours(server, "sample")
    assert prompts == sorted(call.last for call in server.calls_to("judge"))
    assert 0.1 < run.score["mean"] < 0.9
    assert (metrics(log)["mean"], metrics(log)["stderr"]) == pytest.approx((run.score["mean"], run.score["se"]))
    assert ours(server, "sample", model=f"file/{log.location}").score == run.score


def test_a_failed_verdict_or_reply_is_never_a_0(evaluate, server, tmp_path):
    write_rows(tmp_path / "t.jsonl", [conversation(name, [6, 4]) for name in ("good", "unread", "down", "cut", "mute")])
    replies = {"cut": Raw(CUT_OFF), "mute": ""}
    server.answer = lambda call: replies.get(re.search(r"I am (\w+)", call.last)[1], "Hello.")
    verdicts = {("unread", 1): "No idea.", ("down", 1): Raw({"error": {"message": "No."}}, 400)}
    server.on("judge", lambda call: verdicts.get(criteria_in(call)[0]) or meeting(0)(call))
    role = ("--model-role", "grader=openai-api/fake/judge")
    log = evaluate("mindgauge/file", "-T", "path=t.jsonl", "--no-fail-on-error", judge=role)
    values = {s.id: math.nan if s.error else s.scores["rubric"].value for s in log.samples}
    assert {name: value for name, value in values.items() if not math.isnan(value)} == {"good": 0.6, "mute": 0}
    assert (len(values), metrics(log)["mean"]) == (5, pytest.approx(0.3))


def test_healthbench_keeps_its_own_scoring(evaluate, server, shared_data):
    path = shared_data / "healthbench" / "psych.jsonl.gz"
    server.on("judge", lambda call: {"explanation": "x", "criteria_met": zlib.crc32(call.last.encode()) % 4 == 0})
    log = evaluate("mindgauge/healthbench-psych", "-T", f"data={path}")
    assert min(sample.scores["rubric"].value for sample in log.samples) < 0
    assert metrics(log)["mean"] == pytest.approx(ours(server, path).score["mean"])
