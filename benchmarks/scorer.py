"""Grades four replies to each task with `score_reply_async`, as a training loop would."""

import asyncio
import sys

import mindgauge
from benchmarks.server import REPLY
from benchmarks.workload import SAMPLES


async def main(path: str, url: str, in_flight: int) -> None:
    left = iter(mindgauge.load_tasks(path) * SAMPLES)
    judge = {"judge": "compatible/judge", "judge_base_url": url, "concurrency": in_flight}

    async def work() -> None:
        for task in left:
            result = await mindgauge.score_reply_async(task["messages"], REPLY, task["rubric"], **judge)
            if result.signed is None:
                sys.exit(f"No score: {result.verdicts}")

    await asyncio.gather(*(work() for _ in range(2 * in_flight)))


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1], sys.argv[2], int(sys.argv[3])))
