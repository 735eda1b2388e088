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
    header = headers.get("Host", "")
    if any(character in header for character in "@/\\?#"):
        return False
    try:
        name = URL(f"http://{header}").raw_host or ""
    except ValueError:
        return False
    # The port is free, because a tunnel may change it.
    return is_loopback(name) or name == URL(address.origin).raw_host or (bool(name) and name == address.host)


def is_same_site(headers: Mapping[str, str], address: Address) -> bool:
    """Browsers name the page that posts. A request that names none comes from a program, which needs the link too."""
    if headers.get("Sec-Fetch-Site", "same-origin") != "same-origin":
        return False
    own = (address.origin, f"http://{headers.get('Host', '')}")
    return "Origin" not in headers or headers["Origin"] in own
