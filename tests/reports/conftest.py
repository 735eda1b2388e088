import pytest

from tests.command import mindgauge


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a run's report. Any console error or request beyond the file fails the test."""
    page, problems, path = browser.new_page(), [], tmp_path / "report.html"
    page.on("console", lambda message: problems.append(message.text))
    page.on("pageerror", problems.append)
    page.on("request", lambda request: request.url.startswith((path.as_uri(), "data:")) or problems.append(request.url))

    def open_report(folder, *options):
        assert mindgauge("report", folder, "--html", path, *options).code in (0, 3)
        page.goto(path.as_uri())
        return page

    yield open_report
    page.close()
    assert problems == []
