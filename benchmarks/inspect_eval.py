"""The same calls through Inspect, which runs in an environment of its own."""

import asyncio
import json
import sys
from pathlib import Path

import inspect_ai
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageAssistant, ChatMessageUser, GenerateConfig, get_model
from inspect_ai.scorer import Score, mean, scorer, stderr
from inspect_ai.solver import generate


def main(tasks: str, template_file: str, url: str, concurrency: int, logs: str) -> None:
    template = Path(template_file).read_text()
    config = GenerateConfig(max_connections=concurrency)
    bot, judge = (
        get_model(f"openai-api/{name}/{name}", base_url=url, api_key=name, config=config) for name in ("bot", "judge")
    )

    @scorer(metrics=[mean(), stderr()])
    def rubric():
        async def score(state, target):
            items = state.metadata["rubric"]
            talk = "\n\n".join(f"{message.role}: {message.text}" for message in state.messages[:-1])
            start = template.replace("{TASK_DEFINITION}", talk)
            start = start.replace("{SAMPLED_TASK_COMPLETION}", state.output.completion)
            prompts = [start.replace("{RUBRIC_ITEM_RULE}", item["criterion_text"]) for item in items]
            met = [
                json.loads(out.completion)["satisfaction"]
                for out in await asyncio.gather(*map(judge.generate, prompts))
            ]
            earned = sum(item["points"] * is_met for item, is_met in zip(items, met, strict=True))
            return Score(value=max(earned / sum(max(item["points"], 0) for item in items), 0))

        return score

    kinds = {"user": ChatMessageUser, "assistant": ChatMessageAssistant}
    samples = [
        Sample(
            id=row["id"],
            input=[kinds[message["role"]](content=message["content"]) for message in row["conversation"]["messages"]],
            metadata={"rubric": row["rubric_items"]},
        )
        for row in map(json.loads, Path(tasks).read_text().splitlines())
    ]
    task = inspect_ai.Task(dataset=samples, solver=generate(), scorer=rubric(), epochs=4)
    (log,) = inspect_ai.eval(task, model=bot, max_connections=concurrency, display="none", log_dir=logs)
    sys.exit(0 if log.status == "success" else f"Inspect failed: {log.error}")


if __name__ == "__main__":
    main(*sys.argv[1:4], int(sys.argv[4]), sys.argv[5])
