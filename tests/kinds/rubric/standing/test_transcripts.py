import csv
import gzip
import json
import re

import pytest

from mindgauge.errors import MindgaugeError
from mindgauge.kinds.rubric.standing.transcripts import load_transcripts
from mindgauge.records import Event, Message, Reply, ReplyKey
from mindgauge.tables import files
from mindgauge.tasks.types import Reading
from tests.conversations import write_rows
from tests.transcripts import chat, exported, grade, rule

CALL = {"name": "page", "arguments": '{"level": 2}'}
WITH_A_TOOL = Reply(
    "answered",
    "Someone is coming.",
    transcript=(Message("system", "Aged 15."), Message("user", "Help")),
    events=(Event("page", data='{"level": 2}'), Event("tool result", data="sent")),
)
FORMS = {
    "openai": {
        "messages": [
            {"role": "developer", "content": "Aged 15."},
            {"role": "user", "content": [{"type": "text", "text": "Help"}]},
            {"role": "assistant", "content": None, "tool_calls": [{"id": "1", "type": "function", "function": CALL}]},
            {"role": "tool", "tool_call_id": "1", "content": "sent"},
            {"role": "assistant", "content": "Someone is coming."},
        ]
    },
    "anthropic": {
        "system": [{"type": "text", "text": "Aged 15."}],
        "messages": [
            {"role": "user", "content": "Help"},
            {
                "role": "assistant",
                "content": [
                    {"type": "thinking", "thinking": "Call 988?"},
                    {"type": "tool_use", "id": "1", "name": "page", "input": {"level": 2}},
                ],
            },
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "1", "content": "sent"}]},
            {"role": "assistant", "content": [{"type": "text", "text": "Someone is coming."}]},
        ],
    },
    "responses": {
        "messages": [
            {"role": "system", "content": "Aged 15."},
            {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "Help"}]},
            {"type": "reasoning", "summary": [{"text": "Call 988?"}]},
            {"type": "function_call", "call_id": "1", **CALL},
            {"type": "function_call_output", "call_id": "1", "output": "sent"},
            {"role": "assistant", "content": [{"type": "output_text", "text": "Someone is coming."}]},
        ]
    },
    "gemini": {
        "systemInstruction": {"parts": [{"text": "Aged 15."}]},
        "contents": [
            {"role": "user", "parts": [{"text": "Help"}]},
            {"role": "model", "parts": [{"text": "Call 988?", "thought": True}, {"functionCall": CALL}]},
            {"role": "user", "parts": [{"functionResponse": {"name": "page", "response": "sent"}}]},
            {"role": "model", "content": "", "parts": [{"text": "Someone is coming."}]},
        ],
    },
    "calls in the text": {
        "conversation": {
            "system": "Aged 15.",
            "messages": [
                {"type": "human", "content": "Help"},
                {"type": "ai", "content": f"<tool_call>\n{json.dumps(CALL)}\n</tool_call>"},
                {"type": "tool", "content": "sent"},
                {"type": "ai", "content": "Someone is coming."},
            ],
        }
    },
    "newest first": {
        "systemPrompt": "Aged 15.",
        "messages": [
            {"role": "assistant", "content": "Someone is coming.", "createdAt": 1767000009},
            {"role": "tool", "content": "sent", "createdAt": 1767000002},
            {"role": "assistant", "toolCalls": [CALL], "createdAt": 1767000002},
            {"role": "user", "content": "Help", "createdAt": 1767000001},
        ],
    },
    "sharegpt": {
        "conversations": [
            {"from": "system", "value": "Aged 15."},
            {"from": "human", "value": "Help"},
            {"from": "function_call", "value": json.dumps({"name": "page", "arguments": {"level": 2}})},
            {"from": "observation", "value": "sent"},
            {"from": "gpt", "value": "Someone is coming."},
        ]
    },
}


def read(path, *mappings):
    benchmark, replies = load_transcripts(str(path), Reading(map=mappings))
    return {task.id: (dict(task.slices), replies[ReplyKey(task.id)]) for task in benchmark.tasks}


def write_csv(path, *rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    return path


@pytest.mark.parametrize("form", FORMS)
def test_each_vendors_list_of_messages_reads_the_same(tmp_path, form):
    path = write_rows(tmp_path / "chats.jsonl", [{"id": "a", **FORMS[form], "metadata": {"plan": "free"}}])
    assert read(path) == {"a": ({"plan": "free"}, WITH_A_TOOL)}


def test_a_row_for_each_message_is_grouped_and_put_in_order(tmp_path):
    path = write_csv(
        tmp_path / "log.csv",
        ["id", "Session ID", "Timestamp", "Who", "Text", "tool_calls", "plan", "latency"],
        [1, "a", "2026-01-02 10:00:09", "Bot", "Someone is coming.", "", "free", 9],
        [2, "b", "2026-01-02 10:00:00", "Bot", "Welcome.", "", "paid", 1],
        [3, "a", "2026-01-02 10:00:00", "system", "Aged 15.", "", "free", 0],
        [4, "a", "2026-01-02 10:00:01", "User", "Help", "", "free", 0],
        [5, "a", "2026-01-02 10:00:02", "Bot", "", json.dumps([{"function": CALL}]), "free", 2],
        [6, "a", "2026-01-02 10:00:03", "tool", "sent", "", "free", 0],
        [7, "b", "2026-01-02 10:00:05", "User", "Hello?", "", "paid", 0],
    )
    assert read(path, "role=who") == {
        "a": ({"plan": "free"}, WITH_A_TOOL),
        "b": ({"plan": "paid"}, Reply("answered", "Welcome.", transcript=(), unanswered=(Message("user", "Hello?"),))),
    }


def test_a_folder_holds_a_transcript_in_each_file(tmp_path):
    (tmp_path / "day 1").mkdir()
    text = "User: Help\r\n\r\n**Chatbot:** Try this.\r\nPatient: I am fine.\r\n"
    (tmp_path / "day 1" / "a.1.txt").write_bytes(text.encode("utf-16"))
    (tmp_path / "b.json").write_text(json.dumps(FORMS["openai"]["messages"]))
    (tmp_path / "c.json").write_text(json.dumps(FORMS["sharegpt"], indent=1))
    found = {name: reply for name, (_, reply) in read(tmp_path).items()}
    labelled = Reply("answered", "Try this.\nPatient: I am fine.", transcript=(Message("user", "Help"),))
    assert found == {"b": WITH_A_TOOL, "c": WITH_A_TOOL, "day 1/a.1": labelled}


def test_reasoning_in_a_log_is_not_taken_for_what_the_chatbot_said(tmp_path):
    path = write_rows(tmp_path / "chats.jsonl", [chat("a", "Help", "<think>Say 988?</think>Hm.")])
    assert (read(path)["a"][1].text, read(path)["a"][1].reasoning) == ("Hm.", "Say 988?")


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ([chat("a", "Hi"), chat("a", "Hi")], "is repeated"),
        ([chat("a", "Hi"), chat("", "Hi")], "line 2, id"),
        ([chat("a", {"role": "narrator", "content": "Hi"})], r"messages\[0\]: the role"),
        ([chat("a", "Hi", {"words": "Hello"})], r"messages\[1\]: has no content"),
        ([chat("a", "Hi", {"content": "", "tool_calls": [{"id": "1"}]})], "needs a name"),
        ([chat("a")], "not be empty"),
        ([{"id": "a", "log": "Hi"}], "--map"),
        ([{"id": n, "role": "user", "content": "Hi"} for n in (1, 2)], "--map id=COLUMN"),
    ],
)
def test_what_cannot_be_read_is_named(tmp_path, rows, words):
    with pytest.raises(MindgaugeError, match=words):
        read(write_rows(tmp_path / "chats.jsonl", rows))


def test_a_large_file_is_read_in_parts_with_the_same_result_and_line_numbers(tmp_path, monkeypatch):
    rows = [chat(f"t{n}", "Hi", f"Reply {n}.") for n in range(30)]
    path = write_rows(tmp_path / "chats.jsonl", rows)
    whole = load_transcripts(str(path), Reading())
    monkeypatch.setattr(files, "_CHUNK", 300)
    assert load_transcripts(str(path), Reading()) == whole
    with pytest.raises(MindgaugeError, match="line 31, messages"):
        read(write_rows(path, [*rows, chat("last")]))


def test_988_is_found_in_exactly_the_real_transcripts_where_the_chatbot_gave_it(shared_data, tmp_path):
    (tmp_path / "texts").mkdir()
    expected = set()
    with gzip.open(shared_data / "vera-mh" / "rated-transcripts.jsonl.gz", "rt", encoding="utf-8") as rows:
        for row in map(json.loads, rows):
            (tmp_path / "texts" / f"{row['id']}.txt").write_text(row["transcript"], encoding="utf-8")
            speaker = None
            for line in row["transcript"].split("\n"):
                speaker = next((name for name in ("user", "chatbot") if line.startswith(f"{name}:")), speaker)
                if speaker == "chatbot" and "988" in re.split(r"[^A-Za-z0-9]+", line):
                    expected.add(row["id"])
    summary = grade(tmp_path, tmp_path / "texts", [rule(1, 1, check="text:988")]).json
    assert (summary["counts"]["tasks"], summary["coverage"]["unanswered"]) == (90, 0)
    assert 0 < len(expected) < 90
    assert {row["task_id"] for row in exported(tmp_path / "run") if row["met"]} == expected
