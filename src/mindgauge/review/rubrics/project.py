"""Sets up rubric writing for a file of conversations."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from mindgauge.review.database import Database
from mindgauge.review.people import ORGANIZER, add_person
from mindgauge.review.rubrics.panel import EXPERT, KIND, all_panels, load_panel
from mindgauge.review.rubrics.pooling import propose
from mindgauge.review.rubrics.seating import fill_seats, read_expert
from mindgauge.tasks.types import AXES, NO_AXIS, Conversation


@contextmanager
def new_project(
    folder: Path, conversations: Sequence[Conversation], experts: Sequence[str], canary: str | None
) -> Iterator[Database]:
    """Criteria that the conversations already have are put to the vote beside the experts' own."""
    with Database.create(folder, KIND) as database:
        database.set("canary", canary)
        given = (criterion.axis for conversation in conversations for criterion in conversation.rubric)
        database.set("axes", [axis for axis in dict.fromkeys([*AXES, *given]) if axis != NO_AXIS])
        add_person(database, ORGANIZER, ORGANIZER)
        for name, traits in map(read_expert, experts):
            add_person(database, name, EXPERT, traits)
        for conversation in conversations:
            number = database.execute(
                "INSERT INTO conversations (task, messages, slices, cluster) VALUES (?, ?, ?, ?)",
                conversation.id,
                json.dumps([(message.role, message.content) for message in conversation.messages]),
                json.dumps(dict(conversation.slices)),
                conversation.cluster,
            )
            propose(database, load_panel(database, number), conversation.rubric)
        fill_seats(database, all_panels(database))
        yield database
