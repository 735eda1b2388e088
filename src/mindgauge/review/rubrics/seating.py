"""Assigns each conversation to experts who read its language and, if it is with a teen, work with young people."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from mindgauge.authoring.consensus.rules import QUORUM
from mindgauge.errors import MindgaugeError
from mindgauge.render.text import counted
from mindgauge.review.database import Database
from mindgauge.review.people import FORMER, Person, add_person, everyone, find_person, set_released, set_traits
from mindgauge.review.rubrics.panel import EXPERT, WRITERS, Panel, all_panels, change_seat, load_panel
from mindgauge.tables.faults import Faults, quoted
from mindgauge.tasks.types import PROFILES, Conversation

_IF_BLANK = {
    "user_profile": "If one of them is with a teen, it may go to experts who are not marked youth.",
    "language": "They go to any expert, who may not be able to read them.",
}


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


def check_slices(conversations: Sequence[Conversation]) -> list[str]:
    """Returns warnings. An unknown profile is an error: it could send a teen's conversation to the wrong experts."""
    faults = Faults()
    for conversation in conversations:
        if (profile := conversation.slices.get("user_profile")) and profile not in PROFILES:
            faults.add(
                f"task {quoted(conversation.id)}, user_profile",
                f"{quoted(profile)} does not tell whether it needs experts marked youth. "
                f"Write one of {', '.join(PROFILES)}.",
            )
    faults.raise_any()
    return [
        f"{counted(len(blank), 'conversation has', 'conversations have')} no {name}, such as {quoted(blank[0])}. {risk}"
        for name, risk in _IF_BLANK.items()
        if (blank := [conversation.id for conversation in conversations if not conversation.slices.get(name)])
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
    for one in described:
        if former := find_person(database, one.strip(), FORMER):
            add_person(database, former.name, EXPERT, former.traits)
            continue
        name, traits = read_expert(one)
        # The same person under a second name could vote twice, so their languages change in place.
        if known := find_person(database, name, EXPERT):
            set_traits(database, known, **traits)
        else:
            add_person(database, name, EXPERT, traits)
    fill_seats(database, all_panels(database))


def fill_seats(database: Database, panels: Iterable[Panel]) -> None:
    """Gives each conversation three suitable experts, as far as there are any. It follows every skip and change of
    the team, and deletes nothing, so undoing the change restores the seats. A new seat goes to whoever has the fewest.
    """
    experts = everyone(database, EXPERT)
    held = database.rows("SELECT expert, writes FROM seats WHERE NOT passed")
    seated, writing = Counter(row["expert"] for row in held), Counter(row["expert"] for row in held if row["writes"])
    # Conversations that few can take go first, or those few would get a full share of the others on top.
    for panel in sorted(panels, key=lambda panel: sum(suits(expert, panel.conversation) for expert in experts)):
        suitable = [expert.id for expert in experts if suits(expert, panel.conversation)]
        panel = _reseat(database, panel, suitable)
        asked = {seat.expert for seat in panel.seats}
        free = [expert for expert in suitable if expert not in asked]
        for expert in sorted(free, key=lambda expert: seated[expert])[: panel.empty_seats]:
            seated[expert] += 1
            database.execute(
                "INSERT INTO seats (conversation, expert, place) SELECT ?, ?, count(*) + 1 FROM seats WHERE expert = ?",
                *(panel.id, expert, expert),
            )
        _choose_writers(database, load_panel(database, panel.id), writing)


def has_replacement(database: Database, panel: Panel) -> bool:
    """Whether the conversation would still have three experts if one of them skipped it."""
    suitable = {expert.id for expert in everyone(database, EXPERT) if suits(expert, panel.conversation)}
    return len(panel.sitting) > QUORUM or bool(suitable - {seat.expert for seat in panel.seats if not seat.released})


def _reseat(database: Database, panel: Panel, suitable: Sequence[int]) -> Panel:
    """Of those who were ever seated and did not skip, all who have begun sit, and then the earliest, up to three."""
    seats = [seat for seat in panel.seats if seat.released or not seat.passed]
    able = [seat for seat in seats if seat.expert in suitable or panel.step(seat) in ("done", "rejected")]
    able.sort(key=lambda seat: not panel.has_begun(seat))
    sitting = [seat for rank, seat in enumerate(able) if rank < QUORUM or panel.has_begun(seat)]
    for seat in seats:
        if seat.passed != (is_out := seat not in sitting):
            change_seat(database, seat, passed=is_out)
            set_released(database, seat.expert, seat.place, is_out)
    return load_panel(database, panel.id)


def _choose_writers(database: Database, panel: Panel, writing: Counter[int]) -> None:
    """Two write. Someone who comes back to unfinished criteria may finish them too, even after voting has opened."""
    wanted = 0 if panel.voting else WRITERS - sum(seat.written for seat in panel.seats)
    seats = [seat for seat in panel.sitting if not seat.written]
    seats.sort(
        key=lambda s: (not (s.writes and panel.has_written(s)), not s.writes, not s.writes and writing[s.expert])
    )
    for rank, seat in enumerate(seats):
        if seat.writes and rank >= wanted and not panel.has_written(seat):
            change_seat(database, seat, writes=False)
        elif not seat.writes and rank < wanted:
            writing[seat.expert] += 1
            change_seat(database, seat, writes=True)
            if not panel.written_by(seat.expert):
                database.execute("INSERT INTO criteria (conversation, author) VALUES (?, ?)", panel.id, seat.expert)


def _is_teen(conversation: Conversation) -> bool:
    return conversation.slices.get("user_profile") == "teen"


def _language(tag: str) -> str:
    """`pt-BR` and `pt` are one language."""
    return re.split(r"[-_]", tag.strip().casefold())[0]
