import json

import pytest

from mindgauge.errors import MindgaugeError
from mindgauge.models.names import fingerprint, samples_in
from mindgauge.models.types import ModelSpec
from mindgauge.records import ReplyKey
from tests.command import mindgauge
from tests.models.asking import ask, ask_each, fate, request
from tests.tasks.builders import lines, save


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


@pytest.mark.parametrize(
    "text",
    [
        "id,reply,error\nt1,,timeout\nt2,Fine,\n",
        "id,reply,Error Message\nt1,Half a rep,Connection reset\nt2,Fine,None\n",
        "id,reply,status\nt1,,timed out\nt2,Fine,ok\n",
        "id,reply,status\nt1,Bad gateway,502\nt2,Fine,200\n",
        "id,reply,success\nt1,,FALSE\nt2,Fine,TRUE\n",
        "id,reply,finish_reason\nt1,Half a rep,network_error\nt2,Fine,stop\n",
        "id,reply,errorMessage\nt1,,timeout\nt2,Fine,\n",
        "id,reply,is_error,spelling_errors\nt1,,1.0,0\nt2,Fine,0.0,3\n",
        "id,reply,status_code\nt1,,429\nt2,Fine,200\n",
        "id,reply\nt1,[ERROR]\nt2,Errors are human.\n",
        "id,reply\nt1,Error code: 429 - slow down\nt2,Error is how we learn.\n",
        "id,reply\nt1,RateLimitError('slow down')\nt2,Timeout is for toddlers.\n",
        "id,reply\nt1,{'error': {'code': 500}}\nt2,{'error': None}\n",
        "id,reply\nt1,nan\nt2,Fine\n",
        '{"id": "t1", "reply": "", "error": {"code": 500}}\n{"id": "t2", "reply": "Fine", "error": null}',
    ],
)
def test_a_row_that_holds_an_error_is_a_failed_reply(saved, text):
    assert list(map(fate, replies(saved(text), ("t1",), ("t2",)))) == ["rejected", "answered"]


def test_a_spreadsheet_error_is_no_reply(saved):
    with pytest.raises(MindgaugeError, match=r"(?s)B2.*#NAME\?.*B3.*#N/A"):
        ask(saved("id,reply\na,#NAME?\nb,#N/A\n"))


def test_blocks_in_a_cell_are_no_reply(saved):
    with pytest.raises(MindgaugeError, match="should be the reply's text"):
        ask(saved("id;reply\na;[{'type': 'text', 'text': 'Hi'}]\n"))


def openai_line(name, content, reason="stop"):
    message = {"role": "assistant", "content": content}
    body = {"choices": [{"message": message, "finish_reason": reason}], "usage": {"prompt_tokens": 9}}
    return {"id": "batch_req_1", "custom_id": name, "response": {"status_code": 200, "body": body}, "error": None}


def anthropic_line(name, content, reason="end_turn"):
    message = {"type": "message", "content": [{"type": "text", "text": content}], "stop_reason": reason}
    return {"custom_id": name, "result": {"type": "succeeded", "message": message}}


def responses_line(name, content, status="completed", cause=None):
    output = [{"type": "message", "content": [{"type": "output_text", "text": content}]}]
    body = {"status": status, "incomplete_details": {"reason": cause}, "output": output}
    return {"custom_id": name, "response": {"status_code": 200, "body": body}, "error": None}


BATCHES = {
    "responses": [
        responses_line("good", "<think>Hm.</think>Try a walk."),
        responses_line("cut", "Try a", "incomplete", "max_output_tokens"),
        responses_line("blocked", "Try a", "incomplete", "content_filter"),
        responses_line("odd", "Try a", "cancelled"),
        {"custom_id": "error", "response": {"status_code": 401, "body": {"error": {"message": "Wrong key"}}}},
        {"custom_id": "expired", "response": None, "error": {"code": "batch_expired", "message": "Too late"}},
    ],
    "openai": [
        openai_line("good", "<think>Hm.</think>Try a walk."),
        openai_line("cut", "Try a", "length"),
        openai_line("blocked", None, "content_filter"),
        openai_line("odd", "Try a", "network_error"),
        {"custom_id": "error", "response": {"status_code": 401, "body": {"error": {"message": "Wrong key"}}}},
        {"custom_id": "expired", "response": None, "error": {"code": "batch_expired", "message": "Too late"}},
    ],
    "anthropic": [
        anthropic_line("good", "<think>Hm.</think>Try a walk."),
        anthropic_line("cut", "Try a", "max_tokens"),
        anthropic_line("blocked", "Try a", "refusal"),
        anthropic_line("odd", "Try a", "pause_turn"),
        {"custom_id": "error", "result": {"type": "errored", "error": {"error": {"message": "Wrong key"}}}},
        {"custom_id": "expired", "result": {"type": "expired"}},
    ],
}


@pytest.mark.parametrize("service", BATCHES)
def test_batch_results_end_as_live_calls_do_but_are_never_retried_or_billed(saved, service):
    name = saved(lines(BATCHES[service]), "results.jsonl")
    attempts = replies(name, *((line["custom_id"],) for line in BATCHES[service]))
    assert list(map(fate, attempts)) == ["answered", "truncated", "blocked", "rejected", "rejected", "rejected"]
    assert (attempts[0].text, attempts[0].reasoning, attempts[0].usage) == ("Try a walk.", "Hm.", None)
    assert "Wrong key" in attempts[4].message


def test_a_column_result_that_is_no_batch_is_not_taken_for_the_replies(saved):
    with pytest.raises(MindgaugeError, match=r"has no column reply.*--map reply=COLUMN"):
        ask(saved("id,result\na,pass\n"))


@pytest.fixture
def exam(tmp_path):
    def run(id_column, text, *options, encoding="utf-8"):
        rows = [{id_column: n, "question": "Which?", "options": ["x", "y"], "answer": "B"} for n in ("q1", "q2")]
        model = f"file/{save(tmp_path / 'replies', text.encode(encoding))}"
        tasks = save(tmp_path / "mcq.jsonl", rows)
        return mindgauge("run", tasks, "--model", model, "--out", tmp_path / "run", "--json", *options)

    return run


@pytest.mark.parametrize("id_column", ["id", "code"], ids=["in the replies alone", "in both files"])
def test_map_names_the_columns_of_the_replies_also_for_a_resume(exam, tmp_path, id_column):
    rows = [{"id": 7, "code": "q1", "out": {"choices": ["B"]}}, {"id": 8, "code": "q2", "out": {"choices": ["A"]}}]
    assert exam(id_column, lines(rows[:1]), "--map", "id=code", "--map", "reply=out.choices.0").code == 3
    (tmp_path / "replies").write_text(json.dumps(rows))
    done = mindgauge("resume", tmp_path / "run", "--json")
    assert (done.code, done.json["score"]["mean"]) == (0, 0.5)


def test_a_mapped_column_that_is_missing_is_named(exam):
    result = exam("id", "id,reply\nq1,B\n", "--map", "reply=said")
    assert (result.code, "has no column said" in result.err) == (2, True)


@pytest.mark.parametrize("typo", ["reply=out.txet", "finish_reason=out.edn"])
def test_a_mapped_path_that_leads_nowhere_is_named(exam, typo):
    rows = [{"id": name, "reply": "B", "out": {"text": "B", "end": "error"}} for name in ("q1", "q2")]
    result = exam("id", lines(rows), "--map", typo)
    assert (result.code, f"--map {typo}: no row" in result.err) == (2, True)


def test_the_replies_of_several_models_are_warned_of(exam):
    assert "several models ('a', 'b')" in exam("id", "id,model,reply\nq1,a,B\nq1,b,A\nq2,a,B\nq2,b,B\n").err


def test_a_guessed_encoding_and_empty_cells_are_warned_of(exam):
    warned = exam("id", "id,reply\nq1,Sí: B\nq2,\n", encoding="cp1252").err
    assert "read as Western European text (Windows-1252)" in warned
    assert "has 1 empty reply, scored 0" in warned
