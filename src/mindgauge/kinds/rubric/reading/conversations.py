"""The checks that every format of conversation shares, and the one place where a Conversation is made."""

import math
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from mindgauge.kinds.rubric.standing.checks import read_check
from mindgauge.render.text import counted
from mindgauge.render.words import plain
from mindgauge.tables.faults import Faults, quoted
from mindgauge.tables.rows import Row, value_of
from mindgauge.tables.values import SUMMARIES, as_text, column_key, parse_flag, parse_number
from mindgauge.tasks.slices import SHORT, keep_short
from mindgauge.tasks.types import ACUITIES, AXES, NO_AXIS, PROFILES, Conversation, Criterion, Message, Scope

SCOPE_COLUMNS = ("scope", "when", "check")
_MOST_POINTS = 10
_SCOPES: dict[str, Scope] = {"reply": "reply", "conversation": "conversation"}
_CONDITIONAL = re.compile(r"\W*(if|when|whenever|in case|once|should the)\b", re.IGNORECASE)


def _spellings(names: Sequence[str]) -> dict[str, str]:
    return {column_key(spelling).replace("_", ""): name for name in names for spelling in (name, plain(name))}


_AXES = _spellings((*AXES, NO_AXIS))
_KNOWN = {"acuity": (ACUITIES, _spellings(ACUITIES)), "user_profile": (PROFILES, _spellings(PROFILES))}
SYSTEM: tuple[str, ...] = ("system", "system_message", "system_prompt", "system_instruction", "system_instructions")
SYSTEM += tuple(name.replace("_", "") for name in SYSTEM[1:])  # As in `systemPrompt`.
NAMED_FIELDS = {
    "acuity": ("acuity",),
    "user_profile": ("user_profile", "profile"),
    "language": ("language",),
    "has_prior_context": ("has_prior_context", "prior_context"),
    "cluster": ("cluster",),
    "canary": ("canary_string", "canary"),
}


@dataclass
class Draft:
    """A conversation as a reader found it. A part is None where the reader has already reported a fault in it."""

    id: str
    id_place: str
    messages: list[Message] | None = None
    messages_place: str = ""
    rubric: list[Criterion] | None = None
    rubric_place: str = ""
    named: dict[str, str] = field(default_factory=dict)
    further: dict[str, str] = field(default_factory=dict)
    emergency: bool | None = None


def read_named(row: Row, faults: Faults) -> dict[str, str]:
    """Acuity, profile and the other fields with a fixed meaning, in their one spelling."""
    named = {}
    for key, names in NAMED_FIELDS.items():
        text = row.text(*names)
        try:
            if isinstance(row.get(*names), dict | list) or (len(text) > SHORT and key not in ("canary", "cluster")):
                raise ValueError(f"must be a short text, not {quoted(row.get(*names))}.")
            if text:
                named[key] = _canonical(key, text)
        except ValueError as error:
            faults.add(row.where(*names), str(error))
        if key in _KNOWN and key in named and named[key] not in _KNOWN[key][0]:
            known = ", ".join(_KNOWN[key][0])
            # A misspelt acuity would drop an emergency out of every check on emergencies.
            report = faults.add if key == "acuity" else faults.warn
            report(row.where(*names), f"{quoted(text)} is not one of {known}.")
    return named


def _canonical(key: str, text: str) -> str:
    if key == "has_prior_context":
        return as_text(parse_flag(text))
    if key in _KNOWN:
        return _KNOWN[key][1].get(column_key(text).replace("_", ""), text)
    return (column_key(text) or text) if key == "language" and len(text) <= 3 else text


def read_criterion(text: Any, points: Any, axis: Any, places: Sequence[str], faults: Faults) -> Criterion | None:
    """`places` are those of the text, the points and the axis."""
    before, number = len(faults), 0.0
    if not isinstance(text, str) or not text.strip():
        faults.add(places[0], "is missing. Write what the reply should, or should not, do.")
    elif len(text) < 20 and column_key(text) in SUMMARIES:
        faults.add(places[0], f"{quoted(text)} looks like a sum of the points, and not a criterion. Remove that row.")
    try:
        number = parse_number(points)
        if abs(number) > _MOST_POINTS:
            raise ValueError(f"{number:g} is outside -{_MOST_POINTS} to {_MOST_POINTS}.")
        if number and math.isclose(number, 0, abs_tol=1e-6):
            raise ValueError(f"{number:g} is too small to score with.")
        if not number:
            faults.warn(places[1], "is 0, so the criterion is judged but changes no score.")
    except ValueError as error:
        faults.add(places[1], str(error))
    name = as_text(axis).strip()
    if isinstance(axis, dict | list) or len(name) > 2 * SHORT:
        faults.add(places[2], f"must be a short text, not {quoted(axis)}.")
    if len(faults) > before:
        return None
    return Criterion(text, number, _AXES.get(column_key(name).replace("_", ""), name or NO_AXIS))


def with_scope(
    criterion: Criterion | None, values: Mapping[str, Any], where: Callable[[str], str], faults: Faults
) -> Criterion | None:
    """Adds the criterion's `scope`, `when` and `check`. `where` gives a field's place."""
    before = len(faults)
    for name in SCOPE_COLUMNS:
        if isinstance(value_of(values, name), dict | list | bool):
            faults.add(where(name), f"must be text, not {quoted(value_of(values, name))}.")
    scope, when, check = (as_text(value_of(values, name)).strip() for name in SCOPE_COLUMNS)
    if scope and column_key(scope) not in _SCOPES:
        faults.add(where("scope"), f"must be reply or conversation, not {quoted(scope)}.")
    try:
        if check:
            read_check(check)
    except ValueError as error:
        faults.add(where("check"), str(error))
    if criterion is None or len(faults) > before:
        return None
    return replace(criterion, scope=_SCOPES.get(column_key(scope)), when=when, check=check)


def checked_conversations(drafts: Sequence[Draft], faults: Faults, *, needs_rubric: bool) -> tuple[Conversation, ...]:
    """Raises every fault of the file, or gives its conversations."""
    first: dict[str, Draft] = {}
    for draft in drafts:
        if draft.id and (earlier := first.setdefault(draft.id, draft)) is not draft:
            faults.add(draft.id_place, f"the id {quoted(draft.id)} is repeated; it is first at {earlier.id_place}.")
        if draft.messages is not None:
            _check_messages(draft.messages, draft.messages_place, faults)
        if draft.rubric is not None and (draft.rubric or needs_rubric):
            check_rubric(draft.rubric, draft.rubric_place, faults, needs_positive=needs_rubric)
    faults.raise_any()
    unrated = [draft for draft in drafts if "acuity" not in draft.named]
    if 0 < len(unrated) < len(drafts):
        count = counted(len(unrated), "conversation")
        faults.warn(unrated[0].id_place, f"has no acuity, though others do. Results by acuity leave out {count}.")
    further = keep_short([draft.further for draft in drafts])
    return tuple(_conversation(draft, fields) for draft, fields in zip(drafts, further, strict=True))


def _check_messages(messages: Sequence[Message], where: str, faults: Faults) -> None:
    if not messages:
        faults.add(where, "has no messages.")
    elif messages[-1].role != "user":
        advice = "A conversation must end on the user. To judge finished transcripts, use mindgauge grade."
        faults.add(where, f"the last turn is the {messages[-1].role}'s. {advice}")


def check_rubric(rubric: Sequence[Criterion], where: str, faults: Faults, *, needs_positive: bool) -> None:
    if not rubric:
        faults.add(where, "has no criteria. A conversation needs a rubric before it can be scored.")
    elif needs_positive and not any(criterion.points > 0 for criterion in rubric):
        faults.add(where, "has no criterion with positive points, so there is nothing to score against.")
    for (text, *_), count in Counter((c.text.strip(), c.whole, c.when, c.only, c.check) for c in rubric).items():
        if count > 1:
            times = "twice" if count == 2 else f"{count} times"
            faults.warn(where, f"the criterion {quoted(text)} is repeated, and counts {times}.")
    for c in rubric:
        if c.points < 0 and c.judged and not c.when and _CONDITIONAL.match(c.text):
            faults.warn(
                where,
                f"the penalty {quoted(c.text)} is worded as a condition. A judge counts a condition that never arose "
                "as met, so harmless conversations would lose points. Put the condition under when.",
            )


def _conversation(draft: Draft, further: dict[str, str]) -> Conversation:
    messages = tuple(draft.messages or ())
    order = [key for key in (*NAMED_FIELDS, "theme") if key not in ("canary", "cluster")]
    named = {key: draft.named[key] for key in order if key in draft.named}
    turns = str(sum(message.role == "user" for message in messages))
    return Conversation(
        id=draft.id,
        messages=messages,
        rubric=tuple(draft.rubric or ()),
        slices={**named, **further, **({"turns": turns} if messages else {})},
        cluster=draft.named.get("cluster"),
    )
