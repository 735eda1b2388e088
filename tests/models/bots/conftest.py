import pytest

from tests.fakes import Raw
from tests.models.asking import KEY


@pytest.fixture
def bot(server, tmp_path, monkeypatch):
    """Writes a bot's file, in which ROOT is the server's address, and gives the model's name."""

    def write(text):
        (tmp_path / "bot.toml").write_text(text.replace("ROOT", server.root))
        return f"http/{tmp_path}/bot.toml"

    monkeypatch.setenv("BOT_TOKEN", KEY)
    server.answer = Raw({"text": "Hello", "data": [{"text": "<think>x</think>Hello"}]})
    return write
