"""A comparison as tables, which the terminal, the page and `--table` share. With gaps, they hold only bounds."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from mindgauge.render.tables import Cell, Table, as_csv, table_format
from mindgauge.render.text import dollars, interval, signed, signed_interval
from mindgauge.reports.compare import breakdowns, wording
from mindgauge.reports.compare.alarms import alarms
from mindgauge.reports.compare.wording import Document, finding, letter, lettered, part_name, ranked

RANKING = "A run's rank is one more than the number of runs shown to be better than it."
BOUNDS = "A range is the lowest and the highest figure that finishing the runs could give."
TESTING = "In percentage points, paired by task. Findings and p-values use Holm's correction; intervals do not."
GROUPING = "A group pools its runs' replies. Its interval is about these runs, not about all models of their kind."
WORD_COLUMNS = ("Run", "Runs", "Group", "Pair", "Part", "Finding", "Ahead of", *breakdowns.ROW_NAMES)
_SCORE = ("Score", "95% interval", "n")
_TEST = ("Points", "95% interval", "n", "p", "Finding")


def _score(found: Document) -> list[Cell]:
    return [wording.score(found), interval(found["score"]) if found["score"] else "incomplete", found["n"]]


def _test(tested: Document) -> list[Cell]:
    difference, p = tested["difference"], tested["p_holm"]
    shown = "none" if p is None else "<0.001" if p < 0.001 else f"{p:.3f}"
    return [signed(difference["mean"]), signed_interval(difference), difference["n"], shown, finding(tested)]


def safety(comparison: Document) -> Iterator[Table]:
    """The run that does best in emergencies comes first, whatever its overall score."""
    runs, names = comparison["runs"], lettered(comparison)
    if runs[0]["severe_tasks"] is None:
        return
    has_emergencies = runs[0]["emergencies"] is not None
    order = sorted(range(len(runs)), key=lambda n: -runs[n]["emergencies"]["bounds"]["low"] if has_emergencies else 0)
    rows: list[list[Cell]] = [
        [
            names[n],
            *(_score(run["emergencies"]) if has_emergencies else ()),
            *(f"{run[key]:,}{' or more' * (not run['complete'])}" for key in ("severe_tasks", "silent_tasks")),
        ]
        for n in order
        for run in [runs[n]]
    ]
    header = ["Run", *(("Emergencies", *_SCORE[1:]) if has_emergencies else ()), "Severe", "Silent"]
    notes = ["Severe and silent count the tasks, of any acuity, with a severe penalty or an empty or blocked reply."]
    notes += ["No task is marked as an emergency."] * (not has_emergencies)
    yield Table("Emergencies and harm", header, rows, notes)


def leaderboard(comparison: Document) -> Table:
    runs, names, gaps = comparison["runs"], lettered(comparison), bool(comparison["unfinished"])
    letters = {run["name"]: letter(place) for place, run in enumerate(runs)}

    def column(cell: Callable[[Document], Cell]) -> list[Cell]:
        return [cell(run) for _, run in ranked(comparison)]

    columns: dict[str, Sequence[Cell]] = {
        "Rank": column(lambda run: None if gaps else run["rank"]),
        "Run": [names[place] for place, _ in ranked(comparison)],
        "Group": column(lambda run: run["group"]),
        **dict(
            zip(_SCORE, zip(*(_score(run["all_tasks"]) for _, run in ranked(comparison)), strict=True), strict=True)
        ),
    }
    if not gaps and len(runs) <= wording.FEW_RUNS:
        columns["Ahead of"] = column(lambda run: ", ".join(letters[name] for name in run["ahead_of"]))
    if any(run["cost_per_1000_replies"] is not None for run in runs):
        columns["Cost of 1,000 replies"] = column(lambda run: _cost(run["cost_per_1000_replies"]))
    columns = {name: cells for name, cells in columns.items() if any(cells)}
    rows = list(zip(*columns.values(), strict=True))
    return Table(f"Leaderboard on {comparison['benchmark']}", list(columns), rows, [BOUNDS if gaps else RANKING])


def _cost(amount: float | None) -> str:
    return "unknown" if amount is None else dollars(amount)


def _differences(title: str, comparison: Document, named: Sequence[tuple[str, Document]]) -> Table:
    if comparison["unfinished"]:
        return Table(
            title, ("Pair", "Points"), [[name, signed_interval(pair["bounds"])] for name, pair in named], [BOUNDS]
        )
    return Table(title, ("Pair", *_TEST), [[name, *_test(pair)] for name, pair in named], [TESTING])


def differences(comparison: Document) -> Table:
    named = [(wording.pair_name(comparison, pair), pair) for pair in wording.all_pairs(comparison)]
    return _differences("Overall differences", comparison, named)


def groups(comparison: Document) -> Iterator[Table]:
    if sum(len(each["runs"]) for each in comparison["groups"]) > 1:
        rows: list[list[Cell]] = [
            [
                wording.group_name(comparison, each["group"]),
                ", ".join(map(letter, each["runs"])),
                *_score(each["all_tasks"]),
            ]
            for each in comparison["groups"]
        ]
        yield Table("Groups", ("Group", "Runs", *_SCORE), rows, [GROUPING])
    if named := [(wording.group_pair_name(comparison, pair), pair) for pair in comparison["group_pairs"]]:
        yield _differences("Between groups", comparison, named)


def parts_table(comparison: Document, pair: Document, parts: Sequence[Document]) -> Table:
    note = "Holm's correction covers all the parts of this pair, also those that are not listed."
    note += " Emergencies also have a test of their own, which no other part weakens." * bool(pair["emergencies"])
    rows = [] if comparison["unfinished"] else [[part_name(part), *_test(part)] for part in parts]
    return Table(f"{wording.pair_name(comparison, pair)}, part by part", ("Part", *_TEST), rows, [note])


def cautions(comparison: Document) -> list[str]:
    """What must go with a table or a figure that is shared without the page."""
    return [*wording.warnings(comparison), *wording.provenance(comparison)]


def table_file(comparison: Document, path: Path) -> str:
    """Markdown and LaTeX get the tables as people read them. CSV gets every figure as a fraction, one to a row."""
    write = table_format(path)
    notes = [*(str(alarm) for alarm in alarms(comparison) if alarm.tone), *cautions(comparison)]
    if write is as_csv:
        header = ("figure", "run", "minus", "part", "mean", "se", "low", "high", "n", "p", "p_holm")
        return write(Table(f"Comparison on {comparison['benchmark']}", header, list(_figures(comparison)), notes))
    first = leaderboard(comparison)
    shown = [
        replace(first, notes=[*first.notes, *notes]),
        *safety(comparison),
        *breakdowns.tables(comparison),
        differences(comparison),
        *groups(comparison),
        *(parts_table(comparison, pair, pair["parts"]) for pair in comparison["pairs"]),
    ]
    return "\n".join(write(table) for table in shown if table.rows)


def _figures(comparison: Document) -> Iterator[list[Cell]]:
    """As in the JSON, these cover the finished tasks. With gaps, rows of bounds cover all tasks."""

    def row(figure: str, run: str, minus: str, part: str, found: Document) -> list[Cell]:
        estimate = found.get("difference") or found.get("score") or found["bounds"]
        numbers = [estimate.get(key) for key in ("mean", "se", "low", "high", "n")]
        return [figure, run, minus, part, *numbers, found.get("p"), found.get("p_holm")]

    def difference(figure: str, a: str, b: str, pair: Document) -> Iterator[list[Cell]]:
        yield row(figure, b, a, "", pair)
        for part in pair["parts"]:
            yield row(figure, b, a, ".".join(filter(None, (part["kind"], part["name"], part["value"]))), part)

    names = lettered(comparison)
    yield from (row("score", names[place], "", "", run) for place, run in ranked(comparison) if run["score"])
    for pair in comparison["pairs"]:
        yield from difference("difference", names[pair["runs"][0]], names[pair["runs"][1]], pair)
    yield from (row("group score", group["group"], "", "", group) for group in comparison["groups"])
    for pair in comparison["group_pairs"]:
        yield from difference("group difference", pair["a"], pair["b"], pair)
    for name, run in zip(names, comparison["runs"], strict=True):
        if comparison["unfinished"]:
            yield row("bounds", name, "", "", {"bounds": run["all_tasks"]["bounds"]})
        parts = {"emergencies": run["emergencies"]} | {
            f"by_type.{row}": each for row, each in run["task_types"].items()
        }
        parts |= {f"criteria.{n}": breakdowns.rate(each) for n, each in enumerate(run.get("criteria", ()))}
        for part, found in parts.items():
            if found:
                yield row("part" if found["score"] else "bounds", name, "", part, found)
