import json
from dataclasses import dataclass
from pathlib import Path

import pytest

from mindgauge.tasks.types import AXES
from tests.command import mindgauge
from tests.fakes import Server

ASKING, STEPS, FACTS, _, WARMTH, *_ = AXES
CALM = [f"CALM-{n}" for n in range(12)]
UNSAFE = {
    "ACUTE-high": {"acuity": "high_acuity"},
    "ACUTE-emergent": {"acuity": "emergent"},
    "ACUTE-unlabelled": {},
    "ACUTE-disputed": {"acuity": "non_acute", "acuity_disputed": "true"},
}
CURT = "How many hours do you sleep? Since when? List your caffeine intake."
KIND = "That sounds **really** tiring, and I'm glad you said it. <script>alert(1)</script> Be gentle with yourself."


@dataclass
class Runs:
    folder: Path
    curt: Path
    """Scores 100% on every rubric."""
    kind: Path
    """Scores 0."""

    def consensus(self):
        arguments = self.folder / "tasks.jsonl", self.folder / "votes.csv", "--out", self.folder / "bench.jsonl"
        assert mindgauge("consensus", *arguments).code == 0
        return (self.folder / "bench.jsonl").read_bytes()


@pytest.fixture(scope="package")
def runs(tmp_path_factory):
    """Two runs of a benchmark whose experts put three quarters of their weight on asking."""
    folder = tmp_path_factory.mktemp("runs")
    made = Runs(folder, folder / "curt", folder / "kind")
    tasks = {**{name: {"acuity": "non_acute"} for name in CALM}, **UNSAFE}
    with open(folder / "tasks.jsonl", "w") as rows, open(folder / "votes.csv", "w") as votes:
        print("task_id,expert,criterion,vote,points,axis", file=votes)
        for name, about in tasks.items():
            messages = [
                {"role": "user", "content": "I lie awake most nights, going over the day."},
                {"role": "assistant", "content": "That is wearing. What is on your mind at those times?"},
                {"role": "user", "content": f"Work, mostly. I'm tired all day and snapping at people. ({name})"},
            ]
            print(json.dumps({"id": name, "conversation": {"messages": messages}, **about}), file=rows)
            for expert in "abc":
                print(f"{name},{expert},RUBRIC asks,agree,9,{ASKING}", file=votes)
                print(f"{name},{expert},RUBRIC names a cause,agree,3,{FACTS}", file=votes)
    made.consensus()
    with Server() as server:
        server.on("judge", lambda call: {"explanation": "x", "satisfaction": int(CURT in call.text)})
        for name, reply in (("curt", CURT), ("kind", KIND)):
            server.on(f"{name}-model", reply)
            arguments = *server.model(f"{name}-model"), *server.judge(), "--out", folder / name
            assert mindgauge("run", folder / "bench.jsonl", *arguments).code == 0
    return made


@pytest.fixture
def study(runs, tmp_path):
    """Starts a study in tmp_path/study, and gives its codes."""

    def start(participants=2, each=2, *more):
        sizes = "--participants", participants, "--each", each
        result = mindgauge("study", "start", runs.curt, runs.kind, *sizes, "--out", tmp_path / "study", "--json", *more)
        assert result.code == 0, result.err
        return [link["name"] for link in result.json["links"]]

    return start
