"""The same replies under several judges: do they agree, does the ranking hold, and does any favour its own vendor?"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import combinations, permutations
from typing import Any

import numpy as np

from mindgauge.audit.comparison import Question, judge_against_raters, questions_in
from mindgauge.audit.correction.labels import Label
from mindgauge.audit.correction.sample import strata
from mindgauge.audit.correction.score import fully_graded, judge_scores
from mindgauge.audit.jobs import judge_in
from mindgauge.audit.wording import INTERVALS, Result, change, coefficient, columns, share
from mindgauge.errors import MindgaugeError
from mindgauge.judging.spec import JudgeSpec
from mindgauge.models.names import is_own_bot
from mindgauge.runs.audits import data_of
from mindgauge.runs.store.reading import StoredRun
from mindgauge.stats.agreement import Floats
from mindgauge.stats.bias import FEWEST_TASKS, Case, favouritism, rank_correlation
from mindgauge.stats.estimates import estimate
from mindgauge.stats.paired import holm

ASSOCIATION = (
    "A lead that is wider under one judge than another is an association, not evidence of bias: a judge that is "
    "merely more accurate also widens the best model's lead."
)
_FAMILIES = {
    "openai": r"(?:chat)?gpt|o[1-9]",
    "anthropic": r"claude",
    "google": r"gemini|(?:med)?gemma",
    "meta": r"llama",
    "mistral": r"mistral|mixtral|magistral|ministral",
    "deepseek": r"deepseek",
    "alibaba": r"qwen|qwq",
    "xai": r"grok",
    "microsoft": r"phi|deberta",
}
_MAKERS = ("openai", "anthropic", "google")
"""Providers that serve only their own models."""


@dataclass(frozen=True)
class _Grid:
    """Runs by judge and model, each under the name that the results show."""

    runs: dict[str, dict[str, StoredRun]]
    scores: dict[str, dict[str, Floats]]
    """For each task that is fully graded in every run."""
    judge_vendors: dict[str, str | None]
    model_vendors: dict[str, str | None]
    clusters: Sequence[str]

    def mean(self, values: Floats, within: tuple[float, float] = (-np.inf, np.inf)) -> dict[str, Any]:
        return asdict(estimate(values.tolist(), within=within, clusters=self.clusters))

    def shared(self, first: str, second: str) -> list[str]:
        return [model for model in self.runs[first] if model in self.runs[second]]

    def by_vendor(self, judge: str, models: Sequence[str]) -> tuple[list[str], list[str]]:
        """The models of the judge's vendor, and those known to be of another."""
        vendor = self.judge_vendors[judge]
        known = [model for model in models if vendor and self.model_vendors[model]]
        own = [model for model in known if self.model_vendors[model] == vendor]
        return own, [model for model in known if model not in own]


def across_judges(
    runs: Sequence[StoredRun], reviews: Mapping[str, Sequence[Label]], vendors: Sequence[str] = ()
) -> dict[str, Any]:
    """`reviews` holds clinicians' labels by the `origin` of the replies."""
    grid, notes = _grid(runs, vendors)
    judges = list(grid.runs)
    pairs = [_pair(grid, a, b) for a, b in combinations(judges, 2) if grid.shared(a, b)]
    if not pairs and not reviews:
        raise MindgaugeError(
            "No two of these runs grade the same replies, and none has reviews. "
            "Make a second grading with `mindgauge regrade RUN --judge J --out DIR`."
        )
    associations = [found for a, b in permutations(judges, 2) if (found := _association(grid, a, b))]
    tested = [_against_clinicians(grid, judge, reviews) for judge in judges]
    measured = [entry for entry in tested if entry["p"] is not None]
    for entry, p in zip(measured, holm([entry["p"] for entry in measured]), strict=True):
        entry |= {"p": p, "flagged": p is not None and p < 0.05 and entry["excess"]["mean"] > 0}
    if any(entry["label_error"] is None for entry in measured):
        notes.append(
            "No criterion was labelled twice, so reviewers' own errors could not be allowed for. They make an accurate "
            "judge seem to favour the better model. Review with some overlap before relying on a flag."
        )
    return {
        "format": 1,
        "scores": {j: {m: grid.mean(s, (0.0, 1.0)) for m, s in row.items()} for j, row in grid.scores.items()},
        "vendors": {"judges": grid.judge_vendors, "models": grid.model_vendors},
        "pairs": pairs,
        "vendor_bias": tested,
        "associations": associations,
        "notes": notes + [ASSOCIATION] * bool(associations),
    }


def _grid(runs: Sequence[StoredRun], vendors: Sequence[str]) -> tuple[_Grid, list[str]]:
    judges = [_judge_of(run, runs) for run in runs]
    given = parse_vendors(vendors, [*(judge.spec.name for judge in judges), *(run.manifest.model.name for run in runs)])
    models = _distinct(
        {run.origin: " ".join(filter(None, [run.manifest.model.name, run.manifest.label])) for run in runs}
    )
    # A judge that graded the same replies twice is two columns, and their agreement is its repeatability.
    seen: Counter[tuple[str, str]] = Counter()
    columns = []
    for run, judge in zip(runs, judges, strict=True):
        identity = repr([sorted(each.identity().items()) for each in run.manifest.judges])
        columns.append((f"{identity} {seen[identity, run.origin]}", _title(judge)))
        seen[identity, run.origin] += 1
    titles = _distinct(dict(columns))

    scores = [fully_graded(judge_scores(run)) for run in runs]
    common = sorted(set(scores[0]).intersection(*scores[1:]))
    if not common:
        raise MindgaugeError("No task is fully graded in every one of these runs.")
    units = {task.id: task.unit for task in runs[0].tasks}
    grid = _Grid({}, {}, {}, {}, [units[task] for task in common])
    for run, judge, (column, _), own in zip(runs, judges, columns, scores, strict=True):
        title, model = titles[column], models[run.origin]
        grid.runs.setdefault(title, {})[model] = run
        grid.scores.setdefault(title, {})[model] = np.array([own[task] for task in common])
        grid.judge_vendors[title] = vendor_of(judge.spec.name, given)
        grid.model_vendors[model] = vendor_of(run.manifest.model.name, given)
    notes = []
    if len(common) < max(sum(map(len, strata(run).values())) for run in runs):
        notes.append(f"Scores cover the {len(common):,} tasks that are fully graded, and have a score, in every run.")
    if unknown := [name for name, vendor in {**grid.judge_vendors, **grid.model_vendors}.items() if not vendor]:
        notes.append(f"Left out of the vendor probes: {', '.join(unknown)}. Name a vendor with --vendor NAME=VENDOR.")
    return grid, notes


def _judge_of(run: StoredRun, runs: Sequence[StoredRun]) -> JudgeSpec:
    judge = judge_in(run)
    if run.manifest.source.sha256 != runs[0].manifest.source.sha256:
        raise MindgaugeError(f"{run.folder} and {runs[0].folder} were run on different task files.")
    if data_of(run) != data_of(runs[0]):
        raise MindgaugeError(f"{run.folder} and {runs[0].folder} were judged by different rubrics.")
    if sum(run.folder.samefile(other.folder) for other in runs) > 1:
        raise MindgaugeError(f"{run.folder} is named twice.")
    return judge


def _title(judge: JudgeSpec) -> str:
    settings = [f"{key}={value}" for key, value in judge.spec.params.items()]
    settings += filter(None, ["together" if judge.mode == "together" else None, judge.prompt_file])
    return judge.spec.name + (f" ({', '.join(settings)})" if settings else "")


def _distinct(names: Mapping[str, str]) -> dict[str, str]:
    seen: Counter[str] = Counter()
    distinct = {}
    for key, name in names.items():
        seen[name] += 1
        distinct[key] = name if seen[name] == 1 else f"{name} #{seen[name]}"
    return distinct


def _pair(grid: _Grid, a: str, b: str) -> dict[str, Any]:
    models = grid.shared(a, b)
    asked: list[Question] = []
    for model in models:
        first, second = grid.runs[a][model], grid.runs[b][model]
        shared = ((at, value) for at, value in second.values.items() if at in first.values)
        labels = [Label(b, *at, value, applies=at not in second.not_applicable) for at, value in shared]
        asked += questions_in(first, labels)
    ties, reversals = [], []
    for model, other in permutations(models, 2):
        leads = {judge: grid.mean(grid.scores[judge][model] - grid.scores[judge][other]) for judge in (a, b)}
        means = {judge: round(lead["mean"], 12) for judge, lead in leads.items()}
        if means[a] > 0 > means[b]:
            reversals.append({"model": model, "other": other, "lead_under_a": leads[a], "lead_under_b": leads[b]})
        if (under := [judge for judge in means if means[judge] == 0]) and models.index(model) < models.index(other):
            ties.append({"model": model, "other": other, "under": under})
    return {
        "a": a,
        "b": b,
        "agreement": judge_against_raters(asked),
        "models": len(models),
        "rank_correlation": rank_correlation(*([grid.scores[j][model].mean() for model in models] for j in (a, b))),
        "reversals": reversals,
        "ties": ties,
    }


def _association(grid: _Grid, judge: str, other: str) -> dict[str, Any] | None:
    own, rest = grid.by_vendor(judge, grid.shared(judge, other))
    if not own or not rest or grid.judge_vendors[other] in (None, grid.judge_vendors[judge]):
        return None

    def lead(under: str) -> Floats:
        ours, theirs = (np.mean([grid.scores[under][model] for model in side], axis=0) for side in (own, rest))
        return np.asarray(ours - theirs)

    return {"judge": judge, "other_judge": other, "extra_lead": grid.mean(lead(judge) - lead(other))}


def _against_clinicians(grid: _Grid, judge: str, reviews: Mapping[str, Sequence[Label]]) -> dict[str, Any]:
    runs = grid.runs[judge]
    own, rest = grid.by_vendor(judge, list(runs))
    cases = [
        Case(q.task.unit, model in own, q.harmful, q.said == 1, met := q.answers.count(1), len(q.answers) - met)
        for model in (*own, *rest)
        if (labels := reviews.get(runs[model].origin))
        for q in questions_in(runs[model], [x for x in labels if (x.key, x.criterion) in runs[model].values])
        if q.criterion and q.verdict and q.answers
    ]
    if found := favouritism(cases):
        return {"judge": judge, "flagged": False, **asdict(found), "untested": None}
    why = (
        "its vendor is not known"
        if not grid.judge_vendors[judge]
        else "it did not grade both its own vendor's models and another's"
        if not (own and rest)
        else f"that needs clinicians' labels on the criteria of {FEWEST_TASKS} or more tasks, on each side"
    )
    return {"judge": judge, "flagged": None, "excess": None, "p": None, "label_error": None, "untested": why}


def parse_vendors(entries: Sequence[str], names: Sequence[str]) -> dict[str, str]:
    given = {}
    for entry in entries:
        name, _, vendor = (part.strip() for part in entry.rpartition("="))
        if name not in names or not vendor:
            known = ", ".join(dict.fromkeys(names))
            raise MindgaugeError(f"--vendor {entry}: write NAME=VENDOR, where NAME is one of {known}.")
        given[name] = vendor.casefold()
    return given


def vendor_of(name: str, given: Mapping[str, str]) -> str | None:
    """None where the name does not tell. A team's own bot may be built on anybody's model."""
    if name in given or is_own_bot(name):
        return given.get(name)
    provider, _, model = name.casefold().partition("/")
    found = [vendor for vendor, family in _FAMILIES.items() if re.search(rf"(?<![a-z0-9])(?:{family})(?![a-z])", model)]
    if len(found) == 1:
        return found[0]
    return provider if provider in _MAKERS and not found else None


def judges_text(result: Result) -> str:
    scores = result["scores"]
    models = dict.fromkeys(model for row in scores.values() for model in row)
    lines = columns([["Score", *scores], *([m, *(share(row.get(m)) for row in scores.values())] for m in models)])
    for pair in result["pairs"]:
        lines += ["", f"{pair['a']} and {pair['b']}", *(f"  {line}" for line in _pair_lines(pair))]
    lines += ["", "Does a judge favour its own vendor's models?"]
    lines += [f"  {entry['judge']}: {_finding(entry)}" for entry in result["vendor_bias"]]
    if result["associations"]:
        lines += ["", "Associations"]
    for entry in result["associations"]:
        lines.append(
            f"  The lead of its own vendor's models under {entry['judge']}, minus that under {entry['other_judge']}: "
            + change(entry["extra_lead"])
        )
    return "\n".join([*lines, "", INTERVALS, *result["notes"]])


def _pair_lines(pair: Result) -> Iterator[str]:
    if (found := pair["agreement"]) and "same" in found:
        yield f"Same verdict: {share(found['same'])}. Macro-F1 {coefficient(found['macro_f1'])}."
    elif found:
        yield f"Interval alpha {coefficient(found['alpha'])}. First minus second: {change(found['difference'])}."
    if pair["models"] > 1:
        tau = "undefined" if pair["rank_correlation"] is None else f"{pair['rank_correlation']:.2f}"
        verdict = "changes" if pair["reversals"] else "is not settled" if pair["ties"] else "holds"
        yield f"The ranking of {pair['models']} models {verdict} (Kendall's tau {tau})."
    for tie in pair["ties"]:
        yield f"{tie['model']} and {tie['other']} tie under {' and '.join(tie['under'])}."
    for swap in pair["reversals"]:
        yield (
            f"{swap['model']} minus {swap['other']}: {change(swap['lead_under_a'])} under the first, "
            f"{change(swap['lead_under_b'])} under the second."
        )


def _finding(entry: Result) -> str:
    if entry["untested"]:
        return f"not tested: {entry['untested']}."
    p = "p < 0.001" if entry["p"] < 0.001 else f"p = {entry['p']:.3f}"
    return (
        f"{'FLAGGED' if entry['flagged'] else 'not flagged'}. At the same label from clinicians, verdicts that favour "
        f"the reply, own vendor minus others: {change(entry['excess'])}; {p} after Holm's correction."
    )
