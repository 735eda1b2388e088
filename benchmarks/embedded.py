"""The embedded engine beside `transformers`, on the same models and the same work.

    python benchmarks/embedded.py [--transformers-python PYTHON]

Without that option, torch and transformers are installed into an environment of their own in mindgauge's cache. Each
side runs in its own process. Loading is not timed, and `transformers` is credited with its best batch size.
"""

import argparse
import asyncio
import json
import resource
import subprocess
import sys
import time
import venv
from pathlib import Path

CONVERSATIONS = 12
NEW_TOKENS = 64
PAIRS = 12
TARGETS = {"responder": 2.0, "judge": 1.0}
PACKAGES = ("torch==2.13.0", "transformers>=5,<6")


class Clock:
    def __init__(self):
        self._start = time.perf_counter(), time.process_time()

    def read(self, **more):
        return {"wall": time.perf_counter() - self._start[0], "cpu": time.process_time() - self._start[1], **more}


async def our_responder(work):
    from mindgauge.models.embedded import Responder
    from mindgauge.models.types import ModelSpec, Request
    from mindgauge.tasks.types import Message

    model = Responder(ModelSpec(name="local", params={"temperature": 0, "max_tokens": NEW_TOKENS}))
    await model.generate(Request((Message("user", "Say hello."),)))
    requests = [Request(tuple(Message(**turn) for turn in turns)) for turns in work["conversations"]]
    clock = Clock()
    replies = await asyncio.gather(*map(model.generate, requests))
    result = clock.read(units=sum(reply.usage.output for reply in replies), texts=[reply.text for reply in replies])
    await model.aclose()
    return result


async def our_judge(work):
    from mindgauge.models.embedded import EntailmentClassifier
    from mindgauge.models.types import ModelSpec

    model = EntailmentClassifier(ModelSpec(name="local"))
    await model.entailment([("Hello.", "A greeting.")])
    clock = Clock()
    probabilities = await model.entailment(work["pairs"])
    result = clock.read(units=len(probabilities), probabilities=probabilities)
    await model.aclose()
    return result


async def their_responder(work):
    from transformers import AutoModelForCausalLM, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(work["model"], padding_side="left")
    # The checkpoint's own bfloat16 is slower on processors that lack instructions for it.
    model = AutoModelForCausalLM.from_pretrained(work["model"], dtype="float32")

    def write(prompts, limit):
        inputs = tokenizer(prompts, padding=True, return_tensors="pt")
        rows = model.generate(**inputs, max_new_tokens=limit, do_sample=False)[:, inputs.input_ids.shape[1] :].tolist()
        return sum(row.index(tokenizer.eos_token_id) + 1 if tokenizer.eos_token_id in row else len(row) for row in rows)

    write(["Say hello."], 4)
    prompts = tokenizer.apply_chat_template(work["conversations"], add_generation_prompt=True, tokenize=False)
    prompts.sort(key=lambda prompt: len(tokenizer.encode(prompt)))
    tries = []
    for size in (CONVERSATIONS // 2, CONVERSATIONS):
        clock = Clock()
        written = sum(write(prompts[start : start + size], NEW_TOKENS) for start in range(0, len(prompts), size))
        tries.append(clock.read(units=written, batch=size))
    return max(tries, key=speed)


async def their_judge(work):
    import torch
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(work["model"])
    model = AutoModelForSequenceClassification.from_pretrained(work["model"], dtype="float32")

    @torch.inference_mode()
    def score(pairs):
        inputs = tokenizer([pair[0] for pair in pairs], [pair[1] for pair in pairs], padding=True, return_tensors="pt")
        return model(**inputs).logits.softmax(-1)[:, model.config.label2id["entailment"]].tolist()

    score([("Hello.", "A greeting.")])
    pairs, tries = work["pairs"], []
    for size in (1, 4):
        clock = Clock()
        found = [value for start in range(0, len(pairs), size) for value in score(pairs[start : start + size])]
        tries.append(clock.read(units=len(found), probabilities=found, batch=size))
    return max(tries, key=speed)


SIDES = {side.__name__: side for side in (our_responder, our_judge, their_responder, their_judge)}


def speed(result, clock="wall"):
    return result["units"] / result[clock]


def measure(python, side, **work):
    command = [python, __file__, "--side", side.__name__]
    return json.loads(
        subprocess.run(command, input=json.dumps(work).encode(), stdout=subprocess.PIPE, check=True).stdout
    )


def transformers_python():
    from mindgauge.places import cache_dir

    folder = cache_dir() / "benchmarks" / "transformers"
    if not folder.exists():
        venv.create(folder, with_pip=True)
    python = str(folder / "bin" / "python")
    subprocess.run([python, "-m", "pip", "install", "--quiet", *PACKAGES], check=True)
    return python


def compare(theirs):
    from mindgauge.judging.claims import claim_of, windows
    from mindgauge.kinds.load import load_benchmark
    from mindgauge.models.embedded import DEFAULT_JUDGE, DEFAULT_RESPONDER
    from mindgauge.models.embedded.batcher import cores
    from mindgauge.tasks.subset import select

    tasks = select(load_benchmark("sample").tasks, limit=CONVERSATIONS)
    conversations = [[{"role": turn.role, "content": turn.content} for turn in task.messages] for task in tasks]
    written = measure(sys.executable, our_responder, conversations=conversations)
    passages = windows("\n".join(written["texts"]))[:2]
    claims = [claim_of(task.rubric[0].text).statement for task in tasks[: PAIRS // len(passages)]]
    pairs = [(passage, claim) for passage in passages for claim in claims]
    rows = {
        "responder": (written, measure(theirs, their_responder, model=DEFAULT_RESPONDER, conversations=conversations)),
        "judge": (
            measure(sys.executable, our_judge, pairs=pairs),
            measure(theirs, their_judge, model=DEFAULT_JUDGE, pairs=pairs),
        ),
    }

    print(f"Threads: {cores()}. Units: tokens written, with prompt reading counted in the time; pairs judged.\n")
    print("| Model | Engine | Units | Wall s | CPU s | Units a second | Peak MB |\n|---|---|--:|--:|--:|--:|--:|")
    for model, results in rows.items():
        for result in results:
            engine = f"transformers, batches of {result['batch']}" if "batch" in result else "mindgauge"
            figures = f"{result['wall']:.1f} | {result['cpu']:.1f} | {speed(result):.2f} | {result['peak']:.0f}"
            print(f"| {model} | {engine} | {result['units']} | {figures} |")
    print()
    for model, (ours, other) in rows.items():
        wall, cpu = (speed(ours, clock) / speed(other, clock) for clock in ("wall", "cpu"))
        verdict = "met" if wall >= TARGETS[model] else "MISSED"
        print(f"{model}: {wall:.2f} times as fast by wall time, {cpu:.2f} by CPU; target {TARGETS[model]:g}: {verdict}")
    gap = max(abs(a - b) for a, b in zip(*(result["probabilities"] for result in rows["judge"]), strict=True))
    print(f"The judges' probabilities differ by at most {gap:.1e}.")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--transformers-python", type=Path, help="a Python that has torch and transformers")
    parser.add_argument("--side", choices=SIDES, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.side is None:
        compare(arguments.transformers_python or transformers_python())
        return
    result = asyncio.run(SIDES[arguments.side](json.load(sys.stdin)))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    print(json.dumps({**result, "peak": peak}))


if __name__ == "__main__":
    main()
