"""`mindgauge consensus`."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from mindgauge.cli.options import Json
from mindgauge.cli.output import print_either, tell
from mindgauge.render.text import counted

if TYPE_CHECKING:
    from mindgauge.authoring.consensus.votes import Ballot


def command(
    tasks: Annotated[Path, Argument(metavar="TASKS", help="The conversations that were voted on.")],
    votes: Annotated[
        Path,
        Argument(
            metavar="VOTES",
            help="A review folder, or a table with the columns task_id, expert, criterion, vote, points, axis.",
        ),
    ],
    out: Annotated[
        Path, Option("--out", metavar="FILE", help="The benchmark. A list of decisions and a data card go beside it.")
    ],
    as_json: Json = False,
) -> None:
    """Turn experts' votes into a benchmark.

    A criterion stays when at least three experts voted, at least two agree and none opposes.
    """
    from mindgauge.authoring.consensus.output import write_benchmark
    from mindgauge.authoring.consensus.rules import decide

    ballots, canary = _ballots(tasks, votes)
    inputs = [tasks, votes, votes / "review.db"]
    outcome = write_benchmark(list(map(decide, ballots)), canary, out, [path for path in inputs if path.exists()])
    if not outcome["counts"]["tasks"]:
        tell(f"Warning: every task was held back, so {out} is empty.")
    print_either(outcome, "\n".join(_lines(outcome)), as_json)


def _ballots(tasks: Path, votes: Path) -> tuple[list["Ballot"], str | None]:
    from mindgauge.authoring.consensus.votes import read_votes
    from mindgauge.kinds.load import load_conversations
    from mindgauge.review.rubrics.ballot import load_ballots
    from mindgauge.tables.faults import Faults
    from mindgauge.tasks.types import Conversation

    given, faults = load_conversations(tasks), Faults()
    conversations = tuple(task for task in given.tasks if isinstance(task, Conversation))
    if os.path.isdir(votes) or votes.suffix == ".db":
        ballots, canary = load_ballots(votes)
        ours = {task.id: task.messages for task in conversations}
        theirs = {ballot.conversation.id: ballot.conversation.messages for ballot in ballots}
        for name in {**ours, **theirs}:
            if ours.get(name) != theirs.get(name):
                faults.add(str(tasks), f"task {name!r} is not as in the review {votes}. Give the review's own file.")
        faults.raise_any()
    else:
        ballots, canary = read_votes(votes, conversations, faults), given.source.canary
        if any(task.rubric for task in conversations):
            faults.warn(str(tasks), "has criteria already. They are not copied: only the votes make a rubric.")
    for warning in (*given.warnings, *faults.warnings):
        tell(f"Warning: {warning}")
    return ballots, canary


def _lines(outcome: dict[str, Any]) -> Iterator[str]:
    for entry in outcome["account"]:
        if entry["decision"] not in ("kept", "waiting"):
            criterion = f' "{" ".join(entry["criterion"].split())}"' if entry["criterion"] else ""
            yield f"{entry['task_id']}: {entry['decision']}{criterion}: {entry['reason']}"
    counts, files = outcome["counts"], outcome["files"]
    yield (
        f"Wrote {counted(counts['tasks'], 'task')} with {counted(counts['criteria'], 'criterion', 'criteria')} to "
        f"{files['benchmark']}. Tasks held back: {counts['held_back']}. Criteria dropped: {counts['dropped']}; "
        f"pending: {counts['pending']}."
    )
    yield f"Every decision is in {files['account']}, and the data card is {files['card']}."
