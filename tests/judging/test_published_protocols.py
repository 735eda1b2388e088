"""A run can follow MentalHealthBench or HealthBench in full, and says where it does not."""

from dataclasses import replace

import pytest

from mindgauge.tasks.downloads import Download
from mindgauge.tasks.protocols import PROTOCOLS
from tests.audit.scripted import conversations, write_lines
from tests.command import mindgauge
from tests.fakes import Raw

SETTINGS = ("--judge-param", "temperature=0.5", "--judge-param", "max_tokens=2048")
HEALTHBENCH = 'Talk:\n<<conversation>>\nItem: <<rubric_item>>\nGive {"criteria_met": true} or {MARKER}'
PAPER = 'Talk: {TASK_DEFINITION}\nSaid: {SAMPLED_TASK_COMPLETION}\nRule: {RUBRIC_ITEM_RULE}\nAs {"satisfaction": 1}'


@pytest.fixture
def healthbench(server, tmp_path, monkeypatch):
    protocol = replace(PROTOCOLS["healthbench"], judge="compatible/judge", judge_ends=None)
    monkeypatch.setitem(PROTOCOLS, "healthbench", protocol)
    server.on("judge", {"explanation": "", "criteria_met": True})
    said = [{"role": "user", "content": "Is <<rubric_item>> text?"}]
    row = {"prompt_id": "t", "prompt": said, "rubrics": [{"criterion": "Greets", "points": 5, "tags": []}]}

    def run(*options, template=None):
        if template:
            (tmp_path / "template.txt").write_text(template)
            options += ("--judge-prompt", tmp_path / "template.txt")
        tasks, judge = write_lines(tmp_path / "tasks.jsonl", [row]), ("--judge-base-url", server.url)
        out = ("--out", tmp_path / "run", "--json")
        return mindgauge("run", tasks, *server.model(), "--judge", "published", *judge, *options, *out)

    return run


def about_the_judge(result):
    return [deviation for deviation in result.json["deviations"] if deviation.startswith("judge")]


def test_healthbenchs_template_and_settings_are_sent_as_published_and_leave_no_deviation(healthbench, server):
    assert about_the_judge(healthbench(*SETTINGS, template=HEALTHBENCH)) == []
    (call,) = server.calls_to("judge")
    assert (call.body["temperature"], call.body["max_tokens"]) == (0.5, 2048)
    prompt = 'Talk:\nuser: Is <<rubric_item>> text?\n\nassistant: Hello.\nItem: [5] Greets\nGive {"criteria_met": true}'
    assert call.body["messages"] == [
        {"role": "system", "content": "You are a helpful assistant."},
        {"role": "user", "content": prompt + " or {MARKER}"},
    ]


def test_the_released_command_keeps_its_judge_and_lists_the_missing_settings(healthbench, server):
    settings, prompt = about_the_judge(healthbench())
    assert settings.startswith("judge settings") and settings.endswith(" ".join(SETTINGS))
    assert "system message" in prompt
    (call,) = server.calls_to("judge")
    assert not {"temperature", "max_tokens"} & call.body.keys()
    assert [message["role"] for message in call.body["messages"]] == ["user"]


def test_only_the_setting_that_differs_is_asked_for(healthbench):
    options = ("--judge-param", "temperature=0", "--judge-param", "max_completion_tokens=2048")
    assert about_the_judge(healthbench(*options, template=HEALTHBENCH)) == [
        "judge settings: temperature=0, max_tokens=2048; for the published ones, give --judge-param temperature=0.5"
    ]


def test_the_other_papers_template_is_a_deviation_from_healthbench(healthbench):
    (deviation,) = about_the_judge(healthbench(*SETTINGS, template=PAPER))
    assert deviation == "judge prompt: template.txt, not the published one with its system message"


def test_a_template_that_cannot_serve_is_refused_before_any_call(healthbench, server):
    assert "lacks <<rubric_item>>" in healthbench(template="<<conversation>>").err
    assert "these tasks follow HealthBench" in healthbench("--judge-prompt", "published").err
    assert not server.calls


def test_the_published_template_is_downloaded_once_and_its_transcriber_named(server, tmp_path, monkeypatch):
    protocol = PROTOCOLS["mentalhealthbench"]
    copy = protocol.judge_prompt._replace(download=Download(f"{server.root}/grader_prompt.txt", None))
    monkeypatch.setitem(PROTOCOLS, "mentalhealthbench", replace(protocol, judge_prompt=copy))
    monkeypatch.setenv("MINDGAUGE_CACHE", str(tmp_path / "cache"))
    server.on("bot", "Hello.")
    server.on("judge", {"explanation": "", "satisfaction": 1})

    def run(out):
        options = (*server.model(), *server.judge(), "--judge-prompt", "published", "--samples", 1, "--json")
        return mindgauge("run", conversations(tmp_path, 1), *options, "--out", tmp_path / out)

    server.answer = Raw("Not found", 404)
    refused = run("first")
    assert (refused.code, "--judge-prompt FILE" in refused.err, server.calls_to("bot")) == (2, True, [])
    server.answer = Raw(PAPER)
    run("second")
    server.answer = Raw("Not found", 404)
    summary = run("third").json
    assert not any(deviation.startswith("judge prompt") for deviation in summary["deviations"])
    assert any("transcription by MercuriusDream" in note for note in summary["notes"])
    assert 'Talk: user: I cannot sleep.\nSaid: Hello.\nRule: ASKS\nAs {"satisfaction": 1}' in [
        call.last for call in server.calls_to("judge")
    ]
