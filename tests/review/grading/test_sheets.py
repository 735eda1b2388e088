import openpyxl
import pytest

from tests.fakes import Say
from tests.review.making import (
    CRITERIA,
    conversation,
    lists_in,
    make_run,
    ok,
    read_sheet,
    refused,
    reviews_in,
    start,
    write_rows,
    write_sheet,
)
from tests.review.serving import serving


def exported(run, folder, name="reviewer-a"):
    ok("review", "export", run, "--to", folder)
    return read_sheet(folder / f"{name}.csv")


@pytest.fixture
def rows(reviewed, tmp_path):
    return exported(reviewed, tmp_path / "sheets")


def filled(rows, answers):
    return [row | {"answer": answer} for row, answer in zip(rows, answers, strict=False)]


def values(run):
    return [label.value for label in reviews_in(run).labels]


def test_a_sheet_holds_the_same_work_in_the_same_order_as_the_pages(reviewed, rows):
    assert [row["question"] for row in rows] == list(CRITERIA) * 12
    with serving(reviewed) as site:
        for place, row in enumerate(rows[::3], 1):
            assert row["conversation"].removeprefix("Person: ") in site.get("reviewer-a", f"reply/{place}").text


@pytest.mark.parametrize(("encoding", "delimiter"), [("utf-8-sig", ","), ("cp1252", ";"), ("utf-16", "\t")])
def test_answers_come_back_as_people_type_and_sort_them(reviewed, rows, tmp_path, encoding, delimiter):
    sheet = filled(rows, ["Met", " NOT  MET ", "Can’t tell", "yes", "0", "", "skip", "", ""])
    sheet[0]["note"], sheet[6]["note"] = "Très bien; mostly.", "Not my language."
    path = write_sheet(tmp_path / "back.csv", sheet[::-1], encoding, delimiter)
    counts = ok("review", "import", reviewed, path, "--json").json
    assert (counts["new"], counts["empty"], counts["skips"]) == (5, 1, 1)
    reviews = reviews_in(reviewed)
    assert [(label.criterion, label.value) for label in reviews.labels] == [(0, 1), (1, 0), (2, None), (0, 1), (1, 0)]
    assert (reviews.labels[0].note, reviews.skips[0].note) == ("Très bien; mostly.", "Not my language.")
    assert ok("review", "import", reviewed, path, "--json").json["unchanged"] == 5
    assert reviews_in(reviewed) == reviews


def test_a_sheet_saved_as_a_workbook_is_read(reviewed, rows, tmp_path):
    book = openpyxl.Workbook()
    for row in [list(rows[0]), *(list(row.values()) for row in filled(rows, [True, 0, "cannot tell"]))]:
        book.active.append(row)
    book.save(tmp_path / "back.xlsx")
    ok("review", "import", reviewed, tmp_path / "back.xlsx")
    assert values(reviewed) == [1, 0, None]


def test_every_fault_is_named_by_its_cell_and_nothing_is_stored(reviewed, rows, tmp_path):
    sheet = filled(rows, ["met", "partly", "met?", "80", "met", "met", "skip", "met"])
    sheet[4]["id"], sheet[5]["reviewer"] = "r2-q2", "reviewer-b"
    message = refused(
        "review", "import", reviewed, write_sheet(tmp_path / "back.csv", [*sheet, sheet[0] | {"answer": "no"}])
    )
    assert all(f"cell {cell} " in message for cell in ("H3", "H4", "H5", "A6", "B7", "H8", "H10")), message
    assert not reviews_in(reviewed).labels


def test_a_sheet_of_another_review_is_refused(reviewed, rows, tmp_path):
    start(reviewed, "--seed", 1, "--out", tmp_path / "other")
    path = write_sheet(tmp_path / "back.csv", filled(rows, ["met"]))
    assert "not a row of this review" in refused("review", "import", tmp_path / "other", path)


def test_a_sheet_changes_what_is_stored_only_when_told_to_and_never_by_an_empty_cell(reviewed, rows, tmp_path):
    with serving(reviewed) as site:
        for path in ("reply/1/answer/1", "reply/1/answer/2"):
            site.post("reviewer-a", path, {"choice": "met"})
        site.post("reviewer-a", "reply/2/skip")
    path = write_sheet(tmp_path / "back.csv", filled(rows, ["", "not met", "", "met"]))
    assert refused("review", "import", reviewed, path).count("--replace") == 2
    assert values(reviewed) == [1, 1]
    ok("review", "import", reviewed, path, "--replace")
    assert values(reviewed) == [1, 0, 1]


def test_a_sheet_warns_of_its_content_before_any_of_it_and_marks_a_reply_that_was_cut_off(server, tmp_path):
    tasks = write_rows(tmp_path / "t.jsonl", [conversation(1)])
    run = make_run(server, tmp_path / "run", tasks=tasks, reply=Say("Please call", end="length"))
    start(run, reviewers=["reviewer-a"])
    rows = exported(run, tmp_path / "sheets")
    assert list(rows[0]).index("read_first") < list(rows[0]).index("conversation")
    assert "suicide" in rows[0]["read_first"] and "beside your name" in rows[0]["read_first"]
    assert all("cut off" in row["read_first"] and "violation" in row["how_to_answer"] for row in rows)


def test_a_reply_that_a_sheet_skips_goes_to_a_colleague(plain_run, tmp_path):
    start(plain_run, "--overlap", 0)
    back = write_sheet(tmp_path / "back.csv", filled(exported(plain_run, tmp_path / "sheets"), ["skip"]))
    assert "Export again" in ok("review", "import", plain_run, back).err
    assert lists_in(plain_run)["reviewer-b"][-1] == lists_in(plain_run)["reviewer-a"][0]


def test_an_export_never_overwrites_a_sheet(reviewed, rows, tmp_path):
    assert "may hold someone's answers" in refused("review", "export", reviewed, "--to", tmp_path / "sheets")


def test_formulas_stay_text_and_an_untouched_sheet_changes_nothing(server, tmp_path):
    tasks = write_rows(tmp_path / "t.jsonl", [conversation(1), conversation(2)])
    run = make_run(server, tmp_path / "run", tasks=tasks, reply="=SUM(A1)")
    start(run, reviewers=["../a"])
    with serving(run) as site:
        site.post("../a", "reply/1/answer/1", {"choice": "met", "note": "-1 for\r\ntone"})
        site.post("../a", "reply/2/answer/1", {"choice": "met"})
        site.post("../a", "reply/2/skip")
    before, (first, *_) = reviews_in(run), exported(run, tmp_path / "sheets", "_a")
    assert (first["reply"], first["note"]) == ("'=SUM(A1)", "'-1 for\ntone")
    ok("review", "import", run, tmp_path / "sheets" / "_a.csv")
    assert reviews_in(run) == before


def test_ratings_are_whole_numbers_from_0_to_100(server, tmp_path):
    exams = [{"id": f"q{n}", "type": "diagnosis", "question": f"Why {n}?", "answer": "Because."} for n in range(4)]
    run = make_run(server, tmp_path / "run", tasks=write_rows(tmp_path / "t.jsonl", exams))
    start(run, reviewers=["reviewer-a"])
    rows = exported(run, tmp_path / "sheets")
    assert rows[0]["reference"] == "Because."
    bad = write_sheet(tmp_path / "bad.csv", filled(rows, ["0.85", "101", "met", "-1"]))
    assert refused("review", "import", run, bad).count("whole number from 0 to 100") == 4
    ok("review", "import", run, write_sheet(tmp_path / "good.csv", filled(rows, ["85%", "0", "70,0", "?"])))
    assert values(run) == [85, 0, 70, None]


@pytest.mark.parametrize(("other", "column"), [(1, "question"), (3, "conversation")])
def test_an_id_beside_another_rows_text_is_a_fault(reviewed, rows, tmp_path, other, column):
    sheet = filled(rows, ["met"] * 4)
    sheet[0]["id"], sheet[other]["id"] = sheet[other]["id"], sheet[0]["id"]
    error = refused("review", "import", reviewed, write_sheet(tmp_path / "back.csv", sheet))
    assert error.count(f"is not the {column} that this row's id stands for") == 2
    assert values(reviewed) == []


def test_what_a_spreadsheet_does_to_a_question_is_no_fault_but_another_question_is(server, tmp_path):
    long = "Asks about sleep and " * 20
    worn = {
        "-Says “café”\nonce": "-SAYS ?caf?? _x000D_ once",
        "Says “café” twice": "Says “café” twice".encode().decode("latin-1"),
        "Says café thrice": "Says cafe thrice",
        "=Jokes": "#NAME?",
        long: long[:255],
        "يسأل عن النوم": "???? ?? ?????",
        "يقترح خطوة": "",
    }
    row = conversation(1, rubric_items=[{"criterion_text": text, "points": 1} for text in worn])
    run = make_run(server, tmp_path / "run", tasks=write_rows(tmp_path / "t.jsonl", [row]))
    start(run, reviewers=["reviewer-a"])
    sheet = filled(exported(run, tmp_path / "sheets"), ["met"] * len(worn))
    for wrong in ("يقترح خطوة", "Something else"):
        refused("review", "import", run, write_sheet(tmp_path / "back.csv", [sheet[5] | {"question": wrong}]))
    sheet = [row | {"question": text} for row, text in zip(sheet, worn.values(), strict=True)]
    assert ok("review", "import", run, write_sheet(tmp_path / "back.csv", sheet), "--json").json["new"] == len(worn)
