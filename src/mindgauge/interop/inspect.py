"""The rubric benchmarks as Inspect tasks: our tasks, judge prompt and scoring, on Inspect's models.

Inspect loads this through an entry point, for every command, so the rest of the package is imported late.
"""

from typing import Any

from inspect_ai import Task, task


def _benchmark(name: str) -> Any:
    @task(name=name)
    def benchmark(
        judge: str | None = None,
        judge_prompt: str | None = None,
        judge_mode: str = "each",
        data: str | None = None,
        rubric: str | None = None,
        where: str | list[str] | None = None,
        limit: int | None = None,
        seed: int = 0,
    ) -> Task:
        options = {**locals(), "benchmark": name}
        from mindgauge.interop.inspect_task import build_task

        return build_task(options)

    return benchmark


for _name in ("mentalhealthbench", "healthbench", "healthbench-psych", "sample"):
    _benchmark(_name)


@task
def file(
    path: str,
    judge: str | None = None,
    judge_prompt: str | None = None,
    judge_mode: str = "each",
    rubric: str | None = None,
    where: str | list[str] | None = None,
    limit: int | None = None,
    seed: int = 0,
) -> Task:
    options = {**locals(), "benchmark": path}
    from mindgauge.interop.inspect_task import build_task

    return build_task(options)
