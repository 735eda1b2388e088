"""What `review` and `study` share: the options of the server, its links and its messages."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Option

from mindgauge.cli.output import say, tell
from mindgauge.review.database import Database
from mindgauge.review.people import FORMER, everyone

LOOPBACK = "127.0.0.1"
Host = Annotated[str, Option("--host", metavar="H", help="The address to listen on.")]
Port = Annotated[
    int | None, Option("--port", metavar="N", min=0, max=65535, help="Default: the one used before, or 8377.")
]
Hide = Annotated[
    list[str] | None, Option("--hide", metavar="NAME", help="A name of the chatbot, to hide in every text. Repeatable.")
]
PublicUrl = Annotated[
    str | None,
    Option("--public-url", metavar="U", help="The address of an HTTPS proxy in front. Remembered; '' forgets it."),
]


def remember_address(database: Database, port: int | None, public_url: str | None) -> None:
    from mindgauge.review.web.address import choose_address, stored_address

    database.set("address", asdict(choose_address(stored_address(database), LOOPBACK, port, public_url)))


def links_of(database: Database) -> list[dict[str, str]]:
    from mindgauge.review.web.address import stored_address

    address = stored_address(database)
    present = [person for person in everyone(database) if person.role != FORMER]
    return [{"name": person.name, "role": person.role, "link": address.link(person)} for person in present]


def print_links(database: Database) -> None:
    links = links_of(database)
    width = max((len(link["name"]) for link in links), default=0)
    say("Private links. Whoever holds one can act as that person, so send each to its owner alone.")
    for link in links:
        say(f"  {link['name']:<{width}}  {link['link']}")


def serve_folder(folder: Path, kind: str | None, host: str, port: int | None, public_url: str | None) -> None:
    from mindgauge.review.web.address import Address, choose_address, stored_address
    from mindgauge.review.web.server import serve

    with Database.open(folder, kind) as database:

        def ready(address: Address) -> None:
            if not address.is_encrypted_or_local:
                tell("Warning: links and conversations will cross the network unencrypted. Use an HTTPS proxy.")
            print_links(database)
            say(
                f"Serving on {address.host} port {address.port}. Ctrl-C stops it; every answer is saved as it is given."
            )
            sys.stdout.flush()

        serve(database, choose_address(stored_address(database), host, port, public_url), ready, tell)
