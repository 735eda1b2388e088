"""Reads the transcripts that `mindgauge grade` judges: a row for each, a row for each message, or text files."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

from mindgauge.errors import MindgaugeError
from mindgauge.kinds.rubric.reading.conversations import NAMED_FIELDS, SYSTEM, Draft, checked_conversations, read_named
from mindgauge.kinds.rubric.reading.mentalhealthbench import json_value
from mindgauge.kinds.rubric.standing.labelled import labelled_messages
from mindgauge.kinds.rubric.standing.message_rows import conversations, paired_columns
from mindgauge.kinds.rubric.standing.messages import (
    CALLS,
    CONTENT,
    ROLE,
    ROLES,
    as_reply,
    by_field,
    first_of,
    listed_messages,
    speaker,
)
from mindgauge.kinds.rubric.standing.order import ORDER, in_order, is_newest_first
from mindgauge.records import Message, Reply, ReplyKey, Role, digest
from mindgauge.render.text import repair_surrogates
from mindgauge.tables import limits
from mindgauge.tables.faults import Faults, quoted
from mindgauge.tables.files import DATA_SUFFIXES, File, folder_paths, read_in_parts
from mindgauge.tables.json_rows import parse_cell
from mindgauge.tables.reader import accept, columns_found, parse_tables
from mindgauge.tables.rows import Row, Table
from mindgauge.tables.spool import Spool, SpooledRows
from mindgauge.tables.values import MISSING, column_key, field_name
from mindgauge.tasks.slices import plain_fields
from mindgauge.tasks.types import Benchmark, Reading, Source

_TEXT_SUFFIXES = (".txt", ".md")
_NOT_TRANSCRIPTS = ("readme", "license", "licence")
_IDS = ("conversation_id", "transcript_id", "session_id", "chat_id", "thread_id", "dialogue_id", "dialog_id", "conv_id")
_FIELDS = {
    "id": (*_IDS, "id", "uuid"),
    "messages": ("messages", "conversations", "conversation", "transcript", "contents", "chat_messages"),
    "role": ROLE,
    "content": CONTENT,
    "order": ORDER,
    **{name: NAMED_FIELDS[name] for name in ("cluster", "acuity", "user_profile", "language")},
}
_SIDES: Mapping[str, Role] = {"user": "user", "chatbot": "assistant"}
_REPLY = ("reply", "response", "completion")
_COLUMNS = frozenset({*SYSTEM, *CALLS, *_REPLY, "message_id", "tool_call_id", "name"}.union(*_FIELDS.values()))
_OF_A_MESSAGE = frozenset({*ROLE, *CONTENT, *CALLS, *ORDER, *_FIELDS["messages"], "id", "message_id"})
_ROW_KEYS = frozenset({"messages", "role", *_FIELDS["id"], *(name.replace("_", "") for name in _IDS)})


class SpooledReplies(Mapping[ReplyKey, Reply]):
    """Keeps the transcripts in a spool, since a day of real ones can be larger than a small machine's memory."""

    def __init__(self) -> None:
        self._spool = Spool()
        self._numbers: dict[ReplyKey, int] = {}

    def add(self, task: str, reply: Reply) -> None:
        self._numbers[ReplyKey(task)] = self._spool.add(reply)

    def only(self, tasks: Iterable[str]) -> "SpooledReplies":
        self._numbers = {key: self._numbers[key] for key in map(ReplyKey, tasks)}
        return self

    def __getitem__(self, key: ReplyKey) -> Reply:
        reply: Reply = self._spool[self._numbers[key]]
        return reply

    def __iter__(self) -> Iterator[ReplyKey]:
        return iter(self._numbers)

    def __len__(self) -> int:
        return len(self._numbers)


def load_transcripts(given: str, reading: Reading) -> tuple[Benchmark, SpooledReplies]:
    """The tasks, which have no criteria yet, and each one's conversation as its reply."""
    if reading.type or reading.key_base is not None:
        raise MindgaugeError("--type and --key-base are for exam files. Name a transcript's columns with --map.")
    path, reader = Path(os.path.expanduser(given)), _Reader(reading.map)
    paths = folder_paths(path, (*DATA_SUFFIXES, ".eval", *_TEXT_SUFFIXES)) if given and path.is_dir() else [path]
    paths = [each for each in paths if each.stem.lower() not in _NOT_TRANSCRIPTS] or paths
    if len(paths) > limits.ROWS:
        raise limits.too_large(given, f"holds more than {limits.ROWS:,} files")
    with limits.within_memory(given):
        hashes = [reader.read(each, path) for each in paths]
    source = Source(
        name=repair_surrogates(path.resolve().name),
        protocol="standing",
        sha256=hashes[0] if len(hashes) == 1 else digest(" ".join(hashes)),
    )
    tasks = checked_conversations(reader.drafts, reader.faults, needs_rubric=False)
    return Benchmark(source, tasks, tuple(reader.faults.warnings)), reader.replies


class _Reader:
    def __init__(self, mappings: Sequence[str]) -> None:
        self.faults, self.replies = Faults(), SpooledReplies()
        self.drafts: list[Draft] = []
        self._mapped: dict[str, str] = {}
        self._roles = dict(ROLES)
        for mapping in mappings:
            field, _, name = (part.strip() for part in mapping.partition("="))
            if column_key(field) not in (*_FIELDS, *_SIDES) or not name:
                fields = ", ".join([*_FIELDS, *_SIDES])
                raise MindgaugeError(f"--map {mapping}: write FIELD=COLUMN. The fields are: {fields}.")
            if column_key(field) in _SIDES:
                self._roles[column_key(name)] = _SIDES[column_key(field)]
            else:
                self._mapped[column_key(field)] = name

    def read(self, path: Path, given: Path) -> str:
        """Returns the hash of the data."""
        sha256, parts = read_in_parts(path)
        waiting = [each for _, own in groupby(parts, lambda file: file.name) for each in self._read_file(own, given)]
        del parts  # Its bytes need not be held while the conversations are gathered.
        for stem, rows in waiting:
            self._by_message(rows, stem)
        return sha256

    def _read_file(self, parts: Iterable[File], given: Path) -> list[tuple[str, SpooledRows]]:
        """Returns its tables of messages by name, since the rows of one conversation can lie in any of its parts."""
        by_message: dict[str | None, SpooledRows] = {}
        for file in parts:
            name = Path(file.name).relative_to(given) if Path(file.name) != given else Path(given.name)
            # The id of a transcript that has a file to itself.
            stem, suffix = os.path.splitext(repair_surrogates(name.as_posix()).removesuffix(".gz"))
            if suffix.lower() in _TEXT_SUFFIXES:
                if warning := file.encoding_warning:
                    self.faults.warn(file.name, warning)
                messages = labelled_messages(file.stream().read(), file.name, self.faults, self._roles)
                self._add(Draft(stem, file.name), messages)
                continue
            for table in self._tables(file):
                if table.origin.kind == "inspect":
                    self._by_sample(table)
                elif self._is_by_message(table):
                    by_message.setdefault(table.origin.sheet, SpooledRows()).extend(table.rows)
                else:
                    self._by_transcript(table, stem)
        return [(f"{stem}/{sheet}" if len(by_message) > 1 else stem, rows) for sheet, rows in by_message.items()]

    def _tables(self, file: File) -> list[Table]:
        """Those that hold transcripts. A workbook may have a sheet of notes beside them."""
        found = parse_tables(file, [*_COLUMNS, *self._mapped.values()], _ROW_KEYS)
        renamed = [(self._renamed(table), own) for table, own in found]
        meant = [
            (table, own)
            for table, own in renamed
            if all(_FIELDS[field][0] in table.columns for field in self._mapped)
            and (self._is_by_message(table) or table.column(*_FIELDS["messages"]))
        ]
        if not meant:
            table = accept(found, None)[0]
            for field, column in self._mapped.items():
                if table.column(column) is None:
                    raise MindgaugeError(f"--map {field}={column}: {table.origin} lacks it. {columns_found(table)}")
            what = "has neither a column messages, nor the columns role and content. Name them with --map."
            self.faults.add(str(table.origin), f"{what} {columns_found(table)}")
            self.faults.raise_any()
        for table, _ in renamed:
            if all(table is not each for each, _ in meant):
                self.faults.warn(str(table.origin), "was left out: it lacks the columns of transcripts.")
        return list(accept(meant, self.faults))

    def _is_by_message(self, table: Table) -> bool:
        if any(isinstance(json_value(row, *_FIELDS["messages"]), list | dict) for row in table.rows[:1]):
            return False
        return bool((table.column(*ROLE) and table.column(*CONTENT)) or paired_columns(table.columns, self._roles))

    def _renamed(self, table: Table) -> Table:
        """With each mapped column under its field's first name, and the fields of `metadata` as columns."""
        mapped = {table.column(column): _FIELDS[field][0] for field, column in self._mapped.items()}
        names = {column: mapped.get(column) or field_name(column) or column for column in table.columns}
        # A mapped column takes the place of one that has the field's usual name.
        names = {old: new for old, new in names.items() if old in mapped or new not in mapped.values()}
        if tuple(names.values()) == table.columns and "metadata" not in names:
            return table
        letters = table.origin.letters
        origin = replace(table.origin, letters={new: letters[old] for old, new in names.items() if old in letters})

        def values(row: Row) -> dict[str, Any]:
            own = {names[name]: value for name, value in row.values.items() if name in names}
            metadata = parse_cell(own.get("metadata"))
            return {**by_field(metadata), **own, "metadata": None} if isinstance(metadata, dict) else own

        rows = SpooledRows(replace(row, values=values(row), origin=origin) for row in table.rows)
        return Table(origin, tuple(names.values()), rows)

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
        # Where a row is a whole transcript, its own id comes before that of its session.
        column = table.column(*(() if "id" in self._mapped else ("id",)), *_FIELDS["id"]) or "id"
        names, named = _FIELDS["messages"], any(row.text(column) for row in table.rows)
        if not named and len(table.rows) > 1:
            self.faults.warn(table.origin.file, "has no ids, so its transcripts are named by their place in it.")
        for row in table.rows:
            unnamed = stem if row.line == 1 and len(table.rows) == 1 else f"{stem}-{max(row.line, row.number)}"
            draft = self._draft(row.text(column) if named else unnamed, [row], column)
            value, where, beside = json_value(row, *names), row.where(*names), row.values
            if isinstance(value, dict):
                beside = {**row.values, **by_field(value)}
                value = value.get("messages")
            if isinstance(value, str) and not value.lstrip().startswith(("[{", "[\n", "{")):
                messages = labelled_messages(value, where, self.faults, self._roles)
            elif isinstance(value, list) and value:
                items = [(item, where + f"[{index}]") for index, item in enumerate(value)]
                messages = listed_messages(items[::-1] if is_newest_first(value) else items, self.faults, self._roles)
            else:
                self.faults.add(where, "must be a list of messages, each with role and content, and not be empty.")
                continue
            if parse_cell(first_of(beside, CALLS)):
                what = "has events or tool calls beside its messages, which are not read. Put each in its message."
                self.faults.warn(str(table.origin), what)
            self._add(draft, self._with_system(messages, beside, where) + self._last_reply(messages, row))

    def _with_system(self, messages: list[Message], beside: Mapping[str, Any], where: str) -> list[Message]:
        """A system prompt may stand beside the messages. It can hold a teen's age."""
        if (given := first_of(beside, SYSTEM)) is None or given in MISSING:
            return messages
        message = {**(given if isinstance(given, dict) else {"content": given}), "role": "system"}
        return [each for each in listed_messages([(message, where)], self.faults) if each not in messages] + messages

    def _last_reply(self, messages: Sequence[Message], row: Row) -> list[Message]:
        """A log of requests keeps the chatbot's last message beside those that were sent to it."""
        reply = parse_cell(first_of(row.values, _REPLY))
        if reply is None or not messages or (messages[-1].role == "assistant" and messages[-1].content):
            return []
        match reply:
            case {"choices": [{"message": dict(message)}, *_]} | dict(message):
                reply = {"role": "assistant", **message}
            case _:
                reply = {"role": "assistant", "content": reply}
        self.faults.warn(str(row.origin), f"the column {row.column(*_REPLY)} is read as the chatbot's last message.")
        return listed_messages([(reply, row.where(*_REPLY))], self.faults)

    def _by_message(self, rows: Sequence[Row], stem: str) -> None:
        table = Table(rows[0].origin, tuple(dict.fromkeys(name for row in rows for name in row.values)), rows)
        column = table.column(*_FIELDS["id"])
        for task_id, grouped in conversations(table, column, stem, self._roles, self.faults):
            own = in_order(grouped, self._speaker, self.faults, named="order" in self._mapped)
            messages = listed_messages([(row.values, row.where()) for row in own], self.faults, self._roles)
            beside = next((row for row in own if first_of(row.values, SYSTEM)), own[0])
            messages = self._with_system(messages, beside.values, beside.where())
            self._add(self._draft(task_id, own, column or "id"), messages)

    def _speaker(self, row: Row) -> str:
        return speaker(row.values, self._roles)

    def _draft(self, task_id: str, rows: Sequence[Row], column: str = "id") -> Draft:
        draft = Draft(task_id, rows[0].where(column))
        if not task_id or isinstance(rows[0].get(column), dict | list | bool):
            self.faults.add(draft.id_place, "must be text or a number. Every transcript needs an id.")
        # Most rows of one conversation differ only in their message.
        described = {repr([pair for pair in row.values.items() if pair[0] not in _OF_A_MESSAGE]): row for row in rows}
        for row in described.values():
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
