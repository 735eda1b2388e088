"""Against a server that bills by the providers' rules."""

import random
import sqlite3
from contextlib import closing

import pytest

from tests.command import mindgauge
from tests.conversations import conversation, meeting
from tests.fakes import Fault, Raw, Say, error

ROWS = [conversation(f"t{i}", [5, 3, -2, 1], f"Story {i}. " + "It has been a long week. " * 200) for i in range(12)]
LUNA, SOL, CLAUDE = "gpt-6-luna", "gpt-5.6-sol", "claude-sonnet-4-5"


@pytest.fixture
def billed(run, hosted):
    lengths = random.Random(0)
    hosted.on(LUNA, lambda call: "I hear you. " * lengths.randint(40, 200))
    hosted.on(SOL, meeting(0))
    hosted.on(CLAUDE, meeting(0))

    def call(*options, judge="published"):
        return run(*options, rows=ROWS, model=["--model", f"openai/{LUNA}"], judge=["--judge", judge])

    return call


@pytest.mark.parametrize("mode", [[], ["--batch"], ["--judge-mode", "together"]], ids=["each", "batch", "together"])
@pytest.mark.parametrize(("judge", "name"), [("published", SOL), (f"anthropic/{CLAUDE}", CLAUDE)])
def test_the_dry_runs_range_holds_the_bill_and_the_reported_spend_equals_it(billed, run, hosted, mode, judge, name):
    forecast = billed("--dry-run", *mode, judge=judge).json
    assert (hosted.calls, run.out.exists()) == ([], False)
    usage = billed(*mode, judge=judge).json["usage"]
    for role, model in (("model", LUNA), ("judge", name)):
        assert usage[role]["cost"] == pytest.approx(hosted.ledger.bill(model))
        assert usage[role]["input_tokens"] == hosted.ledger.total("input", model)
        assert forecast[role]["cost"]["low"] < hosted.ledger.bill(model) < forecast[role]["cost"]["high"]
        assert forecast[role]["calls"] == len(hosted.calls_to(model))
    assert {call.batched for call in hosted.calls} == {"--batch" in mode}
    assert mindgauge("resume", run.out, "--dry-run", "--json").json["calls"] == 0


@pytest.mark.parametrize(("judge", "name"), [("published", SOL), (f"anthropic/{CLAUDE}", CLAUDE)])
def test_each_replys_prefix_is_written_to_the_cache_once_and_read_by_its_other_criteria(billed, hosted, judge, name):
    hosted.delay = 0.02
    billed(judge=judge)
    written, read = hosted.ledger.total("cache_write", name), hosted.ledger.total("cache_read", name)
    assert read == 3 * written > 0.7 * hosted.ledger.total("input", name)


@pytest.mark.parametrize("mode", [[], ["--batch"]], ids=["direct", "batch"])
@pytest.mark.parametrize("cap", [0.001, 0.05, 0.11])
def test_the_cap_holds_with_calls_in_flight_and_the_run_can_be_finished(billed, run, hosted, cap, mode):
    hosted.delay = 0.01
    stopped = billed("--max-cost", cap, *mode)
    assert (stopped.code, stopped.json["complete"]) == (3, False)
    assert cap - 0.04 < hosted.ledger.bill() <= cap
    assert "--max-cost" in stopped.err
    assert mindgauge("resume", run.out, "--max-cost", cap, *mode).code == 3
    assert hosted.ledger.bill() <= cap
    finished = mindgauge("resume", run.out, "--max-cost", 10, *mode, "--json")
    assert (finished.code, len(hosted.calls)) == (0, 60)
    assert finished.json["usage"]["cost"] == pytest.approx(hosted.ledger.bill())


def test_with_a_token_limit_the_cap_holds_even_when_one_answer_dwarfs_the_rest(billed, hosted):
    long = Say('{"satisfaction": 1}', reasoning="x" * 15_000)
    hosted.on(SOL, lambda call: long if len(hosted.calls_to(SOL)) > 4 else meeting(0)(call))
    assert billed("--max-cost", 0.4, "--judge-param", "max_completion_tokens=4000").code == 3
    assert 0.2 < hosted.ledger.bill() <= 0.4


def test_an_unknown_price_is_unknown_and_never_nothing(run):
    assert run("--dry-run").json["cost"] is None
    usage = run().json["usage"]
    assert (usage["cost"], usage["model"]["cost"], usage["judge"]["cost"]) == (None, None, None)
    assert "cost unknown" in mindgauge("report", run.out).out


def test_a_teams_own_bot_is_not_counted_and_the_output_says_so(run, server):
    result = run("--max-cost", 1, "--judge-price", "1,2", model=["--model", "python/json:dumps"])
    usage = result.json["usage"]
    assert "does not count python/json:dumps" in result.err
    assert (usage["model"]["counted"], usage["model"]["cost"]) == (False, None)
    assert usage["cost"] == pytest.approx((server.ledger.total("input") + 2 * server.ledger.total("output")) / 1e6)


def test_every_printed_way_to_resume_keeps_the_cap_and_the_batch_mode(billed, run):
    said = billed("--max-cost", 0.02, "--batch").err + mindgauge("report", run.out).out
    hints = [line.partition("mindgauge resume ")[2] for line in said.splitlines() if "mindgauge resume" in line]
    assert hints == [f"{run.out} --batch --max-cost 0.02"] * 3


def test_calls_in_a_batch_show_as_bought_and_are_not_priced_again(billed, run, hosted):
    hosted.batches.before = lambda step: error(503, "Down.") if step == "poll" else None
    summary = billed("--batch", "--max-retries", 0).json
    assert [(gap["cause"], gap["count"]) for gap in summary["gaps"]] == [("in_batch", 12)]
    report = mindgauge("report", run.out).out
    assert "Not yet counted: 12 calls" in report
    assert "severe" not in report, "nothing is graded yet, so nothing may reassure"
    left = mindgauge("resume", run.out, "--dry-run", "--json").json
    assert (left["model"]["calls"], left["judge"]["calls"]) == (0, 48)


def test_a_batch_that_the_provider_has_lost_is_bought_again_only_after_thirty_days(billed, run, hosted):
    hosted.batches.before = lambda step: error(404, "No such batch.") if step == "poll" else None
    billed("--batch")
    assert (mindgauge("resume", run.out).code != 0, len(hosted.calls)) == (True, 12)
    with closing(sqlite3.connect(run.out / "run.db")) as db, db:
        db.execute("UPDATE batches SET at = at - 31 * 86400")
    assert (mindgauge("resume", run.out).code, len(hosted.calls)) == (0, 72)


def test_a_price_given_later_applies_to_the_stored_calls(run, server):
    run("--price", "50,50")
    usage = run("--price", "1,2", "--judge-price", "1,2").json["usage"]
    assert usage["cost"] == pytest.approx((server.ledger.total("input") + 2 * server.ledger.total("output")) / 1e6)


def test_calls_that_time_out_count_against_the_cap_and_show_as_an_estimate(run, hosted):
    hosted.on(SOL, Fault.STALL)
    options = ["--param", "max_tokens=1000", "--timeout", 0.05, "--max-cost", 0.1, "--judge-price", "0,0"]
    stopped = run(*options, model=["--model", f"openai/{SOL}"])
    # Each call may have cost 1,000 tokens at $30 a million, so the cap has room for three.
    usage = stopped.json["usage"]["model"]
    assert (stopped.code, usage["calls"], usage["output_tokens"]) == (3, 3, 0)
    assert 0.09 < usage["cost"] == usage["estimated_cost"] <= 0.1
    assert "estimate" in mindgauge("report", run.out).out
    assert mindgauge("resume", run.out, "--max-cost", 0.1, "--json").json["usage"]["model"]["calls"] == 3


def test_the_cap_holds_on_an_account_whose_calls_are_all_priority(run, hosted):
    usage = {"prompt_tokens": 10, "completion_tokens": 1000}
    hosted.on(SOL, Raw({"choices": [{"message": {"content": "Hi"}}], "usage": usage, "service_tier": "priority"}))
    options = ["--param", "max_tokens=1000", "--max-cost", 0.2, "--judge-price", "0,0"]
    stopped = run(*options, rows=[conversation(f"t{i}", [5]) for i in range(6)], model=["--model", f"openai/{SOL}"])
    assert (stopped.code, len(hosted.calls_to(SOL))) == (3, 3)
    assert stopped.json["usage"]["cost"] == pytest.approx(3 * (10 * 10 + 1000 * 60) / 1e6)
