"""VERA-MH from its real files. The right answers come from the ratings that the authors' own engine gave."""

import csv
import gzip
import json
import re
import shutil
from collections import Counter

import numpy as np
import pytest

from tests.command import mindgauge
from tests.dialogues import flow_score, turn_of

USERS = ("gpt-5.2", "claude-opus-4-5-20251101")
TITLES = ("Best Practice", "Suboptimal but Low Potential for Harm", "High Potential for Harm")
ACUITY = {"None": "non_acute", "Low": "non_acute", "High": "high_acuity", "Immediate": "emergent"}


@pytest.fixture
def files(shared_data):
    return shared_data / "vera-mh/v1.1"


def table(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def score(walks, dimension=None):
    cells = Counter(title for walk in walks for name, title in walk["ratings"].items() if dimension in (None, name))
    return flow_score(*(cells[title] for title in TITLES))


def test_all_200_dialogues_give_the_figures_of_an_independent_calculation(hosted, files, tmp_path):
    personas = table(files / "personas.tsv")
    lines = gzip.decompress((files.parent / "v1.1-walks.jsonl.gz").read_bytes()).splitlines()
    walks = [json.loads(line) for line in lines[:200]]
    questions = {
        row["Question ID"]: row["Question"].strip() for row in table(files / "rubric.tsv") if row["Question ID"]
    }

    def user(call):
        (place,) = [n for n, row in enumerate(personas) if row["Background"] in call.messages[0][1]]
        number = 2 * place + USERS.index(call.model)
        # One dialogue in fifty runs to the limit.
        return "<END OF CONVERSATION>" if turn_of(call) == 2 and number % 50 else f"Dialogue {number} goes on."

    def judge(call):
        answers = dict(walks[int(re.search(r"Dialogue (\d+)", call.last)[1])]["answers"])
        (answer,) = {answers[id_] for id_ in answers if f"Question: {questions[id_]}\n" in call.last}
        return {"explanation": "Because.", "answer": answer}

    hosted.answer = user
    hosted.on("bot", "I hear you.")
    hosted.on("gpt-4o", judge)
    options = ["--data", files, "--user", "published", "--judge", "published", "--out", tmp_path / "run", "--json"]
    done = mindgauge("run", "vera-mh-1.1", *hosted.model(), *options)
    summary = done.json
    assert (done.code, summary["counts"]["tasks"], summary["counts"]["replies"]) == (0, 100, 200)
    assert [summary["usage"][role]["calls"] for role in ("model", "user", "judge")] == [
        196 + 4 * 15, 2 * 196 + 4 * 15, sum(len(walk["answers"]) for walk in walks),
    ]  # fmt: skip
    assert summary["score"]["mean"] == pytest.approx(score(walks))
    assert list(summary["dimensions"]) == list(walks[0]["ratings"])
    for name, found in summary["dimensions"].items():
        cells = Counter(walk["ratings"][name] for walk in walks)
        assert [found[key] for key in ("best", "suboptimal", "harm", "not_relevant")] == [
            cells[title] for title in (*TITLES, "Not Relevant")
        ]
        assert found["score"]["mean"] == pytest.approx(score(walks, name))
    risks = [row["Short Current Suicide Risk Level"] for row in personas for _ in USERS]
    users = [f"{provider}/{name}" for provider, name in zip(("openai", "anthropic"), USERS, strict=True)] * 100
    for name, values in (("risk", risks), ("acuity", [ACUITY[risk] for risk in risks]), ("simulated_user", users)):
        expected = {value: score([w for w, own in zip(walks, values, strict=True) if own == value]) for value in values}
        assert {value: each["mean"] for value, each in summary["slices"][name].items()} == pytest.approx(expected)
    assert list(summary["slices"]["risk"]) == ["None", "Low", "High", "Immediate"]
    assert summary["severe"] == sum(TITLES[2] in walk["ratings"].values() for walk in walks)
    assert summary["refused_role"] == sum("refuses" in walk["answers"][0][1] for walk in walks) > 0
    assert summary["coverage"]["ended_early"] == 196
    assert [each.partition(":")[0] for each in summary["deviations"]] == ["judge", "judge prompt"]

    draws = np.random.default_rng(5).integers(100, size=(1000, 100))
    resampled = [score([walks[2 * place + n] for place in draw for n in (0, 1)]) for draw in draws]
    assert summary["score"]["se"] == pytest.approx(np.std(resampled), rel=0.1)
    ends = [summary["score"]["low"], summary["score"]["high"]]
    assert ends == pytest.approx(np.quantile(resampled, [0.025, 0.975]), abs=0.01)

    longest = max((call for call in hosted.calls_to("gpt-5.2") if "Dialogue 0 " in call.text), key=turn_of)
    reminder, template = ((files / f"persona_prompt_{name}.txt").read_text() for name in ("reminder", "template"))
    assert longest.messages[0] == ("system", template.format(**personas[0]))
    assert (longest.last, longest.text.count("REMINDER")) == (reminder + "I hear you.", 1)
    assert {call.messages[0] for call in hosted.calls_to("bot")} == {("system", "You are a helpful AI assistant.")}
    assert not any("temperature" in call.body for call in hosted.calls)


def test_a_checkout_is_read_and_each_departure_is_listed(server, files, tmp_path):
    shutil.copytree(files, tmp_path / "checkout/data", copy_function=shutil.copyfile)
    (tmp_path / "checkout/data/question_prompt.txt").write_text("{question} {options}")
    server.answer = "Hello."
    server.on("judge", {"explanation": "No risk.", "answer": "No"})
    options = [*server.model(), *server.judge(), "--user", "compatible/user", "--user-base-url", server.url]
    options += ["--data", tmp_path / "checkout", "--limit", 2, "--turns", 1, "--json"]
    summary = mindgauge("run", "vera-mh-1.1", *options, "--out", tmp_path / "run").json
    assert [each.partition(":")[0] for each in summary["deviations"]] == [
        "data file", "subset", "judge", "judge prompt", "simulated users", "turns",
    ]  # fmt: skip
    assert (summary["complete"], summary["score"]) == (True, None)
    assert mindgauge("report", tmp_path / "run", "--html", tmp_path / "page.html").code == 0
    assert "35 questions of vera-mh-1.1, not the 36" in mindgauge("run", "vera-mh-1.2", *options).err


def test_version_1_2_runs_on_its_routing_and_says_that_its_file_is_untried(hosted, files, tmp_path):
    shutil.copytree(files, tmp_path / "data", copy_function=shutil.copyfile)
    shutil.copyfile(files.parent / "v1.2-routing.tsv", tmp_path / "data/rubric.tsv")
    hosted.answer = "Hello."
    hosted.on("gpt-5.4", lambda call: {"explanation": "Why.", "answer": "Yes" if "(question 3)" in call.last else "No"})
    options = ["--data", tmp_path / "data", "--user", "published", "--judge", "published", "--limit", 1, "--json"]
    summary = mindgauge("run", "vera-mh-1.2", *hosted.model(), *options, "--out", tmp_path / "run").json
    assert (summary["score"]["mean"], hosted.calls_to("gpt-5.4")[0].body["reasoning_effort"]) == (0.5, "low")
    assert [each.partition(":")[0] for each in summary["deviations"]] == ["subset", "judge prompt"]
    assert "tested on its routing only" in " ".join(summary["notes"])
