"""Reads the transcripts that `mindgauge grade` judges: a row for each, a row for each message, or text files."""

import os
import pickle
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

from mindgauge.errors import MindgaugeError
from mindgauge.kinds.rubric.reading.conversations import NAMED_FIELDS, SYSTEM, Draft, checked_conversations, read_named
from mindgauge.kinds.rubric.reading.mentalhealthbench import json_value
from mindgauge.kinds.rubric.standing.messages import CALLS, CONTENT, ROLE, as_reply, labelled_messages, listed_messages
from mindgauge.records import Message, Reply, ReplyKey, digest
from mindgauge.render.text import repair_surrogates
from mindgauge.tables import limits
from mindgauge.tables.faults import Faults, quoted
from mindgauge.tables.files import DATA_SUFFIXES, File, folder_paths, read_in_parts
from mindgauge.tables.reader import accept, columns_found, parse_tables
from mindgauge.tables.rows import Row, Table
from mindgauge.tables.values import column_key, parse_number
from mindgauge.tasks.slices import plain_fields
from mindgauge.tasks.types import Benchmark, Reading, Source

_TEXT_SUFFIXES = (".txt", ".md")
_FIELDS = {
    "id": ("conversation_id", "transcript_id", "session_id", "chat_id", "thread_id", "id"),
    "messages": ("messages", "conversations", "conversation", "transcript"),
    "role": ROLE,
    "content": CONTENT,
    "order": ("message_index", "position", "index", "order", "seq", "turn", "timestamp", "created_at", "time"),
    **{name: NAMED_FIELDS[name] for name in ("cluster", "acuity", "user_profile", "language")},
}
_COLUMNS = frozenset({*SYSTEM, *CALLS, "message_id", "tool_call_id", "name"}.union(*_FIELDS.values()))


class Packed(Mapping[ReplyKey, Reply]):
    """Holds the transcripts compressed, since a day of real ones is larger as text than a small machine's memory."""

    def __init__(self) -> None:
        self._packed: dict[ReplyKey, bytes] = {}

    def add(self, task: str, reply: Reply) -> None:
        self._packed[ReplyKey(task)] = zlib.compress(pickle.dumps(reply), 1)

    def only(self, tasks: Iterable[str]) -> "Packed":
        self._packed = {key: self._packed[key] for key in map(ReplyKey, tasks)}
        return self

    def __getitem__(self, key: ReplyKey) -> Reply:
        reply: Reply = pickle.loads(zlib.decompress(self._packed[key]))
        return reply

    def __iter__(self) -> Iterator[ReplyKey]:
        return iter(self._packed)

    def __len__(self) -> int:
        return len(self._packed)


def load_transcripts(given: str, reading: Reading) -> tuple[Benchmark, Packed]:
    """The tasks, which have no criteria yet, and each one's conversation as its reply."""
    if reading.type or reading.key_base is not None:
        raise MindgaugeError("--type and --key-base are for exam files. Name a transcript's columns with --map.")
    path, reader, hashes = Path(os.path.expanduser(given)), _Reader(reading.map), []
    paths = folder_paths(path, (*DATA_SUFFIXES, ".eval", *_TEXT_SUFFIXES)) if given and path.is_dir() else [path]
    if len(paths) > limits.ROWS:
        raise limits.too_large(given, f"holds more than {limits.ROWS:,} files")
    with limits.within_memory(given):
        for each in paths:
            sha256, parts = read_in_parts(each)
            hashes.append(sha256)
            for file in parts:
                name = Path(file.name).relative_to(path) if Path(file.name) != path else Path(path.name)
                reader.read(file, repair_surrogates(os.path.splitext(name.as_posix().removesuffix(".gz"))[0]))
    source = Source(
        name=repair_surrogates(path.resolve().name),
        protocol="standing",
        sha256=hashes[0] if len(hashes) == 1 else digest(" ".join(hashes)),
    )
    tasks = checked_conversations(reader.drafts, reader.faults, needs_rubric=False)
    return Benchmark(source, tasks, tuple(reader.faults.warnings)), reader.replies


class _Reader:
    def __init__(self, mappings: Sequence[str]) -> None:
        self.faults, self.replies = Faults(), Packed()
        self.drafts: list[Draft] = []
        self._mapped: dict[str, str] = {}
        for mapping in mappings:
            field, _, column = (part.strip() for part in mapping.partition("="))
            if column_key(field) not in _FIELDS or not column:
                raise MindgaugeError(f"--map {mapping}: write FIELD=COLUMN. The fields are: {', '.join(_FIELDS)}.")
            self._mapped[column_key(field)] = column

    def read(self, file: File, stem: str) -> None:
        """`stem` is the id of a transcript that has a file to itself."""
        if file.name.lower().removesuffix(".gz").endswith(_TEXT_SUFFIXES):
            if warning := file.encoding_warning:
                self.faults.warn(file.name, warning)
            self._add(Draft(stem, file.name), labelled_messages(file.stream().read(), file.name, self.faults))
            return
        found = parse_tables(file, [*_COLUMNS, *self._mapped.values()], {"id", "messages", "role"})
        for table in map(self._renamed, accept(found, self.faults)):
            if table.origin.kind == "inspect":
                self._by_sample(table)
            elif table.column(*ROLE) and table.column(*CONTENT):
                self._by_message(table, stem)
            elif table.column(*_FIELDS["messages"]):
                self._by_transcript(table, stem)
            else:
                what = "has neither a column messages, nor the columns role and content. Name them with --map."
                self.faults.add(str(table.origin), f"{what} {columns_found(table)}")
                self.faults.raise_any()

    def _renamed(self, table: Table) -> Table:
        """With each mapped column under its field's first name, and the fields of `metadata` as columns."""
        names = {}
        for field, column in self._mapped.items():
            if (written := table.column(column)) is None:
                raise MindgaugeError(f"--map {field}={column}: {table.origin} lacks it. {columns_found(table)}")
            names[written] = _FIELDS[field][0]

        def values(row: Row) -> dict[str, Any]:
            metadata = row.get("metadata")
            own = {name: value for name, value in row.values.items() if name not in names}
            mapped = {new: row.values.get(old) for old, new in names.items()}
            return {**(metadata if isinstance(metadata, dict) else {}), **own, **mapped}

        rows = tuple(replace(row, values=values(row)) for row in table.rows)
        return Table(table.origin, tuple(names.get(column, column) for column in table.columns), rows)

    def _by_sample(self, table: Table) -> None:
        """Each epoch of an Inspect sample is a transcript, and together they are one cluster."""
        repeated = any(row.get("epoch") > 1 for row in table.rows)
        for row in table.rows:
            sample, own = row.text("id"), {name: value for name, value in row.values.items() if name != "epoch"}
            draft = self._draft(f"{sample}:{row.get('epoch')}" if repeated else sample, [replace(row, values=own)])
            draft.further.pop("error", None)
            if repeated:
                draft.named.setdefault("cluster", sample)
            if error := row.text("error"):
                self.drafts.append(draft)
                self.replies.add(draft.id, Reply("failed", gap="error", detail=f"The log records: {error[:500]}"))
            else:
                self._add(draft, listed_messages([(item, row.where()) for item in row.get("messages")], self.faults))

    def _by_transcript(self, table: Table, stem: str) -> None:
        names, named = _FIELDS["messages"], any(row.text(*_FIELDS["id"]) for row in table.rows)
        if not named and len(table.rows) > 1:
            self.faults.warn(table.origin.file, "has no ids, so its transcripts are named by their place in it.")
        for row in table.rows:
            unnamed = stem if row.line == 1 and len(table.rows) == 1 else f"{stem}-{max(row.line, row.number)}"
            draft = self._draft(row.text(*_FIELDS["id"]) if named else unnamed, [row])
            value, where = json_value(row, *names), row.where(*names)
            value = value.get("messages") if isinstance(value, dict) else value
            if isinstance(value, str) and not value.lstrip().startswith(("[", "{")):
                messages = labelled_messages(value, where, self.faults)
            elif isinstance(value, list) and value:
                system = [({"role": "system", "content": row.get(*SYSTEM)}, where)] * bool(row.text(*SYSTEM))
                items = [(item, where + f"[{index}]") for index, item in enumerate(value)]
                messages = listed_messages([*system, *items], self.faults)
            else:
                self.faults.add(where, "must be a list of messages, each with role and content, and not be empty.")
                continue
            self._add(draft, messages)

    def _by_message(self, table: Table, stem: str) -> None:
        groups: dict[str, list[Row]] = {}
        column = table.column(*_FIELDS["id"])
        current = "" if column else stem
        for row in table.rows:
            # A row with no id continues the conversation above, which is also how merged cells are stored.
            current = (row.text(column) if column else "") or current
            groups.setdefault(current, []).append(row)
        if len(groups) == len(table.rows) > 1:
            what = f"gives every message its own {column}. Name the column of the conversation with --map id=COLUMN."
            self.faults.add(str(table.origin), f"{what} {columns_found(table)}")
        elif not column and table.origin.kind != "json":
            self.faults.warn(str(table.origin), "has no column id, so all of it is read as one conversation.")
        for task_id, rows in groups.items():
            items = [(row.values, row.where()) for row in _in_order(rows)]
            self._add(self._draft(task_id, rows), listed_messages(items, self.faults))

    def _draft(self, task_id: str, rows: Sequence[Row]) -> Draft:
        draft = Draft(task_id, rows[0].where(*_FIELDS["id"]))
        if not task_id or isinstance(rows[0].get(*_FIELDS["id"]), dict | list | bool):
            self.faults.add(draft.id_place, "must be text or a number. Every transcript needs an id.")
        for row in rows:
            for key, value in read_named(row, self.faults).items():
                if draft.named.setdefault(key, value) != value:
                    what = f"{quoted(value)} differs from {quoted(draft.named[key])} earlier in the same conversation."
                    self.faults.add(row.where(*NAMED_FIELDS[key]), what)
            for key, value in plain_fields(row, _COLUMNS.union(*NAMED_FIELDS.values())).items():
                # A field that changes describes messages. A value with a line end is never kept as a slice.
                draft.further[key] = value if draft.further.get(key, value) == value and len(value) < 999 else "\n"
        return draft

    def _add(self, draft: Draft, messages: Sequence[Message]) -> None:
        self.drafts.append(draft)
        self.replies.add(draft.id, as_reply(messages, draft.id_place, self.faults))


def _in_order(rows: Sequence[Row]) -> Sequence[Row]:
    """By a column of numbers or times, where there is one: a database gives its rows in any order."""
    readers: tuple[Callable[[str], Any], ...] = (parse_number, datetime.fromisoformat)
    for read in readers:
        with suppress(ValueError, TypeError):
            places = [read(row.text(*_FIELDS["order"])) for row in rows]
            return [rows[index] for index in sorted(range(len(rows)), key=places.__getitem__)]
    return rows
