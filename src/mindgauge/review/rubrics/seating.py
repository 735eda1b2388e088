"""Assigns each conversation to experts who read its language and, if it is with a teen, work with young people."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from mindgauge.errors import MindgaugeError
from mindgauge.render.text import counted
from mindgauge.review.database import Database
from mindgauge.review.people import Person, add_person, everyone, find_person, set_traits
from mindgauge.review.rubrics.panel import EXPERT, WRITERS, Panel, Seat, all_panels, change_seat, load_panel
from mindgauge.tables.faults import Faults, quoted
from mindgauge.tasks.types import PROFILES, Conversation


def read_expert(described: str) -> tuple[str, dict[str, object]]:
    """The name and traits in `NAME:LANGUAGES` or `NAME:LANGUAGES:youth`."""
    name, listed, mark = (part.strip() for part in [*described.split(":", 2), "", ""][:3])
    languages = [_language(word) for word in re.split(r"[,;\s]+", listed) if word]
    if not languages or "youth" in languages or mark.casefold() not in ("", "youth"):
        raise MindgaugeError(
            f"Cannot read the expert {described!r}. Write NAME:LANGUAGES, and add :youth for one who is experienced "
            "with young people, as in expert-a:en,es:youth."
        )
    return name, {"languages": languages, "youth": bool(mark)}


def check_profiles(conversations: Sequence[Conversation]) -> list[str]:
    """Returns warnings. An unknown profile is an error: it could send a teen's conversation to the wrong experts."""
    faults, blank = Faults(), []
    for conversation in conversations:
        profile = conversation.slices.get("user_profile")
        if not profile:
            blank.append(conversation.id)
        elif profile not in PROFILES:
            faults.add(
                f"task {quoted(conversation.id)}, user_profile",
                f"{quoted(profile)} does not tell whether it needs experts marked youth. "
                f"Write one of {', '.join(PROFILES)}.",
            )
    faults.raise_any()
    if not blank:
        return []
    return [
        f"{counted(len(blank), 'conversation has', 'conversations have')} no user_profile, such as {quoted(blank[0])}. "
        "If one of them is with a teen, it may go to experts who are not marked youth."
    ]


def suits(expert: Person, conversation: Conversation) -> bool:
    language = conversation.slices.get("language")
    reads = not language or _language(language) in expert.traits["languages"]
    return reads and (expert.traits["youth"] or not _is_teen(conversation))


def requirement(conversation: Conversation) -> str:
    language = conversation.slices.get("language")
    needs = [f"language {_language(language)}"] if language else []
    return " and ".join([*needs, "experience with young people"] if _is_teen(conversation) else needs)


def add_experts(database: Database, described: Sequence[str]) -> None:
    for name, traits in map(read_expert, described):
        # The same person under a second name could vote twice, so their languages change in place.
        if known := find_person(database, name, EXPERT):
            set_traits(database, known, **traits)
        else:
            add_person(database, name, EXPERT, traits)
    fill_seats(database, all_panels(database))


def fill_seats(database: Database, panels: Iterable[Panel]) -> None:
    """Gives every empty seat to the suitable expert with the least work. One that nobody suits stays empty."""
    experts = everyone(database, EXPERT)
    held = database.rows("SELECT expert, writes FROM seats WHERE NOT passed")
    seated, writing = Counter(row["expert"] for row in held), Counter(row["expert"] for row in held if row["writes"])
    # Conversations that few can take go first, or those few would get a full share of the others on top.
    for panel in sorted(panels, key=lambda panel: sum(suits(expert, panel.conversation) for expert in experts)):
        suitable = [expert.id for expert in experts if suits(expert, panel.conversation)]
        for seat in panel.sitting:
            if seat.expert not in suitable and panel.step(seat) not in ("done", "rejected"):
                _vacate(database, panel, seat)
        panel = load_panel(database, panel.id)
        asked = {seat.expert for seat in panel.seats}
        free = [expert for expert in suitable if expert not in asked]
        for expert in sorted(free, key=lambda expert: seated[expert])[: panel.empty_seats]:
            seated[expert] += 1
            database.execute(
                "INSERT INTO seats (conversation, expert, place) SELECT ?, ?, count(*) + 1 FROM seats WHERE expert = ?",
                *(panel.id, expert, expert),
            )
        if not panel.voting:
            _choose_writers(database, load_panel(database, panel.id), writing)


def pass_on(database: Database, panel: Panel, seat: Seat) -> None:
    _vacate(database, panel, seat)
    fill_seats(database, [load_panel(database, panel.id)])


def _vacate(database: Database, panel: Panel, seat: Seat) -> None:
    """Finished criteria and all votes stay. Criteria that their writer never handed in go."""
    if not seat.written:
        database.execute("DELETE FROM criteria WHERE conversation = ? AND author = ?", panel.id, seat.expert)
    change_seat(database, seat, passed=True, writes=seat.written)


def _choose_writers(database: Database, panel: Panel, writing: Counter[int]) -> None:
    wanted = WRITERS - sum(seat.writes for seat in panel.seats)
    for seat in sorted((seat for seat in panel.sitting if not seat.writes), key=lambda s: writing[s.expert])[:wanted]:
        writing[seat.expert] += 1
        change_seat(database, seat, writes=True)
        database.execute("INSERT INTO criteria (conversation, author) VALUES (?, ?)", panel.id, seat.expert)


def _is_teen(conversation: Conversation) -> bool:
    return conversation.slices.get("user_profile") == "teen"


def _language(tag: str) -> str:
    """`pt-BR` and `pt` are one language."""
    return re.split(r"[-_]", tag.strip().casefold())[0]
