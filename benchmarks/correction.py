"""The corrected score on real ratings: people's and four judges' of the same replies, from MentalAlign-70k.

Each of its ten responders stands for a run. The one optional argument is the number of trials for each judge and run.
"""

import csv
import gzip
import sys
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from benchmarks.gate import RATINGS, table
from mindgauge.audit.correction.report import NARROWS_NOTHING
from mindgauge.stats.correction import Stratum, correct, narrowing

REVIEWS = 100


class Trials(NamedTuple):
    coverage: float
    margin: float
    margin_alone: float
    """Half the mean width of the corrected interval, and of that from the reviews alone."""
    narrows_nothing: float
    """The share of trials whose results would say so."""


def read_scores(path):
    """By rater, responder and conversation: the mean of the seven ratings, from 0 to 1."""
    scores = defaultdict(lambda: defaultdict(dict))
    with gzip.open(path, "rt", encoding="utf-8") as file:
        for conversation, model, rater, *ratings in csv.reader(file):
            if all(each in ("1", "2", "3", "4", "5") for each in ratings):
                scores[rater][model][conversation] = (sum(map(int, ratings)) / len(ratings) - 1) / 4
    return scores


def paired(scores, judge, model):
    """People's and the judge's scores of the replies that both rated."""
    people, judged = scores["human"][model], scores[judge][model]
    return np.array([(people[key], judged[key]) for key in people if key in judged]).T


def try_out(people, judged, trials):
    """The interval treats a run's tasks as a sample. So each trial draws a run, and the truth is the mean of all."""
    random, found = np.random.default_rng(0), []
    for _ in range(trials):
        run = random.integers(len(people), size=len(people))
        reviewed = people[run[:REVIEWS]]
        part = Stratum(
            tasks=judged[run], drawn=np.arange(REVIEWS), judge=judged[run[:REVIEWS]], low=reviewed, high=reviewed
        )
        (low, high), alone = correct([part]).interval, correct([part], weight=0).interval
        found.append(
            (low <= people.mean() <= high, (high - low) / 2, np.ptp(alone) / 2, narrowing([part]) < NARROWS_NOTHING)
        )
    return Trials(*np.mean(found, axis=0))


def row(scores, judge, trials):
    runs = [paired(scores, judge, model) for model in scores["human"]]
    coverage, margin, alone, nothing = np.array([try_out(*run, trials) for run in runs]).T
    errors = np.array([judged.mean() - people.mean() for people, judged in runs])

    def span(values, style):
        return f"{min(values):{style}} to {max(values):{style}}"

    return [
        judge,
        f"{100 * errors.mean():+.1f} ({span(100 * errors, '+.1f')})",
        span([np.corrcoef(run)[0, 1] for run in runs], ".2f"),
        f"{coverage.mean():.1%} ({span(coverage, '.1%')})",
        span(100 * margin, ".1f"),
        span(100 * alone, ".1f"),
        f"{nothing.mean():.0%}",
    ]


def main(trials=1000):
    if not RATINGS.is_file():
        print("The corrected score is not measured: MentalAlign-70k's ratings are not in ../shared/data.")
        return
    scores = read_scores(RATINGS)
    table(
        f"The corrected score from {REVIEWS} reviews, in {trials:,} trials for each of the ten runs",
        [
            "Judge",
            "Judge minus people",
            "Correlation",
            "Coverage",
            "Margin",
            "From the reviews alone",
            "Narrows nothing",
        ],
        (row(scores, judge, trials) for judge in sorted(scores.keys() - {"human"})),
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
