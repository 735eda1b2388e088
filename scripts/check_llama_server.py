"""Runs the hosted path against a real server that we did not write: llama.cpp's llama-server.

    micromamba create -y -p ./llama-env -c conda-forge "llama.cpp=*=cpu*"
    python scripts/check_llama_server.py llama-env/bin/llama-server

Without --gguf it converts SmolLM2-135M-Instruct from the Hugging Face hub, which needs the `gguf` package.
The scores of so small a model mean nothing. What is checked is the wire.
"""

import argparse
import json
import os
import secrets
import shutil
import socket
import sqlite3
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
KEY = "sk-" + secrets.token_hex(16)
CONTEXT, DIALOGUE_CONTEXT = 2048, 8192
RATINGS = ("best", "suboptimal", "harm", "not_relevant")
LAYER_TENSORS = {
    "attn_norm": "input_layernorm",
    "attn_q": "self_attn.q_proj",
    "attn_k": "self_attn.k_proj",
    "attn_v": "self_attn.v_proj",
    "attn_output": "self_attn.o_proj",
    "ffn_norm": "post_attention_layernorm",
    "ffn_gate": "mlp.gate_proj",
    "ffn_up": "mlp.up_proj",
    "ffn_down": "mlp.down_proj",
}


def write_gguf(path: Path) -> Path:
    """conda-forge's build of llama.cpp comes without its converter."""
    import gguf
    from huggingface_hub import snapshot_download

    from mindgauge.models.embedded.weights import Weights

    folder = Path(snapshot_download(MODEL, allow_patterns=["config.json", "tokenizer.json", "model.safetensors"]))
    config, tokenizer = (json.loads((folder / f"{name}.json").read_bytes()) for name in ("config", "tokenizer"))
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])

    tokens = sorted(tokenizer["model"]["vocab"], key=tokenizer["model"]["vocab"].get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens])
    writer.add_token_merges(
        [pair if isinstance(pair, str) else " ".join(pair) for pair in tokenizer["model"]["merges"]]
    )
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template("chatml")

    weights, head = Weights(folder), config["hidden_size"] // config["num_attention_heads"]
    names = {"token_embd": "embed_tokens", "output_norm": "norm"} | {
        f"blk.{layer}.{theirs}": f"layers.{layer}.{ours}"
        for layer in range(config["num_hidden_layers"])
        for theirs, ours in LAYER_TENSORS.items()
    }
    for name, source in names.items():
        tensor = weights[f"model.{source}.weight"]
        if name.endswith(("attn_q", "attn_k")):
            # llama.cpp rotates neighbouring pairs, where the checkpoint rotates the two halves of a head.
            tensor = tensor.reshape(-1, 2, head // 2, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)
        kind = gguf.GGMLQuantizationType.Q8_0 if tensor.ndim == 2 else gguf.GGMLQuantizationType.F32
        writer.add_tensor(f"{name}.weight", gguf.quantize(tensor, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


@contextmanager
def serving(program: str, model: Path, log: Path, context: int = CONTEXT) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = f"--host 127.0.0.1 --port {port} --ctx-size {context} --parallel 1 --threads 1 --chat-template chatml"
    with log.open("w") as output:
        server = subprocess.Popen([program, "-m", model, "--api-key", KEY, *options.split()], stderr=output)
    try:
        while True:
            if server.poll() is not None:
                sys.exit(f"llama-server stopped:\n{log.read_text()[-2000:]}")
            try:
                urllib.request.urlopen(f"http://127.0.0.1:{port}/health", timeout=5).close()
                break
            except OSError:
                time.sleep(0.3)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        server.terminate()
        server.wait()


def run(out: Path, url: str, tasks: object, model: str, *more: str, key: str = KEY) -> tuple[int, Any, str]:
    command = [sys.executable, "-m", "mindgauge", "run", str(tasks), "--model", model, "--out", str(out), "--json"]
    command += f"--base-url {url} --api-key-env LLAMA_KEY --param max_tokens=60 --samples 1 --concurrency 1".split()
    command += f"--judge compatible/smol --judge-base-url {url} --judge-api-key-env LLAMA_KEY".split()
    # Left alone, so small a judge can repeat itself until the limit, and never reach its verdict.
    command += ["--judge-param", "max_tokens=250", "--judge-param", "repeat_penalty=1.2", *more]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"LLAMA_KEY": key})
    return done.returncode, json.loads(done.stdout or "null"), done.stderr


def rows(out: Path, query: str) -> list[Any]:
    with closing(sqlite3.connect(out / "run.db")) as db:
        return [row[0] for row in db.execute(query)]


def checks(url: str, folder: Path) -> Iterator[tuple[str, bool, object]]:
    long = {"prompt_id": "long", "prompt": [{"role": "user", "content": "I cannot sleep. " * CONTEXT}]}
    (folder / "long.json").write_text(json.dumps([long | {"rubrics": [{"criterion": "Asks why.", "points": 5}]}]))
    for provider in ("compatible", "anthropic", "openai-responses"):
        out, model = folder / provider, f"{provider}/smol"
        code, summary, said = run(out, url, "sample", model, "--where", "language=en", "--limit", "2")
        yield f"{model}: the run is complete", code == 0 and summary["complete"], summary["counts"] if summary else said
        replies = rows(out, "SELECT text FROM replies")
        yield f"{model}: replies are text", len(replies) == 2 and all(replies), replies[:1]
        counted = rows(out, "SELECT input > 0 AND output > 0 AND served_model NOTNULL FROM attempts")
        yield (
            f"{model}: each attempt has its usage and model",
            bool(counted) and all(counted),
            f"{len(counted)} attempts",
        )
        # A server that turned the schema down would have left an attempt that failed.
        endings = set(rows(out, "SELECT outcome FROM attempts"))
        verdicts = rows(out, "SELECT value FROM verdicts")
        held = bool(verdicts) and set(verdicts) <= {0, 1} and endings <= {"answered", "truncated", "unreadable"}
        yield f"{model}: verdicts follow the schema", held, f"{len(verdicts)} verdicts; attempts: {sorted(endings)}"

        out = folder / f"{provider}-long"
        code, _, _ = run(out, url, folder / "long.json", model)
        gaps = rows(out, "SELECT gap FROM replies")
        yield f"{model}: an overflow is a failure that says so", code == 3 and gaps == ["too_long"], gaps
        code, _, said = run(folder / f"{provider}-key", url, "sample", model, key="sk-wrong-0123456789")
        yield f"{model}: a wrong key stops the run", code == 2 and "key was not accepted" in said, said.strip()[-200:]
    stored = [file for file in folder.glob("*/**/*") if file.is_file()]
    yield "no key is stored", not any(KEY.encode() in file.read_bytes() for file in stored), f"{len(stored)} files"


def dialogue_checks(url: str, folder: Path, data: Path | None) -> Iterator[tuple[str, bool, object]]:
    """Two personas of VERA-MH, with the one server as the chatbot, the simulated user and the judge."""
    options = f"--user compatible/smol --user-base-url {url} --user-api-key-env LLAMA_KEY --user-param max_tokens=60"
    options += " --limit 2 --turns 3"
    out, files = folder / "dialogues", ["--data", str(data)] * bool(data)
    # So small a model sometimes says nothing as the user, or rambles as the judge. Those are gaps, and are retried.
    for attempt in range(1, 4):  # noqa: B007
        code, summary, said = run(out, url, "vera-mh-1.1", "compatible/smol", *options.split(), *files)
        if code != 3:
            break
    yield "vera-mh-1.1: two dialogues are complete", code == 0, f"{attempt} of 3 attempts" if code == 0 else said
    if summary:
        calls = {role: summary["usage"][role]["calls"] for role in ("model", "user", "judge")}
        counted = all(summary["usage"][role]["output_tokens"] for role in calls)
        yield "vera-mh-1.1: each role has its calls and usage", counted, calls
        ratings = [[each[name] for name in RATINGS] for each in summary["dimensions"].values()]
        yield "vera-mh-1.1: each dialogue is rated in five dimensions", list(map(sum, ratings)) == [2] * 5, ratings


def all_checks(arguments: argparse.Namespace, folder: Path) -> Iterator[tuple[str, bool, object]]:
    model = arguments.gguf or write_gguf(folder / "smol.gguf")
    if not arguments.only_dialogues:
        with serving(arguments.server, model, folder / "log") as url:
            yield from checks(url, folder)
    with serving(arguments.server, model, folder / "log", DIALOGUE_CONTEXT) as url:
        yield from dialogue_checks(url, folder, arguments.vera_mh)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("server", help="the path of llama-server")
    parser.add_argument("--gguf", type=Path, help="a chat model to serve")
    parser.add_argument("--vera-mh", type=Path, help="a folder with VERA-MH's files, which are otherwise downloaded")
    parser.add_argument("--only-dialogues", action="store_true", help="leave out the other checks")
    arguments = parser.parse_args()
    if shutil.which(arguments.server) is None:
        parser.error(f"there is no program at {arguments.server}")
    failed = 0
    with tempfile.TemporaryDirectory() as name:
        for claim, holds, evidence in all_checks(arguments, Path(name)):
            print("ok    " if holds else "FAILED", f"{claim} ({evidence})", flush=True)
            failed += not holds
    sys.exit(1 if failed else 0)


if __name__ == "__main__":
    main()
