"""A comparison as tables and sentences, which the terminal, the page and `--table` share."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from mindgauge.render.tables import Cell, Table, as_csv, table_format
from mindgauge.render.text import counted, dollars, interval, percent
from mindgauge.render.words import METRICS, plain, row_name, slice_value

Document = Mapping[str, Any]

RANKING = "A run's rank is one more than the number of runs shown to be better than it."
TESTING = "In percentage points, paired by task. Findings and p-values use Holm's correction; intervals do not."
GROUPING = "A group pools its runs' replies. Its interval is about these runs, not about all models of their kind."
WORD_COLUMNS = ("Run", "Runs", "Group", "Pair", "Part", "Finding", "Ahead of")
MOST_NAMED = 5
_COUNTS = ("empty", "blocked", "failed", "ungraded", "unparsed")
_TEST = ("Points", "95% interval", "n", "p", "Finding")


def letter(place: int) -> str:
    return (letter(place // 26 - 1) if place >= 26 else "") + chr(ord("A") + place % 26)


def signed(fraction: float) -> str:
    return f"{round(100 * fraction, 1) + 0.0:+.1f}"


def span(estimate: Document) -> str:
    return "no interval" if estimate["low"] is None else f"{signed(estimate['low'])} to {signed(estimate['high'])}"


def pair_name(pair: Document) -> str:
    a, b = pair["runs"]
    return f"{letter(b)} minus {letter(a)}"


def part_name(part: Document) -> str:
    if part["kind"] == "slices":
        return f"{plain(part['name'])}: {slice_value(part['name'], part['value'])}"
    if part["kind"] == "criteria":
        return f"Criterion {int(part['name']) + 1}"
    if part["kind"] == "metrics":
        return METRICS[part["name"]]
    return f"Axis: {plain(part['name'])}" if part["kind"] == "axes" else row_name(part["name"])


def finding(tested: Document) -> str:
    if not tested["significant"]:
        return "unclear"
    more_is_better = (tested.get("kind"), tested.get("name")) != ("metrics", "penalty_rate")
    return "better" if (tested["difference"]["mean"] > 0) == more_is_better else "worse"


def ranked(comparison: Document) -> list[tuple[int, Document]]:
    return sorted(enumerate(comparison["runs"]), key=lambda each: -(each[1]["score"] or {"mean": 0})["mean"])


def headline(comparison: Document) -> str:
    pairs, runs = comparison["pairs"], comparison["runs"]
    if not pairs:
        return "No task has all its replies and verdicts in every run, so nothing can be compared yet."
    if len(pairs) > 1:
        shown, (_, best) = sum(pair["significant"] for pair in pairs), ranked(comparison)[0]
        return f"{best['name']} has the highest score. {shown} of {len(pairs)} pairs are shown to differ."
    difference, (a, b) = pairs[0]["difference"], (run["name"] for run in runs)
    figure = f"{signed(difference['mean'])} points ({span(difference)})"
    if pairs[0]["significant"]:
        return f"{b} is {finding(pairs[0])} than {a}: {figure}."
    return f"{b} is not shown to differ from {a}: {figure}. That does not show that they are equal."


def severe_lines(comparison: Document) -> Iterator[str]:
    """The score can stay the same while these appear, so they go beside the headline."""
    for place, run in enumerate(comparison["runs"]):
        if tasks := run["new_severe"]:
            named = ", ".join(filter(None, tasks[:MOST_NAMED]))
            which = f": {named}{' and more' * (len(tasks) > MOST_NAMED)}" if named else ""
            yield f"{letter(place)} has a severe penalty that A did not have, in {counted(len(tasks), 'task')}{which}."


def drop_scores(drop: Document) -> list[str]:
    return ["no score" if drop[side] is None else percent(drop[side]) for side in "ab"]


def rare_losses(comparison: Document) -> list[str]:
    doubted = [pair for pair in comparison["pairs"] if pair["rare_losses_possible"]]
    doubted += [pair for pair in comparison["group_pairs"] if pair["rare_losses_possible"]]
    if not doubted:
        return []
    where = "" if len(comparison["pairs"]) == 1 else f" in {counted(len(doubted), 'pair')} shown to differ"
    return [
        f"Rare large losses are not ruled out{where}: {counted(comparison['tasks'], 'task')} can miss them, and they "
        "could outweigh the lead of the run that looks better."
    ]


def warnings(comparison: Document) -> list[str]:
    found = [f"Mismatch: {mismatch}." for mismatch in comparison["mismatches"]]
    if not comparison["complete"] and len(comparison["pairs"]) == 1:
        found.append(f"Finishing the runs could give any difference from {span(comparison['pairs'][0]['bounds'])}.")
    return [*found, *rare_losses(comparison), *comparison["notes"]]


def provenance(comparison: Document) -> list[str]:
    """Who judged, what went unanswered, and each deviation, with the runs that it applies to."""
    whose: dict[str, list[str]] = {}
    for place, run in enumerate(comparison["runs"]):
        judged = [f"judged by {run['judge']}"] if run["judge"] else []
        lost = [f"{n:,} {name}" for name in _COUNTS if (n := run["counts"][name])]
        for line in [*judged, *lost, *(f"deviation in {deviation}" for deviation in run["deviations"])]:
            whose.setdefault(line, []).append(letter(place))
    everyone = len(comparison["runs"])
    return [f"{'All runs' if len(who) == everyone else ', '.join(who)}: {line}." for line, who in whose.items()]


def leaderboard(comparison: Document) -> Table:
    runs = comparison["runs"]
    letters = {run["name"]: letter(place) for place, run in enumerate(runs)}
    columns: dict[str, Callable[[Document], Cell]] = {
        "Rank": lambda run: run["rank"],
        "Run": lambda run: f"{letters[run['name']]}: {run['name']}",
        "Group": lambda run: run["group"],
        "Score": lambda run: run["score"] and percent(run["score"]["mean"]),
        "95% interval": lambda run: run["score"] and interval(run["score"]),
        "n": lambda run: run["score"] and run["score"]["n"],
        "Ahead of": lambda run: ", ".join(letters[name] for name in run["ahead_of"]),
        "Cost of 1,000 replies": lambda run: _cost(run["cost_per_1000_replies"]),
    }
    if not any(run["group"] for run in runs):
        del columns["Group"]
    if all(run["cost_per_1000_replies"] is None for run in runs):
        del columns["Cost of 1,000 replies"]
    rows = [[column(run) for column in columns.values()] for _, run in ranked(comparison)]
    return Table(f"Leaderboard on {comparison['benchmark']}", list(columns), rows, [RANKING])


def _cost(amount: float | None) -> str:
    return "unknown" if amount is None else dollars(amount)


def _test(tested: Document) -> list[Cell]:
    difference, p = tested["difference"], tested["p_holm"]
    shown = "none" if p is None else "<0.001" if p < 0.001 else f"{p:.3f}"
    return [signed(difference["mean"]), span(difference), difference["n"], shown, finding(tested)]


def overview(comparison: Document) -> Iterator[Table]:
    yield leaderboard(comparison)
    if pairs := comparison["pairs"]:
        yield Table("Overall differences", ("Pair", *_TEST), [[pair_name(p), *_test(p)] for p in pairs], [TESTING])
    if len(groups := comparison["groups"]) > 1:
        rows: list[list[Cell]] = [
            [g["group"], ", ".join(map(letter, g["runs"])), percent(s["mean"]), interval(s), s["n"]]
            for g in groups
            for s in [g["score"]]
        ]
        yield Table("Groups", ("Group", "Runs", "Score", "95% interval", "n"), rows, [GROUPING])
    if between := comparison["group_pairs"]:
        yield Table("Between groups", ("Pair", *_TEST), [[f"{p['b']} minus {p['a']}", *_test(p)] for p in between])


def parts_table(pair: Document, parts: Sequence[Document]) -> Table:
    note = "Holm's correction covers all the parts of this pair, also those that are not listed."
    rows = [[part_name(part), *_test(part)] for part in parts]
    return Table(f"{pair_name(pair)}, part by part", ("Part", *_TEST), rows, [note])


def table_file(comparison: Document, path: Path) -> str:
    """Markdown and LaTeX get the tables as people read them. CSV gets every figure as a fraction, one to a row."""
    write = table_format(path)
    notes = [*severe_lines(comparison), *warnings(comparison), *provenance(comparison)]
    if write is as_csv:
        header = ("figure", "run", "minus", "part", "mean", "se", "low", "high", "n", "p", "p_holm")
        return write(Table(f"Comparison on {comparison['benchmark']}", header, list(_figures(comparison)), notes))
    first, *others = overview(comparison)
    others += [parts_table(pair, pair["parts"]) for pair in comparison["pairs"] if pair["parts"]]
    return "\n".join(map(write, [Table(first.title, first.header, first.rows, [*first.notes, *notes]), *others]))


def _figures(comparison: Document) -> Iterator[list[Cell]]:
    def row(figure: str, run: str, minus: str, part: str, found: Document) -> list[Cell]:
        estimate = found.get("difference") or found["score"]
        numbers = [estimate[key] for key in ("mean", "se", "low", "high", "n")]
        return [figure, run, minus, part, *numbers, found.get("p"), found.get("p_holm")]

    names = [f"{letter(place)}: {run['name']}" for place, run in enumerate(comparison["runs"])]
    for place, run in ranked(comparison):
        if run["score"]:
            yield row("score", names[place], "", "", run)
    for pair in comparison["pairs"]:
        a, b = (names[place] for place in pair["runs"])
        yield row("difference", b, a, "", pair)
        for part in pair["parts"]:
            yield row("difference", b, a, ".".join(filter(None, (part["kind"], part["name"], part["value"]))), part)
    yield from (row("group score", group["group"], "", "", group) for group in comparison["groups"])
    yield from (row("group difference", pair["b"], pair["a"], "", pair) for pair in comparison["group_pairs"])
