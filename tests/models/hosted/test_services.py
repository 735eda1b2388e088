import asyncio
import subprocess
import sys
from pathlib import Path

import pytest

from mindgauge.errors import MindgaugeError
from mindgauge.models.hosted.services import access
from mindgauge.models.types import ModelSpec
from tests.fakes import Raw, Server, error
from tests.models.asking import ANTHROPIC, KEY, OPENAI, ask, using

ROOT = Path(__file__).parents[3]
KEYS = {
    "openai": "OPENAI_API_KEY",
    "anthropic": "ANTHROPIC_API_KEY",
    "google": "GEMINI_API_KEY",
    "openrouter": "OPENROUTER_API_KEY",
    "azure": "AZURE_OPENAI_API_KEY",
}


@pytest.fixture
def every_key(monkeypatch):
    for provider, variable in KEYS.items():
        monkeypatch.setenv(variable, f"key-of-{provider}")
    monkeypatch.setenv("OPENAI_ORG_ID", "org-of-openai")
    monkeypatch.setenv("OPENAI_PROJECT_ID", "project-of-openai")
    monkeypatch.setenv("OPENAI_ADMIN_KEY", "admin-of-openai")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway: gate-of-openai")


@pytest.mark.parametrize("provider", [*KEYS, "ollama", "compatible"])
def test_each_service_gets_its_own_key_and_nothing_of_the_others(server, every_key, provider):
    assert ask(f"{provider}/vendor/m:1", base_url=server.url).text == "Hello."
    (call,) = server.calls
    assert call.model == "vendor/m:1"
    assert call.headers.get("authorization") == (f"Bearer key-of-{provider}" if provider in KEYS else None)
    assert all(value.endswith(provider) for value in call.headers.values() if "-of-" in value)


def test_a_named_variable_gives_the_key(server, every_key, monkeypatch):
    monkeypatch.setenv("CLUSTER_KEY", " abc123\n")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "authorization: Bearer gate-of-openai")
    ask("compatible/m", base_url=server.url, api_key_env="CLUSTER_KEY")
    ask("compatible/m", base_url=server.url)
    assert [call.headers.get("authorization") for call in server.calls] == ["Bearer abc123", None]


@pytest.mark.parametrize(
    ("provider", "environment", "given", "url"),
    [
        ("openai", {}, None, "https://api.openai.com/v1"),
        ("openai", {"OPENAI_BASE_URL": "http://a/v1/"}, None, "http://a/v1"),
        ("openai", {"OPENAI_BASE_URL": "http://a/v1"}, "http://b/v1", "http://b/v1"),
        ("google", {"OPENAI_BASE_URL": "http://a"}, None, "https://generativelanguage.googleapis.com/v1beta/openai"),
        ("openrouter", {}, None, "https://openrouter.ai/api/v1"),
        ("anthropic", {}, None, "https://api.anthropic.com"),
        ("anthropic", {}, "http://a/v1/", "http://a"),
        ("azure", {"AZURE_OPENAI_ENDPOINT": "https://n.example/"}, None, "https://n.example/openai/v1"),
        ("azure", {}, "https://n.example/openai/v1/", "https://n.example/openai/v1"),
        ("ollama", {}, None, "http://localhost:11434/v1"),
        ("ollama", {"OLLAMA_HOST": "gpu-box"}, None, "http://gpu-box:11434/v1"),
        ("ollama", {"OLLAMA_HOST": "gpu-box:80"}, None, "http://gpu-box:80/v1"),
        ("compatible", {}, "http://a/v1/chat/completions", "http://a/v1"),
    ],
)
def test_the_address_comes_from_the_option_the_variable_or_the_service(
    every_key, monkeypatch, provider, environment, given, url
):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    assert access(provider, ModelSpec(name=f"{provider}/m", base_url=given)).url == url


@pytest.mark.parametrize(
    ("name", "spec", "says"),
    [
        ("gpt-4.1", {}, "starts with its provider"),
        ("gemini/flash", {}, "Did you mean google/flash"),
        ("opneai/m", {}, "Did you mean openai/m"),
        ("http://localhost:8000", {}, "--base-url"),
        ("openai/", {}, "names no model"),
        ("openai/m", {}, "set OPENAI_API_KEY"),
        ("azure/m", {}, "AZURE_OPENAI_ENDPOINT"),
        ("compatible/m", {}, "--base-url"),
        ("compatible/m", {"base_url": "localhost:8000"}, "should look like"),
        ("compatible/m", {"base_url": "http://a:port"}, "should look like"),
        ("compatible/m", {"base_url": f"http://user:{KEY}@a/v1"}, "would be stored"),
        ("compatible/m", {"base_url": f"http://a/v1?key={KEY}"}, "would be stored"),
        ("compatible/m", {"base_url": "http://a", "api_key_env": "NOT_SET"}, "NOT_SET"),
        ("compatible/m", {"base_url": "http://a", "api_key_env": KEY}, "not the key"),
        ("compatible/m", {"base_url": "http://a", "history": "replay"}, "python/ and http/"),
        ("python/a:b", {"base_url": "http://a"}, "takes no address"),
        ("file/a.csv", {"params": {"temperature": 0}}, "takes no settings"),
        *(("openai/m", {"params": {name: 1}}, f"{name} cannot be") for name in ("model", "messages", "stream", "n")),
    ],
)
def test_a_bad_name_or_option_says_what_to_do_and_repeats_no_key(name, spec, says):
    with pytest.raises(MindgaugeError, match=says) as raised:
        using(name, lambda model: asyncio.sleep(0), **spec)
    assert KEY not in str(raised.value)


@pytest.mark.parametrize("name", [OPENAI, ANTHROPIC])
def test_a_redirect_is_not_followed(hosted, name):
    with Server() as elsewhere:
        hosted.answer = lambda call: Raw("", 307, {"Location": elsewhere.root + call.path})
        assert ask(name).kind == "fatal"
    assert not elsewhere.calls


@pytest.mark.parametrize("answer", [f"Your key is {KEY}", error(500, "x" * 680 + KEY), Raw(f"<p>{KEY}</p>")])
def test_an_echoed_key_is_hidden(hosted, answer):
    hosted.answer = answer
    attempt = repr(ask(OPENAI))
    assert "[hidden]" in attempt
    assert KEY[:7] not in attempt


def test_a_word_used_as_a_dummy_key_stays_in_replies(server, monkeypatch):
    monkeypatch.setenv("DUMMY", "anything")
    server.answer = "Ask me anything."
    assert ask("compatible/m", base_url=server.url, api_key_env="DUMMY").text == "Ask me anything."


def test_only_the_sdk_in_use_is_imported():
    program = (
        "import sys; from tests.models.asking import using; import asyncio\n"
        "assert 'openai' not in sys.modules\n"
        "using('compatible/m', lambda model: asyncio.sleep(0), base_url='http://127.0.0.1/v1')\n"
        "print([name for name in ('openai', 'anthropic', 'genai_prices', 'numpy') if name in sys.modules])"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, cwd=ROOT)
    assert done.stdout.strip() == "['openai']", done.stderr
