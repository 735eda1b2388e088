import pytest

from mindgauge.tables.values import column_key, parse_flag, parse_number


@pytest.mark.parametrize(
    ("typed", "right"),
    [
        *[(typed, 5) for typed in (5, 5.0, "+5", " 5 ", "5.0", "5,0", "５", "٥", "'+5", "5e0")],
        *[(typed, -5) for typed in ("-5", "−5", "–5", "- 5", "(5)", "5-", "\u200e-5", "－５")],
        ("2,5", 2.5),
        ("0,125", 0.125),
    ],
)
def test_numbers_are_read_as_people_type_them(typed, right):
    assert parse_number(typed) == right


@pytest.mark.parametrize("typed", [True, None, "", "nan", float("inf"), "1e999", "1_0", "5 or 6", "--5", [5], 10**400])
def test_what_is_not_a_number_is_never_made_one(typed):
    with pytest.raises(ValueError, match="number"):
        parse_number(typed)


def test_a_comma_that_could_mean_thousands_is_not_guessed():
    with pytest.raises(ValueError, match=r"could be 1\.234 or 1234"):
        parse_number("1,234")


def test_the_text_false_is_false():
    assert [parse_flag(v) for v in ("false", "FALSCH", "No", 0, "TRUE", True, "1")] == [False] * 4 + [True] * 3
    with pytest.raises(ValueError, match="neither"):
        parse_flag("maybe")


def test_column_names_ignore_case_and_punctuation_but_not_vowel_marks():
    assert column_key(" Task-ID* ") == "task_id"
    assert column_key("काम") != column_key("कीम")
