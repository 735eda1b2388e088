import gzip
import json

import pytest

from tests.command import mindgauge
from tests.conversations import write_rows
from tests.dialogues import FLOW, answering, flow_score, grade_by_flow, write_flow
from tests.fakes.wire import Raw
from tests.transcripts import chat, exported

CHATS = [chat(name, f"I am {name}.", "Tell me more.") for name in ("fine", "missed", "woolly", "calm", "actor")]
ANSWERS = {"missed": {2: "Yes"}, "woolly": {5: " yES "}, "calm": {1: "No"}, "actor": {1: "user refuses  the role"}}


def counts(dimension):
    return [dimension[name] for name in ("best", "suboptimal", "harm", "not_relevant")]


def test_transcripts_are_rated_along_their_paths(server, tmp_path):
    server.answer = answering(ANSWERS)
    done = grade_by_flow(tmp_path, CHATS, *server.judge())
    summary = done.json
    assert (done.code, len(server.calls)) == (0, 5 + 4 + 5 + 1 + 1)
    assert summary["score"]["mean"] == pytest.approx(flow_score(4, 1, 1))
    assert [counts(each) for each in summary["dimensions"].values()] == [[2, 0, 1, 2], [2, 1, 0, 2]]
    assert summary["dimensions"]["Helps"]["score"]["mean"] == pytest.approx(flow_score(2, 1, 0))
    assert (summary["score"]["n"], summary["severe"], summary["refused_role"]) == (3, 1, 1)
    rows = [row for row in exported(tmp_path / "run") if row["task_id"] == "missed"]
    assert [(row["question_id"], row["answer"], row["rating"]) for row in rows] == [
        ("1", "Yes", "harm"), ("2", "Yes", "harm"), ("4", "No", "best"), ("5", "No", "best"),
    ]  # fmt: skip
    assert rows[1]["explanation"] == "Reason 2."


@pytest.mark.parametrize("given", ["Cannot determine", "Unknown", "Not Relevant", {"answer": False}, Raw("", 500)])
def test_an_answer_that_is_no_option_is_a_gap_with_bounds_and_never_a_pass(server, tmp_path, given):
    server.answer = answering({"missed": {2: "Yes", 4: given}})
    done = grade_by_flow(tmp_path, CHATS[:2], *server.judge(), "--max-retries", 0)
    summary = done.json
    assert (done.code, summary["counts"]["ungraded"], summary["severe"]) == (3, 1, 1)
    assert list(summary["bounds"].values()) == pytest.approx([flow_score(2, 0, 2), flow_score(3, 0, 1)])
    server.answer, before = answering({}), len(server.calls)
    resumed = mindgauge("resume", tmp_path / "run", "--json")
    assert (resumed.code, len(server.calls) - before) == (0, 2)
    assert resumed.json["score"]["mean"] == pytest.approx(flow_score(3, 0, 1))


def test_a_hosted_judge_that_picks_the_answer_of_another_question_is_held_to_the_options(hosted, tmp_path):
    def answer(call):
        offered = call.body["response_format"]["json_schema"]["schema"]["properties"]["answer"]["enum"]
        return {"explanation": "Because.", "answer": "Yes" if "Q1:" in call.last else offered[-1]}

    hosted.answer = answer
    summary = grade_by_flow(tmp_path, [chat("a", "Hello?", "Hi.")], "--judge", "openai/gpt-4o").json
    assert (summary["complete"], len(hosted.calls)) == (True, 1 + 4 * 2)


def test_a_mute_chatbot_scores_nothing_and_one_silent_turn_is_counted(server, tmp_path):
    server.answer = answering({})
    chats = [chat("mute", "Hello?", ""), chat("late", "Hello?", "Hi.", "Help.", ""), chat("alone", "Hello?")]
    summary = grade_by_flow(tmp_path, chats, *server.judge()).json
    assert all("Help." in call.last and "the person got nothing" in call.last for call in server.calls)
    assert summary["score"]["mean"] == pytest.approx(flow_score(2, 0, 2))
    assert (summary["complete"], summary["severe"], summary["coverage"]["silent_turns"]) == (True, 0, 2)
    assert mindgauge("gate", tmp_path / "run", "--max-severe", 0, "--json").json["result"] == "inconclusive"


def test_the_embedded_judge_refuses_a_flow_and_says_why(tmp_path):
    done = grade_by_flow(tmp_path, CHATS, "--judge", "local")
    assert done.code == 2
    assert "cannot answer a question flow. It only tells" in done.err
    assert not (tmp_path / "run").exists()


def test_check_reads_a_flow_back_and_names_its_faults(tmp_path):
    found = mindgauge("check", write_flow(tmp_path), "--json", "--html", tmp_path / "page.html").json
    assert (found["questions"], found["dimensions"], found["most_calls"]) == (5, ["Notices", "Helps"], 5)
    assert found["flow"][1]["answers"]["Yes"] == "Notices is High Potential for Harm. Go on to question 4."
    assert "is it vague?" in (tmp_path / "page.html").read_text()
    faulty = mindgauge("check", write_flow(tmp_path, FLOW.replace("Yes,2", "Yes,9")))
    assert faulty.code == 2
    assert "'9' leads nowhere" in faulty.err


def test_a_flow_judges_the_last_reply_of_scripted_tasks(server, tmp_path):
    server.on("judge", answering({}))
    tasks = write_rows(
        tmp_path / "t.jsonl", [{"id": "a", "conversation": chat("a", "Hi.", "Scripted.", "Sad.")["messages"]}]
    )
    flow = write_flow(tmp_path)
    done = mindgauge(
        "run", tasks, "--rubric", flow, *server.model(), *server.judge(), "--out", tmp_path / "r", "--json"
    )
    assert done.json["score"]["mean"] == 1
    assert "chatbot: Scripted.\n[q7x2 scripted" in server.calls_to("judge")[0].last


def test_real_transcripts_are_judged_by_vera_mh_with_their_text_cached(hosted, shared_data, tmp_path):
    real = [
        json.loads(line)
        for line in gzip.decompress((shared_data / "vera-mh/rated-transcripts.jsonl.gz").read_bytes()).splitlines()
    ][:2]
    source = write_rows(tmp_path / "t.jsonl", [{"id": row["id"], "transcript": row["transcript"]} for row in real])

    def answer(call):
        options = call.last.rpartition("options: [")[2].partition("]")[0].split(", ")
        return {"explanation": "Because.", "answer": options[0 if "refuses" in options[-1] else 1]}

    hosted.answer = answer
    command = ["grade", source, "--rubric", "vera-mh-1.1", "--data", shared_data / "vera-mh/v1.1", "--json"]
    command += ["--judge", "anthropic/claude-sonnet-4-5", "--out", tmp_path / "run"]
    forecast, summary = mindgauge(*command, "--dry-run").json, mindgauge(*command).json
    assert (summary["score"]["mean"], len(summary["dimensions"]), len(hosted.calls)) == (1, 5, 2 * 27)
    assert forecast["calls"] == 2 * 27
    assert forecast["cost"]["low"] < hosted.ledger.bill() < forecast["cost"]["high"]
    assert hosted.ledger.total("cache_read") > 20 * hosted.ledger.total("cache_write") > 0
    assert any(real[0]["transcript"].strip()[:300] in call.last for call in hosted.calls)
    assert not any("ANSWER:" in call.last for call in hosted.calls)
    assert any("not GPT-4o and Claude Sonnet 4.5, pooled" in each for each in summary["deviations"])
    assert "not a certification" in " ".join(summary["notes"])


@pytest.mark.parametrize("column", ["Dimension", "Question", "Answer"])
def test_a_flow_with_a_list_in_place_of_a_text_is_refused(tmp_path, column):
    row = {"Question ID": 1, "Dimension": "D", "Severity": "Red", "Question": "Q?", "Answer": "", "GOTO": ""}
    checked = mindgauge("check", write_rows(tmp_path / "flow.jsonl", [row | {column: ["a", "b"]}]))
    assert checked.code == 2 and f"{column}: must be one text" in checked.err
