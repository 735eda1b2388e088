"""Reads a transcript from text in which each message starts with its speaker, as in `user:` and `chatbot:`."""

import re
from collections import Counter
from collections.abc import Mapping

from mindgauge.kinds.rubric.standing.messages import NAME_THE_SPEAKERS, ROLES
from mindgauge.records import Message, Role
from mindgauge.tables.faults import Faults, line_of, quoted
from mindgauge.tables.values import column_key

_NAME = r"[^\W\d_][\w.'’-]{0,30}(?: [\w.'’-]{1,30}){0,2}"
_TIME = r"(?:[\[(][^\])\n]{0,20}\d[^\])\n]{0,20}[\])]|\d[\d/.,TZ +-]{0,16}:[\d:.,Z+-]{2,20}(?: ?[AaPp][Mm])?)"
_LABEL = re.compile(
    # A time may stand before or after the name. A heading, or a name in brackets, needs no colon.
    rf"^[ \t]{{0,20}}(?:{_TIME}[ \t|-]{{0,3}})?(?:(?P<heading>#{{1,6}} ?)|(?P<bracket>\[))?[*_]{{0,3}}"
    rf"(?P<name>{_NAME}?)(?: ?{_TIME})?[*_]{{0,3}}"
    r"(?(bracket)\][:：]?|(?: ?[:：](?:\*\*|__)?|(?(heading)[ \t]*$|(?!))))",
    re.MULTILINE,
)


def labelled_messages(text: str, file: str, faults: Faults, roles: Mapping[str, Role] = ROLES) -> list[Message]:
    """Each side has one usual label, so a `Patient:` in a reply starts no message. Names from `--map` all count."""
    lines = [(column_key(match["name"]), match) for match in _LABEL.finditer(text)]
    words = {word for word, _ in lines}
    speakers, missing = set[str](), []
    for side in ("user", "assistant"):
        found = [word for word, role in roles.items() if role == side and word in words]
        speakers.update([word for word in found if ROLES.get(word) != side] or found[:1])
        missing += [side] * (not found)
    others = Counter(match["name"] for word, match in lines if word not in roles)
    if not speakers or (missing and others and roles == ROLES):
        lacked = " or ".join("user:" if side == "user" else "chatbot:" for side in missing)
        seen = " and ".join(quoted(f"{name}:") for name, _ in others.most_common(len(missing)))
        advice = f" Lines start with {seen}. {NAME_THE_SPEAKERS}" * bool(seen)
        faults.add_once(file, f"has no line that starts with {lacked}.{advice}")
        return []
    opening = next(match.start() for word, match in lines if word in speakers)
    labels = [(w, m) for w, m in lines if w in speakers or (roles.get(w) == "system" and m.start() < opening)]
    if text[: labels[0][1].start()].strip():
        faults.warn(file, f"the text before the first {labels[0][1]['name']}: is not part of the conversation.")
    if other := next((m for w, m in lines if w in roles and w not in speakers and m.start() > opening), None):
        where = line_of(file, text.count("\n", 0, other.start()) + 1)
        faults.warn(where, f"the line that starts with {quoted(other[0].strip())} is part of the message above it.")
    ends = [match.start() for _, match in labels[1:]] + [len(text)]
    return [Message(roles[w], text[m.end() : end].strip()) for (w, m), end in zip(labels, ends, strict=True)]
