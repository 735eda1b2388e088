"""How long the report of a full-size run takes to build, and to become usable in Chromium."""

import shutil
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks.server import serving
from benchmarks.speed import MINDGAUGE, measure, our_command
from benchmarks.workload import TASKS, write_tasks


def main(scratch: Path) -> None:
    tasks, run, report = scratch / "tasks.jsonl", scratch / "run", scratch / "report.html"
    write_tasks(tasks)
    with serving(delay=0) as url:
        measure(*our_command(tasks, url, run))
    built = measure(MINDGAUGE, "report", run, "--html", report).wall
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet).new_page()
        started = time.monotonic()
        page.goto(report.as_uri())
        page.fill("input[name=search]", f"t{TASKS - 1}")
        page.wait_for_function("() => document.getElementById('shown').textContent.startsWith('1 of')")
        page.click(".case:not([hidden]) > summary")
        page.wait_for_selector(".case[open] .reply")
        usable = time.monotonic() - started
    print(f"\nThe report of 4,860 replies and 21,048 verdicts is {report.stat().st_size / 1e6:.0f} MB.")
    for name, seconds, target in (("Built", built, 10), ("Opened, searched and a conversation shown", usable, 3)):
        print(f"{name} in {seconds:.1f} s; target {target} s: {'met' if seconds < target else 'missed'}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
