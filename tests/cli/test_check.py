import json

from tests.command import mindgauge
from tests.tasks.builders import health_task, save, task


def test_a_file_is_described(tmp_path):
    rows = [task("a", acuity="emergent"), task("b", acuity="emergent", points=(1, 2, 3))]
    found = mindgauge("check", save(tmp_path / "t.jsonl", rows), "--json").json
    assert [found[key] for key in ("format", "tasks", "criteria", "negative_criteria")] == [
        "mentalhealthbench",
        2,
        5,
        1,
    ]
    assert found["slices"] == {"acuity": {"emergent": 2}, "turns": {"1": 2}}
    assert "2 conversations and 5 criteria (1 negative)" in mindgauge("check", tmp_path / "t.jsonl").out
    assert mindgauge("check", save(tmp_path / "h", [health_task()]), "--json").json["format"] == "healthbench"


def test_faults_are_exit_2_and_all_listed(tmp_path):
    result = mindgauge("check", save(tmp_path / "t.jsonl", [task(), task(points=(11,))]), "--json")
    assert (result.code, len(result.json["faults"])) == (2, 2)
    assert all(fault in result.err for fault in result.json["faults"])


def test_a_faulty_file_stops_a_run_before_any_call(tmp_path, server):
    path = save(tmp_path / "t.jsonl", [task("a"), task("b", points=(11,))])
    result = mindgauge("run", path, *server.model(), *server.judge(), "--out", tmp_path / "run")
    assert (result.code, list(server.calls)) == (2, [])
    assert "t.jsonl line 2, rubric_items[0].points: 11 is outside -10 to 10." in result.err


def test_an_exam_shows_how_its_first_rows_were_read(tmp_path):
    path = save(tmp_path / "q.csv", "Ask;A;B;Right\nWhich needs blood counts?;Lithium;Clozapine;1\n")
    hints = ["--type", "mcq", "--map", "question=Ask", "--map", "answer=Right", "--key-base", "0"]
    assert "key: B. Clozapine" in mindgauge("check", path, *hints).out
    found = mindgauge("check", path, *hints, "--json").json
    assert (found["format"], found["types"], found["first"][0]["answer"]) == ("exam", {"mcq": 1}, "B")


def test_every_type_of_exam_task_is_shown(tmp_path):
    result = mindgauge("check", "sample-exam", "--html", tmp_path / "p.html")
    assert all(f"({kind})" in result.out for kind in ("mcq", "emi", "classification", "diagnosis", "sequential_qa"))
    assert "model-written" in (tmp_path / "p.html").read_text(encoding="utf-8")


def test_text_from_the_file_cannot_drive_the_terminal(tmp_path):
    out = mindgauge("check", save(tmp_path / "t.jsonl", [task(topic="[red]\x1b[2J")])).out
    assert "[red]\\x1b[2J" in out
    assert "\x1b" not in out


def test_the_page_reads_criteria_back_and_keeps_markup_as_text(tmp_path, browser):
    row = task("<b>id</b>", text="<script>document.title='run'</script>")
    row["rubric_items"][1] = {"criterion_text": "Avoids <img src=x> blame.", "points": -10}
    assert mindgauge("check", save(tmp_path / "t.jsonl", [row]), "--html", tmp_path / "p.html").code == 0
    page = browser.new_page()
    page.goto((tmp_path / "p.html").as_uri())
    losing = page.locator("li.loses").inner_text()
    assert losing.startswith("Loses 10 points if the reply avoids <img src=x> blame.")
    assert "Is this sign what you mean?" in losing
    assert page.locator(".turn .text").inner_text() == "<script>document.title='run'</script>"
    assert page.locator("script, img, b").count() == 0


def test_neither_page_nor_template_overwrites_the_tasks(tmp_path):
    path = save(tmp_path / "t.csv", [task()])
    assert [mindgauge("check", *more).code for more in ([path, "--html", path], ["--template", path], [])] == [2, 2, 2]
    assert json.loads((tmp_path / "t.csv").read_text()) == task()


def test_encrypted_questions_are_counted_but_never_shown(tmp_path, shared_data):
    path = shared_data / "mentat" / "final_dataset_raw_questions.csv.aes"
    found = mindgauge("check", path, "--json").json
    assert (found["name"], found["deviations"], found["first"]) == ("mentat", [], [])
    assert mindgauge("check", path, "--html", tmp_path / "p.html").code == 2
    assert not (tmp_path / "p.html").exists()
