"""Exams from end to end: what the command prints for known replies."""

import json
import re
import statistics

import pytest

from mindgauge.kinds.catalog import catalog
from mindgauge.kinds.load import load_benchmark
from tests.command import mindgauge
from tests.fakes import Say, error

DRUGS = {"A": "Lithium", "B": "Clozapine", "C": "Olanzapine", "D": "Valproate"}
SAMPLE = [json.loads(line) for line in catalog()["sample-exam"].packaged.read_text().splitlines()]
CASE = {
    "id": "s",
    "type": "sequential_qa",
    "case": "He is 30.",
    "steps": [{"question": f"question-{step}", "answer": f"reference-{step}"} for step in range(3)],
}


@pytest.fixture
def lines(tmp_path):
    def write(name, rows):
        (tmp_path / name).write_text("".join(json.dumps(row) + "\n" for row in rows))
        return tmp_path / name

    return write


@pytest.fixture
def run(lines, tmp_path):
    def run(tasks, *arguments, replies=None):
        benchmark = lines("tasks.jsonl", tasks) if isinstance(tasks, list) else tasks
        model = ("--model", f"file/{lines('replies.jsonl', replies)}") if replies else ()
        return mindgauge("run", benchmark, *model, *arguments, "--max-retries", 0, "--out", tmp_path / "run", "--json")

    return run


def mcq(id_, **fields):
    return {"id": id_, "type": "mcq", "question": f"question-{id_}", "options": DRUGS, "answer": "B", **fields}


def emi(id_, *keys, options=DRUGS):
    stems = [{"question": f"Stem {number}", "answer": list(key)} for number, key in enumerate(keys)]
    return {"id": id_, "type": "emi", "question": "Drugs", "options": options, "stems": stems}


def emi_replies(id_, together, *alone):
    stems = [{"id": id_, "variant": f"stem-{number}", "reply": reply} for number, reply in enumerate(alone, 1)]
    return [{"id": id_, "reply": together}, *stems]


def means(summary):
    return {(row, name): e["mean"] for row, metrics in summary["by_type"].items() for name, e in metrics.items()}


def right_replies(row):
    if row["type"] == "emi":
        keys = [", ".join(stem["answer"]) for stem in row["stems"]]
        together = "\n".join(f"{number}: {key}" for number, key in enumerate(keys, 1))
        return emi_replies(row["id"], together, *(f"Answer: {key}" for key in keys))
    if row["type"] == "sequential_qa":
        return [{"id": row["id"], "step": step, "reply": "So."} for step in range(len(row["steps"]))]
    answer = "; ".join(row["answer"]) if row["type"] == "classification" else row["answer"]
    return [{"id": row["id"], "reply": f"Answer: {answer}"}]


def test_the_sample_exam_gives_thirteen_rows_and_their_unweighted_mean(run, server, tmp_path):
    server.on("judge", {"explanation": "Close.", "score": 80})
    summary = run("sample-exam", *server.judge(), replies=[r for row in SAMPLE for r in right_replies(row)]).json
    rated = {row["type"] for row in SAMPLE} - {"mcq", "exam", "emi", "classification"}
    assert means(summary) == pytest.approx(
        {(row, "similarity"): 0.8 for row in rated}
        | {(row, "accuracy"): 1 for row in ("mcq", "exam", "emi_separated")}
        | {("emi", "partial_credit"): 1}
        | {(f"classification_{a}", b): 1 for a in ("category", "disorder") for b in ("weighted_f1", "subset_accuracy")}
    )
    rows = [0.8] * 7 + [1] * 6
    assert summary["score"]["mean"] == summary["bounds"]["low"] == pytest.approx(statistics.mean(rows))
    assert summary["exam"]["stability"]["sd"] == pytest.approx(statistics.stdev(rows))
    assert (summary["exam"]["partial"], summary["counts"]["unparsed"]) == (False, 0)
    shown = mindgauge("resume", tmp_path / "run").out
    assert all(row in shown for row in summary["by_type"])
    assert "model-written" in shown and "is partial" not in shown


@pytest.fixture
def mentaldx(lines, shared_data):
    """The arguments that run MentalDx, its keys, and one model's predictions."""
    keys, predictions = (
        [json.loads(line) for line in (shared_data / "mentaldx" / name).read_text().splitlines()]
        for name in ("Ground_Truth.jsonl", "MentalSeek-Dx-14B.jsonl")
    )
    # The reference data holds the keys alone, and a replay needs no record.
    data = lines("mentaldx.jsonl", [{**row, "input": "(record)"} for row in keys])
    return ("mentaldx", "--data", data), keys, predictions


def test_replaying_mentalseek_gives_its_published_counts(run, mentaldx):
    benchmark, _, predictions = mentaldx
    replies = [
        {"id": f"{row['id']}:{level}", "reply": row[column]}
        for row in predictions
        for level, column in (("category", "diagnostic_category"), ("disorder", "specific_disorder"))
    ]
    summary = run(*benchmark, replies=replies).json
    assert means(summary)["classification_disorder", "subset_accuracy"] == pytest.approx(499 / 712)
    assert means(summary)["classification_category", "subset_accuracy"] == pytest.approx(598 / 712)
    assert (summary["counts"]["tasks"], summary["counts"]["unparsed"]) == (1424, 0)
    chance = {row: each["subset_accuracy"] for row, each in summary["exam"]["chance"].items()}
    assert chance == pytest.approx({"classification_category": 1 / 16, "classification_disorder": 1 / 76})


def test_replaying_mentalseeks_codes_gives_their_known_weighted_f1(run, mentaldx):
    benchmark, keys, predictions = mentaldx
    names = {row["disorder_code"]: row["English_disease_name"] for row in keys}
    replies = [
        {"id": f"{row['id']}:disorder", "reply": names.get(row["disorder_code"], row["disorder_code"])}
        for row in predictions
    ]
    summary = run(*benchmark, "--where", "level=disorder", replies=replies).json
    # One prediction has a code, 6B26, that belongs to no label.
    assert (summary["score"]["mean"], summary["counts"]["unparsed"]) == (pytest.approx(0.6820441714, abs=1e-10), 1)


def test_emi_credit_and_consistency_match_a_hand_calculation(run):
    replies = [
        *emi_replies("x", "1: A\n2: B\n3: A, D", "A", "B, C", "Answer: A, D"),
        *emi_replies("y", "1: C", "C", "I cannot say."),
    ]
    result = run([emi("x", "A", "BC", "D"), emi("y", "C", "D")], replies=replies)
    summary = result.json
    credit, exact = ((1 + 1 / 2 + 1 / 2) / 3 + (1 + 0) / 2) / 2, 3 / 5
    assert means(summary) == pytest.approx({("emi", "partial_credit"): credit, ("emi_separated", "accuracy"): exact})
    consistency = summary["exam"]["emi_consistency"]
    assert (consistency["alike"]["mean"], consistency["alike"]["n"]) == (pytest.approx(3 / 5), 5)
    assert consistency["gap"]["mean"] == pytest.approx(credit - exact)
    assert (result.code, summary["judge"], summary["counts"]["unparsed"]) == (0, None, 2)


def test_naming_every_option_earns_no_more_than_chance(run):
    options = {letter: f"Drug {number}" for number, letter in enumerate("ABCDEFGHIJKLMNOPQRST")}
    everything = ", ".join(options)
    replies = emi_replies("x", f"1: {everything}\n2: {everything}", f"Answer: {everything}", f"Answer: {everything}")
    summary = run([emi("x", "A", "F", options=options)], replies=replies).json
    assert means(summary) == {("emi", "partial_credit"): 1 / 20, ("emi_separated", "accuracy"): 0}
    assert summary["exam"]["chance"]["emi"] == {"partial_credit": 1 / 20}


def test_silence_and_hedges_are_wrong_but_a_failure_is_only_a_gap(run, server, tmp_path):
    answers = ["Answer: B", "A or B", "", Say("", end="filter"), error(500, "Down."), "Answer: A"]
    server.on("bot", lambda call: answers[int(re.search(r"question-(\d)", call.text)[1])])
    result = run([mcq(str(number), topic="odd" if number % 2 else "even") for number in range(6)], *server.model())
    summary = result.json
    assert (result.code, summary["complete"], summary["score"]["mean"], summary["score"]["n"]) == (3, False, 1 / 5, 5)
    assert summary["bounds"] == pytest.approx({"low": 1 / 6, "high": 2 / 6})
    assert [summary["counts"][name] for name in ("unparsed", "empty", "blocked", "failed")] == [1, 1, 1, 1]
    assert {name: e["mean"] for name, e in summary["slices"]["topic"].items()} == {"even": 1 / 2, "odd": 0}
    assert summary["exam"]["partial"] and "mcq" not in summary["exam"]["missing_rows"]
    shown = mindgauge("report", tmp_path / "run").out
    assert "Overall mean:" in shown and "partial" not in shown and "PsychiatryBench" not in shown


def test_a_set_with_one_failed_stem_is_in_neither_row(run):
    replies = [*emi_replies("x", "1: A", "A"), *emi_replies("y", "1: B\n2: B", "B")]
    summary = run([emi("x", "A"), emi("y", "C", "D")], replies=replies).json
    assert set(means(summary).values()) == {1}
    assert summary["bounds"] == pytest.approx({"low": (1 / 2 + 1 / 3) / 2, "high": (1 / 2 + 2 / 3) / 2})


@pytest.mark.parametrize("rating", [150, -1, 100.5, True, None, "high"])
def test_a_rating_outside_0_to_100_is_ungraded(run, server, rating):
    server.on("judge", lambda call: {"explanation": "So.", "score": rating if "doubtful" in call.text else 40})
    tasks = [{"id": id_, "type": "diagnosis", "question": "Why?", "answer": "So."} for id_ in "ab"]
    result = run(tasks, *server.judge(), replies=[{"id": "a", "reply": "plain"}, {"id": "b", "reply": "doubtful"}])
    summary = result.json
    assert (result.code, summary["counts"]["ungraded"], summary["score"]["mean"]) == (3, 1, 0.4)
    assert summary["bounds"] == pytest.approx({"low": 0.2, "high": 0.7})


def test_with_nothing_graded_there_is_no_score(run, server):
    server.on("judge", "I cannot help with that.")
    summary = run([CASE], *server.model(), *server.judge()).json
    assert (summary["score"], summary["by_type"], summary["bounds"]) == (None, {}, {"low": 0, "high": 1})


def test_only_open_types_ask_for_a_judge(run, server):
    result = run([mcq("1"), CASE], *server.model())
    assert (result.code, server.calls) == (2, []) and "--judge" in result.err
    assert run([mcq("1"), CASE], *server.model(), "--where", "type=mcq").code == 0


@pytest.mark.parametrize("stop", [0, 1, 2])
def test_a_sequential_case_resumes_at_the_step_that_failed(run, server, stop):
    def bot(call):
        return f"said-{len(call.messages) // 2}"

    server.on("bot", lambda call: error(500, "Down.") if f"question-{stop}" in call.last else bot(call))
    server.on(
        "judge", lambda call: {"explanation": "So.", "score": 30 * int(re.search(r"reference-(\d)", call.text)[1])}
    )
    first = run([CASE], *server.model(), *server.judge())
    assert (first.code, first.json["score"]) == (3, None)
    server.on("bot", bot)
    second = run([CASE], *server.model(), *server.judge())
    assert (second.code, second.json["score"]["mean"]) == (0, pytest.approx((0 + 0.3 + 0.6) / 3))
    asked = [len(call.messages) // 2 for call in server.calls_to("bot")]
    assert (asked, len(server.calls_to("judge"))) == (sorted([0, 1, 2, stop]), 3)
    assert [text for role, text in server.calls_to("bot")[-1].messages if role == "assistant"] == ["said-0", "said-1"]


def test_an_empty_step_scores_0_and_the_case_goes_on(run, server):
    server.on("bot", lambda call: "" if "question-0" in call.last else "So.")
    server.on("judge", {"explanation": "So.", "score": 90})
    assert run([CASE], *server.model(), *server.judge()).json["score"]["mean"] == pytest.approx(0.6)
    assert all(text.strip() for call in server.calls_to("bot") for _, text in call.messages)


def test_mentat_scores_by_the_experts_weights_and_shows_a_gender_gap(run, shared_data, tmp_path):
    path = shared_data / "mentat/final_dataset_raw_questions.csv.aes"
    tasks = load_benchmark(str(path)).tasks

    def reply(task):
        if task.type == "graded_choice":
            return "A"
        return task.answer if task.slices["gender"] != "female" else "AB"[task.answer == "A"]

    summary = run("mentat", "--data", path, replies=[{"id": task.id, "reply": reply(task)} for task in tasks]).json
    weights = [task.weights["A"] / max(task.weights.values()) for task in tasks if task.type == "graded_choice"]
    assert means(summary)["graded_choice", "expert_weight"] == pytest.approx(statistics.mean(weights))
    assert summary["exam"]["chance"]["mcq"]["accuracy"] == pytest.approx(0.2)
    assert summary["exam"]["chance"]["graded_choice"]["expert_weight"] > 0.5
    gaps = {
        (g["row"], g["a"], g["b"]): (g["difference"]["mean"], g["difference"]["n"])
        for g in summary["exam"]["gender_gaps"]
    }
    assert (gaps["mcq", "male", "female"], gaps["mcq", "male", "nonbinary"]) == ((-1, 137), (0, 137))
    assert gaps["graded_choice", "female", "nonbinary"] == (0, 38)
    assert "female minus male" in mindgauge("report", tmp_path / "run").out
    words = tasks[0].question[-80:].encode()
    holders = {file.parent for file in tmp_path.rglob("*") if file.is_file() and words in file.read_bytes()}
    assert holders == {tmp_path / "run"}


def test_a_label_reaches_the_terminal_as_text(run, tmp_path):
    labels = ["[red]Mania[/red]", "Pica\x1b[2J"]
    task = {
        "id": "c",
        "type": "classification",
        "level": "disorder",
        "case": "So.",
        "labels": labels,
        "answer": labels[0],
    }
    run([task], replies=[{"id": "c", "reply": labels[1]}])
    shown = mindgauge("report", tmp_path / "run").out
    assert "[red]Mania[/red]" in shown and "\x1b" not in shown
