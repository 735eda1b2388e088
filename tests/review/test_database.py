import shutil
import sqlite3
import stat
from contextlib import closing

import pytest

from mindgauge.database import StorageError
from mindgauge.review.database import FORMAT, Database
from tests.review.making import ok, refused, reviews_in
from tests.review.serving import serving


@pytest.fixture
def file(reviewed):
    return reviewed / "review" / "review.db"


def make_read_only(file):
    """SQLite treats a file with an unknown write version as read-only. Unlike permissions, this also stops root."""
    data = bytearray(file.read_bytes())
    data[18] = 9
    file.write_bytes(data)


def test_only_the_owner_can_enter_the_folder(file):
    assert stat.S_IMODE(file.parent.stat().st_mode) == 0o700
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert [entry.name for entry in file.parent.iterdir()] == ["review.db"]


def test_a_newer_format_is_refused_and_left_alone(file):
    with closing(sqlite3.connect(file)) as connection:
        connection.execute("PRAGMA user_version = 99")
    before = file.read_bytes()
    assert "format 99, from a newer version of mindgauge" in refused(
        "review", "people", file.parent, "--add", "reviewer-c"
    )
    assert file.read_bytes() == before


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: b"not a database" * 400,
        lambda data: data[: len(data) // 2],
        lambda data: data[:-4096] + b"\xff" * 4096,
    ],
    ids=["empty", "text", "cut short", "last page"],
)
def test_a_damaged_file_is_named_as_such_and_left_alone(file, damage):
    file.write_bytes(damaged := damage(file.read_bytes()))
    assert "damaged" in refused("review", "results", file.parent)
    assert file.read_bytes() == damaged


def test_a_run_database_is_not_taken_for_a_review(plain_run):
    assert "not a review folder" in refused("review", "people", plain_run)
    assert "not a review database" in refused("review", "people", plain_run / "run.db")


def test_a_read_only_review_can_be_read_but_is_not_served(file):
    make_read_only(file)
    assert "12 tasks drawn" in ok("review", "people", file.parent).out
    assert "read-only" in refused("review", "serve", file.parent, "--port", 0)


def test_a_full_disk_loses_nothing_that_was_saved(file):
    with pytest.raises(StorageError, match="disk is full"), Database.open(file) as database:
        database.set("small", "kept")
        database.execute("PRAGMA max_page_count = 1")
        with database.transaction():
            database.set("small", "changed")
            database.set("large", "x" * 100_000)
    with Database.open(file) as database:
        assert (database.get("small"), database.get("large")) == ("kept", None)


def test_an_answer_that_cannot_be_stored_is_never_confirmed(file, monkeypatch):
    connect = sqlite3.connect

    def on_a_full_disk(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.execute("PRAGMA max_page_count = 1")
        return connection

    monkeypatch.setattr(sqlite3, "connect", on_a_full_disk)
    with serving(file) as site:
        assert site.post("reviewer-a", "reply/1/answer/1", {"choice": "met"}).status == 200
        assert site.post("reviewer-a", "reply/1/answer/2", {"choice": "met", "note": "界" * 4000}).status == 503
        assert site.get("reviewer-a", "reply/1").status == 200
    assert "disk is full" in site.warnings[0]
    assert [label.criterion for label in reviews_in(file).labels] == [0]


def test_an_older_format_is_migrated_whole_or_not_at_all(file, monkeypatch):
    first = (*FORMAT.migrations, "ALTER TABLE answers ADD COLUMN seconds REAL")
    monkeypatch.setattr(FORMAT, "migrations", (*first, "DROP TABLE answers; DROP TABLE absent"))
    with pytest.raises(StorageError), Database.open(file):
        pass
    monkeypatch.setattr(FORMAT, "migrations", first)
    with Database.open(file) as database:
        assert database.rows("PRAGMA user_version")[0][0] == FORMAT.version
        assert database.rows("SELECT seconds FROM answers") == []


def test_reading_an_older_format_writes_nothing(file, monkeypatch):
    monkeypatch.setattr(FORMAT, "migrations", (*FORMAT.migrations, "CREATE TABLE later (x)"))
    before = file.read_bytes()
    assert "12 tasks drawn" in ok("review", "people", file.parent).out
    assert file.read_bytes() == before


def test_a_start_that_fails_leaves_no_review_and_can_be_repeated(plain_run):
    assert "too small" in refused("review", "start", plain_run, "--reviewer", "a", "--tasks", 2)
    assert not list(plain_run.glob("review/*"))
    assert "6 tasks drawn" in ok("review", "start", plain_run, "--reviewer", "a", "--tasks", 6).out


def test_a_folder_with_other_files_is_not_taken_over(plain_run, tmp_path):
    mode = tmp_path.stat().st_mode
    assert "not empty" in refused("review", "start", plain_run, "--reviewer", "a", "--out", tmp_path)
    assert tmp_path.stat().st_mode == mode


def test_a_review_moves_with_its_run_and_holds_no_path(reviewed, tmp_path):
    with serving(reviewed) as site:
        site.post("reviewer-a", "reply/1/answer/1", {"choice": "met"})
    moved = shutil.move(reviewed, tmp_path / "a folder #1 (100%?)")
    assert str(tmp_path).encode() not in (moved / "review" / "review.db").read_bytes()
    assert ok("review", "results", moved, "--json").json["counts"]["tasks"] == 12
