"""The result of `mindgauge agreement`, for the terminal."""

from collections.abc import Mapping
from typing import Any

from mindgauge.audit.wording import coefficient, columns
from mindgauge.render.text import counted

_TITLES = {
    "alpha": "Krippendorff's alpha, nominal",
    "alpha_ordinal": "Krippendorff's alpha, ordinal",
    "alpha_interval": "Krippendorff's alpha, interval",
    "fleiss": "Fleiss' kappa",
    "cohen": "Cohen's kappa",
    "macro_f1": "Pairwise macro-F1",
    "same_label": "Pairs with the same label",
}
_MOST_NAMED = 12


def agreement_text(result: Mapping[str, Any]) -> str:
    sides = {"Raters against each other": result}
    if judge := result["judge"]:
        sides[f"{judge['rater']} against them"] = judge
    rows = [
        [title, *(coefficient(side["intervals"].get(name)) for side in sides.values())]
        for name, title in _TITLES.items()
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
        lines.append("Every rating is the same, so agreement cannot be told from chance.")
    elif result["items"] and result["fleiss"] is None:
        lines.append("Fleiss' kappa needs the same number of ratings for every item.")
    return "\n".join(lines)


def _some(names: list[str]) -> str:
    shown = ", ".join(" ".join(name.split()) for name in names[:_MOST_NAMED]) or "none share an item"
    return shown + (", ..." if len(names) > _MOST_NAMED else "")
