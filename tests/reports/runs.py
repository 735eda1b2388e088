"""Runs against a scripted bot and judge, for the tests of their reports."""

from tests.command import mindgauge
from tests.conversations import write_rows
from tests.fakes import Server

HOSTILE = '=1+1 </script></noscript><img src=x onerror="window.hacked=1"> [a](b) \\input{x} 50% | [red]\x1b[31m'


def make_run(folder, rows, bot, judge, *options):
    with Server() as server:
        server.on("bot", bot)
        server.on("judge", judge)
        tasks = rows if isinstance(rows, str) else write_rows(folder / "tasks.jsonl", rows)
        mindgauge("run", tasks, *server.model(), *server.judge(), "--max-retries", 0, "--out", folder / "run", *options)
    return folder / "run"
