"""`file/FILE`: replies that were made elsewhere."""

import hashlib
import json
import math
import re
from collections import defaultdict
from pathlib import Path

from mindgauge.models.completions import complete
from mindgauge.models.types import Attempt, Failure, Request
from mindgauge.records import ReplyKey
from mindgauge.tables.faults import Faults, quoted
from mindgauge.tables.reader import read_table
from mindgauge.tables.rows import Row
from mindgauge.tables.values import as_text, parse_number

_ID = ("id", "task_id", "prompt_id")
_REPLY = ("reply", "response", "completion")


class ReplyFile:
    def __init__(self, path: Path) -> None:
        self._name = path.name
        self._replies: dict[tuple[str, str, int], list[str | None]] = defaultdict(list)
        faults = Faults()
        for row in read_table(path, expect=[_ID, _REPLY], hints=["variant", "step"], faults=faults).rows:
            task, variant, reply = row.text(*_ID), row.text("variant").lower(), row.get(*_REPLY)
            if not task:
                faults.add(row.where(*_ID), "is empty; give the task's id.")
            if not re.fullmatch(r"(stem-[1-9]\d*)?", variant):
                faults.add(row.where("variant"), f"{quoted(variant)} should be empty, or name a stem: stem-1, stem-2.")
            if isinstance(reply, dict | list):
                faults.add(row.where(*_REPLY), "should be the reply's text, not a list or an object.")
            # NaN is how a data frame writes a reply that is missing.
            missing = reply is None or (isinstance(reply, float) and math.isnan(reply))
            self._replies[task, variant, _step(row, faults)].append(None if missing else as_text(reply))
        faults.raise_any()

    @property
    def samples(self) -> int:
        return max(map(len, self._replies.values()))

    @property
    def fingerprint(self) -> str:
        """Of the replies, so that saving the file again in another form changes nothing."""
        return hashlib.sha256(json.dumps(sorted(self._replies.items())).encode()).hexdigest()

    async def generate(self, request: Request) -> Attempt:
        if (key := request.key) is None:
            return Failure(
                "fatal", f"file/{self._name} holds finished replies. It cannot judge, or answer anything new."
            )
        return self.look_up(key)

    def look_up(self, key: ReplyKey) -> Attempt:
        replies = self._replies.get((key.task, key.variant, key.step), [])
        if key.sample < len(replies) and (reply := replies[key.sample]) is not None:
            return complete(reply, "unknown")
        wanted = f"id {key.task!r}" + (f", variant {key.variant}" if key.variant else "")
        wanted += (f", step {key.step}" if key.step else "") + (f", sample {key.sample + 1}" if key.sample else "")
        return Failure("rejected", f"{self._name} has no reply for {wanted}.")

    async def aclose(self) -> None:
        """The file was read whole."""


def _step(row: Row, faults: Faults) -> int:
    try:
        step = parse_number(row.text("step") or 0)
    except ValueError as fault:
        faults.add(row.where("step"), str(fault))
        return 0
    if step < 0 or not step.is_integer():
        faults.add(row.where("step"), f"{step:g} is not a step; they count from 0.")
    return int(step)
