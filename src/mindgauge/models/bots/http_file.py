"""Reads the TOML file that describes a team's own endpoint, and fills its templates."""

import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import filterfalse
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import quote

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, JsonValue, model_validator

from mindgauge.errors import MindgaugeError
from mindgauge.records import digest
from mindgauge.render.text import counted
from mindgauge.tables.toml import read_toml

_PLACEHOLDER = re.compile(r"\{\{\s*(?P<name>task\.[^{}]*[^{}\s]|\w+)\s*\}\}|\$\{(?P<variable>\w+)\}")
_HEADER_NAME = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
_IN_BODY = ("messages", "history", "message", "system", "session")
_LISTS = ("messages", "history")


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)


class SessionTable(_Table):
    url: str
    method: Literal["POST", "PUT", "GET"] = "POST"
    id: str | None = None
    """The path to the session's id in the response. Without it, `{{session}}` is a new UUID."""
    body: dict[str, JsonValue] = {}


class StreamTable(_Table):
    event: str | None = None
    done: str | None = None
    cumulative: bool = False
    retract: str | None = None
    """The event that takes back the text so far."""


class EventPlace(_Table):
    path: str = Field(pattern=r"[^$.\s]")
    seen: bool | None = None
    """Whether the person saw all of the value, or none of it. By default they saw a string, or an object's `text`."""


class BotFile(_Table):
    url: str
    reply: str
    body: dict[str, JsonValue]
    headers: dict[str, str] = {}
    session: SessionTable | None = None
    stream: StreamTable = StreamTable()
    events: dict[str, Annotated[EventPlace, BeforeValidator(lambda x: {"path": x} if isinstance(x, str) else x)]] = {}
    endings: list[str] = []
    """Finish reasons and statuses that are normal for this bot, beside the usual ones."""

    @cached_property
    def sends(self) -> set[str]:
        """The placeholders that reach the bot."""
        return placeholders([self.body, self.session.body if self.session else {}], "name")

    @cached_property
    def outside_body(self) -> set[str]:
        """The placeholders in addresses and headers."""
        return placeholders([self.url, self.headers, self.session.url if self.session else ""], "name")

    @property
    def has_session(self) -> bool:
        return self.session is not None or "session" in self.sends | self.outside_body

    @property
    def variables(self) -> set[str]:
        return placeholders(self.model_dump(), "variable")

    @property
    def fingerprint(self) -> str:
        shape = self.model_dump(exclude={"url": True, "headers": True, "session": {"url"}}, exclude_defaults=True)
        # Addresses and headers may change, but not what they tell the bot about a task.
        if fields := sorted(filter(_is_task_field, self.outside_body)):
            shape["task"] = fields
        return digest(json.dumps(shape, sort_keys=True))

    def require_history(self, path: Path) -> None:
        if not self.sends & set(_LISTS):
            raise MindgaugeError(
                f"{path} has no place for a conversation's earlier turns. "
                "Put {{messages}} or {{history}} in its body, or start a new run with --history replay."
            )

    def require_memory(self, path: Path) -> None:
        if not (self.has_session or self.sends & set(_LISTS)):
            raise MindgaugeError(
                f"{path}: the bot would not know earlier turns. "
                "Add a [session], or put {{session}}, {{messages}} or {{history}} in its body."
            )

    def require_fields(self, path: Path, tasks: Sequence[Mapping[str, str]]) -> None:
        """Checks that each task can fill each `{{task.FIELD}}`."""
        for name in sorted(filter(_is_task_field, self.sends | self.outside_body)):
            field, asks = name.removeprefix("task."), f"{path} uses {{{{{name}}}}}"
            if not all(tasks):
                raise MindgaugeError(f"{asks}, but only the model under test is told about the task.")
            if lacking := [task for task in tasks if field not in task]:
                raise MindgaugeError(
                    f"{asks}, but {field!r} is missing in {counted(len(lacking), 'task')}, such as {lacking[0]['id']}, "
                    f"which has: {', '.join(lacking[0])}. Add the field, or choose the tasks that have it with --where."
                )
            for task in tasks if name in self.outside_body else ():
                if not (task[field].isprintable() and task[field].strip(".")):
                    raise MindgaugeError(
                        f"{asks} in an address or header, which cannot hold its value in {task['id']}."
                    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if faults := [f"{place}: {fault}" for place, fault in _faults(self)]:
            raise ValueError("\n".join(faults))
        return self


def read_bot(path: Path) -> BotFile:
    return read_toml(path, BotFile, missing="is missing. In TOML, `url` and `reply` must come before the first [table]")


def fill(template: Any, values: Mapping[str, Any], variables: Mapping[str, str]) -> Any:
    """Fills the parsed template in one pass, so that no text of a conversation is read as a placeholder or JSON."""
    if isinstance(template, dict):
        return {name: fill(value, values, variables) for name, value in template.items()}
    if isinstance(template, list):
        return [fill(item, values, variables) for item in template]
    if not isinstance(template, str):
        return template
    whole = _PLACEHOLDER.fullmatch(template)
    if whole and whole["name"]:
        return values[whole["name"]]
    return _PLACEHOLDER.sub(
        lambda found: str(values[found["name"]]) if found["name"] else variables[found["variable"]], template
    )


def fill_url(template: str, values: Mapping[str, Any], variables: Mapping[str, str]) -> str:
    quoted = {name: quote(str(values[name]), safe="") for name in placeholders(template, "name")}
    return str(fill(template, quoted, variables))


def placeholders(template: Any, kind: Literal["name", "variable"]) -> set[str]:
    return {found[kind] for text in texts_in(template) for found in _PLACEHOLDER.finditer(text) if found[kind]}


def _is_task_field(name: str) -> bool:
    return name.startswith("task.")


def texts_in(value: Any, depth: float = math.inf) -> Iterator[str]:
    if type(value) in (str, int, float):
        yield str(value)
    elif isinstance(value, dict | list) and depth:
        for item in value.values() if isinstance(value, dict) else value:
            yield from texts_in(item, depth - 1)


def _faults(bot: BotFile) -> Iterator[tuple[str, str]]:
    places: list[tuple[str, Any, tuple[str, ...]]] = [
        ("url", bot.url, ("session",)),
        ("headers", bot.headers, ("session",)),
        ("body", bot.body, _IN_BODY),
    ]
    if bot.session:
        own_id = () if bot.session.id else ("session",)
        places += [("session.url", bot.session.url, own_id), ("session.body", bot.session.body, ("system", *own_id))]
    for place, template, allowed in places:
        for name in sorted(filterfalse(_is_task_field, placeholders(template, "name") - set(allowed))):
            known = ", ".join("{{" + each + "}}" for each in (*allowed, "task.FIELD"))
            yield place, f"{{{{{name}}}}} is not a placeholder that can be used here. Allowed: {known}"
    for text in texts_in(bot.body):
        if placeholders(text, "name").intersection(_LISTS) and not _PLACEHOLDER.fullmatch(text):
            yield "body", "{{messages}} and {{history}} are lists, so each must be a whole value"
    if not bot.sends & {"message", "messages"}:
        yield "body", "never sends what the person said. Use {{message}} or {{messages}}"
    if not all(map(str.strip, bot.events)):
        yield "events", "an event has no name"
    for name, value in bot.headers.items():
        if not _HEADER_NAME.fullmatch(name) or not value.isprintable():
            yield "headers", f"{name!r} is not a valid header"
