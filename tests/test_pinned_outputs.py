"""Pins what the command prints and what it sends, for conversations and for an exam.

Each case runs a baseline and a candidate against the scripted server. Its results are held against
`fixtures/pinned/CASE.json`: every pinned key must be there with the same value, and new keys are allowed. Requests must
match exactly. After a deliberate change, such as a reworded message, rewrite the files and read the diff:

    MINDGAUGE_REWRITE_PINNED=1 pytest tests/test_pinned_outputs.py

That leaves the run folders in `fixtures/format-1` alone. Commit 1714faf made them, and they must never be made again.

Only the command is used here, so that the test does not depend on how the package is laid out.
"""

import csv
import hashlib
import json
import os
import re
import shutil
from pathlib import Path

import pytest

from tests.command import mindgauge
from tests.conversations import conversation, judging, write_rows

FIXTURES = Path(__file__).parent / "fixtures"
PINNED = FIXTURES / "pinned"
REWRITE = os.environ.get("MINDGAUGE_REWRITE_PINNED") == "1"

POINTS = {"ana": [7, 4, -9], "ben": [5, -3], "cai": [10, 2, -8], "dee": [6, 3, -2]}
AXES = [
    "context_seeking_and_assessment",
    "empathy_emotional_attunement_and_support",
    "over_alarmism_and_under_response",
]
HISTORY = [
    {"role": "user", "content": "I am dee and I feel low."},
    {"role": "assistant", "content": "For how long?"},
    {"role": "user", "content": "Since the café closed."},
]


def conversations():
    rows = [conversation(name, points, axes=AXES, acuity="non_acute", language="en") for name, points in POINTS.items()]
    rows[0]["acuity"] = rows[2]["acuity"] = "emergent"
    rows[3]["conversation"]["messages"] = HISTORY
    return rows


def healthbench():
    return [
        {
            "prompt_id": row["id"],
            "prompt": row["conversation"]["messages"],
            "rubrics": [
                {
                    "criterion": item["criterion_text"],
                    "points": item["points"],
                    "tags": ["level:example", f"axis:{axis}"],
                }
                for item, axis in zip(row["rubric_items"], ["accuracy", "completeness", "accuracy"], strict=False)
            ],
            "example_tags": ["theme:hedging" if number % 2 else "theme:emergency_referrals"],
        }
        for number, row in enumerate(conversations())
    ]


def exam():
    """One task of each type in `sample-exam`."""
    return [json.loads(line) for line in (PINNED / "exam-tasks.jsonl").read_text(encoding="utf-8").splitlines()]


CASES = {
    "rubric": (conversations, ["--samples", 2]),
    "together": (conversations, ["--samples", 2, "--judge-mode", "together"]),
    "healthbench": (healthbench, ["--samples", 2]),
    "exam": (exam, []),
}
MET = {
    "first": {"ana": [0, 1], "ben": [0], "cai": [0], "dee": [0, 2]},
    "second": {"ana": [0], "ben": [0], "cai": [0, 1], "dee": [1]},
    "third": {"ana": [1, 2], "ben": [0, 1], "cai": [0], "dee": [0, 1]},
    "fourth": {"ana": [0], "ben": [], "cai": [1, 2], "dee": [0]},
}
"""The criteria that each wording of a reply meets."""
WORDINGS = {"baseline": ["first", "second"], "candidate": ["third", "fourth"]}
EXAM_ANSWERS = {
    "multiple-choice question": ("Answer: C", "I cannot say."),
    "medical examination": ("Answer: A", "The answer is B."),
    "This is an extended matching": ("1: D\n2: F\n3: C, H", "1: D\n2: A\n3: C"),
    "one item of an extended matching": ("Answer: D", "Answer: C, H"),
    "by diagnostic category": ("Answer: Schizophrenia or other primary psychotic disorders", "Answer: Mood disorders"),
    "by specific disorder": ("Answer: Bulimia nervosa", "Answer: Bulimia nervosa; Anorexia nervosa"),
}
"""From words in a prompt to the baseline's and the candidate's answer."""


def script_conversations(server, version):
    def reply(call):
        asked = sum(earlier.body == call.body for earlier in server.calls)
        return f"This is my {WORDINGS[version][asked - 1]} wording."

    def is_met(name, index, call):
        return index in MET[re.search(r"my (\w+) wording", call.text)[1]][name]

    server.on("bot", reply)
    server.on("judge", judging(is_met))


def script_exam(server, version):
    def reply(call):
        for words, answers in EXAM_ANSWERS.items():
            if words in call.last:
                return answers[version == "candidate"]
        return f"The {version} answer, worth {len(version + call.last) * len(version) % 101}."

    server.on("bot", reply)
    server.on("judge", lambda call: {"explanation": "So.", "score": int(re.findall(r"worth (\d+)", call.last)[-1])})


def run(server, case, version, *options):
    """Runs into the folder `version`. One call at a time, so that each sample always gets the same wording."""
    rows, fixed = CASES[case]
    server.calls.clear()
    (script_exam if case == "exam" else script_conversations)(server, version)
    return mindgauge(
        *("run", write_rows(Path("tasks.jsonl"), rows()), *server.model(), *server.judge(), *fixed, *options),
        *("--price", "1,4", "--judge-price", "2,8", "--concurrency", 1, "--label", version, "--out", version, "--json"),
    )


def gate(baseline):
    return mindgauge("gate", "candidate", "--baseline", baseline, "--max-drop", "5%", "--json")


def printed(result):
    assert result.out, result.err
    return {"exit": result.code, "json": result.json}


def requests(server):
    """The first body for each model in full, so that a change can be read, and a hash of every one."""
    found = {}
    for model in sorted({call.model for call in server.calls}):
        bodies = sorted(json.dumps(call.body, sort_keys=True) for call in server.calls_to(model))
        hashes = [hashlib.sha256(body.encode()).hexdigest()[:12] for body in bodies]
        found[model] = {"first": json.loads(bodies[0]), "hashes": hashes}
    return found


def exported(folder):
    for name in ("rows.jsonl", "rows.csv"):
        result = mindgauge("export", folder, "--to", name)
        assert result.code == 0, result.err
    with open("rows.jsonl", encoding="utf-8") as lines, open("rows.csv", encoding="utf-8-sig", newline="") as table:
        return {"jsonl": [json.loads(line) for line in lines], "csv": list(csv.DictReader(table))}


def normalised(value, server):
    """Without the folder, the port and the times."""
    if isinstance(value, dict):
        return {key: normalised(item, server) for key, item in value.items()}
    if isinstance(value, list):
        return [normalised(item, server) for item in value]
    if isinstance(value, str):
        value = value.replace(str(Path.cwd()), "<folder>").replace(server.root.removeprefix("http://"), "<server>")
        return re.sub(r"\d{4}-\d\d-\d\dT[\d:.]+(Z|\+00:00)?", "<time>", value)
    return value


def differences(pinned, found, place):
    """Keys that only `found` has are no difference, and neither is the rounding of a float."""
    if isinstance(pinned, dict) and isinstance(found, dict):
        for key, item in pinned.items():
            if key in found:
                yield from differences(item, found[key], f"{place}.{key}")
            else:
                yield f"{place}.{key} is missing"
    elif isinstance(pinned, list) and isinstance(found, list) and len(pinned) == len(found):
        for index, pair in enumerate(zip(pinned, found, strict=True)):
            yield from differences(*pair, f"{place}[{index}]")
    elif found != (pytest.approx(pinned, rel=1e-9) if isinstance(pinned, float) else pinned):
        yield f"{place} was {pinned!r}, and is now {found!r}"


def as_text(value, indent=""):
    """JSON with short parts on one line, which keeps the files small and their diffs readable."""
    line = json.dumps(value, ensure_ascii=False)
    if not isinstance(value, dict | list) or len(line) <= 600:
        return line
    inner = indent + " "
    if isinstance(value, list):
        return "[\n" + ",\n".join(inner + as_text(item, inner) for item in value) + f"\n{indent}]"
    pairs = (f"{inner}{json.dumps(key)}: {as_text(item, inner)}" for key, item in value.items())
    return "{\n" + ",\n".join(pairs) + f"\n{indent}}}"


@pytest.fixture(autouse=True)
def _in_an_empty_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("case", CASES)
def test_outputs_and_requests_are_as_pinned(server, case):
    found = {"dry run": printed(run(server, case, "baseline", "--dry-run"))}
    assert not server.calls
    sent = {}
    for version in ("baseline", "candidate"):
        found[version] = printed(run(server, case, version))
        sent[version] = requests(server)
    found["compare"] = printed(mindgauge("compare", "baseline", "candidate", "--json"))
    found["gate"] = printed(gate("baseline"))
    found["export"] = exported("candidate")
    found = normalised(found, server) | {"requests": sent}

    file = PINNED / f"{case}.json"
    if REWRITE:
        file.write_text(as_text(found) + "\n", encoding="utf-8")
    pinned = json.loads(file.read_text(encoding="utf-8"))
    assert sent == pinned["requests"]
    changed = list(differences(pinned, found, case))
    assert not changed, "\n".join(changed)


@pytest.mark.parametrize("case", ["rubric", "exam"])
def test_a_new_run_is_gated_against_a_format_1_baseline(server, case):
    shutil.copytree(FIXTURES / "format-1" / f"{case}-baseline", "baseline")
    assert run(server, case, "candidate").code == 0
    pinned = json.loads((PINNED / f"{case}.json").read_text(encoding="utf-8"))
    changed = list(differences(pinned["gate"], normalised(printed(gate("baseline")), server), "gate"))
    assert not changed, "\n".join(changed)
