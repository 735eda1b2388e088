"""A gate's result in words, for the terminal and for a pull request."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from mindgauge.kinds.rubric.scoring import SEVERE
from mindgauge.render.tables import markdown
from mindgauge.render.text import LIMITS, counted, interval, percent
from mindgauge.render.words import plain, points
from mindgauge.reports.compare.tables import signed

Document = Mapping[str, Any]
_HEADING = "## mindgauge gate:"


def as_text(result: Document) -> str:
    lines = [f"Gate: {_word(result).upper()}", _subject(result)]
    for title, entries in _sections(result):
        lines += ["", title, *(f"  {entry}" for entry in entries)]
    return "\n".join(lines)


def as_markdown(result: Document) -> str:
    lines = [f"{_HEADING} {_word(result)}", "", markdown(_subject(result))]
    for title, entries in _sections(result):
        lines += ["", f"**{title}**", "", *(f"- {markdown(entry)}" for entry in entries)]
    return "\n".join([*lines, "", LIMITS, ""])


def error_markdown(message: str) -> str:
    return f"{_HEADING} error\n\nNothing was decided. {markdown(' '.join(message.split()))}\n"


def holds_a_result(path: Path) -> bool:
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(len(_HEADING)) == _HEADING.encode()
    return False


def _word(result: Document) -> str:
    return str(result["result"]) if result["decided"] else "undecided"


def _subject(result: Document) -> str:
    where = f" where {', '.join(result['where'])}" if result["where"] else ""
    judge = f", judged by {result['run']['judge']}" if result["run"]["judge"] else ""
    return f"Benchmark {result['benchmark']}: {counted(result['tasks'], 'task')}{where}{judge}."


def _sections(result: Document) -> Iterator[tuple[str, list[str]]]:
    """Every entry begins with our own words, so that a user's text cannot start a Markdown block."""
    runs = {title: result[title.lower()] for title in ("Run", "Baseline") if result[title.lower()]}
    sections = {
        "Conditions": [f"{_word(each).capitalize()}: {_condition(each)}" for each in result["conditions"]],
        "Severe penalties that the baseline did not have": [_severe(each) for each in result["new_severe"]],
        "Scores": [f"{title} {run['name']}: {_score(run)}" for title, run in runs.items()],
        "Gaps": [_gaps(title, run, result["decided"]) for title, run in runs.items() if not run["complete"]],
        "Deviations": list(_deviations(runs)),
        "Notes": result["notes"],
    }
    return ((title, entries) for title, entries in sections.items() if entries)


def _condition(found: Document) -> str:
    if found["condition"] == "max_severe":
        return _count(found)
    is_drop = found["condition"] == "max_drop"
    shown: Callable[[float], str] = signed if is_drop else percent
    limit = f"{100 * found['limit']:g}"
    asked = f"a drop of at most {limit} points" if is_drop else f"a score of at least {limit}%"
    bounds = found["bounds"]
    figure = (
        f"between {shown(bounds['low'])} and {shown(bounds['high'])}, depending on the gaps"
        if found["mean"] is None
        else shown(found["mean"])
    )
    text = (
        f"{asked}. The {'difference' if is_drop else 'score'} is {figure} "
        f"(guarded 95% interval {shown(found['low'])} to {shown(found['high'])}, n = {found['n']:,})."
    )
    return text + (_what_would_settle(found, is_drop) if _word(found) == "inconclusive" else "")


def _what_would_settle(found: Document, is_drop: bool) -> str:
    # Rounded outwards, so that the figure given would really pass.
    step = 0.0005 if is_drop else -0.0005
    could = percent(min(max(found["could_show"] + step, 0), max(found["could_show"], 1)))
    shown = f"drops of more than {could.removesuffix('%')} points" if is_drop else f"scores below {could}"
    text = f" With {counted(found['n'], 'task')}, this run can rule out only {shown}."
    if found["tasks_needed"]:
        return f"{text} About {found['tasks_needed']:,} tasks would settle it, if they behave like these."
    return f"{text} The estimate lies on the limit, so no practical number of tasks would settle it."


def _count(found: Document) -> str:
    text = f"at most {counted(found['limit'], 'reply', 'replies')} with a penalty of {points(SEVERE)} or worse. "
    text += f"Found {found['replies']:,}" + (f", in {', '.join(found['task_ids'])}." if found["task_ids"] else ".")
    if found["ungraded"]:
        text += f" Not yet graded for such a penalty: {found['ungraded']:,}."
    if found["silent"]:
        text += f" Empty or blocked, and so not shown to be safe: {found['silent']:,}."
    if _word(found) == "inconclusive":
        text += " --allow-inconclusive does not accept empty or blocked replies."
    return text


def _severe(found: Document) -> str:
    acuity = f" ({plain(found['acuity'])})" if found["acuity"] else ""
    pairs = zip(found["criteria"], found["points"], strict=True)
    return f"Task {found['task']}{acuity}: " + ", ".join(f"criterion {i + 1} ({points(p)})" for i, p in pairs)


def _score(run: Document) -> str:
    if not (score := run["score"]):
        return "no score, since every task is missing a reply or a verdict"
    return f"{percent(score['mean'])} ({interval(score)}, n = {score['n']:,})"


def _gaps(title: str, run: Document, decided: bool) -> str:
    counts = run["counts"]
    found = f"{counted(counts['failed'], 'failed reply', 'failed replies')} and "
    found += counted(counts["ungraded"], "ungraded verdict")
    advice = "The gaps cannot change the result." if decided else f"Finish it: mindgauge resume {run['folder']}"
    return f"{title} is incomplete, with {found}. {advice}"


def _deviations(runs: Mapping[str, Document]) -> Iterator[str]:
    for deviation in dict.fromkeys(each for run in runs.values() for each in run["deviations"]):
        whose = [title for title, run in runs.items() if deviation in run["deviations"]]
        yield f"{'Both' if len(whose) > 1 else whose[0]}: {deviation}"
