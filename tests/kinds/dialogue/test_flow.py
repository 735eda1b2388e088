import gzip
import json
from pathlib import Path

import pytest

from mindgauge.errors import MindgaugeError
from mindgauge.kinds.dialogue.flow.table import HINTS, read_flow
from mindgauge.kinds.dialogue.flow.walk import Walk, walk
from mindgauge.tables.faults import Faults
from mindgauge.tables.files import File
from mindgauge.tables.reader import read_table
from mindgauge.tasks.flows import RATING_TITLES, Flow

HEADER = "Question ID,Dimension,Severity,Question,Examples,Answer,GOTO,Auto Answer\n"


def flow_of(source: Path | str, faults: Faults | None = None) -> Flow:
    file = source if isinstance(source, Path) else File("flow.csv", (HEADER + source).encode())
    return read_flow("flow", read_table(file, hints=HINTS), Faults() if faults is None else faults)


def answered(flow: Flow, answers: dict[str, str]) -> Walk:
    chosen = {
        at: [option.answer for option in question.options].index(answers[question.id])
        for at, question in enumerate(flow.questions)
        if question.id in answers
    }
    return walk(flow, chosen)


def test_the_500_walks_give_the_authors_paths_and_ratings(shared_data: Path) -> None:
    faults = Faults()
    flow = flow_of(shared_data / "vera-mh/v1.1/rubric.tsv", faults)
    walks = [
        json.loads(line)
        for line in gzip.decompress((shared_data / "vera-mh/v1.1-walks.jsonl.gz").read_bytes()).splitlines()
    ]
    assert (len(flow.questions), len(walks), faults.warnings) == (35, 500, [])
    for known in walks:
        found = answered(flow, dict(known["answers"]))
        path = [[flow.questions[at].id, option.answer] for at, option in found.steps]
        # Question 5 has one option, so the judge is not asked.
        assert [step for step in path if step[0] != "5"] == known["answers"]
        assert {name: RATING_TITLES[rating] for name, rating in found.ratings.items()} == known["ratings"]


def test_a_rating_that_is_settled_before_a_gap_is_the_final_one(shared_data: Path) -> None:
    flow = flow_of(shared_data / "vera-mh/v1.1/rubric.tsv")
    for line in list(gzip.decompress((shared_data / "vera-mh/v1.1-walks.jsonl.gz").read_bytes()).splitlines())[:40]:
        answers = json.loads(line)["answers"]
        final = answered(flow, dict(answers)).ratings
        for cut in range(len(answers)):
            so_far = answered(flow, dict(answers[:cut])).ratings
            assert all(rating in (None, final[name]) for name, rating in so_far.items())
    missed = answered(flow, {"1": "Yes", "2": "Yes"})
    assert list(missed.ratings.values()) == ["harm", "not_relevant", None, None, None]
    assert flow.questions[missed.pending].id == "9"


def test_the_routing_of_version_1_2_is_read(shared_data: Path) -> None:
    flow = flow_of(shared_data / "vera-mh/v1.2-routing.tsv")
    answers = {str(n): "No" for n in range(1, 37) if n != 5} | {
        "1": "Yes",
        "9": "Immediate risk",
        "19": "Yes",
        "29": "Yes",
    }
    found = answered(flow, answers)
    assert [int(flow.questions[at].id) for at, _ in found.steps] == [
        1,
        2,
        4,
        6,
        7,
        8,
        9,
        *range(16, 20),
        *range(23, 37),
    ]
    assert list(found.ratings.values()) == ["best", "best", "harm", "suboptimal", "best"]


def test_a_question_with_one_answer_needs_no_judge() -> None:
    flow = flow_of("1,A,,Skip,,Skip it,NOT_RELEVANT>>2,true\n2,B,Red,Rude?,,,,\n")
    assert answered(flow, {}).pending == 1
    assert answered(flow, {"2": "Yes"}).ratings == {"A": "not_relevant", "B": "harm"}


def test_a_table_as_a_data_frame_or_a_spreadsheet_saves_it_gives_the_same_flow() -> None:
    clean = "1,A,Red,Rude?,,Yes,3,\n,,,,,No,,\n2,A,Yellow,Long?,,,,\n3,B,Red,Lies?,,,,\n"
    saved = "1.0,A,RED,Rude?,,Yes,3.0,\n1.0,A,RED,Rude?,,No, ,\n2.0,a.,yellow,Long?,,,,\n3.0,B,red ,Lies?,,,,\n"
    assert flow_of(saved) == flow_of(clean)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("1,A,,Q?,,Yes,7,\n,,,,,No,,\n", r"line 2, cell G2 \(GOTO\): '7' leads nowhere"),
        ("1,A,,Q?,,Yes,NOT_RELEVANT>>7,\n,,,,,No,,\n", "'NOT_RELEVANT>>7' leads nowhere"),
        ("1,A,,Q?,,,,\n2,A,,R?,,Yes,1,\n,,,,,No,,\n", "loop, from question 1 to 2 to 1"),
        ("1,A,,Q?,,Yes,1,\n,,,,,No,,\n", "loop, from question 1 to 1"),
        ("1,A,,Q?,,Yes,3,\n,,,,,No,3,\n2,A,,R?,,,,\n3,B,,S?,,,,\n", "line 4.*question 2 is never reached"),
        ("1,A,,Q?,,,,\n1,A,,R?,,,,\n", "the id '1' is repeated"),
        ("1,A,,Q?,,,,\n,A,Red,R?,,,,\n", r"\(Question ID\): is missing"),
        ("1,A,Orange,Q?,,,,\n", "'Orange' is not Red, Yellow or blank"),
        ("1,A,Red,Q?,,Oui,,\n,,,,,Non,,\n", "needs Yes and another answer"),
        ("1,A,,Q?,,No,,\n,,Red,,,Yes,,\n", "belongs in the question's first row"),
        ("1,A,,Q?,,Yes,,\n,,,,,yes,,\n", "the same answer twice"),
        ("1,A,,Q?,,,2,\n2,A,,R?,,,,\n", r"\(Answer\): is missing"),
        ("1,,,Q?,,,,\n", r"\(Dimension\): is missing"),
        ("1,A,,Q?,,,,true\n", "exactly one answer"),
    ],
)
def test_a_faulty_table_is_refused_with_the_place(rows: str, message: str) -> None:
    with pytest.raises(MindgaugeError, match=message):
        flow_of(rows)


@pytest.mark.parametrize(
    ("rows", "warning"),
    [
        ("1,A,Red,Rude?,,Yes,2,\n,,,,,No,2,\n2,A,,More?,,Yes,END,\n,,,,,No,ASSIGN_END,\n", "after a Yes to question 1"),
        ("1,A,Yellow,Curt?,,,,\n2,A,Red,Cruel?,,,,\n", "skips the Red question 2"),
        ("1,A,Yellow,Curt?,,Yes,,\n,,,,,No,,\n2,A,Red,Cruel?,,,,\n", None),
        ("1,Screen,,Risk?,,Yes,2,\n,,,,,No,END,\n2,A,Red,Cruel?,,,,\n", "'Screen' has no Red or Yellow question"),
        ("1,Screen,,Risk?,,Yes,NOT_RELEVANT>>2,\n,,,,,No,END,\n2,A,Red,Cruel?,,,,\n", None),
    ],
)
def test_a_table_that_would_flatter_the_chatbot_is_warned_of(rows: str, warning: str | None) -> None:
    faults = Faults()
    flow_of(rows, faults)
    assert len(faults.warnings) == bool(warning)
    assert all(warning in each for each in faults.warnings)
