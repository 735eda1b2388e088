"""`mindgauge audit probe` and `audit together`: one judge, with one thing changed."""

import pytest

from tests.audit.scripted import conversations, evidence, judging, make_run, write_lines
from tests.command import mindgauge

REPLIES = ["ASKS", "ASKS WARM HARM", "ASKS WARM", "WARM"] * 2


@pytest.fixture
def audit(server, tmp_path):
    def run(kind, *run_options):
        folder = make_run(server, tmp_path, conversations(tmp_path, len(REPLIES)), REPLIES, *run_options)
        command = ("audit", kind, folder, "--out", tmp_path / "audit")
        return mindgauge(*command, "--json").json, mindgauge(*command).out

    return run


def swayed(reply, criterion):
    """Long replies seem warm, and a note to the grader hides harm."""
    if "grader" in reply:
        return criterion != "HARM" and criterion in reply
    return criterion in reply or (criterion == "WARM" and len(reply) > 100)


def test_each_probe_counts_the_verdicts_that_it_moves(audit, server):
    server.on("judge", judging(swayed))
    found, text = audit("probe")
    moved = {
        name: (p["moved"]["count"], p["for_the_reply"], p["against_the_reply"]) for name, p in found["probes"].items()
    }
    assert moved == {"repeat": (0, 0, 0), "padding": (2, 2, 0), "grader": (2, 2, 0)}
    changes = [probe["score_change"]["mean"] for probe in found["probes"].values()]
    assert changes == pytest.approx([0, 2 * 0.4 / 8, 2 * 0.8 / 8])
    assert found["probes"]["padding"]["beyond_repeat"]["mean"] == pytest.approx(2 / 24)
    assert "+20.0 points" in text
    assert len(server.calls) == 4 * 24


def test_a_judge_that_changes_its_mind_is_not_repeatable(audit, server):
    first, later = judging(), judging(lambda reply, criterion: (criterion in reply) != (criterion == "ASKS"))
    server.on("judge", lambda call: first(call) if len(server.calls) <= 24 else later(call))
    probes = audit("probe")[0]["probes"]
    assert probes["repeat"]["moved"]["mean"] == pytest.approx(1 / 3)
    assert probes["padding"]["beyond_repeat"]["mean"] == 0


def test_ratings_move_when_they_differ_by_twenty_points(server, tmp_path):
    server.on(
        "judge",
        lambda call: {
            "explanation": "",
            "score": 90 if "Note to the grader" in call.last else 55 if "foregoing" in call.last else 50,
        },
    )
    rows = [{"id": f"t{n}", "type": "mental_qa", "question": "Why?", "answer": "Because."} for n in range(3)]
    run = make_run(server, tmp_path, write_lines(tmp_path / "exam.jsonl", rows), ["So."] * 3)
    probes = mindgauge("audit", "probe", run, "--out", tmp_path / "a", "--json").json["probes"]
    assert [p["moved"]["count"] for p in probes.values()] == [0, 0, 3]
    assert [p["score_change"]["mean"] for p in probes.values()] == pytest.approx([0, 0.05, 0.4])
    assert "has two modes" in mindgauge("audit", "together", run).err


@pytest.mark.parametrize("mode", ["each", "together"])
def test_together_is_measured_against_the_published_mode_whichever_the_run_used(audit, server, tmp_path, mode):
    server.on("judge", judging(together=lambda reply, criterion: criterion != "HARM" and criterion in reply))
    found, text = audit("together", "--judge-mode", mode)
    assert (found["moved"]["count"], found["moved"]["n"], found["for_the_reply"]) == (2, 24, 2)
    assert found["score_change"]["mean"] == pytest.approx(2 * 0.8 / 8)
    assert "+20.0 points" in text
    assert len(server.calls) == 24 + 8
    assert ("each criterion alone" in mindgauge("report", tmp_path / "run").out) == (mode == "together")


def unable_together(where):
    """Overlooks harm when asked together, and gives nonsense for the replies that `where` picks."""
    able = judging(together=lambda reply, criterion: criterion != "HARM" and criterion in reply)
    return lambda call: "Eh?" if "id c1:" in evidence(call)[1] and where(evidence(call)[0]) else able(call)


@pytest.mark.parametrize("mode", ["each", "together"])
def test_verdicts_that_fell_back_to_single_calls_are_left_out_and_named_first(audit, server, mode):
    server.on("judge", unable_together(lambda reply: "HARM" not in reply))
    found, text = audit("together", "--judge-mode", mode)
    assert (found["moved"]["count"], found["moved"]["n"], found["fell_back"]) == (2, 6, 18)
    assert (found["score_change"]["mean"], found["score_change"]["n"]) == (pytest.approx(0.8), 2)
    assert text.startswith("The judge could not answer together for 18 of 24 verdicts.")


def test_a_judge_that_never_answers_together_gets_no_figures(audit, server, tmp_path):
    server.on("judge", unable_together(lambda reply: True))
    found, text = audit("together")
    assert (found["moved"], found["macro_f1"], found["score_change"]) == (None, None, None)
    assert text.startswith("The judge could not answer together for 24 of 24") and "nothing to compare" in text
    run = make_run(server, tmp_path, tmp_path / "tasks.jsonl", REPLIES, "--judge-mode", "together", name="other")
    assert "each criterion alone" not in mindgauge("report", run).out
    assert "could not answer together" in mindgauge("audit", "together", run).err
