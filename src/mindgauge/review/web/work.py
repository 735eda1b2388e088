"""The interface between the server and each kind of work, which is `WORK` in `mindgauge.review.KIND.pages`."""

import importlib
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal
from urllib.parse import parse_qsl

from mindgauge.errors import MindgaugeError
from mindgauge.review.database import Database
from mindgauge.review.people import Person

KINDS = ("grading", "rubrics", "study")
LONGEST_TEXT = 4000


class NotFoundError(Exception):
    """No such page for this person. It looks the same whether or not someone else has one."""


class RefusedError(Exception):
    """An answer that cannot be saved as it is. The person reads the message, and what they typed stays in the form."""


class StaleError(Exception):
    """Another tab has saved since this page loaded. The page gets the saved values, merges them, and sends again."""

    def __init__(self, choices: Sequence[Mapping[str, str]], texts: Mapping[str, str]) -> None:
        super().__init__("You changed this in another tab or on another device. Please look at it again first.")
        self.stored = {"choices": choices, "texts": texts}


@dataclass(frozen=True, slots=True)
class Page:
    template: str
    """Its path under `mindgauge/review`."""
    context: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Go:
    """A redirect, which after a POST also confirms the save."""

    path: str = ""
    """Where to go, under the person's link. A form that saves itself stays where it is."""
    live: Mapping[str, str | int] = field(default_factory=dict)
    """New text for the page's elements marked `data-live="NAME"`."""


@dataclass(frozen=True, slots=True)
class Visit:
    database: Database
    person: Person
    parts: Mapping[str, str]
    """The `{name}` parts of the route's path."""
    form: Mapping[str, str]

    def number(self, part: str) -> int:
        text = self.parts[part]
        if not (text.isascii() and text.isdigit() and len(text) < 10):
            raise NotFoundError
        return int(text)

    def require_seen(self, *choices: Mapping[str, str], **texts: str) -> None:
        """Stops a save from an outdated page. It takes the saved fields; each of `choices` merges as a unit."""
        if "seen" not in self.form:
            return
        seen = dict(parse_qsl(self.form["seen"]))
        stored = (field for group in (*choices, texts) for field in group.items())
        if any(seen.get(name, "").split() != value.split() for name, value in stored):
            raise StaleError(choices, texts)

    def text(self, name: str) -> str:
        text = self.form.get(name, "").replace("\r\n", "\n").strip()
        if len(text) > LONGEST_TEXT:
            raise RefusedError(f"That text is too long. Please keep it under {LONGEST_TEXT:,} characters.")
        return text

    def choice(self, name: str, allowed: Collection[str], missing: str | None = None) -> str | None:
        """The chosen value, or None. With `missing`, choosing nothing is refused with that message."""
        value = self.form.get(name, "")
        if value in allowed:
            return value
        if value or missing:
            raise RefusedError(missing or "That is not one of the choices. Please reload the page.")
        return None


@dataclass(frozen=True, slots=True)
class Route:
    method: Literal["GET", "POST"]
    path: str
    """Under the person's link: "" is their first page, and "reply/{place}" another."""
    role: str
    """Anyone else is told that there is no such page."""
    handler: Callable[[Visit], Page | Go]
    """A POST's handler runs in one transaction, which is on disk before the browser hears of it."""


@dataclass(frozen=True, slots=True)
class Team:
    """What `mindgauge review people` does for one kind of work."""

    add: Callable[[Database, Sequence[str]], None]
    """Adds the people described, if any, and gives out all the work that nobody holds."""
    status: Callable[[Database], dict[str, Any]]
    status_lines: Callable[[Mapping[str, Any]], list[str]]


@dataclass(frozen=True, slots=True)
class Work:
    title: str
    routes: Sequence[Route]
    team: Team | None = None
    """None for a study, whose participants have no names and never change."""


def work_of(database: Database) -> Work:
    if database.kind not in KINDS:
        raise MindgaugeError(f"{database.path} holds a kind of work that this mindgauge does not know. Upgrade it.")
    work: Work = importlib.import_module(f"mindgauge.review.{database.kind}.pages").WORK
    return work
