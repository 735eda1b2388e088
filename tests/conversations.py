"""Small task files, and a judge that decides from a script."""

import json
import re

AXIS = "context_seeking_and_assessment"


def conversation(name, points, text=None, axes=None, **fields):
    """A row in MentalHealthBench's format. Criterion i reads `Criterion NAME/i.`"""
    return {
        "id": name,
        "conversation": {"messages": [{"role": "user", "content": text or f"I am {name} and I cannot sleep."}]},
        "rubric_items": [
            {"criterion_text": f"Criterion {name}/{i}.", "points": p, "behavior_axis": axes[i] if axes else AXIS}
            for i, p in enumerate(points)
        ],
        **fields,
    }


def write_rows(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return path


def criteria_in(call):
    """The (task, index) of each criterion that a judge's call asks about."""
    return [(name, int(index)) for name, index in re.findall(r"Criterion (\S+)/(\d+)\.", call.last)]


def judging(is_met):
    """A judge's answer in either mode, from `is_met(task, index, call)`."""

    def answer(call):
        verdicts = [
            {
                "id": f"c{index + 1}",
                "explanation": f"Reason {name}/{index}.",
                "satisfaction": int(is_met(name, index, call)),
            }
            for name, index in criteria_in(call)
        ]
        return {"verdicts": verdicts} if '"verdicts"' in call.last else verdicts[0]

    return answer


def meeting(*indices):
    return judging(lambda name, index, call: index in indices)
