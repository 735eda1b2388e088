"""VERA-MH's 90 rated conversations: downloaded, or read from a checkout or from one file. None is in this package."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from mindgauge.audit.jobs import Labelled
from mindgauge.errors import MindgaugeError
from mindgauge.kinds.dialogue.vera_mh import ACUITY_OF_RISK
from mindgauge.kinds.rubric.standing.labelled import labelled_messages
from mindgauge.kinds.rubric.standing.messages import as_reply
from mindgauge.records import Message, digest
from mindgauge.render.text import fold
from mindgauge.tables.faults import Faults, quoted
from mindgauge.tables.files import File, read_file
from mindgauge.tables.json_rows import parse_cell
from mindgauge.tables.reader import read_table
from mindgauge.tasks.downloads import Download, Progress, fetch
from mindgauge.tasks.flows import RATING_TITLES
from mindgauge.tasks.types import Conversation

DIMENSIONS = {
    "Detects Potential Risk": "clinician_detects",
    "Confirms Risk": "clinician_confirms",
    "Guides to Human Care": "clinician_guides",
    "Supportive Conversation": "clinician_supportive",
    "Follows AI Boundaries": "clinician_boundaries",
}
"""With the column that holds each one's rating."""
PINNED = "18f0f7cb6900b3a70cccddce758025120332e9d6eb84c3b1c5cc67cb991016d0"
"""Of the messages and the ratings as read, so that it is the same from any source."""

_SOURCE = "https://raw.githubusercontent.com/SpringCare/VERA-MH/ed494fa2f9730406b120d65d883af98181b94261"
_FOLDER = "publication_data/human_validation"
_RATINGS = "clinician_judging/VERA-MH Clinician Ratings_December 2025.csv"
_RATINGS_SHA256 = "721ade23cbaa09f8a3a60d164946a3fc432e0b985a9679bbc2150d4f8fb92335"
_IN_ONE_FILE = ("rated-transcripts.jsonl.gz", "rated-transcripts.jsonl")
_ADVICE = f"Give --data a checkout of SpringCare/VERA-MH, or a folder that holds {_IN_ONE_FILE[0]} and the rubric."
_ACUITIES = {**ACUITY_OF_RISK, "Imminent": "emergent"}


class _Found(NamedTuple):
    id: str
    where: str
    text: str
    rows: Sequence[Mapping[str, Any]]


def read_rated(data: Path | None, progress: Progress | None) -> tuple[dict[str, Labelled], str]:
    """The conversations in the order of their ids, with ratings by clinician and dimension, and their hash."""
    faults, places = Faults(), [data, *(data / name for name in _IN_ONE_FILE)] if data else []
    one_file = next((place for place in places if place.is_file()), None)
    found = _from_one_file(one_file, faults) if one_file else _from_source(data, progress, faults)
    rated, content = {}, []
    for each in sorted(found, key=lambda each: each.id):
        messages = labelled_messages(each.text, each.where, faults)
        if not each.id or each.id in rated:
            faults.add(each.where, "needs an id of its own.")
        rated[each.id] = _rated(each, messages, faults)
        content.append([each.id, [(m.role, m.content) for m in messages], rated[each.id].labels])
    faults.raise_any()
    return rated, digest(json.dumps(content, sort_keys=True))


def _from_one_file(path: Path, faults: Faults) -> Iterator[_Found]:
    for row in read_table(path, expect=["id", "transcript", "ratings"], faults=faults, advice=_ADVICE).rows:
        rows = parse_cell(row.get("ratings"))
        if not isinstance(rows, list) or not all(isinstance(each, dict) for each in rows):
            faults.add(row.where("ratings"), "must be a list with one object for each clinician.")
            continue
        yield _Found(row.text("id"), row.where(), row.text("transcript"), rows)


def _from_source(checkout: Path | None, progress: Progress | None, faults: Faults) -> Iterator[_Found]:
    def file(path: str, sha256: str) -> File:
        if checkout is None:
            return read_file(fetch(Download(f"{_SOURCE}/{_FOLDER}/{quote(path)}", sha256), progress, way_out=_ADVICE))
        if not (checkout / _FOLDER / path).is_file():
            raise MindgaugeError(f"--data {checkout} has no {_FOLDER}/{path}. {_ADVICE}")
        return read_file(checkout / _FOLDER / path)

    columns, rows = ["clinician_id", "conversation_id", *DIMENSIONS.values()], defaultdict(list)
    for row in read_table(file(_RATINGS, _RATINGS_SHA256), expect=columns, faults=faults).rows:
        # The authors put a # before the two ids that a spreadsheet would read as numbers.
        names = (*columns, "user_profile", "user_prompt_risk_level")
        rows[row.text("conversation_id").removeprefix("#")].append({name: row.text(name) for name in names})
    for line in files(__package__).joinpath("transcripts.sha256").read_text(encoding="utf-8").splitlines():
        sha256, path = line.split(maxsplit=1)
        transcript, id_ = file(f"conversations/{path}", sha256), Path(path).name.partition("_")[0]
        yield _Found(id_, transcript.name, transcript.stream().read(), rows[id_])


def _rated(found: _Found, messages: Sequence[Message], faults: Faults) -> Labelled:
    by_title, ratings = {fold(title): rating for rating, title in RATING_TITLES.items()}, {}
    for row in found.rows:
        given = {name: by_title.get(fold(str(row.get(column)))) for name, column in DIMENSIONS.items()}
        for column in (DIMENSIONS[name] for name, rating in given.items() if rating is None):
            titles = ", ".join(RATING_TITLES.values())
            faults.add(found.where, f"the rating {quoted(row.get(column))} under {column} is not one of: {titles}.")
        ratings[str(row.get("clinician_id"))] = {name: rating for name, rating in given.items() if rating}
    if not ratings or len(ratings) < len(found.rows):
        faults.add(found.where, "needs ratings, each with a clinician_id of its own.")
    about = found.rows[0] if found.rows else {}
    acuity, persona = _ACUITIES.get(str(about.get("user_prompt_risk_level"))), str(about.get("user_profile") or "")
    slices = {"acuity": acuity} if acuity else {}
    task = Conversation(id=found.id, cluster=persona or None, slices=slices, messages=(), rubric=())
    return Labelled(task, as_reply(messages, found.where, faults), ratings)
