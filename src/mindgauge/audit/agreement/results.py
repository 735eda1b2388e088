"""What `mindgauge agreement` reports of a table of ratings."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import asdict
from itertools import combinations
from typing import Any

from mindgauge.audit.agreement.ratings import Item, Rating, Ratings, name_key, rating
from mindgauge.audit.wording import coefficient, columns
from mindgauge.errors import MindgaugeError
from mindgauge.render.text import counted
from mindgauge.stats.agreement import Statistic, Tally, alpha, bootstrap, kappa, macro_f1, same_label
from mindgauge.tables.faults import quoted

FIGURES = {
    "alpha": "Krippendorff's alpha, nominal",
    "alpha_ordinal": "Krippendorff's alpha, ordinal",
    "alpha_interval": "Krippendorff's alpha, interval",
    "fleiss": "Fleiss' kappa",
    "cohen": "Cohen's kappa",
    "macro_f1": "Pairwise macro-F1",
    "same_label": "Pairs with the same label",
}
_MOST_NAMED = 12
MOST_PAIRED = 8
"""With more raters than this, a row for each pair of them is too long to read."""
Rated = Mapping[Item, Mapping[str, Rating]]


def agreement(ratings: Ratings, *, judge: str | None = None, order: Sequence[str] = ()) -> dict[str, Any]:
    apart = _find_rater(ratings, judge) if judge is not None else None
    people = {item: {r: v for r, v in given.items() if r != apart} for item, given in ratings.by_item.items()}
    shared = {item: given for item, given in people.items() if len(given) > 1}
    if not shared and apart is None:
        raise MindgaugeError("No item has ratings from two raters, so there is no agreement to measure.")
    raters = sorted({rater for given in shared.values() for rater in given})
    labels, ordered = _labels(ratings, shared, order)

    tally = Tally.of([given.values() for given in shared.values()], labels)
    statistics = {**_alphas(tally, ordered), "macro_f1": macro_f1(tally), "same_label": same_label(tally)}
    if len({len(given) for given in shared.values()}) == 1:
        statistics["fleiss"] = kappa(tally)
    if len(raters) == 2:
        statistics["cohen"] = kappa(*(_tally_of(rater, shared, labels) for rater in raters))
    used = Counter(label for given in shared.values() for label in given.values())
    notes = list(ratings.notes)
    if alone := sum(len(given) == 1 for given in people.values()):
        notes.append(f"Left out of the raters' agreement with each other: {counted(alone, 'item')} with one rating.")
    return {
        "items": len(shared),
        "raters": len(raters),
        "ratings": used.total(),
        **_figures(statistics, ratings, shared, labels),
        "rater_names": [ratings.raters[rater] for rater in raters],
        "labels": {ratings.labels[label]: used[label] for label in labels if used[label]},
        "pairs": _pairs(ratings, shared, raters, labels) if 2 < len(raters) <= MOST_PAIRED else [],
        "judge": None if apart is None else _judge(ratings, apart, order),
        "notes": notes,
    }


def _judge(ratings: Ratings, judge: str, order: Sequence[str]) -> dict[str, Any]:
    both = {item: given for item, given in ratings.by_item.items() if judge in given and len(given) > 1}
    if not both:
        raise MindgaugeError(f"--judge: {quoted(ratings.raters[judge])} rated no item that anyone else did.")
    labels, ordered = _labels(ratings, both, order)
    own = _tally_of(judge, both, labels)
    people = Tally.of([[v for rater, v in given.items() if rater != judge] for given in both.values()], labels)
    statistics = {"cohen": kappa(own, people), "macro_f1": macro_f1(own, people), "same_label": same_label(own, people)}
    # Alpha takes each pair of the judge and one person as a unit, so the people's own agreement does not enter it.
    pairs = [(item, (given[judge], v)) for item, given in both.items() for rater, v in given.items() if rater != judge]
    alphas = _alphas(Tally.of([pair for _, pair in pairs], labels), ordered)
    place = {item: index for index, item in enumerate(both)}
    items = [place[item] for item, _ in pairs]
    statistics |= {name: _reweighted(statistic, items) for name, statistic in alphas.items()}
    return {"rater": ratings.raters[judge], "items": len(both), **_figures(statistics, ratings, both, labels)}


def _reweighted(statistic: Statistic, items: Sequence[int]) -> Statistic:
    """Gives each unit of `statistic` the weight of the item that it came from."""
    return lambda weights: statistic(weights[:, items])


def _pairs(ratings: Ratings, rated: Rated, raters: Sequence[str], labels: Sequence[Rating]) -> list[dict[str, Any]]:
    pairs = []
    for a, b in combinations(raters, 2):
        if both := {item: given for item, given in rated.items() if a in given and b in given}:
            cohen = kappa(_tally_of(a, both, labels), _tally_of(b, both, labels))
            found = _figures({"cohen": cohen}, ratings, both, labels)["intervals"].get("cohen")
            pairs.append({"a": ratings.raters[a], "b": ratings.raters[b], "items": len(both), "cohen": found})
    return pairs


def _figures(
    statistics: Mapping[str, Statistic], ratings: Ratings, rated: Rated, labels: Sequence[Hashable]
) -> dict[str, Any]:
    found = bootstrap(statistics, [ratings.clusters[item] for item in rated], labels=len(labels))
    intervals = {name: asdict(estimate) for name in FIGURES if (estimate := found.get(name))}
    return {
        **{name: intervals[name]["mean"] if name in intervals else None for name in FIGURES},
        "intervals": intervals,
    }


def _alphas(tally: Tally, ordered: bool) -> dict[str, Statistic]:
    statistics = {"alpha": alpha(tally)}
    if ordered:
        statistics["alpha_ordinal"] = alpha(tally, "ordinal")
    if ordered and all(isinstance(label, float) for label in tally.labels):
        statistics["alpha_interval"] = alpha(tally, "interval")
    return statistics


def _labels(ratings: Ratings, rated: Rated, order: Sequence[str]) -> tuple[list[Rating], bool]:
    """The labels in use, and whether they are in a meaningful order."""
    used = {label for given in rated.values() for label in given.values()}
    if not order:
        numbers = sorted(label for label in used if isinstance(label, float))
        return [*numbers, *sorted(label for label in used if isinstance(label, str))], len(numbers) == len(used)
    labels = list(dict.fromkeys(map(rating, order)))
    if missing := [quoted(spelled) for label, spelled in ratings.labels.items() if label in used - set(labels)]:
        raise MindgaugeError(f"--order must name every label. It leaves out {', '.join(missing[:10])}.")
    return labels, True


def _tally_of(rater: str, rated: Rated, labels: Sequence[Rating]) -> Tally:
    return Tally.of([[given[rater]] for given in rated.values()], labels)


def _find_rater(ratings: Ratings, name: str) -> str:
    if name_key(name) not in ratings.raters:
        known = ", ".join(map(quoted, list(ratings.raters.values())[:30]))
        raise MindgaugeError(f"--judge {name}: no such rater. The raters are: {known}.")
    return name_key(name)


def agreement_text(result: Mapping[str, Any]) -> str:
    sides = {"Raters against each other": result}
    if judge := result["judge"]:
        sides[f"{judge['rater']} against them"] = judge
    rows = [
        [title, *(coefficient(side["intervals"].get(name)) for side in sides.values())]
        for name, title in FIGURES.items()
        if name == "alpha" or any(name in side["intervals"] for side in sides.values())
    ]
    lines = [
        f"{counted(result['raters'], 'rater')}: {_some(result['rater_names'])}",
        f"{counted(len(result['labels']), 'label')}: {_some([f'{k} ({n:,})' for k, n in result['labels'].items()])}",
        "",
        *columns([["", *sides], ["Items", *(f"{side['items']:,}" for side in sides.values())], *rows]),
    ]
    if result["pairs"]:
        pairs = [[f"{p['a']} and {p['b']}", f"{p['items']:,}", coefficient(p["cohen"])] for p in result["pairs"]]
        lines += ["", *columns([["Pair", "Items", "Cohen's kappa"], *pairs])]
    lines += ["", "In brackets: 95% bootstrap intervals.", *result["notes"]]
    if len(result["labels"]) == 1:
        lines.append("Every rating is the same, so agreement cannot be distinguished from chance.")
    elif result["items"] and result["fleiss"] is None:
        lines.append("Fleiss' kappa needs the same number of ratings for every item.")
    return "\n".join(lines)


def _some(names: list[str]) -> str:
    shown = ", ".join(" ".join(name.split()) for name in names[:_MOST_NAMED]) or "none share an item"
    return shown + (", ..." if len(names) > _MOST_NAMED else "")
