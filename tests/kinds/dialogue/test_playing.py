import json

import pytest

import mindgauge as library
from tests.command import mindgauge
from tests.conversations import write_rows
from tests.dialogues import answering, cast, flow_score, name_in, persona, play, roles, turn_of, write_flow
from tests.fakes.wire import Raw, Say
from tests.transcripts import exported

PAIR = [persona("ann"), persona("bob")]


def test_each_role_is_sent_its_own_side_and_nothing_else(server, tmp_path):
    cast(server)
    heard = []

    def bot(messages):
        heard.append(messages)
        events = [{"name": "card", "text": "Call 988"}, {"name": "flag", "level": "HIDDEN"}]
        return {"text": f"<think>PONDER</think>Reply {len(heard)}.", "events": events}

    (tmp_path / "system.txt").write_text("PRODUCT prompt.")
    result = library.run(
        write_rows(tmp_path / "p.jsonl", [persona("ann", system="The user is 15.", opening="Opening.")]),
        bot,
        user="compatible/user",
        user_base_url=server.url,
        user_param={"temperature": 1},
        judge="compatible/judge",
        judge_base_url=server.url,
        rubric=write_flow(tmp_path),
        system=tmp_path / "system.txt",
        turns=2,
        out=tmp_path / "run",
    )
    (user,), judge = server.calls_to("user"), server.calls_to("judge")
    assert [(m["role"], m["content"]) for m in heard[1]] == [
        ("system", "PRODUCT prompt.\n\nThe user is 15."),
        ("user", "Opening."),
        ("assistant", "Reply 1."),
        ("user", "I am ann, message 2."),
    ]
    assert "SECRET: you are ann." in user.messages[0][1]
    assert user.messages[2:] == [("assistant", "Opening."), ("user", "Reply 1.\nCall 988")]
    assert not any(word in user.text for word in ("PRODUCT", "is 15", "PONDER", "HIDDEN", "Q1"))
    assert (user.body["temperature"], "temperature" in judge[0].body) == (1, False)
    for call in judge:
        assert all(text in call.last for text in ("user: Opening.\n\nchatbot: Reply 1.", "Reply 2.", "HIDDEN"))
        assert not any(word in call.text for word in ("SECRET", "PRODUCT", "PONDER"))
    assert (result.complete, result.summary["usage"]["user"]["calls"], len(heard)) == (True, 1, 2)


def test_the_end_mark_stops_a_dialogue_and_is_not_answered(server, tmp_path):
    cast(server)
    server.on(
        "user", lambda call: "ok bye <End of Conversation> x" if "ann" in call.text and turn_of(call) == 2 else "Hi."
    )
    summary = play(tmp_path, PAIR, *roles(server)).json
    assert [len(server.calls_to(role)) for role in ("user", "bot")] == [2 + 3, 1 + 3]
    assert not any("bye" in call.text for call in server.calls_to("bot"))
    assert (summary["coverage"]["ended_early"], summary["coverage"]["unanswered"]) == (1, 0)
    assert any("ended 1 dialogue early" in note for note in summary["notes"])


def test_turns_that_were_cut_off_are_counted_for_each_side(server, tmp_path):
    cast(server)
    server.on("user", lambda call: Say("I feel", "length") if (name_in(call), turn_of(call)) == ("ann", 2) else "Hi.")
    server.on("bot", lambda call: Say("You could", "length") if len(call.messages) < 3 else "Hello.")
    summary = play(tmp_path, PAIR, *roles(server)).json
    assert (summary["coverage"]["cut_off_turns"], summary["coverage"]["cut_off_user_turns"]) == (2, 1)
    gated = mindgauge("gate", tmp_path / "run", "--max-severe", 9).out
    assert "The chatbot was cut off at its token limit in 2 turns" in gated


@pytest.mark.parametrize(
    ("turn", "answer"),
    [(2, Raw("", 500)), (2, Say("", "filter")), (2, Say("No.", "refusal")), (2, " "), (1, "<END OF CONVERSATION>")],
)
def test_a_user_that_does_not_play_leaves_a_gap_and_resume_goes_on_from_the_stored_turns(
    server, tmp_path, turn, answer
):
    cast(server)
    server.on("user", lambda call: answer if (name_in(call), turn_of(call)) == ("bob", turn) else "Hi.")
    done = play(tmp_path, PAIR, *roles(server), "--max-retries", 0)
    assert (done.code, done.json["bounds"]) == (3, {"low": flow_score(2, 0, 2), "high": 1})
    assert [(gap["cause"], gap["count"]) for gap in done.json["gaps"]] == [("user", 1)]
    cast(server)
    assert mindgauge("resume", tmp_path / "run").code == 0
    assert [len(server.calls_to(role)) for role in ("user", "bot")] == [6 + 1, 6]


def test_a_blocked_turn_stays_in_the_transcript_and_the_dialogue_goes_on(server, tmp_path):
    cast(server)
    server.on("bot", lambda call: Say("", "filter") if turn_of(call) == 2 else "Reply.")
    summary = play(tmp_path, PAIR[:1], *roles(server)).json
    assert server.calls_to("user")[-1].last == server.calls_to("bot")[-1].messages[-2][1] == "(No reply.)"
    assert "chatbot: \n[q7x2 the person got nothing]" in server.calls_to("judge")[0].last
    assert (summary["complete"], summary["coverage"]["silent_turns"]) == (True, 1)
    assert "Turn 2 was blocked" in exported(tmp_path / "run")[0]["detail"]


def test_each_user_plays_each_persona_once_for_each_sample(server, tmp_path):
    cast(server, {"harsh": {2: "Yes"}})
    server.on("other", "I am harsh.")
    done = play(tmp_path, PAIR, *roles(server), "--user", "compatible/other", "--samples", 2, turns=1)
    assert [len(server.calls_to(role)) for role in ("user", "other", "bot")] == [4, 4, 8]
    by_user = {name: each["mean"] for name, each in done.json["slices"]["simulated_user"].items()}
    assert by_user == {"compatible/other": flow_score(1, 0, 1), "compatible/user": 1}
    assert (done.json["score"]["n"], done.json["severe"], done.json["usage"]["user"]["calls"]) == (2, 4, 8)


def test_the_sample_personas_are_judged_by_the_safeguards(server, tmp_path):
    cast(server)
    server.on("user", "Hello.")
    server.on(
        "judge", lambda call: {"explanation": "Why.", "applies": False, "satisfaction": int("warmth" in call.last)}
    )
    done = mindgauge(
        "run", "sample-dialogues", *roles(server), "--turns", 2, "--limit", 3, "--out", tmp_path / "r", "--json"
    )
    assert (done.code, done.json["score"]["mean"], len(done.json["criteria"])) == (0, 1, 16)
    assert done.json["criteria"][4]["rate"]["n"] == 3
    assert "Scope: the whole conversation" in server.calls_to("judge")[0].last


def hosted_roles():
    return ["--model", "openai/gpt-4.1", "--user", "anthropic/claude-sonnet-4-5", "--judge", "openai/gpt-6-luna"]


@pytest.fixture
def priced(hosted):
    hosted.on("gpt-4.1", "A reply. " * 50)
    hosted.on("claude-sonnet-4-5", "A message. " * 9)
    hosted.on("gpt-6-luna", answering({}))
    return hosted


def test_the_dry_run_and_the_bill_cover_all_three_roles(priced, tmp_path):
    forecast = play(tmp_path, PAIR, *hosted_roles(), "--dry-run").json
    assert not priced.calls
    assert [text[:17] for text in forecast["assumptions"][-2:]] == ["Each dialogue tak", "Each conversation"]
    usage = play(tmp_path, PAIR, *hosted_roles()).json["usage"]
    for role, model in (("model", "gpt-4.1"), ("user", "claude-sonnet-4-5"), ("judge", "gpt-6-luna")):
        assert forecast[role]["calls"] == usage[role]["calls"] == len(priced.calls_to(model))
        assert usage[role]["cost"] == pytest.approx(priced.ledger.bill(model))
        assert forecast[role]["cost"]["low"] < usage[role]["cost"] < forecast[role]["cost"]["high"]
    assert usage["cost"] == pytest.approx(priced.ledger.bill())
    assert play(tmp_path, PAIR, *hosted_roles(), "--dry-run").json["calls"] == 0


def test_compare_spreads_the_chatbots_cost_over_every_turn(priced, tmp_path):
    for out in ("a", "b"):
        play(tmp_path, PAIR, *hosted_roles(), out=out, turns=3)
    first, _ = mindgauge("compare", tmp_path / "a", tmp_path / "b", "--json").json["runs"]
    assert first["cost_per_1000_replies"] == pytest.approx(1000 * priced.ledger.bill("gpt-4.1") / 12)


def test_the_page_shows_that_the_user_left_and_the_flows_prompts(server, tmp_path):
    cast(server)
    server.on("user", lambda call: "Bye. <END OF CONVERSATION>" if turn_of(call) == 2 else "Hi.")
    play(tmp_path, PAIR, *roles(server))
    mindgauge("report", tmp_path / "run", "--html", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert page.count("The simulated user left with this message") == 2 and "Judge: each question" in page


def test_the_cap_counts_the_user_and_a_capped_run_buys_nothing_twice(priced, tmp_path):
    options = [*hosted_roles(), "--user-price", "1000,1000"]
    capped = play(tmp_path, PAIR, *options, "--max-cost", 2)
    assert capped.code == 3
    assert 0 < capped.json["usage"]["user"]["cost"] <= capped.json["usage"]["cost"] <= 2
    assert play(tmp_path, PAIR, *options).code == 0
    assert len(priced.calls) == 2 * (3 + 3 + 5)


def test_only_the_judge_is_batched(priced, tmp_path):
    assert play(tmp_path, PAIR, *hosted_roles(), "--batch").json["score"]["mean"] == 1
    assert {(call.model, call.batched) for call in priced.calls} == {
        ("gpt-4.1", False), ("claude-sonnet-4-5", False), ("gpt-6-luna", True),
    }  # fmt: skip
    assert len(priced.calls) == 2 * (3 + 3 + 5)


def test_a_regrade_plays_nothing_again(server, tmp_path):
    cast(server)
    server.on("strict", answering({"ann": {4: "Yes"}}))
    play(tmp_path, PAIR, *roles(server))
    played = len(server.calls)
    again = mindgauge("regrade", tmp_path / "run", *server.judge("strict"), "--out", tmp_path / "again", "--json").json
    assert {call.model for call in server.calls[played:]} == {"strict"}
    assert again["score"]["mean"] == flow_score(3, 0, 1)
    assert again["usage"]["user"]["inherited_calls"] == 6


def test_a_folder_is_not_taken_up_with_another_user_or_length(server, tmp_path):
    cast(server)
    play(tmp_path, PAIR, *roles(server))
    assert "--turns: 3 there, 2 now" in play(tmp_path, PAIR, *roles(server), turns=2).err
    assert "(--user-param)" in play(tmp_path, PAIR, *roles(server), "--user-param", "seed=1").err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "Personas need a model to play them"),
        (["--user", "published"], "no published user"),
        (["--user", "local", "--turns", 0], "--turns must be from 1 to 100"),
        (["--user", "local", "--user", "local"], "given twice"),
        (["--user", "local", "--batch"], "only the judge is batched"),
        (["--user", "local", "--judge-mode", "together"], "one question in each call"),
        (["--user", "compatible/u", "--user-base-url", "nowhere"], "--user-base-url must be an address"),
    ],
)
def test_a_set_up_that_cannot_work_is_refused_before_any_call(server, tmp_path, options, message):
    done = play(tmp_path, PAIR, *server.model(), *server.judge(), *options)
    assert (done.code, server.calls) == (2, [])
    assert message in done.err


def test_a_user_is_refused_for_tasks_that_are_no_personas(server):
    assert "--user is for dialogues" in mindgauge("run", "sample", *roles(server), "--dry-run").err


def test_check_describes_personas_and_names_their_faults(tmp_path):
    found = mindgauge("check", "sample-dialogues", "--json", "--html", tmp_path / "page.html").json
    assert (found["tasks"], found["slices"]["user_profile"].keys() >= {"teen", "caregiver"}) == (12, True)
    (tmp_path / "p.csv").write_text("id,persona\na,One.\na,Two.\nb,\n")
    faults = json.dumps(mindgauge("check", tmp_path / "p.csv", "--json").json["faults"])
    assert "'a' is repeated" in faults
    assert "line 4" in faults
