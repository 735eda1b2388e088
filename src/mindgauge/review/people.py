"""The people in a review. The server knows each only by their private link."""

import json
import secrets
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from mindgauge.errors import MindgaugeError
from mindgauge.render.text import fold
from mindgauge.review.database import Database

ORGANIZER = "organizer"
FORMER = "former"
"""The role of someone who was removed. Their link opens no page, and their answers stay."""
_LONGEST_NAME = 60


@dataclass(frozen=True, slots=True)
class Person:
    id: int
    name: str
    role: str
    token: str = field(repr=False)
    traits: Mapping[str, Any]

    @property
    def base(self) -> str:
        """The path under which all of this person's pages lie."""
        return f"/r/{self.token}"


def add_person(database: Database, name: str, role: str, traits: Mapping[str, Any] | None = None) -> int:
    """Returns their id. Someone who was removed comes back as the same person, with their link and their work."""
    name = " ".join(name.split())
    if not name or len(name) > _LONGEST_NAME or any(unicodedata.category(c) in ("Cc", "Cs") for c in name):
        raise MindgaugeError(f"{name!r} cannot be a name: give 1 to {_LONGEST_NAME} printable characters.")
    stored = json.dumps(traits or {})
    if former := find_person(database, name, FORMER):
        database.execute("UPDATE people SET role = ?, traits = ? WHERE id = ?", role, stored, former.id)
        return former.id
    if find_person(database, name):
        raise MindgaugeError(f"The name {name!r} is taken. Give each person a name of their own.")
    return database.execute("INSERT INTO people VALUES (NULL, ?, ?, ?, ?)", name, role, _new_token(), stored)


def everyone(database: Database, role: str | None = None) -> list[Person]:
    rows = database.rows("SELECT * FROM people ORDER BY id")
    people = (Person(row["id"], row["name"], row["role"], row["token"], json.loads(row["traits"])) for row in rows)
    return [person for person in people if role in (None, person.role)]


def find_person(database: Database, name: str, role: str | None = None) -> Person | None:
    people = everyone(database, role)
    # The exact name first: two names that an earlier version told apart may be equal when folded.
    found = [p for p in people if p.name == name] or [p for p in people if fold(p.name) == fold(name)]
    return found[0] if found else None


def person_named(database: Database, name: str) -> Person:
    if person := find_person(database, name):
        return person
    names = ", ".join(person.name for person in everyone(database))
    raise MindgaugeError(f"Nobody here is called {name!r}. The names are {names}.")


def holder_of(database: Database, token: str) -> Person | None:
    offered = token.encode(errors="replace")
    return next((p for p in everyone(database) if secrets.compare_digest(p.token.encode(), offered)), None)


def set_traits(database: Database, person: Person, **traits: object) -> None:
    database.execute("UPDATE people SET traits = ? WHERE id = ?", json.dumps({**person.traits, **traits}), person.id)


def renew_link(database: Database, person: Person) -> None:
    """The old link stops working at once. The person's answers stay."""
    database.execute("UPDATE people SET token = ? WHERE id = ?", _new_token(), person.id)


def remove_person(database: Database, person: Person) -> None:
    if person.role == ORGANIZER:
        raise MindgaugeError("The organizer cannot be removed. --renew organizer replaces that link.")
    database.execute("UPDATE people SET role = ? WHERE id = ?", FORMER, person.id)


def set_released(database: Database, person: int, place: int, is_released: bool) -> None:
    database.execute("DELETE FROM released WHERE (person, place) = (?, ?)", person, place)
    if is_released:
        database.execute("INSERT INTO released VALUES (?, ?)", person, place)


def _new_token() -> str:
    # Letters and digits only: mail programs cut a link short at a closing hyphen or underscore.
    return secrets.token_hex(20)
