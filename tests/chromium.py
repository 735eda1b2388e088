"""Starts real Chromium: the system's, or else Playwright's own."""

import shutil
from contextlib import closing, contextmanager

from playwright.sync_api import sync_playwright

# The headless shell comes first: it is the same engine without the windows, and opens a page sooner.
NAMES = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
QUIET = ("--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic")


@contextmanager
def chromium():
    path = next(filter(None, map(shutil.which, NAMES)), None)
    with (
        sync_playwright() as playwright,
        closing(playwright.chromium.launch(executable_path=path, args=["--disable-gpu", *QUIET])) as browser,
    ):
        yield browser
