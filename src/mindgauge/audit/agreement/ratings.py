"""Reads a table of ratings: a row for each rating, or a row for each item with a column for each rater."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from mindgauge.errors import MindgaugeError
from mindgauge.render.text import fold
from mindgauge.tables.faults import Faults, quoted
from mindgauge.tables.reader import columns_found, read_table
from mindgauge.tables.rows import Row, Table
from mindgauge.tables.values import SUMMARIES, as_text, column_key, parse_number

Rating = float | str
Item = tuple[str, ...]
NAMES = {
    "item": ("item", "item_id", "unit", "task_id", "task", "id"),
    "rater": ("rater", "rater_id", "annotator", "reviewer", "clinician", "expert", "coder"),
    "label": ("label", "rating", "score", "value"),
    "cluster": ("cluster",),
}
_LIKE_A_GAP = frozenset({"na", "n/a", "#n/a", "nan", "null", "-", "?", "."})


@dataclass(frozen=True)
class Ratings:
    by_item: Mapping[Item, Mapping[str, Rating]]
    """Each item's label by rater."""
    clusters: Mapping[Item, str]
    raters: Mapping[str, str]
    labels: Mapping[Rating, str]
    """Raters and labels as they were first spelled."""
    notes: tuple[str, ...]
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Layout:
    item: Sequence[str]
    rater: str | None
    """None where each of `labels` is one rater's column."""
    labels: Sequence[str]
    cluster: str | None
    is_guess: bool = False


def name_key(text: str) -> str:
    """The same for names that differ only in case or spacing."""
    return fold(text).replace(" ", "")


@lru_cache(maxsize=4096)
def rating(text: str) -> Rating:
    """`1`, `1.0` and `1,0` are one label too."""
    try:
        return parse_number(text)
    except ValueError:
        return name_key(text)


def read_ratings(path: Path, maps: Sequence[str] = ()) -> Ratings:
    faults = Faults()
    named = _named_columns(maps)
    expected = [column for columns in named.values() for column in columns]
    table = read_table(path, expect=expected, hints=[name for names in NAMES.values() for name in names], faults=faults)
    layout = _layout(table, named)
    by_item: dict[Item, dict[str, Rating]] = {}
    clusters: dict[Item, str] = {}
    raters: dict[str, str] = {}
    labels: dict[Rating, str] = {}
    repeats = 0
    for row, item, rater, column, text in _cells(table, layout, faults):
        given, label = by_item.setdefault(item, {}), rating(text)
        repeats += name_key(rater) in given
        if given.setdefault(name_key(rater), label) != label:
            faults.add(
                row.where(column),
                f"{quoted(rater)} has already given item {quoted(item[0])} another label. Keep one; or, if several "
                "columns together name an item, give --map item=COLUMN for each.",
            )
        # The labels of one row are one unit of sampling, like the dimensions on which one conversation is rated.
        own = "\t".join(item[: max(len(layout.item), 1)])
        clusters.setdefault(item, row.text(layout.cluster) or own if layout.cluster else own)
        raters.setdefault(name_key(rater), rater)
        labels.setdefault(label, text)
    faults.raise_any()
    notes = [*faults.warnings, *_label_notes(labels)]
    if repeats:
        notes.append(f"Ratings that repeat an earlier one by the same rater count once: {repeats:,}.")
    guess = (
        f"These columns were taken for raters: {', '.join(map(quoted, raters.values()))}. If one holds something else, "
        "every figure is wrong: give --map rater=COLUMN for each rater."
    )
    return Ratings(by_item, clusters, raters, labels, tuple(notes), (guess,) if layout.is_guess else ())


def _named_columns(maps: Sequence[str]) -> dict[str, list[str]]:
    named: dict[str, list[str]] = {}
    for entry in maps:
        field, _, column = (part.strip() for part in entry.partition("="))
        if field not in NAMES or not column:
            raise MindgaugeError(f"--map {entry}: write FIELD=COLUMN, where FIELD is one of {', '.join(NAMES)}.")
        named.setdefault(field, []).append(column)
    return named


def _layout(table: Table, named: Mapping[str, Sequence[str]]) -> _Layout:
    def columns(field: str) -> list[str]:
        found = map(table.column, named[field]) if field in named else [table.column(*NAMES[field])]
        return list(dict.fromkeys(column for column in found if column is not None))

    item, rater, label, cluster = map(columns, NAMES)
    if len(cluster) > 1 or (len(rater) > 1 and "label" in named):
        raise MindgaugeError("--map: name one cluster column, and either several rater columns or one with the labels.")
    clustered = next(iter(cluster), None)
    if len(rater) > 1:
        return _Layout(item, None, rater, clustered)
    if rater and item and label:
        return _Layout(item, rater[0], label, clustered)
    if (rater and label) or "rater" in named or "label" in named or table.column("rater"):
        missing = "item" if not item else "label" if rater else "rater"
        raise MindgaugeError(
            f"{table.origin} has no {missing} column. Name it with --map {missing}=COLUMN. {columns_found(table)}"
        )
    item = item or _leading_ids(table)
    rest = [column for column in table.columns if column not in (*item, *cluster)]
    if item and column_key(name := table.rows[-1].text(item[0])) in SUMMARIES:
        raise MindgaugeError(f"{table.rows[-1].where(item[0])}: {quoted(name)} looks like a summary. Remove that row.")
    _refuse_non_raters(table, rest)
    return _Layout(item, None, rest, clustered, is_guess=True)


def _leading_ids(table: Table) -> list[str]:
    """A first column that never repeats names the items. Without one, each row is an item."""
    first = table.columns[0]
    values = [rating(row.text(first)) for row in table.rows]
    if len(set(values)) < len(values):
        return []
    counts_rows = values in (list(range(len(values))), list(range(1, len(values) + 1)))
    if counts_rows or all(isinstance(value, str) for value in values):
        return [first]
    raise MindgaugeError(
        f"{table.origin}: the column {quoted(first)} could hold ids or ratings. "
        "Give --map item=COLUMN, or --map rater=COLUMN for each rater."
    )


def _refuse_non_raters(table: Table, columns: Sequence[str]) -> None:
    """A column of comments or ages, taken for a rater, would lower every figure."""
    given = {column: {rating(text) for row in table.rows if (text := row.text(column))} for column in columns}
    given = {column: labels for column, labels in given.items() if labels}
    unlike = [
        column
        for column, labels in given.items()
        if not _alike(labels, {label for other in given if other != column for label in given[other]})
    ]
    if unlike:
        raise MindgaugeError(
            f"{table.origin}: cannot tell whether {', '.join(map(quoted, unlike[:10]))} holds one rater's labels, as "
            "they are unlike the other columns'. Give --map rater=COLUMN for each rater; or, for a table with a row "
            "for each rating, --map item=COLUMN --map rater=COLUMN --map label=COLUMN."
        )


def _alike(labels: set[Rating], others: set[Rating]) -> bool:
    numbers, scale = ([label for label in side if isinstance(label, float)] for side in (labels, others))
    if numbers and scale:
        reach = max(scale) - min(scale) or 1
        return 2 * sum(min(scale) - reach / 2 <= n <= max(scale) + reach / 2 for n in numbers) >= len(numbers)
    return 3 * len(labels & others) >= len(labels)


def _cells(table: Table, layout: _Layout, faults: Faults) -> Iterator[tuple[Row, Item, str, str, str]]:
    """Each rating, as its row, item, rater, column and text."""
    for number, row in enumerate(table.rows):
        for column in layout.labels:
            value = row.values.get(column)
            if not name_key(text := as_text(value).strip()):
                continue
            needed = [*layout.item, *([layout.rater] if layout.rater else [])]
            if isinstance(value, list | dict):
                faults.add(row.where(column), "must be one label.")
            elif empty := next((name for name in needed if not row.text(name)), None):
                faults.add(row.where(empty), "is empty, but the row has a rating.")
            else:
                item = tuple(" ".join(row.text(name).split()) for name in layout.item) or (str(number),)
                if layout.rater:
                    yield row, (*item, column), row.text(layout.rater), column, text
                else:
                    yield row, item, column, column, text


def _label_notes(labels: Mapping[Rating, str]) -> Iterator[str]:
    words: dict[str, str] = {}
    mostly_numbers = 2 * sum(isinstance(label, float) for label in labels) > len(labels)
    for label, spelled in labels.items():
        if label in _LIKE_A_GAP:
            yield f"{quoted(spelled)} counts as a label. If it means that there is no rating, empty those cells."
        elif isinstance(label, str) and mostly_numbers:
            yield f"{quoted(spelled)} is not a number, as most labels are, so all count as categories. Check it."
        word = name_key(column_key(spelled)) if isinstance(label, str) else ""
        if word and words.setdefault(word, spelled) != spelled:
            yield f"{quoted(words[word])} and {quoted(spelled)} count as two labels. If they are one, spell them alike."
