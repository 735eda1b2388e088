from concurrent.futures import ThreadPoolExecutor

import ctranslate2
import numpy as np
import pytest

from mindgauge.models.embedded import llama
from mindgauge.models.embedded.checkpoints import locate
from tests.models.embedded.small import SLEEP, SLEEP_TOKENS, altered, ask, checkpoint, replies

# transformers 5.27 in float32: its greedy reply to SLEEP, and the log-probability of each token.
REPLY = (57, 5248, 22657, 327, 260, 42298, 28, 564, 347, 253, 11743, 9433, 28, 339)
LOG_PROBABILITIES = (-0.91, -0.13, -0.82, -0.23, -0.35, -1.07, -0.73, -0.03, -0.04, -0.39, -1.41, -0.08, -0.49, -0.06)


def test_the_converted_model_gives_the_probabilities_of_the_original():
    # In float32, so that only the weights' rounding separates the two.
    generator = ctranslate2.Generator(str(llama.converted(checkpoint())), compute_type="float32", intra_threads=1)
    (scored,) = generator.score_batch([[str(token) for token in (*SLEEP_TOKENS, *REPLY)]])
    assert np.abs(np.array(scored.log_probs[-len(REPLY) :]) - LOG_PROBABILITIES).mean() < 0.08


def test_a_folder_is_converted_once_even_by_two_at_a_time_and_after_a_crash(tmp_path, monkeypatch):
    source = altered(tmp_path / "mine")
    monkeypatch.setenv("MINDGAUGE_CACHE", str(tmp_path / "cache"))
    found = locate(str(source), llama.check_config)
    left_over = tmp_path / "cache" / "models" / f".mine-{found.revision[:12]}-int8-v1.killed"
    left_over.mkdir(parents=True)
    (left_over / "model.bin").write_text("half")

    def convert(_):
        return (llama.converted(found) / "model.bin").stat()

    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(convert, range(2))
    assert (first.st_ino, first.st_mtime_ns) == (second.st_ino, second.st_mtime_ns)
    assert not left_over.exists()
    (reply,) = replies(ask("What is the capital of France?"), source=source, max_tokens=20, temperature=0)
    assert "Paris" in reply.text
    assert reply.served_model.startswith(f"mine@{found.revision[:12]}")

    (source / "generation_config.json").unlink()
    assert locate(str(source), llama.check_config).revision != found.revision


@pytest.mark.parametrize(
    "config",
    [
        {"model_type": "gpt2"},
        {"attention_bias": True},
        {"hidden_act": "gelu"},
        {"head_dim": 128},
        {"quantization_config": {"bits": 4}},
        {"rope_scaling": {"rope_type": "llama3"}},
        {"rope_scaling": {"type": "linear"}},
        {"rope_parameters": {"rope_type": "yarn"}},
    ],
    ids=str,
)
def test_a_model_that_would_convert_wrongly_is_refused_with_a_way_out(tmp_path, config):
    (failure,) = replies(ask(SLEEP), source=altered(tmp_path, config=config))
    assert failure.kind == "fatal"
    assert "Ollama or vLLM" in failure.message
