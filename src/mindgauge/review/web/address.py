"""Where a review is served, and which requests it accepts. The address is stored, so links outlive a restart."""

import ipaddress
from collections.abc import Mapping
from dataclasses import dataclass

from yarl import URL

from mindgauge.errors import MindgaugeError
from mindgauge.review.database import Database
from mindgauge.review.people import Person

LOOPBACK = "127.0.0.1"
DEFAULT_PORT = 8377


@dataclass(frozen=True, slots=True)
class Address:
    host: str = LOOPBACK
    port: int = DEFAULT_PORT
    public_url: str | None = None
    """Scheme, name and port of the proxy in front, as a browser writes them in `Origin`."""

    @property
    def origin(self) -> str:
        return self.public_url or str(URL.build(scheme="http", host=self.host, port=self.port))

    @property
    def is_encrypted_or_local(self) -> bool:
        return self.origin.startswith("https:") or is_loopback(URL(self.origin).host or "")

    def link(self, person: Person) -> str:
        return f"{self.origin}{person.base}/"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def stored_address(database: Database) -> Address:
    return Address(**database.get("address", {}))


def choose_address(before: Address, host: str, port: int | None, public_url: str | None) -> Address:
    """The port and the public URL are remembered unless given. The host is not, so the default is always loopback."""
    public = before.public_url if public_url is None else _origin(public_url) if public_url else None
    host = host.strip("[]").lower()
    try:
        URL.build(scheme="http", host=host or LOOPBACK)
    except ValueError as error:
        raise MindgaugeError(f"--host {host}: give a name or an IP address, without a port.") from error
    if host in ("", "0.0.0.0", "::") and public is None:
        raise MindgaugeError(f"--host {host} listens on every address. Give --public-url too, for the links.")
    return Address(host, before.port if port is None else port, public)


def _origin(text: str) -> str:
    try:
        url = URL(text.strip())
        if url.scheme in ("http", "https") and url.host and url.path_qs == "/" and not (url.user or url.fragment):
            return str(url.origin())
    except ValueError:
        pass
    raise MindgaugeError(f"--public-url {text}: give an address with no path, such as https://review.example.org.")


def is_our_host(headers: Mapping[str, str], address: Address) -> bool:
    """Stops DNS rebinding: another site can point its name at this machine, but cannot change the Host header."""
    name = _host_name(headers)
    return _is_direct(name, address) or name == URL(address.origin).raw_host


def is_same_site(headers: Mapping[str, str], address: Address) -> bool:
    """Stops cross-site posts. A request without these headers is not from a browser, and still needs the link."""
    if headers.get("Sec-Fetch-Site", "same-origin") != "same-origin":
        return False
    origin = headers.get("Origin", address.origin)
    return origin == address.origin or (
        _is_direct(_host_name(headers), address) and origin == f"http://{headers['Host']}"
    )


def _is_direct(name: str | None, address: Address) -> bool:
    return name is not None and (is_loopback(name) or name == address.host)


def _host_name(headers: Mapping[str, str]) -> str | None:
    """Without the port, which a tunnel may change."""
    header = headers.get("Host", "")
    try:
        return None if set(header) & set("@/\\?#") else URL(f"http://{header}").raw_host
    except ValueError:
        return None
