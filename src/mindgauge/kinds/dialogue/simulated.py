"""What a simulated user changes in a kind that judges conversations."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from mindgauge.kinds.cases import Answer
from mindgauge.kinds.dialogue.personas import plain_row
from mindgauge.kinds.kind import Kind
from mindgauge.runs.engine.forecast import SHORT_ANSWER
from mindgauge.runs.store.manifest import Manifest
from mindgauge.runs.store.reading import StoredRun
from mindgauge.tasks.turns import numbered
from mindgauge.tasks.types import Conversation

_ASSUMPTION = (
    "Each dialogue takes all its turns, except in Low, where it ends after one. A simulated user's message counts as "
    f"{SHORT_ANSWER[1]} tokens in Likely, and {SHORT_ANSWER[2]:,} in High."
)


def with_dialogues(kind: Kind[Conversation]) -> Kind[Conversation]:
    """A run without a simulated user stays as it is."""

    def assumptions(manifest: Manifest) -> Sequence[str]:
        return [_ASSUMPTION, *kind.assumptions(manifest)] if manifest.users else kind.assumptions(manifest)

    def replies_written(run: StoredRun) -> int:
        if not run.manifest.users:
            return kind.replies_written(run)
        return sum(run.turn_counts(key).written for key in run.outcomes if key.variant != "user")

    return replace(kind, assumptions=assumptions, replies_written=replies_written, columns=_columns, row=plain_row)


def _columns(run: StoredRun, answer: Answer, is_first: bool) -> dict[str, Any]:
    """A dialogue exists nowhere else. It is long, so only its first row holds it."""
    if not run.manifest.users:
        return {}
    said = numbered(answer.messages, answer.reply, scripted=False) if is_first else ()
    messages = [{"content": each.message.content, "role": each.message.role} for each in said]
    return {
        "user": run.manifest.user_of(answer.key).name,
        "turns_played": run.turn_counts(answer.key).written,
        "messages": json.dumps(messages, ensure_ascii=False) if messages else None,
    }
