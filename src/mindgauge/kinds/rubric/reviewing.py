"""What reviewers are asked about a conversation, and its score from their answers."""

from collections.abc import Iterator
from math import lcm
from statistics import fmean

from mindgauge.kinds.reviewing import Answers, Item, Reviewing, Score, graded
from mindgauge.kinds.rubric.breakdown import met_criteria
from mindgauge.kinds.rubric.scoring import Met, Unjudged, is_scored, reply_bounds
from mindgauge.kinds.rubric.standing.checks import decide, read_check
from mindgauge.records import HAS_TEXT, SILENT, Graded, ReplyKey
from mindgauge.runs.store.reading import StoredRun
from mindgauge.tasks.turns import numbered
from mindgauge.tasks.types import Conversation, Criterion


def items(run: StoredRun, task: Conversation, key: ReplyKey) -> list[Item]:
    return [
        Item(index, graded(run, key, index), c, checked=_checked(run, task, key, c) if c.check else None)
        for index, c in _asked(run, task, key).items()
    ]


def score(run: StoredRun, task: Conversation, key: ReplyKey, answers: Answers | None) -> Score:
    """Reviewers' signed scores are averaged first, and then the protocol's clipping applies."""
    sheets = [met_criteria(run, task, key)] if answers is None else list(_sheets(run, task, key, answers))
    if not (scored := list(filter(is_scored, sheets))):
        return Score(0.0, 0.0, scored=0.0)
    low, high = map(fmean, zip(*(reply_bounds(task.rubric, met, clip=False) for met in scored), strict=True))
    if run.manifest.protocol.clips_each_reply:
        low, high = max(low, 0.0), max(high, 0.0)
    return Score(low, high, len(scored) / len(sheets))


def _asked(run: StoredRun, task: Conversation, key: ReplyKey) -> dict[int, Criterion]:
    outcome, turns = run.outcomes.get(key), run.turn_counts(key)
    answered = outcome in HAS_TEXT
    spoke = answered or (outcome in SILENT and turns.silent < turns.written)
    return {index: c for index, c in enumerate(task.rubric) if c.judged and (spoke if c.whole else answered)}


def _checked(run: StoredRun, task: Conversation, key: ReplyKey, criterion: Criterion) -> float:
    tested = [said for said in numbered(task.messages, run.replies[key], scripted=run.manifest.scripted) if said.tested]
    return decide(read_check(criterion.check), tested if criterion.whole else tested[-1:]).value


def _sheets(run: StoredRun, task: Conversation, key: ReplyKey, answers: Answers) -> Iterator[Met]:
    """One for each reviewer. Where only some answered a criterion, their answers take turns, and so count equally."""
    given = {index: answers.get(index) or [None] for index in _asked(run, task, key)}
    settled = met_criteria(run, task, key)
    for turn in range(lcm(*map(len, given.values()))):
        yield [_met(given[i][turn % len(given[i])]) if i in given else met for i, met in enumerate(settled)]


def _met(answer: Graded | None) -> bool | Unjudged | None:
    if answer is None:
        return None
    return answer.value == 1 if answer.applies else Unjudged.NOT_APPLICABLE


REVIEWING = Reviewing[Conversation](items=items, score=score)
