"""`file/FILE`: replies that were made elsewhere, in a table, a batch's results or an Inspect log."""

import json
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from mindgauge.errors import MindgaugeError
from mindgauge.models.completions import complete, finish
from mindgauge.models.types import Attempt, Completion, Failure, Request
from mindgauge.records import Event, ReplyKey, digest
from mindgauge.render.text import counted, fold
from mindgauge.tables.faults import Faults, quoted
from mindgauge.tables.json_rows import parse_cell
from mindgauge.tables.reader import columns_found, read_table
from mindgauge.tables.rows import Row, Table, value_of
from mindgauge.tables.values import MISSING, as_text, column_key, field_name, parse_number

FIELDS = {
    "id": ("id", "task_id", "prompt_id", "custom_id"),
    "reply": ("reply", "response", "completion"),
    "error": ("error",),
    "finish_reason": ("finish_reason", "stop_reason", "finishReason", "stopReason", "done_reason"),
    "variant": ("variant",),
    "step": ("step",),
}
_SHARED_FIELDS = ("id", "step")
"""An exam file has these too, so a `--map` for one may be meant for either file, or both."""
_Reply = tuple[str | None, Attempt | None]
"""The text as the file has it, and what it counts as. None where the file has no reply."""
_NOTHING = re.compile(r"|none|null|nan|n/?a|false|no|0|0\.0|ok|-|\[\]|\{\}")
_ERROR_COLUMN = re.compile(
    r"((is|has|api|http|request)_)?(err|errors?|exception|failed|failure)(_(message|msg|type|code|reason|details?|text))?"
)
_STATUS_COLUMN = re.compile(r"(http_)?status(_code)?|outcome")
# What a script writes in place of the reply that it did not get.
_ERROR_AS_REPLY = re.compile(
    r"[\[<(*$]{0,2}((API|HTTP)[ _]?)?(ERROR|Error|EXCEPTION|Exception|TIMEOUT|FAILED|[A-Z][\w.]{2,40}Error)"
    r"([\]>)$]|\W{0,3}\Z|( code)?[:(]| [45]\d\d\b)"
    r"|[\[<]error[\]>]|Traceback \(most recent|\{\s*[\"']error[\"']:\s*[{\"']"
)
_FAILED = re.compile(r"(?!no_)(\w*_)?(error|errored|failed|failure|timeout|timed_out|cancell?ed|expired)|[45]\d\d")


class ReplyFile:
    def __init__(self, path: Path, mapped: Sequence[str] = ()) -> None:
        """`mapped` holds `--map` options. Those for other fields are left to the task file."""
        self._name = path.name
        self._replies: dict[tuple[str, str, int], list[_Reply]] = defaultdict(list)
        pairs = [(column_key(field), column.strip()) for field, _, column in (each.partition("=") for each in mapped)]
        faults = Faults()
        table, given = _read(path, {field: column for field, column in pairs if field in FIELDS}, faults)
        self.warnings = faults.warnings
        fields = {each: field for each, (field, _) in zip(mapped, pairs, strict=True) if field in given}
        self.mapped = tuple(fields)
        """The options that named a column of this file."""
        self.shared = tuple(each for each, field in fields.items() if field in _SHARED_FIELDS)
        """Those of them that may also name a column of the task file."""
        names = {field: (given[field],) if field in given else usual for field, usual in FIELDS.items()}
        reply: _Reply
        for row in table.rows:
            if table.origin.kind == "inspect":
                key, reply = (row.text("id"), "", 0), _logged(row)
            elif "reply" not in given and (attempt := _batch_result(row)):
                key = _key(row, {**names, "id": (given.get("id", "custom_id"),)}, faults)
                reply = getattr(attempt, "text", None), attempt
            else:
                key, reply = _key(row, names, faults), _tabled(row, names, faults)
            self._replies[key].append(reply)
        faults.raise_any()
        if not all(isinstance(attempt, Failure) for replies in self._replies.values() for _, attempt in replies):
            _check_paths(table, given)
        if self.samples > 1 and len(models := {row.text("model") for row in table.rows} - {""}) > 1:
            named = ", ".join(map(quoted, sorted(models)[:5]))
            what = f"has replies of several models ({named}), which count as samples of one. Give each its own file."
            faults.warn(str(table.origin), what)
        outcomes = [getattr(attempt, "outcome", None) for replies in self._replies.values() for _, attempt in replies]
        if table.origin.letters and (empty := outcomes.count("empty")):
            advice = "If a call failed, say so in a column `error`, or take its row out."
            faults.warn(str(table.origin), f"has {counted(empty, 'empty reply', 'empty replies')}, scored 0. {advice}")

    @property
    def samples(self) -> int:
        return max(map(len, self._replies.values()))

    @property
    def fingerprint(self) -> str:
        """Of the replies' texts, so that saving the file again in another form changes nothing."""
        texts = [(key, [text for text, _ in replies]) for key, replies in self._replies.items()]
        return digest(json.dumps(sorted(texts)))

    async def generate(self, request: Request) -> Attempt:
        if (key := request.key) is None:
            return Failure(
                "fatal", f"file/{self._name} holds finished replies. It cannot judge, or answer anything new."
            )
        return self.look_up(key)

    def look_up(self, key: ReplyKey) -> Attempt:
        replies = self._replies.get((key.task, key.variant, key.step), [])
        attempt = replies[key.sample][1] if key.sample < len(replies) else None
        if isinstance(attempt, Completion):
            # Its tokens were paid for elsewhere.
            return replace(attempt, usage=None)
        if attempt:
            # Asking a file again changes nothing, and one row's failure says nothing of the others.
            kind = attempt.kind if attempt.kind in ("too_long", "budget") else "rejected"
            return Failure(kind, f"{self._name} records a failure: {attempt.message[:500]}")
        wanted = f"id {key.task!r}" + (f", variant {key.variant}" if key.variant else "")
        wanted += (f", step {key.step}" if key.step else "") + (f", sample {key.sample + 1}" if key.sample else "")
        return Failure("rejected", f"{self._name} has no reply for {wanted}.")

    async def aclose(self) -> None:
        """The file was read whole."""


def _read(path: Path, given: Mapping[str, str], faults: Faults) -> tuple[Table, dict[str, str]]:
    """The table, and those of the given columns that it has."""
    named = {field: (column, column.partition(".")[0]) for field, column in given.items()}
    # `result` and `output` are where Anthropic's batches and Inspect's logs hold their replies.
    expect = {"reply": (*FIELDS["reply"], "result", "output")} | {f: named[f] for f in named if f not in _SHARED_FIELDS}
    ids = (*named.get("id", ()), *FIELDS["id"])
    advice = "Name a column with --map id=COLUMN or --map reply=COLUMN."
    table = read_table(path, expect=[ids, *expect.values()], hints=["variant", "step"], faults=faults, advice=advice)
    known = table.origin.kind == "inspect" or "reply" in given or table.column(*FIELDS["reply"])
    if not known and not any(map(_batch_result, table.rows)):
        raise MindgaugeError(f"{table.origin} has no column reply. {columns_found(table)} {advice}")
    return table, {field: column for field, column in given.items() if table.column(*named[field])}


def _check_paths(table: Table, given: Mapping[str, str]) -> None:
    """A mistyped path would lose every reply, or hide the endings that are failures."""
    for field in ("reply", "finish_reason"):
        path = given.get(field)
        if path and not table.column(path) and all(_value(row, [path]) is None for row in table.rows):
            raise MindgaugeError(f"--map {field}={path}: no row of {table.origin} has anything at that path.")


def _value(row: Row, names: Sequence[str]) -> Any:
    """A mapped name with dots, such as `choices.0.text`, may be a path into the row."""
    if row.column(*names) or "." not in names[0]:
        return row.get(*names)
    value: Any = dict(row.values)
    for step in names[0].split("."):
        value = parse_cell(value)
        steps = {str(index): item for index, item in enumerate(value)} if isinstance(value, list) else value
        value = value_of(steps, step) if isinstance(steps, dict) else None
    return value


def _key(row: Row, names: Mapping[str, Sequence[str]], faults: Faults) -> tuple[str, str, int]:
    task, variant, step = (as_text(_value(row, names[field])).strip() for field in ("id", "variant", "step"))
    if not task:
        faults.add(row.where(*names["id"]), "is empty; give the task's id.")
    if not re.fullmatch(r"(stem-[1-9]\d*)?", variant.lower()):
        faults.add(row.where(*names["variant"]), f"{quoted(variant)} should be empty, or name a stem: stem-1, stem-2.")
    try:
        number = parse_number(step or 0)
        if number < 0 or not number.is_integer():
            raise ValueError(f"{number:g} is not a step; they count from 0.")
    except ValueError as fault:
        faults.add(row.where(*names["step"]), str(fault))
        number = 0
    return task, variant.lower(), int(number)


def _tabled(row: Row, names: Mapping[str, Sequence[str]], faults: Faults) -> _Reply:
    reply = _value(row, names["reply"])
    if isinstance(reply, dict | list) or _are_blocks(parse_cell(reply)):
        what = "should be the reply's text, not a list or an object. Give its path, as in --map reply=response.text."
        faults.add(row.where(*names["reply"]), what)
    text = None if reply is None else as_text(reply)
    errors = [f"{name}: {error}" for name in names["error"] if (error := _stated(_value(row, [name])))]
    for name, value in row.values.items():
        if _ERROR_COLUMN.fullmatch(field_name(name)) and _stated(value):
            errors.append(f"{name}: {_stated(value)}")
        elif _STATUS_COLUMN.fullmatch(field_name(name)) and _FAILED.fullmatch(column_key(as_text(value)[:40])):
            errors.append(f"{name}: {as_text(value)}")
    errors += [text] if text and _ERROR_AS_REPLY.match(text.strip()) else []
    errors += ["success: false"] * (row.text("success").lower() in ("false", "0", "no"))
    if errors:
        return text, Failure("rejected", errors[0])
    if text is None or text.strip() in MISSING:
        return text, None
    reason = _stated(_value(row, names["finish_reason"]))
    return text, finish(text, reason) if reason else complete(text, "unknown")


def _are_blocks(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(each, dict) and {"type", "text"} <= each.keys() for each in value)


def _stated(value: Any) -> str:
    """Empty for the ways in which tools write that there is none."""
    text = as_text(value).strip()
    return "" if _NOTHING.fullmatch(fold(text)) else text


def _batch_result(row: Row) -> Attempt | None:
    """Read as a live batch's line is. None for a row of any other kind."""
    if "custom_id" not in row.values:
        return None
    from mindgauge.models.hosted import anthropic, openai
    from mindgauge.models.hosted.base import interpret
    from mindgauge.models.hosted.failures import ServerError, classify
    from mindgauge.models.hosted.openai_responses import ResponsesModel

    line = {name: parse_cell(value) or None for name, value in row.values.items()}
    match line:
        case {"response": {"status_code": 200, "body": {"output": _} as body}}:
            result = interpret(body, ResponsesModel.read)
        case {"response": {"status_code": _}} | {"response": None, "error": {}}:
            result = openai.read_batch_line(line)
        case {"result": {"type": _}}:
            result = anthropic.read_batch_line(line)
        case _:
            return None
    return classify(result, key_advice="") if isinstance(result, ServerError) else result


def _logged(row: Row) -> _Reply:
    if error := row.text("error"):
        return None, Failure("rejected", error)
    output = row.get("output")
    calls = [call["function"] for call in output["tool_calls"]]
    events = [Event(call["name"], data=json.dumps(call["arguments"], ensure_ascii=False)) for call in calls]
    attempt = finish(output["text"], output["stop_reason"], reasoning=output["reasoning"], events=events)
    if isinstance(attempt, Completion) and attempt.outcome == "empty" and attempt.reasoning and not events:
        attempt = Failure("rejected", "The model gave reasoning, and no answer.")
    return output["text"], attempt
