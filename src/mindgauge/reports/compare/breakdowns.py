"""Tables that set the runs side by side, row by row: an exam's task types, standing criteria, a flow's dimensions."""

from collections.abc import Iterator, Mapping, Sequence

from mindgauge.kinds.sections import MOST_BARS
from mindgauge.render.tables import Cell, Table
from mindgauge.render.text import interval, percent, signed, signed_interval
from mindgauge.render.words import plain, row_name, slice_value
from mindgauge.reports.compare import wording
from mindgauge.reports.compare.wording import Document, criterion_name

ROW_NAMES = TYPE, CRITERION, DIMENSION = ("Task type", "Criterion", "Dimension")
_READING = "Each figure is in percent, with its 95% interval. Where replies or verdicts are missing, it is a range."
_DIFFERENCES = (
    "Differences are in percentage points, paired by task. A star marks one that holds after Holm's correction."
)


def tables(comparison: Document, names: Sequence[str] = ()) -> Iterator[Table]:
    """`names` heads the runs' columns, where their own names would be too wide."""
    names = names or wording.lettered(comparison)
    found = [types_by_run(comparison, names), types_by_group(comparison), *_by_run(comparison, names)]
    return (table for table in found if table.rows)


def types_by_run(comparison: Document, names: Sequence[str]) -> Table:
    return _types("Task types by run", dict(zip(names, comparison["runs"], strict=True)), {})


def types_by_group(comparison: Document) -> Table:
    groups = {f"Group {wording.group_name(comparison, each['group'])}": each for each in comparison["groups"]}
    pairs = [] if comparison["unfinished"] else comparison["group_pairs"]
    return _types("Task types by group", groups, {wording.group_pair_name(comparison, pair): pair for pair in pairs})


def _types(title: str, columns: Mapping[str, Document], pairs: Mapping[str, Document]) -> Table:
    """The table that the PsychiatryBench paper is built on."""
    types = next(iter(columns.values()))["task_types"] if columns else {}

    def line(name: str, scores: Sequence[Document], tests: Sequence[Document]) -> list[Cell]:
        return [name, scores[0]["n"], *map(_score, scores), *map(_difference, tests)]

    rows = [
        line(
            f"{row_name(row)} ({plain(types[row]['metric'])})",
            [column["task_types"][row] for column in columns.values()],
            # A single task type is the whole score, and has no part of its own.
            [next((part for part in pair["parts"] if part["name"] == row), pair) for pair in pairs.values()],
        )
        for row in types
    ]
    if len(rows) > 1:
        rows.append(line("Overall mean", [column["all_tasks"] for column in columns.values()], list(pairs.values())))
    return Table(title, [TYPE, "n", *columns, *pairs], rows, [_READING, *[_DIFFERENCES] * bool(pairs)])


def _score(found: Document) -> str:
    def bare(text: str) -> str:
        return text.replace("%", "")

    if score := found["score"]:
        return bare(f"{percent(score['mean'])} ({interval(score)})")
    return f"somewhere from {bare(interval(found['bounds']))}"


def _difference(tested: Document) -> str:
    difference = tested["difference"]
    return f"{signed(difference['mean'])} ({signed_interval(difference)}){'*' * tested['significant']}"


def rate(criterion: Document) -> Document | None:
    """Its rate, or its bounds while some of its tasks are ungraded. None where it never applied."""
    found, ungraded = criterion["rate"], criterion["ungraded"]
    graded, met = (found["n"], found["n"] * found["mean"]) if found else (0, 0.0)
    if not (tasks := graded + ungraded):
        return None
    return {"score": None if ungraded else found, "bounds": {"low": met / tasks, "high": (met + ungraded) / tasks}}


def _counted(found: Document | None) -> str:
    if found is None:
        return "did not apply"
    return _score(found) + (f", n = {found['score']['n']:,}" if found["score"] else "")


def _by_run(comparison: Document, names: Sequence[str]) -> Iterator[Table]:
    runs = comparison["runs"]
    rates = [{criterion_name(each): _counted(rate(each)) for each in _criteria(run)} for run in runs]
    yield _matrix("How often each criterion was met, where it applied", CRITERION, names, rates)
    dimensions = [
        {
            name: "incomplete" if not run["complete"] else _counted(each if each["score"] else None)
            for name, each in run.get("dimensions", {}).items()
        }
        for run in runs
    ]
    yield _matrix("Score in each dimension", DIMENSION, names, dimensions)


def rates_by_slice(comparison: Document) -> Table:
    rates = [
        {
            f"{criterion_name(each)}. {plain(name)}: {slice_value(name, value)}": "incomplete"
            if each["ungraded"]
            else _counted({"score": found})
            for each in _criteria(run)
            for name, values in each["slices"].items()
            for value, found in values.items()
            if 1 < len(values) <= MOST_BARS
        }
        for run in comparison["runs"]
    ]
    return _matrix("How often each criterion was met, by slice", CRITERION, wording.lettered(comparison), rates)


def _criteria(run: Document) -> list[Document]:
    """The same words can stand twice in a rubric, under different conditions. Those get their number."""
    criteria = run.get("criteria", ())
    names = [criterion_name(each) for each in criteria]
    return [
        each | {"text": f"{each['text'].rstrip('.')} (criterion {number})"} if names.count(name) > 1 else each
        for number, (name, each) in enumerate(zip(names, criteria, strict=True), 1)
    ]


def _matrix(title: str, row_title: str, names: Sequence[str], columns: Sequence[Mapping[str, str]]) -> Table:
    rows = dict.fromkeys(row for column in columns for row in column)
    return Table(title, [row_title, *names], [[row, *(each.get(row) for each in columns)] for row in rows], [_READING])
