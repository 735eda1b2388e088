"""What a full MentalHealthBench run would cost in each mode: dry runs on a file of its shape. It makes no call."""

import tempfile
from pathlib import Path

import mindgauge
from benchmarks.workload import SAMPLES, write_tasks

MODEL = "openai/gpt-6-luna"


def main(tasks: Path) -> None:
    write_tasks(tasks)

    def judging(**options: object) -> dict:
        return mindgauge.run(tasks, MODEL, dry_run=True, **{"samples": SAMPLES, **options}).summary["judge"]

    small, sample = judging(judge=MODEL, judge_mode="together"), judging(judge="published", samples=1, limit=100)
    modes = {
        "Published protocol": [judging(judge="published")],
        "`--batch`": [judging(judge="published", batch=True)],
        "`--judge-mode together`": [judging(judge="published", judge_mode="together")],
        "Both": [judging(judge="published", judge_mode="together", batch=True)],
        "The cheap path": [small, sample],
    }
    published = modes["Published protocol"][0]["cost"]["likely"]
    print("\n| Mode | Judge calls | Low | Likely | High | Share of the published |\n|---|---|---|---|---|---|")
    for name, parts in modes.items():
        low, likely, high = (sum(part["cost"][case] for part in parts) for case in ("low", "likely", "high"))
        calls = sum(part["calls"] for part in parts)
        print(f"| {name} | {calls:,} | ${low:,.0f} | ${likely:,.0f} | ${high:,.0f} | {likely / published:.0%} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder, "tasks.jsonl"))
