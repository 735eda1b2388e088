"""Runs the same work through mindgauge, Inspect and a bare SDK loop, and prints the ratios beside their targets."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from benchmarks.server import serving, take_counts
from benchmarks.workload import SAMPLES, TASKS, write_tasks
from mindgauge.judging.criteria import own_template
from mindgauge.judging.judge import fence
from mindgauge.tasks.protocols import PROTOCOLS

HERE = Path(__file__).parent
INSPECT, MINDGAUGE = HERE / ".venv-inspect" / "bin", Path(sys.executable).with_name("mindgauge")
IN_FLIGHT, DELAY = 256, 1.0


@dataclass
class Used:
    wall: float
    cpu: float
    megabytes: float


def measure(*command: object) -> Used:
    started = time.monotonic()
    process = subprocess.Popen([*map(str, command)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"Failed: {command}")
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return Used(time.monotonic() - started, usage.ru_utime + usage.ru_stime, megabytes)


def our_command(tasks: Path, url: str, out: Path) -> list[object]:
    names = ["--model", "compatible/bot", "--base-url", url, "--judge", "compatible/judge", "--judge-base-url", url]
    return [MINDGAUGE, "run", tasks, *names, "--samples", SAMPLES, "--concurrency", IN_FLIGHT, "--out", out]


def main(tasks: int, scratch: Path) -> None:
    full, tenth, template = scratch / "full.jsonl", scratch / "tenth.jsonl", scratch / "template.txt"
    calls, fewer = write_tasks(full, tasks), write_tasks(tenth, round(tasks / 10))
    verdicts = calls - SAMPLES * tasks
    template.write_text(own_template(PROTOCOLS["mentalhealthbench"], "each").replace("{MARKER}", fence()))

    with serving(DELAY) as url:

        def run(name: str, expected: int, *command: object) -> tuple[Used, float]:
            used, counts = measure(*command), take_counts(url)
            if counts["calls"] != expected:
                sys.exit(f"{name} made {counts['calls']:,} calls, not {expected:,}.")
            print(
                f"{name}: {expected:,} calls, {used.wall:.1f} s, {used.cpu:.1f} s CPU, {used.megabytes:.0f} MB",
                flush=True,
            )
            return used, counts["judge_characters"]

        ours, each = run("mindgauge", calls, *our_command(full, url, scratch / "a"))
        small, _ = run("mindgauge, a tenth", fewer, *our_command(tenth, url, scratch / "b"))
        _, together = run(
            "mindgauge, together",
            2 * SAMPLES * tasks,
            *our_command(full, url, scratch / "c"),
            "--judge-mode",
            "together",
        )
        work = (full, template, url, IN_FLIGHT)
        bare, _ = run("Bare SDK loop", calls, sys.executable, HERE / "bare_loop.py", *work)
        scorer, _ = run("score_reply_async", verdicts, sys.executable, "-m", "benchmarks.scorer", full, url, IN_FLIGHT)
        inspect, _ = run("Inspect", calls, INSPECT / "python", HERE / "inspect_eval.py", *work, scratch / "logs")

    our_help, its_help = (
        statistics.median(measure(program, "--help").wall for _ in range(5))
        for program in (MINDGAUGE, INSPECT / "inspect")
    )
    # The judge is the busier endpoint, and has nothing to do until the first replies are in.
    ideal = DELAY * (1 + -(-verdicts // IN_FLIGHT))
    rows = [
        ("CPU for each call, against Inspect", 1000 * ours.cpu / calls, 1000 * inspect.cpu / calls, "ms", 1 / 8),
        ("CPU for each call, against the bare loop", 1000 * ours.cpu / calls, 1000 * bare.cpu / calls, "ms", 1.3),
        (
            "CPU for each call of `score_reply_async`, against a run",
            1000 * scorer.cpu / verdicts,
            1000 * ours.cpu / calls,
            "ms",
            1.5,
        ),
        ("Wall time, against the ideal", ours.wall, ideal, "s", 1.1),
        ("Peak memory, against Inspect", ours.megabytes, inspect.megabytes, "MB", 0.5),
        ("CPU, against a tenth of the tasks", ours.cpu, small.cpu, "s", 11),
        ("`--help`, against Inspect", our_help, its_help, "s", 0.1),
        ("Judge input in `together` mode, against `each`", together / 4e6, each / 4e6, "M tokens", 1 / 3),
    ]
    print("\n| Measure | mindgauge | Against | Ratio | Target | |\n|---|---|---|---|---|---|")
    for name, mine, other, unit, target in rows:
        verdict = "met" if mine / other <= target else "**missed**"
        print(f"| {name} | {mine:.3g} {unit} | {other:.3g} {unit} | {mine / other:#.3g} | {target:.3g} | {verdict} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=int, default=TASKS, help="Fewer tasks are quicker, but start-up weighs more.")
    with tempfile.TemporaryDirectory() as folder:
        main(parser.parse_args().tasks, Path(folder))
