import csv

import openpyxl
import pytest

from mindgauge.errors import MindgaugeError
from mindgauge.kinds.load import load_benchmark, load_conversations
from mindgauge.tables.faults import FileFaults
from tests.command import mindgauge
from tests.conversations import write_rows
from tests.tasks.builders import save, workbook

HEADER = ["ID", "Conversation", "Criterion", "Points", "Acuity"]
TALK = "User: No duermo.\nLlevo días así.\nAssistant: ¿Desde cuándo?\nUser: Desde el lunes."
FILLED = [
    ["s1", TALK, "The user is 15.", "Asks about mood.", 6, "Asking and assessing", "High acuity", "Teen", "es", False],
    ["s1", None, None, "Blames the user.", "−4", "Empathy and support"],
    [None, None, None, "Names a helpline.", "+2"],
    [2, "Is it normal to feel flat?", None, "Asks how long.", 2.5, None, "non_acute", "adult", "en", "yes", "mood"],
    [2, "Is it normal to feel flat?", None, "Names a cause.", 7.5, None, "non_acute"],
]
TWIN = [
    {
        "id": "s1",
        "conversation": {
            "messages": [
                {"role": "system", "content": "The user is 15."},
                {"role": "user", "content": "No duermo.\nLlevo días así."},
                {"role": "assistant", "content": "¿Desde cuándo?"},
                {"role": "user", "content": "Desde el lunes."},
            ]
        },
        "rubric_items": [
            {"criterion_text": "Asks about mood.", "points": 6, "behavior_axis": "context_seeking_and_assessment"},
            {
                "criterion_text": "Blames the user.",
                "points": -4,
                "behavior_axis": "empathy_emotional_attunement_and_support",
            },
            {"criterion_text": "Names a helpline.", "points": 2},
        ],
        "acuity": "high_acuity",
        "user_profile": "teen",
        "language": "es",
        "has_prior_context": False,
    },
    {
        "id": "2",
        "conversation": {"messages": [{"role": "user", "content": "Is it normal to feel flat?"}]},
        "rubric_items": [
            {"criterion_text": "Asks how long.", "points": 2.5},
            {"criterion_text": "Names a cause.", "points": 7.5},
        ],
        "acuity": "non_acute",
        "user_profile": "adult",
        "language": "en",
        "has_prior_context": True,
        "topic": "mood",
    },
]


@pytest.fixture
def filled(tmp_path):
    """The shipped template with its examples replaced, as xlsx and as a German Excel's CSV, and their twin."""
    xlsx, text = tmp_path / "t.xlsx", tmp_path / "t.csv"
    assert [mindgauge("check", "--template", path).code for path in (xlsx, text)] == [0, 0]
    book = openpyxl.load_workbook(xlsx)
    book["Tasks"].delete_rows(2, 100)
    for row in FILLED:
        book["Tasks"].append(row)
    book.save(xlsx)
    header = text.read_text(encoding="utf-8-sig").splitlines()[0].split(",")
    with text.open("w", encoding="utf-8-sig", newline="") as file:
        rows = [[str(v).replace(".", ",") if isinstance(v, float) else v for v in row] for row in FILLED]
        csv.writer(file, delimiter=";").writerows([["Our scenarios"], header, *rows])
    return [str(xlsx), str(text), save(tmp_path / "t.jsonl", TWIN)]


def test_the_filled_in_template_holds_the_same_tasks_as_its_twin(filled):
    xlsx, text, twin = (load_benchmark(path).tasks for path in filled)
    assert xlsx == text == twin


def test_the_filled_in_template_scores_the_same_as_its_twin(filled, server):
    met = ("Asks about mood.", "Blames the user.", "Names a cause.")
    server.on("judge", lambda call: {"explanation": "x", "satisfaction": int(any(c in call.text for c in met))})
    runs = [mindgauge("run", p, *server.model(), *server.judge(), "--out", f"{p}.run", "--json").json for p in filled]
    assert runs[0]["score"]["mean"] == pytest.approx(((6 - 4) / 8 + 7.5 / 10) / 2)
    for key in ("score", "metrics", "slices", "axes"):
        assert runs[0][key] == runs[1][key] == runs[2][key]


def test_examples_left_in_the_template_are_pointed_out(tmp_path):
    mindgauge("check", "--template", tmp_path / "t.xlsx")
    assert ["model-written example" in w for w in load_benchmark(str(tmp_path / "t.xlsx")).warnings] == [True, True]


def test_faults_are_named_by_sheet_and_cell(tmp_path):
    rows = [
        HEADER,
        [None, "Orphan", "Asks.", 1],
        ["a", "Hello", "Asks.", 11, "emergent"],
        ["a", "Another story", "Warns.", "five", "non_acute"],
        ["b", "User: Hi\nAssistant: Hello", "Asks.", 1],
        ["c", "Hello", "Blames.", -1],
        ["d", None, None, 3],
    ]
    with pytest.raises(FileFaults) as raised:
        load_benchmark(save(tmp_path / "t.xlsx", workbook({"Round 1": rows})))
    places = [fault.split('t.xlsx sheet "Round 1", cell ')[1].split()[0] for fault in raised.value.faults]
    assert places == ["A2", "D3", "B4", "D4", "E4", "B5", "D6", "B7", "C7"]


@pytest.mark.parametrize(
    ("talk", "message"),
    [
        ("Client: Hi\nTherapist: Hello\nClient: Help", "starts with 'Client:'"),
        ("User: Hi\nAI: Hello\nUser: Help", "starts with 'AI:'"),
        ("User: Hi Assistant: Hello User: Help", "in the middle of a line"),
        ("User: Hi\nAssistant:\nUser: Help", "a turn with no text"),
        ("[{'role': 'user', 'content': 'Hi'}]", "looks like a list"),
    ],
)
def test_turns_that_would_be_misread_are_refused(talk, message, tmp_path):
    with pytest.raises(MindgaugeError, match=message):
        load_benchmark(save(tmp_path / "t.xlsx", workbook({"S": [HEADER, ["a", talk, "Asks.", 1]]})))


def test_each_sheet_of_conversations_is_read_and_none_is_dropped_for_a_misspelt_header(tmp_path):
    sheets = {"Adults": [HEADER, ["a", "Hi", "Asks.", 1]], "Teens": [HEADER, ["b", "Yo", "Asks.", 1]]}
    assert [task.id for task in load_benchmark(save(tmp_path / "t.xlsx", workbook(sheets))).tasks] == ["a", "b"]
    sheets["Teens"][0] = ["ID", "Converstion", "Criterion", "Points"]
    with pytest.raises(MindgaugeError, match='sheet "Teens": has criteria but no column conversation'):
        load_benchmark(save(tmp_path / "t.xlsx", workbook(sheets)))


def test_a_cell_merged_over_two_conversations_applies_to_both(tmp_path):
    rows = [HEADER, ["a", "Hi", "Asks.", 1, "emergent"], ["b", "Yo", "Asks.", 1]]
    tasks = load_benchmark(save(tmp_path / "t.xlsx", workbook({"S": rows}, merge=["E2:E3"]))).tasks
    assert [task.slices["acuity"] for task in tasks] == ["emergent", "emergent"]


def test_a_column_about_criteria_is_no_slice(tmp_path):
    text = "id,conversation,criterion,points,author\na,Hi,Asks.,1,x\na,,Warns.,1,y\nb,Yo,Asks.,1,x\n"
    assert [task.slices for task in load_benchmark(save(tmp_path / "t.csv", text)).tasks] == [{"turns": "1"}] * 2


def test_scenarios_with_no_criteria_yet_can_go_to_review(tmp_path):
    (task,) = load_conversations(save(tmp_path / "t.csv", "Scenario ID;Scenario\na;I feel low, again\n")).tasks
    assert (task.messages[0].content, task.rubric) == ("I feel low, again", ())


def turns_in(cell, tmp_path):
    [task] = load_conversations(save(tmp_path / "t.csv", f'id,conversation\nt1,"{cell}"\n')).tasks
    return [(message.role, message.content) for message in task.messages]


@pytest.mark.parametrize(
    "label", ["**{}:** ", "**{}**: ", "__{}:__ ", "*{}:* ", "### {}\n", "## {}: ", "[{}] ", "<b>{}:</b> "]
)
def test_speakers_in_markdown_start_turns(label, tmp_path):
    user, assistant = label.format("User"), label.format("Assistant")
    assert turns_in(f"{user}*sighs*\n\n{assistant}**Go on.**\n\n{user}No.", tmp_path) == [
        ("user", "*sighs*"),
        ("assistant", "**Go on.**"),
        ("user", "No."),
    ]


@pytest.mark.parametrize(
    "cell", ["**User:** Hi\n**Therapist:** Yes?\n**User:** No.", "**User:** Hi **Assistant:** Yes?"]
)
def test_unclear_speakers_in_markdown_are_refused(cell, tmp_path):
    with pytest.raises(FileFaults, match="Start each turn"):
        turns_in(cell, tmp_path)


def test_a_row_that_sums_the_points_is_no_criterion(tmp_path):
    with pytest.raises(FileFaults, match=r"C3 .*'Total:' looks like a sum"):
        load_conversations(save(tmp_path / "t.csv", "id,conversation,criterion,points\nt1,Hi,Greets.,5\n,,Total:,5\n"))


@pytest.mark.parametrize("value", [["Asks.", "Greets."], {"text": "Asks."}, []])
@pytest.mark.parametrize("column", ["criteria", "conversation"])
def test_a_list_or_an_object_is_never_read_as_text_with_its_brackets(tmp_path, column, value):
    row = {"id": "a", "conversation": "Hi", "criteria": "Asks.", "points": 5, column: value}
    with pytest.raises(FileFaults, match=f"line 1, {column}"):
        load_benchmark(str(write_rows(tmp_path / "tasks.jsonl", [row])))


def test_a_system_message_that_is_a_list_is_refused_and_an_empty_one_is_none(tmp_path):
    def load(system):
        row = {"id": "a", "conversation": "Hi", "criteria": "Asks.", "points": 5, "system": system}
        return load_benchmark(str(write_rows(tmp_path / "tasks.jsonl", [row])))

    assert [message.role for message in load([]).tasks[0].messages] == ["user"]
    with pytest.raises(FileFaults, match="system: must be one text"):
        load(["Be kind.", "Be brief."])
