"""What it takes to build the report of a full-size run, and of ten times that, and to use it in Chromium."""

import argparse
import random
import shutil
import sqlite3
import tempfile
import time
from contextlib import closing
from pathlib import Path

from benchmarks.server import serving
from benchmarks.speed import MINDGAUGE, measure, our_command
from benchmarks.workload import TASKS, markdown, prose, write_tasks
from tests.chromium import chromium


def enlarge(run: Path, times: int) -> tuple[int, int]:
    """Copies the tasks under new ids, which spares the calls. Gives the numbers of replies and verdicts.

    Every reply and reason is then written anew, since equal texts would compress and plain ones need no parsing.
    """
    rng = random.Random(0)
    with closing(sqlite3.connect(run / "run.db")) as db, db:
        db.execute("CREATE TEMP TABLE copy AS SELECT NULL AS position, id, json FROM tasks")
        for _ in range(times - 1):
            db.execute("UPDATE copy SET id = 'x' || id, json = json_set(json, '$.id', 'x' || id)")
            db.execute("INSERT INTO tasks SELECT * FROM copy")
        for table in ("replies", "verdicts", "attempts"):
            db.execute("DROP TABLE copy")
            db.execute(f"CREATE TEMP TABLE copy AS SELECT * FROM {table}")
            for _ in range(times - 1):
                db.execute("UPDATE copy SET task = 'x' || task")
                db.execute(f"INSERT INTO {table} SELECT * FROM copy")
        db.create_function("new_reply", 0, lambda: markdown(rng))
        db.create_function("new_reason", 0, lambda: prose(rng, 400))
        replies = db.execute("UPDATE replies SET text = new_reply()").rowcount
        return replies, db.execute("UPDATE verdicts SET text = new_reason()").rowcount


def use(report: Path, last: str) -> tuple[float, float]:
    """The seconds until a conversation is open, and until a search of all the text has then found another."""
    with chromium() as browser:
        page = browser.new_page()
        page.set_default_timeout(600_000)
        started = time.monotonic()
        page.goto(report.as_uri())
        page.click(".case > summary")
        page.wait_for_selector(".case[open] .reply")
        opened = time.monotonic()
        page.fill("input[name=search]", last)
        page.wait_for_function("() => document.getElementById('shown').textContent.startsWith('1 of')")
        return opened - started, time.monotonic() - opened


def main(tasks: int, scratch: Path) -> None:
    write_tasks(scratch / "tasks.jsonl", tasks)
    with serving(delay=0) as url:
        measure(*our_command(scratch / "tasks.jsonl", url, scratch / "run"))
    print("\n| Replies | Verdicts | Page | Built in | Peak memory | Opened in | First search |\n" + "|---" * 7 + "|")
    measured = []
    for times in (1, 10):
        run, report = shutil.copytree(scratch / "run", scratch / f"run-{times}"), scratch / f"report-{times}.html"
        replies, verdicts = enlarge(run, times)
        built = measure(MINDGAUGE, "report", run, "--html", report)
        opened, searched = use(report, f"{'x' * (times - 1)}t{tasks - 1}")
        print(
            f"| {replies:,} | {verdicts:,} | {report.stat().st_size / 1e6:.0f} MB | {built.wall:.1f} s "
            f"| {built.megabytes:.0f} MB | {opened:.1f} s | {searched:.1f} s |",
            flush=True,
        )
        measured.append((built, opened + searched))
    (usual, used), (large, _) = measured
    for name, value, target in (
        ("Seconds to build the usual report", usual.wall, 10),
        ("Seconds to open and search it", used, 3),
        ("MB to build one of ten times that size", large.megabytes, 600),
    ):
        print(f"{name}: {value:.1f}; target {target}: {'met' if value < target else 'missed'}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=int, default=TASKS)
    with tempfile.TemporaryDirectory() as folder:
        main(parser.parse_args().tasks, Path(folder))
