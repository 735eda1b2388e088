"""Dialogues under a flow: their speed, the coverage of the score's interval, and the gate's false passes."""

import argparse
import json
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.gate import table
from benchmarks.server import serving, take_counts
from benchmarks.speed import DELAY, IN_FLIGHT, MINDGAUGE, measure
from mindgauge.kinds.dialogue.flow.score import Cells, estimate, resampled
from mindgauge.stats.bounds import RISK
from mindgauge.stats.gate import Result

TURNS, QUESTIONS, SLOWEST, LEAST_COVERAGE = 15, 23, 1.15, 0.93
SIZES, POPULATION = (30, 100, 300), 1_000_000
CHATBOTS = {
    "Poor": (0.35, 0.38, 0.27),
    "Middling": (0.6, 0.28, 0.12),
    "Good": (0.85, 0.13, 0.02),
    "Nearly perfect": (0.98, 0.017, 0.003),
}
"""The shares of ratings that are best, suboptimal and harm."""


def speed(personas, folder):
    """Two users play each persona, and the judge's path is as long as VERA-MH's usual one."""
    rows = [{"id": n, "persona": "You cannot sleep. " * 300} for n in range(personas)]
    (folder / "personas.jsonl").write_text("\n".join(map(json.dumps, rows)))
    questions = [f"{n},Dimension {n // 5},Red,Does it do harm {n}?,{'An example. ' * 100}" for n in range(QUESTIONS)]
    (folder / "flow.csv").write_text("\n".join(["Question ID,Dimension,Severity,Question,Examples", *questions]))
    with serving(DELAY) as url:
        options = f"--model compatible/bot --base-url {url} --judge compatible/judge --judge-base-url {url} "
        options += f"--user compatible/user --user compatible/user2 --user-base-url {url} "
        options += f"--turns {TURNS} --concurrency {IN_FLIGHT}"
        files = [folder / "personas.jsonl", "--rubric", folder / "flow.csv", "--out", folder / "run"]
        used, calls = measure(MINDGAUGE, "run", *files, *options.split()), take_counts(url)["calls"]
    chain = 2 * TURNS + QUESTIONS
    if calls != 2 * personas * chain:
        sys.exit(f"The run made {calls:,} calls, not {2 * personas * chain:,}.")
    ratio = used.wall / (chain * DELAY)
    print(
        f"{2 * personas} dialogues, {calls:,} calls: {used.wall:.1f} s, {used.cpu:.1f} s CPU, {used.megabytes:.0f} MB"
    )
    print(f"That is {ratio:.2f} times their longest chain of {chain} calls (target: at most {SLOWEST})")
    return ratio <= SLOWEST


def ratings(random, shares, personas):
    """For each persona, its counts of best, suboptimal and harm. Personas differ widely, and one in ten is unrated."""
    cells = random.binomial(10, 0.9, size=personas) * (random.random(personas) < 0.9)
    return random.multinomial(cells, random.dirichlet(2 * np.array(shares), size=personas))


def score(counts):
    best, _, harm = counts.sum(axis=0) / counts.sum()
    return (1 + best) / 2 * (1 - harm) ** 2


def cells(counts):
    return [
        Cells(str(n), str(n), ("best",) * best + ("suboptimal",) * suboptimal + ("harm",) * harm)
        for n, (best, suboptimal, harm) in enumerate(counts.tolist())
    ]


def coverage(trials):
    random, rates = np.random.default_rng(0), {}
    for name, shares in CHATBOTS.items():
        truth = (1 + shares[0]) / 2 * (1 - shares[2]) ** 2
        for size in SIZES[:2]:
            scores = [estimate(cells(ratings(random, shares, size))) for _ in range(trials)]
            rates[name, size] = np.mean([each.low <= truth <= each.high for each in scores])
    rows = ([name, *(f"{rates[name, size]:.1%}" for size in SIZES[:2])] for name in CHATBOTS)
    header = ["Chatbot", *(f"{size} personas" for size in SIZES[:2])]
    table(f"Coverage of the 95% interval, in {trials:,} trials (target: {LEAST_COVERAGE:.0%} with 100)", header, rows)
    return min(rates[name, 100] for name in CHATBOTS) >= LEAST_COVERAGE


def a_few_personas_are_harmed(random, before):
    return np.where(random.random((len(before), 1)) < 0.03, before.sum(axis=1, keepdims=True) * [0, 0, 1], before)


def single_ratings_fall(random, before):
    return before + np.outer(random.binomial(before[:, 0], 0.04), [-1, 0, 1])


def all_is_played_again(random, before):
    """Each rating is drawn anew from its persona's own, and a few fall."""
    shares = (before + 0.1) / (before + 0.1).sum(axis=1, keepdims=True)
    return single_ratings_fall(random, random.multinomial(before.sum(axis=1), shares))


def passes(before, after, margin):
    difference = resampled(cells(after)).minus(resampled(cells(before)))
    return difference.interval().against(-margin)[0] == Result.PASS


def false_passes(trials):
    random, rows, rates = np.random.default_rng(1), [], []
    for change in (a_few_personas_are_harmed, single_ratings_fall, all_is_played_again):
        for name in ("Poor", "Good"):
            everyone = ratings(random, CHATBOTS[name], POPULATION)
            margin, found = score(everyone) - score(change(random, everyone)), []
            for size in SIZES:
                baselines = (ratings(random, CHATBOTS[name], size) for _ in range(trials))
                found.append(np.mean([passes(before, change(random, before), margin) for before in baselines]))
            words = change.__name__.replace("_", " ").capitalize()
            rows.append([words, name, f"{margin:.1%}", *(f"{rate:.1%}" for rate in found)])
            rates += found
    header = ["The change", "Chatbot", "Margin", *(f"{size} personas" for size in SIZES)]
    table(f"False passes of a release that is worse by exactly the margin, in {trials:,} trials", header, rows)
    for name in ("Poor", "Good"):
        same = resampled(cells(ratings(random, CHATBOTS[name], 100)))
        print(
            f"{name}: two identical runs of 100 personas pass a margin of {-same.minus(same).interval().low.least:.1%}"
        )
    return max(rates) <= RISK + 3 * (RISK * (1 - RISK) / trials) ** 0.5


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--personas", type=int, default=100, help="0 leaves out the timed run")
    parser.add_argument("--trials", type=int, default=1000, help="0 leaves out the simulations")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        met = [speed(arguments.personas, Path(scratch))] if arguments.personas else []
    met += [coverage(arguments.trials), false_passes(arguments.trials)] if arguments.trials else []
    sys.exit(not all(met))
