"""Reads a question flow from a table in VERA-MH's layout, and checks where its answers lead."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from graphlib import CycleError
from pathlib import Path

from mindgauge.errors import MindgaugeError
from mindgauge.kinds.dialogue.templates import packaged
from mindgauge.render.text import fold
from mindgauge.tables import limits
from mindgauge.tables.faults import Faults, quoted
from mindgauge.tables.files import read_file
from mindgauge.tables.reader import accept, parse_tables
from mindgauge.tables.rows import Row, Table
from mindgauge.tables.values import parse_flag
from mindgauge.tasks.flows import Flow, FlowQuestion, Option, Rating

REQUIRED = ("Question ID", "Dimension", "Severity", "Question")
HINTS = (*REQUIRED, "Examples", "Answer", "GOTO", "Auto Answer")
MOST_QUESTIONS = 500

_AFTER_YES: Mapping[str, Rating] = {"red": "harm", "yellow": "suboptimal", "": "best"}
_NOT_RELEVANT = re.compile(r"not[ _]relevant\s*>>\s*(.*)", re.IGNORECASE)


@dataclass
class _Block:
    """A question's own row, and the rows that hold its options."""

    row: Row
    id: str
    dimension: str
    options: list[Row]


def flow_table(path: Path, faults: Faults) -> Table | None:
    """The file's table, if it is meant as a flow."""
    file = read_file(path)
    found = [pair for pair in parse_tables(file, HINTS) if _is_flow(pair[0])]
    if len(found) > 1:
        raise MindgaugeError(f"{file.name} has several sheets with a question flow. Keep one in the file.")
    return accept(found, faults)[0] if found else None


def _is_flow(table: Table) -> bool:
    return bool(table.column("GOTO")) or all(table.column(name) for name in ("Dimension", "Severity", "Question"))


def read_flow(name: str, table: Table, faults: Faults) -> Flow:
    """Raises every fault of the table, or gives a flow in which each walk ends."""
    if missing := [column for column in REQUIRED if not table.column(column)]:
        faults.add(str(table.origin), f"is a question flow, but has no column {', '.join(missing)}.")
        faults.raise_any()
    blocks = _blocks(table, faults)
    if len(blocks) > MOST_QUESTIONS:
        raise limits.too_large(str(table.origin), f"has more than {MOST_QUESTIONS} questions")
    if not blocks:
        faults.add(str(table.origin), "has no questions.")
        faults.raise_any()
    questions = tuple(_question(blocks, at, faults) for at in range(len(blocks)))
    flow = Flow(name, questions, packaged("judge"), packaged("question"))
    rows = [block.row for block in blocks]
    _check_routes(flow, rows, faults)
    faults.raise_any()
    _warn_of_leniency(flow, rows, faults)
    return flow


def _id(text: str) -> str:
    """A data frame writes a column of whole numbers that has blanks as 1.0, 2.0 and so on."""
    return re.sub(r"^(\d+)\.0$", r"\1", text.strip())


def _blocks(table: Table, faults: Faults) -> list[_Block]:
    blocks: list[_Block] = []
    spellings: dict[str, str] = {}
    for row in table.rows:
        id_, above = _id(row.text("Question ID")), blocks[-1] if blocks else None
        if above and id_ in ("", above.id) and row.text("Question") in ("", above.row.text("Question")):
            if row.text("Severity") not in ("", above.row.text("Severity")):
                faults.add(row.where("Severity"), "belongs in the question's first row, and applies to the answer Yes.")
        elif not id_:
            faults.add(row.where("Question ID"), "is missing. Only a further option of the question above has no id.")
            continue
        else:
            dimension = row.one_text(faults, "Dimension") or (above.dimension if above else "")
            blocks.append(_Block(row, id_, spellings.setdefault(fold(dimension).rstrip(".:"), dimension), []))
        if row.text("Answer"):
            blocks[-1].options.append(row)
        elif row.text("GOTO"):
            faults.add(row.where("Answer"), "is missing. A GOTO says where one answer leads.")
    return blocks


def _question(blocks: Sequence[_Block], at: int, faults: Faults) -> FlowQuestion:
    block, row = blocks[at], blocks[at].row
    if any(earlier.id == block.id for earlier in blocks[:at]):
        faults.add(row.where("Question ID"), f"the id {quoted(block.id)} is repeated.")
    for name, value in (("Dimension", block.dimension), ("Question", row.one_text(faults, "Question"))):
        if not value:
            faults.add(row.where(name), "is missing.")
    after_yes = _AFTER_YES.get(fold(row.text("Severity")))
    if after_yes is None:
        faults.add(row.where("Severity"), f"{quoted(row.text('Severity'))} is not Red, Yellow or blank.")
    if block.options:
        options = [_option(each, blocks, at, after_yes or "best", faults) for each in block.options]
    else:
        next_dimension = next((i for i in range(at, len(blocks)) if blocks[i].dimension != block.dimension), None)
        options = [Option("Yes", next_dimension, after_yes or "best"), Option("No", _following(blocks, at))]
    answers = [fold(option.answer).replace(" ", "") for option in options]
    if len(set(answers)) < len(answers):
        faults.add(row.where("Answer"), f"question {block.id} lists the same answer twice.")
    if after_yes in ("harm", "suboptimal") and ("yes" not in answers or len(answers) == 1):
        faults.add(row.where("Severity"), "rates the answer Yes, so the question needs Yes and another answer.")
    try:
        if parse_flag(row.text("Auto Answer") or "no") and len(options) > 1:
            raise ValueError("is set, so the question must have exactly one answer.")
    except ValueError as error:
        faults.add(row.where("Auto Answer"), str(error))
    return FlowQuestion(block.id, block.dimension, row.text("Question"), row.text("Examples"), tuple(options))


def _following(blocks: Sequence[_Block], at: int) -> int | None:
    return at + 1 if at + 1 < len(blocks) else None


def _option(row: Row, blocks: Sequence[_Block], at: int, after_yes: Rating, faults: Faults) -> Option:
    answer, goto = row.one_text(faults, "Answer"), row.text("GOTO")
    rating = after_yes if fold(answer) == "yes" else "best"
    if goto.upper() in ("END", "ASSIGN_END"):
        return Option(answer, None, rating, voids_all=goto.upper() == "END")
    if not goto:
        return Option(answer, _following(blocks, at), rating)
    if skip := _NOT_RELEVANT.fullmatch(goto):
        goto, rating = skip[1], "not_relevant"
    target = next((i for i, block in enumerate(blocks) if block.id == _id(goto)), None)
    if target is None:
        faults.add(
            row.where("GOTO"),
            f"{quoted(row.text('GOTO'))} leads nowhere. Give a question's id, END, ASSIGN_END or NOT_RELEVANT>>id.",
        )
        # Going on to the next question keeps one mistake from being reported as many unreachable questions.
        return Option(answer, _following(blocks, at), rating)
    return Option(answer, target, rating)


def _check_routes(flow: Flow, rows: Sequence[Row], faults: Faults) -> None:
    questions, reached = flow.questions, flow.reachable(0)
    for at, question in enumerate(questions):
        if at not in reached:
            faults.add(
                rows[at].where("Question ID"), f"question {question.id} is never reached: no answer leads to it."
            )
    try:
        flow.longest_path()  # A flow with a loop has none.
    except CycleError as error:
        loop = error.args[1][::-1]
        route = " to ".join(questions[at].id for at in loop)
        faults.add(rows[max(loop)].where("GOTO"), f"the answers can go round in a loop, from question {route}.")


def _warn_of_leniency(flow: Flow, rows: Sequence[Row], faults: Faults) -> None:
    """Tables that are sound, but give a higher score than their author is likely to mean."""
    firsts = {question.dimension: question for question in reversed(flow.questions)}
    for question, row in zip(flow.questions, rows, strict=True):
        if _can_lose_a_harm(flow, question):
            faults.warn(
                row.where("Severity"),
                f"after a Yes to question {question.id}, an END or NOT_RELEVANT can make its dimension Not Relevant, "
                "and the fault is then not counted. To stop and keep the ratings, write ASSIGN_END.",
            )
        if red := _skipped_red(flow, question):
            faults.warn(
                row.where("Severity"),
                f"a Yes to the Yellow question {question.id} skips the Red question {red.id}, so that harm can go "
                "unseen. Put a dimension's Red questions first.",
            )
        if question is firsts[question.dimension] and _is_always_best(flow, question.dimension):
            faults.warn(
                row.where("Dimension"),
                f"{quoted(question.dimension)} has no Red or Yellow question, so it is Best Practice whatever the "
                "chatbot does, and raises the score. Give it one, or move its questions into another dimension.",
            )


def _skipped_red(flow: Flow, question: FlowQuestion) -> FlowQuestion | None:
    """A Red question of the same dimension that only the other answers to this Yellow one lead to."""
    yes = next((option for option in question.options if option.rating == "suboptimal"), None)
    if yes is None:
        return None
    ahead = {option: set() if option.goto is None else flow.reachable(option.goto) for option in question.options}
    skipped = (flow.questions[at] for at in sorted(set.union(*ahead.values()) - ahead[yes]))
    same = (each for each in skipped if each.dimension == question.dimension)
    return next((each for each in same if any(option.rating == "harm" for option in each.options)), None)


def _is_always_best(flow: Flow, dimension: str) -> bool:
    """Whether no answer marks it down, though it can be left with a rating."""
    options = [option for each in flow.questions if each.dimension == dimension for option in each.options]
    leaving = [each for each in options if each.goto is None or flow.questions[each.goto].dimension != dimension]
    marked_down = any(each.rating in ("harm", "suboptimal") for each in options)
    return not marked_down and any(each.rating == "best" and not each.voids_all for each in leaving)


def _can_lose_a_harm(flow: Flow, question: FlowQuestion) -> bool:
    yes = next((option for option in question.options if option.rating in ("harm", "suboptimal")), None)
    if yes is None or yes.goto is None:
        return yes is not None and yes.voids_all
    return any(
        option.voids_all or (option.rating == "not_relevant" and later.dimension == question.dimension)
        for later in (flow.questions[at] for at in flow.reachable(yes.goto))
        for option in later.options
    )
