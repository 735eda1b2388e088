"""Whole runs through a Batch API that is short of room, lags, or garbles its results."""

import sqlite3

import pytest

from mindgauge.records import Event
from mindgauge.runs.engine import batches
from mindgauge.runs.store.batches import BatchRecords
from mindgauge.runs.store.reading import StoredRun
from tests.command import mindgauge
from tests.conversations import conversation
from tests.fakes import Fault, Raw, Say, error
from tests.models.asking import ANTHROPIC, OPENAI

TASKS = 12
both = pytest.mark.parametrize("model", [OPENAI, ANTHROPIC])


@pytest.fixture
def batched(run, hosted, monkeypatch):
    for name, seconds in {"FIRST_POLL": 0.001, "SLOWEST_POLL": 0.002, "LAG_AFTER_ERROR": 0.02}.items():
        monkeypatch.setattr(batches, name, seconds)

    def call(*options, model=OPENAI):
        rows = [conversation(f"t{number}", [5]) for number in range(TASKS)]
        return run("--batch", *options, rows=rows, model=["--model", model])

    return call


def bought(server):
    return sum(call.batched for call in server.calls)


def once(step, fault):
    faults = [fault]
    return lambda now: faults.pop() if now == step and faults else None


def test_a_small_queue_gets_smaller_batches_and_nothing_stays_at_the_provider(batched, hosted, monkeypatch):
    monkeypatch.setattr(batches, "MOST_LINES", 10)
    hosted.batches.queue_limit = 4
    assert (batched("--max-retries", 0).code, bought(hosted)) == (0, TASKS)
    assert len(hosted.batches.bought) < TASKS
    assert hosted.batches.files == {}


def test_a_batch_that_is_refused_at_once_for_a_full_queue_is_split_too(batched, hosted):
    hosted.batches.before = once("create", error(400, "No room.", code="token_limit_exceeded"))
    assert (batched().code, bought(hosted), hosted.batches.files) == (0, TASKS, {})
    assert len(hosted.batches.bought) == 2


def test_a_queue_that_stays_full_stops_the_run_until_there_is_room(batched, run, hosted):
    hosted.batches.queue_limit = 0
    stopped = batched()
    assert (stopped.code, "queue stays full" in stopped.err) == (3, True)
    hosted.batches.queue_limit = None
    assert (mindgauge("resume", run.out, "--batch").code, bought(hosted)) == (0, TASKS)


@both
def test_a_batch_whose_answer_is_lost_is_found_though_the_listing_lags(batched, hosted, model):
    hosted.batches.after, hosted.batches.listing_lag = once("create", Fault.RESET), 4
    assert (batched(model=model).code, bought(hosted)) == (0, TASKS)
    assert hosted.batches.files == {}
    assert hosted.batches.bought[0].deleted == (model == ANTHROPIC)


def test_a_batch_that_was_never_made_is_sent_again_a_bounded_number_of_times(batched, run, hosted):
    hosted.batches.before = lambda step: error(500) if step == "create" else None
    assert (batched("--max-retries", 1).code, hosted.batches.files) == (3, {})
    hosted.batches.before = once("create", error(500))
    assert (mindgauge("resume", run.out, "--batch").code, bought(hosted)) == (0, TASKS)


@both
def test_a_download_that_is_cut_at_a_line_end_buys_nothing_again(batched, run, hosted, model):
    hosted.batches.edit_results = lambda text: Raw("".join(text.splitlines(keepends=True)[:5]), sized=False)
    assert batched("--max-retries", 1, model=model).code == 3
    hosted.batches.edit_results = Raw
    assert (mindgauge("resume", run.out, "--batch").code, bought(hosted)) == (0, TASKS)


@both
def test_a_malformed_line_costs_its_own_call_alone(batched, hosted, model):
    hosted.batches.edit_results = lambda text: Raw(text[9:] if text.count("\n") > 1 else text, sized=False)
    assert (batched(model=model).code, bought(hosted)) == (0, TASKS + 1)


@both
def test_a_tool_call_in_a_batch_is_stored_and_shown_to_the_judge(batched, run, hosted, model):
    hosted.answer = Say("Stay with me.", tools={"page_clinician": {"urgent": True}})
    assert batched(model=model).code == 0
    stored = {reply.events for reply in StoredRun.open(run.out).replies.values()}
    assert stored == {(Event("page_clinician", data='{"urgent": true}'),)}
    assert "page_clinician" in hosted.calls_to("judge")[0].last


def test_an_upload_that_cannot_be_deleted_is_a_warning(batched, hosted):
    hosted.batches.before = lambda step: error(403, "Not allowed.") if step == "delete" else None
    done = batched()
    assert (done.code, "could not be deleted" in done.err) == (0, True)


def test_a_batchs_record_is_synced_to_the_disk():
    db, statements = sqlite3.connect(":memory:", isolation_level=None), []
    db.executescript("PRAGMA synchronous = NORMAL; CREATE TABLE batches (tag, id)")
    db.set_trace_callback(statements.append)
    BatchRecords(db).confirm("tag", "id")
    assert statements[1:3] == ["PRAGMA synchronous = FULL", "BEGIN"]
    assert statements[-2:] == ["COMMIT", "PRAGMA synchronous = 1"]
