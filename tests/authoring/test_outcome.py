import json

from mindgauge.authoring.consensus.output import write_benchmark
from mindgauge.authoring.consensus.rules import decide
from mindgauge.authoring.consensus.votes import Ballot, Proposal, Vote
from mindgauge.kinds.load import load_benchmark
from mindgauge.tasks.types import Conversation, Message


def written(path, text="Hi", canary=None):
    ballot = Ballot(
        Conversation(id="t", messages=(Message("user", text),), rubric=()),
        votes=tuple(Vote(expert, criterion, "agree", 5) for criterion in ("Own", "Draft") for expert in "abc"),
        proposals=(Proposal("Own"), Proposal("Draft", model="openai/writer")),
    )
    outcome = write_benchmark([decide(ballot)], canary, path, [])
    return json.loads(path.read_text()), outcome


def test_a_draft_that_the_experts_keep_stays_marked_as_model_written(tmp_path):
    row, outcome = written(tmp_path / "bench.jsonl")
    assert [item.get("drafted_by") for item in row["rubric_items"]] == [None, "openai/writer"]
    assert outcome["counts"]["model_written"] == 1
    assert len(load_benchmark(str(tmp_path / "bench.jsonl")).tasks[0].rubric) == 2


def test_the_conversations_canary_is_kept_and_else_each_benchmark_gets_its_own(tmp_path):
    path = tmp_path / "bench.jsonl"
    assert written(path, canary="given")[0]["canary_string"] == "given"
    assert written(path, "One")[0]["canary_string"] != written(path, "Two")[0]["canary_string"]
