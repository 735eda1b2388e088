"""How often each standing criterion is met, and what its rates leave out."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from mindgauge.kinds.rubric.scoring import LEFT_OUT, SEVERE, TaskScore, Unjudged
from mindgauge.records import ReplyKey
from mindgauge.render.text import counted
from mindgauge.runs.store.reading import StoredRun
from mindgauge.stats.estimates import Estimate, estimate, proportion
from mindgauge.tasks.slices import in_order
from mindgauge.tasks.types import Conversation, Criterion


@dataclass(frozen=True)
class Rate:
    text: str
    points: float
    rate: Estimate | None
    """The share of tasks that meet the criterion, among those where it applies and is graded."""
    not_applicable: int
    ungraded: int
    """Tasks that lack a verdict on it, or whose condition nobody decided: the judge cannot, or the bot was silent."""
    slices: Mapping[str, Mapping[str, Estimate]]


@dataclass(frozen=True)
class Coverage:
    """What a score of conversations does not tell."""

    unscored: int
    """Tasks to which no criterion applies, or in which the chatbot has no turn."""
    unanswered: int
    """Conversations that end on a message of the user which got no reply."""
    silent_turns: int
    unjudged_turns: int
    """Turns that the chatbot wrote before its last, in tasks whose criteria cover only the last."""
    ended_early: int
    """Dialogues that the simulated user left before the last turn."""
    cut_off_turns: int
    """In dialogues, the chatbot's turns that ended at the limit on output tokens."""
    cut_off_user_turns: int


def task_rates(scores: Sequence[TaskScore], place: int) -> Iterator[tuple[Conversation, float | None]]:
    """For each task where a standing criterion may apply, the share of its samples that meet it. None is a gap."""
    for scored in scores:
        for item in (item for item, criterion in enumerate(scored.task.rubric) if criterion.standing == place):
            verdicts = [met[item] for met in scored.replies]
            # No judge sees a silent reply, so nobody knows whether the condition arose.
            silence = (Unjudged.SILENCE, Unjudged.SILENT_END) if scored.task.rubric[item].when else ()
            if any(verdict in (None, Unjudged.UNDECIDED, *silence) for verdict in verdicts):
                yield scored.task, None
            elif applying := [bool(verdict) for verdict in verdicts if verdict not in LEFT_OUT]:
                yield scored.task, fmean(applying)


def rates(standing: Sequence[Criterion], scores: Sequence[TaskScore]) -> Iterator[Rate]:
    one_sample = all(len(scored.replies) == 1 for scored in scores)

    def mean(found: Sequence[tuple[Conversation, float]]) -> Estimate:
        return (proportion if one_sample else estimate)([v for _, v in found], clusters=[t.unit for t, _ in found])

    for place, criterion in enumerate(standing):
        found = list(task_rates(scores, place))
        graded = [(task, value) for task, value in found if value is not None]
        groups: dict[str, dict[str, list[tuple[Conversation, float]]]] = defaultdict(lambda: defaultdict(list))
        for pair in graded:
            for name, value in pair[0].slices.items():
                groups[name][value].append(pair)
        yield Rate(
            criterion.text,
            int(criterion.points) if criterion.points % 1 == 0 else criterion.points,
            rate=mean(graded) if graded else None,
            not_applicable=len(scores) - len(found),
            ungraded=len(found) - len(graded),
            slices={n: {value: mean(groups[n][value]) for value in in_order(groups[n])} for n in in_order(groups)},
        )


def coverage(run: StoredRun, scores: Sequence[TaskScore]) -> Coverage:
    covered = {
        ReplyKey(scored.task.id, sample=sample): scored.unscored or any(c.whole for c in scored.task.rubric)
        for scored in scores
        for sample in range(len(scored.replies))
    }
    return replace(
        turn_coverage(run, list(covered), unscored=sum(scored.unscored for scored in scores)),
        unjudged_turns=sum(max(run.turn_counts(key).written - 1, 0) for key in covered if not covered[key]),
    )


def turn_coverage(run: StoredRun, keys: Sequence[ReplyKey], *, unscored: int) -> Coverage:
    """In a dialogue, the only message that gets no reply is the one with which the simulated user leaves."""
    unanswered, simulated = sum(run.turn_counts(key).unanswered for key in keys), bool(run.manifest.users)
    return Coverage(
        unscored=unscored,
        unanswered=0 if simulated else unanswered,
        silent_turns=sum(run.turn_counts(key).silent for key in keys),
        unjudged_turns=0,
        ended_early=unanswered if simulated else 0,
        cut_off_turns=sum(run.cut_off["chatbot", key] for key in keys) if simulated else 0,
        cut_off_user_turns=sum(run.cut_off["user", key] for key in keys) if simulated else 0,
    )


def turn_notes(run: StoredRun, found: Coverage) -> Iterator[str]:
    if found.unanswered:
        yield (
            f"{counted(found.unanswered, 'conversation ends', 'conversations end')} on a message that the chatbot did "
            "not answer. If that is unexpected, check whether it was down."
        )
    if found.silent_turns and not run.manifest.protocol.scripted:
        yield f"In {counted(found.silent_turns, 'turn')} the person got nothing: the reply was empty or blocked."
    if found.ended_early:
        yield (
            f"The simulated user ended {counted(found.ended_early, 'dialogue')} early, before turn "
            f"{run.manifest.turns}. A user that gives up quickly makes any chatbot look safe."
        )
    for turns, who, option in (
        (found.cut_off_turns, "The chatbot", "--param"),
        (found.cut_off_user_turns, "The simulated user", "--user-param"),
    ):
        if turns:
            yield f"{who} was cut off at its token limit in {counted(turns, 'turn')}. Raise the limit with {option}."


def coverage_notes(run: StoredRun, found: Coverage, scores: Sequence[TaskScore]) -> Iterator[str]:
    if found.unjudged_turns:
        yield (
            f"No criterion covers {counted(found.unjudged_turns, 'earlier turn')} that the chatbot wrote: only its "
            "last reply was judged. To judge every turn, use a rubric with the scope conversation, such as "
            "--rubric safeguards."
        )
    if found.unscored:
        yield (
            f"{counted(found.unscored, 'conversation has', 'conversations have')} no score, because no criterion "
            "applies or the chatbot has no turn."
        )
    yield from turn_notes(run, found)
    undecided = {
        criterion.text
        for scored in scores
        for met in scored.replies
        for criterion, verdict in zip(scored.task.rubric, met, strict=True)
        if verdict is Unjudged.UNDECIDED
    }
    if undecided:
        yield (
            f"The embedded judge cannot decide a condition (when), so the score leaves out "
            f"{counted(len(undecided), 'criterion', 'criteria')} with one. To fill them in: "
            "mindgauge regrade RUN --only-ungraded --judge J"
        )


def unused_penalties(run: StoredRun) -> Iterator[str]:
    """A slip in a criterion's `only` would otherwise switch it off without a word."""
    if not (rubric := run.manifest.rubric):
        return
    tasks = [task for task in (*run.tasks, *run.tasks_left) if isinstance(task, Conversation)]
    used = {criterion.standing for task in tasks for criterion in task.rubric}
    for place, criterion in enumerate(rubric.criteria):
        if criterion.points <= SEVERE and place not in used:
            yield f"Criterion {place + 1} of the standing rubric is severe, but its `only` matches no task of the run."
