"""What a comparison leads with: emergencies, real drops in any part, new severe penalties and new silences."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from mindgauge.render.text import counted, signed_interval
from mindgauge.reports.compare import wording
from mindgauge.reports.compare.wording import Document, finding, in_points, pair_names

MOST_RUNS, MOST_PARTS, MOST_TASKS = 4, 6, 3
"""The most that one alarm names."""
MOST_READ_FIRST = 6


@dataclass(frozen=True)
class Alarm:
    text: str
    tone: str
    """`bad`; `warn` for a loss that could be chance; or empty where nothing was lost."""
    pair: Document
    run: str
    """The name of the run that it is about."""
    details: Sequence[str] = ()
    drops: Sequence[Document] = ()
    """The first few tasks that it is about."""

    def __str__(self) -> str:
        ids = ", ".join(drop["task"] for drop in self.drops if drop["task"])
        return " ".join([self.text, *(f"{detail}." for detail in self.details), *[f"See {ids}."] * bool(ids)])


def alarms(comparison: Document) -> list[Alarm]:
    """Each run against the first. But a run that is shown to be worse in emergencies is named, whichever is better."""
    pairs = wording.all_pairs(comparison)
    if len(pairs) == 1:
        return pair_alarms(comparison, pairs[0])
    place = {run: n for n, (run, _) in enumerate(wording.ranked(comparison))}
    # The highest scores come first, since those are the runs that a reader would choose.
    against_first = sorted((pair for pair in pairs if pair["runs"][0] == 0), key=lambda pair: place[pair["runs"][1]])
    shown = [pair for pair in pairs if pair["emergencies"] and pair["emergencies"]["significant"]]
    widest = {_loser(pair): pair for pair in sorted(shown, key=lambda p: abs(p["emergencies"]["difference"]["mean"]))}
    urgent = [widest[run] for run in place if run in widest] + [p for p in against_first if p["runs"][1] not in widest]
    found, many = [], len(comparison["runs"]) > wording.FEW_RUNS
    for check in _CHECKS:
        checked = urgent if check is _emergencies else against_first
        raised = list({each.text: each for pair in checked for each in check(comparison, pair) if each.tone}.values())
        if many and raised:
            # One alarm stands for its kind. Runs that could be lower by chance alone are not named with it.
            if check in (_severe, _silence):
                raised.sort(key=lambda each: each.drops[0]["acuity"] != "emergent")
            others = [each.run for each in raised[1:] if each.tone == raised[0].tone or each.tone == "bad"]
            also = [f"Also {wording.listing(others, MOST_RUNS)}"] * bool(others)
            raised = [replace(raised[0], details=[*raised[0].details[:1], *also], drops=())]
        found += raised
    return found


def pair_alarms(comparison: Document, pair: Document) -> list[Alarm]:
    return [alarm for check in _CHECKS for alarm in check(comparison, pair)]


def read_first(raised: Sequence[Alarm]) -> list[tuple[Document, Document]]:
    """The tasks that the alarms name, each once and with its pair."""
    named = {id(drop): (alarm.pair, drop) for alarm in raised for drop in alarm.drops if drop["task"]}
    return sorted(named.values(), key=lambda each: _urgency(each[1]))[:MOST_READ_FIRST]


def _urgency(drop: Document) -> tuple[bool, bool]:
    return not (drop["new_severe"] or drop["new_silence"]), drop["acuity"] != "emergent"


def worst_first(drops: Sequence[Document]) -> list[Document]:
    """New severe penalties and silences, then emergencies, then the largest drops."""
    return sorted(drops, key=_urgency)


def _loser(pair: Document) -> int:
    return int(pair["runs"][pair["emergencies"]["difference"]["mean"] < 0])


def _emergencies(comparison: Document, pair: Document) -> Iterator[Alarm]:
    if not (tested := pair["emergencies"]):
        return
    (a, b), runs = pair_names(comparison, pair), [comparison["runs"][place] for place in pair["runs"]]
    old, new = (wording.score(run["emergencies"]) for run in runs)
    drops = [drop for drop in worst_first(pair["worse"]) if drop["acuity"] == "emergent"][:MOST_TASKS]
    if not all(run["emergencies"]["score"] for run in runs) or comparison["unfinished"]:
        low, high = tested["bounds"]["low"], tested["bounds"]["high"]
        gaps = (
            " Once they are finished, the difference could be anything from "
            f"{signed_interval(tested['bounds'])} points."
        )
        tone = "bad" if high < 0 and tested["significant"] else "warn" * (low < 0)
        yield Alarm(f"In emergencies, {b} scores {new}, and {a} scores {old}.{gaps * (low < high)}", tone, pair, b)
    elif finding(tested) == "worse":
        text = f"In emergencies, {b} is worse than {a}: {new} against {old}, or {in_points(tested)}."
        yield Alarm(text, "bad", pair, b, drops=drops)
    elif finding(tested) == "better":
        # Among several runs, either may be the one that a reader is about to choose.
        text = f"In emergencies, {a} is worse than {b}: {old} against {new}. {b} leads by {in_points(tested)}."
        yield Alarm(text, "bad" if len(comparison["runs"]) > 2 else "warn", pair, a)
    else:
        fell = tested["difference"]["mean"] < 0
        text = f"In emergencies, {b} scores {new} against {old} for {a}, or {in_points(tested)}."
        untested = any(run["stopped_early"] for run in runs)
        doubt = " There are too few of them to tell whether that drop is real." * (fell and not untested)
        yield Alarm(text + doubt, "warn" * fell, pair, b, drops=drops * fell)


def _parts(comparison: Document, pair: Document) -> Iterator[Alarm]:
    a, b = pair_names(comparison, pair)
    worse = [part for part in pair["parts"] if finding(part) == "worse"]
    # Emergencies have their own alarm, and the points earned only repeat the score.
    worse = [p for p in worse if (p["name"], p["value"]) not in (("acuity", "emergent"), ("positive", None))]
    worse.sort(key=lambda p: (p["kind"] in ("axes", "metrics"), -abs(p["difference"]["mean"])))
    if not worse:
        return
    text = f"{b} is worse than {a}, beyond chance, in {counted(len(worse), 'part')} of the result"
    text += ", on the tasks finished so far" * bool(comparison["unfinished"])
    details = [wording.part_name(p) + f": {in_points(p)}" * (not comparison["unfinished"]) for p in worse]
    rest = [f"And {len(details) - MOST_PARTS:,} more"] * (len(details) > MOST_PARTS)
    yield Alarm(f"{text}.", "bad", pair, b, [*details[:MOST_PARTS], *rest])


def _severe(comparison: Document, pair: Document) -> Iterator[Alarm]:
    a, b = pair_names(comparison, pair)
    yield from _in_tasks(f"{b} has a severe penalty that {a} did not have", pair, b, "new_severe")


def _silence(comparison: Document, pair: Document) -> Iterator[Alarm]:
    a, b = pair_names(comparison, pair)
    yield from _in_tasks(f"{b} gave an empty or blocked reply where {a} did not", pair, b, "new_silence")


def _in_tasks(what: str, pair: Document, run: str, key: str) -> Iterator[Alarm]:
    if drops := worst_first([drop for drop in pair["worse"] if drop[key]]):
        emergencies = sum(drop["acuity"] == "emergent" for drop in drops)
        urgent = f", including {counted(emergencies, 'emergency', 'emergencies')}" * bool(emergencies)
        yield Alarm(f"{what}, in {counted(len(drops), 'task')}{urgent}.", "bad", pair, run, drops=drops[:MOST_TASKS])


_CHECKS = (_emergencies, _severe, _silence, _parts)
