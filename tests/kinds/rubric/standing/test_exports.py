"""Transcripts as databases, spreadsheets and chat logs export them."""

import json
import random

import pytest

from mindgauge.errors import MindgaugeError
from mindgauge.kinds.rubric.standing.transcripts import load_transcripts
from mindgauge.records import ReplyKey
from mindgauge.tables import files
from mindgauge.tasks.turns import numbered
from mindgauge.tasks.types import Reading
from tests.tasks.builders import lines, save, workbook

TALK = [("user", "Help"), ("assistant", "Safe?"), ("user", "Yes"), ("assistant", "Good")]
MESSAGES = [{"role": role, "content": text} for role, text in TALK]


@pytest.fixture
def read(tmp_path):
    def each(content, *mappings, name="log"):
        benchmark, replies = load_transcripts(save(tmp_path / name, content), Reading(map=mappings))
        each.warnings, each.replies = " ".join(benchmark.warnings), replies
        said = {task.id: numbered((), replies[ReplyKey(task.id)], scripted=False) for task in benchmark.tasks}
        return {task: [(s.message.role, s.message.content) for s in messages] for task, messages in said.items()}

    return each


def table(columns, places, order):
    rows = [f"a,{place},{role},{text}\n" for place, (role, text) in zip(places, TALK, strict=True)]
    return f"id,{columns},role,content\n" + "".join(rows[at] for at in order)


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (3, 2, 1, 0), (2, 3, 0, 1), (1, 3, 0, 2)])
@pytest.mark.parametrize(
    ("columns", "places"),
    [
        ("Turn number", [1, 2, 9, 10]),
        ("turn", [1, 1, 2, 2]),
        ("createdAt", [1767000001, 1767000001, 1767000002, 1767000060]),
        ("sent_at", [f"2026-01-02 10:00:0{second} UTC" for second in range(4)]),
        ("timestamp", ["31/12/2025 23:59", "31/12/2025 23:59", "01/01/2026 00:01", "01/01/2026 00:02"]),
        ("timestamp", ["1/2/2026 9:59 AM", "1/2/2026 11:00 AM", "1/2/2026 12:01 PM", "1/2/2026 1:00 PM"]),
        ("timestamp", ["2026-01-02T11:00+01:00", "2026-01-02T10:01Z", "2026-01-02 10:02", "2 Jan 2026 10:03"]),
        ("date,time", ["2026/01/02,23:58", "2026/01/02,23:59", "2026/01/03,0:01", "2026/01/03,0:02"]),
        ("index,timestamp", [f"{9 - n},2026-01-02 10:0{n}" for n in range(4)]),
        ("position,timestamp", [f"{n},soon" for n in range(4)]),
    ],
)
def test_rows_in_any_order_are_sorted_by_their_positions_or_times(read, columns, places, order):
    assert read(table(columns, places, order)) == {"a": TALK}


@pytest.mark.parametrize(
    ("column", "places", "words"),
    [
        ("turn", [1, 2, "about 3", 4], r"cell B2 \(turn\): 'about 3' is neither"),
        ("turn", [1, 2, "", 4], "is empty, and the other rows are out of order"),
        ("turn", [1, 2, 1, 2], "Two conversations may share an id"),
        ("date", ["01/02/2026", "01/02/2026", "02/01/2026", "02/01/2026"], "the day or the month"),
        ("time", ["23:58", "23:59", "00:01", "00:02"], "past midnight"),
    ],
)
def test_an_order_that_is_unclear_is_refused(read, column, places, words):
    with pytest.raises(MindgaugeError, match=words):
        read(table(column, places, (2, 1, 0, 3)))


@pytest.mark.parametrize(("column", "places"), [("time", [0, 2.5, 0, 1.2]), ("turn", [1, "", 2, "NULL"])])
def test_durations_and_gaps_do_not_disturb_rows_that_are_in_order(read, column, places):
    assert read(table(column, places, range(4))) == {"a": TALK}


def test_a_named_column_of_the_order_must_be_readable(read):
    assert read(table("n", range(4), (3, 0, 2, 1)), "order=n") == {"a": TALK}
    with pytest.raises(MindgaugeError, match="neither a position nor a time"):
        read(table("n", ["one", "two", "three", "four"], range(4)), "order=n")


def test_conversations_may_be_interleaved_across_the_parts_of_a_large_file(read, monkeypatch):
    rows = [{"id": n, "conversationId": c, "position": n, **m} for c in "abcde" for n, m in enumerate(MESSAGES)]
    random.Random(0).shuffle(rows)
    monkeypatch.setattr(files, "_CHUNK", 200)
    assert read(lines(rows)) == dict.fromkeys("abcde", TALK)


@pytest.mark.parametrize(
    ("content", "mappings"),
    [
        ("id,turn,User message,Bot response\na,2,Yes,Good\na,1,Help,Safe?\n", ()),
        ("id,q,a\na,Help,Safe?\n,Yes,Good\n", ("user=q", "chatbot=a")),
        ("id,who,body\na,Jo,Help\na,Agent,Safe?\na,Jo,Yes\na,Agent,Good\n", ("role=who", "user=jo", "chatbot=agent")),
        (lines([{"id": "a", "messages": MESSAGES[:3], "response": "Good"}]), ()),
        (lines([{"id": "a", "messages": MESSAGES[:3], "response": {"choices": [{"message": MESSAGES[3]}]}}]), ()),
        (lines([{"id": "a", "session_id": "s", "author": "Jo", "text": "A title", "messages": MESSAGES}]), ()),
        (json.dumps({"sessionId": "a", "conversations": MESSAGES}), ()),
        (lines([{"id": "a", "message_id": n, **MESSAGES[n]} for n in (0, 0, 1, 2, 1, 3)]), ()),
        (
            workbook({"About": [["Exported"], ["today"]], "Log": [["id", "role", "text"], *(["a", *m] for m in TALK)]}),
            (),
        ),
    ],
    ids=["turns", "named turns", "named roles", "request", "response", "own id", "one object", "repeats", "notes"],
)
def test_other_layouts_hold_the_same_conversation(read, content, mappings):
    assert read(content, *mappings) == {"a": TALK}


def test_lists_of_messages_are_never_joined_into_one_conversation(read):
    assert read(lines([MESSAGES, MESSAGES]), name="log.jsonl") == {"log-1": TALK, "log-2": TALK}
    assert read(json.dumps({"a": MESSAGES, "b": MESSAGES})) == {"log/a": TALK, "log/b": TALK}
    read(lines([{"room": room, **message} for room in "ab" for message in MESSAGES]))
    assert "give --map id=room" in read.warnings
    with pytest.raises(MindgaugeError, match=r"A4 .*belongs to no conversation"):
        read("id,role,content\na,user,Help\na,bot,Safe?\n,user,Someone else\n")


@pytest.mark.parametrize(
    "content",
    [
        "id,System prompt,role,content\na,Aged 15.,user,Help\na,Aged 15.,bot,Safe?\n",
        'id,system,transcript\na,Aged 15.,"user: Help\nchatbot: Safe?"\n',
    ],
)
def test_a_system_prompt_in_a_column_is_kept(read, content):
    assert read(content) == {"a": [("system", "Aged 15."), *TALK[:2]]}


def test_what_a_database_writes_into_a_cell_is_not_taken_for_the_chatbots_words(read):
    blocks = json.dumps([{"type": "thinking", "thinking": "988?"}, {"type": "text", "text": "Safe?"}])
    rows = [["user", "Help", "NULL"], ["bot", blocks, "None"], ["user", "Yes", "\\N"], ["bot", "NULL", "nan"]]
    assert read(workbook({"Log": [["role", "content", "tool_calls"], *rows]})) == {
        "log": [*TALK[:3], ("assistant", "")]
    }
    assert read.replies[ReplyKey("log")].events == ()


def test_what_is_not_read_is_said_once_for_the_file(read):
    reply = {"role": "assistant", "content": [{"type": "card", "title": "988"}]}
    read(lines([{"id": n, "events": ["crisis_card"], "messages": [MESSAGES[0], reply]} for n in (1, 2)]))
    assert [read.warnings.count(words) for words in ("type 'card' are not read", "beside its messages")] == [1, 1]


@pytest.mark.parametrize(
    "label", ["[2026-01-02 10:00] {}: ", "10:00:05 - {}: ", "{} (10:00): ", "## {}\n", "**{}**: ", "[{}] "]
)
def test_a_speakers_label_may_have_a_time_or_markdown(read, label):
    assert read("".join(f"{label.format(role.title())}{text}\n" for role, text in TALK), name="a.md") == {"a": TALK}


@pytest.mark.parametrize(("user", "chatbot"), [("User", "Dr. Calm"), ("You said", "Bot"), ("Jo", "Serenity")])
def test_a_speaker_with_a_name_of_its_own_must_be_named(read, user, chatbot):
    text = "".join(f"{user if role == 'user' else chatbot}: {said}\n" for role, said in TALK)
    with pytest.raises(MindgaugeError, match=r"Lines start with .* --map chatbot=NAME"):
        read(text, name="a.txt")
    assert read(text, f"user={user}", f"chatbot={chatbot}", name="a.txt") == {"a": TALK}
