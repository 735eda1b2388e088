import pytest

from tests.command import mindgauge
from tests.conversations import conversation, meeting, write_rows


@pytest.fixture
def run(server, tmp_path):
    """`mindgauge run --json` on the given rows, into `run.out`. Unless a test says otherwise, criterion 0 is met."""
    server.on("judge", meeting(0))

    def call(*options, rows=None, model=None, judge=None):
        rows = rows or [conversation(name, [6, 4, -5]) for name in "abc"]
        tasks = write_rows(tmp_path / "tasks.jsonl", rows)
        names = [*(model or server.model()), *(server.judge() if judge is None else judge)]
        return mindgauge("run", tasks, *names, "--out", call.out, "--json", *options)

    call.out = tmp_path / "run"
    return call
