import shutil
from contextlib import suppress

import pytest
from playwright.sync_api import Error as PlaywrightError

from tests.fakes import Server
from tests.review.making import make_run, start

# The page's pauses after typing and before a retry, at a tenth of their length.
_SHORT_PAUSES = "{ const wait = setTimeout; window.setTimeout = (call, ms) => wait(call, ms / 10); }"


@pytest.fixture(scope="session")
def _plain_run(tmp_path_factory):
    with Server() as server:
        return make_run(server, tmp_path_factory.mktemp("plain") / "run")


@pytest.fixture
def plain_run(_plain_run, tmp_path):
    """Twelve conversations worth +7, +3 and -5, with every criterion judged met."""
    return shutil.copytree(_plain_run, tmp_path / "run")


@pytest.fixture(scope="session")
def _reviewed(_plain_run, tmp_path_factory):
    run = shutil.copytree(_plain_run, tmp_path_factory.mktemp("reviewed") / "run")
    start(run, "--overlap", 1)
    return run


@pytest.fixture
def reviewed(_reviewed, tmp_path):
    """The same run, with all of it given to both reviewer-a and reviewer-b."""
    return shutil.copytree(_reviewed, tmp_path / "run")


@pytest.fixture
def new_page(browser):
    """Opens a link in a browser of its own. A script error, or a request to another server, fails the test."""
    contexts, faults = [], []

    def open_link(link, **options):
        contexts.append(browser.new_context(**options))
        contexts[-1].add_init_script(_SHORT_PAUSES)
        page = contexts[-1].new_page()
        page.set_default_timeout(30_000)
        origin = link.partition("/r/")[0]
        page.on("pageerror", faults.append)
        page.on("request", lambda request: request.url.startswith(origin) or faults.append(request.url))
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto(link)
        return page

    yield open_link
    # Closing a context has no time limit, and has hung. The pages are emptied here, and close with the browser.
    for page in (page for context in contexts for page in context.pages):
        with suppress(PlaywrightError):
            page.goto("about:blank", timeout=5000)
    assert not faults
