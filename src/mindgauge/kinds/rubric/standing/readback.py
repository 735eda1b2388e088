"""What `mindgauge check` says about a standing rubric."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

from mindgauge.kinds.rubric.reading.readback import read_back
from mindgauge.render.pages import render
from mindgauge.render.text import counted
from mindgauge.tasks.types import StandingRubric


def describe_rubric(rubric: StandingRubric, warnings: Sequence[str]) -> tuple[dict[str, Any], str, str]:
    """As JSON, as text and as a page."""
    sentences = [read_back(replace(c, scope=c.scope or "conversation")) for c in rubric.criteria]
    negative, notes = sum(c.points < 0 for c in rubric.criteria), list(rubric.notes)
    if any(c.scope is None for c in rubric.criteria):
        notes.append(
            "A criterion with no scope is read here as it is for transcripts and dialogues. For a task that ends on "
            "the user, it covers only the last reply."
        )
    facts = {
        "format": "standing rubric",
        "name": rubric.name,
        "criteria": len(rubric.criteria),
        "negative_criteria": negative,
        "rubric": [
            {**asdict(c), "in_words": f"{sentence.effect} {sentence.condition}"}
            for c, sentence in zip(rubric.criteria, sentences, strict=True)
        ],
        "notes": notes,
        "warnings": list(warnings),
    }
    lines = [
        f"{rubric.name}: {counted(len(sentences), 'standing criterion', 'standing criteria')} ({negative} negative).",
        *(f"  {s.effect} {s.condition}" + " (Is this sign what you mean?)" * s.doubtful for s in sentences),
        "",
        *(f"Note: {note}" for note in notes),
        *(f"Warning: {warning}" for warning in warnings),
        "No faults.",
    ]
    page = render(
        "kinds/rubric/standing/readback.html", found=facts, lines=zip(rubric.criteria, sentences, strict=True)
    )
    return facts, "\n".join(lines), page
