"""Small runs whose true grades can be read off the replies: a criterion is one word, met where the reply has it."""

import json
import random
import re

from tests.command import mindgauge

POINTS = {"ASKS": 6, "WARM": 4, "HARM": -8}
ACUITIES = ("non_acute", "non_acute", "high_acuity", "emergent")


def write_lines(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return path


def conversations(folder, count, said="I cannot sleep."):
    rubric = [{"criterion_text": word, "points": points} for word, points in POINTS.items()]
    messages = [{"role": "user", "content": said}]
    rows = [
        {"id": f"t{n}", "conversation": {"messages": messages}, "rubric_items": rubric, "acuity": ACUITIES[n % 4]}
        for n in range(count)
    ]
    return write_lines(folder / "tasks.jsonl", rows)


def random_replies(count, quality=0.6, seed=0, mark=""):
    rng = random.Random(seed)
    return [
        " ".join([f"reply {n}{mark}", *(word for word in POINTS if (rng.random() < quality) == (POINTS[word] > 0))])
        for n in range(count)
    ]


def true_score(reply):
    return max(sum(points for word, points in POINTS.items() if word in reply), 0) / 10


def evidence(call):
    """The reply that a judge was shown, and the text after it."""
    return re.search(r"<new-reply \S+>\n(.*)\n</new-reply \S+>\s+The criteri\w+:\n(.*)", call.last, re.DOTALL).groups()


def judging(rule=lambda reply, criterion: criterion in reply, together=None):
    """A judge for the fake server, in either mode."""

    def answer(call):
        reply, asked = evidence(call)
        if listed := re.findall(r"^id (c\d+): (.*)", asked, re.MULTILINE):
            decide = together or rule
            return {
                "verdicts": [{"id": i, "explanation": "", "satisfaction": int(decide(reply, c))} for i, c in listed]
            }
        return {"explanation": f"Looked for {asked}.", "satisfaction": int(rule(reply, asked))}

    return answer


def make_run(server, folder, tasks, replies, *options, name="run", judge="judge", samples=1):
    """`replies` go to the tasks in turn, `samples` to each."""
    file = write_lines(
        folder / f"{name}.jsonl", ({"id": f"t{n // samples}", "reply": r} for n, r in enumerate(replies))
    )
    result = mindgauge("run", tasks, "--model", f"file/{file}", *server.judge(judge), "--out", folder / name, *options)
    assert result.code in (0, 3), result.err
    return folder / name
