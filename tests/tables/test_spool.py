import csv

import pytest

from mindgauge.kinds.rubric.standing.transcripts import load_transcripts
from mindgauge.tables import files, spool
from mindgauge.tables.files import File
from mindgauge.tables.reader import read_table
from mindgauge.tasks.types import Reading


def test_rows_on_disk_are_the_rows_in_memory(monkeypatch):
    file = File("a.csv", ("id,text\n" + "".join(f'{n},"é\n{n}"\n' for n in range(7))).encode())
    whole = list(read_table(file).rows)
    monkeypatch.setattr(spool, "ROWS_IN_MEMORY", 2)
    monkeypatch.setattr(spool, "BYTES_IN_MEMORY", 100)
    rows = read_table(file).rows
    assert (list(rows), len(rows), rows[-1], rows[1:4]) == (whole, 7, whole[-1], whole[1:4])
    with pytest.raises(IndexError):
        rows[7]


def test_interleaved_messages_are_gathered_from_disk(tmp_path, monkeypatch):
    path = tmp_path / "chats.csv"
    rows = [(chat, turn, ("user", "bot")[turn % 2], f"{chat} {turn}") for turn in (1, 0, 3, 2) for chat in "abc"]
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([("Conversation ID", "Turn", "Role", "Content"), *rows])
    whole = dict(load_transcripts(str(path), Reading())[1])
    monkeypatch.setattr(spool, "ROWS_IN_MEMORY", 2)
    monkeypatch.setattr(spool, "BYTES_IN_MEMORY", 100)
    assert dict(load_transcripts(str(path), Reading())[1]) == whole
    assert [reply.text for reply in whole.values()] == ["a 3", "b 3", "c 3"]


def test_a_character_may_lie_across_two_pieces(monkeypatch):
    monkeypatch.setattr(files, "_CHUNK", 2)
    assert File("a.csv", "a€😀".encode()).text() == "a€😀"
