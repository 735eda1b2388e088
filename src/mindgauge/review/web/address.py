"""Where a review is served. It is remembered, so that links still work after a restart."""

import ipaddress
from dataclasses import asdict, dataclass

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


def store_address(database: Database, address: Address) -> None:
    database.set("address", asdict(address))


def choose_address(before: Address, host: str, port: int | None, public_url: str | None) -> Address:
    """The port and the public URL carry over unless given. The host never does: only loopback is a default."""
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
