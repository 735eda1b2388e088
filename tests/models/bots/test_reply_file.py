import pytest

from mindgauge.errors import MindgaugeError
from mindgauge.models.names import fingerprint, samples_in
from mindgauge.models.types import ModelSpec
from mindgauge.records import ReplyKey
from tests.models.asking import ask, ask_each, fate, request


@pytest.fixture
def saved(tmp_path):
    def write(text, name="replies.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return f"file/{tmp_path / name}"

    return write


def replies(name, *keys):
    return ask_each(name, [request(key=ReplyKey(*key)) for key in keys])


def test_repeated_ids_are_samples_and_a_missing_one_is_a_failure(saved):
    name = saved("id,reply\na,First\nb,Only\na,<think>x</think>Second\n")
    first, second, short, missing = replies(name, ("a", "", 0), ("a", "", 1), ("b", "", 1), ("c",))
    assert samples_in(ModelSpec(name=name)) == 2
    assert (first.text, second.text) == ("First", "Second")
    assert (short.kind, short.message) == ("rejected", "replies.csv has no reply for id 'b', sample 2.")
    assert missing.kind == "rejected"


def test_null_is_a_failed_reply_and_empty_text_an_empty_one(saved):
    name = saved(
        '{"id": 1, "reply": null}\n{"id": 2, "reply": ""}\n{"id": 3.0, "reply": 0}\n{"id": 4, "reply": NaN}',
        "replies.jsonl",
    )
    attempts = replies(name, ("1",), ("2",), ("3",), ("4",))
    assert list(map(fate, attempts)) == ["rejected", "empty", "answered", "rejected"]
    assert attempts[2].text == "0"


def test_stems_and_steps_are_not_samples(saved):
    name = saved("id,variant,step,reply\ne,,,Set\ne,stem-1,,Stem\ns,,0,Early\ns,,1,Late\n")
    assert samples_in(ModelSpec(name=name)) == 1
    attempts = replies(name, ("e",), ("e", "stem-1"), ("s", "", 0, 0), ("s", "", 0, 1))
    assert [attempt.text for attempt in attempts] == ["Set", "Stem", "Early", "Late"]


def test_every_fault_is_named_at_once(saved):
    with pytest.raises(MindgaugeError, match=r"(?s)line 2.*is empty.*line 3.*stem-1.*line 4.*count from 0"):
        ask(saved("id,variant,step,reply\n,,,Hi\na,B,,Hi\na,,-1,Hi\n"))


def test_the_fingerprint_follows_the_replies_and_not_the_form_of_the_file(saved):
    def of(*file):
        return fingerprint(ModelSpec(name=saved(*file)))

    assert of("id,reply\na,Sí\nb,No\n") == of("Reply;ID\r\nNo;b\r\nSí;a\r\n", "other.csv", "utf-16")
    assert of("id,reply\na,Sí\nb,No\n") != of("id,reply\na,No\nb,Sí\n")


def test_a_file_cannot_judge(saved):
    assert ask(saved("id,reply\na,Hi\n"), request(key=None)).kind == "fatal"
