"""Names, figures and sentences of a comparison, which the terminal, the page and the files share."""

from collections.abc import Mapping, Sequence
from typing import Any

from mindgauge.render.text import counted, interval, percent, signed, signed_interval
from mindgauge.render.words import METRICS, plain, points, row_name, slice_value

Document = Mapping[str, Any]

FEW_RUNS = 5
"""Beyond this many runs, the pairs are too many to show each in full."""
_COUNTS = ("empty", "blocked", "failed", "ungraded", "unparsed")


def letter(place: int) -> str:
    return (letter(place // 26 - 1) if place >= 26 else "") + chr(ord("A") + place % 26)


def name(run: Document) -> str:
    return f"{run['name']}{' (stopped early)' * run['stopped_early']}"


def lettered(comparison: Document) -> list[str]:
    return [f"{letter(place)}: {name(run)}" for place, run in enumerate(comparison["runs"])]


def pair_names(comparison: Document, pair: Document) -> list[str]:
    return [name(comparison["runs"][place]) for place in pair["runs"]]


def pair_name(comparison: Document, pair: Document) -> str:
    return " minus ".join(reversed(pair_names(comparison, pair)))


def group_name(comparison: Document, group: str) -> str:
    early = any(run["stopped_early"] and run["group"] == group for run in comparison["runs"])
    return f"{group}{' (stopped early)' * early}"


def group_pair_name(comparison: Document, pair: Document) -> str:
    return f"{group_name(comparison, pair['b'])} minus {group_name(comparison, pair['a'])}"


def criterion_name(criterion: Document) -> str:
    return f"{points(criterion['points'])}: {criterion['text'].rstrip('.')}"


def part_name(part: Document) -> str:
    if part["kind"] == "slices":
        return f"{plain(part['name'])}: {slice_value(part['name'], part['value'])}"
    if part["kind"] == "criteria":
        return f"Rate of {criterion_name(part)}"
    if part["kind"] == "metrics":
        # Penalties are negative points, so a negative difference means that more were lost.
        return "Points lost (negative is worse)" if part["name"] == "penalty" else METRICS[part["name"]]
    if part["kind"] == "axes":
        return f"Axis: {plain(part['name'])}"
    return row_name(part["name"]) if part["kind"] == "by_type" else str(part["name"])


def in_points(tested: Document) -> str:
    difference = tested["difference"]
    precision = f"95% interval {signed_interval(difference)}" if difference["low"] is not None else "no interval"
    return f"{signed(difference['mean'])} points ({precision}; {counted(difference['n'], 'task')})"


def score(found: Document) -> str:
    """Given a `score` and its `bounds`."""
    return percent(found["score"]["mean"]) if found["score"] else interval(found["bounds"])


def finding(tested: Document) -> str:
    if not tested["significant"]:
        return "unclear"
    is_harm = tested.get("points", 0) < 0 or (tested.get("kind"), tested.get("name")) == ("metrics", "penalty_rate")
    return "worse" if (tested["difference"]["mean"] > 0) == is_harm else "better"


def all_pairs(comparison: Document) -> Sequence[Document]:
    """Also where no task is finished, so that they have only their bounds."""
    return [*comparison["pairs"], *comparison["unfinished_pairs"]]


def ranked(comparison: Document) -> list[tuple[int, Document]]:
    """With gaps there is no ranking, and the runs stay in the order given."""
    runs = list(enumerate(comparison["runs"]))
    return runs if comparison["unfinished"] else sorted(runs, key=lambda each: -each[1]["score"]["mean"])


def headline(comparison: Document) -> str:
    pairs = all_pairs(comparison)
    if len(pairs) == 1:
        return verdict(comparison, pairs[0])
    if comparison["unfinished"]:
        gappy = [name(run) for run in comparison["runs"] if not run["all_tasks"]["score"]]
        which = listing(gappy, 3) + (" is" if len(gappy) == 1 else " are")
        return f"{which} incomplete, so no run is ranked. Finish the runs, or compare only the complete ones."
    shown, (_, best) = sum(pair["significant"] for pair in pairs), ranked(comparison)[0]
    return f"Overall, {name(best)} has the highest score. {shown} of {len(pairs)} pairs are shown to differ."


def verdict(comparison: Document, pair: Document) -> str:
    a, b = pair_names(comparison, pair)
    if comparison["unfinished"]:
        return (
            f"The comparison is incomplete. Once it is finished, {b} could differ from {a} by anything from "
            f"{signed_interval(pair['bounds'])} points."
        )
    if any(comparison["runs"][place]["stopped_early"] for place in pair["runs"]):
        return f"No difference between {b} and {a} is claimed, because a run that stopped early may be biased."
    if not pair["significant"]:
        return (
            f"Overall, {b} is not shown to differ from {a}: {in_points(pair)}. That does not show that they are equal."
        )
    doubt = " Rare large losses are not ruled out." * pair["rare_losses_possible"]
    return f"Overall, {b} is {finding(pair)} than {a}: {in_points(pair)}.{doubt}"


def listing(items: Sequence[str], most: int) -> str:
    *first, last = items if len(items) <= most else [*items[:most], f"{len(items) - most:,} more"]
    return f"{', '.join(first)} and {last}" if first else last


def warnings(comparison: Document) -> list[str]:
    found = [f"Mismatch: {mismatch}." for mismatch in comparison["mismatches"]]
    doubted = [pair for pair in (*comparison["pairs"], *comparison["group_pairs"]) if pair["rare_losses_possible"]]
    if doubted and not comparison["unfinished"]:
        where = "" if len(comparison["pairs"]) == 1 else f" in {counted(len(doubted), 'pair')} shown to differ"
        found.append(
            f"Rare large losses are not ruled out{where}: {counted(comparison['tasks'], 'task')} can miss them, and "
            "they could outweigh the lead of the run that looks better."
        )
    return [*found, *comparison["missed_harms"], *comparison["notes"]]


def provenance(comparison: Document) -> list[str]:
    """Who judged, what went unanswered, and each deviation, with the runs that it applies to."""
    runs, whose = comparison["runs"], dict[str, list[str]]()
    for run in runs:
        # A team's own tasks have no published protocol to deviate from.
        settings = [f"{'deviation in ' * run['is_benchmark']}{each}" for each in run["shown_deviations"]]
        for line in [*[f"judged by {run['judge']}"] * bool(run["judge"]), *settings]:
            whose.setdefault(line, []).append(run["name"])
    lines = [
        f"{'All runs' if len(who) == len(runs) else listing(who, len(runs))}: {line}." for line, who in whose.items()
    ]
    for what in _COUNTS:
        if counts := [f"{run['counts'][what]:,} in {run['name']}" for run in runs if run["counts"][what]]:
            lines.append(
                f"{what.capitalize()} {'verdicts' if what == 'ungraded' else 'replies'}: {listing(counts, len(runs))}."
            )
    return lines
