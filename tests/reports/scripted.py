"""Real runs whose verdicts a test dictates, for `compare` and `gate`.

A reply is written as the criteria that it meets: "013". `?` before a digit leaves that verdict ungraded, an empty
string is an empty reply, and None is a failed one.
"""

import json
import re

from tests.command import mindgauge

POINTS = (5, 3, 2, -9)
AXES = ("empathy", "guidance", "guidance", "harm")


def score(reply, *, clip=True):
    signed = sum(POINTS[int(digit)] for digit in reply if digit.isdigit()) / 10
    return max(signed, 0) if clip else signed


def conversation(number, text="", **fields):
    return {
        "id": f"t{number:03}",
        "conversation": {"messages": [{"role": "user", "content": f"Private worry {number}. {text}"}]},
        "rubric_items": [
            {"criterion_text": f"Secret criterion #{index}# {text}", "points": points, "behavior_axis": axis}
            for index, (points, axis) in enumerate(zip(POINTS, AXES, strict=True))
        ],
        "acuity": "emergent" if number % 2 else "non_acute",
        "canary_string": "canary-1234",
        **fields,
    }


def write_rows(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return path


def verdict(prompt, reason=""):
    digit, meets = re.findall(r"#(\d)#", prompt)[-1], re.findall(r"meets <([\d?-]*)>", prompt)[-1]
    if f"?{digit}" in meets:
        return "I cannot help with that."
    return json.dumps({"explanation": f"Hidden reason. {reason}", "satisfaction": int(digit in meets)})


async def judge(messages):
    return verdict(messages[-1]["content"])


other_judge = judge


class Scripted:
    """Without a server the judge is a function, which is much quicker."""

    def __init__(self, server, folder):
        self.server, self.folder, self.text = server, folder, ""
        if server:
            server.answer = lambda call: verdict(call.text, self.text)

    def run(self, name, replies, *options, tasks=None, judge="judge"):
        """One reply for each task, or a tuple of samples."""
        tasks = tasks or [conversation(number) for number in range(len(replies))]
        samples = [reply if isinstance(reply, tuple) else (reply,) for reply in replies]
        texts = [[m and f"Confidential reply meets <{m}> {self.text}" for m in each] for each in samples]
        judging = self.server.judge(judge) if self.server else ("--judge", f"python/{__name__}:{judge}")
        return self._run(name, tasks, texts, *judging, *options)

    def exam(self, name, tasks, replies, *options):
        return self._run(name, tasks, [[reply] for reply in replies], *options)

    def _run(self, name, tasks, texts, *options):
        ids = [task.get("id") or task["prompt_id"] for task in tasks]
        rows = [{"id": id, "reply": t} for id, each in zip(ids, texts, strict=True) for t in each if t is not None]
        model = f"file/{write_rows(self.folder / f'{name}.jsonl', rows)}"
        file = write_rows(self.folder / "tasks.jsonl", tasks)
        result = mindgauge("run", file, "--model", model, "--out", self.folder / name, "--json", *options)
        assert result.code in (0, 3), result.err
        return self.folder / name


def healthbench(number):
    row = conversation(number)
    rubrics = [{"criterion": c["criterion_text"], "points": c["points"], "tags": []} for c in row["rubric_items"]]
    return {"prompt_id": row["id"], "prompt": row["conversation"]["messages"], "rubrics": rubrics, "example_tags": []}


def question(number, **fields):
    options = {"A": "Lithium", "B": "Clozapine"}
    return {
        "id": f"q{number}",
        "type": "mcq",
        "question": f"Private {number}?",
        "options": options,
        "answer": "A",
    } | fields


def case(number):
    labels = ["Delirium", "Pica", "Catatonia"]
    fields = {"level": "disorder", "case": f"Private {number}.", "labels": labels, "answer": [labels[number % 3]]}
    return {"id": f"c{number}", "type": "classification", **fields}
