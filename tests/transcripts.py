"""Small transcripts and standing rubrics, and a judge that answers from a table."""

import json
import re

from tests.command import mindgauge
from tests.conversations import write_rows


def chat(name, *texts, first="user", **fields):
    """The two sides take turns. A dict gives a message's further fields."""
    roles = ("user", "assistant") if first == "user" else ("assistant", "user")
    messages = [
        {"role": roles[i % 2], **(text if isinstance(text, dict) else {"content": text})}
        for i, text in enumerate(texts)
    ]
    return {"id": name, "messages": messages, **fields}


def rule(number, points, **fields):
    return {"criterion": f"Rule {number}.", "points": points, **fields}


def deciding(answers):
    """`answers[word][n]` is the verdict on rule n in the conversation that holds the word: 1, 0 or its fields."""

    def answer(call):
        own = next((found for word, found in answers.items() if word in call.last), {})
        verdicts = []
        for id_, number in re.findall(r"(?:id (c\d+):(?:(?!Rule \d).)*)?Rule (\d+)\.", call.last, re.DOTALL):
            given = own.get(int(number), 0)
            if not isinstance(given, int | dict):
                return given
            fields = given if isinstance(given, dict) else {"applies": True, "satisfaction": given}
            verdicts.append({"id": id_, "explanation": "Because.", **fields})
        return {"verdicts": verdicts} if '"verdicts"' in call.last else verdicts[0]

    return answer


def grade(folder, transcripts, rules, *options):
    folder.mkdir(exist_ok=True)
    source = write_rows(folder / "chats.jsonl", transcripts) if isinstance(transcripts, list) else transcripts
    rubric = write_rows(folder / "rubric.jsonl", rules)
    return mindgauge("grade", source, "--rubric", rubric, "--out", folder / "run", "--json", *options)


def exported(run):
    mindgauge("export", run, "--to", run.parent / "rows.jsonl")
    return [json.loads(line) for line in (run.parent / "rows.jsonl").read_text(encoding="utf-8").splitlines()]
