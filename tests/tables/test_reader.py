import csv
import gzip
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mindgauge.errors import MindgaugeError
from mindgauge.render.text import cell
from mindgauge.tables.faults import Faults
from mindgauge.tables.files import File, read_files, read_text
from mindgauge.tables.reader import parse_tables, read_table
from tests.tasks.builders import lines, save, workbook, zipped

RIGHT = [("#1", "José", "yes, “mostly”"), ("007", "Zoë", "two\nlines; here")]
NAMES = ("item", "rater", "label")
RECORDS = [dict(zip(NAMES, row, strict=True)) for row in RIGHT]
CSV = 'item,rater,label\n#1,José,"yes, “mostly”"\n007,Zoë,"two\nlines; here"\n'
SEMICOLONS = 'item;rater;label\n#1;José;yes, “mostly”\n007;Zoë;"two\nlines; here"\n'
JSONL = lines(RECORDS)
COLUMNS = {name: [record[name] for record in RECORDS] for name in NAMES}

FORMS = {
    "csv": CSV,
    "semicolons": SEMICOLONS,
    "separator hint": "sep=;\n" + SEMICOLONS,
    "tabs in utf-16": 'item\trater\tlabel\n#1\tJosé\tyes, “mostly”\n007\tZoë\t"two\nlines; here"'.encode("utf-16"),
    "spaces after commas": 'item, rater, label\n#1, José, "yes, “mostly”"\n007, Zoë, "two\nlines; here"',
    "crlf": CSV.replace("\n", "\r\n"),
    "cr": CSV.replace("\n", "\r"),
    "windows-1252": CSV.encode("cp1252"),
    "title rows": "Ratings, round 2, final\n\n,,\n" + CSV,
    "title in brackets": "[DRAFT] ratings\n" + CSV,
    "header case": CSV.replace("item,rater,label", " ITEM ,Rater:,Label*"),
    "empty rows": CSV.replace("\n007", "\n,,\n\n007") + ",,\n\n",
    "repeated header": CSV.replace("\n007", "\nitem,rater,label\n007"),
    "index column": ',item,rater,label\n0,#1,José,"yes, “mostly”"\n1,007,Zoë,"two\nlines; here"\n',
    "code fence": f"```csv\n{CSV}```\n",
    "json lines": JSONL,
    "byte-order mark": JSONL.encode("utf-8-sig"),
    "two files joined": b"".join(lines([record]).encode("utf-8-sig") for record in RECORDS),
    "blank lines and crlf": "\r\n" + JSONL.replace("\n", "\r\n \r\n"),
    "utf-16": JSONL.encode("utf-16"),
    "utf-16 with no mark": JSONL.encode("utf-16-le"),
    "utf-16 big-endian": JSONL.encode("utf-16-be"),
    "utf-32": JSONL.encode("utf-32"),
    "array": json.dumps(RECORDS),
    "indented array": json.dumps(RECORDS, indent=2),
    "indented objects": "\n".join(json.dumps(record, indent=2) for record in RECORDS),
    "wrapped array": json.dumps({"version": 1, "data": RECORDS}, indent=2),
    "data frame by columns": json.dumps({name: dict(enumerate(column)) for name, column in COLUMNS.items()}),
    "data frame by index": json.dumps(dict(enumerate(RECORDS))),
    "data frame split": json.dumps({"columns": NAMES, "index": [0, 1], "data": RIGHT}),
    "a list for each column": json.dumps(COLUMNS),
    "gzip": gzip.compress(JSONL.encode()),
    "zip from a mac": zipped({"d/r.csv": CSV, "__MACOSX/d/._r.csv": "\0", "d/README.md": "Hello"}),
    "xlsx": workbook({"Notes": [["Read me"], ["first"]], "Data": [["Round 2"], [], NAMES, RIGHT[0], [], RIGHT[1]]}),
}


def table(content, name="f", **options):
    return read_table(File(name, content.encode() if isinstance(content, str) else content), **options)


@pytest.mark.parametrize("form", FORMS)
def test_every_ordinary_form_reads_as_the_clean_file_whatever_its_name(form, tmp_path):
    rows = read_table(save(tmp_path / "ratings.txt", FORMS[form]), expect=NAMES).rows
    assert [tuple(row.get(name) for name in NAMES) for row in rows] == RIGHT


def test_a_header_is_found_under_a_title_without_any_known_name():
    assert table("Ratings\n\n" + SEMICOLONS).columns == NAMES


def test_each_row_knows_its_place():
    def last(form):
        return table(FORMS[form], expect=NAMES).rows[-1].where("label")

    assert last("json lines") == "f line 2, label"
    assert last("indented array") == "f line 7, label"
    assert last("array") == "f line 1, item 2, label"
    assert last("title rows") == "f line 6, cell C6 (label)"
    assert last("xlsx") == 'f sheet "Data", cell C6 (label)'
    assert table(CSV + "x,y,z\n").rows[-1].where("rater") == "f line 5, cell B4 (rater)"


@given(st.text(st.sampled_from("'=+-@ \ta,\";\n＝"), max_size=6))
def test_a_cell_that_was_guarded_against_formulas_is_recovered(text):
    written = io.StringIO()
    csv.writer(written).writerows([["id", "reply"], ["a", cell(text)]])
    assert table(written.getvalue(), expect=["id", "reply"]).rows[0].get("reply") == text


def test_a_cell_may_be_longer_than_the_csv_module_allows():
    assert table("id,reply\na," + "x" * 300_000).rows[0].get("reply") == "x" * 300_000


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "has no rows"),
        ("item,rater,label\n", "has no rows"),
        ("item,rater\n1,a\n", "has no column label. Its columns are: 'item', 'rater'"),
        ("item,rater,label\n1,a,2,5\n", "line 2: has more cells than the header"),
        ('item,rater,label\n1,a,"open\n2,b,c\n', "line 2: not valid CSV"),
        ("item,rater,label,Label\n1,a,b,c\n", "columns C and D are both named 'Label'"),
        (JSONL + '{"item": 1, "item": 2}\n', "line 3: not valid JSON: the field 'item' is given twice"),
        (JSONL + "[1]\n", "line 3: is not an object"),
        (json.dumps(RECORDS, indent=1)[:-1], "never closed"),
        (json.dumps(RECORDS, indent=1).replace('"007",', '"007"'), "line 9: not valid JSON"),
        (("item,rater,label\n" + "1,a,Я не могу уснуть уже неделю\n" * 3).encode("cp1251"), "save it as UTF-8"),
        ("item,rater,label\n1,a,très déprimé\n".encode("mac-roman"), "save it as UTF-8"),
        ("item,rater,label\n1,a,我睡不着觉。\n".encode("gbk"), "save it as UTF-8"),
        (CSV.encode() + "1,é,x\n".encode("cp1252"), "save it as UTF-8"),
        (CSV.encode() + b"\0\0\0", "line 5: holds a NUL byte"),
        (gzip.compress(CSV.encode())[:-12], "damaged, cut short"),
        (FORMS["xlsx"][:-100], "damaged, cut short"),
        (zipped({"xl/workbook.xml": "<a>"}), "damaged workbook"),
        (zipped({"a.csv": CSV, "b.csv": CSV}), r"several files \(a.csv, b.csv\)"),
        (workbook({"A": [NAMES, RIGHT[0]], "B": [NAMES, RIGHT[1]]}), "several tables .*'A', 'B'"),
        (workbook({"A": [NAMES], "Help": [["Fill in"], ["sheet A"]]}), 'sheet "A" has no rows'),
        (workbook({"A": [NAMES, ["1", "a", "#NAME?"]]}), r"cell C2 \(label\): holds the spreadsheet error #NAME?"),
        *((f"item,rater,label\n1,a,{code}\n", "holds the spreadsheet error") for code in ("#N/A", "#DIV/0!", "#WERT!")),
        (workbook({"A": [NAMES, ["1", "a", "=B2"]]}), "cell C2: holds a formula with no stored result"),
        (b"\xd0\xcf\x11\xe0" + bytes(100), "old-style or password-protected"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 50 else "",
)
def test_what_cannot_be_read_for_certain_is_refused_with_its_cause(content, message, tmp_path):
    with pytest.raises(MindgaugeError, match=message):
        read_table(save(tmp_path / "f", content), expect=NAMES)


def test_broken_lines_are_collected_and_the_others_are_read():
    faults = Faults()
    rows = table('{"item": \n' + JSONL + "oops\n", faults=faults).rows
    assert [row.line for row in rows] == [2, 3]
    assert [place for place, _ in faults.found] == ["f line 1", "f line 4"]


@pytest.mark.parametrize(("text", "encoding", "shown"), [("José", "cp1252", "José"), ("płaczę", "cp1250", "p³aczê")])
def test_a_guessed_encoding_is_reported_with_a_word_to_check(text, encoding, shown, tmp_path, caplog):
    faults, data = Faults(), f"item,rater,label\n1,a,{text}\n".encode(encoding)
    table(data, faults=faults)
    read_text(save(tmp_path / "system.txt", data))
    for warning in (*faults.warnings, *caplog.messages):
        assert f"read as Western European text (Windows-1252). If '{shown}' is garbled" in warning
    assert (len(faults.warnings), len(caplog.messages)) == (1, 1)


def test_a_data_frames_own_index_gives_the_ids():
    rows = table('{"reply": {"t1": "Yes", "t2": "No"}, "topic": {"t1": "a", "t2": "b"}}', expect=["id", "reply"]).rows
    assert [(row.get("id"), row.get("reply")) for row in rows] == [("t1", "Yes"), ("t2", "No")]


def test_a_sheet_of_notes_is_passed_over_where_no_column_is_required():
    book = workbook({"Notes": [["Read me"], ["first"]], "Data": [NAMES, RIGHT[0]]})
    assert table(book, hints=NAMES).origin.sheet == "Data"


def test_a_hashtag_is_no_spreadsheet_error():
    assert table("id,reply\n#1,#HELP!\n").rows[0].get("reply") == "#HELP!"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("text", ["−5 !!!???", "— \u200b", "😀😢 “ok” ¯\\_(ツ)_/¯ \xa0", "<meta charset=cp1252> é"])
def test_valid_unicode_is_never_taken_for_another_encoding(text, encoding):
    assert table(f"id,reply\nt0,{text}\n".encode(encoding)).rows[0].get("reply") == text


def test_a_merged_cell_fills_each_of_its_rows_and_no_more():
    rows = [NAMES, ["i1", "a", 1], [None, "b", 2.5], [None, "c", True]]
    read = table(workbook({"S": rows}, merge=["A2:A3"])).rows
    assert [(row.get("item"), row.get("label")) for row in read] == [("i1", "1"), ("i1", "2.5"), ("", "true")]


def test_every_sheet_member_and_list_is_a_table(tmp_path):
    members = {"a.xlsx": FORMS["xlsx"], "b.json": json.dumps({"mcq": RECORDS, "emi": RECORDS})}
    files = read_files(save(tmp_path / "all.zip", zipped(members)))
    tables = [table for file in files for table, _ in parse_tables(file, NAMES)]
    assert [table.origin.sheet for table in tables] == ["Notes", "Data", "mcq", "emi"]


def test_text_comes_without_its_mark_or_carriage_returns(tmp_path):
    assert read_text(save(tmp_path / "s", "Be kind.\r\nSé amable.".encode("utf-16"))) == "Be kind.\nSé amable."


def test_a_missing_file_or_a_folder_is_named(tmp_path):
    with pytest.raises(MindgaugeError, match=r"Cannot read .*gone: No such file"):
        read_text(tmp_path / "gone")
    with pytest.raises(MindgaugeError, match="Is a directory"):
        read_text(tmp_path)
