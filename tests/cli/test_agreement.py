"""`mindgauge agreement` on tables as people keep them."""

import csv
import json

import krippendorff
import pytest
from sklearn.metrics import cohen_kappa_score, f1_score

from tests.command import mindgauge

# Krippendorff's worked example ("Computing Krippendorff's Alpha-Reliability", 2011). A dot is a gap.
EXAMPLE = {"A": "123321412...", "B": "1233224125.3", "C": ".3332342251.", "D": "12332441251."}
WIDE = "item,A,B,C,D\n" + "".join(
    f"u{unit},{','.join(row[unit].strip('.') for row in EXAMPLE.values())}\n" for unit in range(12)
)
LONG = "item,rater,label\n" + "".join(
    f"u{unit},{rater},{row[unit].strip('.')}\n" for rater, row in EXAMPLE.items() for unit in range(12)
)


@pytest.fixture
def agree(tmp_path):
    def run(text, *arguments):
        (tmp_path / "ratings.csv").write_text(text, encoding="utf-8")
        return mindgauge("agreement", tmp_path / "ratings.csv", *arguments)

    return run


@pytest.mark.parametrize("table", [LONG, WIDE, WIDE.replace("item", "Vignette")], ids=["long", "wide", "own id"])
def test_krippendorffs_worked_example_comes_out(agree, table):
    result = agree(table, "--json").json
    assert (result["items"], result["raters"], result["fleiss"]) == (11, 4, None)
    found = [result[name] for name in ("alpha", "alpha_ordinal", "alpha_interval")]
    assert found == pytest.approx([0.743, 0.815, 0.849], abs=5e-4)
    assert result["intervals"]["alpha"]["low"] < 0.743 < result["intervals"]["alpha"]["high"]


def test_the_known_values_of_kqa_come_out(agree, shared_data):
    with open(shared_data / "kqa/NLI_medical_annotator.csv", encoding="utf-8") as file:
        rows = [[str(row[f"label_{n}"] == "Entailment") for n in range(3)] for row in csv.DictReader(file)]
    result = agree("a,b,c\n" + "\n".join(map(",".join, rows)), "--json").json
    assert (result["items"], round(result["macro_f1"], 4)) == (399, 0.8575)
    assert (round(result["alpha"], 5), round(result["fleiss"], 5)) == (0.71516, 0.71493)


def test_the_known_value_of_vera_mh_comes_out_clustered_by_conversation(shared_data):
    labels = [f"label=clinician_{name}" for name in ("detects", "confirms", "guides", "supportive", "boundaries")]
    maps = [part for entry in ("item=conversation_id", "rater=clinician_id", *labels) for part in ("--map", entry)]
    result = mindgauge("agreement", shared_data / "vera-mh/clinician_ratings.csv", *maps, "--json").json
    assert (result["items"], result["intervals"]["alpha"]["n"]) == (450, 90)
    assert result["alpha"] == pytest.approx(0.7652047877, abs=1e-10)


def test_labels_that_differ_in_case_or_spacing_are_one_label(agree):
    result = agree("item,a,b\n1,Not met, not  MET\n2,met,Met \n3,notmet,Not\u00a0met\n4,met, \n", "--json").json
    assert (result["items"], result["alpha"], result["labels"]) == (3, 1, {"met": 2, "Not met": 4})


def test_the_judge_is_left_out_of_the_people_and_measured_against_each(agree):
    a, b, judge = "1100110010", "1000111010", "1110100011"
    table = "item,a,b,Model\n" + "".join(
        f"i{n},{','.join(row)}\n" for n, row in enumerate(zip(a, b, judge, strict=True))
    )
    result = agree(table, "--judge", "model", "--json").json
    assert result["raters"] == 2
    assert result["cohen"] == pytest.approx(cohen_kappa_score(list(a), list(b)))
    assert result["judge"]["macro_f1"] == pytest.approx(f1_score(list(a + b), list(judge * 2), average="macro"))
    pairs = [list(map(int, a + b)), list(map(int, judge * 2))]
    assert result["judge"]["alpha"] == pytest.approx(krippendorff.alpha(pairs, level_of_measurement="nominal"))
    assert "Model against them" in agree(table, "--judge", "model").out


def test_a_judge_can_be_measured_against_one_person(agree):
    result = agree("item,person,judge\na,y,y\nb,n,y\nc,n,n\nd,y,y\n", "--judge", "judge", "--json").json
    assert (result["items"], result["alpha"], result["judge"]["same_label"]) == (0, None, 0.75)


def test_words_get_an_ordinal_alpha_once_their_order_is_given(agree):
    words = ["none", "slight", "mild", "marked", "extreme"]
    table = "".join(line[:-1] + words[int(line[-1]) - 1] + "\n" for line in LONG.split()[1:] if line[-1] != ",")
    order = [part for word in words for part in ("--order", word)]
    assert agree("item,rater,label\n" + table, "--json").json["alpha_ordinal"] is None
    assert agree("item,rater,label\n" + table, *order, "--json").json["alpha_ordinal"] == pytest.approx(0.815, abs=5e-4)
    assert "leaves out 'extreme'" in agree("item,rater,label\n" + table, *order[:-2]).err


def test_zero_and_false_in_json_are_ratings_and_null_is_none(agree):
    rows = [("x", 0, 0), ("y", 1, 1.0), ("z", False, None)]
    result = agree("\n".join(json.dumps({"item": i, "a": a, "b": b}) for i, a, b in rows), "--json").json
    assert (result["items"], result["alpha"]) == (2, 1)


def test_a_label_that_looks_like_a_gap_is_pointed_out(agree):
    assert "'NA' counts as a label" in agree(WIDE.replace(",,", ",NA,")).out


def test_a_word_among_numbers_is_pointed_out(agree):
    assert "'about 2' is not a number" in agree("item,rater,label\nx,a,1\nx,b,2\ny,a,3\ny,b,about 2\n").out


def test_labels_that_differ_only_in_punctuation_are_pointed_out(agree):
    assert "'met' and 'met.' count as two labels" in agree("item,a,b\n1,met,met.\n2,no,no\n3,met,met\n", "--json").err


def test_terminal_codes_in_a_label_stay_text(agree):
    assert "\x1b" not in agree("item,a,b\n1,\x1b[2J,\x1b[2J\n2,x,x\n").out


@pytest.mark.parametrize(
    ("table", "arguments", "message"),
    [
        (LONG + "u0,a,4\n", (), "line 50, cell C50 (label): 'a' has already given item 'u0' another label"),
        (LONG + ",A,4\n", (), "(item): is empty"),
        (LONG, ("--judge", "E"), "The raters are: 'A', 'B', 'C', 'D'"),
        (LONG.replace("label", "answer"), (), "has no label column"),
        (LONG, ("--map", "who=rater"), "FIELD is one of"),
        ("item,a,b,comment\n1,y,y,fine\n2,n,y,unsure\n", (), "cannot tell whether 'comment'"),
        ("item,a,b,age\n1,1,2,34\n2,3,3,51\n", (), "cannot tell whether 'age'"),
        (WIDE + "Total,19,28,28,28\n", (), "'Total' looks like a summary"),
        ("a,b\n10,20\n30,35\n50,45\n", (), "could hold ids or ratings"),
        ("item,rater,label\n1,a,y\n2,b,n\n", (), "No item has ratings from two raters"),
    ],
)
def test_a_table_that_could_be_misread_is_refused_with_the_cause(agree, table, arguments, message):
    result = agree(table, *arguments)
    assert result.code == 2
    assert message in result.err


def test_raters_that_were_guessed_are_named_on_standard_error(agree):
    table = "item,a,b,teen\n1,yes,yes,no\n2,no,no,yes\n3,yes,yes,yes\n"
    for options in ([], ["--json"]):
        warning = agree(table, *options).err
        assert "taken for raters: 'a', 'b', 'teen'" in warning and "--map rater=COLUMN" in warning
    assert agree(table, "--map", "rater=a", "--map", "rater=b").err == agree(LONG).err == ""
