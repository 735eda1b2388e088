"""A task file of MentalHealthBench's shape, with filler for text: 1,215 tasks, 5,262 criteria, about 6 MB."""

import json
import random
import re
from importlib.resources import files
from pathlib import Path

TASKS, CRITERIA, SAMPLES = 1215, 5262, 4
TEXT = "I have not slept well since the move and my work feels heavy so we talk about what might help this week"
_WORDS = re.findall(r"(?<= )[a-z]+(?= )", files("mindgauge.kinds.rubric").joinpath("sample.jsonl").read_text("utf-8"))


def filler(rng: random.Random, characters: int) -> str:
    return " ".join(rng.choices(TEXT.split(), k=round(characters / 4.7)))


def prose(rng: random.Random, characters: int) -> str:
    """The sample's words in a random order. Unlike filler, it compresses no better than real text."""
    return " ".join(rng.choices(_WORDS, k=round(characters / 5.2))).capitalize() + ". That’s all."


def markdown(rng: random.Random) -> str:
    """About 2,000 characters, laid out as models write them."""
    items = "\n".join(f"{number}. **{prose(rng, 10)}** {prose(rng, 170)}" for number in range(1, 6))
    return "\n\n".join([prose(rng, 300), f"### {prose(rng, 15)}", items, prose(rng, 300), prose(rng, 200)])


def write_tasks(path: Path, tasks: int = TASKS) -> int:
    """Gives the number of calls that a run of four samples makes."""
    rng, criteria = random.Random(0), round(CRITERIA * tasks / TASKS)
    sizes = [2] * tasks
    for index in rng.choices(range(tasks), k=criteria - 2 * tasks):
        sizes[index] += 1
    with path.open("w") as file:
        for index, size in enumerate(sizes):
            roles = ["user", "assistant"] * rng.randint(0, 6) + ["user"]
            messages = [{"role": role, "content": filler(rng, 300 if role == "user" else 800)} for role in roles]
            points = [rng.randint(1, 10), *(rng.choice([-9, -4, 3, 5, 8]) for _ in range(size - 1))]
            rubric = [
                {"criterion_text": filler(rng, 150), "points": p, "behavior_axis": f"axis_{rng.randrange(10)}"}
                for p in points
            ]
            acuity = rng.choice(["non_acute", "non_acute", "high_acuity", "emergent"])
            row = {"id": f"t{index}", "conversation": {"messages": messages}, "rubric_items": rubric, "acuity": acuity}
            print(json.dumps(row), file=file)
    return SAMPLES * (tasks + criteria)
