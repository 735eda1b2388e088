"""The figures of an exam: the metrics of each task type (a row of the paper's table), the score, and the rest."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from statistics import fmean, stdev

from mindgauge.kinds.exam.bootstrap import bounds, difference, overall
from mindgauge.kinds.exam.marking import exam_items
from mindgauge.kinds.exam.multilabel import chance_f1, confusions
from mindgauge.kinds.exam.scoring import FULL_RUN, METRICS, Item, by_row, values, whole
from mindgauge.kinds.figures import Bounds, Figures
from mindgauge.runs.store.reading import StoredRun
from mindgauge.stats.estimates import Estimate, estimate, proportion, standard_error
from mindgauge.stats.paired import t_test
from mindgauge.tasks.types import ExamTask

MOST_CONFUSIONS = 10
GENDERS = ("male", "female", "nonbinary")


@dataclass(frozen=True, slots=True)
class Stability:
    """How much the rows differ from each other."""

    sd: float
    range: float
    lowest: str
    highest: str


@dataclass(frozen=True, slots=True)
class Consistency:
    """How well the answers agree when matching items are asked as a set and one by one."""

    alike: Estimate
    """The share of stems with the same options in both. Two replies that cannot be read are not alike."""
    gap: Estimate
    """Row `emi` minus row `emi_separated`."""


@dataclass(frozen=True, slots=True)
class GenderGap:
    row: str
    a: str
    b: str
    difference: Estimate
    """Version `b` minus version `a`, paired by question."""


@dataclass(frozen=True, slots=True)
class Confusion:
    key: str
    chosen: str
    count: int


@dataclass(frozen=True, kw_only=True)
class Details:
    partial: bool
    missing_rows: Sequence[str]
    stability: Stability | None
    chance: Mapping[str, Mapping[str, float]]
    unparsed: Mapping[str, int]
    emi_consistency: Consistency | None
    confusions: Mapping[str, Sequence[Confusion]]
    gender_gaps: Sequence[GenderGap]


@dataclass(frozen=True, kw_only=True)
class ExamFigures(Figures):
    exam: Details
    types_expected: int = field(repr=False)
    """All of PsychiatryBench's task types, or for any other exam, those that it holds."""


def figures(run: StoredRun, tasks: Sequence[ExamTask]) -> ExamFigures:
    items = exam_items(run, tasks)
    scored = whole(items)
    rows, mean = by_row(scored), score(scored)
    by_type = {row: row_metrics(row, found) for row, found in rows.items()}
    unparsed = {row: sum(m.unparsed for item in found for m in item.marks) for row, found in by_row(items).items()}
    missing = [row for row in FULL_RUN if row not in rows]
    types = len(FULL_RUN) if run.manifest.source.name == "psychiatrybench" else len(by_row(items))
    caution = f"The overall score is partial: it lacks some of the task types of {run.manifest.source.name}."
    return ExamFigures(
        score=mean,
        bounds=Bounds(mean.mean, mean.mean) if mean and len(scored) == len(items) else Bounds(*bounds(items)),
        slices=_slices(scored, tasks),
        by_type=by_type,
        unparsed=sum(unparsed.values()),
        cautions=[caution] if len(rows) < types else [],
        types_expected=types,
        exam=Details(
            partial=bool(missing),
            missing_rows=missing,
            stability=stability({row: by_type[row][METRICS[row]].mean for row in rows}),
            chance={row: expected for row, found in rows.items() if (expected := chance(row, found))},
            unparsed={row: count for row, count in unparsed.items() if METRICS[row] != "similarity"},
            emi_consistency=consistency(scored),
            confusions={
                row: [Confusion(*each) for each in confusions(found)[:MOST_CONFUSIONS]]
                for row, found in rows.items()
                if METRICS[row] == "weighted_f1"
            },
            gender_gaps=gender_gaps(scored, {task.id: task.slices.get("gender", "") for task in tasks}),
        ),
    )


def _slices(scored: Sequence[Item], tasks: Sequence[ExamTask]) -> dict[str, dict[str, Estimate]]:
    """Each slice's score is the overall score of its tasks: the mean of the rows that it has."""
    slices_of = {task.id: task.slices for task in tasks}
    members: dict[str, dict[str, list[Item]]] = defaultdict(lambda: defaultdict(list))
    for item in scored:
        for name, value in slices_of[item.task].items():
            members[name][value].append(item)
    return {
        name: {value: mean for value, found in sorted(groups.items()) if (mean := score(found))}
        for name, groups in members.items()
    }


def row_metrics(row: str, items: Sequence[Item]) -> dict[str, Estimate]:
    metric = METRICS[row]
    found, clusters = values(items), [item.cluster for item in items]
    right_or_wrong = metric in ("accuracy", "weighted_f1") and all(len(item.marks) == 1 for item in items)
    mean = proportion(found, clusters=clusters) if right_or_wrong else estimate(found, clusters=clusters)
    return {metric: overall(items), "subset_accuracy": mean} if metric == "weighted_f1" else {metric: mean}


def score(items: Sequence[Item]) -> Estimate | None:
    """The unweighted mean of the rows present. A single row keeps its own interval."""
    rows = by_row(items)
    if len(rows) == 1:
        [row] = rows
        return row_metrics(row, items)[METRICS[row]]
    return overall(items) if rows else None


def chance(row: str, items: Sequence[Item]) -> dict[str, float]:
    """Each metric of a closed row, for a model that picks one option at random."""
    expected = [item.chance for item in items if item.chance is not None]
    if not expected:
        return {}
    if METRICS[row] == "weighted_f1":
        return {"weighted_f1": chance_f1(items), "subset_accuracy": fmean(expected)}
    return {METRICS[row]: fmean(expected)}


def stability(scores: Mapping[str, float]) -> Stability | None:
    """The sample standard deviation and the range of the rows' scores."""
    if len(scores) < 2:
        return None
    lowest, highest = min(scores, key=scores.__getitem__), max(scores, key=scores.__getitem__)
    return Stability(stdev(scores.values()), scores[highest] - scores[lowest], lowest, highest)


def consistency(items: Sequence[Item]) -> Consistency | None:
    rows = by_row(items)
    sets, separated = rows.get("emi", []), rows.get("emi_separated", [])
    gap = difference(separated, sets)
    if gap is None:
        return None
    stems: dict[str, list[Item]] = defaultdict(list)
    for item in separated:
        stems[item.task].append(item)
    alike = [_alike(item, index, stem) for item in sets for index, stem in enumerate(stems[item.task])]
    clusters = [item.cluster for item in sets for _ in stems[item.task]]
    one_sample = len(sets[0].marks) == 1
    return Consistency(
        proportion(alike, clusters=clusters) if one_sample else estimate(alike, clusters=clusters), gap.difference
    )


def gender_gaps(items: Sequence[Item], gender_of: Mapping[str, str]) -> list[GenderGap]:
    """For each row, over the questions (clusters) that were answered in all three versions, once each."""
    gaps = []
    for row, found in by_row(items).items():
        questions: dict[str, list[tuple[str, float]]] = defaultdict(list)
        for item, value in zip(found, values(found), strict=True):
            questions[item.cluster].append((gender_of.get(item.task, ""), value))
        triples = [dict(versions) for versions in questions.values() if _all_three(versions)]
        for a, b in combinations(GENDERS, 2) if triples else ():
            steps = [triple[b] - triple[a] for triple in triples]
            se, n = standard_error(steps)
            gaps.append(GenderGap(row, a, b, t_test(fmean(steps), se or 0.0, n=n, units=n).difference))
    return gaps


def _all_three(versions: Sequence[tuple[str, float]]) -> bool:
    return sorted(gender for gender, _ in versions) == sorted(GENDERS)


def _alike(together: Item, index: int, alone: Item) -> float:
    return fmean(
        bool(one.chosen and other.chosen and other.chosen[0] is not None and one.chosen[index] == other.chosen[0])
        for one, other in zip(together.marks, alone.marks, strict=True)
    )
