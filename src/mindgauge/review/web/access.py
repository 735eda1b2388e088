"""Which requests the server hears at all. Who is asking is then decided by the link alone: there are no cookies."""

from collections.abc import Mapping

from yarl import URL

from mindgauge.review.web.address import Address, is_loopback

HEADERS = {
    "Cache-Control": "no-store",
    # Not `no-referrer`, under which browsers send `Origin: null` with our own forms.
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "X-Robots-Tag": "noindex, nofollow",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Server": "mindgauge",
}


def is_our_host(headers: Mapping[str, str], address: Address) -> bool:
    """A page elsewhere can point its own name at this machine, but cannot change the Host that it sends."""
    name = _host_name(headers)
    return _is_direct(name, address) or name == URL(address.origin).raw_host


def is_same_site(headers: Mapping[str, str], address: Address) -> bool:
    """Browsers name the page that posts. A request that names none comes from a program, which needs the link too."""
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
