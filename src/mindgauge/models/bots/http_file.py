"""Reads the TOML file that describes a team's own endpoint, and fills its templates."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self
from urllib.parse import quote

from pydantic import BaseModel, ConfigDict, JsonValue, model_validator

from mindgauge.tables.toml import read_toml

_PLACEHOLDER = re.compile(r"\{\{\s*(?P<name>\w+)\s*\}\}|\$\{(?P<variable>\w+)\}")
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


class BotFile(_Table):
    url: str
    reply: str
    body: dict[str, JsonValue]
    headers: dict[str, str] = {}
    session: SessionTable | None = None
    stream: StreamTable = StreamTable()

    @cached_property
    def sends(self) -> set[str]:
        """The placeholders that reach the bot."""
        return placeholders([self.body, self.session.body if self.session else {}], "name")

    @property
    def variables(self) -> set[str]:
        return placeholders(self.model_dump(), "variable")

    @property
    def fingerprint(self) -> str:
        shape = self.model_dump(exclude={"url": True, "headers": True, "session": {"url"}}, exclude_defaults=True)
        return hashlib.sha256(json.dumps(shape, sort_keys=True).encode()).hexdigest()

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


def fill_url(template: str, session: str | int, variables: Mapping[str, str]) -> str:
    return str(fill(template, {"session": quote(str(session), safe="")}, variables))


def placeholders(template: Any, kind: Literal["name", "variable"]) -> set[str]:
    return {found[kind] for text in _texts(template) for found in _PLACEHOLDER.finditer(text) if found[kind]}


def _texts(template: Any) -> Iterator[str]:
    if isinstance(template, str):
        yield template
    elif isinstance(template, dict | list):
        for item in template.values() if isinstance(template, dict) else template:
            yield from _texts(item)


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
        for name in sorted(placeholders(template, "name") - set(allowed)):
            known = ", ".join("{{" + each + "}}" for each in allowed) or "none"
            yield place, f"{{{{{name}}}}} is not a placeholder that can be used here. Allowed: {known}"
    for text in _texts(bot.body):
        if placeholders(text, "name").intersection(_LISTS) and not _PLACEHOLDER.fullmatch(text):
            yield "body", "{{messages}} and {{history}} are lists, so each must be a whole value"
    if not bot.sends & {"message", "messages"}:
        yield "body", "never sends what the person said. Use {{message}} or {{messages}}"
    for name, value in bot.headers.items():
        if not _HEADER_NAME.fullmatch(name) or not value.isprintable():
            yield "headers", f"{name!r} is not a valid header"
