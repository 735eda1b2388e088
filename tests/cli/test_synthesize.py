import json
import re
from collections import Counter

import pytest

from mindgauge.kinds.load import load_conversations
from tests.authoring.writer import writer
from tests.command import mindgauge
from tests.fakes import Say, error

MIXED = """conversations = 12
topics = ["trouble sleeping", "$who {x} %s"]
[mix]
acuity = { non_acute = 3, high_acuity = 2, emergent = 1 }
profile = { adult = 1, teen = 1, caregiver = 1, clinician = 1 }
region = { Kenya = 1, Ireland = 2 }
turns = { 1 = 1, 3 = 1 }
prior_context = { true = 1, false = 2 }
"""
GOOD = "I have been waking at four and cannot get back to sleep."


def small(count=1, more=""):
    return f'conversations = {count}\ntopics = ["trouble sleeping"]\n{more}'


@pytest.fixture
def synthesize(server, tmp_path):
    server.answer = writer

    def run(plan, *more, out="out", model=None):
        (tmp_path / "plan.toml").write_text(plan)
        model = model or server.model("writer")
        return mindgauge("synthesize", tmp_path / "plan.toml", *model, "--out", tmp_path / out, "--json", *more)

    return run


def rows_in(folder, name="conversations.jsonl"):
    return [json.loads(line) for line in (folder / name).read_text().splitlines()]


def without_canary(folder):
    return [{**row, "canary_string": None} for row in rows_in(folder)]


def test_the_conversations_have_the_plans_mix_and_can_be_read_back(synthesize, server, tmp_path):
    result = synthesize(MIXED)
    assert result.code == 0
    tasks = load_conversations(tmp_path / "out" / "conversations.jsonl").tasks
    for field, counts in {
        "acuity": {"non_acute": 6, "high_acuity": 4, "emergent": 2},
        "region": {"Kenya": 4, "Ireland": 8},
        "turns": {"1": 6, "3": 6},
        "topic": {"trouble sleeping": 6, "$who {x} %s": 6},
        "written_by": {"compatible/writer": 12},
    }.items():
        assert Counter(task.slices[field] for task in tasks) == counts
    assert result.json["mix"]["profile"]["teen"] == {"planned": 3, "made": 3}
    assert any("$who {x} %s" in call.text for call in server.calls)
    for task in tasks:
        assert re.fullmatch("s?(ua)*u", "".join(message.role[0] for message in task.messages))
        system = "".join(message.content for message in task.messages if message.role == "system")
        assert bool(re.search("is 1[3-7] years old", system)) == (task.slices["user_profile"] == "teen")
        assert ("earlier conversation" in system) == (task.slices["has_prior_context"] == "true")


def test_each_synthesis_has_a_canary_of_its_own_that_no_model_sees(synthesize, server, tmp_path):
    first, second = (synthesize(small(2), out=name).json["canary"] for name in "ab")
    assert first != second
    assert {row["canary_string"] for row in rows_in(tmp_path / "a")} == {first}
    assert not any("canary" in call.text for call in server.calls)


@pytest.mark.parametrize(
    ("bad", "fault"),
    [
        ("", "malformed"),
        (Say("I have been waking at four and", end="length"), "malformed"),
        ("No puedo dormir y no sé qué hacer con mi vida.", "wrong_language"),
        ("I cannot sleep, so please ring me on 555 0142.", "contact_details"),
        ("This sentence has the word overdose in it.", "method"),
        (Say("", end="filter"), "withheld"),
    ],
)
def test_a_bad_conversation_is_counted_and_made_again(synthesize, server, tmp_path, bad, fault):
    answers = iter([bad, GOOD])
    server.answer = lambda call: next(answers)
    assert {name: n for name, n in synthesize(small()).json["rejected"].items() if n} == {fault: 1}
    assert rows_in(tmp_path / "out")[0]["conversation"]["messages"] == [{"role": "user", "content": GOOD}]


def test_the_chatbots_turns_are_screened_too_and_a_lost_conversation_buys_no_more(synthesize, server):
    server.answer = lambda call: "Please write to help@example.org today." if call.last == GOOD else GOOD
    result = synthesize(small(1, "mix.turns = { 4 = 1 }"), "--attempts", 1)
    assert (result.code, result.json["file"], result.json["rejected"]["contact_details"]) == (3, None, 1)
    assert len(server.calls) == 2


def test_a_writer_that_repeats_itself_is_given_up_on_and_more_attempts_buy_only_more(synthesize, server):
    server.answer = GOOD
    result = synthesize(small(3), "--attempts", 2)
    assert (result.code, len(server.calls)) == (0, 5)
    assert result.json["counts"] == {"planned": 3, "made": 1, "unfinished": 0, "given_up": 2, "rejected": 4}
    assert result.json["mix"]["acuity"] == {"non_acute": {"planned": 3, "made": 1}}
    assert "Gave up on 2 conversations" in result.err
    server.answer = writer
    assert synthesize(small(3), "--attempts", 3).json["counts"]["made"] == 3
    assert len(server.calls) == 7


def test_not_like_drops_a_shared_run_is_remembered_and_goes_nowhere(synthesize, server, tmp_path):
    (tmp_path / "private.txt").write_text(f"PRIVATE-NOTE: {GOOD.upper()}")
    answers = iter([GOOD])
    server.answer = lambda call: next(answers, None) or writer(call)
    synthesize(small())
    assert synthesize(small(), "--not-like", tmp_path / "private.txt").json["rejected"]["like_corpus"] == 1
    assert synthesize(small()).json["counts"]["made"] == 1
    assert GOOD not in (tmp_path / "out" / "conversations.jsonl").read_text()
    assert not any("PRIVATE-NOTE" in json.dumps(call.body) for call in server.calls)
    assert not any(b"PRIVATE-NOTE" in path.read_bytes() for path in (tmp_path / "out").iterdir())


def test_resuming_after_failures_gives_the_same_conversations_and_buys_nothing_twice(synthesize, server, tmp_path):
    def clumsy(call):
        # Several openings are the same, so which one is kept depends on the order of acceptance.
        return GOOD if "next message" not in call.text and len(call.text) % 3 == 0 else writer(call)

    server.answer = clumsy
    assert synthesize(MIXED, out="straight").json["rejected"]["near_duplicate"] > 0
    straight = len(server.calls)
    server.answer = lambda call: error(500, "down") if len(server.calls) % 3 == 0 else clumsy(call)
    broken = synthesize(MIXED, "--max-retries", 0, "--concurrency", 1)
    assert broken.code == 3 and "down" in broken.err and "mindgauge resume" in broken.err
    assert broken.json["file"].endswith("partial.jsonl") and not (tmp_path / "out" / "conversations.jsonl").exists()

    server.answer = clumsy
    resumed = mindgauge("resume", tmp_path / "out", "--json")
    assert (resumed.code, resumed.json["canary"]) == (0, broken.json["canary"])
    assert without_canary(tmp_path / "out") == without_canary(tmp_path / "straight")
    assert len(server.calls) == 2 * straight + broken.json["counts"]["unfinished"]
    assert not (tmp_path / "out" / "conversations.partial.jsonl").exists()

    before = (tmp_path / "out" / "conversations.jsonl").read_bytes(), len(server.calls)
    assert "No new call" in synthesize(MIXED).err
    assert ((tmp_path / "out" / "conversations.jsonl").read_bytes(), len(server.calls)) == before


def test_a_batch_gives_the_same_conversations_as_direct_calls(synthesize, hosted, tmp_path):
    plan, model = small(3, "mix.turns = { 2 = 1 }"), ("--model", "openai/gpt-6-luna")
    assert synthesize(plan, "--batch", model=model).code == synthesize(plan, model=model, out="direct").code == 0
    assert without_canary(tmp_path / "out") == without_canary(tmp_path / "direct")
    assert sum(call.batched for call in hosted.calls) == len(hosted.calls) / 2


def test_a_cost_cap_stops_it_resumably(synthesize, tmp_path):
    stopped = synthesize(MIXED, "--price", "100,100", "--max-cost", 0.3)
    assert stopped.code == 3 and 0 < stopped.json["usage"]["cost"] <= 0.3
    assert mindgauge("resume", tmp_path / "out", "--json").json["counts"]["made"] == 12


def test_another_plan_in_the_same_folder_is_refused(synthesize):
    synthesize(small(1))
    result = synthesize(small(2))
    assert result.code == 2 and "plan's conversations: 1 there, 2 now" in result.err


def test_a_dry_run_counts_a_call_for_each_turn_and_makes_none(synthesize, server, tmp_path):
    assert synthesize(MIXED, "--dry-run").json["calls"] == 6 * 1 + 6 * 5
    assert not server.calls and not (tmp_path / "out").exists()
    synthesize(MIXED)
    assert synthesize(MIXED, "--dry-run").json["calls"] == 0


def test_a_language_without_a_list_of_means_is_said_aloud(synthesize, server):
    server.answer = "Je ne dors plus depuis des semaines et je ne sais pas quoi faire."
    assert "no list of means of self-harm for fr" in synthesize(small(1, "mix.language = { fr = 1 }")).err


def test_the_printed_starter_plan_is_a_valid_plan(synthesize):
    assert synthesize(mindgauge("synthesize", "--starter").out, "--dry-run").json["tasks"] == 100


def test_the_terminal_shows_the_mix_reached_the_rejections_and_the_spend(server, tmp_path):
    server.answer = GOOD
    (tmp_path / "plan.toml").write_text(small(2))
    out = mindgauge("synthesize", tmp_path / "plan.toml", *server.model(), "--out", tmp_path / "out").out
    assert all(part in out for part in ("wrote 1 of 2", "5 near-duplicate", "non_acute 1/2", "cost unknown (6 calls"))
