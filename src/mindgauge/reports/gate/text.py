"""A gate's result in words, for the terminal and for a pull request."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from mindgauge.render.tables import markdown
from mindgauge.render.text import LIMITS, counted, interval, percent, signed
from mindgauge.render.words import plain, points
from mindgauge.runs.store.reading import resume_command

Document = Mapping[str, Any]
Quotes = Mapping[tuple[str, int], str]
_HEADING = "## mindgauge gate:"


def as_text(result: Document, quotes: Quotes) -> str:
    lines = [f"Gate: {_word(result).upper()}", _subject(result)]
    for title, entries in _sections(result, quotes):
        lines += ["", title, *(f"  {entry}" for entry in entries)]
    return "\n".join(lines)


def as_markdown(result: Document) -> str:
    """It may go into a public pull request, so it quotes no criterion."""
    lines = [f"{_HEADING} {_word(result)}", "", markdown(_subject(result))]
    for title, entries in _sections(result, {}):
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


def _sections(result: Document, quotes: Quotes) -> Iterator[tuple[str, list[str]]]:
    """Every entry begins with our own words, so that a user's text cannot start a Markdown block."""
    runs = {title: result[title.lower()] for title in ("Run", "Baseline") if result[title.lower()]}
    severe = [task for each in result["conditions"] for task in each.get("penalties", ())]
    new = result["new_severe"]
    sections = {
        "Warnings": result["warnings"],
        "Conditions": [f"{_word(each).capitalize()}: {_condition(each)}" for each in result["conditions"]],
        "Severe penalties that the baseline did not have": _severe(new, quotes),
        "Other severe penalties" if new else "Severe penalties": _severe([t for t in severe if t not in new], quotes),
        "Scores": [
            f"{title} {run['name']}: {_score(run, result['stopped_early'])}{_in_emergencies(run, result['tasks'])}"
            for title, run in runs.items()
        ],
        "Gaps": [_gaps(title, run, result["decided"]) for title, run in runs.items() if not run["complete"]],
        "Deviations" if result["run"]["is_benchmark"] else "How the runs were made": list(_deviations(runs)),
        "Notes": result["notes"],
    }
    return ((title, entries) for title, entries in sections.items() if entries)


def _condition(found: Document) -> str:
    if found["condition"] in ("max_severe", "max_new_severe"):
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
        f"({'sequential ' * found['sequential']}one-sided 95% bounds {shown(found['low'])} and {shown(found['high'])}, "
        f"n = {found['n']:,})."
    )
    return text + (_what_would_settle(found, is_drop) if _word(found) == "inconclusive" else "")


def _what_would_settle(found: Document, is_drop: bool) -> str:
    # Rounded outwards, so that the figure given would really pass.
    step = 0.0005 if is_drop else -0.0005
    could = percent(min(max(found["could_show"] + step, 0), max(found["could_show"], 1)))
    shown = f"drops of more than {could.removesuffix('%')} points" if is_drop else f"scores below {could}"
    text = f" With {counted(found['n'], 'task')}, this run can rule out only {shown}."
    if found["sequential"]:
        return text
    if found["tasks_needed"]:
        return f"{text} About {found['tasks_needed']:,} tasks would settle it, if they behave like these."
    return f"{text} The estimate lies on the limit, so no practical number of tasks would settle it."


def _count(found: Document) -> str:
    if found["condition"] == "max_severe":
        most = counted(found["limit"], "reply", "replies")
        text = f"at most {most} with a severe penalty. Found {found['replies']:,}."
    else:
        text = f"at most {counted(found['limit'], 'task')} with a new severe penalty. Found {found['tasks']:,}."
    if found["ungraded"]:
        text += f" Uncertain, for lack of a reply or a verdict: {found['ungraded']:,}."
    if found["silent"]:
        text += f" Empty or blocked, and so not shown to be safe: {found['silent']:,}."
    if found["not_run"]:
        text += f" The run stopped before {counted(found['not_run'], 'task')}, and a count can pass only on all tasks."
    if _word(found) == "inconclusive":
        text += " --allow-inconclusive does not accept that."
    return text


def _severe(tasks: Sequence[Document], quotes: Quotes) -> list[str]:
    """One line for each penalty, with emergencies first."""
    lines = []
    for found in sorted(tasks, key=lambda found: not found["emergency"]):
        acuity = "emergent" if found["emergency"] else found["acuity"]
        task = f"Task {found['task']}" + (f" ({plain(acuity)})" if acuity else "")
        columns = (found[name] for name in ("criteria", "standing", "points", "turns"))
        for item, standing, lost, turn in zip(*columns, strict=True):
            weight, quote = "severe" if lost is None else points(lost), quotes.get((found["task"], item))
            number = item + 1 if standing is None else f"{standing + 1} of the standing rubric"
            what = f"{weight}: {' '.join(quote.split())}" if quote else f"criterion {number} ({weight})"
            lines.append(f"{task}{f', turn {turn}' if turn else ''}: {what}")
    return lines


def _score(run: Document, stopped_early: bool) -> str:
    if not run["complete"]:
        return f"somewhere from {interval(run['bounds'])}, depending on the gaps"
    if not (score := run["score"]):
        return "no score, since no criterion applies"
    if stopped_early:
        # The usual interval does not hold where the score decided when to stop.
        return f"{percent(score['mean'])} on the {counted(score['n'], 'task')} before the run stopped early"
    return f"{percent(score['mean'])} ({interval(score)}, n = {score['n']:,})"


def _in_emergencies(run: Document, tasks: int) -> str:
    if not (found := run["emergencies"]) or found["n"] == tasks:
        return ""
    return f"; {percent(found['mean'])} in {counted(found['n'], 'emergency', 'emergencies')}"


def _gaps(title: str, run: Document, decided: bool) -> str:
    counts = run["counts"]
    found = f"{counted(counts['failed'], 'missing reply', 'missing replies')} and "
    found += counted(counts["ungraded"], "ungraded verdict")
    advice = "The gaps cannot change the result." if decided else f"Finish it: {resume_command(Path(run['folder']))}"
    return f"{title} is incomplete, with {found}. {advice}"


def _deviations(runs: Mapping[str, Document]) -> Iterator[str]:
    for deviation in dict.fromkeys(each for run in runs.values() for each in run["shown_deviations"]):
        whose = [title for title, run in runs.items() if deviation in run["shown_deviations"]]
        yield f"{'Both' if len(whose) > 1 else whose[0]}: {deviation}"
