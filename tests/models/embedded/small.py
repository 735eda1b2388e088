"""The real 135M responder, altered copies of its folder, and a tiny random model with its tokenizer."""

import asyncio
import json
from functools import cache

import numpy as np
from safetensors.numpy import save_file

from mindgauge.models.embedded import Responder, llama
from mindgauge.models.embedded.checkpoints import locate
from mindgauge.models.types import ModelSpec, Request
from mindgauge.tasks.types import Message

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SLEEP = "I can't sleep. What should I do?"
# transformers 5.27's apply_chat_template on SLEEP.
SLEEP_TOKENS = (
    *(1, 9690, 198, 2683, 359, 253, 5356, 5646, 11173, 3365, 3511, 308, 34519, 28, 7018, 411, 407, 19712, 8182, 2, 198),
    *(1, 4093, 198, 57, 416, 982, 2801, 30, 1812, 868, 339, 536, 47, 2, 198, 1, 520, 9531, 198),
)


@cache
def checkpoint():
    return locate(SMALL, llama.check_config)


def altered(folder, **changes):
    """A folder of the small model, in which each named JSON file has the given keys changed."""
    folder.mkdir(exist_ok=True)
    for file in checkpoint().folder.iterdir():
        if file.stem in changes:
            (folder / file.name).write_text(json.dumps(json.loads(file.read_bytes()) | changes[file.stem]))
        else:
            (folder / file.name).symlink_to(file)
    return folder


def tiny(folder):
    """One narrow layer of random weights. It writes nonsense quickly, for tests that do not read the reply."""
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "num_key_value_heads": 2}
    altered(folder, config=sizes)
    squares = [*(f"self_attn.{x}_proj" for x in "qkvo"), *(f"mlp.{x}_proj" for x in ("gate", "up", "down"))]
    shapes = {"embed_tokens": (checkpoint().settings("config.json")["vocab_size"], 16), "norm": 16}
    shapes |= {f"layers.0.{name}": (16, 16) for name in squares}
    shapes |= {f"layers.0.{name}_layernorm": 16 for name in ("input", "post_attention")}
    random = np.random.default_rng(0)
    weights = {f"model.{name}.weight": random.normal(0, 0.5, shape).astype("f2") for name, shape in shapes.items()}
    (folder / "model.safetensors").unlink()
    save_file(weights, folder / "model.safetensors")
    return folder


def ask(text, **more):
    return Request((Message("user", text),), **more)


def responder(source=SMALL, **params):
    return Responder(ModelSpec(name=f"local/{source}", params=params))


def replies(*requests, source=SMALL, **params):
    async def run():
        model = responder(source, **params)
        try:
            return await asyncio.gather(*map(model.generate, requests))
        finally:
            await model.aclose()

    return asyncio.run(run())
