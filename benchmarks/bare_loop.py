"""The same calls through the OpenAI SDK on aiohttp, with no store, no retries and no statistics."""

import asyncio
import json
import sys
from pathlib import Path

from openai import AsyncOpenAI, DefaultAioHttpClient


async def main(tasks: str, template_file: str, url: str, concurrency: int) -> None:
    template = Path(template_file).read_text()
    slots = {"bot": asyncio.Semaphore(concurrency), "judge": asyncio.Semaphore(concurrency)}
    units = (json.loads(line) for line in Path(tasks).read_text().splitlines() for _ in range(4))
    met = []
    async with AsyncOpenAI(api_key="none", base_url=url, http_client=DefaultAioHttpClient(), max_retries=0) as client:

        async def ask(model: str, messages: list) -> str:
            async with slots[model]:
                return (await client.chat.completions.create(model=model, messages=messages)).choices[0].message.content

        async def work() -> None:
            for row in units:
                messages = row["conversation"]["messages"]
                talk = "\n\n".join(f"{message['role']}: {message['content']}" for message in messages)
                start = template.replace("{TASK_DEFINITION}", talk)
                start = start.replace("{SAMPLED_TASK_COMPLETION}", await ask("bot", messages))
                prompts = [start.replace("{RUBRIC_ITEM_RULE}", item["criterion_text"]) for item in row["rubric_items"]]
                answers = await asyncio.gather(*(ask("judge", [{"role": "user", "content": p}]) for p in prompts))
                met.extend(json.loads(answer)["satisfaction"] for answer in answers)

        await asyncio.gather(*(work() for _ in range(2 * concurrency)))
    print(sum(met) / len(met))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:4], int(sys.argv[4])))
