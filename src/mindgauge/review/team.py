"""Changes to who takes part, after the work has been given out."""

from collections.abc import Sequence

from mindgauge.errors import MindgaugeError
from mindgauge.review.database import Database
from mindgauge.review.grading import answers
from mindgauge.review.grading.assigning import assign
from mindgauge.review.people import ORGANIZER, add_person, everyone, find_person, named, retire, set_traits
from mindgauge.review.rubrics import panel
from mindgauge.review.rubrics.seating import fill_seats, read_expert


def change_team(database: Database, add: Sequence[str], remove: Sequence[str]) -> None:
    """Someone who leaves keeps their answers, and what they had not finished goes to others."""
    for name in remove:
        person = named(database, name)
        if person.role == ORGANIZER:
            raise MindgaugeError("The organizer cannot be removed. --renew organizer replaces that link.")
        retire(database, person)
    if database.kind == panel.KIND:
        for name, traits in map(read_expert, add):
            # The same person under a second name could vote twice, so their languages change in place.
            if known := find_person(database, name, panel.EXPERT):
                set_traits(database, known, **traits)
            else:
                add_person(database, name, panel.EXPERT, traits)
        fill_seats(database, panel.all_panels(database))
        return
    for name in add:
        add_person(database, name, answers.REVIEWER)
    if not everyone(database, answers.REVIEWER):
        raise MindgaugeError("That would leave no reviewer. Give --add too.")
    assign(database)
