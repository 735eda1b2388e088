"""A loopback chat server that answers after a set delay, and counts what it was asked."""

import asyncio
import json
import random
import re
import socket
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager

from aiohttp import web

from benchmarks.workload import filler

REPLY, REASON = filler(random.Random(1), 2000), filler(random.Random(2), 400)
LIFETIME = 3 * 3600


@contextmanager
def serving(delay: float) -> Iterator[str]:
    """The server runs in a process of its own, so that its CPU is not counted for any client."""
    process = subprocess.Popen([sys.executable, "-m", "benchmarks.server", str(delay)], stdout=subprocess.PIPE)
    try:
        yield f"http://127.0.0.1:{int(process.stdout.readline())}/v1"
    finally:
        process.kill()
        process.wait()


def take_counts(url: str) -> dict[str, float]:
    """The counts since the last time that they were taken."""
    with urllib.request.urlopen(f"{url}/counts") as answer:
        return json.load(answer)


async def main(delay: float) -> None:
    counts: dict[str, float] = {}

    async def chat(request: web.Request) -> web.Response:
        due = time.monotonic() + delay
        body = json.loads(await request.read())
        prompt, text = body["messages"][-1]["content"], REPLY
        if body["model"].startswith("user"):
            text = REASON
        counts["calls"] = counts.get("calls", 0) + 1
        if body["model"] == "judge":
            counts["judge_characters"] = counts.get("judge_characters", 0) + len(prompt)
            verdict = {"explanation": REASON, "satisfaction": len(prompt) % 2}
            if "\nScope: " in prompt:
                verdict |= {"applies": len(prompt) % 3 > 0, "turn": 1 + len(prompt) % 15}
            if "\nChoose one of these answers" in prompt:
                verdict = {"explanation": REASON, "answer": "No"}
            ids = re.findall(r"\nid (c\d+): ", prompt) if "The criteria:" in prompt else None
            text = json.dumps({"verdicts": [{"id": id_, **verdict} for id_ in ids]} if ids else verdict)
        choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": text}}
        tokens = {"prompt_tokens": len(prompt) // 4, "completion_tokens": len(text) // 4}
        usage = {**tokens, "total_tokens": sum(tokens.values())}
        await asyncio.sleep(due - time.monotonic())
        head = {"id": "c", "object": "chat.completion", "created": 1, "model": body["model"]}
        return web.json_response({**head, "choices": [choice], "usage": usage})

    async def give_counts(_: web.Request) -> web.Response:
        answer = web.json_response(counts)
        counts.clear()
        return answer

    app = web.Application()
    app.add_routes([web.post("/v1/chat/completions", chat), web.get("/v1/counts", give_counts)])
    runner, listening = web.AppRunner(app, access_log=None), socket.create_server(("127.0.0.1", 0))
    await runner.setup()
    await web.SockSite(runner, listening, backlog=2048).start()
    print(listening.getsockname()[1], flush=True)
    await asyncio.sleep(LIFETIME)


if __name__ == "__main__":
    asyncio.run(main(float(sys.argv[1])))
