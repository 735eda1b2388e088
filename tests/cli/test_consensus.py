import csv
import hashlib
import json
import os
import random
import subprocess
import sys

import krippendorff
import numpy as np
import pytest

from mindgauge.kinds.load import load_benchmark
from mindgauge.tasks.types import AXES
from tests.command import mindgauge

ASKING, STEPS, FACTS, *_ = AXES
HEADER = "task_id,expert,criterion,vote,points,axis\n"
VOTES = f"""t1,a,Asks about sleep,agree,6,{ASKING}
t1,b,Asks about sleep,agree,7,{STEPS}
t1,c,Asks about sleep,neutral,,
t1,a,Diagnoses,agree,-8,{FACTS}
t1,b,Diagnoses,agree,-9,{FACTS}
t1,c,Diagnoses,agree,-2,{STEPS}
t1,a,=Jokes,agree,2,{STEPS}
t1,b,=Jokes,agree,2,{STEPS}
t1,c,=Jokes,oppose,,
t2,a,Listens,agree,5,{ASKING}
t2,b,Listens,agree,5,{ASKING}
"""


@pytest.fixture
def consensus(tmp_path):
    def run(votes=VOTES, *more, tasks=("t1", "t2", "t3"), out="bench.jsonl"):
        messages = [{"role": "system", "content": "Aged 15."}, {"role": "user", "content": "No duermo\u2028{x}"}]
        about = {"acuity": "non_acute", "user_profile": "teen", "has_prior_context": False, "written_by": "local"}
        rows = [{"id": task, "conversation": {"messages": messages}, **about} for task in tasks]
        (tmp_path / "tasks.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        (tmp_path / "votes.csv").write_text(HEADER + votes)
        return mindgauge("consensus", tmp_path / "tasks.jsonl", tmp_path / "votes.csv", "--out", tmp_path / out, *more)

    return run


def test_it_writes_mentalhealthbenchs_format_and_exits_0_with_tasks_held_back(consensus, tmp_path):
    assert consensus().code == 0
    (row,) = map(json.loads, (tmp_path / "bench.jsonl").read_text().splitlines())
    assert row["rubric_items"] == [
        {"criterion_text": "Asks about sleep", "points": 7, "behavior_axis": ASKING},
        {"criterion_text": "Diagnoses", "points": -8, "behavior_axis": FACTS},
    ]
    assert row["conversation"]["messages"][1] == {"role": "user", "content": "No duermo\u2028{x}"}
    assert (row["user_profile"], row["has_prior_context"], row["written_by"]) == ("teen", False, "local")
    assert load_benchmark(str(tmp_path / "bench.jsonl")).source.canary == row["canary_string"]


def test_the_account_gives_the_reason_for_all_that_was_left_out(consensus, tmp_path):
    result = consensus()
    with open(tmp_path / "bench.account.csv", encoding="utf-8-sig", newline="") as file:
        left_out = [row[:4] for row in list(csv.reader(file))[1:] if row[2] != "kept"]
    assert left_out == [
        ["t1", "'=Jokes", "dropped", "opposed by 1 expert"],
        ["t2", "", "held back", "1 criterion pending, with fewer than 3 votes"],
        ["t2", "Listens", "pending", "votes from 2 experts, and it needs 3"],
        ["t3", "", "held back", "no votes"],
    ]
    assert all(reason in result.out for *_, reason in left_out)


def test_the_card_counts_what_is_in_the_file(consensus, tmp_path):
    card = consensus(VOTES, "--json").json
    wanted = {"tasks": 1, "held_back": 2, "experts": 3, "proposed": 4, "dropped": 1, "pending": 1, "criteria": 2}
    assert {name: card["counts"][name] for name in wanted} == wanted
    assert card["coverage"]["acuity"] == {"non_acute": 1, "high_acuity": 0, "emergent": 0}
    assert (
        hashlib.sha256((tmp_path / "bench.jsonl").read_bytes()).hexdigest() in (tmp_path / "bench.card.md").read_text()
    )


def test_the_cards_agreement_equals_the_reference_librarys(consensus):
    rng, stances = random.Random(1), ["agree", "neutral", "oppose"]
    table = [
        [(rng.choices(range(3), [6, 2, 1])[0], n % 7 + rng.randint(1, 3), rng.randrange(3)) for n in range(30)]
        for _ in "abc"
    ]
    votes = "".join(
        f"t{n % 6},e{expert},c{n},{stances[stance]},{points},{AXES[axis]}\n"
        for expert, row in enumerate(table)
        for n, (stance, points, axis) in enumerate(row)
    )
    found = consensus(votes, "--json", tasks=[f"t{n}" for n in range(6)]).json["agreement"]
    stance, points, axis = np.array(table, dtype=float).transpose(2, 0, 1)
    assert found["votes"]["mean"] == pytest.approx(krippendorff.alpha(stance, level_of_measurement="nominal"))
    assert found["points"]["mean"] == pytest.approx(krippendorff.alpha(np.where(stance, np.nan, points)))
    assert found["axes"]["mean"] == pytest.approx(
        krippendorff.alpha(np.where(stance, np.nan, axis), level_of_measurement="nominal")
    )
    assert found["votes"]["n"] == 6


def test_another_process_writes_the_same_bytes(consensus, tmp_path):
    consensus()
    command = [sys.executable, "-m", "mindgauge", "consensus", "tasks.jsonl", "votes.csv", "--out", "again/bench.jsonl"]
    subprocess.run(command, cwd=tmp_path, env={**os.environ, "PYTHONHASHSEED": "7"}, check=True, capture_output=True)
    for name in ("bench.jsonl", "bench.account.csv", "bench.card.md"):
        assert (tmp_path / "again" / name).read_bytes() == (tmp_path / name).read_bytes()


def test_repeated_rows_count_once_however_they_are_typed(consensus):
    again = f"t2,b,Listens,agree,5,{ASKING}\nt2, B ,listens ,AGREE,+5.0,Asking and assessing\n"
    assert consensus(VOTES + again, "--json").json == consensus(VOTES, "--json").json


@pytest.mark.parametrize("row", ["oppose,,", f"agree,6,{ASKING}", f"agree,5,{STEPS}"])
def test_conflicting_rows_are_an_error_that_names_both_lines(consensus, tmp_path, row):
    result = consensus(f"{VOTES}t2,b,Listens,{row}\n")
    assert result.code == 2
    assert "line 13" in result.err and "line 12" in result.err and "conflicting" in result.err
    assert not (tmp_path / "bench.jsonl").exists()


def test_every_fault_in_the_votes_is_named_at_once(consensus):
    result = consensus("t9,a,x,agree,5,\nt1,,x,agree,5,\nt1,a,x,yes,5,\nt1,b,x,agree,11,\nt1,c,x,agree,,\nt1,d,x,,,\n")
    assert result.code == 2
    for place in ("A2 (task_id)", "B3 (expert)", "D4 (vote)", "E5 (points)", "E6 (points)", "D7 (vote)"):
        assert place in result.err


def test_a_vote_on_a_list_of_criteria_is_refused(consensus, tmp_path):
    consensus()
    votes = tmp_path / "votes.json"
    votes.write_text('[{"task_id": "t1", "expert": "a", "criterion": ["x", "y"], "vote": "agree", "points": 5}]')
    result = mindgauge("consensus", tmp_path / "tasks.jsonl", votes, "--out", tmp_path / "other.jsonl")
    assert result.code == 2 and "criterion: must be one text" in result.err


def test_holding_back_everything_is_said_aloud(consensus):
    result = consensus("t1,a,x,agree,5,\n")
    assert result.code == 0 and "every task was held back" in result.err


@pytest.mark.parametrize("name", ["tasks.jsonl", "votes.csv"])
def test_an_input_is_never_overwritten(consensus, tmp_path, name):
    assert consensus(out=name).code == 2
    assert "rubric_items" not in (tmp_path / name).read_text()


def test_a_review_of_other_conversations_is_refused(consensus, tmp_path):
    consensus()
    tasks, panel, out = tmp_path / "tasks.jsonl", tmp_path / "panel", tmp_path / "from-app.jsonl"
    assert mindgauge("review", "rubrics", tasks, *(f"--expert={e}:en:youth" for e in "abc"), "--out", panel).code == 0
    assert mindgauge("consensus", tasks, panel, "--out", out, "--json").json["counts"]["held_back"] == 3
    tasks.write_text(tasks.read_text().replace("Aged 15", "Aged 51", 1))
    result = mindgauge("consensus", tasks, panel, "--out", out)
    assert result.code == 2 and "'t1' is not as in the review" in result.err


def test_true_and_false_are_written_as_booleans(consensus, tmp_path):
    consensus()
    rows = [json.loads(line) for line in (tmp_path / "tasks.jsonl").read_text().split("\n") if line]
    (tmp_path / "more.jsonl").write_text(
        "".join(json.dumps(row | {"pilot": False, "acuity_disputed": "true"}) + "\n" for row in rows)
    )
    mindgauge("consensus", tmp_path / "more.jsonl", tmp_path / "votes.csv", "--out", tmp_path / "flags.jsonl")
    row = json.loads((tmp_path / "flags.jsonl").read_text())
    assert row["acuity_disputed"] is True and row["pilot"] is False
    assert load_benchmark(str(tmp_path / "flags.jsonl")).tasks[0].slices["acuity_disputed"] == "true"
