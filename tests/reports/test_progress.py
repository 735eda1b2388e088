import asyncio
import io
import sys

from mindgauge.reports import progress
from mindgauge.runs.engine.watch import current_watch


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_a_terminal_gets_a_bar_in_which_a_name_stays_text(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    with progress.download_progress() as show:
        show("[red]\x1b[2Jm.zip", 500_000, 2_000_000)
    assert "Downloading [red]\\x1b[2Jm.zip (2.0 MB)\n" in terminal.getvalue()
    assert "0.5 of 2.0 MB  [red]\\x1b[2Jm.zip" in terminal.getvalue()
    assert sys.stderr is terminal


def test_a_log_gets_plain_lines_and_the_result_comes_back(monkeypatch, capsys, tmp_path):
    async def job():
        watch = current_watch()
        watch.folder, watch.totals = tmp_path, {"replies": 1200}
        watch.count("replies", 3, new=False, failed=True)
        watch.messages.append("A long warning. " * 20)
        while watch.messages:
            await asyncio.sleep(0.01)
        return 7

    monkeypatch.setattr(progress, "LOG_EVERY", -1)
    monkeypatch.setenv("FORCE_COLOR", "1")
    assert progress.watched(job()) == 7
    out, err = capsys.readouterr()
    assert (out, set(err.splitlines())) == ("", {"A long warning. " * 20, "replies 3/1,200  3 failed"})
