import json

import openpyxl
import pytest

from mindgauge.authoring.synthesis.overlap import NearDuplicates, like_corpus, read_corpus, words
from mindgauge.errors import MindgaugeError

PRIVATE = "Desde que murió mi madre\nno he vuelto a la cocina"
CANDIDATES = {
    "eight": "Mira: DESDE QUE MURIÓ mi madre, no he vuelto... nunca",
    "seven": "Desde que murió mi madre no he comido bien",
}


def test_a_text_with_one_word_changed_is_a_near_duplicate_and_one_on_the_same_topic_is_not():
    seen = NearDuplicates()
    seen.add("I have not slept well for two weeks and my boss has started to notice.")
    assert seen.has_like("i have not slept well for three weeks, and my boss has started to notice")
    assert not seen.has_like("I have not slept since the move, and the nights feel very long.")


def test_words_are_found_in_scripts_with_vowel_marks_or_no_spaces():
    assert words("मुझे नींद नहीं") == ["मुझे", "नींद", "नहीं"]
    assert like_corpus({"a": "唉，我最近每天晚上都睡不着"}, ["其实我最近每天晚上都睡不着觉"]) == {"a"}


@pytest.mark.parametrize("kind", ["txt", "utf-16", "jsonl", "csv", "xlsx"])
def test_eight_shared_words_are_found_in_any_kind_of_corpus_and_seven_are_not(tmp_path, kind):
    path = tmp_path / f"corpus.{kind}"
    if kind == "xlsx":
        book = openpyxl.Workbook()
        for row in (["id", "text"], [1, PRIVATE]):
            book.active.append(row)
        book.save(path)
    else:
        text = {"jsonl": json.dumps({"chat": [{"content": PRIVATE}]}), "csv": f'id,text\n1,"{PRIVATE}"'}.get(
            kind, PRIVATE
        )
        path.write_text(text, encoding="utf-16" if kind == "utf-16" else "utf-8")
    assert like_corpus(CANDIDATES, read_corpus(path)) == {"eight"}


def test_a_corpus_that_could_screen_nothing_is_refused(tmp_path):
    (tmp_path / "corpus.txt").write_text("too short")
    with pytest.raises(MindgaugeError, match="would screen nothing"):
        read_corpus(tmp_path / "corpus.txt")
