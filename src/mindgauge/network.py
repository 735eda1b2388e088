"""The proxy and certificate variables, read in one way for models, bots and downloads."""

import os
import ssl
import urllib.request
from base64 import b64encode
from contextlib import suppress
from functools import cache
from ipaddress import ip_address, ip_network
from typing import Any
from urllib.parse import SplitResult, unquote, unquote_to_bytes, urlsplit

from mindgauge.errors import MindgaugeError


def client_settings(url: str) -> dict[str, Any]:
    """The arguments that make an httpx2 client follow these rules in place of its own."""
    return {"proxy": proxy_for(url), "verify": ssl_context(), "trust_env": False}


def proxy_for(url: str) -> str | None:
    """The proxy through which to reach an address, or None to reach it directly."""
    target, proxies = urlsplit(url), urllib.request.getproxies()
    kind = next((kind for kind in (target.scheme, "all") if proxies.get(kind)), None)
    if kind is None or _is_exempt(target, proxies.get("no", "")):
        return None
    proxy = _with_scheme(proxies[kind])
    with suppress(ValueError):
        parts = urlsplit(proxy)
        # A path is what an unescaped / ? or # in the password leaves, and the host is then a part of the password.
        if is_web_address(proxy) and not (parts.path.strip("/") or parts.query or parts.fragment):
            (unquote(parts.username or "") + unquote(parts.password or "")).encode("latin-1")
            return proxy
    # The value is not repeated, since it may hold a password.
    raise MindgaugeError(
        f"{kind.upper()}_PROXY (or {kind}_proxy) should look like http://HOST:PORT or http://USER:PASSWORD@HOST:PORT. "
        "SOCKS proxies are not supported. The login must be in Latin letters, with / ? # written as %2F %3F %23. "
        f"Correct or unset the variable, or add {target.hostname} to NO_PROXY."
    )


def proxy_secrets() -> list[str]:
    """Each form in which a proxy's password could come back in an error page."""
    secrets = []
    for proxy in urllib.request.getproxies().values():
        if login := _with_scheme(proxy).partition("://")[2].rpartition("@")[0]:
            password = login.partition(":")[2] or login
            header = b64encode(unquote(login if ":" in login else f"{login}:").encode("latin-1", "replace")).decode()
            secrets += [login, password, unquote(password), header, b64encode(unquote_to_bytes(login)).decode()]
    return secrets


def ssl_context() -> ssl.SSLContext:
    """Trusts the certificates that SSL_CERT_FILE and SSL_CERT_DIR name, or else the system's."""
    return _ssl_context(os.environ.get("SSL_CERT_FILE") or None, os.environ.get("SSL_CERT_DIR") or None)


def is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        sound = url.isprintable() and " " not in parts.netloc and parts.port != 0
        return sound and parts.scheme in ("http", "https") and bool(parts.hostname and parts.hostname.encode("idna"))
    except ValueError:
        return False


@cache
def _ssl_context(file: str | None, folders: str | None) -> ssl.SSLContext:
    import httpx2

    if folders and not any(map(os.path.isdir, folders.split(os.pathsep))):
        raise MindgaugeError(f"SSL_CERT_DIR names {folders}, which is not a folder. Correct or unset the variable.")
    try:
        return ssl.create_default_context(cafile=file, capath=folders) if file else httpx2.create_ssl_context()
    except OSError as error:
        cause = "it holds no certificate in PEM format" if isinstance(error, ssl.SSLError) else error.strerror
        raise MindgaugeError(f"SSL_CERT_FILE names {file}: {cause}. Correct or unset the variable.") from error


def _with_scheme(proxy: str) -> str:
    return proxy.strip() if "://" in proxy else f"http://{proxy.strip()}"


def _is_exempt(target: SplitResult, no_proxy: str) -> bool:
    """Python's own rule knows names and ports. People also write `*`, `*.name`, whole addresses and networks."""
    host = target.hostname or ""
    entries = [entry.strip().rpartition("://")[2] for entry in no_proxy.lower().split(",")]
    for entry in filter(None, entries):
        with suppress(ValueError):
            if ip_address(host) in ip_network(entry.strip("[]"), strict=False):
                return True
        if entry == "*" or f".{host}".endswith("." + entry.lstrip("*.").rstrip("/")):
            return True
    return bool(urllib.request.proxy_bypass(target.netloc.rpartition("@")[2]))
