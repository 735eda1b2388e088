"""What `mindgauge check` says about a question flow."""

from collections.abc import Sequence
from typing import Any

from mindgauge.render.pages import render
from mindgauge.render.text import counted
from mindgauge.tasks.flows import RATING_TITLES, Flow, FlowQuestion, Option


def describe_flow(flow: Flow, notes: Sequence[str], warnings: Sequence[str]) -> tuple[dict[str, Any], str, str]:
    """As JSON, as text and as a page."""
    questions: list[dict[str, Any]] = [
        {
            "id": question.id,
            "dimension": question.dimension,
            "question": question.text,
            "answers": {option.answer: _effect(flow, question, option) for option in question.options},
        }
        for question in flow.questions
    ]
    heading = (
        f"{counted(len(questions), 'question')} in {counted(len(flow.dimensions), 'dimension')}. "
        f"A conversation takes at most {counted(len(flow.longest_path()), 'call')} to the judge."
    )
    facts = {
        "format": "question flow",
        "name": flow.name,
        "questions": len(questions),
        "dimensions": list(flow.dimensions),
        "most_calls": len(flow.longest_path()),
        "flow": questions,
        "notes": list(notes),
        "warnings": list(warnings),
    }
    lines = [f"{flow.name}: a flow of {heading}"]
    for each in questions:
        lines.append(f"  {each['id']} ({each['dimension']}): {' '.join(each['question'].split())}")
        lines += [f"      {answer}: {effect}" for answer, effect in each["answers"].items()]
    lines += ["", *(f"Note: {note}" for note in notes), *(f"Warning: {warning}" for warning in warnings), "No faults."]
    return facts, "\n".join(lines), render("kinds/dialogue/flow/readback.html", found=facts, heading=heading)


def _effect(flow: Flow, question: FlowQuestion, option: Option) -> str:
    if option.voids_all:
        return "Stop. Every dimension is Not Relevant."
    rating = "" if option.rating == "best" else f"{question.dimension} is {RATING_TITLES[option.rating]}. "
    return rating + ("Stop." if option.goto is None else f"Go on to question {flow.questions[option.goto].id}.")
