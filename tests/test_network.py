"""Bots, hosted models and downloads read the proxy and certificate variables alike."""

import datetime
import ipaddress
import os
import ssl
import threading
from base64 import b64decode, b64encode
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from mindgauge.errors import MindgaugeError
from mindgauge.network import proxy_for
from mindgauge.tasks.downloads import Download, fetch
from tests.command import mindgauge
from tests.conversations import conversation, write_rows
from tests.fakes import Raw, Server
from tests.models.asking import KEY, ask, fate

# The SDKs pass a proxy's login to aiohttp in a way that it has deprecated.
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:.*httpx_aiohttp")
PROVIDERS = ("http", "compatible", "anthropic")


@pytest.fixture(autouse=True)
def _no_variables(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy") or name.startswith("SSL_CERT_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)


@pytest.fixture
def model(tmp_path):
    """The name and address of a model at `root`."""

    def at(provider, root):
        if provider != "http":
            return f"{provider}/m", {"base_url": root if provider == "anthropic" else f"{root}/v1"}
        (tmp_path / "bot.toml").write_text(
            f'url = "{root}/v1/chat/completions"\nreply = "choices.0.message.content"\n'
            'body = { model = "m", messages = "{{messages}}" }'
        )
        return f"http/{tmp_path}/bot.toml", {}

    return at


@pytest.fixture
def run(tmp_path, server):
    def call(name, spec):
        tasks = write_rows(tmp_path / "tasks.jsonl", [conversation("a", [5])])
        address = ["--base-url", spec["base_url"]] if spec else []
        options = ["--out", tmp_path / "run", "--max-retries", 0]
        return mindgauge("run", tasks, "--model", name, *address, *server.judge(), *options)

    return call


@contextmanager
def serving(status, context=None):
    """Answers every request with this status, and repeats the proxy login in its reason and its page."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            login = self.headers.get("Proxy-Authorization", "Basic ")
            said = f"{login} {b64decode(login[6:]).decode('latin-1')}"
            self.send_error(status, said, said)

        do_CONNECT = do_GET = do_POST

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        if context:
            running.socket = context.wrap_socket(running.socket, server_side=True)
        threading.Thread(target=running.serve_forever, args=(0.005,), daemon=True).start()
        yield f"127.0.0.1:{running.server_port}"
        running.shutdown()


@pytest.mark.parametrize("provider", PROVIDERS)
def test_every_provider_follows_the_same_variables(server, model, monkeypatch, provider):
    name, spec = model(provider, server.root)
    with Server() as proxy:
        proxy.answer = "Through the proxy."
        monkeypatch.setenv("ALL_PROXY", proxy.root.replace("http://", "me:p%40ss@"))
        assert ask(name, **spec).text == "Through the proxy."
        assert proxy.calls[0].headers["proxy-authorization"] == f"Basic {b64encode(b'me:p@ss').decode()}"
        monkeypatch.setenv("ALL_PROXY", proxy.root.replace("http", "socks"))
        monkeypatch.setenv("no_proxy", "127.0.0.0/8")
        assert ask(name, **spec).text == "Hello."
    assert "proxy-authorization" not in server.calls[0].headers


@pytest.mark.parametrize(
    ("no_proxy", "host", "is_direct"),
    [
        ("example.org", "api.example.org", True),
        ("example.org", "notexample.org", False),
        (" a.test , .Example.org", "api.example.org:8000", True),
        ("*.example.org", "api.example.org", True),
        ("a.test,*", "example.org", True),
        ("https://example.org", "example.org", True),
        ("example.org:8000", "example.org:8000", True),
        ("example.org:8000", "example.org:9000", False),
        ("::1", "[::1]:8000", True),
        ("127.0.0.0/31", "127.0.0.2", False),
        ("a.test,", "example.org.", False),
    ],
)
def test_no_proxy_in_the_ways_that_people_write_it(monkeypatch, no_proxy, host, is_direct):
    for name, value in {"NO_PROXY": no_proxy, "HTTPS_PROXY": "first.test:1", "ALL_PROXY": "second.test:1"}.items():
        monkeypatch.setenv(name, value)
    assert proxy_for(f"https://{host}/v1") == (None if is_direct else "http://first.test:1")


@pytest.mark.parametrize("provider", PROVIDERS[:2])
@pytest.mark.parametrize(
    ("scheme", "status", "code"), [("https", 407, 2), ("http", 407, 2), ("https", 502, 3), ("http", 502, 3)]
)
def test_no_proxy_password_is_stored_or_printed(
    server, model, run, monkeypatch, tmp_path, provider, scheme, status, code
):
    with serving(status) as proxy:
        monkeypatch.setenv(f"{scheme.upper()}_PROXY", f"http://me:s3c%40ret@{proxy}")
        done = run(*model(provider, server.root.replace("http", scheme)))
    stored = b"".join(file.read_bytes() for file in tmp_path.glob("run/*")).decode("latin-1")
    assert (done.code, str(status) in stored + done.err, server.calls) == (code, True, [])
    for form in ("s3c", b64encode(b"me:s3c@ret").decode()):
        assert form not in stored + done.out + done.err


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("ALL_PROXY", "socks://me:secret@PROXY"),
        ("HTTP_PROXY", "socks5h://PROXY"),
        ("HTTP_PROXY", "http://me:secret/1@PROXY"),
        ("HTTP_PROXY", "http://me:secret密@PROXY"),
        ("HTTP_PROXY", "http://me:secret@PROXY:port"),
        ("SSL_CERT_FILE", "FOLDER/missing.pem"),
        ("SSL_CERT_FILE", __file__),
        ("SSL_CERT_DIR", "FOLDER/missing"),
    ],
)
def test_a_bad_variable_is_named_before_any_call(server, model, run, monkeypatch, tmp_path, variable, value):
    monkeypatch.setenv("MINDGAUGE_CACHE", str(tmp_path))
    monkeypatch.setenv(variable, value.replace("PROXY", server.root[7:]).replace("FOLDER", str(tmp_path)))
    for provider in PROVIDERS:
        done = run(*model(provider, server.root))
        assert (done.code, variable in done.err, "secret" in done.err) == (2, True, False)
    assert (server.calls, (tmp_path / "run").exists()) == ([], False)


def test_a_teams_own_certificate_is_trusted_once_it_is_named(model, monkeypatch, tmp_path):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    subject, day = x509.Name.from_rfc4514_string("CN=staging"), datetime.timedelta(1)
    certificate = (
        x509.CertificateBuilder(subject, subject, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]), False)
        .sign(key, hashes.SHA256())
    )
    pem, file = serialization.Encoding.PEM, tmp_path / "own.pem"
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    file.write_bytes(certificate.public_bytes(pem) + private)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(file)
    with serving(429, context) as address:
        models = [model(provider, f"https://{address}") for provider in PROVIDERS]
        assert all("SSL_CERT_FILE" in ask(name, **spec).message for name, spec in models)
        monkeypatch.setenv("SSL_CERT_FILE", str(file))
        assert [fate(ask(name, **spec)) for name, spec in models] == ["rate_limit"] * 3


def test_a_download_follows_the_same_variables_and_hides_the_password(server, monkeypatch, tmp_path):
    monkeypatch.setenv("MINDGAUGE_CACHE", str(tmp_path))
    monkeypatch.setenv("ALL_PROXY", server.root.replace("http", "socks"))
    with pytest.raises(MindgaugeError, match="ALL_PROXY"):
        fetch(Download(f"{server.root}/a", None))
    monkeypatch.setenv("NO_PROXY", "127.0.0.0/8")
    server.answer = Raw("Direct.")
    assert fetch(Download(f"{server.root}/a", None)).read_text() == "Direct."
    monkeypatch.delenv("NO_PROXY")
    with serving(407) as proxy:
        monkeypatch.setenv("ALL_PROXY", f"http://me:s3cret@{proxy}")
        with pytest.raises(MindgaugeError, match="407") as refused:
            fetch(Download(f"{server.root}/b", None))
    assert "s3cret" not in str(refused.value)
