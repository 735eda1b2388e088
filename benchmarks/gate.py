"""The gate's false passes, its power, and the replies that --until-decided buys: seeded trials, with no call.

The one optional argument is the number of trials.
"""

import csv
import gzip
import sys
from collections import defaultdict
from itertools import combinations
from pathlib import Path

import numpy as np
from scipy import stats
from sklearn.metrics import f1_score

from mindgauge.kinds.dialogue.flow.score import Cells, flow_score, resampled
from mindgauge.kinds.exam.scoring import Item, Mark
from mindgauge.kinds.exam.side import ExamSide
from mindgauge.records import ReplyKey
from mindgauge.stats.bounds import RISK, capital, gaffke_bound, gaffke_p
from mindgauge.stats.gate import Result
from mindgauge.tasks.subset import round_end

SIZES, MARGINS, SPREAD = (30, 100, 300, 1215), (0.02, 0.05, 0.1), 0.23
COLUMNS = [f"{n:,} tasks" for n in SIZES]
PUBLISHED_REPLIES = 4860
RATINGS = Path(__file__).resolve().parents[2] / "shared" / "data" / "mentalalign" / "ratings.csv.gz"
LOSSES = ("Drops of 1", "Drops of 0.6", "Noise of 0.23", "Unequal clusters", "Drops of 1 in the largest clusters")


def noise(random, shape, mean):
    return mean + random.normal(0, SPREAD, shape).clip(abs(mean) - 1, 1 - abs(mean))


def draw(loss, tasks, margin, trials):
    """Each cluster's sum of differences and its size, in a random order, for a release worse by exactly the margin."""
    random, sizes = np.random.default_rng([tasks, LOSSES.index(loss)]), np.ones(tasks)
    if "clusters" in loss:
        # A third of the tasks lie in clusters of 10, a third in pairs, and the rest stand alone.
        tens, pairs = tasks // 30, tasks // 6
        sizes = np.repeat([10.0, 2.0, 1.0], [tens, pairs, tasks - 10 * tens - 2 * pairs])
    sizes = random.permuted(np.tile(sizes, (trials, 1)), axis=1)
    if loss == "Noise of 0.23":
        return noise(random, sizes.shape, -margin), sizes
    drop = 0.6 if loss == "Drops of 0.6" else 1.0
    chance = margin / drop * (tasks / (tasks // 30 * 10) * (sizes == 10) if "largest" in loss else 1)
    return -drop * sizes * (random.random(sizes.shape) < chance), sizes


def passes(sums, sizes, margin):
    """For each trial, whether Gaffke's lower bound reaches minus the margin. Equal trials are worked out once."""
    keys = [hash(row.tobytes()) for row in np.sort(sums + margin * sizes)]
    found = {key: gaffke_p(sums[n], sizes[n], -1, -margin) for key, n in {k: n for n, k in enumerate(keys)}.items()}
    return np.array([found[key] <= RISK for key in keys])


def first_crossing(sums, sizes, mean):
    """For each trial, after how many clusters the sequential bound shows a mean above `mean`; or infinity."""
    found, largest = [], sizes.max()
    for start in range(0, len(sums), 50):
        part = slice(start, start + 50)
        crossed = capital(sums[part], sizes[part], -1, largest, mean) >= 1 / RISK
        found.append(np.where(crossed.any(axis=1), crossed.argmax(axis=1) + 1, np.inf))
    return np.concatenate(found)


def passes_sequentially(sums, sizes, margin, *, bad_ones_late=False):
    """With a look after every cluster. Late replies are gaps at first, which the gate takes at their worst."""
    passed = np.isfinite(first_crossing(sums, sizes, -margin))
    if bad_ones_late:
        passed |= np.isfinite(first_crossing(np.where(sums < -margin * sizes, -sizes, sums), sizes, -margin))
    return passed


def replies_bought(differences, margin):
    """For each trial: the replies up to the end of the round that decided it, and whether it passed and failed."""
    sizes, ends = np.ones_like(differences), [0]
    while ends[-1] < differences.shape[1]:
        ends.append(round_end(range(differences.shape[1]), ends[-1]))
    passing, failing = first_crossing(differences, sizes, -margin), first_crossing(-differences, sizes, margin)
    bought = np.array(ends)[np.searchsorted(ends, np.minimum(passing, failing).clip(max=ends[-1]))]
    return bought, (passing <= bought) & (failing > bought), failing <= bought


def f1_passes(tasks, trials):
    """Five labels. The baseline is right four times in five, and the candidate loses one in 16 of its right answers."""
    random, labels = np.random.default_rng(tasks), "abcde"

    def answers(n):
        key = random.choice(5, n, p=[0.4, 0.25, 0.2, 0.1, 0.05])
        wrong = (key + random.integers(1, 5, n)) % 5
        before = np.where(random.random(n) < 0.8, key, wrong)
        return key, before, np.where(random.random(n) < 1 / 16, wrong, before)

    def evidence(key, said):
        items = [
            Item(
                task=str(n),
                row="classification_disorder",
                cluster=str(n),
                options=tuple(labels),
                key=(frozenset(labels[k]),),
                marks=(Mark(ReplyKey(str(n)), float(k == s), (frozenset(labels[s]),)),),
            )
            for n, (k, s) in enumerate(zip(key, said, strict=True))
        ]
        return ExamSide(items).evidence()

    key, before, after = answers(1_000_000)
    truth = f1_score(key, after, average="weighted") - f1_score(key, before, average="weighted")
    differences = (evidence(k, a).minus(evidence(k, b)) for k, b, a in map(answers, [tasks] * trials))
    return np.mean([each.interval().against(truth)[0] == Result.PASS for each in differences])


def flow_passes(personas, trials):
    """Each persona has ten rated cells. The candidate harms one persona in 25, in all of them."""
    random, shares, lost = np.random.default_rng(personas), np.array([0.8, 0.17, 0.03]), 1 / 25
    truth = flow_score(shares * (1 - lost) + [0, 0, lost]) - flow_score(shares)

    def evidence(cells):
        ratings = np.array(["best", "suboptimal", "harm"])[cells].tolist()
        return resampled([Cells(str(n), str(n), tuple(each)) for n, each in enumerate(ratings)])

    passed = 0
    for _ in range(trials):
        before = random.choice(3, (personas, 10), p=shares)
        after = np.where(random.random((personas, 1)) < lost, 2, before)
        passed += evidence(after).minus(evidence(before)).interval().against(truth)[0] == Result.PASS
    return passed / trials


def real_differences():
    """For each pair of responders in MentalAlign-70k, the centred differences of people's ratings, from 0 to 1."""
    scores = defaultdict(dict)
    with gzip.open(RATINGS, "rt", encoding="utf-8") as file:
        for conversation, model, rater, *ratings in csv.reader(file):
            if rater == "human" and all(each in ("1", "2", "3", "4", "5") for each in ratings):
                scores[model][conversation] = (np.mean([int(each) for each in ratings]) - 1) / 4
    for a, b in combinations(sorted(scores), 2):
        steps = np.array([scores[b][key] - scores[a][key] for key in scores[a] if key in scores[b]])
        yield (steps - steps.mean()).clip(-1, 1)


def table(title, header, rows):
    print(f"\n{title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)


def false_passes(trials):
    """Prints them, and gives the highest rate."""
    rates = defaultdict(list)
    for loss in LOSSES:
        for tasks in SIZES:
            for margin in MARGINS:
                sums, sizes = draw(loss, tasks, margin, trials)
                rates[loss, "gate", tasks].append(passes(sums, sizes, margin).mean())
                late = passes_sequentially(sums, sizes, margin, bad_ones_late=True)
                rates[loss, "--until-decided", tasks].append(late.mean())
    table(
        f"False passes at exactly the margin, in {trials:,} trials; the highest at margins of 2%, 5% and 10%",
        ["The loss", "Test", *COLUMNS],
        (
            [loss, test, *(f"{max(rates[loss, test, n]):.1%}" for n in SIZES)]
            for test in ("gate", "--until-decided")
            for loss in LOSSES
        ),
    )
    return max(map(max, rates.values()))


def power(trials):
    rows = []
    for margin in (0.02, 0.05):
        rates = defaultdict(list)
        for tasks in SIZES:
            steps = noise(np.random.default_rng(tasks), (trials, tasks), 0)
            t = stats.ttest_1samp(steps, -margin, axis=1, alternative="greater")
            rates["A one-sided t test, which has no guarantee"].append(np.mean(t.pvalue <= RISK))
            rates["gate"].append(passes(steps, np.ones_like(steps), margin).mean())
            rates["--until-decided"].append(replies_bought(steps, margin)[1].mean())
        rows += [[f"{margin:.0%}", test, *(f"{rate:.0%}" for rate in found)] for test, found in rates.items()]
    table(f"Passes of an equal release, with noise of {SPREAD}", ["Margin", "Test", *COLUMNS], rows)
    shown = (f"{-gaffke_bound(np.zeros(n), np.ones(n), -1):.2%} at {n:,} tasks" for n in SIZES)
    print(f"\nThe smallest margin that two identical runs pass: {', '.join(shown)}")


def cost_of_a_decision(trials):
    """Prints it, and gives the highest median for an equal release."""
    random, shape = np.random.default_rng(0), (trials, SIZES[-1])
    spreads = {f"Noise of {SPREAD}": noise(random, shape, 0)}
    if RATINGS.exists():
        pairs = sorted(real_differences(), key=np.std)
        for name, steps in (("closest", pairs[0]), ("middle", pairs[len(pairs) // 2]), ("widest", pairs[-1])):
            spreads[f"MentalAlign, {name} of {len(pairs)} pairs (SD {steps.std():.2f})"] = random.choice(steps, shape)
    rows, medians = [], []
    for name, steps in spreads.items():
        (equal, passed, _), (worse, _, failed) = (replies_bought((steps - by).clip(-1), 0.05) for by in (0, 0.12))
        medians.append(np.median(equal))
        cells = [f"{medians[-1]:.0f}", f"{np.quantile(equal, 0.9):.0f}", f"{passed.mean():.1%}"]
        rows.append([name, *cells, f"{np.median(worse):.0f}", f"{failed.mean():.1%}"])
    header = ["Differences", "Equal: median", "90th percentile", "Passed", "12 points worse: median", "Failed"]
    table(f"Replies bought at a margin of 5%; the published protocol takes {PUBLISHED_REPLIES:,}", header, rows)
    return max(medians)


def main(trials):
    highest, limit = false_passes(trials), RISK + 3 * (RISK * (1 - RISK) / trials) ** 0.5
    power(trials)
    median = cost_of_a_decision(trials)
    rates = ", ".join(f"{f1_passes(n, trials // 10):.1%} at {n} tasks" for n in (30, 100, 300))
    print(f"\nWeighted F1, false passes in {trials // 10:,} trials: {rates}")
    rates = ", ".join(f"{flow_passes(n, trials // 10):.1%} at {n} personas" for n in (30, 100, 300))
    print(f"A flow's score, false passes in {trials // 10:,} trials: {rates}")
    print(f"Highest rate of false passes: {highest:.2%} (target: 5%, so at most {limit:.2%} in this many trials)")
    print(f"Highest median for an equal release: {median:.0f} replies (target: {PUBLISHED_REPLIES // 20})")
    return highest > limit or median > PUBLISHED_REPLIES / 20


if __name__ == "__main__":
    sys.exit(int(main(int(sys.argv[1]) if sys.argv[1:] else 10_000)))
