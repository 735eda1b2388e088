import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from mindgauge.errors import MindgaugeError
from tests.models.embedded.small import SLEEP, ask, checkpoint, replies, responder, tiny


def test_a_name_that_is_neither_a_folder_nor_a_hub_name_is_refused_at_once(tmp_path):
    with pytest.raises(MindgaugeError, match="there is no folder"):
        responder(tmp_path / "absent")


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("model.safetensors", None, "it has no model.safetensors"),
        ("tokenizer.json", None, "it has no tokenizer.json"),
        ("tokenizer_config.json", None, "no chat template"),
        ("config.json", b"{", "config.json is not JSON"),
        ("config.json", b'{"model_type": "llama"}', "hidden_size"),
        ("model.safetensors", b"version https://git-lfs.github.com/spec/v1", "not a safetensors file"),
        ("model.safetensors", "first megabyte", "cut short"),
    ],
)
def test_a_damaged_folder_stops_the_run_with_the_cause(tmp_path, monkeypatch, file, content, cause):
    folder = tiny(tmp_path / "model")
    monkeypatch.setenv("MINDGAUGE_CACHE", str(tmp_path / "cache"))
    (folder / file).unlink()
    if content == "first megabyte":
        with (checkpoint().folder / file).open("rb") as whole:
            content = whole.read(2**20)
    if content:
        (folder / file).write_bytes(content)
    (failure,) = replies(ask(SLEEP), source=folder)
    assert failure.kind == "fatal"
    assert cause in failure.message
    assert not any(path.is_dir() for path in (tmp_path / "cache").glob("models/*"))


class NoModels(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.send_error(404)

    def log_message(self, *_):
        pass


@pytest.mark.parametrize(("offline", "cause"), [("0", "no such model"), ("1", "cannot be reached")])
def test_a_model_that_cannot_be_downloaded_names_the_address_and_the_way_to_a_folder(tmp_path, offline, cause):
    script = "from tests.models.embedded.small import *; print(replies(ask(SLEEP))[0])"
    with HTTPServer(("127.0.0.1", 0), NoModels) as hub:
        threading.Thread(target=hub.serve_forever, args=(0.01,)).start()
        address = f"http://127.0.0.1:{hub.server_port}"
        # The hub's client reads these once, on import.
        settings = {"HF_ENDPOINT": address, "HF_HUB_CACHE": str(tmp_path), "HF_HUB_OFFLINE": offline}
        settings |= {"HF_HUB_DISABLE_IMPLICIT_TOKEN": "1", "PYTHONPATH": os.pathsep.join(sys.path)}
        try:
            said = subprocess.check_output([sys.executable, "-c", script], env=os.environ | settings, text=True)
        finally:
            hub.shutdown()
    for part in ("fatal", f"{address}/HuggingFaceTB/SmolLM2-135M-Instruct", cause, "local/FOLDER"):
        assert part in said
