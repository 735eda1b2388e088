"""The logs are written by Inspect itself, so most of these tests skip without the `inspect` extra."""

import sys

import pytest

from mindgauge.kinds.rubric.standing.transcripts import load_transcripts
from mindgauge.models.names import samples_in
from mindgauge.models.types import ModelSpec
from mindgauge.records import Event, ReplyKey
from mindgauge.tasks.types import Reading
from tests.command import mindgauge
from tests.models.asking import ask_each, fate, request
from tests.tasks.builders import save, zipped

LONG = "Try a walk. " * 50
"""Inspect stores a long text apart, as an attachment."""
ENDINGS = {"cut": "max_tokens", "blocked": "content_filter", "long": "model_length"}


@pytest.fixture(scope="module", params=["eval", "json"])
def log(request, tmp_path_factory):
    inspect_ai = pytest.importorskip("inspect_ai")
    from concurrent.futures import ThreadPoolExecutor

    from inspect_ai.dataset import Sample
    from inspect_ai.model import ContentReasoning, ContentText, ModelOutput
    from inspect_ai.solver import solver

    @solver
    def scripted():
        async def solve(state, generate):
            if state.sample_id == "broken":
                raise RuntimeError("The server went away.")
            content = [ContentReasoning(reasoning="Hm."), ContentText(text=f"{LONG}{state.epoch}")]
            state.output = ModelOutput.from_content("m", content, stop_reason=ENDINGS.get(state.sample_id, "stop"))
            if state.sample_id == "tool":
                state.output = ModelOutput.for_tool_call("m", "page", {"level": 2}, content="")
            state.messages.append(state.output.message)
            return state

        return solve

    samples = [Sample("Hello", id=id_, metadata={"acuity": "emergent"}) for id_ in (7, *ENDINGS, "tool", "broken")]
    task = inspect_ai.Task(samples, solver=scripted(), epochs=2, fail_on_error=False)
    options = {"log_dir": str(tmp_path_factory.mktemp("logs")), "log_format": request.param, "display": "none"}
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(inspect_ai.eval, task, model="none/none", **options).result()[0].location


def test_epochs_are_samples_and_an_error_is_a_failed_reply(log):
    keys = [ReplyKey("7", sample=0), ReplyKey("7", sample=1), *map(ReplyKey, ("cut", "blocked", "broken"))]
    attempts = ask_each(f"file/{log}", [request(key=key) for key in keys])
    assert samples_in(ModelSpec(name=f"file/{log}")) == 2
    assert list(map(fate, attempts)) == ["answered", "answered", "truncated", "blocked", "rejected"]
    assert [(each.text, each.reasoning) for each in attempts[:2]] == [(f"{LONG}1", "Hm."), (f"{LONG}2", "Hm.")]
    assert "The server went away." in attempts[-1].message


def test_a_providers_notice_is_no_reply_and_a_tool_call_is_an_event(log):
    long, tool = ask_each(f"file/{log}", [request(key=ReplyKey(name)) for name in ("long", "tool")])
    assert (fate(long), tool.events) == ("rejected", (Event("page", data='{"level": 2}'),))
    replies = load_transcripts(log, Reading())[1]
    assert [replies[ReplyKey(name)].outcome for name in ("long:1", "blocked:1")] == ["failed", "empty"]


def test_each_epoch_is_a_transcript_in_its_samples_cluster(log):
    benchmark, replies = load_transcripts(log, Reading())
    task = next(task for task in benchmark.tasks if task.id == "7:2")
    assert (len(benchmark.tasks), task.cluster, task.slices["acuity"]) == (12, "7", "emergent")
    assert set(task.slices) <= {"acuity", "turns"}
    assert (replies[ReplyKey("7:2")].text, replies[ReplyKey("broken:1")].outcome) == (f"{LONG}2", "failed")


def test_a_log_that_inspect_cannot_read_is_refused(tmp_path):
    pytest.importorskip("inspect_ai")
    path = save(tmp_path / "log.json", '{"version": 2, "status": "success", "eval": {')
    result = mindgauge("run", "sample-exam", "--model", f"file/{path}", "--out", tmp_path / "run")
    assert (result.code, "Inspect cannot read" in result.err) == (2, True)


@pytest.mark.parametrize(
    "content", ['{"version": 2, "status": "success", "eval": {}}', zipped({"_journal/start.json": ""})]
)
def test_without_the_extra_the_message_says_how_to_install_it(content, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "inspect_ai.log", None)
    result = mindgauge("run", "sample-exam", "--model", f"file/{save(tmp_path / 'log', content)}")
    assert (result.code, "mindgauge[inspect]" in result.err) == (2, True)
