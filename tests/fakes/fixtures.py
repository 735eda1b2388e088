import pytest

from tests.fakes.server import Server


@pytest.fixture
def server():
    with Server() as running:
        yield running
    if running.crashes:
        raise running.crashes[0]


@pytest.fixture
def hosted(server, monkeypatch):
    """The same server, with `openai/` and `anthropic/` sent to it through their usual variables."""
    for name, value in server.environment().items():
        monkeypatch.setenv(name, value)
    return server
